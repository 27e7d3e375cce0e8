//! A plan of several steps: a runbook, or several orders under one click.
//!
//! A plan is a run that the door itself works through. Its journal says what has happened, and `walk`
//! reads from that what is next. Each step is an execution of its own, with its own claim, audit
//! entries and idempotency key, so it recovers exactly as a single command does.

mod advance;
mod end;
mod start;
mod step;
mod walk;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use advance::Pace;
pub use step::StepOrder;

use super::StepEnd;
use crate::catalogue::StepCall;

/// A journal is only appended to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanEntry {
    /// What was read at the click, for each order.
    Previews(Vec<Option<Value>>),
    /// The calls that a runbook's next step makes.
    Calls(Vec<StepCall>),
    /// The next call began to be repeated at this time.
    Waiting(Timestamp),
    Ended {
        line: String,
        end: StepEnd,
        /// The whole of a sensitive result, for as long as this process lives.
        #[serde(skip)]
        secret: Option<Box<StepEnd>>,
    },
}

impl PlanEntry {
    fn ended(line: String, end: StepEnd) -> Self {
        Self::Ended { line, end, secret: None }
    }
}
