//! What a trigger posts. An alert's words are always plain text, so they can mention nobody.

use indexmap::IndexMap;
use jiff::Timestamp;

use super::table::one_line;
use super::{Buttons, File, Reply, Span, Table, code, spans};
use crate::catalogue::RuleFailure;
use crate::common::ids::{RequestId, TriggerName};
use crate::common::limits::{MAX_JOB_AGE, MAX_REASON_CHARS, MAX_TURN_CHARS};
use crate::common::redact::redact;
use crate::common::text::{clip, join};
use crate::log::alerts::HeldAlert;
use crate::request::BUTTONS;
use crate::request::alert::{Alert, AlertStatus, ScheduledTime};

/// How the audit log lists the requests of a trigger.
pub const READ: &str = "A trigger's read";
const MAX_FAILURES: usize = 5;
const MAX_SUMMARY_NAMES: usize = 10;

fn heading(alert: &Alert, status: AlertStatus) -> String {
    let status = match status {
        AlertStatus::Firing => "Firing",
        AlertStatus::Resolved => "Resolved",
    };
    format!("{status}: {}", one_line(&alert.name))
}

fn labels(alert: &Alert) -> String {
    one_line(&join(alert.labels.iter().map(|(name, value)| format!("{name}={value}")), ", "))
}

/// The first message of an alert's thread.
pub fn alert(alert: &Alert, status: AlertStatus) -> Reply {
    let mut reply = Reply::saying(spans![heading(alert, status)]);
    if !alert.summary.is_empty() {
        reply = reply.text(spans![one_line(&alert.summary)]);
    }
    if !alert.labels.is_empty() {
        reply = reply.note(spans![clip(&labels(alert), MAX_TURN_CHARS)]);
    }
    alert.url.iter().fold(reply, |reply, url| reply.note(vec![Span::Link(url.clone())]))
}

pub fn scheduled(trigger: &TriggerName, time: Timestamp) -> Reply {
    Reply::saying(spans![code(trigger), ", scheduled for ", time])
}

pub fn missed(trigger: &TriggerName, ScheduledTime { time, missed_from }: ScheduledTime) -> Reply {
    let when = missed_from.map_or_else(|| spans!["at ", time], |first| spans!["from ", first, " to ", time]);
    let why =
        format!(", because the door could not start it within {}.", humantime::format_duration(MAX_JOB_AGE));
    Reply::saying([spans![code(trigger), " did not run "], when, spans![why]].concat())
}

pub fn rule_failures(failures: &[(usize, RuleFailure)]) -> Reply {
    let note = |reply: Reply, (rule, failure): &(usize, RuleFailure)| {
        reply.note(spans![format!("Rule {rule}: {}.", clip(&redact(&failure.to_string()), MAX_REASON_CHARS))])
    };
    let reply = failures.iter().take(MAX_FAILURES).fold(Reply::default(), note);
    match failures.len().saturating_sub(MAX_FAILURES) {
        0 => reply,
        more => reply.note(spans![format!("{more} more failed.")]),
    }
}

pub fn shown(line: &str, result: Reply) -> Reply {
    Reply::default().note(spans![code(line)]).then(result)
}

/// Each line with its button's label, which is the line itself where that fits.
pub fn labelled(lines: &[String]) -> Vec<(String, String)> {
    let label = |(line, number): (&String, usize)| {
        let flat = join(line.split_whitespace(), " ");
        let fits = flat == *line && line.len() <= BUTTONS.label_chars;
        // Slack counts some characters twice.
        (if fits { flat } else { clip(&format!("{number}. {flat}"), BUTTONS.label_chars / 2) }, line.clone())
    };
    lines.iter().zip(1..).map(label).collect()
}

/// Without `buttons`, as on a typed surface, it only lists the lines.
pub fn suggestions(labelled: &[(String, String)], buttons: Option<RequestId>) -> Reply {
    let listed = labelled
        .iter()
        .fold(Reply::default(), |reply, (_, line)| reply.text(spans!["Suggested: ", code(line)]));
    let choices = labelled.iter().map(|(label, _)| label.clone()).collect();
    Reply { buttons: buttons.map(|question| Buttons::Choices { question, choices }), ..listed }
}

/// Counts by name, and a file with every alert.
pub fn summary(trigger: &TriggerName, held: &[HeldAlert]) -> Reply {
    let mut counts = IndexMap::<_, usize>::new();
    held.iter().for_each(|held| *counts.entry(heading(&held.alert, held.status)).or_default() += 1);
    counts.sort_by(|name, count, other_name, other| other.cmp(count).then(name.cmp(other_name)));
    let mut lines: Vec<_> =
        counts.iter().take(MAX_SUMMARY_NAMES).map(|(name, count)| format!("{count} × {name}")).collect();
    let rest: usize = counts.values().skip(MAX_SUMMARY_NAMES).sum();
    lines.extend((rest > 0).then(|| format!("{rest} with other names")));
    let row = |HeldAlert { alert, status, held_at, .. }: &HeldAlert| {
        let time = crate::common::time::rfc3339(*held_at);
        vec![
            time,
            status.to_string(),
            alert.name.clone(),
            alert.summary.clone(),
            labels(alert),
            alert.url.clone().unwrap_or_default(),
        ]
    };
    let headings = ["time", "status", "name", "summary", "labels", "url"].map(str::to_owned).into();
    let table = Table { headings, rows: held.iter().map(row).collect() };
    let count = if held.len() == 1 { "1 alert".to_owned() } else { format!("{} alerts", held.len()) };
    let reply = Reply::saying(spans![
        format!("{count} from "),
        code(trigger),
        " had no thread. The file lists each."
    ]);
    Reply { file: Some(File::csv("alerts", table.to_csv())), ..reply.block(lines.join("\n")) }
}
