//! The guards that people change from chat: locks, freezes and temporary roles.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Action, Condition, Freeze, Period};
use crate::common::ids::{PersonId, RequestId, RoleName, RunId};
use crate::config::Config;

/// A stored value, and the mark of its last write. A change lands only if that mark still stands.
#[derive(Clone, Debug, Default)]
pub struct Versioned<T> {
    pub value: T,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    /// Keeps everyone else out. Its holder's own commands still run, one at a time.
    pub by_hand: Option<Hold>,
    pub running: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub person: PersonId,
    pub request: RequestId,
    /// The command that holds it, or the reason that was given.
    pub purpose: String,
    pub since: Timestamp,
    pub until: HoldEnd,
}

/// No hold outlives a dead holder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldEnd {
    At(Timestamp),
    With(RunId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatFreeze {
    pub request: RequestId,
    pub by: PersonId,
    pub actions: Vec<Action>,
    pub reason: Option<String>,
    pub until: Option<Timestamp>,
}

impl ChatFreeze {
    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    pub fn as_freeze(&self) -> Freeze {
        Freeze {
            name: format!("from {}", self.by),
            actions: self.actions.clone(),
            when: Condition::default(),
            period: Period::Until(self.until),
            reason: self.reason.clone().unwrap_or_default(),
            overriders: Vec::new(),
        }
    }
}

/// The configuration's freezes and those from chat, each with its end if it holds now.
pub fn all_freezes(
    config: &Config,
    from_chat: &[ChatFreeze],
    now: Timestamp,
) -> Vec<(Freeze, Option<Option<Timestamp>>)> {
    let from_chat = from_chat.iter().filter(|it| it.holds_at(now)).map(ChatFreeze::as_freeze);
    let zone = config.door.timezone.time_zone();
    let with_end = |freeze: Freeze| {
        let end = freeze.period.end_of(now, &zone);
        (freeze, end)
    };
    config.freezes.iter().flatten().cloned().chain(from_chat).map(with_end).collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TemporaryRole {
    pub person: PersonId,
    pub role: RoleName,
    pub reason: String,
    pub approver: Option<PersonId>,
    pub until: Timestamp,
}

/// The roles that have been lent to a person, and have not run out.
pub fn lent_to<'a>(
    all: &'a [TemporaryRole],
    person: &'a PersonId,
    now: Timestamp,
) -> impl Iterator<Item = &'a RoleName> {
    all.iter().filter(move |lent| lent.person == *person && now < lent.until).map(|lent| &lent.role)
}

/// The new value of one guard.
#[derive(Clone, Debug)]
pub enum GuardState {
    Lock(String, Lock),
    Freezes(Vec<ChatFreeze>),
    TemporaryRoles(Vec<TemporaryRole>),
}
