//! Runbooks and guards on the command line.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use usher_tests::fake::backend::FakeBackend;
use usher_tests::fake::serve;

use crate::folder::Folder;

const FILE: &str = r#"
[roles.operator]
members = ["local:*"]
allow = ["drain:write"]

[backends.ops]
kind = "http"
url = "{backend}"

[freezes.past]
actions = ["cordon:write"]
from = "2020-12-20"
to = "2020-12-31"
reason = "Holidays."

[commands.pods]
description = "List the pods."
effect = "read"
call = { backend = "ops", method = "GET", path = "/pods" }

[commands.cordon]
description = "Close the node."
effect = "write"
destructive = false
risk = "It takes no pods."
call = { backend = "ops", method = "POST", path = "/cordon" }

[commands.drain]
description = "Wait for the node to empty, and close it."
effect = "write"
destructive = false
risk = "It closes."
lock = "node"
steps = [
  { command = "pods", until = "result | length == 0", timeout = "1h", every = "{every}" },
  { command = "cordon" },
]
"#;

async fn project(every: &str) -> (Folder, FakeBackend) {
    let (folder, backend) = (Folder::new(), FakeBackend::default());
    let url = serve(|_| backend.router()).await;
    folder.write("usher.toml", &FILE.replace("{backend}", &url).replace("{every}", every));
    folder.write(".env", "USHER_CLICK_KEYS=the-click-key-of-somebodys-own-laptop");
    (folder, backend)
}

#[tokio::test(flavor = "multi_thread")]
async fn check_lists_the_guards_and_what_a_runbook_adds_to_a_role() {
    let out = project("1s").await.0.usher(&["check"]).out;
    assert!(out.contains("Locks:\ndrain ") && out.contains("The freeze past does not hold now."), "{out}");
    assert!(out.contains("operator runs pods, cordon through drain"), "{out}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dry_run_lists_the_steps_and_a_run_makes_them() {
    let (folder, backend) = project("1s").await;
    let listed = folder.usher(&["run", "--dry-run", "drain"]).out;
    assert!(listed.contains("2. cordon") && !backend.has_been_called(), "{listed}");
    backend.answers(json!(["api"])).answers(json!([]));
    let ran = folder.usher(&["run", "drain"]);
    assert_eq!((ran.code, backend.take().len()), (0, 3), "{}", ran.out);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interrupt_stops_a_plan_that_waits_and_frees_its_lock() {
    let (folder, backend) = project("10m").await;
    backend.answers(json!(["api"]));
    let running = folder.command(&["run", "drain"]).stdout(Stdio::piped()).spawn().unwrap();
    while !backend.has_been_called() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(Command::new("kill").args(["-INT", &running.id().to_string()]).status().unwrap().success());
    let out = String::from_utf8(running.wait_with_output().unwrap().stdout).unwrap();
    assert!(out.contains("was stopped") && out.contains("2. cordon: not started"), "{out}");
    assert_eq!(backend.take().len(), 1);

    backend.answers(json!([]));
    assert_eq!(folder.usher(&["run", "drain"]).code, 0);
}
