//! `usher audit`.

mod print;

use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use strum::IntoEnumIterator;
use usher_adapters::services::Clock;
use usher_adapters::store::{Filter, Order, Store, StoreError};
use usher_core::catalogue::Class;
use usher_core::common::ids::{PersonId, RequestId};
use usher_core::log::Outcome;

use super::Invocation;
use crate::local::database::{Embedded, FILE};
use crate::output::{Exit, UsageError};
use crate::stack::Stack;
use print::Printer;

const PAGE: u16 = 200;
pub const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
pub struct Args {
    /// From this date or time (UTC unless it has an offset), or this long ago: 2027-01-31, 90d
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, Duration::ZERO))]
    since: Option<Timestamp>,
    /// Up to this time; a date counts whole
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, DAY))]
    until: Option<Timestamp>,
    /// Asked for or approved by this person: slack:U123
    #[arg(long, value_parser = person)]
    person: Option<PersonId>,
    /// This command, or this group of them: "deploy start", deploy
    #[arg(long)]
    command: Option<String>,
    /// Of these classes
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = super::list_item::Trimmed(one_of::<Class>()))]
    class: Vec<Class>,
    /// With these outcomes
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = super::list_item::Trimmed(one_of::<Outcome>()))]
    outcome: Vec<Outcome>,
    /// Only the newest N that match
    #[arg(long, value_name = "N", visible_alias = "limit")]
    last: Option<usize>,
    /// One request
    #[arg(long, conflicts_with_all = ["since", "until", "person", "command", "class", "outcome", "last"])]
    id: Option<String>,
    /// Print CSV, for a spreadsheet
    #[arg(long)]
    csv: bool,
    /// Read the log of this deployed stack
    #[arg(long, value_name = "NAME")]
    stack: Option<Stack>,
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: IntoEnumIterator
        + Into<&'static str>
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::iter().map(Into::into).collect::<Vec<&str>>())
        .try_map(|name| name.parse::<T>())
}

/// `of_date` is how far into a bare date's day the time is.
pub fn time(text: &str, of_date: Duration) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().checked_sub(humantime::parse_duration(text).ok()?).ok();
    let date = || format!("{text}T00:00Z").parse::<Timestamp>().ok()?.checked_add(of_date).ok();
    let parsed = text.parse().or_else(|_| format!("{text}Z").parse()).ok().or_else(date).or_else(ago);
    parsed.ok_or_else(|| {
        "write a date (2027-01-31), a time (2027-01-31T09:00) or how long ago (90d)".to_owned()
    })
}

fn person(text: &str) -> Result<PersonId, String> {
    let id = PersonId::new(text);
    if id.realm().is_empty() {
        Err(format!("say where the person is, as in slack:{text} or local:{text}"))
    } else {
        Ok(id)
    }
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    if json && args.csv {
        return Err(UsageError("choose one of --json and --csv".into()).into());
    }
    let mut printer = if args.csv {
        Printer::csv()?
    } else if json {
        Printer::Json
    } else {
        Printer::Text
    };
    let store = match &args.stack {
        Some(stack) => stack.store().await?,
        None if project.data.join(FILE).exists() => {
            Embedded::open(&project.data)?.store(&Clock::default()).await?
        }
        None => {
            eprintln!("Nothing has been recorded in {} yet.", project.data.display());
            return Ok(Exit::Success);
        }
    };
    let place =
        args.stack.as_ref().map_or(project.data.display().to_string(), |stack| format!("the stack {stack}"));
    print_matches(args, &store, &mut printer).await.map_err(|error| match error.is::<StoreError>() {
        true => error.context(format!("cannot read the log of {place}")),
        false => error,
    })?;
    Ok(Exit::Success)
}

/// Oldest first, a page at a time, so that memory does not grow with the log.
async fn print_matches(args: Args, store: &Store, printer: &mut Printer) -> Result<()> {
    if let Some(id) = args.id {
        let story = store
            .story(&RequestId::new(&id))
            .await?
            .ok_or_else(|| UsageError(format!("the log has no request {id}")))?;
        return printer.print(&story);
    }
    let Args { since, until, person, command, class, outcome, last, .. } = args;
    let filter = Filter { since, until, person, command, classes: class, outcomes: outcome };
    let order = if last.is_some() { Order::NewestFirst } else { Order::OldestFirst };
    let (mut newest, mut cursor) = (Vec::new(), None);
    loop {
        let page = store.page(&filter, order, cursor.as_deref(), PAGE).await?;
        for (story, _) in page.stories {
            if last.is_some() { newest.push(story) } else { printer.print(&story)? }
        }
        cursor = page.next.filter(|_| last.is_none_or(|last| newest.len() < last));
        if cursor.is_none() {
            return newest
                .iter()
                .take(last.unwrap_or_default())
                .rev()
                .try_for_each(|story| printer.print(story));
        }
    }
}
