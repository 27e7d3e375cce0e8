//! Locks, freezes, previews and temporary roles. An obstacle does not say what has run, which its caller knows.

use std::time::Duration;

use jiff::Timestamp;

use super::decisions::any_of;
use super::{Reply, Span, code, spans};
use crate::catalogue::{Freeze, Period};
use crate::common::ids::RoleName;
use crate::common::text::{clip, join};
use crate::log::guards::{Hold, HoldEnd, TemporaryRole};

fn lines(rows: impl Iterator<Item = Vec<Span>>, otherwise: &str) -> Reply {
    let reply = rows.fold(Reply::default(), Reply::text);
    if reply.parts.is_empty() { Reply::saying(spans![otherwise]) } else { reply }
}

fn until(end: Option<Timestamp>) -> Vec<Span> {
    end.map_or_else(|| spans![" until it is ended"], |end| spans![" until ", end])
}

fn held(name: &str, hold: &Hold) -> Vec<Span> {
    let mut row = spans![code(name), " is locked by ", &hold.person, " since ", hold.since];
    row.extend(
        (!hold.purpose.is_empty()).then(|| spans![", for ", code(&hold.purpose)]).into_iter().flatten(),
    );
    row.extend(match &hold.until {
        HoldEnd::At(end) => spans![", until ", *end, " at the latest."],
        HoldEnd::With(run) => spans![", until run ", code(run), " ends."],
    });
    row
}

pub fn locked(name: &str, hold: &Hold) -> Reply {
    Reply::saying(held(name, hold))
}

pub fn locks(all: &[(&str, &Hold)]) -> Reply {
    lines(all.iter().map(|(name, hold)| held(name, hold)), "No lock is held.")
}

pub fn lock_taken(name: &str, end: Timestamp) -> Reply {
    Reply::saying(spans!["You hold ", code(name), " until ", end, "."])
}

pub fn lock_released(name: &str) -> Reply {
    Reply::saying(spans![code(name), " is released."])
}

pub fn lock_not_held(name: &str) -> Reply {
    Reply::saying(spans!["Nobody holds ", code(name), "."])
}

pub fn lock_in_use(name: &str, hold: &Hold) -> Reply {
    Reply::saying(
        [held(name, hold), spans![" A lock that work holds is released when that work ends."]].concat(),
    )
}

pub fn not_your_lock(name: &str, hold: &Hold, action: &str) -> Reply {
    let why = spans![" To release it takes a role that allows ", code(action), " by name."];
    Reply::saying([held(name, hold), why].concat())
}

pub fn no_lock_name(command: &str, cause: &str) -> Reply {
    Reply::saying(spans!["The lock of ", code(command), format!(" could not be named: {cause}")])
}

fn in_force(freeze: &Freeze, end: Option<Timestamp>) -> Vec<Span> {
    let reason = if freeze.reason.is_empty() {
        ".".to_owned()
    } else {
        format!(": {}.", freeze.reason.trim_end_matches('.'))
    };
    [spans!["The freeze ", code(&freeze.name), " holds"], until(end), spans![reason]].concat()
}

pub fn frozen(command: &str, freeze: &Freeze, end: Option<Timestamp>) -> Reply {
    let reply = Reply::saying(spans![code(command), " is frozen."]).text(in_force(freeze, end));
    match freeze.overriders.as_slice() {
        [] => reply,
        roles => reply.text(spans![format!(
            "Ask for it in a channel, where someone with {} can approve it.",
            any_of(roles)
        )]),
    }
}

/// For an offer that would run in spite of the freeze.
pub fn overriding(freeze: &Freeze, end: Option<Timestamp>) -> Reply {
    Reply::saying([in_force(freeze, end), spans![" This offer overrides it."]].concat())
}

