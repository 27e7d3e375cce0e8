//! Undo: a button that says the reverse command for whoever presses it.

use super::{Execution, Write};
use crate::catalogue::template::Scope;
use crate::catalogue::{Command, line};
use crate::common::ids::RequestId;
use crate::reply::{Reply, plans};
use crate::request::{BUTTONS, LineButtons};

impl Execution<'_> {
    /// The line that reverses a command, or why it could not be written. Nothing for a command without `undo`.
    pub(super) fn undo_line(&self, command: &Command, scope: &Scope) -> Option<Result<String, String>> {
        let (catalogue, undo) = (&self.config.catalogue, command.undo.as_ref()?);
        let reverse = catalogue.command(&undo.command)?;
        Some(
            undo.bind(catalogue, scope)
                .map(|bind| line::canonical(reverse, &bind.input))
                .map_err(|error| error.to_string()),
        )
    }

    /// `lines` has an entry for each order of the request.
    pub(super) fn offer_undo(&self, lines: Vec<Option<Result<String, String>>>) -> (Reply, Option<Write>) {
        let (among, mut labelled, mut failures) = (lines.len(), Vec::new(), Reply::default());
        for (position, line) in lines.into_iter().enumerate() {
            match line {
                Some(Ok(line)) => labelled.push((plans::undo_label(position, among), line)),
                Some(Err(cause)) => failures = failures.then(plans::no_undo(cause)),
                None => {}
            }
        }
        let has_buttons =
            self.place().surface.is_chat() && (1..=BUTTONS.per_message).contains(&labelled.len());
        let id = has_buttons.then(|| RequestId::derive(&["undo", self.request.as_str()]));
        let reply = plans::undo(&labelled, id.clone()).then(failures);
        (reply, id.map(|id| Write::Buttons(LineButtons::new(id, self.place(), labelled))))
    }
}
