//! The release binaries, and a folder in which `usher` runs.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::Request;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use usher_tests::Setup;

use crate::measure::memory_mib;
use crate::outside::setup;

/// Cargo builds only this package's binaries for its benchmark.
pub fn build_binaries() {
    let Some(cargo) = std::env::var_os("CARGO") else { return };
    let mut build = std::process::Command::new(cargo);
    // Build scripts watch these, and would run again.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"))
    {
        build.env_remove(name);
    }
    assert!(build.args(["build", "--release", "--workspace", "--bins"]).status().unwrap().success());
}

/// `USHER_BENCH_BINARIES` names a folder with another build's, to compare.
pub fn binary(name: &str) -> PathBuf {
    let own = || Path::new(env!("CARGO_BIN_EXE_idle-function")).with_file_name(name);
    std::env::var_os("USHER_BENCH_BINARIES").map_or_else(own, |folder| Path::new(&folder).join(name))
}

/// `USHER_SAM_BUILD` names the folder that `sam build` filled, to time what would be deployed.
pub fn function_binary(name: &str) -> PathBuf {
    let resource = name[..1].to_uppercase() + &name[1..];
    match std::env::var_os("USHER_SAM_BUILD") {
        Some(folder) => Path::new(&folder).join(resource).join("bootstrap"),
        None => binary(&format!("usher-{name}")),
    }
}

pub struct Project {
    folder: tempfile::TempDir,
    secrets: Vec<(&'static str, String)>,
}

pub struct Finished {
    pub output: String,
    pub time: Duration,
    pub peak_mib: f64,
}

impl Project {
    pub fn new(url: &str, command_count: usize) -> Self {
        // No subject here speaks through Teams, and version 0.1.0 would refuse the file for its people.
        let (mut setup, on_teams) =
            (setup(url, command_count), regex::Regex::new(r#", "teams:[^"]*""#).unwrap());
        setup.file = on_teams.replace_all(&setup.file, "").into_owned();
        Self::of(setup, url)
    }

    pub fn of(Setup { file, secrets, .. }: Setup, url: &str) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), secrets };
        project.write("usher.toml", &file.replace("{slack}", &format!("{url}/api")));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn secret(&self, name: &str) -> &str {
        &self.secrets.iter().find(|(known, _)| *known == name).unwrap().1
    }

    /// A request of the client `ci`, over HTTP or MCP.
    pub fn client_request(&self, path: &str, body: &Value) -> Request<Body> {
        let request = Request::post(path)
            .header("authorization", format!("Bearer {}", self.secret("CI_TOKEN")))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-11-25")
            .header("content-type", "application/json");
        request.body(body.to_string().into()).unwrap()
    }

    /// With the project's secrets, and nothing of this shell's environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().envs(self.secrets.clone()).kill_on_drop(true);
        command.env("AWS_EC2_METADATA_DISABLED", "true").stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    pub async fn usher(&self, arguments: &[&str]) -> Finished {
        let (start, mut command) = (Instant::now(), self.command(binary("usher")));
        let child = command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (pid, mut ending, mut peak_mib) = (child.id(), Box::pin(child.wait_with_output()), 0.0f64);
        let output = loop {
            match tokio::time::timeout(Duration::from_millis(2), &mut ending).await {
                Ok(output) => break output.unwrap(),
                Err(_) => peak_mib = peak_mib.max(memory_mib(pid, "VmHWM")),
            }
        };
        assert!(output.status.success(), "usher {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Finished { time: start.elapsed(), output: String::from_utf8(output.stdout).unwrap(), peak_mib }
    }

    pub async fn dev(&self) -> Dev {
        self.start(&["dev", "--port", "0"]).await
    }

    pub async fn start(&self, arguments: &[&str]) -> Dev {
        let mut command = self.command(binary("usher"));
        let mut child = command.args(arguments).arg("--json").stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).await.unwrap();
        assert!(!line.is_empty(), "{}", self.usher(&["check"]).await.output);
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().parse().unwrap();
        Dev { child, url, client: reqwest::Client::builder().no_proxy().build().unwrap() }
    }
}

/// A running `usher dev` or `usher serve`.
pub struct Dev {
    pub child: Child,
    url: url::Url,
    client: reqwest::Client,
}

impl Dev {
    pub async fn post(&self, request: Request<Body>) -> String {
        let (parts, body) = request.into_parts();
        let request = self.client.post(self.url.join(parts.uri.path()).unwrap()).headers(parts.headers);
        let response = request.body(axum::body::to_bytes(body, usize::MAX).await.unwrap()).send().await;
        response.and_then(|response| response.error_for_status()).unwrap().text().await.unwrap()
    }
}

pub fn mention(text: &str) -> usher_tests::Said<'_> {
    usher_tests::Said { who: usher_tests::ANA, text, mentions_door: true, starts_thread: true }
}
