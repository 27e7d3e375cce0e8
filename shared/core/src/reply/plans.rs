//! Plans: their steps in an offer, the message that follows them, and Undo.

use std::time::Duration;

use super::{Buttons, Reply, code, label, spans};
use crate::catalogue::RunbookStep;
use crate::common::ids::{RequestId, RunId};
use crate::common::limits::{MAX_PLAN_CALLS, MAX_PLAN_TIME};
use crate::common::text::{clip, join};
use crate::log::Outcome;

const MAX_ROW_CHARS: usize = 200;

/// One line of a plan's message: a step of a runbook, or one of several orders.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub label: String,
    pub state: RowState,
    /// Of a step that makes several calls: those that have succeeded, and all of them.
    pub count: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum RowState {
    #[strum(to_string = "not started")]
    NotStarted,
    Running,
    Waiting,
    Done,
    Skipped,
    Failed,
    #[strum(to_string = "outcome unknown")]
    Unknown,
    Stopped,
}

/// A step whose calls are not known yet.
pub fn describe(step: &RunbookStep) -> String {
    let each = step.each.iter().map(|each| format!(", for each of {}", each.0));
    let when = step.when.iter().map(|when| format!(", if {}", when.0));
    format!("{}{}{}", step.command, each.chain(when).collect::<String>(), until(step))
}

/// A step with the lines of its calls.
pub fn describe_known(step: &RunbookStep, lines: &[String]) -> String {
    match lines {
        [] => format!("{}, which has nothing to do", step.command),
        lines => format!("{}{}", lines.join("; "), until(step)),
    }
}

fn until(step: &RunbookStep) -> String {
    let limit = humantime::format_duration(step.timeout.unwrap_or_default());
    step.until.iter().map(|until| format!(", until {} (at most {limit})", until.0)).collect()
}

/// For an offer.
pub fn outline(runbook: &str, steps: &[String]) -> Reply {
    let numbered =
        steps.iter().zip(1..).map(|(step, number)| format!("{number}. {}", clip(step, MAX_ROW_CHARS)));
    Reply::saying(spans![format!("The steps of {runbook}:\n{}", join(numbered, "\n"))])
}

pub fn rows(rows: &[Row]) -> String {
    let row = |(Row { label, state, count }, number): (&Row, usize)| {
        let count =
            count.map(|(done, all)| format!(", {done} of {all} done")).filter(|_| *state != RowState::Done);
        format!("{number}. {}: {state}{}", clip(label, MAX_ROW_CHARS), count.unwrap_or_default())
    };
    join(rows.iter().zip(1..).map(row), "\n")
}

/// Before any step has ended.
pub fn first_rows(labels: &[String]) -> String {
    let state = |position| if position == 0 { RowState::Running } else { RowState::NotStarted };
    let all = labels.iter().enumerate().map(|(position, label)| Row {
        label: label.clone(),
        state: state(position),
        count: None,
    });
    rows(&all.collect::<Vec<_>>())
}

pub fn stop_button(id: RequestId) -> Buttons {
    Buttons::Choices { question: id, choices: vec![label::STOP.to_owned()] }
}

pub fn stop_line(run: &RunId) -> String {
    format!("runs stop {run}")
}

pub fn stopping(run: &RunId) -> Reply {
    Reply::saying(spans![
        "Run ",
        code(run),
        " will start no further step. Its message will say how far it got."
    ])
}

pub fn stopped_before(line: &str) -> Reply {
    Reply::saying(spans!["It was stopped before ", code(line), "."])
}

pub fn stopped_waiting(line: &str, job: Option<&RunId>) -> Reply {
    let mut said = spans!["It was stopped while it waited for ", code(line), "."];
    said.extend(job.into_iter().flat_map(|job| spans![" That goes on as run ", code(job), "."]));
    Reply::saying(said)
}

pub fn nothing_undone() -> Reply {
    Reply::default().note(spans!["What is done stays done; nothing was rolled back."])
}

pub fn bad_step(step: &str, cause: impl std::fmt::Display) -> Reply {
    Reply::saying(spans!["The step ", code(step), format!(" cannot run: {cause}.")])
}

pub fn only_first_pages(command: &str) -> Reply {
    Reply::saying(spans![
        code(command),
        " gave only the first pages of its list, and the plan needs all of it. Raise its ",
        code("call.pages.max"),
        "."
    ])
}

pub fn too_many_calls() -> String {
    format!("the plan would make more than {MAX_PLAN_CALLS} calls, which is the limit")
}

pub fn too_long() -> String {
    format!("the plan has passed its limit of {}", humantime::format_duration(MAX_PLAN_TIME))
}

pub const RISKIER_THAN_OFFERED: &str =
    "with this input it needs a confirmation or an approval that the runbook did not";

pub fn timed_out(line: &str, until: &str, timeout: Duration) -> Reply {
    let timeout = humantime::format_duration(timeout);
    Reply::saying(spans![code(line), " did not reach ", code(until), format!(" within {timeout}.")])
}

pub fn result_of(line: &str, reply: Reply) -> Reply {
    Reply::default().note(spans![code(line)]).then(reply)
}

pub fn summary(text: &str) -> Reply {
    Reply::saying(spans![text.trim()])
}

pub fn no_summary(cause: impl std::fmt::Display) -> Reply {
    Reply::saying(spans![format!("Its steps are done, but its reply could not be written: {cause}")])
}

/// Each line with the label of its button. `buttons` is absent where there are none.
pub fn undo(lines: &[(String, String)], buttons: Option<RequestId>) -> Reply {
    let note =
        |reply: Reply, (label, line): &(String, String)| reply.note(spans![format!("{label}: "), code(line)]);
    let choices = lines.iter().map(|(label, _)| label.clone()).collect();
    Reply {
        buttons: buttons.map(|question| Buttons::Choices { question, choices }),
        ..lines.iter().fold(Reply::default(), note)
    }
}

pub fn undo_label(position: usize, among: usize) -> String {
    if among == 1 { label::UNDO.to_owned() } else { format!("{} {}", label::UNDO, position + 1) }
}

pub fn no_undo(cause: impl std::fmt::Display) -> Reply {
    Reply::default().note(spans![format!("No undo can be offered: {cause}.")])
}

pub const PREVIEW: &str = "A preview";

/// A step, as the audit log lists it.
pub fn step_of(run: &RunId) -> String {
    format!("A step of run {run}")
}

pub fn gave_up_waiting(line: &str, job: &RunId) -> Reply {
    Reply::saying(spans![code(line), " goes on as run ", code(job), format!(", but {}.", too_long())])
}

pub fn changed() -> Reply {
    Reply::saying(spans!["Its definition changed while it ran, so no further step started."])
}

/// The step that was under way when a plan's definition changed.
pub fn last_step(outcome: Outcome) -> Reply {
    Reply::saying(spans![match outcome {
        Outcome::Ran => "The call that was under way has succeeded.",
        Outcome::Started => "The job that was under way goes on.",
        _ => "The call that was under way did not succeed.",
    }])
}
