//! What `eval` and `replay` found, for the terminal and as one page of HTML.

mod share;

use std::path::Path;

use anyhow::{Context, Result};
use console::{Alignment, measure_text_width, pad_str};
use jiff::Timestamp;
use serde::Serialize;
use usher_adapters::trial::Cost;
use usher_core::common::ids::Fingerprint;
use usher_core::common::text::join;

pub use share::Share;

use crate::output::{inert, say};

/// The most rows in a table of single decisions.
pub const MAX_LISTED: usize = 500;

#[derive(Default, Serialize)]
pub struct Report {
    title: String,
    subject: String,
    /// What qualifies the figures, such as an outage.
    pub notes: Vec<String>,
    pub charts: Vec<Chart>,
    pub summary: Vec<Table>,
    /// Tables that only the page has.
    pub details: Vec<Table>,
}

#[derive(Serialize)]
pub struct Table {
    title: String,
    head: Vec<String>,
    rows: Vec<Vec<String>>,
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

    /// Prints the summary and writes the page. With `json`, standard output is taken.
    pub fn publish(&self, path: &Path, json: bool) -> Result<()> {
        let print = |text: String| {
            if !json {
                return say(text);
            }
            eprintln!("{}", inert(&text));
            Ok(())
        };
        // First, so that the page is there even if the terminal's reader has gone.
        let written = self.write_page(path);
        let tables = self.summary.iter().filter(|table| !table.rows.is_empty());
        print(format!("{}\n{}\n\n{}\n", self.title, self.subject, join(tables, "\n\n")))?;
        written?;
        Ok(print(format!("Report: {}", path.display()))?)
    }

    fn write_page(&self, path: &Path) -> Result<()> {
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

impl std::fmt::Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let has_head = self.head.iter().any(|name| !name.is_empty());
        let rows = || has_head.then_some(&self.head).into_iter().chain(&self.rows);
        let width =
            |at: usize| rows().filter_map(|row| row.get(at)).map(|cell| measure_text_width(cell)).max();
        let widths: Vec<_> = (0..self.head.len()).map(|at| width(at).unwrap_or_default()).collect();
        f.write_str(&self.title)?;
        rows().try_for_each(|row| {
            let cells =
                row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
            write!(f, "\n  {}", join(cells, "  ").trim_end())
        })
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
