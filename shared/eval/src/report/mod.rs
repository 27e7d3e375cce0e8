//! What `eval` and `replay` found, as tables and charts, and as one page of HTML.

pub mod replay;
mod share;

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;
use usher_core::common::ids::Fingerprint;

pub use share::Share;

use crate::Cost;

/// The most rows in a table of single decisions.
pub const MAX_LISTED: usize = 500;

#[derive(Default, Serialize)]
pub struct Report {
    pub title: String,
    pub subject: String,
    /// What qualifies the figures, such as an outage.
    pub notes: Vec<String>,
    pub charts: Vec<Chart>,
    pub summary: Vec<Table>,
    /// Tables that only the page has.
    pub details: Vec<Table>,
}

#[derive(Serialize)]
pub struct Table {
    pub title: String,
    pub head: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Serialize)]
pub struct Chart {
    title: &'static str,
    bars: Vec<Bar>,
}

/// The bars of one chart have the same parts, which make its legend.
#[derive(Serialize)]
pub struct Bar {
    name: String,
    parts: Vec<(&'static str, Hue, u64)>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Hue {
    Good,
    Calm,
    Doubtful,
    Bad,
    Absent,
}

impl Report {
    pub fn new(title: &str, model: &str, config: &Fingerprint, at: Timestamp) -> Self {
        let subject = format!("Model {model}, configuration {config}, {}", at.strftime("%F %R UTC"));
        Self { title: title.to_owned(), subject, ..Self::default() }
    }

    pub fn write_page(&self, path: &Path) -> Result<()> {
        // The name's ending turns on the escaping of every value.
        let page = minijinja::Environment::new().render_named_str(
            "page.html",
            include_str!("page.html"),
            minijinja::value::Serde(self),
        )?;
        path.parent().map(create_private_folder).transpose()?;
        std::fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// What is written here holds people's messages.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot create {}", path.display()))
}

impl Table {
    pub fn new<'a>(
        title: &str,
        head: impl IntoIterator<Item = &'a str>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let head = head.into_iter().map(str::to_owned).collect();
        Self { title: title.to_owned(), head, rows: rows.into_iter().collect() }
    }

    /// Says so when the rows are only some of `total`.
    pub fn out_of(mut self, total: u64) -> Self {
        if total > self.rows.len() as u64 {
            self.title = format!("{} ({} of {total})", self.title, self.rows.len());
        }
        self
    }
}

impl Chart {
    pub fn new(title: &'static str, bars: impl IntoIterator<Item = Bar>) -> Self {
        let has_any = |bar: &Bar| bar.parts.iter().any(|(.., count)| *count > 0);
        Self { title, bars: bars.into_iter().filter(has_any).collect() }
    }
}

impl Bar {
    pub fn new(name: &str, parts: impl Into<Vec<(&'static str, Hue, u64)>>) -> Self {
        Self { name: name.to_owned(), parts: parts.into() }
    }
}

pub fn cost_rows(cost: &Cost) -> Vec<(&'static str, String)> {
    vec![
        ("Model calls", cost.calls.to_string()),
        ("Prompt tokens", cost.input_tokens.to_string()),
        ("Output tokens", cost.output_tokens.to_string()),
        (
            "Prompt tokens that were cached",
            Share { count: cost.cached_tokens, of: cost.input_tokens }.percent(),
        ),
    ]
}

/// Empty when there is nothing to divide by.
pub fn ratio(total: u64, over: u64) -> String {
    if over == 0 { String::new() } else { format!("{:.2}", total as f64 / over as f64) }
}