/// Each freeze, with its end if it holds now.
pub fn freezes(all: &[(Freeze, Option<Option<Timestamp>>)]) -> Reply {
    let row = |(freeze, end): &(Freeze, Option<Option<Timestamp>>)| {
        let time = |time: jiff::civil::Time| time.strftime("%H:%M").to_string();
        let state = match (end, freeze.period) {
            (Some(end), _) => in_force(freeze, *end),
            (None, Period::Weekly { from, to }) => spans![
                "The freeze ",
                code(&freeze.name),
                format!(
                    " does not hold now. It lasts from {:?} {} to {:?} {}.",
                    from.0,
                    time(from.1),
                    to.0,
                    time(to.1)
                )
            ],
            (None, Period::Dated { from, to }) => spans![
                "The freeze ",
                code(&freeze.name),
                format!(
                    " does not hold now. It lasts from {} to {}.",
                    from.strftime("%F %H:%M"),
                    to.strftime("%F %H:%M")
                )
            ],
            (None, Period::Until(_)) => spans!["The freeze ", code(&freeze.name), " has ended."],
        };
        let when = if freeze.when.0.is_empty() { String::new() } else { format!(" when {}", freeze.when) };
        [state, spans![" It covers ", code(join(&freeze.actions, ", ")), format!("{when}.")]].concat()
    };
    lines(all.iter().map(row), "There is no freeze.")
}

pub fn nobody_can_end() -> Reply {
    Reply::saying(spans!["Nobody can end it until a role allows ", code("freeze:end"), " by name."])
}

pub fn freeze_started(end: Option<Timestamp>) -> Reply {
    Reply::saying([spans!["The freeze holds"], until(end), spans!["."]].concat())
}

pub fn freezes_ended(count: usize) -> Reply {
    Reply::saying(spans![match count {
        0 => "No freeze has been started from chat, so nothing was changed. One in the configuration ends by itself.".to_owned(),
        1 => "The freeze that was started from chat has ended.".to_owned(),
        count => format!("The {count} freezes that were started from chat have ended."),
    }])
}

pub fn no_such_action(action: &str) -> Reply {
    Reply::saying(spans![
        "No write has the action ",
        code(action),
        ". Write one such as ",
        code("*:write"),
        "."
    ])
}

pub fn too_many(what: &str, limit: usize) -> Reply {
    Reply::saying(spans![format!("There are already {limit} {what}, which is the limit.")])
}

pub fn bad_duration(longest: Duration) -> Reply {
    let longest = match longest.as_secs() / (24 * 60 * 60) {
        days @ 2.. if longest.as_secs().is_multiple_of(24 * 60 * 60) => format!("{days} days"),
        _ => humantime::format_duration(longest).to_string(),
    };
    Reply::saying(spans![code("--for"), format!(" must be above zero and at most {longest}.")])
}

pub fn not_requestable(role: &str, requestable: &[RoleName]) -> Reply {
    let instead = match requestable {
        [] => "There is none that you may ask for.".to_owned(),
        roles => format!("You may ask for {}.", any_of(roles)),
    };
    Reply::saying(spans!["You may not ask for the role ", code(role), format!(". {instead}")])
}

pub fn role_lent(lent: &TemporaryRole) -> Reply {
    Reply::saying(spans![&lent.person, " holds the role ", code(&lent.role), " until ", lent.until, "."])
}

pub fn temporary_roles(all: &[&TemporaryRole]) -> Reply {
    let row = |lent: &&TemporaryRole| {
        let mut row = spans![&lent.person, " holds ", code(&lent.role), " until ", lent.until];
        row.extend(lent.approver.iter().flat_map(|approver| spans![", approved by ", approver]));
        [row, spans![", for ", code(&lent.reason)]].concat()
    };
    lines(all.iter().map(row), "Nobody holds a temporary role.")
}

pub fn roles_revoked(revoked: &[TemporaryRole], asked: &str) -> Reply {
    let rows = revoked.iter().map(|lent| spans![&lent.person, " no longer holds ", code(&lent.role), "."]);
    lines(rows, &format!("{} holds no such temporary role.", clip(asked, 100)))
}

pub fn no_preview(command: &str, cause: Reply) -> Reply {
    Reply::saying(spans!["What ", code(command), " would change could not be read."]).then(cause)
}

pub fn preview_is_private(command: &str) -> Reply {
    Reply::saying(spans![
        code(command),
        " cannot be offered here, where everyone would see a result that is private. Ask in a channel that is not shared."
    ])
}

pub fn cause(cause: impl ToString) -> Reply {
    Reply::saying(spans![cause.to_string()])
}

pub fn nothing_ran(obstacle: Reply) -> Reply {
    obstacle.text(spans!["Nothing ran."])
}
