//! Rows under headings: aligned for people, and as CSV for spreadsheets.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::common::text::{bare, join, spreadsheet_text};

/// A wider cell pushes the rest of its own row, and does not pad every other row.
const MAX_PADDED_WIDTH: usize = 200;
const GAP: &str = "  ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.headings).chain(&self.rows)
    }

    /// The first rows, with no cell wider than `width`.
    pub(super) fn start(&self, rows: usize, width: usize) -> Self {
        let narrowed = |row: &Vec<String>| row.iter().map(|cell| narrow(cell, width)).collect();
        Self { headings: self.headings.clone(), rows: self.rows.iter().take(rows).map(narrowed).collect() }
    }

    pub fn to_csv(&self) -> String {
        let cell = |text: &String| match serde_json::from_str::<serde_json::Number>(text) {
            Ok(_) => text.clone(),
            Err(_) => spreadsheet_text(text),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in self.lines() {
            writer.write_record(row.iter().map(cell)).expect("every row has a cell for each heading");
        }
        let text = String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned();
        // Excel reads UTF-8 only after a byte-order mark.
        if text.is_ascii() { text } else { format!("\u{feff}{text}") }
    }
}

impl std::fmt::Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines: Vec<Vec<_>> =
            self.lines().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
        let width_of = |column: usize| {
            let widths = lines.iter().filter_map(|row| row.get(column)).map(|cell| cell.width());
            widths.max().unwrap_or(0).min(MAX_PADDED_WIDTH)
        };
        let widths: Vec<_> = (0..self.headings.len()).map(width_of).collect();
        let line = |row: &Vec<String>| {
            let padded = |(cell, width): (&String, &usize)| {
                cell.clone() + &" ".repeat(width.saturating_sub(cell.width()))
            };
            join(row.iter().zip(&widths).map(padded), GAP).trim_end().to_owned()
        };
        f.write_str(&join(lines.iter().map(line), "\n"))
    }
}

/// A value as a cell: a list as `a, b` and an object as `key=value, …`.
pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) => join(items.iter().map(bare), ", "),
        Value::Object(fields) => {
            join(fields.iter().map(|(key, field)| format!("{key}={}", bare(field))), ", ")
        }
        scalar => bare(scalar),
    }
}

/// No cell can start a row of its own, or turn the rest of its row around.
pub fn one_line(text: &str) -> String {
    let breaks_row =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace("\r\n", " ").replace(breaks_row, " ")
}

/// At most `width` columns of a terminal, the last of which is `…` when something was cut.
fn narrow(text: &str, width: usize) -> String {
    // Marks that take no room count too, so that they cannot fill a message.
    let ends = text.char_indices().map(|(at, character)| at + character.len_utf8()).take(2 * width);
    let fits = |end: &usize| text[..*end].width() + usize::from(*end < text.len()) <= width;
    match ends.filter(fits).last().unwrap_or(0) {
        end if end == text.len() => text.to_owned(),
        end => format!("{}…", &text[..end]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn table(cells: &[&str]) -> Table {
        let rows = cells.iter().map(|cell| vec![cell.to_string(), "|".into()]).collect();
        Table { headings: vec!["A".into(), "|".into()], rows }
    }

    #[test]
    fn a_spreadsheet_runs_no_cell_and_keeps_numbers() {
        let csv = table(&["=1+1", " @SUM(A1)", "-2.5", "-2+3", "a,\"b\"\nc", "é"]).to_csv();
        assert_eq!(csv, "\u{feff}A,|\n'=1+1,|\n' @SUM(A1),|\n-2.5,|\n'-2+3,|\n\"a,\"\"b\"\"\nc\",|\né,|\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn columns_line_up_whatever_the_cells_hold(cells in prop::collection::vec("([a é字Ａ🚀\n\t\u{202e}]|e\u{301}){0,30}", 1..5)) {
            let table = table(&cells.iter().map(String::as_str).collect::<Vec<_>>());
            for text in [table.to_string(), table.start(5, 10).to_string()] {
                let widths: Vec<_> = text.split('\n').map(UnicodeWidthStr::width).collect();
                prop_assert_eq!(&widths, &vec![widths[0]; cells.len() + 1]);
            }
            prop_assert!(table.start(5, 10).rows.iter().all(|row| row[0].width() <= 10));
        }
    }
}
