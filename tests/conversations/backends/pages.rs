//! Results that come a page at a time.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_core::request::Entrance;
use usher_tests::*;

const MORE: &str = "This is not all: the backend has more.";

async fn listing(method: &str, pages: &str) -> Team {
    let command = format!(
        "[commands.things]\ndescription = 'List things.'\neffect = 'read'\n\
         call = {{ backend = 'ops', method = '{method}', path = '/things?limit=2', pages = {pages} }}"
    );
    Setup::default().adding(&command).start().await
}

fn linking(next: &str, page: Value) -> impl IntoResponse {
    ([("link", format!("</first>; rel=\"first\", <{next}>; rel=\"next\""))], Json(page))
}

#[tokio::test]
async fn one_page_is_never_called_all() {
    let mut team = Team::new().await;
    let rows: Value = (0..40).collect();
    team.backend
        .responds(linking("/flags?page=2", rows.clone()))
        .answers(json!({"items": rows, "metadata": {"continue": "x"}}));
    for _ in 0..2 {
        let text = team.typed(Entrance::Line, "flag list").await.text;
        assert!(text.ends_with(MORE) && !text.contains("in all"), "{text}");
    }
    assert_eq!(team.backend.calls().len(), 2);
}

#[tokio::test]
async fn links_are_followed_up_to_the_stated_number_and_only_on_the_same_origin() {
    let mut team = listing("GET", "{ max = 2 }").await;
    team.backend.responds(linking("?page=2", json!([1, 2]))).answers(json!([3]));
    let answer = team.typed(Entrance::Line, "things").await;
    assert_eq!((answer.result, answer.text.contains(MORE)), (Some(json!([1, 2, 3])), false));
    assert_eq!(team.backend.calls(), ["GET /things?limit=2", "GET /things?page=2"]);

    team.backend.responds(linking("?page=2", json!([1]))).responds(linking("?page=3", json!([2])));
    assert_eq!(team.typed(Entrance::Line, "things").await.text, format!("1\n2\n{MORE}"));

    let other = fake::backend::FakeBackend::default();
    team.backend.responds(linking(&fake::serve(|_| other.router()).await, json!([1])));
    assert_eq!(team.typed(Entrance::Line, "things").await.text, format!("1\n{MORE}"));
    assert!(!other.has_been_called());
}

#[tokio::test]
async fn a_cursor_is_read_before_redaction_and_sent_in_the_query_or_the_body() {
    let mut team = listing("GET", "{ max = 5, cursor = 'meta.secret', query = 'after' }").await;
    team.backend
        .answers(json!({"rows": [1], "meta": {"secret": "q7Xk2mZp9Lw4Rt6B&="}}))
        .answers(json!({"rows": [2], "meta": {"secret": ""}}));
    assert_eq!(team.typed(Entrance::Line, "things").await.result.unwrap()["rows"], json!([1, 2]));
    assert_eq!(team.backend.calls()[1], "GET /things?limit=2&after=q7Xk2mZp9Lw4Rt6B%26%3D");

    let mut team = listing("POST", "{ max = 5, cursor = 'result.nextToken', body = 'page.token' }").await;
    team.backend.answers(json!({"rows": [1], "nextToken": "b"})).answers(json!({"rows": [2]}));
    assert_eq!(team.typed(Entrance::Line, "things").await.result, Some(json!({"rows": [1, 2]})));
    let calls = team.backend.take();
    assert_eq!(calls[1].json(), json!({"page": {"token": "b"}}));
    assert_ne!(calls[0].header("idempotency-key"), calls[1].header("idempotency-key"));
}

#[tokio::test]
async fn a_page_that_fails_fails_the_list_and_one_that_repeats_ends_it() {
    let mut team = listing("GET", "{ max = 5 }").await;
    team.backend.responds(linking("?page=2", json!([1]))).fails(410, json!({"message": "expired"}));
    let answer = team.typed(Entrance::Line, "things").await;
    assert_eq!((answer.outcome, answer.result), (Outcome::Failed, None));

    team.backend.responds(linking("?page=2", json!([1]))).responds(linking("?page=2", json!([1])));
    assert_eq!(team.typed(Entrance::Line, "things").await.text, format!("1\n{MORE}"));
}
