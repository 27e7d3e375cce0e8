//! What a client and its channel are told of a write that waits for a person.

use super::decisions::any_of;
use super::{Reply, code, spans};
use crate::common::ids::{PersonId, RequestId};
use crate::config::Confirm;

/// No command's tool has a hyphen in its name.
pub const STATUS_TOOL: &str = "request-status";
pub const STATUS_TOOL_DESCRIPTION: &str = "Get the result of an earlier call that had none yet, such as a write that waits for a person to confirm it. Waits up to 25 seconds, and changes nothing.";
pub const NO_SUCH_REQUEST: &str = "This client has no request with that id.";

pub fn waiting(Confirm { channel, by }: &Confirm) -> Reply {
    Reply::saying(spans![format!(
        "It has no result yet. It was posted in {channel}, and runs only if a person with {} confirms it there.",
        any_of(by)
    )])
}

/// For an assistant's model, which would otherwise call the tool again or claim success.
pub fn how_to_wait(waiting: Option<&str>, request: &RequestId) -> String {
    let state = waiting.unwrap_or("It has not ended yet.");
    format!(
        "{state} Tell the user so, and do not repeat the call. To learn the result, call {STATUS_TOOL} with the id {request}."
    )
}

pub fn sensitive(command: &str) -> Reply {
    Reply::saying(spans![
        code(command),
        " is sensitive, so its result could not be kept for a client that waits for a click. A person can run it in chat."
    ])
}

pub fn not_posted(cause: &str) -> Reply {
    Reply::saying(spans![format!(
        "Nothing ran: it needs a person's click, and the offer could not be posted ({cause})."
    )])
}

pub fn expired(line: &str, client: &PersonId) -> Reply {
    Reply::saying(spans!["Nobody confirmed ", code(line), " for ", client, " in time. Nothing ran."])
}
