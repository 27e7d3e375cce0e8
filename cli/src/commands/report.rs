//! Prints the report of `usher eval` or `usher replay`.

use std::path::Path;

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str};
use usher_core::common::text::join;
use usher_eval::report::{Report, Table};

use crate::output::{inert, say};

/// Prints the summary and writes the page. With `json`, standard output is taken.
pub fn publish(report: &Report, path: &Path, json: bool) -> Result<()> {
    let print = |text: String| {
        if !json {
            return say(text);
        }
        eprintln!("{}", inert(&text));
        Ok(())
    };
    // First, so that the page is there even if the terminal's reader has gone.
    let written = report.write_page(path);
    let tables = report.summary.iter().filter(|table| !table.rows.is_empty()).map(aligned);
    print(format!("{}\n{}\n\n{}\n", report.title, report.subject, join(tables, "\n\n")))?;
    written?;
    Ok(print(format!("Report: {}", path.display()))?)
}

fn aligned(table: &Table) -> String {
    let has_head = table.head.iter().any(|name| !name.is_empty());
    let rows = || has_head.then_some(&table.head).into_iter().chain(&table.rows);
    let width = |at: usize| rows().filter_map(|row| row.get(at)).map(|cell| measure_text_width(cell)).max();
    let widths: Vec<_> = (0..table.head.len()).map(|at| width(at).unwrap_or_default()).collect();
    let lines = rows().map(|row| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
        format!("  {}", join(cells, "  ").trim_end())
    });
    join([table.title.clone()].into_iter().chain(lines), "\n")
}
