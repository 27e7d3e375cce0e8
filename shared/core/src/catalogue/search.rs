//! Ranks commands against a request, with BM25, and chooses the shortlist of a large catalogue.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use bm25::{DefaultTokenizer, Embedder, EmbedderBuilder, Scorer, Tokenizer};
use indexmap::IndexMap;

use super::{Catalogue, Command};
use crate::common::limits::{MENU_EXAMPLES, SHORTLIST, WHOLE_MENU};
use crate::common::text::join;

/// What a shortlist may weigh. Accuracy falls with a prompt's length, whatever fills it.
const SHORTLIST_BYTES: usize = 10_000;
/// What is left for matches, however much the standing commands weigh.
const LEAST_MATCH_BYTES: usize = 3_000;
/// What a provider wraps each tool in.
const TOOL_BYTES: usize = 200;
/// Imported commands are wordy, so a few of them can outweigh a full menu of hand-written ones.
const WHOLE_MENU_BYTES: usize = 15_000;
const MAX_STANDING: usize = WHOLE_MENU * 3 / 4;
/// Each further command of one group counts this much less, so that no group fills the list.
const REPEAT_DISCOUNT: f32 = 0.9;
/// A weak match shares a word with the request by chance, and only draws the model away. So a match
/// needs this share of the best score, and this one of the best score of a standing command.
const SHARE_OF_BEST: f32 = 0.5;
const SHARE_OF_STANDING: f32 = 0.8;

impl Catalogue {
    /// Whether the operator sees a shortlist, and not every command.
    pub fn is_large(&self) -> bool {
        let (count, own) =
            (self.configured().count(), self.configured().filter(|command| !command.imported).count());
        // A shortlist that is drawn for the sake of imported commands must have room for all the others.
        let may_drop_imported = own < count && own <= MAX_STANDING;
        count > WHOLE_MENU
            || (may_drop_imported && self.configured().map(weight).sum::<usize>() > WHOLE_MENU_BYTES)
    }

    /// The commands whose names and descriptions match `query`, best first.
    pub fn search(&self, query: &str) -> impl Iterator<Item = &Command> + use<'_> {
        self.scored(query).into_iter().map(|(command, _)| command)
    }

    /// The standing commands, which keep the prompt's start the same, and then the best matches for the
    /// request and for the requester's `earlier` words that there is room for.
    pub fn shortlist(
        &self,
        request: &str,
        earlier: &str,
        is_listed: impl Fn(&Command) -> bool,
    ) -> Vec<&Command> {
        let mut chosen = self.standing();
        let mut room = SHORTLIST_BYTES
            .saturating_sub(chosen.iter().map(|command| weight(command)).sum())
            .max(LEAST_MATCH_BYTES);
        let ranked = |query| {
            let mut scored = self.scored(&without_values(query));
            scored.retain(|(command, _)| is_listed(command));
            scored
        };
        let (now, before) = (ranked(request), ranked(earlier));
        let least_now = least_score(&now, &chosen);
        // A request that is clear in itself leaves only the best match of the earlier words.
        let best_before = before.first().map_or(0.0, |(_, score)| *score);
        let least_before = least_score(&before, &chosen).max(least_now.min(best_before));
        let mut now = varied(now, least_now).take(SHORTLIST);
        let mut before = varied(before, least_before).take(SHORTLIST / 3);
        let leaders: Vec<_> = now.next().into_iter().chain(before.next()).collect();
        let followers: Vec<_> = now.by_ref().take(SHORTLIST / 3).collect();
        for (rank, command) in leaders.into_iter().chain(followers).chain(before).chain(now).enumerate() {
            let weight = weight(command);
            // However large the best match is, it must be possible to ask for it.
            if (rank == 0 || weight <= room) && !chosen.iter().any(|known| known.name == command.name) {
                room = room.saturating_sub(weight);
                chosen.push(command);
            }
        }
        chosen
    }

    /// What a team wrote by hand is what it asks for most, and in its own words, which a search would
    /// miss. So each backend's hand-written commands are always listed, the fewest first, while they fit.
    fn standing(&self) -> Vec<&Command> {
        let mut by_backend: IndexMap<_, Vec<&Command>> = IndexMap::new();
        for command in self.configured().filter(|command| !command.imported) {
            by_backend.entry(command.call().map(|call| &call.backend)).or_default().push(command);
        }
        by_backend.sort_by_key(|_, commands| commands.len());
        by_backend.into_values().fold(Vec::new(), |mut standing, commands| {
            if standing.len() + commands.len() <= MAX_STANDING {
                standing.extend(commands);
            }
            standing
        })
    }

    /// Ties keep the catalogue's order, so that one request gives one prompt.
    fn scored(&self, query: &str) -> Vec<(&Command, f32)> {
        let Index { queries, scorer } = self.index.get_or_init(|| Index::of(self.commands()));
        let (mut words, mut seen) = (queries.embed(&spaced(query)), HashSet::new());
        words.0.retain(|word| seen.insert(word.index));
        let mut hits = scorer.matches(&words);
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        hits.into_iter().map(|hit| (&self.commands[hit.id], hit.score)).collect()
    }
}

