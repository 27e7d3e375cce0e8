//! The demo's own folder, and the configuration that it writes there.

use std::fs::{File, TryLockError};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result};
use url::Url;

use super::model::Options;
use crate::local::database::Embedded;
use crate::output::UsageError;
use crate::project::{Project, read_text};
use crate::starter::{ModelChoice, Starter, configuration};

const HEADER: &str =
    "# Written afresh at every start of `usher demo`. While it runs, a saved change takes effect at once.\n";
const ADDITIONS: &str = include_str!("additions.toml");
/// What the starter says, and the demo knows better.
const STARTER_ORIGIN: &str = "http://127.0.0.1:8090";
const STARTER_MODEL: &str = "\"SmolLM3-3B\"";
const STARTER_RISK: &str = "{{ service }} will run {{ replicas }} replicas.";
const PREVIEWED_RISK: &str = "{{ service }} goes from {{ preview[0].replicas }} to {{ replicas }} replicas.";
const STARTER_SERVICE: &str = r#"params.service = { type = "string", positional = true }"#;
const LISTED_SERVICE: &str =
    r#"params.service = { type = "string", positional = true, values = { command = "service list" } }"#;
const PORT_FILE: &str = "demo.port";

pub struct Folder {
    pub project: Project,
    /// A second demo would point the first one's configuration at its own service.
    _lock: File,
}

impl Folder {
    pub fn claim(data: PathBuf) -> Result<Self> {
        let config_path = data.join("demo.toml");
        let refused = |why: &str| UsageError(format!("{why}; name another folder with --data")).into();
        if read_text(&config_path)?.is_some_and(|text| !text.contains("`usher demo`")) {
            return Err(refused(&format!("{} was not written by the demo", config_path.display())));
        }
        Embedded::open(&data)?;
        let lock = File::create(data.join("demo.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(refused(&format!("a demo is already running in {}", data.display())))
            }
            // Some network file systems have no locks, and the demo works without one.
            Ok(()) | Err(TryLockError::Error(_)) => {
                Ok(Self { project: Project { config_path, data }, _lock: lock })
            }
        }
    }

    pub fn configure(&self, model: &ModelChoice, options: &Options, origin: &str) -> Result<()> {
        let starter = configuration(model, &[Starter::Operations]);
        let mut source = format!("{HEADER}{starter}\n{ADDITIONS}")
            .replace(STARTER_ORIGIN, origin)
            .replace(STARTER_SERVICE, LISTED_SERVICE)
            .replace(STARTER_RISK, PREVIEWED_RISK);
        if let Some(name) = options.model_name.as_deref() {
            source = source.replacen(STARTER_MODEL, &toml::Value::from(name).to_string(), 1);
        }
        if let Some(key) = options.model_key.as_deref() {
            source =
                source.replacen("[model]\n", &format!("[model]\napi_key = {}\n", toml::Value::from(key)), 1);
        }
        self.write(&source)
    }

    /// Keeps whatever else has been changed in the file since the start.
    pub fn add_model(&self, model: &ModelChoice) -> Result<()> {
        let source = read_text(&self.project.config_path)?.unwrap_or_default();
        let setting = |model: &ModelChoice| format!("deadline = \"{}\"", model.deadline());
        let source = source.replacen(&setting(&ModelChoice::None), &setting(model), 1);
        self.write(&format!("{}\n{}", source.replacen(&ModelChoice::None.table(), "", 1), model.table()))
    }

    /// That of the last start, if it is free. An open page then finds the new demo, and says so.
    pub fn last_port(&self) -> Option<u16> {
        let port = std::fs::read_to_string(self.project.data.join(PORT_FILE)).ok()?.parse().ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok().then_some(port)
    }

    pub fn keep_port(&self, url: &Url) -> Result<()> {
        Ok(std::fs::write(self.project.data.join(PORT_FILE), url.port().unwrap_or_default().to_string())?)
    }

    fn write(&self, source: &str) -> Result<()> {
        let path = &self.project.config_path;
        std::fs::write(path, source).with_context(|| format!("cannot write {}", path.display()))
    }
}
