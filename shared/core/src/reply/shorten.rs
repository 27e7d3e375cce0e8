//! Fits a reply into a chat message.

use super::{File, Part, Reply, Span, spans};
use crate::common::limits::{PREVIEW_CHARS, PREVIEW_LINES};
use crate::common::text::{clip, join};

impl Reply {
    /// For chat: a part that is too long becomes a preview and a count, and goes whole into the file.
    pub fn shortened(mut self) -> Self {
        for part in std::mem::take(&mut self.parts) {
            let whole = part.to_string();
            let (lines, chars) = (whole.lines().count(), whole.chars().count());
            if self.buttons.is_some() || (lines <= PREVIEW_LINES && chars <= PREVIEW_CHARS) {
                self.parts.push(part);
                continue;
            }
            let preview = clip(&join(whole.split('\n').take(PREVIEW_LINES), "\n"), PREVIEW_CHARS);
            let shown = match preview.lines().count() {
                shown if shown < lines => format!("{shown} of {lines} lines"),
                _ => format!("{} of {chars} characters", preview.chars().count()),
            };
            self.parts.push(match part {
                Part::Block(_) => Part::Block(preview),
                Part::Text(spans) | Part::Note(spans) => Part::Text(start_of(spans, &preview)),
            });
            self.parts.push(Part::Note(spans![format!("Shortened to {shown}; the file has more.")]));
            self.file.get_or_insert(File::text("result", whole));
        }
        self
    }
}

/// The spans that make up `preview`. One that it cuts becomes text, so no link leads to half an address.
fn start_of(spans: Vec<Span>, mut preview: &str) -> Vec<Span> {
    let is_whole = |span: &Span| preview.strip_prefix(&span.to_string()).map(|rest| preview = rest).is_some();
    let mut kept: Vec<_> = spans.into_iter().take_while(is_whole).collect();
    kept.extend((!preview.is_empty()).then(|| preview.into()));
    kept
}
