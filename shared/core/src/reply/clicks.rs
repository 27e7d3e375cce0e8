//! Offers, and what becomes of them.

use jiff::Timestamp;

use super::decisions::{any_of, refusal};
use super::{Buttons, Reply, Span, code, label, spans};
use crate::catalogue::policy::{ANY, Policy};
use crate::catalogue::{Class, Refusal, Task};
use crate::common::ids::{PersonId, RoleName};
use crate::common::limits::MAX_TURN_CHARS;
use crate::common::text::clip;
use crate::common::time::LocalTime;
use crate::log::Outcome;
use crate::request::{Click, Surface, Terms, Token, Verb};

/// Why a click did nothing. None of these spends the offer.
#[derive(Clone, Debug, PartialEq)]
pub enum ClickRejection {
    Forged,
    /// The door has no key to check the signature with.
    Unchecked,
    Expired,
    NotYours {
        requester: PersonId,
    },
    NotAnApprover {
        by: Vec<RoleName>,
    },
    OwnRequest {
        by: Vec<RoleName>,
    },
    Refused(Refusal),
    Spent,
}

impl ClickRejection {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::NotYours { .. } | Self::NotAnApprover { .. } | Self::OwnRequest { .. } => Outcome::Denied,
            Self::Forged | Self::Expired => Outcome::Refused,
            Self::Unchecked => Outcome::Failed,
            Self::Refused(refusal) => refusal.into(),
            Self::Spent => Outcome::Ignored,
        }
    }
}

/// Enough to reach a team, and few enough to fit a message.
const MAX_NOTIFIED: usize = 20;
/// Past this, an offer's times are only in its line.
const MAX_TIMES: usize = 10;

pub fn offer(
    policy: &Policy,
    task: &Task,
    terms: Terms,
    now: &LocalTime,
    expires: Timestamp,
    [run, cancel]: [Token; 2],
) -> Reply {
    let dangerous = task.class() == Class::Destructive;
    let mut reply =
        Reply::saying(spans![if dangerous { "Run this destructive command?" } else { "Run this?" }])
            .block(&terms.line);
    if let Task::Agent { words, .. } = task {
        reply = reply.text(spans![format!("It gets the whole message: {}", clip(words, MAX_TURN_CHARS))]);
    }
    for (param, time) in task.times().into_iter().take(MAX_TIMES) {
        reply = reply.text(spans![format!("{param} is {}.", now.zone.describe(time))]);
    }
    if let Some(risk) = task.stakes().risk_of(&task.scope(now.at)) {
        reply = reply.text(spans![format!("Risk: {}", clip(&risk, MAX_TURN_CHARS))]);
    }
    if let Some(approval) = task.approval() {
        let members = approval.by.iter().filter_map(|name| policy.role(name)).flat_map(|role| &role.members);
        let is_here = |member: &&String| {
            terms.place.surface == Surface::Local || member.starts_with(&terms.place.surface.to_string())
        };
        let others = members
            .filter(is_here)
            .filter(|member| !member.ends_with(ANY) && *member != terms.requester.as_str());
        let mut line = spans![format!("Needs the approval of someone else with {}.", any_of(&approval.by))];
        for member in others.collect::<indexmap::IndexSet<_>>().into_iter().take(MAX_NOTIFIED) {
            line.extend([" ".into(), Span::Notify(member.clone())]);
        }
        reply = reply.text(line);
    }
    let reply = reply.note(spans!["Asked by ", &terms.requester, "; expires ", expires, "."]);
    Reply { buttons: Some(Buttons::Offer { terms, run, cancel, dangerous }), ..reply }
}

/// Opens the result that replaces an offer.
pub fn confirmed(line: &str, requester: &PersonId, approver: Option<&PersonId>) -> Reply {
    Reply::default().note(match approver {
        None => spans![code(line), ", confirmed by ", requester],
        Some(approver) => spans![code(line), ", asked by ", requester, " and approved by ", approver],
    })
}

pub fn cancelled(line: &str, by: &PersonId) -> Reply {
    Reply::saying(spans![code(line), " was cancelled by ", by, ". Nothing ran."])
}

/// The later line is left out, since fewer people may be shown it.
pub fn replaced(line: &str) -> Reply {
    Reply::saying(spans![code(line), " was cancelled and replaced by a later request. Nothing ran."])
}

pub fn replaces_earlier() -> Reply {
    Reply::default().note(spans!["Your earlier offer is cancelled, and its buttons no longer work."])
}

pub fn withdrawn(count: usize) -> Reply {
    Reply::saying(spans![match count {
        1 => "Your offer is cancelled. Nothing ran.".to_owned(),
        count => format!("Your {count} offers are cancelled. Nothing ran."),
    }])
}

pub fn nothing_to_withdraw() -> Reply {
    Reply::saying(spans![
        "You have no open offer here, so nothing was cancelled. What has already run or started stays as it is."
    ])
}

/// A click, as the audit log lists it.
pub fn pressed(click: &Click) -> String {
    let button = if click.verb == Verb::Run { label::RUN } else { label::CANCEL };
    format!("Pressed {button} on: {}", clip(&click.terms.line, MAX_TURN_CHARS))
}

pub fn answered_privately(requester: &PersonId) -> Reply {
    Reply::saying(spans!["The result went to ", requester, " alone."])
}

pub fn rejection(rejection: &ClickRejection) -> Reply {
    Reply::saying(match rejection {
        ClickRejection::Forged => {
            spans!["This button does not carry the door's signature, so nothing ran. Please ask again."]
        }
        ClickRejection::Unchecked => {
            spans!["The door has no key to check this button with, so your click did nothing."]
        }
        ClickRejection::Expired => spans!["This offer has expired, so nothing ran. Please ask again."],
        ClickRejection::NotYours { requester } => spans!["Only ", requester, " can use this offer."],
        ClickRejection::NotAnApprover { by } => {
            spans![format!("To approve or cancel this takes {}.", any_of(by))]
        }
        ClickRejection::OwnRequest { by } => {
            spans![format!("You cannot approve your own request: it needs someone else with {}.", any_of(by))]
        }
        ClickRejection::Spent => spans!["This offer has already been handled."],
        ClickRejection::Refused(Refusal::Denied { name, denial }) if !denial.roles.is_empty() => {
            spans![
                "Nothing ran: the requester may no longer run ",
                code(name),
                format!(", which takes {}.", any_of(&denial.roles))
            ]
        }
        ClickRejection::Refused(cause) => return refusal(cause),
    })
}

pub fn cannot_sign(name: &str, cause: &str) -> Reply {
    Reply::saying(spans![code(name), format!(" could not be offered, and nothing ran: {cause}.")])
}

impl Reply {
    /// What to say in its stead in another channel, where an offer's signature does not hold.
    pub fn elsewhere(&self) -> Option<Self> {
        matches!(self.buttons, Some(Buttons::Offer { .. })).then(|| {
            Self::saying(spans![
                "The offer could not be posted where you asked, so nothing ran. Ask in another channel."
            ])
        })
    }
}
