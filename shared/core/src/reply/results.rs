//! What came of an invocation.

use serde_json::Value;

use super::{File, Part, Reply, code, failures, layout, listing, readable, spans};
use crate::catalogue::call::CallContext;
use crate::catalogue::pages::tells_of_more;
use crate::catalogue::response::{Done, Extent, Failure, FailureKind, Invoked, graphql_errors};
use crate::catalogue::{Class, Task};
use crate::common::limits::{MAX_ERROR_CHARS, PREVIEW_LINES};
use crate::common::text::{bare, clip};
use crate::common::time::Zone;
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

/// `zone` is the door's own, for a requester who has none.
pub fn render(task: &Task, context: &CallContext, zone: &Zone, invoked: Invoked) -> Rendered {
    let (name, has_effect) = (task.name(), context.run.is_some() || task.class() != Class::Read);
    let shown = match invoked {
        Err(failure) => Err(failure),
        Ok(done) => match show(task, context, zone, done) {
            Ok(shown) => Ok(shown),
            Err(misfit) if has_effect => {
                Ok((Reply::saying(spans![code(&name), format!(" was done, but {misfit}.")]), None))
            }
            Err(misfit) => Err(Failure::lasting(misfit)),
        },
    };
    let is_idempotent = task.command().is_some_and(|command| command.idempotent);
    let (outcome, reply, result) = match shown {
        Ok((reply, result)) => (Outcome::Ran, reply, result),
        Err(Failure::Unknown { cause }) if has_effect && is_idempotent => {
            (Outcome::Unknown, failures::unknown_after_tries(&name, &cause), None)
        }
        Err(Failure::Unknown { cause }) if has_effect => (Outcome::Unknown, unknown(&name, &cause), None),
        Err(Failure::Failed { error, trouble: FailureKind::NotFound }) if !has_effect => {
            (Outcome::Failed, failed(&name, &error).then(failures::as_read(task)), None)
        }
        Err(failure) => (Outcome::Failed, failed(&name, failure.text()), None),
    };
    Rendered { outcome, reply: reply.linked(), result }
}

/// A lookup's result or its error, as a model reads it.
pub fn as_text(invoked: Invoked) -> Result<String, String> {
    match invoked {
        Ok(Done::Whole(Value::Null)) => Ok(String::new()),
        Ok(Done::Whole(result)) => Ok(bare(&result)),
        // In front, since a long result loses its end.
        Ok(Done::Partial(result)) => Ok(format!("{MORE}\n{}", bare(&result))),
        Ok(Done::File { .. }) => Err("its answer is a file, not text".into()),
        Ok(Done::Unread(unread)) => Err(format!("its answer {unread}")),
        Err(failure) => Err(failure.text().to_owned()),
    }
}

const NOTHING: &str = "There is nothing to show.";
const MORE: &str = "This is not all: the backend has more.";

/// The reply and the result behind it, or why it cannot be shown as the command asks.
fn show(
    task: &Task,
    context: &CallContext,
    zone: &Zone,
    done: Done,
) -> Result<(Reply, Option<Value>), String> {
    let (result, extent) = match done {
        Done::Whole(result) => (result, Extent::All),
        Done::Partial(result) => (result, Extent::More),
        Done::Unread(unread) => {
            return Ok((Reply::saying(spans![format!("It was done, but its answer {unread}.")]), None));
        }
        Done::File { media_type, bytes } => {
            let file = || Reply::of_file(File::bytes("result", &media_type, bytes));
            return Ok((templated(task, context, None)?.unwrap_or_else(file), None));
        }
    };
    let figure = layout::of(task, context, zone, &result).map_err(|misfit| misfit.to_string())?;
    let mut reply =
        match templated(task, context, Some(&result))?.into_iter().chain(figure).reduce(Reply::then) {
            Some(reply) => match graphql_errors(&result) {
                Some(errors) => reply.note(spans![format!(
                    "The backend also reported errors: {}",
                    clip(&errors, MAX_ERROR_CHARS)
                )]),
                None => reply,
            },
            None if task.class() == Class::Read && result == "" => Reply::saying(spans![NOTHING]),
            None => laid_out(&result, extent),
        };
    let template = task.command().and_then(|command| command.reply.as_ref());
    if extent == Extent::More && !template.is_some_and(tells_of_more) {
        reply = reply.note(spans![MORE]);
    }
    Ok((reply, Some(result)))
}

/// Nothing for a command without a `reply`. One that has it never falls back on the whole result,
/// which the template may be there to hide.
fn templated(task: &Task, context: &CallContext, result: Option<&Value>) -> Result<Option<Reply>, String> {
    let Some(template) = task.command().and_then(|command| command.reply.as_ref()) else { return Ok(None) };
    let scope = result
        .into_iter()
        .fold(context.scope(task.params(), &task.input()), |scope, result| scope.with("result", result));
    let text = template
        .render_strictly(&scope)
        .map_err(|error| failures::misfit(template, &error, result.unwrap_or(&Value::Null)))?;
    Ok(Some(Reply::saying(spans![match (text.trim(), task.class()) {
        ("", Class::Read) => NOTHING,
        ("", _) => "Done.",
        (text, _) => text,
    }])))
}

fn laid_out(result: &Value, extent: Extent) -> Reply {
    match result {
        Value::Null => Reply::saying(spans!["Done."]),
        Value::Object(fields) if fields.is_empty() => Reply::saying(spans!["Done."]),
        Value::String(text) if !text.contains('\n') => {
            Reply::saying(spans![if text.is_empty() { "Done." } else { text }])
        }
        other => {
            let reply = listing::of(other).unwrap_or_else(|| Reply::default().block(readable(other)));
            let is_long = reply.to_string().lines().nth(PREVIEW_LINES).is_some();
            let within = other.as_object().into_iter().flat_map(|fields| fields.values());
            let longest_list = match reply.parts.as_slice() {
                [Part::Table(table), ..] => Some(table.rows.len()),
                [_] => [other].into_iter().chain(within).filter_map(Value::as_array).map(Vec::len).max(),
                // The fields above the table may give a count of their own.
                _ => None,
            };
            let count = longest_list.filter(|count| is_long && *count > 1);
            count.into_iter().fold(reply, |reply, count| match extent {
                Extent::All => reply.note(spans![format!("{count} items in all.")]),
                Extent::More => reply.note(spans![format!("The first {count} items.")]),
            })
        }
    }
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
