//! Offers, and what becomes of them.

use jiff::Timestamp;

use super::decisions::{any_of, any_of_where_they_hold, refusal};
use super::{Buttons, Reply, Span, code, label, plans, spans};
use crate::catalogue::policy::{Confined, Policy, confined};
use crate::catalogue::{Approval, Class, Refusal, Task};
use crate::common::ids::{PersonId, RoleName};
use crate::common::limits::MAX_TURN_CHARS;
use crate::common::text::clip;
use crate::common::time::LocalTime;
use crate::log::{Attribution, Outcome};
use crate::request::{Click, Member, Surface, Terms, Token, Verb};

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
        confined: Confined,
    },
    OwnRequest {
        by: Vec<RoleName>,
    },
    Refused(Refusal),
    Spent,
    ApprovedAlready,
    /// Another click changed the offer at the same moment.
    Overtaken,
}

impl ClickRejection {
    pub fn not_an_approver(policy: &Policy, by: &[RoleName]) -> Self {
        Self::NotAnApprover {
            by: by.to_vec(),
            confined: confined(by.iter().filter_map(|name| policy.role(name))),
        }
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::NotYours { .. } | Self::NotAnApprover { .. } | Self::OwnRequest { .. } => Outcome::Denied,
            Self::Forged | Self::Expired => Outcome::Refused,
            Self::Unchecked => Outcome::Failed,
            Self::Refused(refusal) => refusal.into(),
            Self::Spent | Self::ApprovedAlready | Self::Overtaken => Outcome::Ignored,
        }
    }
}

/// Enough to reach a team, and few enough to fit a message.
const MAX_NOTIFIED: usize = 20;
/// Past this, an offer's times are only in its line.
const MAX_TIMES: usize = 10;

/// What an offer says of one task, beside its line.
pub struct Details {
    pub risk: Option<String>,
    pub steps: Vec<String>,
}

pub struct Offer<'a> {
    pub tasks: &'a [Task<'a>],
    pub details: &'a [Details],
    /// Why it differs from what was asked or shown before: the freezes that it overrides, or that it is new.
    pub remarks: Reply,
    pub approvals: &'a [Approval],
    pub terms: Terms,
    pub now: LocalTime,
    pub expires: Timestamp,
}

pub fn offer(policy: &Policy, offer: Offer, [run, cancel]: [Token; 2]) -> Reply {
    let Offer { tasks, details, remarks, approvals, terms, now, expires } = offer;
    let dangerous = tasks.iter().any(|task| task.class() == Class::Destructive);
    let question = match (tasks.len(), dangerous) {
        (1, false) => "Run this?".to_owned(),
        (1, true) => "Run this destructive command?".to_owned(),
        (count, false) => format!("Run these {count} commands, in this order?"),
        (count, true) => format!("Run these {count} commands, in this order? Some are destructive."),
    };
    let mut reply = Reply::saying(spans![question]).block(&terms.line);
    for (param, time) in tasks.iter().flat_map(Task::times).take(MAX_TIMES) {
        reply = reply.text(spans![format!("{param} is {}.", now.zone.describe(time))]);
    }
    for (task, Details { risk, steps }) in tasks.iter().zip(details) {
        if let Task::Agent { words, .. } = task {
            reply = reply.text(spans![format!("It gets the whole message: {}", clip(words, MAX_TURN_CHARS))]);
        }
        if let Some(risk) = risk {
            reply = reply.text(spans![format!("Risk: {}", clip(risk, MAX_TURN_CHARS))]);
        }
        if !steps.is_empty() {
            reply = reply.then(plans::outline(&task.name(), steps));
        }
    }
    reply = approvals
        .iter()
        .fold(reply.then(remarks), |reply, approval| reply.text(needs(policy, approval, &terms)));
    // Discord's click is read from this note, in which the approvers come before the requester.
    let mut note = approved_by("Approved so far by ", &terms.approvers);
    note.extend((!note.is_empty()).then(|| ". ".into()));
    note.extend(spans!["Asked by ", &terms.requester, "; expires ", expires, "."]);
    Reply { buttons: Some(Buttons::Offer { terms, run, cancel, dangerous }), ..reply.note(note) }
}

fn needs(policy: &Policy, approval: &Approval, terms: &Terms) -> Vec<Span> {
    let members = approval.by.iter().filter_map(|name| policy.role(name)).flat_map(|role| &role.members);
    let here = terms.place.surface;
    let others = members
        .filter(|member| here == Surface::Local || member.surface() == Some(here))
        .filter(|member| !matches!(member, Member::Everyone(_)) && member.person() != Some(&terms.requester));
    let whom = if approval.count == 1 {
        "someone else".to_owned()
    } else {
        format!("{} other people", approval.count)
    };
    let mut line = spans![format!("Needs the approval of {whom} with {}.", any_of(&approval.by))];
    for member in others.collect::<indexmap::IndexSet<_>>().into_iter().take(MAX_NOTIFIED) {
        line.extend([" ".into(), Span::Notify(member.clone())]);
    }
    line
}

/// Nothing where nobody has approved.
pub(super) fn approved_by<'a>(opening: &str, approvers: impl IntoIterator<Item = &'a PersonId>) -> Vec<Span> {
    let approvers = Vec::from_iter(approvers);
    let before = |position| match position {
        0 => opening,
        _ if position + 1 == approvers.len() => " and ",
        _ => ", ",
    };
    let named = |(position, approver)| spans![before(position), approver];
    approvers.iter().copied().enumerate().flat_map(named).collect()
}

pub fn remade() -> Reply {
    Reply::saying(spans![
        "Things have changed since this was first offered, so nothing ran. Read it again before you press."
    ])
}

/// Opens the result that replaces an offer.
pub fn confirmed(done: &Attribution) -> Reply {
    let line = code(done.line.as_deref().unwrap_or_default());
    Reply::default().note(match done.approver {
        None => spans![line, ", confirmed by ", &done.person],
        Some(_) => {
            [spans![line, ", asked by ", &done.person], approved_by(" and approved by ", done.approvers())]
                .concat()
        }
    })
}

/// Takes the place of an offer while its call is under way.
pub fn running(done: &Attribution) -> Reply {
    confirmed(done).text(spans!["It is running."])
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
        ClickRejection::NotAnApprover { by, confined } => {
            spans![format!("To approve or cancel this takes {}.", any_of_where_they_hold(by, confined))]
        }
        ClickRejection::OwnRequest { by } => {
            spans![format!("You cannot approve your own request: it needs someone else with {}.", any_of(by))]
        }
        ClickRejection::ApprovedAlready => {
            spans!["You have approved this already. It waits for someone else."]
        }
        ClickRejection::Overtaken => spans![
            "The offer changed just as you pressed, so your click did not count. Read it, and press again."
        ],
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
    Reply::saying(spans![code(name), format!(" could not be offered: {cause}.")])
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
