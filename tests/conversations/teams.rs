//! What only Teams has. The conversations that every platform shares run on it too.

mod cards;
mod markup;
mod tokens;

use std::time::Duration;

use serde_json::json;
use usher_adapters::chat::{Audience, Delivery};
use usher_core::common::ids::{ChannelId, PersonId};
use usher_core::request::{Origin, Place, Surface};
use usher_tests::fake::teams::{CHANNEL, Scope, id_of};
use usher_tests::*;

const KEYS: &str = r#"
[roles.keys]
members = ["teams-group:{keys}", "teams:{ben}"]
channels = ["teams:19:ops@thread.tacv2"]
allow = ["key:write"]

[commands."key rotate"]
description = "Rotate the key."
effect = "write"
destructive = false
risk = "The old key stops working."
call = { backend = "ops", method = "POST", path = "/key" }
approval = { by = ["keys"] }
"#;

/// Ids are in upper case, as some of Microsoft's tools print them.
fn setup() -> Setup {
    let [keys, ben] = ["keys", "ben"].map(|name| id_of(name).to_uppercase());
    Setup::on(Surface::Teams).adding(&KEYS.replace("{keys}", &keys).replace("{ben}", &ben))
}

async fn team_in(scope: Scope) -> Team {
    let team = setup().start().await;
    team.teams.tenant().scope = scope;
    team
}

fn mention(text: &str) -> Said<'_> {
    Said { who: ANA, text, mentions_door: true, starts_thread: true }
}

#[tokio::test]
async fn a_repeated_message_or_press_is_answered_once() {
    let mut team = team_in(Scope::Channel).await;
    let offer = team.offer(ANA, "cache purge home").await;
    team.redeliver().await;
    let (status, answer) = team.post(team.press(ANA, &offer, "Run")).await;
    assert_eq!((status.as_u16(), &answer["statusCode"]), (200, &json!(200)));
    team.redeliver().await;
    team.hears("(edited) cache purge home, confirmed by @ana\nok");
    assert_eq!(team.backend.calls().len(), 1);
}

#[tokio::test]
async fn a_reply_stays_in_its_thread_and_a_chat_has_none() {
    for (scope, conversation, sight) in [
        (Scope::Channel, "19:ops@thread.tacv2;messageid=1700000000001", Sight::Everyone),
        (Scope::GroupChat, "19:lunch@thread.v2", Sight::Everyone),
        (Scope::Personal, "a:ana", Sight::Only("ana".into())),
    ] {
        let mut team = team_in(scope).await;
        let offer = team.offer(ANA, "cache purge home").await;
        assert_eq!((offer.native["conversation"].as_str(), &offer.sight), (Some(conversation), &sight));
        team.click(ANA, &offer, "Run").await;
        team.hears("(edited) cache purge home, confirmed by @ana\nok");
    }
}

#[tokio::test]
async fn what_is_not_for_the_door_is_acknowledged_and_never_queued() {
    let mut team = team_in(Scope::Channel).await;
    let changed = |pointer: &str, value: &str| {
        let mut activity = team.teams.said(mention("flag list"), team.now());
        *activity.pointer_mut(pointer).unwrap() = value.into();
        activity
    };
    let mut ignored = vec![
        changed("/type", "messageUpdate"),
        changed("/type", "conversationUpdate"),
        changed("/from/id", "28:another-bot"),
        changed("/from/aadObjectId", ""),
        // Only the entity says who is mentioned.
        changed("/entities/0/mentioned/id", "29:namesake"),
    ];
    team.teams.tenant().scope = Scope::GroupChat;
    ignored.push(team.teams.said(Said { mentions_door: false, ..mention("flag list") }, team.now()));
    for activity in ignored {
        assert_eq!(team.post(team.teams.signed(&activity, team.now())).await.0, 200);
        assert_eq!(team.queue.pop(), None, "{activity}");
    }
}

#[tokio::test]
async fn a_group_approves_and_its_named_members_are_notified() {
    let mut team = team_in(Scope::Channel).await;
    team.teams.tenant().groups.insert("keys", vec![SAM, DEV]);
    let offer = team.offer(SAM, "key rotate").await;
    assert!(offer.text.contains("keys. @ben\n"), "{offer}");
    assert_eq!(team.teams.tenant().notified, ["ben"]);

    // A click believes nothing that was remembered.
    team.teams.tenant().groups.insert("keys", vec![DEV]);
    team.click(DEV, &offer, "Run").await;
    team.hears_among("(only dev)");
    assert!(!team.backend.has_been_called());
    team.teams.tenant().groups.insert("keys", vec![SAM, DEV]);
    team.click(DEV, &offer, "Run").await;
    team.hears_among("asked by @sam and approved by @dev");
}

