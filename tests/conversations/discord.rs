//! What only Discord has. The conversations that every platform shares run on it too.

use std::time::Duration;

use axum::http::StatusCode;
use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use usher_adapters::chat::discord::{Discord, Layout, offered};
use usher_core::common::ids::PersonId;
use usher_core::reply::{Buttons, Part, Reply, Span};
use usher_core::request::{Place, Surface, Terms, Token};
use usher_tests::fake::discord::{CHANNEL, id_of, shown, signed};
use usher_tests::*;

const GUARDED: &str = r#"
[commands."secret show"]
description = "Show a secret."
effect = "read"
sensitive = true
call = { backend = "ops", method = "GET", path = "/secret" }

[commands."secret rotate"]
description = "Rotate a secret."
effect = "write"
destructive = false
risk = "The old one stops working."
sensitive = true
approval = { by = ["keyholder"], ttl = "1h" }
call = { backend = "ops", method = "POST", path = "/secret" }

[roles.keyholder]
members = ["discord-role:{keys}", "discord:{ben}"]
allow = ["secret:write"]
"#;

async fn team() -> Team {
    let tables = GUARDED.replace("{keys}", &id_of("keys")).replace("{ben}", &id_of("ben"));
    Setup::on(Surface::Discord).adding(&tables).start().await
}

fn calls(team: &Team) -> Vec<String> {
    std::mem::take(&mut team.discord.server().calls)
}

#[tokio::test]
async fn each_kind_of_interaction_gets_its_own_acknowledgement() {
    let mut team = team().await;
    assert_eq!(team.post(signed(json!({"type": 1}), team.now())).await, (StatusCode::OK, json!({"type": 1})));
    let command = signed(team.discord.command(ANA, "cache purge a"), team.now());
    assert_eq!(team.post(command).await, (StatusCode::OK, json!({"type": 5})));
    team.work().await;
    let offer = team.heard();
    assert_eq!(offer.native["channel_id"], CHANNEL);
    assert_eq!(team.post(team.press(ANA, &offer, "Cancel")).await, (StatusCode::OK, json!({"type": 6})));
    team.work().await;
    assert_snapshot!(team.heard(), @"(edited) cache purge a was cancelled by @ana. Nothing ran.");
    assert_eq!(calls(&team), ["PATCH original", "PATCH original"]);
}

