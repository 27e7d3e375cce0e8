//! The locks, freezes and temporary roles, each in the words of its `list` command.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use usher_adapters::driver::Door;
use usher_adapters::store::StoreError;
use usher_core::catalogue::{Period, line};
use usher_core::log::guards::{HoldEnd, all_freezes};
use usher_core::reply::{Reply, guards};

use super::api::{Answer, Shared};

#[derive(Serialize)]
struct Row {
    /// A planned freeze may not.
    holds: bool,
    about: Reply,
    /// The line that ends it, where one does.
    ending: Option<String>,
}

fn typed(words: &[&str]) -> String {
    line::from_arguments(&Vec::from_iter(words.iter().map(ToString::to_string)))
}

/// A kind that the configuration does not use is null.
pub(super) async fn list(State(playground): Shared) -> Answer {
    let door = playground.chat.runner.door();
    let now = door.services.clock.now();
    let (locks, freezes, roles) =
        tokio::try_join!(locks(&door, now), freezes(&door, now), roles(&door, now))?;
    let used = |command, rows: Vec<Row>| {
        door.config.catalogue.named(command).and_then(|it| it.builtin()).map(|_| rows)
    };
    Ok(Json(json!({
        "locks": used("lock list", locks),
        "freezes": used("freeze list", freezes),
        "roles": used("access list", roles),
    })))
}

async fn locks(door: &Door, now: Timestamp) -> Result<Vec<Row>, StoreError> {
    let mut rows = Vec::new();
    for (name, lock) in door.store.locks().await? {
        let by_hand = lock.by_hand.map(|hold| (hold, Some(typed(&["lock", "release", &name]))));
        for (hold, ending) in by_hand.into_iter().chain(lock.running.map(|hold| (hold, None))) {
            let is_live = match &hold.until {
                HoldEnd::At(end) => now < *end,
                HoldEnd::With(run) => door.store.run(run).await?.is_some_and(|state| state.is_live(now)),
            };
            rows.extend(is_live.then(|| Row { holds: true, about: guards::locked(&name, &hold), ending }));
        }
    }
    Ok(rows)
}

async fn freezes(door: &Door, now: Timestamp) -> Result<Vec<Row>, StoreError> {
    let all = all_freezes(&door.config, &door.store.freezes().await?.value, now);
    let rows = all.into_iter().map(|(freeze, end)| Row {
        holds: end.is_some(),
        ending: matches!(freeze.period, Period::Until(_)).then(|| typed(&["freeze", "end"])),
        about: guards::freezes(&[(freeze, end)]),
    });
    Ok(rows.collect())
}

async fn roles(door: &Door, now: Timestamp) -> Result<Vec<Row>, StoreError> {
    let all = door.store.temporary_roles().await?.value;
    let rows = all.iter().filter(|lent| now < lent.until).map(|lent| Row {
        holds: true,
        about: guards::temporary_roles(&[lent]),
        ending: Some(typed(&["access", "revoke", lent.person.as_str(), lent.role.as_str()])),
    });
    Ok(rows.collect())
}
