//! `usher replay`.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use jiff::Timestamp;
use usher_adapters::services::Clock;
use usher_adapters::store::{Filter, Reader, Store};
use usher_eval::Evaluator;
use usher_eval::cases::{Exported, export};
use usher_eval::replay::{Caps, Replay, Stop, Summary, save_bookmark};
use usher_eval::report::MAX_LISTED;
use usher_eval::report::replay::{outage, report};

use super::report::publish;
use super::{Invocation, audit, eval};
use crate::local::database::{Embedded, FILE};
use crate::output::{Exit, UsageError, say_json};
use crate::project::Project;
use crate::stack::Stack;

#[derive(clap::Args)]
#[command(after_help = "To try a candidate model or catalogue, name its file with --config.")]
pub struct Args {
    /// Read the log of this deployed stack
    #[arg(long, value_name = "NAME")]
    stack: Option<Stack>,
    /// From this date or time (UTC unless it has an offset), or this long ago: 2027-01-31, 7d
    #[arg(long, value_name = "TIME", value_parser = |text: &str| audit::time(text, Duration::ZERO))]
    since: Option<Timestamp>,
    /// Only requests that ended in this command, or in this group of them
    #[arg(long)]
    command: Option<String>,
    /// Stop after this many requests
    #[arg(long, value_name = "N", visible_alias = "limit")]
    max_requests: Option<u64>,
    /// Start no request that is expected to pass this many tokens in all
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Go on where the last run with this flag stopped
    #[arg(long = "continue", conflicts_with_all = ["since", "command"])]
    goes_on: bool,
    /// Fail when more decisions than this have changed after a Run click
    #[arg(long, value_name = "N")]
    max_regressed: Option<u64>,
    /// Where to write the HTML report [default: replay.html in the data folder]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Ask no model, and show what the scheduled function last found
    #[arg(long, conflicts_with_all = ["since", "command", "max_requests", "max_tokens", "goes_on"])]
    scheduled: bool,
    /// Ask no model, and print the requests as cases for `usher eval`, or write them to a new file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["max_tokens", "goes_on", "max_regressed", "report", "scheduled"])]
    export: Option<Option<PathBuf>>,
}

impl Args {
    fn missed_by(&self, summary: &Summary) -> Option<String> {
        let (limit, regressed) = (self.max_regressed?, summary.regressions());
        let has_caught_up = (self.goes_on || self.scheduled) && summary.stopped == Stop::End;
        if summary.replayed == 0 && !has_caught_up {
            return Some(format!("--max-regressed {limit} was not tested: no request was decided again."));
        }
        (regressed > limit).then(|| format!("--max-regressed {limit} was missed, with {regressed}."))
    }
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let store = open(args.stack.as_ref(), &project).await?;
    let filter = Filter { since: args.since, command: args.command.clone(), ..Filter::default() };
    if let Some(path) = &args.export {
        let to: Box<dyn std::io::Write> = match path {
            Some(path) => {
                Box::new(File::create_new(path).with_context(|| format!("cannot create {}", path.display()))?)
            }
            None => Box::new(std::io::stdout()),
        };
        let Exported { cases, examples } =
            export(&store, &filter, args.max_requests, BufWriter::new(to)).await?;
        eprintln!("Cases exported: {cases}. Each label is what the door decided, or a Cancel; check them.");
        if let Some(tables) = project.config().ok().and_then(|config| examples.to_toml(&config.catalogue)) {
            eprintln!(
                "\nProposed from clicks on offers. Copy those that are right into their commands:\n\n{tables}"
            );
        }
        return Ok(Exit::Success);
    }
    let summary = if args.scheduled {
        last_scheduled(&store).await?
    } else {
        replay(&args, &project, &store, filter).await?
    };
    publish(
        &report(&summary),
        &args.report.clone().unwrap_or_else(|| project.data.join("replay.html")),
        json,
    )?;
    if json {
        say_json(&summary)?;
    }
    let failures: Vec<_> = outage(&summary).into_iter().chain(args.missed_by(&summary)).collect();
    failures.iter().for_each(|failure| eprintln!("{failure}"));
    Ok(if failures.is_empty() { Exit::Success } else { Exit::Failure })
}

async fn open(stack: Option<&Stack>, project: &Project) -> Result<Store> {
    if let Some(stack) = stack {
        return stack.store().await;
    }
    if !project.data.join(FILE).exists() {
        eprintln!(
            "Nothing has been recorded in {} yet; --data names another folder.",
            project.data.display()
        );
    }
    Embedded::open(&project.data)?.store(&Clock::default()).await
}

async fn last_scheduled(store: &Store) -> Result<Summary> {
    let summary = store.bookmark::<Summary>(Reader::Schedule).await?.map(|bookmark| bookmark.summary);
    let missing = || UsageError("this store holds no summary of a scheduled replay".into());
    Ok(summary.filter(|summary| *summary != Summary::default()).ok_or_else(missing)?)
}

async fn replay(args: &Args, project: &Project, store: &Store, filter: Filter) -> Result<Summary> {
    let config = project.config()?;
    let model = eval::connect(project, &config)?;
    let caps = Caps { requests: args.max_requests, tokens: args.max_tokens, time: None, listed: MAX_LISTED };
    let replay = Replay { evaluator: Evaluator { config: &config, model: &*model }, store, filter, caps };
    let earlier = if args.goes_on { store.bookmark(Reader::CommandLine).await? } else { None };
    let mut bookmark = earlier.unwrap_or_default();
    let spinner = ProgressBar::new_spinner();
    let progress = |so_far: &Summary| {
        spinner.set_message(format!("{} decided again, {} changed", so_far.replayed, so_far.changed));
    };
    let ran = replay.run(&mut bookmark, Timestamp::now(), progress).await;
    spinner.finish_and_clear();
    if args.goes_on {
        save_bookmark(store, Reader::CommandLine, &bookmark).await?;
    }
    ran?;
    Ok(bookmark.summary)
}
