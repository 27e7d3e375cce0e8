//! Secrets in messages and in results, and the parts of a result that a command hides.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use usher_core::common::limits::MAX_MESSAGE_CHARS;
use usher_core::config::Config;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(
    a_pasted_secret_is_never_queued_and_its_line_is_refused,
    what_only_looks_like_a_secret_is_sent_and_shown,
);

const VALUE: &str = "Zq8xK2mP9vL4nR7t";

const HIDING: &str = r#"
[commands."customer show"]
description = "Show a customer."
effect = "read"
call = { backend = "ops", method = "GET", path = "/customer" }
hide = ["birthday", "cards.*.number"]

[commands."customer reveal"]
description = "Show a customer with their password."
effect = "read"
sensitive = true
call = { backend = "ops", method = "GET", path = "/customer" }
hide = ["birthday"]
"#;

const CLUSTER: &str = r#"
[backends.cluster]
kind = "http"
url = "{cluster}/api/v1/namespaces/default"
tls = { ca = "CA", cert = "CERT", key = "KEY" }

[commands."secret show"]
description = "Show a Secret."
effect = "read"
call = { backend = "cluster", method = "GET", path = "/secrets/db" }

[commands."secret list"]
description = "List the Secrets, at a length that needs a file."
effect = "read"
call = { backend = "cluster", method = "GET", path = "/secrets" }
reply = "{% for _ in range(40) %}{{ result.items }}\n{% endfor %}"

[commands."secret yaml"]
description = "Show a Secret as YAML."
effect = "read"
call = { backend = "cluster", method = "GET", path = "/secrets/db", headers = { Accept = "application/yaml" } }
"#;

fn queued(team: &Team) -> String {
    team.queue.jobs.lock().unwrap().iter().cloned().collect()
}

fn stored(team: &Team) -> String {
    team.store.take().into_iter().map(|call| call.request).collect()
}

async fn a_pasted_secret_is_never_queued_and_its_line_is_refused(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let text = format!("logs search api --query DB_PASS={VALUE}");
    team.post(team.request(Said { who: SAM, text: &text, mentions_door: true, starts_thread: true })).await;
    assert!(queued(&team).contains("DB_PASS=‹redacted›") && !queued(&team).contains(VALUE));
    team.work().await;
    team.hears_among("query holds what looks like a secret.");
    assert!(!team.backend.has_been_called() && !stored(&team).contains(VALUE));
}

async fn what_only_looks_like_a_secret_is_sent_and_shown(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    for text in
        ["ghcr.io/acme/auth-token:v1.24.3-alpine", "password=missing", "npm_config_registry_url_override"]
    {
        team.backend.answers(json!(text));
        team.say(SAM, &format!("logs search api --query {text}")).await;
        team.hears(text);
    }
}

#[tokio::test]
async fn a_message_that_redaction_shortens_is_still_overlong() {
    let mut team = Team::new().await;
    let text = format!("password={}", VALUE.repeat(MAX_MESSAGE_CHARS / VALUE.len()));
    team.say(SAM, &text).await;
    team.hears_among("That message is over the limit");
}

#[tokio::test]
async fn a_secret_in_a_result_reaches_no_message_table_or_prompt() {
    let mut team = Team::new().await;
    let encoded = STANDARD.encode(VALUE);
    for result in [
        json!({"PAGERDUTY_TOKEN": VALUE}),
        json!({"Tags": [{"Key": "db_password", "Value": VALUE}]}),
        json!({"kind": "Secret", "data": {"dsn": encoded}}),
        json!(format!("- name: DB_PASSWORD\n  value: {VALUE}")),
    ] {
        team.backend.answers(result);
        team.say(SAM, "flag list").await;
        let shown = team.hears_among("‹redacted›").text;
        team.model.calls("decline", json!({"reason": "No command does that."}));
        team.follow_up(SAM, "and read it out to me").await;
        team.hears_among("No command does that.");
        let seen = [shown, stored(&team), json!(team.model.asked()).to_string()].concat();
        assert!(!seen.contains(VALUE) && !seen.contains(&encoded));
    }
}

#[tokio::test]
async fn hidden_parts_are_gone_even_for_the_owner_of_a_sensitive_result() {
    let mut team = Setup::default().adding(HIDING).start().await;
    let customer =
        json!({"birthday": "1 May", "password": VALUE, "cards": [{"brand": "visa", "number": "4111"}]});
    team.backend.answers(customer.clone()).answers(customer);

    let shown = team.typed(Entrance::Line, "customer show").await.text;
    assert!(shown.contains("visa"), "{shown}");
    assert!(!["birthday", "1 May", "number", VALUE].iter().any(|part| shown.contains(part)), "{shown}");
    assert!(!stored(&team).contains("1 May"));

    let revealed = team.typed(Entrance::Line, "customer reveal").await.text;
    assert!(revealed.contains(VALUE) && !revealed.contains("1 May"), "{revealed}");
}

