//! What a thread held before the door was called into it, and what was forwarded to it.
//!
//! None of it counts as the requester's, even where they wrote it, since it was not said to the door.

use jiff::Timestamp;

use super::{Author, Context, Position, Turn};
use crate::common::ids::PersonId;
use crate::common::limits::MAX_EARLIER_MESSAGES;

impl Turn {
    fn background(text: &str) -> Self {
        Self { aside: true, ..Self::new(Author::Person(PersonId::on("thread", "earlier")), text) }
    }
}

impl Context {
    /// Adds the thread's first and latest messages, and the forwarded one, which is placed just
    /// before the request's own turn. Returns the new turns, to be stored.
    pub fn add_background(
        &mut self,
        mut earlier: Vec<(Timestamp, String)>,
        forwarded: Option<&str>,
        own: Position,
    ) -> Vec<(Position, Turn)> {
        if earlier.len() > MAX_EARLIER_MESSAGES {
            earlier.drain(1..=earlier.len() - MAX_EARLIER_MESSAGES);
        }
        let earlier = earlier.iter().map(|(at, text)| (Position::at(*at), Turn::background(text)));
        let forwarded = forwarded
            .map(|text| (Position(own.0.saturating_sub(1).max(0), u32::MAX), Turn::background(text)));
        let added: Vec<_> = earlier.chain(forwarded).collect();
        // A question is open only while it is the newest turn.
        let question = self.turns.pop_if(|turn| turn.question.is_some());
        self.turns.extend(added.iter().map(|(_, turn)| turn.clone()).chain(question));
        added
    }
}
