//! An investigation's suggestions, while their names are looked up in their parameters' `values`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalogue::{Bind, Catalogue, Effect};
use crate::decide::{Cache, Listed, Listing, names};
use crate::log::Entry;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Suggestions(Vec<Suggestion>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Suggestion {
    line: String,
    effect: Effect,
    /// Each list that is yet to be read, with the names that must be in it.
    unchecked: Vec<(Listing, Vec<Value>)>,
}

impl Suggestions {
    /// Leaves out a line whose lists cannot be named, or are more than the request may still read.
    pub fn of(
        lines: impl IntoIterator<Item = (String, Bind)>,
        catalogue: &Catalogue,
        mut lists_left: usize,
    ) -> Self {
        let suggestion = |(line, bind): (String, Bind)| {
            let command = catalogue.command(&bind.command)?;
            let mut unchecked = Vec::new();
            for param in &command.params {
                let given = param.value_to_check(&bind.input);
                let Some((source, given)) = param.values.as_ref().zip(given) else { continue };
                let bind = source.bind(catalogue, command, &bind.input).ok()?;
                unchecked.push((
                    Listing { bind, pick: Some(source.pick.clone()), cache: Cache::Bypassed },
                    names::items(given),
                ));
            }
            lists_left = lists_left.checked_sub(unchecked.len())?;
            Some(Suggestion { line, effect: command.stakes.effect, unchecked })
        };
        Self(lines.into_iter().filter_map(suggestion).collect())
    }

    pub fn next_listing(&self) -> Option<&Listing> {
        self.0.iter().flat_map(|suggestion| &suggestion.unchecked).map(|(listing, _)| listing).next()
    }

    /// Drops each suggestion that names something which is not in the list, and returns what to record.
    pub fn take(&mut self, listed: Listed) -> Option<Entry> {
        let listing = self.next_listing()?.clone();
        let mut said = Vec::new();
        self.0.retain_mut(|Suggestion { effect, unchecked, .. }| {
            let given: Vec<_> = unchecked
                .extract_if(.., |(other, _)| *other == listing)
                .flat_map(|(_, names)| names)
                .collect();
            said.extend(given.clone());
            given.iter().all(|name| match &listed {
                Listed::Fresh(known) | Listed::Cached(known) => names::matching(name, known).is_some(),
                // As for a typed line, a read goes ahead, since its backend will say what is wrong.
                Listed::Failed(_) => *effect == Effect::Read,
                Listed::Skipped => true,
            })
        });
        listing.record(&listed, &said)
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.iter().map(|suggestion| suggestion.line.clone()).collect()
    }
}
