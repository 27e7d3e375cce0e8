//! `usher serve` and `usher backup`.

mod kills;
mod socket;
mod stack;

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};
use usher::local::queue::MAX_BACKLOG;
use usher_tests::Setup;

use crate::process::{Process, Site, eventually};

impl Site {
    fn serve_command(&self, options: &[&str]) -> Command {
        let log = File::options().create(true).append(true).open(self.folder.0.path().join("log")).unwrap();
        let mut command = self.folder.command(&["serve", "--json", "--listen", "127.0.0.1:0"]);
        command.args(options).stderr(log);
        command
    }

    fn serve(&self, options: &[&str]) -> Process {
        Process::start(&mut self.serve_command(options))
    }

    async fn logs(&self, text: &str) {
        eventually(text, async || self.folder.read("log").contains(text).then_some(())).await;
    }

    fn change(&self, file: &str, from: &str, to: &str) {
        let text = self.folder.read(file);
        assert!(text.contains(from), "{file} has no {from}");
        self.folder.write(file, &text.replacen(from, to, 1));
    }
}

impl Process {
    async fn get(&self, path: &str) -> (u16, String) {
        let response = self.client.get(self.url.join(path).unwrap()).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    async fn measures(&self, line: &str) -> String {
        eventually(line, async || Some(self.get("metrics").await.1).filter(|text| text.contains(line))).await
    }

    async fn run(&self, token: &str, line: &str) -> u16 {
        let request = self.client.post(self.url.join("v1/commands").unwrap()).bearer_auth(token);
        request.json(&json!({"line": line})).send().await.unwrap().status().as_u16()
    }

    async fn exit_code(&mut self) -> Option<i32> {
        eventually("the door to stop", async || self.child.try_wait().unwrap()).await.code()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_answers_measures_and_logs_and_has_no_playground() {
    let site = Site::new().await;
    let mut door = site.serve(&[]);
    assert!(door.get("metrics").await.1.contains("usher_outcomes_total{outcome=\"unknown\"} 0"));
    door.post(site.mention("please deploy_status service api")).await;
    site.hears("ok").await;

    let metrics = door.measures("usher_backlog_jobs 0").await;
    for line in [
        "usher_requests_total 1",
        "usher_model_calls_total 2",
        "usher_outcomes_total{outcome=\"ran\"} 1",
        "usher_latency_seconds_count 1",
    ] {
        assert!(metrics.contains(line), "{line} is not in:\n{metrics}");
    }
    assert!(metrics.lines().all(|line| line.starts_with(['#', 'u']) && !line.contains("U0ANA")));
    for (path, status) in [("health", 200), ("/", 404), ("playground/setup", 404)] {
        assert_eq!(door.get(path).await.0, status, "{path}");
    }
    door.signal("TERM");
    assert_eq!(door.exit_code().await, Some(0));
    assert!(site.folder.read("log").lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_lets_a_job_at_work_finish() {
    let site = Site::new().await;
    let mut door = site.serve(&[]);
    let (answer, body) = futures::channel::mpsc::unbounded::<std::io::Result<&str>>();
    site.backend.responds(axum::body::Body::from_stream(body));
    door.post(site.mention("flag list")).await;
    site.called(1).await;
    door.signal("TERM");
    site.logs("stopping").await;

    answer.unbounded_send(Ok("late but whole")).unwrap();
    drop(answer);
    site.hears("late but whole").await;
    assert_eq!(door.exit_code().await, Some(0));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_follows_the_file_and_the_secrets_and_keeps_the_last_good_ones() {
    let site = Site::new().await;
    site.change(".env", "SLACK_SIGNING_SECRET", "UNUSED");
    std::fs::create_dir_all(site.folder.0.path().join("secrets/..data")).unwrap();
    let door = site.serve(&["--secrets-dir", "secrets"]);
    assert_eq!(door.try_post(site.mention("help")).await, Some(404));

    site.folder.write("secrets/CI_TOKEN", "a-newer-token\n");
    site.change(".env", "UNUSED", "SLACK_SIGNING_SECRET");
    site.change("usher.toml", "commands.\"flag list\"", "commands.\"flag index\"");
    eventually("the reload", async || (door.run("a-newer-token", "flag index").await == 200).then_some(()))
        .await;
    eventually("/slack", async || (door.try_post(site.mention("help")).await == Some(200)).then_some(()))
        .await;
    assert_eq!(door.run("ci-token-of-the-tests", "flag index").await, 401);

    site.change("usher.toml", "[door]", "[door");
    site.change(".env", "OPS_TOKEN=", "OPS TOKEN ");
    door.signal("HUP");
    site.logs("the configuration was not reloaded").await;
    site.logs("the secrets were not reloaded").await;
    assert_eq!(door.run("a-newer-token", "flag index").await, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_follows_an_included_file() {
    let site = Site::new().await;
    site.folder
        .write("usher.toml", &format!("include = ['team-*.toml']\n{}", site.folder.read("usher.toml")));
    let door = site.serve(&[]);
    for name in ["toggle list", "switch show"] {
        let call = "call = { backend = 'ops', method = 'GET', path = '/flags' }";
        site.folder.write(
            "team-a.toml",
            &format!("[commands.'{name}']\ndescription = 'Lists.'\neffect = 'read'\n{call}"),
        );
        eventually(name, async || (door.run("ci-token-of-the-tests", name).await == 200).then_some(())).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_ends_a_silent_run_and_replays_on_its_schedule() {
    let scout = "[agents.scout]\nkind = 'http'\ndescription = 'Looks.'\neffect = 'read'\nurl = '{backend}/scout'\n\
                 signing_secret = 'HOOK_SECRET'\ntimeout = '1s'";
    let site = Site::with(Setup::default().adding(scout)).await;
    let door = site.serve(&["--replay-every", "1s"]);
    door.post(site.mention("please deploy_status service api")).await;
    site.hears("ok").await;
    door.post(site.mention("agent:scout look")).await;
    site.hears("has been silent").await;
    door.measures("usher_replayed_total 1").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_deletes_what_has_expired() {
    let site = Site::with(Setup::default().adding("[audit]\nretention = '1s'")).await;
    site.folder.usher(&["run", "help"]);
    let store = rusqlite::Connection::open(site.folder.0.path().join(".usher/usher.db")).unwrap();
    let entries = || store.query_row("SELECT count(*) FROM log", [], |row| row.get::<_, u32>(0)).unwrap();
    assert!(entries() > 0);
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let _door = site.serve(&[]);
    eventually("the entries to go", async || (entries() == 0).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn past_its_backlog_it_answers_503() {
    let site = Site::new().await;
    drop(site.serve(&[]));
    // They are on a queue that nothing takes from, so the backlog holds still.
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
                INSERT INTO jobs (process, program, queue, body) SELECT 'ended', 'serve', 'held', '' FROM n";
    let queue = rusqlite::Connection::open(site.folder.0.path().join(".usher/queue.db")).unwrap();
    queue.execute(fill, [MAX_BACKLOG - 1]).unwrap();
    let door = site.serve(&[]);
    site.backend.hangs();
    door.post(site.mention("flag list")).await;
    assert_eq!(door.try_post(site.mention("flag list")).await, Some(503));
    assert_eq!((door.run("ci-token-of-the-tests", "help").await, door.get("health").await.0), (503, 200));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_leaves_the_jobs_of_a_killed_playground_alone() {
    let site = Site::new().await;
    let dev = site.dev();
    site.backend.hangs();
    dev.post(site.mention("flag list")).await;
    site.called(1).await;
    drop(dev);
    assert!(site.serve(&[]).get("metrics").await.1.contains("usher_backlog_jobs 0"));
    assert!(!site.backend.has_been_called());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_made_while_it_runs_is_restored_with_its_log_and_its_spent_offers() {
    let site = Site::new().await;
    let door = site.serve(&[]);
    door.post(site.mention("cache purge home")).await;
    let offer = site.hears("[Run]").await;
    door.post(site.run_button(&offer)).await;
    site.hears("ok").await;
    site.called(1).await;
    let (before, backup) = (site.audit("ran"), || site.folder.usher(&["backup", "copy.db"]).code);
    assert_eq!((before.len(), backup(), backup()), (1, 0, 2));
    drop(door);

    let (data, copy) = (site.folder.0.path().join(".usher"), site.folder.0.path().join("copy.db"));
    std::fs::remove_dir_all(&data).unwrap();
    assert!(site.folder.usher(&["backup", "other.db"]).err.contains("there is no"));
    std::fs::create_dir(&data).and_then(|()| std::fs::copy(copy, data.join("usher.db"))).unwrap();
    let door = site.serve(&[]);
    assert_eq!(site.audit("ran"), before);
    door.post(site.run_button(&offer)).await;
    site.hears("already").await;
    assert!(!site.backend.has_been_called());
}

#[tokio::test(flavor = "multi_thread")]
async fn wrong_options_are_named() {
    let site = Site::new().await;
    for (option, value, advice) in [
        ("--listen", "8787", "an address and a port"),
        ("--stages", "execute", "needs the --stack"),
        ("--replay-every", "0s", "a second or more"),
    ] {
        let ran = site.folder.usher(&["serve", option, value]);
        assert!(ran.code == 2 && ran.err.contains(advice), "{ran:?}");
    }
    assert!(site.folder.usher(&["serve", "--help"]).out.contains("[default: 127.0.0.1:8787]"));
}
