//! A configuration file, with the `.env` and the data folder that belong to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use miette::{GraphicalReportHandler, LabeledSpan, MietteDiagnostic, NamedSource};
use usher_adapters::config_files::{self, ReadError};
use usher_adapters::services::{Aws, Secrets, Services, TokenFiles};
use usher_core::common::redact::redact;
use usher_core::config::{Config, Diagnostic, Severity, Sources};

use crate::local::database::FILE;
use crate::output::UsageError;

/// Quoting a line means reading the file up to it, so further problems get one line each.
const QUOTED_PROBLEMS: usize = 20;

#[derive(Clone, Debug)]
pub struct Project {
    pub config_path: PathBuf,
    pub data: PathBuf,
}

impl Project {
    pub fn new(config_path: PathBuf, data: Option<PathBuf>) -> Self {
        let (usual, demo) = (config_path.with_file_name(".usher"), Self::demo_data(&config_path));
        // Where only the demo has run, its log is the one to read. A project never shares it.
        let has_only_a_demo = !config_path.exists() && !usual.join(FILE).exists() && demo.join(FILE).exists();
        Self { data: data.unwrap_or(if has_only_a_demo { demo } else { usual }), config_path }
    }

    /// Where `usher demo` keeps its configuration and its store.
    pub fn demo_data(config_path: &Path) -> PathBuf {
        config_path.with_file_name(".usher").join("demo")
    }

    pub fn env_path(&self) -> PathBuf {
        self.config_path.with_file_name(".env")
    }

    /// Holds the address of a running `usher dev`, so that runs started beside it report there.
    pub fn url_path(&self) -> PathBuf {
        self.data.join("url")
    }

    /// The file, and those that it includes.
    pub fn sources(&self) -> Result<Sources> {
        config_files::read_sources(&self.config_path).map_err(|error| match error {
            ReadError::Missing(_) => {
                UsageError(format!("{error}; run `usher init`, or name one with --config")).into()
            }
            other => unreadable(other),
        })
    }

    /// The configuration, with every check of `usher check` made.
    pub fn config(&self) -> Result<Arc<Config>> {
        let sources = self.sources()?;
        let (config, _warnings) =
            Config::check_sources(&sources).map_err(|problems| UsageError(explain(&problems, &sources)))?;
        Ok(Arc::new(config))
    }

    /// The same for a short-lived command. The checks that compile take most of a large catalogue's
    /// start, so the data folder notes which files have passed them under which build.
    pub fn config_checked_once(&self) -> Result<Arc<Config>> {
        let (note, build) = (self.data.join("checked"), this_build());
        let stamp = |config: &Config| build.as_ref().map(|build| format!("{} {build}\n", config.fingerprint));
        if let Ok(noted) = std::fs::read_to_string(&note)
            && let Ok(config) = Config::load_sources(&self.sources()?)
            && stamp(&config) == Some(noted)
        {
            return Ok(Arc::new(config));
        }
        let config = self.config()?;
        // Without the note, the next start only makes the checks again.
        let _ = stamp(&config).map(|stamp| std::fs::write(note, stamp));
        Ok(config)
    }

    /// What `.env` holds. An error names the line, and never quotes it.
    pub fn env_file(&self) -> Result<Vec<(String, String)>> {
        let path = self.env_path();
        let text = read_text(&path)?.unwrap_or_default();
        if let Some(line) = text.lines().position(would_be_altered) {
            let advice =
                "put a value that has a `$`, a `\\` or a quote in single quotes, and a `'` as `'\"'\"'`";
            return Err(UsageError(format!("{}:{}: {advice}", path.display(), line + 1)).into());
        }
        let unreadable = |error| {
            let start = if let dotenvy::Error::LineParse(start, _) = &error {
                start.lines().next().unwrap_or_default()
            } else {
                ""
            };
            let line = text.lines().position(|line| line.contains(start.trim())).unwrap_or_default() + 1;
            UsageError(format!(
                "{}:{line}: expected NAME=value, with quotes around a value that has spaces",
                path.display()
            ))
        };
        Ok(dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(unreadable)?)
    }

    /// Secrets come from the environment, and failing that from `.env`.
    pub fn services(&self) -> Result<Services> {
        let secrets = Secrets::fixed(self.env_file()?.into_iter().chain(Secrets::environment()));
        Ok(Services { token_files: self.token_files(), ..Services::new(secrets, Aws::default()) })
    }

    pub fn token_files(&self) -> TokenFiles {
        TokenFiles {
            folder: self.config_path.with_file_name(""),
            private: vec![self.env_path(), self.data.clone(), self.config_path.with_file_name(".usher")],
        }
    }
}

/// Differs for another build of this program, which may make other checks.
fn this_build() -> Option<String> {
    let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
    let modified = jiff::Timestamp::try_from(program.modified().ok()?).ok()?;
    Some(format!("{} {} {modified}", env!("CARGO_PKG_VERSION"), program.len()))
}

/// Outside single quotes the parser takes these characters for a variable, an escape or quoting, and changes the secret.
fn would_be_altered(line: &str) -> bool {
    let value = line
        .split_once('=')
        .filter(|_| !line.trim_start().starts_with('#'))
        .map_or("", |(_, value)| value.trim());
    match value.chars().next() {
        Some('\'' | '#') => false,
        Some('"') => value.contains('$'),
        _ => value.replace('\t', " ").split(" #").next().unwrap_or_default().contains(['$', '\\', '\'', '"']),
    }
}

/// Each problem with its file, its line and its fix.
pub fn explain(problems: &[Diagnostic], sources: &Sources) -> String {
    let handler = GraphicalReportHandler::new().with_wrap_lines(false).with_context_lines(0);
    let mut text = String::new();
    let (quoted, listed) = problems.split_at(problems.len().min(QUOTED_PROBLEMS));
    for Diagnostic { severity, file, line, span, message, fix } in quoted {
        let severity = match severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
        };
        let diagnostic =
            MietteDiagnostic::new(format!("{file}:{line}: {message}")).with_help(fix).with_severity(severity);
        let source = sources.files().iter().find(|source| source.path == *file).unwrap_or(sources.main());
        let report = miette::Report::new(diagnostic.with_label(LabeledSpan::underline(span.clone())))
            .with_source_code(NamedSource::new(file, source.text.clone()));
        let _ = handler.render_report(&mut text, report.as_ref());
    }
    for Diagnostic { file, line, message, fix, .. } in listed {
        text.push_str(&format!("{file}:{line}: {message} ({fix})\n"));
    }
    redact(text.trim_end()).into_owned()
}

/// A UTF-8 file without its byte-order mark, or nothing when it does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match config_files::read_text(path) {
        Err(ReadError::Missing(_)) => Ok(None),
        read => read.map(Some).map_err(unreadable),
    }
}

/// What the person can put right in the file is a usage error.
fn unreadable(error: ReadError) -> anyhow::Error {
    match error {
        ReadError::Unreadable(..) => error.into(),
        _ => UsageError(error.to_string()).into(),
    }
}
