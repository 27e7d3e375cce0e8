//! What came of an invocation.

use serde_json::Value;

use super::{Reply, code, readable, spans};
use crate::catalogue::call::CallContext;
use crate::catalogue::response::{Done, Failure, Invoked};
use crate::catalogue::template::{Scope, Template};
use crate::catalogue::{Class, Task};
use crate::common::limits::{MAX_BACKEND_BYTES, PREVIEW_LINES};
use crate::common::text::bare;
use crate::log::Outcome;

pub fn receipt(line: &str) -> Reply {
    Reply::default().note(spans!["routed: ", code(line)])
}

/// How a call ended, and what people are told of it.
pub struct Rendered {
    pub outcome: Outcome,
    pub reply: Reply,
    /// For a typed surface, and for the later steps of a plan.
    pub result: Option<Value>,
}

pub fn render(task: &Task, context: &CallContext, invoked: Invoked) -> Rendered {
    let (outcome, reply, whole) = match invoked {
        Err(Failure::Unknown { cause }) if context.run.is_some() || task.class() != Class::Read => {
            (Outcome::Unknown, unknown(&task.name(), &cause), None)
        }
        Err(failure) => (Outcome::Failed, failed(&task.name(), failure.text()), None),
        Ok(Done::CutOff(start)) => (Outcome::Ran, cut_off(&start), None),
        Ok(Done::BrokenOff(cause)) => (Outcome::Ran, broken_off(&cause), None),
        Ok(Done::Whole(whole)) => {
            let template = task.command().and_then(|command| command.reply.as_ref());
            (Outcome::Ran, result(template, context.scope(task.params(), &task.input()), &whole), Some(whole))
        }
    };
    Rendered { outcome, reply: reply.linked(), result: whole }
}

/// A lookup's result or its error, as a model reads it.
pub fn as_text(invoked: Invoked) -> Result<String, String> {
    match invoked {
        Ok(Done::Whole(Value::Null)) => Ok(String::new()),
        Ok(Done::Whole(result)) => Ok(bare(&result)),
        Ok(Done::CutOff(start)) => Ok(start),
        Ok(Done::BrokenOff(cause)) => Err(cause),
        Err(failure) => Err(failure.text().to_owned()),
    }
}

/// A `reply` template that does not fit this result gives way to the default rendering.
fn result(template: Option<&Template>, scope: Scope, result: &Value) -> Reply {
    let templated = template.and_then(|reply| reply.render_strictly(&scope.with("result", result)).ok());
    match (templated.filter(|text| !text.trim().is_empty()), result) {
        (Some(text), _) => Reply::saying(spans![text.trim()]),
        (None, Value::Null) => Reply::saying(spans!["Done."]),
        (None, Value::Object(fields)) if fields.is_empty() => Reply::saying(spans!["Done."]),
        (None, Value::String(text)) if !text.contains('\n') => {
            Reply::saying(spans![if text.is_empty() { "Done." } else { text }])
        }
        (None, other) => {
            let text = readable(other);
            let is_long = text.lines().nth(PREVIEW_LINES).is_some();
            let within = other.as_object().into_iter().flat_map(|fields| fields.values());
            let longest_list =
                [other].into_iter().chain(within).filter_map(Value::as_array).map(Vec::len).max();
            let count = longest_list.filter(|count| is_long && *count > 1);
            count.into_iter().fold(Reply::default().block(text), |reply, count| {
                reply.note(spans![format!("{count} items in all.")])
            })
        }
    }
}

fn cut_off(start: &str) -> Reply {
    let limit = MAX_BACKEND_BYTES >> 20;
    Reply::default()
        .block(start)
        .note(spans![format!("It was done, but its answer was cut off at the limit of {limit} MiB.")])
}

fn broken_off(cause: &str) -> Reply {
    Reply::saying(spans![format!("It was done, but its answer broke off: {cause}.")])
}

pub fn failed(name: &str, error: &str) -> Reply {
    Reply::saying(spans![code(name), format!(" failed: {error}")])
}

pub fn unknown(name: &str, cause: &str) -> Reply {
    Reply::saying(spans![
        code(name),
        format!(
            " was started, but its outcome is unknown: {cause}. It was not tried again; check before you repeat it."
        )
    ])
}

pub const INTERRUPTED: &str = "the door was interrupted while it waited";

/// What is stored in place of a sensitive result, and sent if the result itself could not be.
pub fn withheld(name: &str, outcome: Outcome) -> Reply {
    let how = match outcome {
        Outcome::Failed => " has failed; its error",
        Outcome::Unknown => " was started, and its outcome is unknown; what came back",
        _ => " has finished, but its result",
    };
    Reply::saying(spans![code(name), how, " is sensitive and was not kept."])
}

/// The door's turn, where the rest of the thread did not see the reply.
pub const PRIVATE_TURN: &str = "(answered privately)";