/// A path, an address or a URL names what to act on, and its parts would match the wrong commands.
fn without_values(request: &str) -> String {
    join(request.split_whitespace().filter(|word| !word.contains(['/', '@'])), " ")
}

fn least_score(scored: &[(&Command, f32)], standing: &[&Command]) -> f32 {
    let is_standing = |command: &Command| standing.iter().any(|known| known.name == command.name);
    let share = |command| if is_standing(command) { SHARE_OF_STANDING } else { SHARE_OF_BEST };
    scored.iter().map(|(command, score)| score * share(command)).fold(0.0, f32::max)
}

fn varied(mut scored: Vec<(&Command, f32)>, least: f32) -> impl Iterator<Item = &Command> {
    let mut discounts = HashMap::new();
    for (command, score) in &mut scored {
        let discount = discounts.entry((&command.stakes.action.group, command.imported)).or_insert(1.0);
        *score *= *discount;
        *discount *= REPEAT_DISCOUNT;
    }
    scored.retain(|(_, score)| *score >= least);
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scored.into_iter().map(|(command, _)| command)
}

/// About what the command adds to a prompt.
fn weight(command: &Command) -> usize {
    let shown = [&command.examples, &command.counterexamples].map(|all| all.iter().take(MENU_EXAMPLES));
    TOOL_BYTES
        + shown.into_iter().flatten().map(String::len).sum::<usize>()
        + command.description.len()
        + command.schema().to_string().len()
}

pub struct Index {
    queries: Embedder,
    scorer: Scorer<usize>,
}

impl Index {
    fn of<'a>(commands: impl Iterator<Item = &'a Command>) -> Self {
        let documents: Vec<_> = commands.map(document).collect();
        // Fitting only finds the mean length, which a sample gives as well.
        let sample: Vec<_> =
            documents.iter().step_by(documents.len() / 100 + 1).map(String::as_str).collect();
        let embedder =
            EmbedderBuilder::<u32, _>::with_tokenizer_and_fit_to_corpus(Remembering::default(), &sample)
                .build();
        let mut scorer = Scorer::new();
        for (position, document) in documents.iter().enumerate() {
            scorer.upsert(&position, embedder.embed(document));
        }
        Self { queries: EmbedderBuilder::with_avgdl(embedder.avgdl()).build(), scorer }
    }
}

/// A catalogue repeats its few words many times, and stemming them is most of the cost of an index.
#[derive(Default)]
struct Remembering {
    tokenizer: DefaultTokenizer,
    stems: Mutex<HashMap<String, Vec<String>>>,
}

impl Tokenizer for Remembering {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let (mut stems, mut tokens) = (self.stems.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        for word in text.split_whitespace() {
            match stems.get(word) {
                Some(known) => tokens.extend_from_slice(known),
                None => tokens
                    .extend_from_slice(stems.entry(word.to_owned()).or_insert(self.tokenizer.tokenize(word))),
            }
        }
        tokens
    }
}

/// The name counts twice: it says most about a command in the fewest words.
fn document(command: &Command) -> String {
    let required = command.params.iter().filter(|param| param.required);
    let params = join(
        required.map(|param| {
            format!("{} {} {}", param.name, param.choices().join(" "), join(param.aliases.keys(), " "))
        }),
        " ",
    );
    spaced(&format!(
        "{0} {0} {1} {params} {2}",
        command.name,
        command.description,
        command.examples.join(" ")
    ))
}

fn spaced(text: &str) -> String {
    text.replace(['_', '.', ':', '-'], " ")
}
