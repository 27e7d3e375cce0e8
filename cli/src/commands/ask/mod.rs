//! `usher ask` and `usher run`: the two entrances of the command line.

mod dry_run;
mod plan;
mod remote;

use std::time::Duration;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use url::Url;
use usher_adapters::ingest::Typed;
use usher_adapters::job::Stage;
use usher_adapters::queue::QueueName;
use usher_adapters::store::Answer;
use usher_core::catalogue::line;
use usher_core::common::ids::PersonId;
use usher_core::reply::File;
use usher_core::request::{Entrance, Surface};

use super::Invocation;
use crate::local::queue::{DataFolder, Program};
use crate::local::{Runner, Wiring, stop_signal};
use crate::output::{Exit, say, say_json};
use crate::project::{Project, read_text};
use plan::OwnPlan;
use remote::{Remote, door_url};

/// For what follows the answer, and for the jobs that a killed command left.
const TIME_AFTER_ANSWER: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
struct Door {
    /// Use the door at this address, as the client whose token is in USHER_TOKEN
    #[arg(long, value_parser = door_url)]
    url: Option<Url>,
}

impl Door {
    async fn answer(self, project: &Project, entrance: Entrance, text: String) -> Result<Answer> {
        match self.url {
            Some(url) => Remote::new(url, project).await?.answer(entrance, text).await,
            None => answer_locally(project, entrance, &text).await,
        }
    }
}

#[derive(clap::Args)]
pub struct Ask {
    #[command(flatten)]
    door: Door,
    /// What you want, in your own words
    #[arg(required = true)]
    text: Vec<String>,
}

#[derive(clap::Args)]
#[command(disable_help_subcommand = true)]
pub struct Run {
    #[command(flatten)]
    door: Door,
    /// Print the class, the risk and the request, and send nothing
    #[arg(long, conflicts_with = "url")]
    dry_run: bool,
    /// With --dry-run: also print the reply to this saved answer of the backend
    #[arg(long, value_name = "FILE", requires = "dry_run")]
    result: Option<std::path::PathBuf>,
    /// A command with its values, such as: deploy status api. Usher's own options go before it
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    line: Vec<String>,
}

/// Whoever runs the command line, as roles know them.
pub fn local_person() -> PersonId {
    let name = ["USER", "USERNAME", "LOGNAME"]
        .iter()
        .find_map(|variable| std::env::var(variable).ok().filter(|name| !name.is_empty()));
    PersonId::on("local", name.as_deref().unwrap_or("user"))
}

pub async fn ask(Ask { door, text }: Ask, given: Invocation) -> Result<Exit> {
    show(&door.answer(&given.project, Entrance::Prose, text.join(" ")).await?, given.json)
}

pub async fn run(Run { door, dry_run, result, mut line }: Run, given: Invocation) -> Result<Exit> {
    // All that follows the command's name is its own, but a last `--json` is ours unless the command has such a flag.
    let is_its_own = |line: &[String]| {
        given
            .project
            .config_checked_once()
            .is_ok_and(|config| line::parse(&config.catalogue, &line::from_arguments(line)).is_ok())
    };
    let json = line.last().is_some_and(|last| last == "--json") && !is_its_own(&line) && line.pop().is_some();
    if dry_run {
        let report =
            dry_run::report(&*given.project.config()?, &line::from_arguments(&line), result.as_deref())
                .await?;
        return if json || given.json { report.print_json() } else { report.print() };
    }
    show(&door.answer(&given.project, Entrance::Line, line::from_arguments(&line)).await?, json || given.json)
}

async fn answer_locally(project: &Project, entrance: Entrance, text: &str) -> Result<Answer> {
    let (config, services) = (project.config_checked_once()?, project.services()?);
    let DataFolder { store, queue, .. } =
        DataFolder::open(&project.data, Program::Command, &services.clock).await?;
    let url = read_text(&project.url_path())?.and_then(|url| url.parse().ok());
    let runner = Runner::new(config, Wiring { url, ..Wiring::new(services, store, queue.clone()) });
    let (gateway, _workers) = (runner.gateway(), runner.work_on(QueueName::all()));
    let ticket = gateway
        .submit(Typed {
            surface: Surface::Cli,
            requester: local_person(),
            entrance,
            text,
            idempotency_key: None,
        })
        .await?;
    // Jobs are retried for far longer than anyone waits at a terminal.
    let patience = Stage::Execute.timeout() + 2 * runner.door().config.door.deadline;
    let finishing = async {
        let _ = gateway.answer(&ticket).await;
        let _ = tokio::time::timeout(TIME_AFTER_ANSWER, queue.idle()).await;
    };
    let door = runner.door();
    let plan = OwnPlan { door: &door, gateway: &gateway, ticket: &ticket };
    let cause = tokio::select! {
        () = finishing => String::new(),
        () = plan.wake_until_idle_for(patience) => String::new(),
        () = async { stop_signal().await; plan.stop().await } => String::new(),
        cause = runner.failure() => format!("{cause}\n"),
    };
    let _ = queue.erase_finished().await;
    match gateway.answer_so_far(&ticket).await? {
        Some(answer) => Ok(answer),
        None => bail!(
            "{cause}the request was not finished, and a call that had begun may have had its effect; see `usher audit --id {}`",
            ticket.id
        ),
    }
}

/// Into the current folder, under a new name, for this user alone. A remote door chooses only the extension.
fn save(file: &File) -> Result<PathBuf> {
    let extension: String =
        file.name.rsplit('.').take(1).flat_map(str::chars).filter(char::is_ascii_alphanumeric).collect();
    let saved = tempfile::Builder::new().prefix("result-").suffix(&format!(".{extension}")).tempfile_in(".");
    let mut saved = saved.context("cannot save the file in this folder; `--json` prints it")?;
    saved.write_all(file.as_bytes())?;
    Ok(saved.keep()?.1)
}

fn show(answer: &Answer, json: bool) -> Result<Exit> {
    if json { say_json(answer) } else { say(&answer.text) }?;
    if let Some(file) = answer.file.as_ref().filter(|_| !json) {
        say(format!("Saved as {}", save(file)?.display()))?;
    }
    Ok(answer.outcome.tone().into())
}
