//! Secrets in a table of text, known by the heading of their column: CSV, TSV, and what `psql` or `kubectl` prints.

use super::Span;
use super::names::{Half, Label};
use super::values::Setting;

/// Between the columns of a table that is laid out with spaces.
const GAP: &str = "  ";
/// The first of these that a heading holds is its separator.
const SEPARATORS: [&str; 5] = ["\t", "|", ",", ";", GAP];
const MAX_HEADING_BYTES: usize = 80;

struct Table {
    separator: &'static str,
    columns: Vec<Column>,
}

struct Column {
    label: Option<Label>,
    half: Option<Half>,
}

/// The cells of one row, without their quotes or padding.
struct Row {
    cells: Vec<Span>,
    /// Where the next row starts. A quoted cell may hold line breaks.
    next: usize,
}

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    let (mut table, mut follows_blank) = (None::<Table>, false);
    while start < text.len() {
        let line = text[start..].split_inclusive('\n').next().unwrap_or_default();
        let after_line = start + line.len();
        if line.bytes().all(|byte| b" \t\r\n-+=|:".contains(&byte)) {
            (start, follows_blank) = (after_line, line.trim().is_empty());
            continue;
        }
        let row = table
            .as_ref()
            .filter(|table| line.trim_start_matches(' ').contains(table.separator) || line.starts_with('"'));
        let row = row.map(|table| (table, Row::at(text, start, table.separator)));
        // Within a table, a cell that says "password" is data and starts no other.
        let fits = row.as_ref().is_some_and(|(table, row)| row.cells.len() == table.columns.len());
        let is_last = after_line == text.len();
        let headed = (!is_last && (!fits || follows_blank)).then(|| Table::headed_by(line)).flatten();
        (start, follows_blank) = (after_line, false);
        let Some((current, row)) = row else {
            table = headed;
            continue;
        };
        spans.extend(current.secrets(text, &row));
        start = row.next;
        table = headed.filter(|other| other.is_telling() && start == after_line).or(table);
    }
}

impl Table {
    fn headed_by(line: &str) -> Option<Self> {
        let is_plain = |byte: u8| {
            byte.is_ascii_alphanumeric() || !byte.is_ascii() || b" \t\r\n_-./#()\",;|%*?'&+@!".contains(&byte)
        };
        if !line.bytes().all(is_plain) {
            return None;
        }
        let separator = SEPARATORS.into_iter().find(|separator| line.trim().contains(separator))?;
        let column = |(position, cell): (usize, Span)| {
            let heading = &line[cell];
            // A year may head a column, but a line that starts with a number is a row.
            let is_a_name =
                heading.len() <= MAX_HEADING_BYTES && (position > 0 || heading.parse::<f64>().is_err());
            is_a_name.then(|| Column { label: Label::of(heading), half: Half::of(heading) })
        };
        let columns =
            Row::at(line, 0, separator).cells.into_iter().enumerate().map(column).collect::<Option<_>>()?;
        let table = Self { separator, columns };
        let is_prose = [",", ";"].contains(&separator) && line.contains(&format!("{separator} "));
        (!is_prose || table.is_telling()).then_some(table)
    }

    fn is_telling(&self) -> bool {
        self.columns.iter().any(|column| column.label.is_some() || column.half == Some(Half::Value))
    }

    /// A cell is labelled by its heading or, under one such as `value`, by the row's `name`.
    fn secrets(&self, text: &str, row: &Row) -> Vec<Span> {
        // Among spaces an empty cell leaves no mark, so a short row is also matched from its end.
        let is_short = self.separator == GAP && row.cells.len() < self.columns.len();
        let from_end = self.columns.iter().rev().zip(row.cells.iter().rev()).filter(|_| is_short);
        let cells = || self.columns.iter().zip(&row.cells).chain(from_end.clone());
        let names = cells().filter(|(column, _)| column.half == Some(Half::Name));
        let named = names.filter_map(|(_, cell)| Label::of(&text[cell.clone()])).max();
        // Where a cell may have slipped into the next column, it must also look like a secret.
        let is_exact = self.separator != GAP && row.cells.len() == self.columns.len();
        let setting = if is_exact { Setting::Assigned } else { Setting::Flag };
        let is_secret = |(column, cell): &(&Column, &Span)| {
            let label = column.label.max(named.filter(|_| column.half == Some(Half::Value)));
            label.is_some_and(|label| label.covers(&text[(*cell).clone()], setting))
        };
        cells().filter(is_secret).map(|(_, cell)| cell.clone()).collect()
    }
}

impl Row {
    fn at(text: &str, mut start: usize, separator: &str) -> Self {
        let mut cells = Vec::new();
        loop {
            start = text.len() - text[start..].trim_start_matches(' ').len();
            let closing = closing_quote(text, start);
            let from = closing.unwrap_or(start);
            let ends_cell = |at: &usize| {
                text.as_bytes()[*at] == b'\n' || text.as_bytes()[*at..].starts_with(separator.as_bytes())
            };
            let end = (from..text.len()).find(ends_cell).unwrap_or(text.len());
            let cell = closing
                .map_or(start..start + text[start..end].trim_end().len(), |closing| start + 1..closing);
            let is_last = !text[end..].starts_with(separator);
            // Padding at the end of a line is no cell.
            cells.extend((separator != GAP || !cell.is_empty()).then_some(cell));
            if is_last {
                return Self { cells, next: text.len().min(end + 1) };
            }
            start = end + separator.len();
        }
    }
}

/// Where the quotes that open at `start` close. Two in a row stand for one.
fn closing_quote(text: &str, start: usize) -> Option<usize> {
    let mut rest = text[start..].strip_prefix('"')?;
    loop {
        rest = &rest[rest.find('"')?..];
        match rest.strip_prefix("\"\"") {
            Some(after) => rest = after,
            None => return Some(text.len() - rest.len()),
        }
    }
}
