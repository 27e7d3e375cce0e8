//! Which model the demo talks to, and getting it ready.

mod children;
mod local;
mod warm;

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use url::Url;

pub use children::Children;
pub use warm::warm;

use crate::starter::ModelChoice;

#[derive(clap::Args)]
pub struct Options {
    /// Start at once, with typed lines only
    #[arg(long, conflicts_with = "model_url")]
    no_model: bool,
    /// Use an OpenAI-compatible server that is already running, such as http://127.0.0.1:11434/v1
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

impl Options {
    /// A server that the demo starts writes its log into `folder`.
    pub async fn prepare(&self, folder: &Path, children: &mut Children) -> Result<ModelChoice> {
        let by_key = ModelChoice::by_key(|name| std::env::var(name).is_ok_and(|key| !key.trim().is_empty()));
        Ok(match (&self.model_url, by_key) {
            _ if self.no_model => ModelChoice::None,
            (Some(url), _) => ModelChoice::Local(url.to_string()),
            (None, ModelChoice::None) => {
                ModelChoice::Local(local::start(folder, children).await?.to_string())
            }
            (None, hosted) => hosted,
        })
    }
}

/// A line with a clock on a terminal, which goes when it is dropped; elsewhere, a plain line.
fn progress(doing: String) -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        eprintln!("{doing}");
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed:.dim}").expect("a constant template");
    let line = ProgressBar::new_spinner()
        .with_style(style)
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear);
    line.enable_steady_tick(Duration::from_millis(120));
    line
}
