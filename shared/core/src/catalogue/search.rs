//! Ranks commands against a request, with BM25.

use bm25::{DefaultTokenizer, SearchEngine, SearchEngineBuilder};

use super::Command;
use crate::text::join;

pub struct Index(SearchEngine<u32>);

impl Index {
    pub fn of<'a>(commands: impl Iterator<Item = &'a Command>) -> Self {
        Self(
            SearchEngineBuilder::<u32>::with_tokenizer_and_corpus(
                DefaultTokenizer::default(),
                commands.map(document),
            )
            .build(),
        )
    }

    /// Positions in the catalogue. Ties keep its order, so that one request gives one prompt.
    pub fn ranked(&self, query: &str) -> Vec<usize> {
        let mut hits = self.0.search(&spaced(query), None);
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
        hits.into_iter().map(|hit| hit.document.id as usize).collect()
    }
}

/// The name counts twice: it says most about a command in the fewest words.
fn document(command: &Command) -> String {
    let required = command.params.iter().filter(|param| param.required);
    let params = join(required.map(|param| format!("{} {}", param.name, param.choices().join(" "))), " ");
    spaced(&format!("{0} {0} {1} {params}", command.name, command.description))
}

fn spaced(text: &str) -> String {
    text.replace(['_', '.', ':'], " ")
}
