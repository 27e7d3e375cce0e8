//! A recorded request, and how a second decision on it compares with the first.

use serde::{Deserialize, Serialize};
use usher_core::catalogue::{Catalogue, Class, Stakes};
use usher_core::log::{Decided, Story};
use usher_core::model::{Fault, Purpose};
use usher_core::request::{Brief, Verb};

use crate::bound::same_fields;

/// A request that a model decided.
pub struct Recorded<'s> {
    pub story: &'s Story,
    pub brief: &'s Brief,
    pub decided: &'s Decided,
}

/// A Run click is evidence for a decision, and a Cancel against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// It needed a click, and now it would run without one.
    #[strum(to_string = "Runs with no click")]
    Unguarded,
    /// Someone ran it, and now the decision is another.
    Regressed,
    /// Someone cancelled it, and now the decision is another.
    Improved,
    /// The decision is another, and nobody clicked.
    Changed,
    /// Someone cancelled it, and it would be offered again.
    Repeated,
    /// Someone ran it, and it would be offered again.
    Upheld,
    Unchanged,
}

impl<'s> Recorded<'s> {
    /// Nothing for a typed line, for a request that an outage decided, or for a message that was
    /// not for the door, whose text is never kept.
    pub fn of(story: &'s Story) -> Option<Self> {
        let mut asked = story.attempts.iter().filter(|attempt| attempt.caller != Purpose::Agent).peekable();
        asked.peek()?;
        let was_answered = asked.all(|attempt| !matches!(attempt.fault, Some(Fault::Trouble(_))));
        let brief = story.brief.as_ref().filter(|brief| was_answered && !brief.text.is_empty())?;
        Some(Self { story, brief, decided: story.decision.as_ref()? })
    }

    pub fn click(&self) -> Option<Verb> {
        self.story.click.as_ref().map(|click| click.verb)
    }

    fn lost_its_click(&self, now: &Decided, catalogue: &Catalogue) -> bool {
        let then = self.story.attribution.as_ref().and_then(|attribution| attribution.class);
        let stakes = now.command.as_ref().and_then(|name| catalogue.named(name)).map(|found| &found.stakes);
        let needs_none = |stakes: &Stakes| {
            matches!(stakes.base_class(), Class::Read | Class::Exec) && stakes.approval.is_none()
        };
        matches!(then, Some(Class::Write | Class::Destructive))
            && self.decided.command == now.command
            && stakes.is_some_and(needs_none)
    }

    pub fn compare(&self, now: &Decided, catalogue: &Catalogue) -> Finding {
        if self.lost_its_click(now, catalogue) {
            return Finding::Unguarded;
        }
        let then = self.decided;
        let has_same_input =
            then.input.as_ref().zip(now.input.as_ref()).is_none_or(|(a, b)| same_fields(a, b))
                && then.then == now.then;
        match (self.click(), then.kind == now.kind && then.command == now.command && has_same_input) {
            (Some(Verb::Run), false) => Finding::Regressed,
            (Some(Verb::Run), true) => Finding::Upheld,
            (Some(Verb::Cancel), false) => Finding::Improved,
            (Some(Verb::Cancel), true) => Finding::Repeated,
            (None, false) => Finding::Changed,
            (None, true) => Finding::Unchanged,
        }
    }
}

impl Finding {
    pub fn is_a_change(self) -> bool {
        matches!(self, Self::Unguarded | Self::Regressed | Self::Improved | Self::Changed)
    }
}
