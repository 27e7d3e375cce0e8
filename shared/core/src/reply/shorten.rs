//! Fits a reply into a chat message.

use super::table::Table;
use super::{Buttons, File, Part, Reply, Span, spans};
use crate::common::limits::PREVIEW_LINES;
use crate::common::text::{clip, join};
use crate::request::{Abilities, Surface, Tables};

/// A wider cell would wrap its row in a chat window.
const PREVIEW_CELL_WIDTH: usize = 80;

/// A part that is too long.
struct Cut {
    preview: Part,
    /// Such as `30 of 200 lines`.
    shown: String,
    whole: File,
}

impl Reply {
    /// For chat: a part that is too long becomes a preview and a count, and goes whole into the file.
    pub fn shortened(mut self, surface: Surface) -> Self {
        let Some(&Abilities { tables, part_chars, .. }) = surface.abilities() else { return self };
        let table_chars = if let Tables::Text(chars) = tables { chars } else { part_chars };
        let cut = |part: &Part| match part {
            _ if matches!(self.buttons, Some(Buttons::Offer { .. })) => None,
            Part::Table(table) => cut_table(table, table_chars),
            Part::Chart(_) => None,
            Part::Text(_) | Part::Block(_) | Part::Note(_) => cut_text(part, part_chars),
        };
        let cuts: Vec<_> = self.parts.iter().map(cut).collect();
        // A reply has one file. It takes all of the text when several parts need it.
        let ending = if self.file.is_none() { "; the file has more." } else { "." };
        if self.file.is_none() && cuts.iter().flatten().count() > 1 {
            self.file = Some(File::text("result", self.to_string()));
        }
        for (part, cut) in std::mem::take(&mut self.parts).into_iter().zip(cuts) {
            match (part, cut) {
                (_, Some(Cut { preview, shown, whole })) => {
                    self.parts.extend([preview, Part::Note(spans![format!("Shortened to {shown}{ending}")])]);
                    self.file.get_or_insert(whole);
                }
                (part, None) => self.parts.push(part),
            }
        }
        for part in &mut self.parts {
            if let (Part::Table(table), Tables::Text(_)) = (&*part, tables) {
                *part = Part::Block(table.to_string());
            }
        }
        self
    }
}

fn cut_table(table: &Table, max_chars: usize) -> Option<Cut> {
    let mut start = table.start(PREVIEW_LINES - 1, PREVIEW_CELL_WIDTH);
    while start.rows.len() > 1 && start.to_string().chars().count() > max_chars {
        start.rows.pop();
    }
    let text = start.to_string();
    let preview = clip(&text, max_chars);
    let shown = match start.rows.len() {
        shown if shown < table.rows.len() => format!("{shown} of {} rows", table.rows.len()),
        _ if start != *table || preview != text => "fit the window".to_owned(),
        _ => return None,
    };
    let preview = if preview == text { Part::Table(start) } else { Part::Block(preview) };
    Some(Cut { preview, shown, whole: File::csv("result", table.to_csv()) })
}

fn cut_text(part: &Part, max_chars: usize) -> Option<Cut> {
    let whole = part.to_string();
    let (lines, chars) = (whole.lines().count(), whole.chars().count());
    if lines <= PREVIEW_LINES && chars <= max_chars {
        return None;
    }
    let preview = clip(&join(whole.split('\n').take(PREVIEW_LINES), "\n"), max_chars);
    let shown = match preview.lines().count() {
        shown if shown < lines => format!("{shown} of {lines} lines"),
        _ => format!("{} of {chars} characters", preview.chars().count()),
    };
    let preview = match part {
        Part::Text(spans) | Part::Note(spans) => Part::Text(start_of(spans, &preview)),
        Part::Block(_) | Part::Table(_) | Part::Chart(_) => Part::Block(preview),
    };
    Some(Cut { preview, shown, whole: File::text("result", whole) })
}

/// The spans that make up `preview`. One that it cuts becomes text, so no link leads to half an address.
fn start_of(spans: &[Span], mut preview: &str) -> Vec<Span> {
    let is_whole =
        |span: &&Span| preview.strip_prefix(&span.to_string()).map(|rest| preview = rest).is_some();
    let mut kept: Vec<_> = spans.iter().take_while(is_whole).cloned().collect();
    kept.extend((!preview.is_empty()).then(|| preview.into()));
    kept
}
