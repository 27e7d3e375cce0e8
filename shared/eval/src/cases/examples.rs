//! Sentences that people confirmed or cancelled, proposed as their commands' `examples` and `counterexamples`.

use std::collections::BTreeMap;

use serde::Serialize;
use usher_core::catalogue::Catalogue;
use usher_core::common::limits::MAX_EXAMPLE_CHARS;
use usher_core::request::{How, Verb};

use crate::replay::Recorded;

/// Of each kind, for one command. The newest are kept.
const PROPOSED: usize = 5;

#[derive(Default)]
pub struct Examples(BTreeMap<String, Sentences>);

#[derive(Default, Serialize)]
struct Sentences {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    examples: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    counterexamples: Vec<String>,
}

impl Examples {
    /// Only a sentence that opens its conversation means the same without it.
    pub(super) fn consider(&mut self, recorded: &Recorded) {
        let Recorded { brief, decided, .. } = *recorded;
        let sentence = brief.own_request();
        let stands_alone = brief.context.turns.is_empty() && sentence.chars().count() <= MAX_EXAMPLE_CHARS;
        let command = decided.command.as_ref().filter(|_| stands_alone && decided.how == Some(How::Inferred));
        let Some((command, click)) = command.zip(recorded.click()) else { return };
        let known = self.0.entry(command.clone()).or_default();
        // A sentence that was once confirmed is right, whatever made someone cancel it another time.
        if !known.examples.contains(&sentence) {
            known.counterexamples.retain(|other| *other != sentence);
            let kind = if click == Verb::Run { &mut known.examples } else { &mut known.counterexamples };
            kind.push(sentence);
            kind.drain(..kind.len().saturating_sub(PROPOSED));
        }
    }

    /// As TOML, without what the catalogue has already. Nothing if none is left.
    pub fn to_toml(mut self, catalogue: &Catalogue) -> Option<String> {
        self.0.retain(|name, sentences| {
            let Some(command) = catalogue.named(name) else { return false };
            let is_new =
                |it: &String| !command.examples.contains(it) && !command.counterexamples.contains(it);
            sentences.examples.retain(is_new);
            sentences.counterexamples.retain(is_new);
            sentences.examples.len() + sentences.counterexamples.len() > 0
        });
        let tables = Some(self.0).filter(|tables| !tables.is_empty())?;
        toml::to_string(&BTreeMap::from([("commands", tables)])).ok()
    }
}
