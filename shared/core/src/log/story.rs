//! All that the log holds on one request, read as one row.

use jiff::Timestamp;
use serde::Serialize;

use super::{Act, Attempt, Decided, Entry, Lookup, Outcome, Record, Verdict};
use crate::common::ids::{PersonId, RequestId};
use crate::model::Caller;
use crate::request::{Brief, Place, Verb};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Story {
    pub id: RequestId,
    /// When its outcome last changed.
    pub at: Timestamp,
    pub outcome: Option<Outcome>,
    #[serde(flatten)]
    pub act: Option<Act>,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub text: String,
    #[serde(skip)]
    pub brief: Option<Brief>,
    pub attempts: Vec<Attempt>,
    pub lookups: Vec<Lookup>,
    pub verdicts: Vec<Verdict>,
    pub floors: Vec<Floor>,
    pub decision: Option<Decided>,
    pub click: Option<Spent>,
    /// Those whose click did nothing.
    pub rebuffed: Vec<PersonId>,
    pub reply: String,
    pub undelivered: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Floor {
    pub caller: Caller,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spent {
    pub by: PersonId,
    pub verb: Verb,
}

impl Story {
    /// The records must be in the log's order.
    pub fn of(id: RequestId, records: impl IntoIterator<Item = Record>) -> Self {
        let mut story = Self { id, ..Self::default() };
        for Record { at, entry } in records {
            match entry {
                Entry::Request { place, brief } => {
                    (story.place, story.text, story.brief) = (Some(place), brief.text.clone(), Some(*brief))
                }
                Entry::Attempt(attempt) => story.attempts.push(attempt),
                Entry::Lookup(lookup) => story.lookups.push(lookup),
                Entry::Verdict(verdict) => story.verdicts.push(verdict),
                Entry::Floor { caller, reason, .. } => story.floors.push(Floor { caller, reason }),
                Entry::Decision(decided) => story.decision = Some(decided),
                Entry::Spent { by, verb } => story.click = Some(Spent { by, verb }),
                Entry::Rebuffed { by, .. } => story.rebuffed.push(by),
                Entry::Started(act) => {
                    (story.at, story.outcome, story.act) = (at, Some(Outcome::Started), Some(act))
                }
                Entry::Ended(ending) => {
                    (story.at, story.outcome, story.act, story.reply) =
                        (at, Some(ending.outcome), Some(ending.act), ending.reply);
                }
                Entry::Undelivered { cause } => story.undelivered = Some(cause),
            }
        }
        story
    }
}
