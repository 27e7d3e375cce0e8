//! What one replay found. Its size does not depend on the log's.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use usher_core::common::ids::{Fingerprint, RequestId};
use usher_core::log::Decided;
use usher_core::model::Trouble;

use super::Finding;
use crate::Cost;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub at: Timestamp,
    pub model: String,
    pub config: Fingerprint,
    /// Requests that were decided again. Each has one finding.
    pub replayed: u64,
    pub changed: u64,
    pub findings: BTreeMap<Finding, u64>,
    /// Requests with no decision of a model to compare with.
    pub skipped: u64,
    pub outages: u64,
    /// The cause of the last outage.
    pub trouble: Option<Trouble>,
    pub cost: Cost,
    pub stopped: Stop,
    /// Some or all of the changed decisions: lost clicks and regressions first, then the newest.
    pub changes: Vec<ChangedDecision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedDecision {
    pub id: RequestId,
    pub at: Timestamp,
    pub finding: Finding,
    pub text: String,
    pub then: Decided,
    pub now: Decided,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    #[strum(to_string = "at the end of the log")]
    End,
    #[strum(to_string = "at its cap on requests")]
    Requests,
    #[strum(to_string = "at its cap on tokens")]
    Tokens,
    #[strum(to_string = "at its deadline")]
    Deadline,
    #[strum(to_string = "for an outage of the provider")]
    Outage,
}

impl Summary {
    pub fn count(&self, finding: Finding) -> u64 {
        self.findings.get(&finding).copied().unwrap_or_default()
    }

    /// A lost click counts as one.
    pub fn regressions(&self) -> u64 {
        self.count(Finding::Regressed) + self.count(Finding::Unguarded)
    }

    /// Changes come oldest first.
    pub(super) fn list(&mut self, change: ChangedDecision, at_most: usize) {
        let position = self.changes.partition_point(|listed| listed.finding < change.finding);
        self.changes.insert(position, change);
        self.changes.truncate(at_most);
    }

    pub fn metrics(&self) -> [(String, f64); 6] {
        let counts = [
            ("Replayed", self.replayed),
            ("ReplayChanged", self.changed),
            ("ReplayRegressed", self.regressions()),
            ("ReplayImproved", self.count(Finding::Improved)),
            ("ReplayOutages", self.outages),
            ("ReplayTokens", self.cost.tokens()),
        ];
        counts.map(|(name, count)| (name.to_owned(), count as f64))
    }
}
