//! Processes that are killed, and what the next one makes of their work.

use std::collections::HashSet;
use std::process::{Command, Stdio};

use jiff::Timestamp;
use serde_json::{Value, json};
use usher_tests::ANA;

use crate::process::{Process, Site, eventually};

#[tokio::test(flavor = "multi_thread")]
async fn every_acknowledged_message_is_answered_after_a_kill() {
    const MESSAGES: usize = 102;
    const STUCK: usize = 40;
    let site = Site::new().await;
    let door = site.dev();
    for _ in 0..STUCK {
        site.backend.hangs();
        door.post(site.mention("deploy status api")).await;
    }
    site.called(STUCK).await;
    for _ in STUCK..MESSAGES {
        door.post(site.mention("please deploy_status service api")).await;
    }
    drop(door);

    let (_door, mut threads) = (site.dev(), HashSet::new());
    while threads.len() < MESSAGES {
        threads.insert(site.hears("ok").await.native["thread_ts"].to_string());
    }
    assert_eq!(site.audit("ran").len(), MESSAGES);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_in_flight_is_reported_as_unknown_by_a_process_that_was_already_running() {
    let site = Site::new().await;
    let (door, _other) = (site.dev(), site.dev());
    door.post(site.mention("cache purge home")).await;
    let offer = site.hears("[Run]").await;
    site.backend.hangs();
    door.post(site.run_button(&offer)).await;
    site.called(1).await;
    drop(door);

    site.hears("outcome is unknown").await;
    assert_eq!((site.audit("unknown").len(), site.backend.has_been_called()), (1, false));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_keeps_its_write_while_it_lives_and_the_next_one_records_it_as_unknown() {
    let site = Site::new().await;
    site.backend.hangs();
    let mut command = site.folder.command(&["run", "flag", "set", "beta", "on"]).spawn().unwrap();
    site.called(1).await;
    assert_eq!(site.folder.usher(&["run", "help"]).code, 0);
    assert_eq!(site.audit("started").len(), 1);

    command.kill().and_then(|()| command.wait()).unwrap();
    assert_eq!(site.folder.usher(&["run", "help"]).code, 0);
    // The command is idempotent, and is still not sent again.
    assert_eq!((site.audit("unknown").len(), site.backend.has_been_called()), (1, false));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_response_url_is_on_disk_only_until_its_job_is_done() {
    let site = Site::new().await;
    let is_on_disk = || {
        let files = std::fs::read_dir(site.folder.0.path().join(".usher")).unwrap().flatten();
        let mut contents = files.filter_map(|file| std::fs::read(file.path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains("/respond/"))
    };
    let door = site.dev();
    site.backend.hangs();
    door.post(site.slack.slash(ANA, "flag list", Timestamp::now())).await;
    site.called(1).await;
    drop(door);
    assert!(is_on_disk());

    let _door = site.dev();
    site.hears("ok").await;
    eventually("the URL to be erased", async || (!is_on_disk()).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_playground_shows_an_acknowledged_message_and_its_answer_after_a_kill() {
    let site = Site::new().await;
    let token =
        |door: &Process| door.started["playground"].as_str().unwrap().split('=').nth(1).unwrap().to_owned();
    let door = site.dev();
    site.backend.hangs();
    let saying =
        json!({"person": "local:ana", "channel": "local:general", "text": "flag list", "addressed": true});
    let say = door.client.post(door.url.join("playground/messages").unwrap()).bearer_auth(token(&door));
    assert_eq!(say.json(&saying).send().await.unwrap().status(), 200);
    site.called(1).await;
    drop(door);

    let door = site.dev();
    let posts = eventually("the answer", async || {
        let news = door.client.get(door.url.join("playground/messages?person=local:ana").unwrap());
        let news: Value = news.bearer_auth(token(&door)).send().await.unwrap().json().await.unwrap();
        news["posts"].as_array().filter(|posts| posts.len() == 2).cloned()
    })
    .await;
    assert_eq!(
        (&posts[0]["said"]["text"], &posts[0]["request"]),
        (&json!("flag list"), &posts[1]["request"])
    );
    assert!(posts[1]["reply"].to_string().contains("ok"));
}

/// A limit on the size of files stands in for a full disk. Each limit strikes at another write.
#[tokio::test(flavor = "multi_thread")]
async fn a_command_whose_store_cannot_grow_fails_with_the_cause() {
    let site = Site::new().await;
    site.folder.usher(&["run", "help"]);
    let mut unfinished = 0;
    for blocks in (64..2048).step_by(64) {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" run flag list");
        let mut limited = Command::new("/bin/sh");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_usher")]).current_dir(site.folder.0.path());
        let mut child = limited.env_clear().stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let status = eventually("the command to end", async || child.try_wait().unwrap()).await;
        if status.success() {
            break;
        }
        let said = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
        let said: String = said.lines().filter(|line| !line.starts_with('{')).collect();
        assert!(status.code() == Some(1) && said.contains("disk"), "{status}: {said}");
        unfinished += usize::from(said.contains("was not finished"));
        site.folder.usher(&["run", "help"]);
    }
    assert!(unfinished > 0);
}
