//! A configuration file, with the `.env` and the data folder that belong to it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use miette::{GraphicalReportHandler, LabeledSpan, MietteDiagnostic, NamedSource};
use usher_adapters::services::{Aws, Secrets, Services, TokenFiles};
use usher_core::common::limits::MAX_CONFIG_BYTES;
use usher_core::common::redact::redact;
use usher_core::config::{Config, Diagnostic, Severity};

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

    pub fn source(&self) -> Result<String> {
        let path = self.config_path.display();
        read_text(&self.config_path)?.ok_or_else(|| {
            UsageError(format!("there is no {path}; run `usher init`, or name one with --config")).into()
        })
    }

    /// The configuration, with every check of `usher check` made.
    pub fn config(&self) -> Result<Arc<Config>> {
        let source = self.source()?;
        let (config, _warnings) =
            Config::check(&source).map_err(|problems| UsageError(self.explain(&problems, &source)))?;
        Ok(Arc::new(config))
    }

    /// Each problem with its file, its line and its fix.
    pub fn explain(&self, problems: &[Diagnostic], source: &str) -> String {
        let path = self.config_path.display().to_string();
        let handler = GraphicalReportHandler::new().with_wrap_lines(false).with_context_lines(0);
        let mut text = String::new();
        let (quoted, listed) = problems.split_at(problems.len().min(QUOTED_PROBLEMS));
        for Diagnostic { severity, line, span, message, fix } in quoted {
            let severity = if *severity == Severity::Error {
                miette::Severity::Error
            } else {
                miette::Severity::Warning
            };
            let diagnostic = MietteDiagnostic::new(format!("{path}:{line}: {message}"))
                .with_help(fix)
                .with_severity(severity);
            let report = miette::Report::new(diagnostic.with_label(LabeledSpan::underline(span.clone())));
            let _ = handler.render_report(
                &mut text,
                report.with_source_code(NamedSource::new(&path, source.to_owned())).as_ref(),
            );
        }
        for Diagnostic { line, message, fix, .. } in listed {
            text.push_str(&format!("{path}:{line}: {message} ({fix})\n"));
        }
        redact(text.trim_end()).into_owned()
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
        let token_files = TokenFiles {
            folder: self.config_path.with_file_name(""),
            private: vec![self.env_path(), self.data.clone(), self.config_path.with_file_name(".usher")],
        };
        Ok(Services { token_files, ..Services::new(secrets, Aws::default()) })
    }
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

/// A UTF-8 file without its byte-order mark, or nothing when it does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_CONFIG_BYTES as u64) {
        return Err(UsageError(format!(
            "{} is over the limit of {} MiB",
            path.display(),
            MAX_CONFIG_BYTES >> 20
        ))
        .into());
    }
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(UsageError(format!("{} is not UTF-8; save it as that", path.display())).into())
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}
