use usher_core::common::digest::{MacExt, hmac};

use super::*;

const PATH: &str = "POST /v1/triggers/alerts";

async fn listening_to(kind: &str, key: &str) -> Team {
    let table =
        format!("[triggers.alerts]\nkind = \"{kind}\"\n{key} = \"ALERTS_TOKEN\"\nchannel = \"slack:C0OPS\"");
    Setup::default().adding(&table).secret("ALERTS_TOKEN", TOKEN).start().await
}

fn signature(signed: &str) -> String {
    hex::encode(hmac(TOKEN.as_bytes(), &[signed.as_bytes()]).finalize().into_bytes())
}

#[tokio::test]
async fn a_request_that_is_not_the_senders_queues_nothing_and_says_why() {
    let mut team = watching().start().await;
    let good = json!({"alerts": [alert("Down", "api", "firing")]}).to_string();
    type Headers = &'static [(&'static str, &'static str)];
    let cases: [(_, Headers, &str, u16, _); 6] = [
        (PATH, &[], &good, 401, "Bearer"),
        (PATH, &[("authorization", "Bearer ci-token-of-the-tests")], &good, 401, "not this trigger's"),
        ("POST /v1/triggers/other", &[BEARER], &good, 404, "no trigger"),
        (PATH, &[BEARER], "firing!", 400, "not a JSON object"),
        (PATH, &[BEARER], r#"{"event": {}}"#, 400, "`alertmanager` takes: missing field `alerts`"),
        (PATH, &[BEARER], &good.replace("firing", "burning"), 400, "burning"),
    ];
    for (path, headers, body, status, cause) in cases {
        let (given, problem) = team.post(request(path, headers, body)).await;
        assert!(given == status && problem["detail"].as_str().unwrap().contains(cause), "{given} {problem}");
    }
    let (status, _) = team.post(request("POST /v1/commands", &[BEARER], json!({"line": "help"}))).await;
    assert_eq!(status, 401);
}

#[tokio::test]
async fn grafana_signs_its_body_with_or_without_the_time() {
    let mut team = listening_to("grafana", "signing_secret").await;
    let body = json!({"version": "1", "orgId": 1, "alerts": [alert("Down", "api", "firing")]}).to_string();
    let now = team.now().as_second();
    for (time, signed, status) in [
        (None, "other".to_owned(), 401),
        (Some(now), body.clone(), 401),
        (Some(now - 600), format!("{}:{body}", now - 600), 401),
        (Some(now), format!("{now}:{body}"), 202),
        (None, body.clone(), 202),
    ] {
        let (tag, time) = (signature(&signed), time.map(|time| time.to_string()));
        let mut headers = vec![("x-grafana-alerting-signature", tag.as_str())];
        headers.extend(time.as_deref().map(|time| ("x-grafana-alerting-timestamp", time)));
        assert_eq!(team.post(request(PATH, &headers, &body)).await.0, status);
    }
    team.work().await;
    team.hears_among("Firing: Down");
}

#[tokio::test]
async fn a_pagerduty_incident_is_one_thread_whatever_else_happens_to_it() {
    let mut team = listening_to("pagerduty", "signing_secret").await;
    let event = |kind: &str, minute: u8| {
        let data = json!({"id": "PGR0VU2", "number": 2, "title": "Checkout is down", "urgency": "high", "service": {"summary": "api"}, "priority": null});
        let body = json!({"event": {"id": "5ac6", "event_type": kind, "occurred_at": format!("2027-01-02T09:0{minute}:00Z"), "data": data}}).to_string();
        request(
            PATH,
            &[("x-pagerduty-signature", &format!("v1={}, v1={}", signature("old"), signature(&body)))],
            body,
        )
    };
    assert_eq!(team.post(request(PATH, &[("x-pagerduty-signature", "v1=00")], "{}")).await.0, 401);
    for (kind, minute) in [
        ("pagey.ping", 0),
        ("incident.triggered", 1),
        ("incident.acknowledged", 2),
        ("incident.resolved", 3),
        ("incident.triggered", 1),
    ] {
        team.send(event(kind, minute)).await;
    }
    team.hears("Firing: Checkout is down\nnumber=2, service=api, urgency=high");
    team.hears_among("(edited) Resolved: Checkout is down");
}

#[tokio::test]
async fn a_cloudwatch_alarm_is_told_when_it_begins_and_ends() {
    let mut team = listening_to("cloudwatch", "token").await;
    for (state, minute) in [("OK", 0), ("ALARM", 1), ("INSUFFICIENT_DATA", 2), ("OK", 3)] {
        let metrics = json!([{"metricStat": {"metric": {"dimensions": {"QueueName": "orders"}}}}]);
        let state = json!({"value": state, "reason": "Threshold Crossed", "timestamp": format!("2027-01-02T09:0{minute}:40.985+0000")});
        let detail = json!({"alarmName": "Backlog", "state": state, "configuration": {"metrics": metrics}});
        team.send(request(
            PATH,
            &[BEARER],
            json!({"account": "123456789012", "region": "eu-west-1", "detail": detail}),
        ))
        .await;
    }
    team.hears("Firing: Backlog\nThreshold Crossed\nQueueName=orders, account=<id>, region=eu-west-1");
    team.hears_among("(edited) Resolved: Backlog");
}

#[tokio::test]
async fn a_plain_webhook_is_new_each_time_unless_it_has_an_id_or_a_key() {
    let mut team = listening_to("webhook", "token").await;
    for headers in
        [&[BEARER][..], &[BEARER], &[BEARER, ("idempotency-key", "7")], &[BEARER, ("idempotency-key", "7")]]
    {
        team.send(request(PATH, headers, json!({"summary": "The build broke."}))).await;
    }
    assert_eq!(everything_shown(&team).len(), 3);
    team.send(request(PATH, &[BEARER], json!({"id": 12, "name": "Nightly", "labels": {"try": 2}}))).await;
    team.send(request(PATH, &[BEARER], json!({"id": "12", "status": "Resolved"}))).await;
    team.hears("Firing: Nightly\ntry=2");
    team.hears("(edited) Resolved: Nightly\ntry=2");
}
