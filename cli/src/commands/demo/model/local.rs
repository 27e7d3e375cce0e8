//! An open model under llama.cpp: its set-up, and its server.

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::Method;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use url::Url;
use usher_adapters::services::Http;

use super::Children;

const SET_UP: [(&str, &str); 3] = [
    ("setup.py", include_str!("../../../../local-model/setup.py")),
    ("convert.py", include_str!("../../../../local-model/convert.py")),
    ("chat.jinja", include_str!("../../../../local-model/chat.jinja")),
];
pub const OTHER_WAYS: &str = "To do without it, set ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --no-model. \
    For Ollama, pass --model-url http://127.0.0.1:11434/v1 --model-name NAME.";
/// A shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;
const TIME_TO_LOAD: Duration = Duration::from_secs(600);
const ASK_EVERY: Duration = Duration::from_millis(100);
const LOG_LINES_SHOWN: usize = 10;

/// Returns the base URL of a server that is ready to answer.
pub async fn start(folder: &Path, children: &mut Children, report: &impl Fn(String)) -> Result<Url> {
    report("Setting up the model".into());
    let mut words = set_up(children, &[], report).await?;
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    words.extend(["--host".into(), address.ip().to_string(), "--port".into(), address.port().to_string()]);
    let log_path = folder.join("llama-server.log");
    let log = File::create(&log_path)?;
    let server = children.start(&words, log.try_clone()?.into(), log.into()).await?;

    let url: Url = format!("http://{address}/v1").parse()?;
    report("Loading the model".into());
    let fate = tokio::select! {
        () = until_healthy(url.join("/health")?) => return Ok(url),
        status = server.wait() => format!("ended ({})", status?),
        () = tokio::time::sleep(TIME_TO_LOAD) => format!("was not ready in {}", humantime::format_duration(TIME_TO_LOAD)),
    };
    let log = String::from_utf8_lossy(&std::fs::read(&log_path)?).into_owned();
    bail!("llama-server {fate}. The end of {}:\n{}", log_path.display(), tail(&log))
}

fn cache() -> Result<PathBuf> {
    let given = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let root = given.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(root
        .context("there is no home folder to keep the model in; set XDG_CACHE_HOME")?
        .join("usher/local-model"))
}

/// What the set-up would download, build or convert. Nothing is done.
pub async fn steps_left(children: &mut Children) -> Result<Vec<String>> {
    set_up(children, &["--plan"], &drop).await
}

/// Runs the script, reports each line of its progress, and returns the list that it prints.
async fn set_up(children: &mut Children, flags: &[&str], report: &impl Fn(String)) -> Result<Vec<String>> {
    let scripts = tempfile::tempdir()?;
    for (name, content) in SET_UP {
        std::fs::write(scripts.path().join(name), content)?;
    }
    let mut words = vec!["python3".into(), scripts.path().join("setup.py"), "--cache".into(), cache()?];
    words.extend(flags.iter().map(PathBuf::from));
    let script = children.start(&words, Stdio::piped(), Stdio::piped()).await?;
    let (mut out, errors) =
        script.stdout.take().zip(script.stderr.take()).context("the set-up has no output")?;
    let (mut lines, mut said, mut printed) = (BufReader::new(errors).lines(), Vec::new(), String::new());
    while let Some(line) = lines.next_line().await? {
        report(line.trim().to_owned());
        said.push(line);
    }
    out.read_to_string(&mut printed).await?;
    match script.wait().await?.code() {
        Some(0) => serde_json::from_str(&printed).context("the model's set-up printed no list"),
        Some(NOT_FOUND) => bail!("The local model's set-up needs python3. {OTHER_WAYS}"),
        _ => bail!("The local model could not be set up:\n{}\n{OTHER_WAYS}", tail(&said.join("\n"))),
    }
}

fn tail(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
}

async fn until_healthy(health: Url) {
    let http = Http::default();
    let ask = || http.request(Method::GET, health.clone()).send();
    while !ask().await.is_ok_and(|response| response.status().is_success()) {
        tokio::time::sleep(ASK_EVERY).await;
    }
}
