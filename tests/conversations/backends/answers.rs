//! Answers that do not mean what their status says, or that cannot be shown as they are.

use std::io::Write;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::Html;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use usher_core::common::limits::MAX_BACKEND_BYTES;
use usher_core::log::Outcome;
use usher_core::request::Entrance;
use usher_tests::*;

const LOGIN_PAGE: &str =
    "<!DOCTYPE html><html><head><style>a {}</style><title>\n Sign in &amp; go</title></head></html>";
const PASSWORD: &str = "q7Xk2mZp9Lw4Rt6B";

/// Has the write `restart`, on the backend `ops` or a Lambda function, with these keys.
async fn restarting(keys: &str) -> Team {
    let call = if keys.contains("call.backend") {
        ""
    } else {
        "call.backend = 'ops'\ncall.method = 'POST'\ncall.path = '/restart'"
    };
    let command = format!(
        "[backends.function]\nkind = 'lambda'\nfunction = 'ops'\n\
         [commands.restart]\ndescription = 'Restart.'\neffect = 'write'\ndestructive = false\nrisk = 'Restarts.'\n{call}\n{keys}"
    );
    Setup::default().adding(&command).start().await
}

async fn run(team: &mut Team, line: &str) -> (Outcome, String) {
    let answer = team.typed(Entrance::Line, line).await;
    (answer.outcome, answer.text)
}

#[tokio::test]
async fn a_refusal_under_a_good_status_is_a_failure_in_the_backends_words() {
    for backend in ["", "call.backend = 'function'"] {
        let mut team = restarting(&format!("reply = 'Restarted.'\n{backend}")).await;
        for (body, words) in [
            (json!({"ok": false, "error": "locked"}), "locked"),
            (json!({"ok": false, "salary": "private"}), "the backend answered that it did not succeed"),
            (json!({"success": false, "message": "locked"}), "locked"),
            (json!({"Success": "False", "Message": "locked"}), "locked"),
            (json!({"errors": ["locked"], "request_id": "1"}), "locked"),
            (
                json!({"data": {"restart": null}, "errors": [{"message": "locked", "path": ["restart"]}]}),
                "locked",
            ),
            (json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -1, "message": "locked"}}), "locked"),
            (json!({"status": "error", "message": format!("password={PASSWORD}")}), "password=‹redacted›"),
        ] {
            team.backend.answers(body);
            assert_eq!(
                run(&mut team, "restart").await,
                (Outcome::Failed, format!("restart failed: {words}"))
            );
        }
        team.backend.answers(json!({"data": {"a": 1, "b": null}, "errors": [{"message": "no b"}]}));
        assert_eq!(run(&mut team, "restart").await.1, "Restarted.\nThe backend also reported errors: no b");
    }
}

#[tokio::test]
async fn a_login_page_leaves_a_write_unknown_and_fails_a_read() {
    let mut team = restarting("reply = 'Restarted.'").await;
    team.backend.responds(Html(LOGIN_PAGE)).responds(LOGIN_PAGE);
    let (outcome, text) = run(&mut team, "restart").await;
    assert!(outcome == Outcome::Unknown && text.contains("a web page, “Sign in & go”, and not"), "{text}");
    assert_eq!(run(&mut team, "flag list").await.0, Outcome::Failed);
}

#[tokio::test]
async fn succeeds_decides_in_place_of_the_door_but_never_forgives_a_status() {
    let mut team = restarting("call.succeeds = \"result.id is defined or 'Restarted' in result\"").await;
    team.backend
        .answers(json!({"ok": false, "id": 7}))
        .responds(Html("<html>Restarted</html>"))
        .answers(json!({"ok": true}))
        .fails(500, json!({"id": 7}))
        .responds(Html(LOGIN_PAGE));
    for outcome in [Outcome::Ran, Outcome::Ran, Outcome::Failed, Outcome::Failed, Outcome::Unknown] {
        assert_eq!(run(&mut team, "restart").await.0, outcome);
    }
}

