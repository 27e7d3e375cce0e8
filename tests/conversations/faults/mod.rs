//! The seeded fault run. `USHER_FAULTS=10000` sets the number of conversations, and
//! `USHER_FAULTS=10000:7` the first round's seed as well.

mod chaos;
mod findings;
mod ledger;
mod outside;
mod people;
mod programs;
mod promises;
mod queue;
mod round;
mod store;

use std::collections::BTreeMap;
use std::sync::Mutex;

use chaos::{Flaw, Service};
use promises::Promise;
use round::{CONVERSATIONS, Round};

const DEFAULT_CONVERSATIONS: u64 = 100;
/// More than there are cores, because a round mostly waits out the door's pauses between tries.
const ROUNDS_AT_ONCE: usize = 8;

#[derive(Default)]
struct Report {
    broken: Vec<(Promise, String)>,
    tally: BTreeMap<String, usize>,
}

/// Each round has a runtime of its own, which takes its servers along when it ends.
fn play(seed: u64, flaw: Option<Flaw>) -> Report {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { Round::new(seed, flaw).await.play().await })
}

#[test]
fn every_promise_holds_while_everything_fails() {
    let setting = std::env::var("USHER_FAULTS").unwrap_or(DEFAULT_CONVERSATIONS.to_string());
    let (count, first) = setting.split_once(':').unwrap_or((&setting, "0"));
    let [count, first] =
        [count, first].map(|text| text.parse::<u64>().expect("USHER_FAULTS is COUNT[:SEED]"));
    let (seeds, total) =
        (Mutex::new(first..first + count.div_ceil(CONVERSATIONS)), Mutex::<Report>::default());
    let next_seed = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..ROUNDS_AT_ONCE {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    let (report, mut total) = (play(seed, None), total.lock().unwrap());
                    for (promise, how) in report.broken {
                        total.broken.push((promise, format!("USHER_FAULTS={CONVERSATIONS}:{seed} {how}")));
                    }
                    for (name, count) in report.tally {
                        *total.tally.entry(name).or_default() += count;
                    }
                }
            });
        }
    });

    let Report { broken, tally } = total.into_inner().unwrap();
    tally.iter().for_each(|(name, count)| println!("{count:>8}  {name}"));
    broken.iter().for_each(|(promise, how)| println!("{promise:?}: {how}\n"));
    assert_eq!(broken.len(), 0, "promises were broken");
    if count >= DEFAULT_CONVERSATIONS {
        // A run in which nothing fails, or nothing gets through, would keep every promise too.
        let faults = Service::ALL.map(|service| format!("fault {service:?}"));
        let others = [
            "dead letters",
            "outcome ran",
            "outcome unknown",
            "effect drop",
            "effect run.start",
            "effect open",
            "alert shown",
            "client told",
        ];
        for wanted in faults.iter().map(String::as_str).chain(others) {
            assert!(tally.keys().any(|name| name.starts_with(wanted)), "the run had no {wanted}");
        }
    }
}

#[test]
fn each_promise_is_seen_to_break_without_what_it_rests_on() {
    for (flaw, promise) in [
        (Flaw::QueueLosesJobs, Promise::Answered),
        (Flaw::WriteDeclaredHarmless, Promise::Clicked),
        (Flaw::ClientNeedsNoClick, Promise::Clicked),
        (Flaw::StoreIgnoresConditions, Promise::DoneOnce),
        (Flaw::StoreIgnoresConditions, Promise::DecidedOnce),
        (Flaw::LogDropsStarts, Promise::Audited),
        (Flaw::BackendDeniesItsWork, Promise::Truthful),
        (Flaw::BackendHidesAFailure, Promise::InOrder),
        (Flaw::OneApproverSuffices, Promise::Approved),
        (Flaw::EachItemHasItsOwnLock, Promise::OneHolder),
        (Flaw::FreezeCoversNothing, Promise::Frozen),
    ] {
        let breaks = |seed| play(seed, Some(flaw)).broken.iter().any(|(broken, _)| *broken == promise);
        assert!((0..200).any(breaks), "{flaw:?} did not break {promise:?}");
    }
}
