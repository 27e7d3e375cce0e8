//! Requests to backends, and what people see of their answers.

mod answers;
mod auth;
mod aws;
mod pages;
mod tls;

use axum::http::StatusCode;
use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(a_backends_text_stays_text, a_long_result_is_a_preview_a_count_and_a_file);

async fn a_backends_text_stays_text(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let text = "<!channel> @everyone <https://evil.example|click> *bold* &amp;";
    team.backend.answers(json!(text)).answers(json!([text, "b"])).fails(500, json!({"message": text}));
    for _ in 0..3 {
        team.say(SAM, "flag list").await;
        team.hears_among(text);
    }
}

async fn a_long_result_is_a_preview_a_count_and_a_file(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.backend.answers(json!("&".repeat(3_042)));
    team.say(SAM, "flag list").await;
    team.hears_among("Shortened to 2800 of 3042 characters; the file has more.");

    let rows: Vec<_> =
        (0..20_000).map(|at| json!({"name": format!("service-{at}"), "replicas": 2})).collect();
    team.backend.answers(rows.into());
    team.say(SAM, "service list").await;
    team.hears_among("service-28  2\nShortened to 29 of 20000 rows; the file has more.\n20000 items in all.");
    let files = team.platform.files();
    assert_eq!(files[0].len(), 3_042);
    // A Teams bot can send no file, so its card holds as much as fits.
    let expected = if surface == Surface::Teams { "of 20001 lines fit here" } else { "\nservice-19999,2\n" };
    assert!(files[1].contains(expected) && files[1].contains("\nservice-999,2\n"));
}

#[tokio::test]
async fn only_an_idempotent_call_is_tried_again_and_no_redirect_is_followed() {
    let mut team = Team::new().await;
    team.backend.fails(503, Value::Null);
    assert_eq!(
        team.typed(Entrance::Line, "cache purge home").await.text,
        "cache purge failed: HTTP 503 Service Unavailable"
    );
    team.backend.responds((StatusCode::TEMPORARY_REDIRECT, [("location", "/elsewhere")]));
    assert!(team.typed(Entrance::Line, "flag list").await.text.ends_with("the door follows no redirect"));
    assert_eq!(team.backend.calls().len(), 2);
    team.backend.fails(503, Value::Null).responds(StatusCode::NO_CONTENT);
    assert_eq!(team.typed(Entrance::Line, "flag set beta on").await.text, "Done.");
}