#[tokio::test]
async fn see_other_means_done_unless_it_leads_to_a_login() {
    let mut team = restarting("").await;
    for (status, location, outcome) in [
        (303, "/jobs/7", Outcome::Ran),
        (303, "https://example.org/users/sign_in?next=/", Outcome::Unknown),
        (302, "/jobs/7", Outcome::Unknown),
        (308, "/v2/restart", Outcome::Failed),
    ] {
        team.backend.responds((StatusCode::from_u16(status).unwrap(), [("location", location)]));
        assert_eq!(run(&mut team, "restart").await.0, outcome, "{status} to {location}");
        assert_eq!(team.backend.calls().len(), 1);
    }
}

#[tokio::test]
async fn a_reply_that_names_a_missing_field_shows_nothing_of_the_result() {
    let mut team = restarting("reply = '{% for pod in result.pods %}{{ pod.name }}{% endfor %}'").await;
    team.backend
        .answers(json!({"salary": 1}))
        .answers(json!({"pods": [{"salary": 1}]}))
        .answers(json!({"pods": [], "salary": 1}));
    for field in ["result.pods", "pod.name"] {
        let answer = team.typed(Entrance::Line, "restart").await;
        assert_eq!(
            answer.text,
            format!("restart was done, but the command's reply names {field}, which the answer lacks.")
        );
        assert_eq!((answer.outcome, answer.result), (Outcome::Ran, None));
    }
    assert_eq!(run(&mut team, "restart").await.1, "Done.");

    team.backend.answers(json!({"salary": 1}));
    let (outcome, text) = run(&mut team, "oncall show db").await;
    assert!(
        outcome == Outcome::Failed && text.contains("names result.") && !text.contains("salary"),
        "{text}"
    );
}

#[tokio::test]
async fn a_large_answer_is_checked_whole_and_one_past_the_limit_is_not_shown() {
    let mut team = restarting("").await;
    let padded =
        |bytes| json!({"env": [{"name": "DB_PASSWORD", "value": PASSWORD}], "pad": " ".repeat(bytes)});
    team.backend
        .answers(padded(3 << 20))
        .answers(padded(MAX_BACKEND_BYTES))
        .answers(padded(MAX_BACKEND_BYTES));
    assert_eq!(
        team.typed(Entrance::Line, "flag list").await.result.unwrap()["env"][0]["value"],
        "‹redacted›"
    );
    let over = "its answer is over the limit of 16 MiB or 1000000 values, so none of it is shown";
    assert_eq!(run(&mut team, "flag list").await, (Outcome::Failed, format!("flag list failed: {over}")));
    assert_eq!(run(&mut team, "restart").await, (Outcome::Ran, format!("It was done, but {over}.")));
}

#[tokio::test]
async fn an_answer_is_decoded_as_it_declares_and_loses_its_colours() {
    let mut team = Team::new().await;
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all("\"Tromsø\"".as_bytes()).unwrap();
    let utf16: Vec<_> = "Tromsø".encode_utf16().flat_map(u16::to_le_bytes).collect();
    team.backend
        .responds(([("content-encoding", "gzip")], gzip.finish().unwrap()))
        .responds(([("content-type", "text/plain; charset=ISO-8859-1")], b"Troms\xf8".to_vec()))
        .responds(([("content-type", "text/plain; charset=utf-16le")], utf16))
        .responds("Tromsø".as_bytes().to_vec())
        .responds("\x1b[1;31mTromsø\x1b[0m")
        .answers(json!("\x1b[32mTroms\x1b[0mø"));
    while team.backend.unused() > 0 {
        assert_eq!(run(&mut team, "flag list").await.1, "Tromsø");
    }
    team.backend.responds(format!("\x1b[1mpassword\x1b[0m=\x1b[2m{PASSWORD}"));
    assert_eq!(run(&mut team, "flag list").await.1, "password=‹redacted›");
}

