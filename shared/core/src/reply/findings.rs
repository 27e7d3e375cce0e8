//! The answer of an investigation. The model's words are plain text, and never become links.

use super::{Reply, alerts, code, spans};
use crate::common::ids::RequestId;
use crate::common::text::clip;
use crate::decide::Findings;
use crate::request::BUTTONS;

pub fn findings(
    Findings { agent, answer, ran, .. }: &Findings,
    labelled: &[(String, String)],
    buttons: Option<RequestId>,
) -> Reply {
    let said = answer
        .clone()
        .unwrap_or_else(|trouble| format!("The investigation ended without an answer: the model {trouble}."));
    let mut note = spans![format!("{} changed nothing, and ran ", agent.label())];
    for (position, line) in ran.iter().enumerate() {
        note.extend((position > 0).then(|| ", ".into()));
        note.push(code(clip(line, 2 * BUTTONS.label_chars)));
    }
    note.extend(ran.is_empty().then(|| "no read".into()));
    Reply::saying(spans![said]).note(note).then(alerts::suggestions(labelled, buttons))
}
