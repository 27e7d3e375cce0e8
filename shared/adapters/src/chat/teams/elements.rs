//! The elements of an Adaptive Card. Text goes in a `TextRun`, which unlike a `TextBlock` reads no Markdown.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};
use usher_core::common::text::join;
use usher_core::reply::{Table, one_line};

/// A narrow column still holds a short word, and a wide one leaves room for the others.
const COLUMN_WIDTHS: (usize, usize) = (6, 40);
/// What fits across a card on a phone, and a SHA-256 digest, which fits on a desktop.
const NARROW_CHARS: usize = 28;
const WIDE_CHARS: usize = 64;

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    Bold,
    Code,
    /// An offer's line, all of which must be in sight even on a phone.
    Line,
}

/// A card lets a long word run off its edge, so zero-width spaces say where it may break. Shorter
/// words get none, since people copy them.
fn breakable(text: &str, style: Style) -> String {
    let longest = if let Style::Line = style { NARROW_CHARS } else { WIDE_CHARS };
    let broken = |word: &str| match word.trim_end_matches([' ', '\n']).chars().nth(longest) {
        None => word.to_owned(),
        Some(_) => {
            let characters: Vec<_> = word.chars().collect();
            join(characters.chunks(NARROW_CHARS / 2).map(String::from_iter), "\u{200b}")
        }
    };
    text.split_inclusive([' ', '\n']).map(broken).collect()
}

/// Even in a run, Teams would read `{{DATE(…)}}` or a mention. Neither is read across two runs.
pub fn runs(text: &str, style: Style) -> Vec<Value> {
    static LIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\{\{(?:date|time)|<at[ >]").expect("a constant pattern"));
    // A run of spaces would show as one, and those that start a line as none. The last may end a line.
    static COLLAPSING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)\n +|  +").expect("a constant pattern"));
    let kept = |spaces: &Captures| match spaces[0].strip_prefix(' ') {
        Some(others) => others.replace(' ', "\u{a0}") + " ",
        None => spaces[0].replace(' ', "\u{a0}"),
    };
    let text = breakable(&COLLAPSING.replace_all(text, kept), style);
    let mut from = 0;
    let ends = LIVE.find_iter(&text).map(|found| found.start() + 1).chain([text.len()]);
    let pieces = ends.map(|end| &text[std::mem::replace(&mut from, end)..end]);
    let run = |text: &str| match style {
        Style::Plain => json!({"type": "TextRun", "text": text}),
        Style::Bold => json!({"type": "TextRun", "text": text, "weight": "bolder"}),
        Style::Code | Style::Line => json!({"type": "TextRun", "text": text, "fontType": "monospace"}),
    };
    pieces.filter(|piece| !piece.is_empty()).map(run).collect()
}

pub fn link(address: &str) -> Vec<Value> {
    let mut pieces = runs(address, Style::Plain);
    for piece in &mut pieces {
        piece["selectAction"] = json!({"type": "Action.OpenUrl", "url": address});
    }
    pieces
}

/// Teams shows it in the reader's own zone.
pub fn time(time: jiff::Timestamp) -> Value {
    let time = time.strftime("%Y-%m-%dT%H:%M:%SZ");
    json!({"type": "TextRun", "text": format!("{{{{DATE({time}, SHORT)}}}} {{{{TIME({time})}}}}")})
}

pub fn paragraph(mut inlines: Vec<Value>) -> Value {
    if inlines.is_empty() {
        inlines = runs("\u{a0}", Style::Plain);
    }
    json!({"type": "RichTextBlock", "inlines": inlines})
}

pub fn block(text: &str, style: Style) -> Value {
    let indent = text.len() - text.trim_start_matches(' ').len();
    let text = "\u{a0}".repeat(indent) + &text[indent..];
    json!({"type": "Container", "style": "emphasis", "items": [paragraph(runs(&text, style))]})
}

pub fn grid(table: &Table) -> Value {
    let width = |column: usize| {
        let cells = table.rows.iter().chain([&table.headings]).filter_map(|row| row.get(column));
        let widest = cells.map(|cell| cell.chars().count()).max().unwrap_or_default();
        // The 2 is for the cell's padding.
        json!({"width": widest.clamp(COLUMN_WIDTHS.0, COLUMN_WIDTHS.1) + 2})
    };
    let row = |cells: &Vec<String>, style| {
        let cell =
            |text: &String| json!({"type": "TableCell", "items": [paragraph(runs(&one_line(text), style))]});
        json!({"type": "TableRow", "cells": cells.iter().map(cell).collect::<Value>()})
    };
    let rows = table.rows.iter().map(|cells| row(cells, Style::Plain));
    let rows = [row(&table.headings, Style::Bold)].into_iter().chain(rows);
    json!({
        "type": "Table", "showGridLines": false,
        "columns": (0..table.headings.len()).map(width).collect::<Value>(),
        "rows": rows.collect::<Value>(),
    })
}