#[tokio::test]
async fn a_bad_request_is_refused_and_queues_nothing() {
    let mut team = team().await;
    let (command, now) = (team.discord.command(ANA, "help"), team.now());
    let mut unsigned = signed(&command, now);
    unsigned.headers_mut().remove("x-signature-ed25519");
    let altered = signed(json!({"type": 1}), now).map(|_| command.to_string().into());
    for (request, status, cause) in [
        (unsigned, 401, "no Discord signature"),
        (altered, 401, "does not match"),
        (signed(&command, now - Duration::from_secs(400)), 401, "stale"),
        (signed("{", now), 400, "not valid"),
        (signed(json!({"type": 2}), now), 400, "missing field"),
        (signed(json!({"type": 2, "id": "1", "token": "t", "data": {}}), now), 400, "lacks its user"),
        (signed(json!({"type": 9}), now), 400, "type 9"),
        (signed(" ".repeat(2 << 20), now), 413, "over the limit"),
    ] {
        let (given, problem) = team.post(request).await;
        assert!(given == status && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert_eq!(team.queue.pop(), None);
    team.send(signed(command, now)).await;
    team.hears_among("deploy status");
}

#[tokio::test]
async fn a_private_result_never_takes_the_public_placeholder() {
    let mut team = team().await;
    team.backend.answers(json!("hunter2")).answers(json!("hunter3"));
    team.say(SAM, "secret show").await;
    assert_snapshot!(team.heard(), @"(only sam) hunter2");
    assert_eq!(calls(&team), ["PATCH original", "POST follow-up", "DELETE original"]);

    team.discord.server().failures.push(("PATCH original", 400, 200000));
    team.say(SAM, "secret show").await;
    assert_snapshot!(team.heard(), @"(only sam) hunter3");
    assert_eq!(calls(&team), ["PATCH original", "POST user", "POST channel", "DELETE original"]);
    assert_eq!(team.discord.thinking(), 0);
}

#[tokio::test]
async fn approvers_are_notified_in_public_and_the_result_goes_to_the_requester() {
    let mut team = team().await;
    team.discord.server().roles.insert("keys", vec![SAM, DEV]);
    team.say(SAM, "secret rotate").await;
    let offer = team.heard();
    assert_eq!((&offer.sight, team.discord.thinking()), (&Sight::Everyone, 0));
    assert_eq!(team.discord.server().notified, ["ben", "keys"]);

    team.click(ANA, &offer, "Run").await;
    assert_eq!(team.heard().sight, Sight::Only("ana".into()));
    team.backend.answers(json!("hunter2"));
    team.click(DEV, &offer, "Run").await;
    assert_snapshot!(format!("{}\n{}", team.heard(), team.heard()), @r"
    (edited) secret rotate, asked by @sam and approved by @dev
    The result went to @sam alone.
    (only sam) secret rotate, asked by @sam and approved by @dev
    hunter2
    ");
}

#[tokio::test]
async fn an_absent_requester_is_looked_up_at_the_click() {
    let mut team = team().await;
    team.discord.server().roles.insert("keys", vec![SAM]);
    team.say(SAM, "secret rotate").await;
    let offer = team.heard();
    team.discord.server().failures.push(("GET guild", 500, 0));
    team.click(BEN, &offer, "Run").await;
    assert!(team.heard().text.contains("may no longer run"));
    team.discord.server().gone.push(SAM);
    team.click(BEN, &offer, "Run").await;
    assert!(team.heard().text.contains("may no longer run"));
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn elsewhere_only_those_named_hold_a_role() {
    for guild in [None, Some("100000000000000009")] {
        let mut team = team().await;
        team.discord.server().guild = guild;
        team.say(SAM, "flag list").await;
        assert!(team.heard().text.contains("staff"));
        assert!(!team.backend.has_been_called());

        team.say(ANA, "cache purge a").await;
        team.click(ANA, &team.heard(), "Run").await;
        let (replaced, private) = (team.heard(), team.platform.next_shown());
        assert_eq!(replaced.text.ends_with("ok"), guild.is_none(), "{replaced}");
        assert_eq!(private.map(|shown| shown.sight), guild.map(|_| Sight::Only("ana".into())));
    }
}

#[tokio::test]
async fn someone_who_has_not_passed_screening_is_an_outsider() {
    let mut team = team().await;
    let mut command = team.discord.command(SAM, "flag list");
    command["member"]["pending"] = true.into();
    team.send(signed(command, team.now())).await;
    assert!(team.heard().text.contains("staff") && !team.backend.has_been_called());
}

#[tokio::test]
async fn an_altered_message_runs_nothing() {
    let mut team = team().await;
    team.say(ANA, "cache purge a").await;
    let offer = team.heard();
    for (from, to) in [("purge a", "purge b"), (&id_of("ana"), &id_of("ben")), ("```", "")] {
        let mut altered = offer.clone();
        altered.native["content"] = offer.native["content"].as_str().unwrap().replace(from, to).into();
        team.click(BEN, &altered, "Run").await;
        assert!(team.heard().to_string().starts_with("(only ben) This button does not carry"));
    }
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_long_line_of_markup_runs_as_it_was_shown() {
    let mut team = team().await;
    let key = "```*_<@1> <:a:1>".repeat(80);
    team.say(ANA, &format!("cache purge '{key}'")).await;
    let offer = team.heard();
    assert!(
        offer.text.contains(&format!("\ncache purge '{key}'\n")) && !offer.text.contains("LIVE"),
        "{offer}"
    );
    team.click(ANA, &offer, "Run").await;
    assert!(team.heard().text.ends_with("ok"));
    assert_eq!(team.last_story().await.attribution.unwrap().input.unwrap()["key"], key);
}

#[tokio::test]
async fn a_choice_pressed_twice_is_answered_once_and_leaves_nothing_thinking() {
    let mut team = team().await;
    team.model.calls("deploy_start", json!({"service": "api", "env": "staging"}));
    team.say(ANA, "ship api").await;
    let question = team.heard();
    team.model.binds("deploy_start", json!({"service": "api", "env": "staging"}));
    team.click(ANA, &question, "staging").await;
    assert!(team.heard().to_string().starts_with("Run this?\ndeploy start api --env staging"));
    team.click(ANA, &question, "staging").await;
    assert_eq!(team.discord.thinking(), 0);
}

#[tokio::test]
async fn a_worker_that_beats_the_deferral_or_a_rate_limit_waits() {
    let mut team = team().await;
    team.discord.server().failures = vec![("PATCH", 404, 10015), ("PATCH", 404, 10008), ("PATCH", 429, 0)];
    team.say(SAM, "flag list").await;
    assert_snapshot!(team.heard(), @"ok");
    assert_eq!(calls(&team), ["PATCH original"; 4]);
}

#[tokio::test]
async fn a_reply_outlives_its_token() {
    let mut team = team().await;
    team.say(ANA, "cache purge a").await;
    let offer = team.heard();
    team.discord.server().failures = vec![("PATCH", 429, 0); 6];
    team.click(ANA, &offer, "Run").await;
    team.say(SAM, "flag list").await;
    assert_eq!(team.failed.len(), 2);
    team.clock.advance(Duration::from_secs(16 * 60));
    team.retry().await;
    assert_snapshot!(format!("{}\n{}", team.heard(), team.heard()), @r"
    (edited) cache purge a, confirmed by @ana
    ok
    ok
    ");
    assert_eq!(team.backend.calls().len(), 2);
}

#[tokio::test]
async fn a_file_that_is_refused_does_not_take_the_reply_with_it() {
    let mut team = team().await;
    let lines = json!("a line\n".repeat(100));
    team.backend.answers(lines.clone()).answers(lines);
    team.say(SAM, "flag list").await;
    assert!(team.heard().text.ends_with("the file has more."));
    team.discord.server().failures.push(("PATCH original", 413, 40005));
    team.say(SAM, "flag list").await;
    assert!(team.heard().text.contains("could not be sent"));
    assert_eq!(team.platform.files().iter().map(|file| file.lines().count()).collect::<Vec<_>>(), [100]);
}

#[tokio::test]
async fn a_backend_cannot_notify_or_format() {
    let mut team = team().await;
    let text = format!("# @everyone <@{}> **now** [here](https://example.org/a_b) ||x||", id_of("ben"));
    team.backend.answers(json!(text));
    team.say(SAM, "secret show").await;
    assert_eq!(team.heard().text, text);
    assert!(team.discord.server().notified.is_empty());
}

#[tokio::test]
async fn registering_twice_leaves_one_command() {
    let team = team().await;
    let discord = Discord::new(team.door.config.discord.as_ref().unwrap(), &team.door.services);
    discord.register().await.unwrap();
    discord.register().await.unwrap();
    let commands = team.discord.server().commands.clone();
    assert_eq!(
        (commands.len(), &commands[0]["name"], &commands[0]["options"][0]["type"]),
        (1, &json!("usher"), &json!(3))
    );
}

/// Dense in everything that Markdown gives a meaning.
fn markup(pieces: usize) -> impl Strategy<Value = String> {
    let piece = r"`|```|\n```\n|<@1>|<:a:1>|@here|https://a\.b/c_|\n- |\n1\. |:a:|😀|[ -~]";
    prop::collection::vec(prop::string::string_regex(piece).unwrap(), 0..pieces)
        .prop_map(|pieces| format!("x{}x", pieces.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_offer_reads_back_as_it_is_shown(line in markup(400), risk in markup(400), requester in any::<u64>()) {
        let (line, requester) = (usher_core::common::text::clip(&line, 1_500), PersonId::on("discord", &requester.to_string()));
        let terms = Terms { line: line.clone(), requester: requester.clone(), place: Place::typed(Surface::Discord), approvers: Vec::new() };
        let text = vec![Span::Text(risk), Span::Notify("discord:1".to_owned().into())];
        let reply = Reply {
            parts: vec![Part::Block(line.clone()), Part::Text(text), Part::Note(vec![Span::Person(requester.clone())])],
            buttons: Some(Buttons::Offer { terms, run: Token("run".into()), cancel: Token("cancel".into()), dangerous: false }),
            file: None,
        };
        let seen = shown(Sight::Everyone, Layout::of(&reply).message).unwrap();
        prop_assert!(seen.text.starts_with(&(line.clone() + "\n")), "{}", seen.text);
        prop_assert_eq!(offered(&seen.native), Some((line, requester, Vec::new())));
    }

    #[test]
    fn any_reply_fits_and_loses_nothing(text in markup(600), code in markup(4), block in markup(600)) {
        let parts = vec![Part::Text(vec![Span::Text(text), Span::Code(code)]), Part::Block(block)];
        let reply = Reply { parts, ..Reply::default() };
        let Layout { message, mut files, .. } = Layout::of(&reply);
        let seen = shown(Sight::Everyone, message).unwrap().text;
        prop_assert_eq!(files.pop().map_or(seen, |file| String::from_utf8(file.as_bytes().into()).unwrap()), reply.to_string());
    }
}

#[tokio::test]
async fn a_private_result_on_another_server_is_in_nobodys_next_prompt() {
    let mut team = Setup::on(Surface::Discord).start().await;
    team.discord.server().guild = Some("100000000000000009");
    team.backend.answers(json!("purged 7 entries"));
    team.say(ANA, "cache purge a").await;
    team.click(ANA, &team.heard(), "Run").await;
    team.hears_among("alone");
    team.hears_among("purged 7 entries");
    team.model.calls("decline", json!({"reason": "No."}));
    team.follow_up(BEN, "what came of that?").await;
    team.hears_among("Nothing ran");
    let asked = team.model.asked()[0].to_string();
    assert!(asked.contains("answered privately") && !asked.contains("7 entries"), "{asked}");
}