#[tokio::test]
async fn what_is_not_text_becomes_a_file_unless_a_secret_shows_in_it() {
    let mut team = Team::new().await;
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    team.backend.responds(([("content-type", "image/png")], png.to_vec()));
    team.say(SAM, "flag list").await;
    team.hears_among("result.png");
    assert_eq!(team.platform.uploads()[0].bytes, png);

    for secret in [format!("\npassword={PASSWORD}\n").as_str(), "ops-token-of-the-tests"] {
        team.backend.responds([png, secret.as_bytes()].concat());
        assert!(run(&mut team, "flag list").await.1.ends_with("looks like a secret, so it is not shown"));
    }
}

#[tokio::test]
async fn an_error_is_its_message_or_its_pages_title() {
    let mut team = Team::new().await;
    team.backend.responds((
        StatusCode::BAD_GATEWAY,
        Html("<html><style>a {}</style><title>No upstream</title></html>"),
    ));
    assert_eq!(run(&mut team, "flag list").await.1, "flag list failed: No upstream (HTTP 502)");

    let message = "teams.example.org \"please\" not found";
    team.backend.fails(404, json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "message": message, "reason": "NotFound"}));
    assert_eq!(
        run(&mut team, "oncall show please").await.1,
        format!(
            "oncall show failed: {message} (HTTP 404)\nThe line was read as oncall show please, with team please."
        )
    );
}

#[tokio::test]
async fn a_write_whose_answer_a_gateway_lost_is_unknown_and_is_not_sent_again() {
    let mut team = Team::new().await;
    let envoy = |reason| {
        json!(format!("upstream connect error or disconnect/reset before headers. reset reason: {reason}"))
    };
    for (code, body, outcome) in [
        (502, Value::Null, Outcome::Unknown),
        (504, Value::Null, Outcome::Unknown),
        (520, Value::Null, Outcome::Unknown),
        (503, envoy("connection termination"), Outcome::Unknown),
        (503, envoy("remote connection failure"), Outcome::Failed),
        (500, Value::Null, Outcome::Failed),
    ] {
        team.backend.fails(code, body);
        assert_eq!(
            (run(&mut team, "cache purge home").await.0, team.backend.take().len()),
            (outcome, 1),
            "{code}"
        );
    }
}

#[tokio::test]
async fn a_short_retry_after_is_kept_a_long_one_is_reported_and_tries_are_counted() {
    let mut team = Team::new().await;
    let busy = |seconds| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds)]);
    team.backend.responds(busy("30"));
    assert_eq!(
        run(&mut team, "flag set beta on").await.1,
        "flag set failed: HTTP 429 Too Many Requests; the backend asks for a wait of 30 s; it was tried once"
    );

    let before = team.now();
    team.backend.responds(busy("1"));
    assert_eq!(run(&mut team, "flag set beta on").await.0, Outcome::Ran);
    assert!(team.now() >= before + Duration::from_secs(1));

    team.backend.take();
    team.backend.fails(503, Value::Null).fails(504, Value::Null).fails(503, Value::Null);
    assert_eq!(
        run(&mut team, "flag set beta on").await.1,
        "flag set was started, but its outcome is unknown: HTTP 504 Gateway Timeout; it was tried 3 times. Check before you repeat it."
    );
    assert_eq!(team.backend.calls().len(), 3);
}

/// To a frozen function, a connection that the other side has dropped still looks open.
#[tokio::test]
async fn a_connection_that_died_while_idle_puts_no_write_in_doubt() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(async move {
                let (mut stream, mut seen) = (BufReader::new(stream), String::new());
                while !seen.ends_with("\r\n\r\n") && stream.read_line(&mut seen).await.unwrap() > 0 {}
                stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
                // The next request finds it dead.
                let _ = stream.read_line(&mut seen).await;
            });
        }
    });
    let mut team = Setup::default().changing("{backend}", &url).start().await;
    for _ in 0..3 {
        assert_eq!(run(&mut team, "cache purge home").await.0, Outcome::Ran);
    }
}
