//! `usher demo`, driven by a script on its standard input.

mod local_model;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use crate::folder::Folder;

/// A command that is still running. It is killed when the test ends.
pub struct Running {
    pub child: Child,
    out: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { out: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn type_in(&mut self, lines: &str) {
        self.child.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    }

    /// The next line that holds `text`.
    pub fn line_with(&mut self, text: &str) -> String {
        let mut lines = (&mut self.out).lines().map(Result::unwrap);
        lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("no line has {text}"))
    }

    /// Ends the input, and returns the rest of the output.
    fn finish(mut self) -> String {
        drop(self.child.stdin.take());
        let rest = std::io::read_to_string(&mut self.out).unwrap();
        assert!(self.child.wait().unwrap().success(), "{rest}");
        rest
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn demo(folder: &Folder, arguments: &[&str]) -> Running {
    Running::start(folder.command(&["demo", "--no-model"]).args(arguments))
}

fn transcript(folder: &Folder, arguments: &[&str], script: &str) -> String {
    let mut demo = demo(folder, arguments);
    demo.type_in(script);
    demo.finish()
}

#[track_caller]
fn assert_in_order(transcript: &str, expected: &[&str]) {
    expected.iter().fold(transcript, |rest, text| {
        rest.split_once(text).unwrap_or_else(|| panic!("`{text}` is missing, or early, in:\n{transcript}")).1
    });
}

#[test]
fn a_confirmed_deploy_changes_the_status_and_a_cancelled_one_does_not() {
    let script = "\u{feff}deploy start checkout --env staging\r\nn\r\n\r\ndeploy status checkout\n\
        deploy start checkout --env production\nY\ndeploy status checkout\n\
        deploy rollback checkout --env production\ny";
    assert_in_order(
        &transcript(&Folder::new(), &[], script),
        &[
            "Run this?",
            "was cancelled by local:ana",
            "staging     v2.4.2",
            "production  v2.4.1",
            "Run this destructive command?",
            "confirmed by local:ana",
            "production  v2.4.3",
            "went back from v2.4.3 to v2.4.1",
        ],
    );
}

#[test]
fn every_command_of_the_starter_meets_real_state() {
    let steps = [
        ("service list", "gateway"),
        ("service scale worker --replicas 3\ny", "from 8 to 3 replicas"),
        ("logs search worker --query SCALED", "scaled from 8 to 3"),
        ("flag set new-checkout on\ny\nflag list", "new-checkout  on"),
        ("cache purge homepage\ny", "was dropped"),
        ("cache purge homepage\ny", "was not in"),
        ("oncall show payments", "is on call for payments"),
        ("deploy status mainframe", "deploy status has no service mainframe"),
        ("repo test acme/mobile", "Onboard it first, with `repo onboard acme/mobile`"),
        ("repo onboard acme/mobile\ny\nrepo test acme/mobile", "pass at main"),
        ("repo build acme/mobile", "Build 1 of acme/mobile"),
        ("repo offboard acme/api\ny", "You cannot approve your own request"),
        ("n\nrepo list", "acme/infrastructure"),
    ];
    let said = transcript(&Folder::new(), &[], &steps.map(|(lines, _)| lines).join("\n"));
    assert_in_order(&said, &steps.map(|(_, answer)| answer));
}

#[test]
fn an_offer_is_left_behind_in_its_thread() {
    let said = transcript(&Folder::new(), &[], "cache purge homepage\n/new\ny\n/quit\nflag list");
    assert_in_order(&said, &["Run this?", "A new thread.", "> y"]);
    assert!(!said.contains("confirmed") && !said.contains("dark-mode"), "{said}");
}

#[test]
fn the_agent_reports_takes_a_steer_and_ends() {
    let script = "agent:postmortem why did checkout fail?\ny\nagent:postmortem look at billing too";
    assert_in_order(
        &transcript(&Folder::new(), &["--agent-pace", "1s"], script),
        &[
            "is running",
            "Passed on to run",
            "Writing the report (3 of 3)",
            "billing: ",
            "timeout calling billing",
        ],
    );
}

#[test]
fn a_stopped_agent_frees_its_thread() {
    let folder = Folder::new();
    let mut demo = demo(&folder, &["--agent-pace", "1m"]);
    demo.type_in("agent:postmortem checkout\ny\n");
    let status = demo.line_with("reply here to steer it");
    demo.type_in(&format!("runs stop {}\ny\nruns list\n", status.split_whitespace().nth(1).unwrap()));
    assert_in_order(&demo.finish(), &["was stopped", "Nothing is running."]);
}

#[tokio::test]
async fn the_service_and_the_agent_answer_only_the_door() {
    let folder = Folder::new();
    let mut demo = demo(&folder, &["--json"]);
    let started: Value = serde_json::from_str(&demo.line_with("config")).unwrap();
    let config: toml::Table = folder.read(started["config"].as_str().unwrap()).parse().unwrap();
    let origin = config["backends"]["ops"]["url"].as_str().unwrap();
    let client = reqwest::Client::new();
    let forged = client
        .post(format!("{origin}/agent"))
        .header("webhook-id", "1")
        .header("webhook-timestamp", jiff::Timestamp::now().as_second())
        .header("webhook-signature", "v1,AAAA")
        .body(r#"{"type": "run.stop", "run": {"id": "1"}}"#);
    let services = || client.get(format!("{origin}/services"));
    for request in [services(), services().bearer_auth("wrong"), forged] {
        assert_eq!(request.send().await.unwrap().status(), 401);
    }
}

#[test]
fn plain_audit_reads_the_demo_until_the_folder_is_a_project() {
    let folder = Folder::new();
    assert_in_order(&transcript(&folder, &[], "flag list"), &["usher --data .usher/demo audit"]);
    assert!(folder.usher(&["audit"]).out.contains("flag list"));

    assert_eq!(folder.usher(&["init"]).code, 0);
    let own = folder.read("usher.toml");
    transcript(&folder, &[], "repo list");
    assert_eq!((folder.usher(&["audit"]).out, folder.read("usher.toml")), (String::new(), own));
    assert!(folder.usher(&["--data", ".usher/demo", "audit"]).out.contains("repo list"));
}

#[test]
fn a_folder_that_is_in_use_is_left_alone() {
    let folder = Folder::new();
    let mut first = demo(&folder, &["--data", "my data"]);
    first.line_with("usher --data 'my data' audit");
    let second = folder.usher(&["--data", "my data", "demo", "--no-model"]);
    assert!(second.code == 2 && second.err.contains("already running"), "{second:?}");

    folder.write("demo.toml", "# mine");
    assert_eq!(folder.usher(&["--data", ".", "demo", "--no-model"]).code, 2);
    assert_eq!(folder.read("demo.toml"), "# mine");
}

#[test]
fn text_cannot_drive_the_terminal() {
    let said = transcript(&Folder::new(), &[], "hello \u{1b}[2J");
    assert!(said.contains("hello") && !said.contains('\u{1b}'), "{said:?}");
}

#[test]
fn a_restarted_demo_keeps_its_port() {
    let folder = Folder::new();
    let url = || {
        let printed = transcript(&folder, &["--json"], "");
        serde_json::from_str::<Value>(printed.lines().next().unwrap()).unwrap()["url"].clone()
    };
    assert_eq!(url(), url());
}

#[test]
fn the_demo_has_a_runbook_and_a_preview_with_its_undo() {
    let script = "release ship api\ny\nservice scale api --replicas 9\ny\n1\ny\n";
    assert_in_order(
        &transcript(&Folder::new(), &["--agent-pace", "0s"], script),
        &["3. deploy start api --env production: done", "goes from 6 to 9", "went from 9 to 6"],
    );
}
