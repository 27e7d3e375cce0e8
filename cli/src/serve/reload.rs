//! A changed configuration or secret takes effect. One that cannot be read is reported, and the
//! last good one stays.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use usher_adapters::config_files::Watch;
use usher_adapters::services::Secrets;

use crate::local::Runner;
use crate::project::{Project, read_text};

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Gives a value once it has been seen twice in a row, since a file may be halfway through being
/// saved, and then not again until it changes.
struct Settled<T> {
    last_seen: Option<T>,
    last_given: Option<T>,
}

impl<T: Clone + PartialEq> Settled<T> {
    fn new() -> Self {
        Self { last_seen: None, last_given: None }
    }

    fn see(&mut self, value: T) -> Option<T> {
        let is_steady = self.last_seen.replace(value.clone()).as_ref() == Some(&value);
        (is_steady && self.last_given.replace(value.clone()).as_ref() != Some(&value)).then_some(value)
    }
}

/// SIGHUP reloads at once.
pub fn follow_configuration(project: Project, runner: Arc<Runner>) -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut hangups = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    #[cfg(windows)]
    let mut hangups = tokio::signal::windows::ctrl_break()?;
    let (mut files, mut settled) = (Watch::new(&project.config_path), Settled::new());
    Ok(async move {
        loop {
            let is_asked = tokio::time::timeout(LOOK_EVERY, hangups.recv()).await.is_ok();
            if settled.see(files.stamps()).is_some() || is_asked {
                let (project, runner) = (project.clone(), runner.clone());
                let _ = tokio::task::spawn_blocking(move || reload(&project, &runner)).await;
            }
        }
    })
}

fn reload(project: &Project, runner: &Runner) {
    match project.config() {
        Ok(config) if config.fingerprint == runner.door().config.fingerprint => {}
        Ok(config) => {
            runner.reload(config.clone());
            tracing::info!(config = %config.fingerprint, "the configuration was reloaded");
        }
        Err(error) => tracing::error!(problem = format!("{error:#}"), "the configuration was not reloaded"),
    }
}

/// Secrets come from the environment, then from a folder with a file for each, then from `.env`.
pub struct SecretFiles {
    pub project: Project,
    pub folder: Option<PathBuf>,
}

impl SecretFiles {
    /// Of two values under one name, the later counts.
    pub(super) fn read(&self) -> Result<Vec<(String, String)>> {
        let mut secrets = self.project.env_file()?;
        if let Some(folder) = &self.folder {
            let files = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            for file in files.with_context(|| format!("cannot read the folder {}", folder.display()))? {
                // Kubernetes keeps the real files in hidden folders, and links to them.
                let name = file.file_name().to_string_lossy().into_owned();
                if !name.starts_with('.') && file.path().is_file() {
                    secrets.extend(read_text(&file.path())?.map(|value| (name, value)));
                }
            }
        }
        secrets.extend(Secrets::environment());
        Ok(secrets)
    }

    pub(super) async fn follow(self, secrets: Arc<Secrets>) {
        let mut files = Settled::new();
        loop {
            match files.see(self.read().map_err(|error| format!("{error:#}"))) {
                Some(Ok(values)) => secrets.replace(values),
                Some(Err(problem)) => tracing::error!(problem, "the secrets were not reloaded"),
                None => {}
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
