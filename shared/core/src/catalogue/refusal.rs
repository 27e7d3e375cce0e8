//! Why a request may not go ahead.

use serde::{Deserialize, Serialize};

use crate::catalogue::policy::{Confined, Denial};
use crate::common::ids::{RoleName, RunId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    Denied {
        name: String,
        denial: Denial,
    },
    /// A sentence from someone without any role, on which no model call is spent.
    NoRole {
        roles: Vec<RoleName>,
        #[serde(default, skip_serializing_if = "Confined::is_empty")]
        confined: Confined,
    },
    NeedsApproval {
        name: String,
        by: Vec<RoleName>,
    },
    /// An approval was asked for where nobody else could see it.
    NoApproverHere {
        name: String,
    },
    TooLongToOffer {
        name: String,
    },
    /// The definition is not the one that was bound or offered.
    Changed {
        name: String,
    },
    ThreadBusy {
        run: RunId,
    },
    UnknownAgent {
        name: String,
    },
    MessageTooLong,
    Throttled {
        per_hour: u32,
    },
    ClosedQuestion,
    TooOld,
}
