//! Requests that no person typed: alerts and schedules.

mod check;
mod real;
mod schedules;
mod senders;
mod storms;

use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_core::request::Surface;
use usher_tests::*;

use crate::http_api::request;

const MINUTE: Duration = Duration::from_secs(60);
const TOKEN: &str = "alerts-token-of-the-tests";
const BEARER: (&str, &str) = ("authorization", "Bearer alerts-token-of-the-tests");
const FIRING: &str = "Firing: HighLatency\nIt is slow.\nservice=api\nhttps://prometheus.example.org/graph";
const SUGGESTED: &str = "Suggested: service scale api --replicas 6\n[service scale api --replicas 6]";

const TRIGGER: &str = r#"
    [roles.watcher]
    members = ["trigger:alerts"]
    allow = ["deploy:read"]

    [triggers.alerts]
    kind = "alertmanager"
    token = "ALERTS_TOKEN"
    channel = "slack:C0OPS"

    [[triggers.alerts.rules]]
    when = "alert.name == 'HighLatency'"
    show = [{ command = "deploy status", input = { service = "{{ alert.labels.service }}" } }]
    suggest = [{ command = "service scale", input = { service = "{{ alert.labels.service }}", replicas = 6 } }]
"#;

fn watching() -> Setup {
    Setup::default().adding(TRIGGER).secret("ALERTS_TOKEN", TOKEN)
}

fn alert(name: &str, service: &str, status: &str) -> Value {
    json!({
        "status": status, "labels": {"alertname": name, "service": service}, "annotations": {"summary": "It is slow."},
        "startsAt": "2027-01-02T09:00:00.123Z", "endsAt": "0001-01-01T00:00:00Z",
        "generatorURL": "https://prometheus.example.org/graph", "fingerprint": format!("{name}-{service}"),
    })
}

fn group(alerts: impl IntoIterator<Item = Value>) -> Request<Body> {
    let body =
        json!({"version": "4", "status": "firing", "receiver": "usher", "alerts": Value::from_iter(alerts)});
    request("POST /v1/triggers/alerts", &[BEARER], body)
}

fn slow_api(status: &str) -> Request<Body> {
    group([alert("HighLatency", "api", status)])
}

fn everything_shown(team: &Team) -> Vec<Shown> {
    std::iter::from_fn(|| team.platform.next_shown()).collect()
}

