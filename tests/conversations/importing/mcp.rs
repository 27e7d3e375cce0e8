//! From an MCP server's tools to commands, and calls to them.

use axum::http::StatusCode;
use insta::assert_snapshot;
use serde_json::{Value, json};
use usher_adapters::services::{Aws, Secrets, Services};
use usher_core::common::ids::BackendName;
use usher_core::common::limits::MAX_BACKEND_BYTES;
use usher_core::common::text::join;
use usher_core::log::Outcome;
use usher_core::request::Entrance;
use usher_import::{drift, mcp};
use usher_tests::*;

use super::server::{Protocol, Server, TOKEN, ToolResponse};

fn tools() -> Vec<Value> {
    vec![
        json!({"name": "issues.search", "description": "Search issues.\n\nArgs: …", "annotations": {"readOnlyHint": true},
            "inputSchema": {"type": "object", "required": ["query"], "$defs": {"State": {"enum": ["open", "closed"]}},
            "properties": {"query": {"type": "string"}, "state": {"anyOf": [{"$ref": "#/$defs/State"}, {"type": "null"}], "default": null}}}}),
        json!({"name": "addLabel", "description": "Label an issue.", "annotations": {"destructiveHint": false},
            "inputSchema": {"type": "object", "required": ["issue id"],
            "properties": {"issue id": {"type": "integer"}, "region": {"type": "string", "x-mcp-header": "Region"}}}}),
        json!({"name": "add_label", "inputSchema": {"type": "object"}}),
    ]
}