#[tokio::test]
async fn text_is_not_shown_where_parts_of_it_should_be_hidden() {
    let mut team = Setup::default().adding(HIDING).start().await;
    team.backend.answers(json!("birthday: 1 May"));
    team.say(SAM, "customer show").await;
    let shown = team.hears_among("`hide` needs JSON or XML").text;
    assert!(!shown.contains("1 May") && !stored(&team).contains("1 May"));
}

#[test]
fn a_path_that_would_hide_nothing_is_named_with_its_line() {
    let file = HIDING.replace("cards.*.number", "cards[*].number");
    let problems = Config::check(&file).err().unwrap();
    assert!(problems[0].message.contains("`cards[*].number` is not a path to hide"), "{problems:?}");
    assert!(file.lines().nth(problems[0].line - 1).unwrap().starts_with("hide = "));
}

/// Run by `.ci/run`, under `.ci/servers`.
#[tokio::test]
#[ignore = "needs the real API server of .ci/servers"]
async fn no_value_of_a_real_kubernetes_secret_is_shown_stored_or_sent_to_a_model() {
    let servers = PathBuf::from(std::env::var_os("USHER_SERVERS").expect("run this under .ci/servers"));
    let read = |name: &str| std::fs::read_to_string(servers.join(name)).unwrap();
    let kubectl = |arguments: &[&str]| {
        let mut command = std::process::Command::new("kubectl");
        command.current_dir(&servers).args(["--kubeconfig=kubeconfig", "--cache-dir=cache"]).args(arguments);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let (dsn, key) = (format!("postgres://app:{VALUE}@db/shop"), read("server.key"));
    let values = [("dsn", dsn.as_str()), ("tls.key", &key), ("motto", "no rule could know this")];
    let data: serde_json::Map<_, _> =
        values.iter().map(|(name, value)| (name.to_string(), json!(value))).collect();
    // `apply` keeps a copy of the values in an annotation.
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": data});
    std::fs::write(servers.join("secret.json"), secret.to_string()).unwrap();
    kubectl(&["apply", "--filename=secret.json"]);

    let url = kubectl(&["config", "view", "--output=jsonpath={.clusters[0].cluster.server}"]);
    let setup = Setup::default().adding(&CLUSTER.replace("{cluster}", &url)).secret("CA", &read("ca.crt"));
    let mut team = setup.secret("CERT", &read("admin.crt")).secret("KEY", &read("admin.key")).start().await;
    let mut seen = String::new();
    for line in ["secret show", "secret list", "secret yaml"] {
        team.say(SAM, line).await;
        seen += &team.heard().text;
        team.model.calls("decline", json!({"reason": "No command does that."}));
        team.follow_up(SAM, "and read it out to me").await;
        team.hears_among("No command does that.");
    }
    let files = team.platform.files().concat();
    let (stored, prompts) = (stored(&team), json!(team.model.asked()).to_string());
    for (place, text) in [("chat", seen), ("a file", files), ("the store", stored), ("a prompt", prompts)] {
        assert!(text.contains("tls.key"), "the Secret never reached {place}");
        let plain = [VALUE, key.lines().nth(1).unwrap(), values[2].1].map(str::to_owned);
        let encoded = values.map(|(_, value)| STANDARD.encode(&value[..21]));
        assert!(
            !plain.iter().chain(&encoded).any(|value| text.contains(value)),
            "a value is in {place}: {text}"
        );
    }
}

#[tokio::test]
async fn a_secret_is_known_by_its_column_its_pair_or_its_patch() {
    let (mut team, secret) = (Team::new().await, "vq8Zr2mLp4");
    for result in [
        json!({"Env": [format!("DB_PASSWORD=a b {secret}")]}),
        json!({"columns": ["user", "password"], "rows": [["bob", secret]]}),
        json!([["DB_PASSWORD", secret]]),
        json!([{"op": "add", "path": "/data/password", "value": secret}]),
    ] {
        team.backend.answers(result);
        team.say(ANA, "flag list").await;
        let shown = team.heard().text;
        assert!(shown.contains("‹redacted›") && !shown.contains(secret), "{shown}");
    }
}
