//! SIGKILL at random moments under load. `USHER_KILLS` sets how often, and `USHER_SEED` the moments.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;
use usher_core::common::digest::digest;
use usher_tests::fake::slack::signed;
use usher_tests::{ANA, Platform, Said, Setup, Shown, Sight};

use crate::process::{Process, Site};

const AT_ONCE: usize = 4;

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What the door has acknowledged, and what it has said. Messages go by their `ts`.
#[derive(Default)]
struct Ledger {
    sent: usize,
    acknowledged: HashSet<String>,
    answered: HashSet<String>,
    unclicked: Vec<Shown>,
    clicked: HashSet<String>,
    ended: HashMap<String, String>,
    messages: usize,
    /// These are told to the clicker alone, and do not name their offer.
    refused_clicks: usize,
}

impl Ledger {
    fn read_replies(&mut self, site: &Site) {
        while let Some(shown) = site.slack.next_shown() {
            let field = |name: &str| shown.native[name].as_str().unwrap_or_default().to_owned();
            if matches!(shown.sight, Sight::Only(_)) {
                self.refused_clicks += 1;
            } else if shown.sight == Sight::Everyone {
                self.messages += 1;
                let is_first = self.answered.insert(field("thread_ts"));
                self.unclicked.extend((is_first && shown.text.contains("Risk")).then(|| shown.clone()));
            } else if ["\nok", "unknown", "Nothing ran"].iter().any(|ending| shown.text.contains(ending)) {
                self.ended.insert(field("ts"), shown.text);
            }
        }
    }

    /// A few requests at once: sentences that read, typed writes, and clicks on their offers.
    async fn load(&mut self, site: &Site, door: &Process) {
        self.read_replies(site);
        let mut requests = Vec::new();
        for _ in 0..AT_ONCE {
            self.sent += 1;
            let text = match (self.unclicked.pop(), self.sent % 2) {
                (Some(offer), _) => {
                    requests.push((offer.native["ts"].clone(), site.run_button(&offer), Sent::Click));
                    continue;
                }
                (None, 0) => "please deploy_status service api".to_owned(),
                (None, _) => format!("cache purge key{}", self.sent),
            };
            let said = Said { who: ANA, text: &text, mentions_door: true, starts_thread: true };
            let event = site.slack.event(&said, &text);
            let request = signed(event.to_string(), Timestamp::now());
            requests.push((event["event"]["ts"].clone(), request, Sent::Message));
        }
        let send = async |(ts, request, kind): (Value, _, Sent)| (ts, door.try_post(request).await, kind);
        for (ts, status, kind) in join_all(requests.into_iter().map(send)).await {
            let owed = if kind == Sent::Click { &mut self.clicked } else { &mut self.acknowledged };
            owed.extend((status == Some(200)).then(|| ts.as_str().unwrap().to_owned()));
        }
    }
}

#[derive(PartialEq)]
enum Sent {
    Message,
    Click,
}

#[tokio::test(flavor = "multi_thread")]
async fn whenever_it_is_killed_every_acknowledged_message_is_answered_and_no_write_runs_twice() {
    let (kills, seed) = (setting("USHER_KILLS", 4), setting("USHER_SEED", 1));
    let site = Site::with(Setup::default().changing("[door]", "[door]\nsentences_per_hour = 1000000")).await;
    let mut ledger = Ledger::default();
    for kill in 0..kills {
        let door = site.serve(&[]);
        let life = Duration::from_millis(20 + 2 * u64::from(digest(&[&format!("{seed} {kill}")])[0]));
        let killing = async {
            tokio::time::sleep(life).await;
            door.signal("KILL");
        };
        let loading = async {
            let began = tokio::time::Instant::now();
            while began.elapsed() < life {
                tokio::join!(ledger.load(&site, &door), tokio::time::sleep(Duration::from_millis(100)));
            }
        };
        tokio::join!(killing, loading);
    }

    site.serve(&[]).measures("usher_backlog_jobs 0").await;
    ledger.read_replies(&site);
    assert_eq!(ledger.acknowledged.difference(&ledger.answered).collect::<Vec<_>>(), [""; 0]);
    let unended = ledger.clicked.iter().filter(|offer| !ledger.ended.contains_key(*offer));
    assert!(unended.count() <= ledger.refused_clicks, "a click got no answer");
    let writes: Vec<_> = site.backend.calls().into_iter().filter(|call| call.starts_with("DELETE")).collect();
    assert_eq!(writes.iter().collect::<HashSet<_>>().len(), writes.len(), "a write ran twice");
    for ending in ledger.ended.values().filter(|ending| !ending.contains("unknown")) {
        let key = ending.split([' ', ',']).find(|word| word.starts_with("key"));
        let ran = key.is_some_and(|key| writes.contains(&format!("DELETE /cache/{key}")));
        assert!(key.is_none() || ran == ending.ends_with("\nok"), "this is untrue: {ending}");
    }
    assert!(!ledger.acknowledged.is_empty() && site.audit("started").is_empty());
    println!(
        "{kills} kills, {} messages and {} clicks acknowledged, {} writes, {} unknown, {} given up, {} replies repeated",
        ledger.acknowledged.len(),
        ledger.clicked.len(),
        writes.len(),
        site.audit("unknown").len(),
        site.audit("failed").len() + ledger.refused_clicks,
        ledger.messages - ledger.answered.len(),
    );
}
