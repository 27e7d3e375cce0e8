//! `usher eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use usher_adapters::model::{self, Model};
use usher_core::catalogue::policy::Policy;
use usher_core::common::limits::MAX_OUTPUT_PER_CALL;
use usher_core::config::Config;
use usher_eval::cases::{self, Answers, Case, CaseError, CaseFile, Limit, Results, Run, Scored, Side};

use super::{Invocation, report};
use crate::output::{Exit, UsageError, inert, say_json};
use crate::project::Project;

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
    selection: Selection,
    #[command(flatten)]
    thresholds: Thresholds,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing cases")]
struct Selection {
    /// Only the cases with these ids
    #[arg(long, value_delimiter = ',', value_parser = super::list_item::text())]
    id: Vec<String>,
    /// Only the cases of these kinds
    #[arg(long, value_delimiter = ',', value_parser = super::list_item::text())]
    kind: Vec<String>,
    /// Only N of them, drawn by the seed
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// The same seed draws the same cases
    #[arg(long, default_value_t = 0, requires = "sample")]
    seed: u64,
}

impl From<Selection> for cases::Selection {
    fn from(Selection { id, kind, sample, seed }: Selection) -> Self {
        Self { id, kind, sample, seed }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds, each a count (3) or a share (5%)")]
struct Thresholds {
    /// Fail with fewer right actions
    #[arg(long, value_name = "LIMIT")]
    min_right: Option<Limit>,
    /// Fail with more wrong actions
    #[arg(long, value_name = "LIMIT")]
    max_wrong: Option<Limit>,
    /// Fail with more wrong actions that are writes
    #[arg(long, value_name = "LIMIT")]
    max_wrong_writes: Option<Limit>,
    /// Fail with more misses
    #[arg(long, value_name = "LIMIT")]
    max_misses: Option<Limit>,
    /// Fail when the verifier vetoes more right binds
    #[arg(long, value_name = "LIMIT")]
    max_false_vetoes: Option<Limit>,
    /// Fail when the intake gate passes over more replies for the door
    #[arg(long, value_name = "LIMIT")]
    max_wrongly_silent: Option<Limit>,
    /// Fail when the intake gate lets in more replies for others
    #[arg(long, value_name = "LIMIT")]
    max_wrongly_answered: Option<Limit>,
}

impl From<Thresholds> for cases::Thresholds {
    fn from(
        Thresholds {
            min_right,
            max_wrong,
            max_wrong_writes,
            max_misses,
            max_false_vetoes,
            max_wrongly_silent,
            max_wrongly_answered,
        }: Thresholds,
    ) -> Self {
        Self {
            min_right,
            max_wrong,
            max_wrong_writes,
            max_misses,
            max_false_vetoes,
            max_wrongly_silent,
            max_wrongly_answered,
        }
    }
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let mut config = Arc::into_inner(project.config()?).expect("just loaded, so not yet shared");
    config.policy = Policy::unrestricted();
    let (config, file) = (Arc::new(config), args.cases.display().to_string());
    let model = connect(&project, &config)?;
    let usage = |error: CaseError| UsageError(inert(&error.to_string()));
    let CaseFile { cases, broken, warnings } = CaseFile::read(&args.cases, &config).map_err(usage)?;
    broken.iter().chain(&warnings).for_each(|line| eprintln!("{}", inert(line)));
    if cases.is_empty() {
        return Err(UsageError(format!("{file} has no case to run")).into());
    }
    let in_file = cases.len();
    let cases = cases::Selection::from(args.selection).of(cases).map_err(usage)?;
    let answers = Answers::open(&project.data, &args.cases, args.fresh)?;
    if answers.earlier() > 0 {
        eprintln!("Resuming with {} answers of an earlier run; --fresh forgets them.", answers.earlier());
    }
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
    let door =
        with_progress(&run, Side::Door, |at, door| print(!args.baseline, &cases[at], door, None)).await?;
    let mut baseline = None;
    if args.baseline {
        let side = Side::Baseline { max_output: args.baseline_tokens };
        baseline = Some(
            with_progress(&run, side, |at, plain| print(true, &cases[at], &door[at], Some(plain))).await?,
        );
    }

    let results = Results::new(&cases, &door, baseline.as_deref());
    let page = args.report.unwrap_or_else(|| project.data.join("eval.html"));
    let missed = cases::Thresholds::from(args.thresholds).missed_by(&results.door.all);
    let notes = [&missed[..], &broken[..], &warnings[..]].concat();
    report::publish(&results.report(&file, &config, &notes), &page, json)?;
    let outage = results.outage();
    if outage.is_none() && !args.keep_answers {
        answers.forget(cases.len() == in_file)?;
    }
    let failures: Vec<_> = outage.into_iter().chain(missed).collect();
    failures.iter().for_each(|failure| eprintln!("{}", inert(failure)));
    if !broken.is_empty() {
        return Err(UsageError(format!("{file}: broken cases that did not run: {}", broken.len())).into());
    }
    Ok(if failures.is_empty() { Exit::Success } else { Exit::Failure })
}

async fn with_progress(
    run: &Run<'_>,
    side: Side,
    finished: impl Fn(usize, &Scored) -> std::io::Result<()>,
) -> std::io::Result<Vec<Scored>> {
    let style = ProgressStyle::with_template("{msg:8} {bar:40} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(run.cases.len() as u64).with_message(side.to_string());
    bar.set_style(style.expect("a constant template"));
    bar.tick();
    let scored = run.side(side, |at, scored| bar.suspend(|| finished(at, scored)).map(|()| bar.inc(1))).await;
    bar.finish_and_clear();
    scored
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
