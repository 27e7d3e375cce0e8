//! Which text gets links: what a backend or the configuration wrote, and never what a model did.

use super::{Part, Reply, Span};
use crate::common::links;

impl Reply {
    /// Makes a link of each web address in its sentences.
    pub fn linked(mut self) -> Self {
        for part in &mut self.parts {
            if let Part::Text(spans) | Part::Note(spans) = part {
                *spans = std::mem::take(spans).into_iter().flat_map(Span::linked).collect();
            }
        }
        self
    }
}

impl Span {
    /// Text as its links and what lies between them.
    pub fn linked(self) -> Vec<Self> {
        let Self::Text(text) = self else { return vec![self] };
        let (mut spans, mut done) = (Vec::new(), 0);
        for link in links::find(&text) {
            spans.extend((done < link.start).then(|| text[done..link.start].into()));
            done = link.end;
            spans.push(Self::Link(text[link].to_owned()));
        }
        spans.extend((done < text.len()).then(|| text[done..].into()));
        spans
    }
}
