//! All that the log holds on one request, read as one row.

use jiff::Timestamp;
use serde::Serialize;

use super::{Attempt, Attribution, Decided, Entry, Lookup, Outcome, Record, Verdict};
use crate::common::ids::{PersonId, RequestId};
use crate::model::Purpose;
use crate::request::{Brief, Place, Verb};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Story {
    pub id: RequestId,
    /// When its outcome last changed.
    pub at: Timestamp,
    pub outcome: Option<Outcome>,
    #[serde(flatten)]
    pub attribution: Option<Attribution>,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub text: String,
    #[serde(skip)]
    pub brief: Option<Brief>,
    pub attempts: Vec<Attempt>,
    pub lookups: Vec<Lookup>,
    pub verdicts: Vec<Verdict>,
    #[serde(rename = "floors")]
    pub fallbacks: Vec<Fallback>,
    pub decision: Option<Decided>,
    pub click: Option<Spent>,
    /// Those whose click did nothing.
    #[serde(rename = "rebuffed")]
    pub rejected_clicks: Vec<PersonId>,
    pub reply: String,
    pub undelivered: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fallback {
    pub caller: Purpose,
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
                Entry::Fallback { caller, reason, .. } => story.fallbacks.push(Fallback { caller, reason }),
                Entry::Decision(decided) => story.decision = Some(decided),
                Entry::Spent { by, verb } => story.click = Some(Spent { by, verb }),
                Entry::Revised { .. } => {}
                Entry::ClickRejected { by, .. } => story.rejected_clicks.push(by),
                Entry::Started(attribution) => {
                    (story.at, story.outcome, story.attribution) =
                        (at, Some(Outcome::Started), Some(attribution))
                }
                Entry::Ended(ending) => {
                    (story.at, story.outcome, story.attribution, story.reply) =
                        (at, Some(ending.outcome), Some(ending.attribution), ending.reply);
                }
                Entry::Undelivered { cause } => story.undelivered = Some(cause),
            }
        }
        story
    }
}
