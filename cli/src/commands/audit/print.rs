//! A request's story as text, as a line of JSON, or as a row of CSV.

use std::io::Stdout;

use anyhow::Result;
use serde_json::Value;
use usher_core::common::text::{bare, clip, spreadsheet_text};
use usher_core::log::{Attempt, Story};

use crate::output::{inert, say, say_json};

const COLUMNS: [&str; 16] = [
    "at",
    "id",
    "outcome",
    "person",
    "role",
    "approver",
    "approver_role",
    "command",
    "class",
    "line",
    "surface",
    "channel",
    "config",
    "text",
    "reply",
    "undelivered",
];

pub enum Printer {
    Text,
    Json,
    Csv(Box<csv::Writer<Stdout>>),
}

impl Printer {
    pub fn csv() -> Result<Self> {
        let mut writer = csv::Writer::from_writer(std::io::stdout());
        writer.write_record(COLUMNS)?;
        Ok(Self::Csv(Box::new(writer)))
    }

    pub fn print(&mut self, story: &Story) -> Result<()> {
        match self {
            Self::Text => say(text(story))?,
            Self::Json => say_json(story)?,
            Self::Csv(writer) => {
                let fields = serde_json::to_value(story)?;
                writer.write_record(COLUMNS.map(|column| cell(&fields[column])))?;
                writer.flush()?;
            }
        }
        Ok(())
    }
}

fn cell(value: &Value) -> String {
    if value.is_null() { String::new() } else { spreadsheet_text(&inert(&bare(value))) }
}

/// Quoted where people wrote it, so that no message can pass for a row of its own.
fn text(story: &Story) -> String {
    let one_line = |text: &str| clip(&text.replace('\n', " ⏎ "), 300);
    let outcome = story.outcome.map(|outcome| outcome.to_string()).unwrap_or_default();
    let mut lines = vec![format!("{}  {}  {outcome}", story.at.strftime("%Y-%m-%d %H:%M:%S"), story.id)];
    let mut add = |label: &str, text: String| lines.push(format!("  {label:9}{}", one_line(&text)));
    if let Some(attribution) = &story.attribution {
        let under = |role: &Option<_>| role.as_ref().map(|role| format!(" as {role}")).unwrap_or_default();
        let place = story
            .place
            .as_ref()
            .map(|place| format!(" on {}", place.channel_name().trim_end_matches(':')))
            .unwrap_or_default();
        add("who", format!("{}{}{place}", attribution.person, under(&attribution.role)));
        attribution
            .approver
            .iter()
            .for_each(|approver| add("approver", format!("{approver}{}", under(&attribution.approver_role))));
    }
    add("said", Value::from(story.text.as_str()).to_string());
    story.attempts.iter().for_each(|attempt| add(&attempt.caller.to_string(), attempted(attempt)));
    story.lookups.iter().for_each(|lookup| add("lookup", format!("{}: {}", lookup.command, lookup.text)));
    story
        .fallbacks
        .iter()
        .for_each(|fallback| add("floor", format!("{}: {}", fallback.caller, fallback.reason)));
    if let Some((line, class)) =
        story.attribution.as_ref().and_then(|attribution| attribution.line.as_ref().zip(attribution.class))
    {
        add("command", format!("{line} ({class})"));
    }
    story.rejected_clicks.iter().for_each(|person| add("click", format!("by {person}, to no effect")));
    story.click.iter().for_each(|click| add("click", format!("{:?} by {}", click.verb, click.by)));
    add("reply", story.reply.clone());
    story.undelivered.iter().for_each(|cause| add("unsent", cause.clone()));
    lines.join("\n") + "\n"
}

fn attempted(Attempt { answer, fault, usage, latency_ms, .. }: &Attempt) -> String {
    let verdict = fault.as_ref().map_or("accepted".to_owned(), ToString::to_string);
    format!(
        "{} [{verdict}; {} tokens in, {} out, {latency_ms} ms]",
        clip(answer, 160),
        usage.input,
        usage.output
    )
}