async fn import(server: &Server, token: &str) -> Result<String, String> {
    let services = Services::new(Secrets::fixed([("TRACKER".to_owned(), token.to_owned())]), Aws::default());
    let backend = Some(BackendName::new("tracker"));
    let args = mcp::Options {
        url: server.url.parse().unwrap(),
        backend,
        bearer: Some("TRACKER".into()),
        tool: Vec::new(),
        unstated: Default::default(),
    };
    mcp::import(&args, None, &services).await.map(|listing| listing.toml).map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_tool_that_returns_secrets_is_sensitive_and_no_default_is_sent_for_it() {
    let input = json!({"type": "object", "properties": {"public": {"type": "boolean", "default": true}}});
    let output =
        json!({"type": "object", "properties": {"url": {"type": "string"}, "apiKey": {"type": "string"}}});
    for (tool, is_sensitive) in [
        (json!({"name": "list_api_tokens", "inputSchema": input}), true),
        (json!({"name": "get_project", "inputSchema": input, "outputSchema": output}), true),
        (json!({"name": "count_tokens", "inputSchema": input}), false),
    ] {
        let table = import(&Server::start(Protocol::Current, vec![tool]).await, TOKEN).await.unwrap();
        assert_eq!(table.contains("sensitive = true"), is_sensitive, "{table}");
        assert!(!table.contains("default"), "{table}");
    }
}

async fn setup(server: &Server, timeout: &str) -> Setup {
    let backend = format!(
        "[backends.tracker]\nkind = 'mcp'\nurl = '{}'\nbearer = 'TRACKER'\ntimeout = '{timeout}'",
        server.url
    );
    Setup::default().adding(&backend).adding(&import(server, TOKEN).await.unwrap()).secret("TRACKER", TOKEN)
}

async fn start(protocol: Protocol) -> (Server, Team) {
    let server = Server::start(protocol, tools()).await;
    let team = setup(&server, "20s").await.start().await;
    (server, team)
}

#[tokio::test]
async fn every_page_is_imported_and_a_tool_without_annotations_is_destructive() {
    let toml = import(&Server::start(Protocol::Current, tools()).await, TOKEN).await.unwrap();
    assert_snapshot!(toml.split_once("\n\n").unwrap().1, @r#"
    [commands."tracker issues-search"]
    description = "Search issues."
    effect = "read"
    imported = true
    call = { backend = "tracker", tool = "issues.search" }
    params.query = { type = "string", stated = false }
    params.state = { type = "string", enum = ["open", "closed"], required = false }

    [commands."tracker add-label"]
    description = "Label an issue."
    effect = "write"
    destructive = false
    risk = "Asks tracker for this: Label an issue."
    imported = true
    call = { backend = "tracker", tool = "addLabel" }
    params.issue_id = { type = "integer", as = "issue id" }
    params.region = { type = "string", required = false }

    [commands."tracker add-label-2"]
    description = "Call the tool add label."
    effect = "write"
    destructive = true
    risk = "Asks tracker for this: Call the tool add label."
    imported = true
    call = { backend = "tracker", tool = "add_label" }
    "#);
}

#[tokio::test]
async fn a_refused_token_is_named_as_the_cause() {
    let error = import(&Server::start(Protocol::Current, tools()).await, "stale-token").await.unwrap_err();
    assert_snapshot!(error, @"the tools could not be listed: the server wants a valid token (HTTP 401)");
}

#[tokio::test]
async fn a_tool_runs_once_under_its_own_names_on_either_protocol() {
    for protocol in [Protocol::Current, Protocol::Previous] {
        let (server, mut team) = start(protocol).await;
        team.say(ANA, "tracker add-label --issue-id 7 --region eu").await;
        let offer = team.heard();
        assert_eq!(server.calls(), [""; 0]);
        team.click(ANA, &offer, "Run").await;
        assert!(team.heard().text.ends_with("ok"));
        assert_eq!(server.calls(), [r#"addLabel {"issue id":7,"region":"eu"}"#]);
    }
}

#[tokio::test]
async fn a_result_is_its_structure_or_else_its_text() {
    let (server, mut team) = start(Protocol::Current).await;
    let text = |text: &str| json!({"type": "text", "text": text});
    for (result, read) in [
        (json!({"content": [text("two")], "structuredContent": {"open": 2}}), json!({"open": 2})),
        (
            json!({"content": [text("{\"sum\": 12345678901234567.89}")], "structuredContent": {"sum": 1.2345678901234568e16}}),
            json!({"sum": "12345678901234567.89"}),
        ),
        (json!({"content": [], "structuredContent": {"result": [1]}}), json!([1])),
        (json!({"content": [text("{\"open\": 2}")]}), json!({"open": 2})),
        (
            json!({"content": [text("A"), {"type": "image", "data": "", "mimeType": "image/png"}]}),
            json!("A\n(image not shown)"),
        ),
    ] {
        server.answers(ToolResponse::Result(result));
        assert_eq!(team.typed(Entrance::Line, "tracker issues-search --query x").await.result, Some(read));
    }
}

#[tokio::test]
async fn a_failure_says_whether_the_tool_may_have_run_and_is_never_repeated() {
    let error = json!({"isError": true, "content": [{"type": "text", "text": format!("{TOKEN} may not")}]});
    let long = json!({"content": [{"type": "text", "text": "a ".repeat(MAX_BACKEND_BYTES / 2 + 9)}]});
    let (server, mut team) = start(Protocol::Previous).await;
    for (answer, outcome, said) in [
        (ToolResponse::Result(error), Outcome::Failed, "failed: ‹redacted› may not"),
        (ToolResponse::Status(StatusCode::SERVICE_UNAVAILABLE), Outcome::Failed, "HTTP 503"),
        (ToolResponse::Status(StatusCode::NOT_FOUND), Outcome::Failed, "HTTP 404"),
        (ToolResponse::Redirect, Outcome::Failed, "follows no redirect"),
        (ToolResponse::BrokenOff, Outcome::Unknown, "broke off"),
        (
            ToolResponse::Result(
                json!({"content": [], "structuredContent": {"ok": false, "error": "locked"}}),
            ),
            Outcome::Failed,
            "failed: locked",
        ),
        (
            ToolResponse::Result(
                json!({"content": [{"type": "image", "data": "iVBORwA=", "mimeType": "image/png"}]}),
            ),
            Outcome::Ran,
            "result.png",
        ),
        (ToolResponse::Result(long), Outcome::Ran, "over the limit"),
    ] {
        server.answers(answer);
        let answer = team.typed(Entrance::Line, "tracker add-label-2").await;
        assert!(answer.outcome == outcome && answer.text.contains(said), "{said}: {:.200}", answer.text);
        assert_eq!(server.calls().len(), 1, "{said}");
    }
}

#[tokio::test]
async fn silence_leaves_the_outcome_unknown_and_a_closed_port_does_not() {
    let server = Server::start(Protocol::Current, tools()).await;
    let mut team = setup(&server, "2s").await.start().await;
    server.answers(ToolResponse::Never);
    assert_eq!(team.typed(Entrance::Line, "tracker add-label-2").await.outcome, Outcome::Unknown);

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    team.redeploy(setup(&server, "20s").await.changing(&server.url, &format!("http://{closed}/mcp"))).await;
    let answer = team.typed(Entrance::Line, "tracker add-label-2").await;
    assert!(
        answer.outcome == Outcome::Failed && answer.text.contains("could not be reached"),
        "{}",
        answer.text
    );
}

#[tokio::test]
async fn a_server_that_changes_its_tools_changes_nothing_and_its_drift_is_listed() {
    let (server, mut team) = start(Protocol::Current).await;
    let (door, backend) = (team.door.clone(), BackendName::new("tracker"));
    assert!(drift(&door.services, &door.config, &backend).await.unwrap().is_empty());

    let mut changed = tools();
    changed[0]["annotations"] = json!({"readOnlyHint": false});
    changed[0]["inputSchema"]["$defs"]["State"]["enum"] = json!(["open"]);
    changed[1]["annotations"] = json!({"readOnlyHint": true});
    changed[1]["inputSchema"] =
        json!({"type": "object", "required": ["key"], "properties": {"key": {}, "region": {}, "colour": {}}});
    changed[2]["name"] = json!("purge");
    *server.tools.lock().unwrap() = changed;
    assert_snapshot!(join(drift(&door.services, &door.config, &backend).await.unwrap(), "\n"), @r"
    the tool of `tracker issues-search` says that it does more harm than the command's class
    the tool of `tracker issues-search` takes other values for `state`
    `tracker add-label` sends `issue id`, which its tool no longer takes
    the tool of `tracker add-label` requires `key`, and the command does not
    the tool of `tracker add-label` also takes `colour`
    `tracker add-label-2` calls the tool `add_label`, which is gone
    no command calls the tool `purge`
    ");
    team.say(ANA, "tracker add-label --issue-id 7").await;
    assert!(!team.heard().buttons.is_empty());
}
