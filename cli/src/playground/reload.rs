//! A saved configuration takes effect. One that has errors is reported, and the last good one stays.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use usher_adapters::config_files::Watch;
use usher_core::common::redact::redact;
use usher_core::config::{Config, Severity, Sources};

use super::{Playground, Preparation};

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// What was found when the file was last read, and how far the model is.
#[derive(Clone, Default)]
pub struct Check {
    pub revision: u64,
    pub notices: Vec<Notice>,
    pub preparation: Option<Preparation>,
}

#[derive(Clone, Serialize)]
pub struct Notice {
    severity: Severity,
    text: String,
}

impl Playground {
    pub async fn follow_configuration(self: Arc<Self>) {
        let mut files = Watch::new(&self.project.config_path);
        let (mut last_seen, mut last_read) = (None, None);
        loop {
            let seen = Some(files.stamps());
            // An editor may be halfway through saving, so the files must look the same twice.
            if std::mem::replace(&mut last_seen, seen.clone()) == seen && last_read != seen {
                last_read = seen;
                let playground = self.clone();
                let _ = tokio::task::spawn_blocking(move || playground.read_configuration()).await;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    fn read_configuration(&self) {
        let notices = match self.project.sources() {
            Ok(sources) => self.reload(&sources),
            Err(error) => vec![Notice { severity: Severity::Error, text: format!("{error:#}") }],
        };
        for notice in notices.iter().filter(|notice| notice.severity == Severity::Error) {
            tracing::error!(problem = notice.text, "the configuration was not reloaded");
        }
        self.last_check.send_modify(|check| (check.revision, check.notices) = (check.revision + 1, notices));
    }

    fn reload(&self, sources: &Sources) -> Vec<Notice> {
        let runner = &self.chat.runner;
        let problems = match Config::check_sources(sources) {
            Ok((config, warnings)) if config.fingerprint != runner.door().config.fingerprint => {
                tracing::info!(config = %config.fingerprint, "the configuration was reloaded");
                runner.reload(Arc::new(config));
                warnings
            }
            Ok((_, problems)) | Err(problems) => problems,
        };
        let notices = problems.iter().map(|problem| Notice {
            severity: problem.severity,
            text: redact(&format!("{}, {problem}", problem.file)).into_owned(),
        });
        notices.collect()
    }
}
