//! Which model the demo talks to, and getting it ready.

mod children;
mod local;
mod warm;

use std::io::IsTerminal;

use anyhow::Result;
use url::Url;
use usher_core::common::text::join;

pub use children::Children;

use super::folder::Folder;
use crate::local::Server;
use crate::playground::Preparation;
use crate::starter::ModelChoice;

#[derive(clap::Args)]
pub struct Options {
    /// Prepare no model, and take typed lines only
    #[arg(long, conflicts_with = "model_url")]
    no_model: bool,
    /// Download and set up the open model without asking
    #[arg(long, conflicts_with_all = ["no_model", "model_url"])]
    download: bool,
    /// Use an OpenAI-compatible server that is already running, such as Ollama's http://127.0.0.1:11434/v1
    #[arg(long, value_name = "URL", value_parser = web_address)]
    model_url: Option<Url>,
    /// The model to ask that server for
    #[arg(long, value_name = "NAME", requires = "model_url")]
    pub model_name: Option<String>,
    /// The environment variable that holds that server's key [default: none is sent]
    #[arg(long, value_name = "SECRET", requires = "model_url")]
    pub model_key: Option<String>,
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write an address that starts with http:// or https://")
}

pub enum Source {
    Given(ModelChoice),
    /// An open model, which the demo sets up and serves.
    Local,
}

impl Source {
    pub fn at_start(&self) -> ModelChoice {
        match self {
            Self::Given(choice) => choice.clone(),
            Self::Local => ModelChoice::None,
        }
    }
}

impl Options {
    pub fn source(&self) -> Source {
        let by_key = ModelChoice::by_key(|name| std::env::var(name).is_ok_and(|key| !key.trim().is_empty()));
        match (&self.model_url, by_key) {
            _ if self.no_model => Source::Given(ModelChoice::None),
            (Some(url), _) => Source::Given(ModelChoice::Local(url.to_string())),
            (None, ModelChoice::None) => Source::Local,
            (None, hosted) => Source::Given(hosted),
        }
    }
}

/// What is left to do before sentences work.
pub enum Work {
    Nothing,
    /// The server is running, and has yet to read the prompts.
    Warm(String),
    /// These steps of the set-up download something, and nobody has allowed that yet.
    Ask(Vec<String>),
    SetUp,
}

/// Gets the model ready behind a demo that is already open.
pub struct Preparer<'a> {
    pub folder: &'a Folder,
    pub server: &'a Server,
    pub children: &'a mut Children,
}

impl Preparer<'_> {
    pub async fn plan(&mut self, source: Source, options: &Options) -> Result<Work> {
        match source {
            Source::Given(ModelChoice::Local(url)) => return Ok(Work::Warm(url)),
            Source::Given(_) => return Ok(Work::Nothing),
            Source::Local => {
                eprintln!("No model key is set, so sentences need an open model on this machine.")
            }
        }
        let steps = local::steps_left(self.children).await?;
        if steps.is_empty() || options.download {
            eprintln!("It is being prepared, and the playground shows how far it is.\n");
            return Ok(Work::SetUp);
        }
        let listed = join(steps.iter().map(|step| format!("  - {step}\n")), "");
        eprintln!(
            "Setting it up takes these steps, once:\n{listed}Allow that in the playground, or start with --download."
        );
        eprintln!("{}\n", local::OTHER_WAYS);
        Ok(Work::Ask(steps))
    }

    pub async fn finish(&mut self, work: Work) -> Result<()> {
        let Server { playground, runner, .. } = self.server;
        let report = |doing: String| {
            // On a terminal these lines would run through the chat.
            if !std::io::stderr().is_terminal() {
                eprintln!("{doing}");
            }
            playground.show_preparation(Some(Preparation::Working(doing)));
        };
        if let Work::Ask(steps) = &work {
            playground.show_preparation(Some(Preparation::Asking(steps.clone())));
            playground.until_download_is_allowed().await;
        }
        let url = match work {
            Work::Nothing => return Ok(()),
            Work::Warm(url) => url,
            Work::Ask(_) | Work::SetUp => {
                let url = local::start(&self.folder.project.data, self.children, &report).await?.to_string();
                self.folder.add_model(&ModelChoice::Local(url.clone()))?;
                runner.reload(self.folder.project.config()?);
                url
            }
        };
        warm::warm(&url, &runner.door(), &report).await?;
        playground.show_preparation(None);
        // The terminal may be in raw mode, where a line break does not return the cursor.
        eprint!("\r\nThe model is ready, so sentences work now.\r\n");
        Ok(())
    }

    /// The demo goes on without a model that fails.
    pub async fn finish_or_report(&mut self, work: Result<Work>) {
        let Err(error) = async { self.finish(work?).await }.await else { return };
        eprint!("\r\n{}\r\n", format!("{error:#}").replace('\n', "\r\n"));
        self.server.playground.show_preparation(Some(Preparation::Failed(format!("{error:#}"))));
    }
}