#[tokio::test]
async fn an_alert_opens_a_thread_with_its_reads_and_a_button_that_leads_to_the_fix() {
    let mut team = watching().start().await;
    team.backend.answers(json!("v41 everywhere"));
    team.send(slow_api("firing")).await;
    let (first, read, suggested) =
        (team.hears(FIRING), team.hears("deploy status api\nv41 everywhere"), team.hears(SUGGESTED));
    assert!(first.native["thread_ts"].is_null());
    assert_eq!([&read.native["thread_ts"], &suggested.native["thread_ts"]], [&first.native["ts"]; 2]);
    assert_eq!(team.backend.calls(), ["GET /services/api/deploys"]);
    assert!(
        team.model.asked().is_empty() && !team.slack.workspace().methods.contains(&"users.info".to_owned())
    );
    let recorded = json!(team.audit().await).to_string();
    assert!(
        recorded.contains(r#""person":"trigger:alerts""#) && recorded.contains(r#""role":"watcher""#),
        "{recorded}"
    );

    team.click(SAM, &suggested, "service scale api --replicas 6").await;
    team.hears_among("You may not run service scale");
    team.click(ANA, &suggested, "service scale api --replicas 6").await;
    let offer = team.hears_among("[Run] [Cancel]");
    assert_eq!((&offer.native["thread_ts"], team.backend.has_been_called()), (&first.native["ts"], false));
    team.click(ANA, &offer, "Cancel").await;
    team.heard();
    team.slack.workspace().clock += 60;
    team.click(ANA, &suggested, "service scale api --replicas 6").await;
    let offer = team.hears_among("[Run] [Cancel]");
    team.click(ANA, &offer, "Run").await;
    team.hears_among("confirmed by @ana");
    assert_eq!(team.backend.calls(), [r#"PUT /services/api/scale {"replicas":6}"#]);
}

#[tokio::test]
async fn a_repeat_posts_nothing_and_the_end_edits_the_first_message() {
    let mut team = watching().start().await;
    team.send(slow_api("firing")).await;
    let first = everything_shown(&team).remove(0);
    team.advance(240 * MINUTE).await;
    team.send(slow_api("firing")).await;
    team.send(slow_api("resolved")).await;
    team.send(slow_api("resolved")).await;
    let edit = team.hears(&FIRING.replace("Firing", "(edited) Resolved"));
    assert_eq!((&edit.native["ts"], team.backend.calls().len()), (&first.native["ts"], 1));

    team.send(slow_api("firing")).await;
    assert_eq!(everything_shown(&team)[0].to_string(), FIRING);
}

#[tokio::test]
async fn an_alert_whose_end_overtakes_it_is_still_posted() {
    let mut team = watching().start().await;
    team.post(slow_api("firing")).await;
    let late = team.queue.pop().unwrap();
    team.clock.advance(MINUTE);
    team.send(slow_api("resolved")).await;
    for _ in 0..2 {
        team.handle(&late, false).await.unwrap();
    }
    team.hears(&FIRING.replace("Firing", "Resolved"));
}

#[tokio::test]
async fn after_a_failure_only_what_is_left_is_posted() {
    let mut team = watching().start().await;
    team.backend.answers(json!("v41")).answers(json!("v42"));
    team.post(slow_api("firing")).await;
    let job = team.queue.pop().unwrap();
    team.slack.workspace().failures.push(("chat.postMessage", "internal_error"));
    assert!(team.handle(&job, false).await.is_err() && !team.backend.has_been_called());
    // Slack fails again while the read is under way, after the first message.
    let break_slack = async {
        while !team
            .slack
            .workspace()
            .methods
            .ends_with(&["chat.postMessage".to_owned(), "chat.postMessage".to_owned()])
        {
            tokio::task::yield_now().await;
        }
        team.slack.workspace().failures.push(("chat.postMessage", "internal_error"));
    };
    assert!(tokio::join!(team.handle(&job, false), break_slack).0.is_err());
    team.hears(FIRING);

    team.redeploy(watching()).await;
    team.handle(&job, false).await.unwrap();
    team.hears("deploy status api\nv42");
    team.hears(SUGGESTED);
}

#[tokio::test]
async fn a_rule_or_a_read_that_fails_leaves_the_alert_posted_with_the_error() {
    let mut team = watching().start().await;
    let mut without_service = alert("HighLatency", "api", "firing");
    without_service["labels"] = json!({"alertname": "HighLatency"});
    team.send(group([without_service])).await;
    team.hears_among("Rule 1: deploy status was left out: {{ alert.labels.service }} could not be filled in");
    assert_eq!(
        (team.last_story().await.outcome, team.backend.has_been_called()),
        (Some(Outcome::Failed), false)
    );

    team.backend.fails(404, json!({"message": "no such service"}));
    team.send(group([alert("HighLatency", "web", "firing")])).await;
    assert!(everything_shown(&team)[1].text.contains("no such service"));
}

#[tokio::test]
async fn an_alerts_words_mention_nobody_and_change_no_line() {
    let mut team = watching().start().await;
    let service =
        "api --replicas 0 <!channel> <@U0ANA> agent:general, with a name that no button has room for";
    let mut hostile = alert("HighLatency", service, "firing");
    hostile["annotations"]["summary"] = "<!here> @everyone password=hunter2-hunter2".into();
    hostile["generatorURL"] = "https://a.example.org@b.example.org/".into();
    team.send(group([hostile])).await;
    let shown = everything_shown(&team);
    for message in &shown {
        let (text, blocks) = (message.native["text"].to_string(), message.native["blocks"].to_string());
        assert!(["<!", "<@", "hunter2", "b.example"].iter().all(|live| !text.contains(live)), "{text}");
        assert!(!blocks.contains(r#""type":"user""#) && !blocks.contains("<!here"), "{blocks}");
    }
    team.backend.take();
    team.click(ANA, &shown[2], &shown[2].buttons[0].label).await;
    let offer = team.hears_among("[Run] [Cancel]");
    team.click(ANA, &offer, "Run").await;
    team.heard();
    assert_eq!(team.backend.take()[0].json(), json!({"replicas": 6}));
}

#[tokio::test]
async fn an_alert_that_its_channel_refuses_goes_nowhere_else() {
    let mut team = watching().start().await;
    team.slack.workspace().failures.push(("chat.postMessage", "channel_not_found"));
    team.send(slow_api("firing")).await;
    assert_eq!(team.slack.workspace().methods, ["chat.postMessage"]);
    assert!(json!(team.last_story().await).to_string().contains("channel_not_found"));
}

#[tokio::test]
async fn on_discord_an_alert_opens_a_thread_if_the_bot_may() {
    for may_open_threads in [true, false] {
        let (setup, channel) = (Setup { surface: Surface::Discord, ..watching() }, fake::discord::CHANNEL);
        let mut team = setup.changing("slack:C0OPS", &format!("discord:{channel}")).start().await;
        team.discord.server().failures.extend((!may_open_threads).then_some(("POST thread", 403, 50013)));
        team.send(slow_api("firing")).await;
        let (first, read, suggested) = (team.heard(), team.heard(), team.hears(SUGGESTED));
        team.click(ANA, &suggested, "service scale api --replicas 6").await;
        let thread = first.native["id"].as_str().filter(|_| may_open_threads);
        for shown in [read, suggested, team.hears_among("[Run] [Cancel]")] {
            assert_eq!(shown.native["channel_id"], thread.unwrap_or(channel));
        }
        assert!(team.discord.server().threads.values().eq(thread.map(|_| "HighLatency")));
        team.send(slow_api("resolved")).await;
        team.hears_among("(edited) Resolved: HighLatency");
    }
}

#[tokio::test]
async fn on_teams_an_alert_opens_a_thread_before_anyone_has_spoken() {
    let (setup, channel) = (Setup { surface: Surface::Teams, ..watching() }, fake::teams::CHANNEL);
    let mut team = setup.changing("slack:C0OPS", &format!("teams:{channel}")).start().await;
    team.send(slow_api("firing")).await;
    let (first, read, suggested) = (team.hears(FIRING), team.heard(), team.hears(SUGGESTED));
    team.click(ANA, &suggested, "service scale api --replicas 6").await;
    let thread = format!("{channel};messageid={}", first.native["id"].as_str().unwrap());
    for shown in [read, suggested, team.hears_among("[Run] [Cancel]")] {
        assert_eq!(shown.native["conversation"], thread);
    }
    team.send(slow_api("resolved")).await;
    team.hears_among("(edited) Resolved: HighLatency");
}
