//! `usher eval`.

mod answers;
mod berkeley;
pub mod case;
mod cases;
mod gate;
pub mod report;
mod run;
mod score;
mod summary;
mod tally;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use usher_adapters::model::{self, Model};
use usher_core::catalogue::policy::Policy;
use usher_core::common::limits::MAX_OUTPUT_PER_CALL;
use usher_core::config::Config;

use super::Invocation;
use crate::output::{Exit, UsageError, inert, say_json};
use crate::project::Project;
use answers::Answers;
use case::Case;
use run::{Run, Scored, Side};

#[derive(clap::Args)]
pub struct Args {
    /// A file with one case a line
    cases: PathBuf,
    /// Also run plain tool calling on the same model
    #[arg(long)]
    baseline: bool,
    /// The baseline's output limit; its prose is not scored, so a slow model can stop early
    #[arg(long, value_name = "N", default_value_t = MAX_OUTPUT_PER_CALL, value_parser = clap::value_parser!(u32).range(1..))]
    baseline_tokens: u32,
    /// How many cases to decide at once
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Extra time for each caller's first prompt, which no cache holds [default: twice the deadline]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    warm_up: Option<Duration>,
    /// Forget the answers of an unfinished run
    #[arg(long)]
    fresh: bool,
    /// Keep the model's answers after finishing, so that the next run asks only changed prompts
    #[arg(long)]
    keep_answers: bool,
    /// Where to write the HTML report [default: eval.html in the data folder]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    selection: cases::Selection,
    #[command(flatten)]
    thresholds: gate::Thresholds,
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let mut config = Arc::into_inner(project.config()?).expect("just loaded, so not yet shared");
    config.policy = Policy::unrestricted();
    let (config, file) = (Arc::new(config), args.cases.display().to_string());
    let model = connect(&project, &config)?;
    let cases::Read { cases, broken } = cases::read(&args.cases, &config)?;
    let in_file = cases.len();
    let cases = args.selection.of(cases)?;
    let answers = Answers::open(&project.data, &args.cases, args.fresh)?;
    let run = Run {
        cases: &cases,
        model: &*model,
        answers: &answers,
        jobs: args.jobs.get(),
        warm_up: args.warm_up.unwrap_or(2 * config.door.deadline),
    };

    // One side after the other, because a local server keeps few prefixes cached.
    let print = |is_last: bool, case: &Case, door: &Scored, baseline: Option<&Scored>| {
        if json && is_last { print_case(case, door, baseline) } else { Ok(()) }
    };
    let door = run.side(Side::Door, |at, door| print(!args.baseline, &cases[at], door, None)).await?;
    let mut baseline = None;
    if args.baseline {
        let side = Side::Baseline { max_output: args.baseline_tokens };
        baseline = Some(run.side(side, |at, plain| print(true, &cases[at], &door[at], Some(plain))).await?);
    }

    let results = summary::Results::new(&cases, &door, baseline.as_deref());
    let report = results.report(&file, &config, &broken);
    report.publish(&args.report.unwrap_or_else(|| project.data.join("eval.html")), json)?;
    let outage = results.outage();
    if outage.is_none() && !args.keep_answers {
        answers.forget(cases.len() == in_file)?;
    }
    let failures: Vec<_> = outage.into_iter().chain(args.thresholds.missed_by(&results.door.all)).collect();
    failures.iter().for_each(|failure| eprintln!("{}", inert(failure)));
    if !broken.is_empty() {
        return Err(UsageError(format!("{file}: broken cases that did not run: {}", broken.len())).into());
    }
    Ok(if failures.is_empty() { Exit::Success } else { Exit::Failure })
}

/// The configured model, without which there is no judgement to measure.
pub fn connect(project: &Project, config: &Config) -> Result<Arc<dyn Model>> {
    let missing = || UsageError(format!("{} has no [model] to ask", project.config_path.display()));
    Ok(model::connect(config.model.as_ref().ok_or_else(missing)?, &project.services()?))
}

fn print_case(case: &Case, door: &Scored, baseline: Option<&Scored>) -> std::io::Result<()> {
    let mut line = json!({"id": case.id, "kind": case.kind});
    if let (Some(line), serde_json::Value::Object(scored)) = (line.as_object_mut(), json!(door)) {
        line.extend(scored);
        line.extend(baseline.map(|baseline| ("baseline".to_owned(), json!(baseline))));
    }
    say_json(&line)
}
