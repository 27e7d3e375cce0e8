//! What must cost no more as threads and roles grow. These run in process.

use std::hint::black_box;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value;
use usher_core::common::ids::{CommandName, PersonId};
use usher_core::config::Config;
use usher_core::request::thread::{Author, Conversation, Position, Turn};
use usher_core::request::{Person, Place, Standing, Surface};
use usher_tests::{ANA, Team};

use crate::inputs::{SENTENCE, USUAL_COMMANDS};
use crate::measure::{Samples, figure, heading, row};
use crate::outside::{Outside, RESULT, setup};

const REQUESTS: usize = 100;
const TURNS_A_WRITE: i64 = 50;
const AUTHORIZATIONS: u32 = 2_000;

pub async fn thread() {
    let outside = Outside::start(Duration::ZERO).await;
    let mut threads = Vec::new();
    for turns in [50, 5_000] {
        threads.push((turns, team_in_thread(&outside, turns).await, Samples::default(), Samples::default()));
    }
    for _ in 0..REQUESTS {
        for (_, team, times, items) in &mut threads {
            team.store.take();
            times.time(team.follow_up(ANA, SENTENCE)).await;
            assert!(team.heard().text.contains(RESULT));
            items.add(team.store.take().iter().map(|call| items_read(&call.response)).sum());
        }
    }
    heading(&["Turns at the start", "Median, ms", "Most items read"]);
    for (turns, _, times, items) in threads {
        row!(turns, figure(times.median()), items.percentile(100));
    }
}

async fn team_in_thread(outside: &Outside, turns: i64) -> Team {
    let mut team = setup(&outside.url, USUAL_COMMANDS).start().await;
    team.say(ANA, SENTENCE).await;
    team.heard();
    let (story, person) = (team.last_story().await, PersonId::new("slack:U0BEN"));
    let conversation = Conversation::of(&story.place.unwrap(), &person).unwrap();
    let turn = Turn::new(Author::Person(person), "The error rate went up after the last deploy.");
    for first in (0..turns).step_by(TURNS_A_WRITE as usize) {
        let mut batch = team.door.store.batch();
        for second in first..first + TURNS_A_WRITE {
            batch.turn(
                &conversation,
                Position::at(Timestamp::from_second(second).unwrap()),
                &story.id,
                &turn,
            );
        }
        batch.commit().await.unwrap();
    }
    team
}

fn items_read(response: &str) -> f64 {
    let response: Value = serde_json::from_str(response).unwrap();
    let batch = response["Responses"]["state"].as_array().map_or(0, Vec::len);
    response["ScannedCount"].as_f64().unwrap_or_default()
        + (batch + usize::from(response["Item"].is_object())) as f64
}

/// The worst case: the person holds every role, and none allows the action.
pub async fn roles() {
    heading(&["Roles held", "One authorization, ms"]);
    for count in [20, 200, 2_000] {
        let role = |n| {
            format!(
                "[roles.team{n}]\nmembers = ['client:ci']\nallow = ['deploy:read', 'flag:*', 'repo:exec']\n"
            )
        };
        let roles: String = (0..count).map(role).collect();
        let file = setup("http://127.0.0.1", USUAL_COMMANDS)
            .adding(&roles)
            .file
            .replace("{slack}", "http://127.0.0.1");
        let Config { policy, catalogue, .. } = Config::load(&file).unwrap();
        let action = &catalogue.command(&CommandName::new("cache purge")).unwrap().stakes.action;
        let (person, place) =
            (Person::new(PersonId::new("client:ci"), Standing::Member), Place::typed(Surface::Http));
        let start = Instant::now();
        for _ in 0..AUTHORIZATIONS {
            let held = policy.held_by(black_box(&person), &place);
            assert!(
                held.len() > count && policy.authorize(&held, action, Some(&Default::default())).is_err()
            );
        }
        row!(count, figure((start.elapsed() / AUTHORIZATIONS).as_secs_f64() * 1e3));
    }
}
