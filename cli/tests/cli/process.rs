//! A door as a real process, with Slack, a model and a backend around it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use jiff::Timestamp;
use serde_json::Value;
use url::Url;
use usher_tests::fake::backend::FakeBackend;
use usher_tests::fake::slack::FakeSlack;
use usher_tests::fake::{Breaches, model, serve};
use usher_tests::{ANA, Platform, Said, Setup, Shown};

use crate::folder::Folder;

/// Well under the shortest lease, so a test that had to wait for one fails.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn eventually<T>(what: &str, mut found: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            match found().await {
                Some(found) => break found,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, looking).await.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

pub struct Site {
    pub folder: Folder,
    pub slack: FakeSlack,
    pub backend: FakeBackend,
}

impl Site {
    pub async fn new() -> Self {
        Self::with(Setup::default()).await
    }

    pub async fn with(Setup { file, secrets, .. }: Setup) -> Self {
        let (folder, backend) = (Folder::new(), FakeBackend::default());
        let slack = FakeSlack::start(Breaches::default()).await;
        let file = file
            .replace("{model}", &serve(|_| model::literal()).await)
            .replace("{backend}", &serve(|_| backend.router()).await)
            .replace("{slack}", &slack.api_url())
            .replace("{discord}", &slack.api_url());
        folder.write("usher.toml", &file);
        let secrets: String = secrets.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        folder.write(".env", &secrets);
        Self { folder, slack, backend }
    }

    pub fn dev(&self) -> Process {
        Process::start(self.folder.command(&["dev", "--json", "--port", "0"]).stderr(Stdio::null()))
    }

    pub fn mention(&self, text: &str) -> Request<Body> {
        self.slack
            .message(Said { who: ANA, text, mentions_door: true, starts_thread: true }, Timestamp::now())
    }

    pub fn run_button(&self, offer: &Shown) -> Request<Body> {
        self.slack.click(ANA, offer, &offer.buttons[0], Timestamp::now())
    }

    /// The door's next message that holds `text`.
    pub async fn hears(&self, text: &str) -> Shown {
        let mut messages = std::iter::from_fn(|| self.slack.next_shown());
        eventually(text, async || messages.find(|shown| shown.to_string().contains(text))).await
    }

    /// Waits for so many more calls of the backend.
    pub async fn called(&self, mut times: usize) {
        eventually("the backend's calls", async || {
            times -= self.backend.take().len();
            (times == 0).then_some(())
        })
        .await;
    }

    pub fn audit(&self, outcome: &str) -> Vec<Value> {
        let lines = self.folder.usher(&["audit", "--json", "--outcome", outcome]).out;
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Dropping it sends SIGKILL.
pub struct Process {
    pub child: Child,
    /// The JSON that it printed once it was listening.
    pub started: Value,
    pub url: Url,
    pub client: reqwest::Client,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let (mut child, mut line) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let started: Value = serde_json::from_str(&line).expect("the door did not start");
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { child, url: started["url"].as_str().unwrap().parse().unwrap(), started, client }
    }

    /// Nothing when no answer came.
    pub async fn try_post(&self, request: Request<Body>) -> Option<u16> {
        let (parts, body) = request.into_parts();
        let request = self.client.post(self.url.join(parts.uri.path()).unwrap()).headers(parts.headers);
        let response = request.body(axum::body::to_bytes(body, usize::MAX).await.unwrap()).send().await;
        Some(response.ok()?.status().as_u16())
    }

    pub async fn post(&self, request: Request<Body>) {
        assert_eq!(self.try_post(request).await, Some(200));
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
