//! The report of a replay.

use usher_core::common::ids::CommandName;
use usher_core::log::Decided;

use super::{Bar, Chart, Hue, Report, Share, Table, cost_rows, ratio};
use crate::BoundCommand;
use crate::replay::{ChangedDecision, Finding, Summary};

pub fn report(summary: &Summary) -> Report {
    let count = |finding| summary.count(finding);
    let among = |one, other| Share { count: count(one), of: count(one) + count(other) };
    let bar = |name, same: (Finding, Hue), changed: (Finding, Hue)| {
        let part = |label, hue| {
            let found = [same, changed].into_iter().find(|(_, of)| *of == hue);
            (label, hue, found.map_or(0, |(finding, _)| count(finding)))
        };
        let legend = [
            part("the same", Hue::Calm),
            part("changed after a Cancel", Hue::Good),
            part("changed", Hue::Doubtful),
            part("changed after a Run", Hue::Bad),
        ];
        Bar::new(name, legend)
    };
    let bars = [
        bar("Run", (Finding::Upheld, Hue::Calm), (Finding::Regressed, Hue::Bad)),
        bar("Cancel", (Finding::Repeated, Hue::Calm), (Finding::Improved, Hue::Good)),
        bar("No click", (Finding::Unchanged, Hue::Calm), (Finding::Changed, Hue::Doubtful)),
    ];
    let decisions = vec![
        ("Decided again", summary.replayed.to_string()),
        ("Changed", Share { count: summary.changed, of: summary.replayed }.to_string()),
        ("Regressed: changed after a Run", among(Finding::Regressed, Finding::Upheld).to_string()),
        ("Improved: changed after a Cancel", among(Finding::Improved, Finding::Repeated).to_string()),
        ("Skipped: no model had decided", summary.skipped.to_string()),
        ("Outages", summary.outages.to_string()),
        ("Stopped", summary.stopped.to_string()),
    ];
    let mut cost = cost_rows(&summary.cost);
    cost.push(("Seconds for a request", ratio(summary.cost.latency_ms, 1000 * summary.replayed)));

    let mut report = Report::new("Replay of recorded requests", &summary.model, &summary.config, summary.at);
    let head = ["Finding", "Request", "Then", "Now", "On record"];
    let unguarded = count(Finding::Unguarded);
    report.notes.extend(outage(summary));
    report.notes.extend(
        (unguarded > 0)
            .then(|| format!("Requests that needed a click and would now run without one: {unguarded}.")),
    );
    report.charts = vec![Chart::new("Decisions, by the click that they got", bars)];
    report.summary = vec![figures("Decisions, with 95% intervals", decisions), figures("Cost", cost)];
    report.details =
        vec![Table::new("Changed decisions", head, summary.changes.iter().map(row)).out_of(summary.changed)];
    report
}

pub fn outage(summary: &Summary) -> Option<String> {
    let Summary { trouble, outages, .. } = summary;
    trouble.map(|trouble| format!("Provider outage: the model {trouble}. Requests not compared: {outages}."))
}

fn figures(title: &str, rows: Vec<(&str, String)>) -> Table {
    let said = rows.into_iter().filter(|(_, figure)| !figure.is_empty());
    Table::new(title, ["", ""], said.map(|(name, figure)| vec![name.to_owned(), figure]))
}

fn row(ChangedDecision { id, at, finding, text, then, now }: &ChangedDecision) -> Vec<String> {
    let record = format!("{}\n{id}", at.strftime("%F %R"));
    vec![finding.to_string(), text.clone(), describe(then), describe(now), record]
}

fn describe(Decided { kind, command, input, then, .. }: &Decided) -> String {
    match (command, input.clone()) {
        (Some(command), Some(input)) => {
            BoundCommand::followed_by(CommandName::new(command), input, then).to_string()
        }
        (Some(name), None) => format!("{kind} ({name})"),
        (None, _) => kind.to_string(),
    }
}
