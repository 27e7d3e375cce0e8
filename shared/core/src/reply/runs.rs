//! Agents' runs and long jobs.

use super::{Reply, Span, code, plans, spans};
use crate::common::ids::RunId;
use crate::common::text::join;
use crate::log::run::{Run, RunEnd, RunState};

fn subject(run: &Run) -> Span {
    match run.plan.as_ref().map(|plan| plan.orders.len()).filter(|count| *count > 1) {
        Some(count) => format!("The plan of {count} commands").into(),
        None => code(run.attribution.line.as_deref().unwrap_or_default()),
    }
}

/// The last report of an agent or a job, or the rows of a plan.
pub fn progress(state: &RunState) -> Option<String> {
    state.progress.clone().or_else(|| state.run.plan.as_ref().map(|plan| plans::first_rows(&plan.rows)))
}

/// The one message that is edited as a run goes on.
pub fn status(state: &RunState) -> Reply {
    let run = &state.run;
    let standing = match state.end {
        None => "is running",
        Some(RunEnd::Done) => "has finished",
        Some(RunEnd::Failed) => "has failed",
        Some(RunEnd::Stopped) => "was stopped",
        Some(RunEnd::Silent) => "went silent",
        Some(RunEnd::Unknown) => "has ended with an unknown outcome",
    };
    let mut reply = Reply::saying(spans![subject(run), format!(" {standing}.")]);
    if let Some(progress) = progress(state).filter(|_| state.end.is_none() || run.plan.is_some()) {
        reply = reply.text(spans![progress]).linked();
    }
    let mut note = spans!["Run ", code(&run.id), " for ", &run.attribution.person];
    note.extend(super::clicks::approved_by(", approved by ", run.attribution.approvers()));
    let can_steer = run.agent.is_some() && run.place.surface.is_chat() && state.end.is_none();
    let how = if run.place.takes_only_slash() {
        "; use /usher here to steer it"
    } else {
        "; reply here to steer it"
    };
    note.extend(can_steer.then(|| how.into()));
    let can_stop = run.has_stop_button() && state.end.is_none();
    Reply { buttons: can_stop.then(|| plans::stop_button(run.stop_button())), ..reply.note(note) }
}

pub fn ended(run: &Run, end: RunEnd, text: &str) -> Reply {
    let silence = humantime::format_duration(run.timeout);
    let how = match end {
        RunEnd::Done => " has finished.".to_owned(),
        RunEnd::Failed => " has failed.".to_owned(),
        RunEnd::Stopped => " was stopped.".to_owned(),
        RunEnd::Unknown => " has ended with an unknown outcome.".to_owned(),
        RunEnd::Silent => format!(
            " has been silent for {silence}, so its outcome is unknown and the door has stopped waiting."
        ),
    };
    let reply = Reply::saying(spans![subject(run), how]);
    if text.trim().is_empty() { reply } else { reply.text(spans![text.trim()]).linked() }
}

pub fn may_still_report(run: &RunId) -> Reply {
    Reply::default().note(spans![
        "If it has begun, it can still report. ",
        code(format!("runs stop {run}")),
        " ends the wait."
    ])
}

pub fn steered(run: &RunId) -> Reply {
    Reply::default().note(spans!["Passed on to run ", code(run), ". Typed lines still run as typed."])
}

pub fn steer_too_late(run: &RunId) -> Reply {
    Reply::saying(spans![
        "Run ",
        code(run),
        " ended before your message reached it. Nothing new was started."
    ])
}

pub fn steer_failed(run: &RunId, error: &str) -> Reply {
    Reply::saying(spans!["Your message could not be passed on to run ", code(run), format!(": {error}")])
}

pub fn steer_unconfirmed(run: &RunId, cause: &str) -> Reply {
    Reply::saying(spans!["Your message may or may not have reached run ", code(run), format!(": {cause}.")])
}

pub fn list(runs: &[&RunState]) -> Reply {
    let row = |RunState { run, .. }: &&RunState| {
        format!(
            "{}  {}  {}  since {}",
            run.id,
            run.attribution.command.as_deref().unwrap_or_default(),
            run.attribution.person,
            Span::Time(run.started)
        )
    };
    if runs.is_empty() {
        Reply::saying(spans!["Nothing is running."])
    } else {
        Reply::default().block(join(runs.iter().map(row), "\n"))
    }
}

/// A run's input and progress belong to its own channel.
pub fn from_elsewhere(state: &RunState) -> Reply {
    let mut state = RunState { progress: None, ..state.clone() };
    state.run.attribution.line = state.run.attribution.command.clone();
    (state.run.agent, state.run.plan) = (None, None);
    Reply { buttons: None, ..status(&state) }
}

pub fn not_found(id: &str) -> Reply {
    Reply::saying(spans![
        "There is no run ",
        code(id),
        ". Send ",
        code("runs list"),
        " for those that are running."
    ])
}

pub fn already_ended(id: &RunId) -> Reply {
    Reply::saying(spans!["Run ", code(id), " has already ended."])
}

pub fn stopped(run: &Run, unheard: Option<&str>) -> Reply {
    let caveat = match (&run.agent, unheard) {
        (None, _) => " The door has stopped waiting; the job itself may go on.".to_owned(),
        (Some(_), Some(error)) => format!(" The agent could not be told, and may go on: {error}"),
        (Some(_), None) => String::new(),
    };
    Reply::saying(spans!["Run ", code(&run.id), format!(" was stopped.{caveat}")])
}
