//! Slack's Socket Mode.

use std::process::Stdio;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use usher_tests::fake::slack::APP_TOKEN;
use usher_tests::{ANA, Button, Setup, Shown, Sight};

use crate::process::{Site, eventually};

async fn without_an_address() -> Site {
    let setup = Setup::default().changing("[slack]", "[slack]\napp_token = 'SLACK_APP_TOKEN'");
    let site = Site::with(setup.secret("SLACK_APP_TOKEN", APP_TOKEN)).await;
    site.change(".env", "SLACK_SIGNING_SECRET", "UNUSED");
    site
}

impl Site {
    async fn has_opened(&self, sockets: usize) {
        eventually("a socket", async || (self.slack.socket_mode.sockets().opened >= sockets).then_some(()))
            .await;
    }

    async fn is_acknowledged(&self, id: &str) {
        let acknowledged = async || self.slack.socket_mode.sockets().acknowledged.get(id).cloned();
        eventually("an acknowledgement", acknowledged).await;
    }

    async fn sends(&self, request: axum::http::Request<axum::body::Body>) {
        self.is_acknowledged(&self.slack.socket_mode.send(request).await).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn events_clicks_and_commands_arrive_across_a_refresh_a_drop_and_a_new_token() {
    let site = without_an_address().await;
    let (_door, slack) = (site.serve(&[]), &site.slack.socket_mode);
    site.has_opened(1).await;
    slack.send_frame(json!("no envelope"));
    site.sends(site.mention("cache purge home")).await;
    let offer = site.hears("[Run]").await;

    slack.warn_of_refresh();
    site.has_opened(2).await;
    site.sends(site.run_button(&offer)).await;
    site.hears("confirmed by @ana\nok").await;
    slack.drop_oldest();
    site.sends(site.slack.slash(ANA, "flag list", Timestamp::now())).await;
    site.hears("ok").await;

    slack.sockets().token = "xapp-1-a-newer-token".into();
    slack.drop_oldest();
    site.logs("invalid_auth").await;
    site.change(".env", APP_TOKEN, "xapp-1-a-newer-token");
    site.has_opened(3).await;
    site.sends(site.mention("flag list")).await;
    site.hears("ok").await;
    assert!(!site.folder.read("log").contains("xapp-") && !site.folder.read("log").contains("ticket"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_envelope_is_acknowledged_only_once_it_is_stored() {
    let site = without_an_address().await;
    let door = site.dev();
    site.has_opened(1).await;
    let queue = rusqlite::Connection::open(site.folder.0.path().join(".usher/queue.db")).unwrap();
    let full = "CREATE TRIGGER refuse BEFORE INSERT ON jobs WHEN new.body LIKE '%repo list%'
                BEGIN SELECT raise(FAIL, 'no room'); END";
    queue.execute_batch(full).unwrap();
    let refused = site.slack.socket_mode.send(site.mention("repo list")).await;
    site.backend.hangs();
    site.sends(site.mention("flag list")).await;
    site.called(1).await;
    drop(door);

    let _door = site.dev();
    site.hears("ok").await;
    assert!(!site.slack.socket_mode.sockets().acknowledged.contains(&refused));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_manifest_needs_no_address() {
    let manifest = without_an_address().await.folder.usher(&["init", "--slack-manifest"]).out;
    assert_eq!(serde_json::from_str::<Value>(&manifest).unwrap()["settings"]["socket_mode_enabled"], true);
    assert!(!manifest.contains("url"), "{manifest}");
    let ran = Site::new().await.folder.usher(&["init", "--slack-manifest"]);
    assert!(ran.code == 2 && ran.err.contains("app_token"), "{ran:?}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Python with slack_sdk, named by USHER_PYTHON; .ci/api runs it"]
async fn slacks_own_client_works_against_the_fake() {
    let (site, script) =
        (Site::new().await, concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/outside/socket_mode.py"));
    let mut python = tokio::process::Command::new(std::env::var("USHER_PYTHON").unwrap());
    python
        .args([script, &site.slack.api_url(), APP_TOKEN])
        .env_clear()
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let mut client = python.spawn().unwrap();
    let (mut lines, slack) = (BufReader::new(client.stdout.take().unwrap()).lines(), &site.slack.socket_mode);
    let button = Button { label: "Run".into(), native: json!({"action_id": "run", "value": "x"}) };
    let offer =
        Shown { sight: Sight::Everyone, text: String::new(), buttons: vec![button], native: json!({}) };

    site.has_opened(1).await;
    site.sends(site.mention("help")).await;
    slack.warn_of_refresh();
    site.has_opened(2).await;
    eventually("the old socket to close", async || (slack.sockets().count_open() == 1).then_some(())).await;
    site.sends(site.run_button(&offer)).await;
    slack.drop_oldest();
    site.has_opened(3).await;
    site.sends(site.slack.slash(ANA, "help", Timestamp::now())).await;
    for kind in ["events_api", "interactive", "slash_commands"] {
        assert_eq!(lines.next_line().await.unwrap().unwrap(), format!("{kind} U0ANA"));
    }
}