#[tokio::test]
async fn each_approval_travels_in_the_button() {
    let mut team = setup().changing(r#"by = ["keys"]"#, r#"by = ["keys"], count = 2"#).start().await;
    team.teams.tenant().groups.insert("keys", vec![SAM, DEV]);
    let offer = team.offer(SAM, "key rotate").await;
    let mut altered = offer.clone();
    altered.buttons[0].native["data"]["approvers"] = json!([format!("teams:{}", id_of("ben"))]);
    team.click(DEV, &altered, "Run").await;
    team.hears_among("does not carry the door's signature");
    team.click(BEN, &offer, "Run").await;
    let offer = team.hears_among("Approved so far by @ben");
    assert!(!team.backend.has_been_called());
    team.click(DEV, &offer, "Run").await;
    team.hears_among("approved by @ben and @dev");
}

#[tokio::test]
async fn an_altered_press_runs_nothing() {
    let mut team = team_in(Scope::Channel).await;
    let offer = team.offer(ANA, "cache purge home").await;
    for (pointer, value) in [
        ("/data/line", json!("cache purge all")),
        ("/data/thread", json!(null)),
        ("/data/private", json!(true)),
        ("/data", json!("nonsense")),
        ("/verb", json!("cancel")),
    ] {
        let mut altered = offer.clone();
        *altered.buttons[0].native.pointer_mut(pointer).unwrap() = value;
        team.click(ANA, &altered, "Run").await;
        team.hears_among("does not carry the door's signature");
    }
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn guests_and_other_tenants_hold_only_the_roles_that_name_them() {
    let mut team = team_in(Scope::Channel).await;
    team.teams.tenant().external = vec![SAM, ANA];
    team.teams.tenant().gone = vec![DEV];
    team.teams.tenant().groups.insert("keys", vec![SAM, GUEST]);
    for (who, line) in [(GUEST, "flag list"), (GUEST, "key rotate"), (SAM, "flag list"), (DEV, "flag list")] {
        team.say(who, line).await;
        team.hears_among("You may not run");
    }
    team.offer(ANA, "cache purge home").await;
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_failed_look_up_grants_nothing_and_is_not_remembered() {
    for (call, status) in [("member", 500), ("member", 403), ("groups", 403), ("groups", 503)] {
        let mut team = team_in(Scope::Channel).await;
        team.teams.tenant().groups.insert("keys", vec![SAM]);
        team.teams.tenant().failures = vec![(call, status); 10];
        team.say(SAM, "key rotate").await;
        team.hears_among("You may not run key rotate");
        team.teams.tenant().failures.clear();
        team.offer(SAM, "key rotate").await;
    }
}

#[tokio::test]
async fn in_a_shared_channel_an_offer_and_its_result_are_private() {
    let mut team = team_in(Scope::SharedChannel).await;
    let offer = team.offer(ANA, "cache purge home").await;
    assert_eq!(offer.sight, Sight::Only("ana".into()));
    team.click(ANA, &offer, "Run").await;
    team.hears("(edited) cache purge home, confirmed by @ana\nok");
    assert_eq!(team.teams.tenant().count("post"), 0);
}

#[tokio::test]
async fn a_private_message_is_answered_privately_or_else_in_the_persons_own_chat() {
    let mut team = team_in(Scope::GroupChat).await;
    for (failures, conversation) in [(vec![], "19:lunch@thread.v2"), (vec![("targeted", 400)], "a:ana")] {
        team.teams.tenant().failures = failures;
        let mut activity = team.teams.said(Said { mentions_door: false, ..mention("flag list") }, team.now());
        activity["recipient"]["isTargeted"] = true.into();
        team.send(team.teams.signed(&activity, team.now())).await;
        assert_eq!(team.hears_among("(only ana) ok").native["conversation"], conversation);
    }
}

#[tokio::test]
async fn throttling_is_waited_out_and_then_left_to_the_queue() {
    let mut team = team_in(Scope::Channel).await;
    team.teams.tenant().failures = vec![("post", 429), ("post", 412)];
    team.say(SAM, "flag list").await;
    team.hears_among("ok");
    team.teams.tenant().failures = vec![("post", 429); 3];
    team.say(SAM, "flag list").await;
    assert_eq!(team.failed.len(), 1);
    team.retry().await;
    team.hears_among("ok");
    assert_eq!(team.backend.calls().len(), 2);
}

#[tokio::test]
async fn the_bots_token_is_kept_until_it_ends_or_is_refused() {
    let mut team = Setup::on(Surface::Teams).start().await;
    for (step, minted) in [("first", 1), ("again", 1), ("later", 2), ("revoked", 3)] {
        match step {
            "later" => team.clock.advance(Duration::from_secs(3600)),
            "revoked" => team.teams.tenant().revoke_tokens(),
            _ => {}
        }
        team.say(SAM, "flag list").await;
        team.hears_among("ok");
        assert_eq!(team.teams.tenant().count("token"), minted, "{step}");
    }
}

#[tokio::test]
async fn a_post_that_answers_nothing_starts_a_thread_and_can_be_edited() {
    let team = team_in(Scope::Channel).await;
    let place = Place { channel: ChannelId::new(CHANNEL), ..Place::typed(Surface::Teams) };
    let (origin, chat) = (Origin { place, message: None, handle: None }, &team.door.chats[&Surface::Teams]);
    let delivery = |audience| Delivery {
        to: PersonId::new("trigger:nightly"),
        audience,
        reply: usher_core::reply::file_not_shown(),
    };
    let posted = chat.deliver(&origin, &delivery(Audience::Everyone)).await.unwrap().unwrap();
    assert_eq!(team.heard().native["conversation"], format!("{CHANNEL};messageid={posted}"));
    chat.deliver(&origin, &delivery(Audience::Edit(posted))).await.unwrap();
    assert_eq!(team.heard().sight, Sight::Replaced);
}

#[test]
fn a_slip_in_the_configuration_is_named() {
    let file = setup().adding(&fake::teams::FakeTeams::table("{teams}")).file;
    let file = regex::Regex::new(r"\{(model|backend|slack|discord|teams)\}")
        .unwrap()
        .replace_all(&file, "http://127.0.0.1:1");
    for (from, to, expected) in [
        (fake::teams::TENANT, "example.onmicrosoft.com", "is not an id"),
        ("teams:19:ops@thread", "teams:19%3Aops%40thread", "copied from a link"),
        ("\"teams:*\"", "\"teams:ana@example.org\"", "names nobody"),
    ] {
        let problems = usher_core::config::Config::load(&file.replace(from, to)).err().unwrap();
        assert!(problems[0].message.contains(expected), "{problems:?}");
    }
}