#[tokio::test]
async fn a_backend_that_never_answers_leaves_the_outcome_unknown() {
    let mut team = Setup::default().changing("bearer = \"OPS_TOKEN\"", "timeout = \"50ms\"").start().await;
    team.backend.hangs();
    assert_eq!(team.typed(Entrance::Line, "cache purge home").await.outcome, Outcome::Unknown);
    while !team.backend.has_been_called() {
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn a_secret_that_a_backend_echoes_or_lacks_is_named_and_never_shown() {
    let mut team = Team::new().await;
    team.backend
        .fails(401, json!({"error": "bad token ops-token-of-the-tests"}))
        .answers(json!({"user": "db", "password": "s3cret"}));
    assert_eq!(
        team.typed(Entrance::Line, "flag list").await.text,
        "flag list failed: bad token ‹redacted› (HTTP 401)"
    );
    assert_eq!(team.typed(Entrance::Line, "flag list").await.text, "user: db\npassword: ‹redacted›");
    team.redeploy(Setup::default().changing("OPS_TOKEN", "UNSET_TOKEN")).await;
    assert_eq!(
        team.typed(Entrance::Line, "flag list").await.text,
        "flag list failed: the secret UNSET_TOKEN is not set"
    );
}

const TICKETS: &str = r#"
[commands."ticket open"]
description = "Open a ticket."
effect = "write"
action = "ticket:exec"
call.backend = "ops"
call.method = "POST"
call.path = "/tickets?source=chat"
call.query = { "tag[]" = "{{ tags }}", size = "{{ size }}" }
call.headers = { X-Title = "{{ title }}", X-Request = "{{ request.id }}" }
call.body = { ticket = { title = "Re: {{ title }}", size = "{{ size }}", tags = "{{ tags }}", by = "{{ requester }}", approver = "{{ approver.id }}" } }
params.title = { type = "string", positional = true }
params.size = { type = "integer", required = false }
params.tags = { type = "array", items = { type = "string" }, required = false }
"#;

#[tokio::test]
async fn templates_keep_types_and_a_value_is_only_ever_data() {
    let mut team = Setup::default().adding(TICKETS).start().await;
    let answer =
        team.typed(Entrance::Line, r#"ticket open '"}, {{ 7*7 }}' --size 3 --tags a --tags 'b&c=d'"#).await;
    let call = team.backend.take().remove(0);
    assert_eq!(call.path, "/tickets?source=chat&tag%5B%5D=a&tag%5B%5D=b%26c%3Dd&size=3");
    assert_eq!(
        call.json(),
        json!({"ticket": {"title": r#"Re: "}, {{ 7*7 }}"#, "size": 3, "tags": ["a", "b&c=d"], "by": "local:ana"}})
    );
    assert_eq!(call.header("x-request"), answer.id.as_str());

    team.typed(Entrance::Line, "ticket open plain").await;
    assert_eq!(
        team.backend.calls(),
        [r#"POST /tickets?source=chat {"ticket":{"title":"Re: plain","by":"local:ana"}}"#]
    );
    assert!(
        team.typed(Entrance::Line, "ticket open 'a\nX-Admin: 1'")
            .await
            .text
            .contains("the header X-Title cannot hold a line break")
    );
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_backend_can_verify_the_door() {
    let mut team =
        Setup::default().changing("bearer = \"OPS_TOKEN\"", "signing_secret = \"HOOK_SECRET\"").start().await;
    team.typed(Entrance::Line, "flag set beta on").await;
    assert!(team.backend.take()[0].is_signed());
}

#[tokio::test]
async fn an_answer_that_breaks_off_fails_a_read_and_leaves_a_write_done() {
    let mut team = Team::new().await;
    let broken = || {
        let pause = async {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            Err(std::io::Error::other("gone"))
        };
        let start = futures::stream::iter([Ok("[1, ")]);
        axum::body::Body::from_stream(futures::StreamExt::chain(start, futures::stream::once(pause)))
    };
    team.backend.responds(broken()).responds(broken());
    let (read, write) =
        (team.typed(Entrance::Line, "flag list").await, team.typed(Entrance::Line, "cache purge home").await);
    assert_eq!((read.outcome, write.outcome, write.result), (Outcome::Failed, Outcome::Ran, None));
    assert!(write.text.starts_with("It was done, but its answer broke off"));
}

#[tokio::test]
async fn a_refusal_after_an_unanswered_try_proves_nothing() {
    let mut team = Team::new().await;
    team.backend.fails(504, Value::Null).fails(409, json!({"error": "already on"}));
    assert_eq!(team.typed(Entrance::Line, "flag set beta on").await.outcome, Outcome::Unknown);
}

#[tokio::test]
async fn a_number_or_text_is_sent_as_typed_and_an_absent_body_is_not_sent() {
    let command = "[commands.'price set']\ndescription = 'Set a price.'\neffect = 'read'\n\
                   params.to = { anyOf = [{ type = 'number' }, { type = 'string' }], required = false }\n\
                   call = { backend = 'ops', method = 'POST', path = '/price', body = '{{ to }}' }";
    let mut team = Setup::default().adding(command).start().await;
    for (typed, sent) in [("--to 1.10", "\"1.10\""), ("--to 1.5", "1.5"), ("--to true", "\"true\""), ("", "")]
    {
        team.typed(Entrance::Line, &format!("price set {typed}")).await;
        assert_eq!(team.backend.take()[0].body, sent);
    }
}
