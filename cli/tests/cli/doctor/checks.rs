use std::sync::Arc;

use serde_json::{Value, json};
use usher_adapters::ingest::Gateway;
use usher_adapters::services::{Aws, Secrets, Services};
use usher_core::common::ids::{PersonId, RequestId};
use usher_core::log::{Attribution, ClaimKey, Ending, Entry, Outcome};
use usher_tests::fake::queue::HeldQueue;
use usher_tests::fake::serve;

use super::site::{ENV, SCOPES, Site};

/// Each check that is not ok, with the site's addresses taken out.
pub fn troubles(site: &Site, line: &str) -> String {
    let ran = site.usher(&format!("{line} --json"));
    let report: Value = serde_json::from_str(&ran.out).expect(&ran.err);
    assert_eq!(ran.code, if report["ok"] == true { 0 } else { 1 });
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["status"] != "ok");
    let lines = checks.map(|check| {
        ["status", "check", "detail", "fix"].map(|key| check[key].as_str().unwrap_or("-")).join(" | ")
    });
    lines.collect::<Vec<_>>().join("\n").replace(&site.backend_url, "<backend>")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sound_door_passes_and_no_command_is_run() {
    let site = Site::new().await;
    site.add("[backends.vault]\nkind = \"lambda\"\nfunction = \"vault\"\n");
    site.slack_knows_the_token("T0HOME", SCOPES);
    site.model.calls("flag_list", json!({}));
    let ran = site.usher("doctor");
    assert!(ran.out.contains("ok       model: scripted made a valid call") && ran.code == 0, "{ran:#?}");
    assert!(!ran.out.contains("warning"), "{}", ran.out);

    let (asked, received) = (site.model.asked(), site.backend.take());
    assert_eq!((asked.len(), &asked[0]["tool_choice"]), (1, &json!("required")));
    let mut calls: Vec<_> = received.iter().map(ToString::to_string).collect();
    calls.sort();
    assert_eq!(calls, ["GET /2015-03-31/functions/vault/configuration", "OPTIONS /"]);
    assert!(received.iter().all(|request| !request.header("authorization").contains("ops-token")));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_failure_comes_with_its_fix() {
    let site = Site::new().await;
    site.folder.write(
        ".env",
        "USHER_CLICK_KEYS=brief\nSLACK_SIGNING_SECRET=xoxb-misplaced\nSLACK_BOT_TOKEN=bot-token\n",
    );
    site.slack_knows_the_token("T0AWAY", &SCOPES.replace("files:write", "admin"));
    site.model.says("Hello.").says("Hello.").says("Hello.");
    site.backend.fails(502, json!({}));
    insta::assert_snapshot!(troubles(&site, "doctor"), @r#"
    failed | secret USHER_CLICK_KEYS | each click key needs at least 32 characters, and key 1 has fewer | set USHER_CLICK_KEYS in .env: 32 random characters or more (openssl rand -hex 32)
    failed | secret SLACK_SIGNING_SECRET | it is a token | set SLACK_SIGNING_SECRET in .env: the Signing Secret, under Basic Information in the Slack app
    failed | secret OPS_TOKEN | not set | set OPS_TOKEN in .env: the credential that the backend expects
    failed | Slack token | it is for the workspace T0AWAY, and the configuration names T0HOME | write team = "T0AWAY" under [slack], or install the app in T0HOME
    failed | Slack scopes | the token lacks files:write | give the app the manifest from `usher init --slack-manifest URL`, and install it again
    failed | model | scripted made no valid call: it was prose, not a call | try forcing = "schema" under [model], or a model that is better with tools
    warning | backend ops | <backend> answers 502 Bad Gateway | check the service behind that address
    "#);
}

#[tokio::test(flavor = "multi_thread")]
async fn refused_keys_and_a_wavering_model_are_told_apart() {
    let site = Site::new().await;
    site.chat.answers(json!({"ok": false, "error": "invalid_auth"}));
    site.model.fails(401);
    insta::assert_snapshot!(troubles(&site, "doctor"), @r#"
    failed | Slack token | Slack answers invalid_auth | set SLACK_BOT_TOKEN in .env
    failed | model | scripted has no valid key from us | name the secret that holds this server's key with `api_key` under [model]
    "#);

    site.slack_knows_the_token("T0HOME", &format!("{SCOPES}, admin"));
    site.model.says("Hello.").calls("flag_list", json!({}));
    insta::assert_snapshot!(troubles(&site, "doctor"), @r#"
    warning | Slack scopes | nothing needs admin | give the app the manifest from `usher init --slack-manifest URL`, and install it again
    warning | model | scripted needed 2 tries to make a valid call | try forcing = "schema" under [model], or a model that is better with tools
    "#);
}

#[tokio::test(flavor = "multi_thread")]
async fn discord_is_asked_whose_token_it_is() {
    let site = Site::new().await;
    site.change("[slack]\nteam = \"T0HOME\"", "[discord]\napplication = \"100\"\nguild = \"200\"");
    site.folder.write(
        ".env",
        &format!("{ENV}DISCORD_BOT_TOKEN=discord-token\nDISCORD_PUBLIC_KEY={}\n", "a".repeat(64)),
    );
    site.model.calls("flag_list", json!({}));
    site.chat.answers(json!({"id": "100", "name": "Usher", "verify_key": "b".repeat(64)})).answers(json!([]));
    insta::assert_snapshot!(troubles(&site, "doctor"), @r#"
    failed | Discord token | its application has another public key | set DISCORD_PUBLIC_KEY in .env
    failed | Discord command | it is not registered | run `usher discord register`
    "#);
    assert_eq!(site.chat.calls(), ["GET /applications/@me", "GET /applications/100/guilds/200/commands"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stack_is_checked_with_its_own_secrets_roles_and_address() {
    let site = Site::new().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let store = site.deploy(&format!("http://{}/", listener.local_addr().unwrap())).await;
    let secrets = Secrets::fixed([("SLACK_SIGNING_SECRET".into(), "signing-secret".into())]);
    let (services, queue) = (Services::new(secrets, Aws::default()), Arc::<HeldQueue>::default());
    let ingest =
        Gateway { services, store, queue: queue.clone(), config: Arc::new(|| Err("not needed".into())) };
    tokio::spawn(async { axum::serve(listener, ingest.router()).await });
    assert_eq!(site.usher("secrets --stack door").code, 0);

    site.add("[clients.ci]\ntoken = \"CI_TOKEN\"\n");
    site.slack_knows_the_token("T0HOME", SCOPES);
    site.model.calls("flag_list", json!({}));
    insta::assert_snapshot!(troubles(&site, "doctor --stack door"), @r#"
    failed | secret CI_TOKEN | not set | run `usher secrets --stack door CI_TOKEN`: a random token that the client is given too (openssl rand -hex 32)
    failed | roles | the stack lacks ClientSecrets=CI_TOKEN | deploy again with `--parameter-overrides "$(usher secrets --parameters)"`
    failed | backend ops | 127.0.0.1 is a local or private address, which Lambda cannot reach | give it a public `url`, or put a `lambda` backend in its network
    "#);
    assert_eq!(queue.pop(), None);

    site.piping("another-signing-value", "secrets --stack door SLACK_SIGNING_SECRET --stdin");
    assert!(
        troubles(&site, "doctor --stack door")
            .contains("answered HTTP 401: the Slack signature does not match")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_mcp_backend_is_compared_with_the_commands_that_call_it() {
    let (site, server) = (Site::new().await, usher_tests::Team::new().await);
    let url = serve(|_| server.gateway().router()).await;
    site.folder.write(".env", &format!("{ENV}TOOLS_TOKEN=ci-token-of-the-tests\n"));
    site.folder.write(
        "usher.toml",
        &format!(
            "[backends.tools]\nkind = \"mcp\"\nurl = \"{url}/mcp\"\nbearer = \"TOOLS_TOKEN\"\n\
             [commands.\"flag list\"]\ndescription = \"List the flags.\"\neffect = \"read\"\n\
             call = {{ backend = \"tools\", tool = \"flag_list\" }}\n"
        ),
    );
    assert!(!troubles(&site, "doctor").contains("backend tools"));
    site.change("flag_list", "flags");
    let report = troubles(&site, "doctor");
    assert!(
        report.contains("failed | backend tools | `flag list` calls the tool `flags`, which is gone"),
        "{report}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn audit_reads_a_stacks_log() {
    let site = Site::new().await;
    let store = site.deploy(&serve(|_| site.backend.router()).await).await;
    let claim =
        store.claim::<()>(&RequestId::new("r1"), ClaimKey::Ending, jiff::Timestamp::now()).await.unwrap();
    let attribution = Attribution::by(&PersonId::new("slack:U0ANA"), &site.config());
    let mut batch = store.batch();
    batch.log(
        &claim.lease,
        Entry::Ended(Ending { outcome: Outcome::Denied, attribution, reply: "No.".into() }),
        None,
    );
    batch.commit().await.unwrap();

    let ran = site.usher("audit --stack door --outcome denied");
    assert!(ran.out.contains("slack:U0ANA") && ran.out.contains("r1  denied"), "{ran:#?}");
    let ran = site.usher("audit --stack other");
    assert!(ran.code == 1 && ran.err.starts_with("cannot read the log of the stack other"), "{ran:#?}");
    let ran = site.folder.usher(&["audit", "--stack", "door"]);
    assert!(ran.code == 2 && ran.err.contains("set AWS_REGION"), "{ran:#?}");
}
