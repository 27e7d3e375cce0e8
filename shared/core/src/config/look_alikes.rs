//! A model chooses by description, so two that say the same are a coin toss.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use bm25::{DefaultTokenizer, Tokenizer};

use super::Config;
use super::diagnostic::{At, Findings};
use crate::common::ids::CommandName;

/// Unlike the usual stop words, these leave `on` and `off`, `to` and `from`, and `not`.
const FILLERS: &[&str] = &["a", "an", "the", "of", "for"];
/// Among fewer words than this, one more sets a description apart.
const LONG: usize = 6;

/// A description is known by the sum of its words' hashes, so finding it with one word less is one
/// subtraction, and no pair of commands is ever compared.
pub fn warn_of_look_alikes(config: &Config, found: &mut Findings) {
    let (stemmer, hasher) = (DefaultTokenizer::builder().stopwords(false).build(), RandomState::new());
    let hashes = |description: &str| -> Vec<u64> {
        let stems =
            stemmer.tokenize(description).into_iter().filter(|stem| !FILLERS.contains(&stem.as_str()));
        stems.map(|stem| hasher.hash_one(stem)).collect()
    };
    let sum = |words: &[u64]| words.iter().fold(0_u64, |sum, word| sum.wrapping_add(*word));
    let described: Vec<_> =
        config.catalogue.configured().map(|command| (&command.name, hashes(&command.description))).collect();
    let mut first: HashMap<u64, &CommandName> = HashMap::new();
    for (name, words) in &described {
        first.entry(sum(words)).or_insert(name);
    }
    for (name, words) in &described {
        let whole = sum(words);
        let same = first.get(&whole).filter(|other| *other != name).map(|other| (other, "the same"));
        let shorter = words
            .iter()
            .filter(|_| words.len() > LONG)
            .filter_map(|word| first.get(&whole.wrapping_sub(*word)));
        if let Some((other, likeness)) = same.or(shorter.min().map(|other| (other, "nearly the same"))) {
            found.warning(
                At::table("commands").key(name.as_str()).key("description"),
                format!("a model could not tell `{name}` from `{other}`: their descriptions say {likeness}"),
                "say in each description what sets it apart",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::FILE;

    fn are_alike(one: &str, other: &str) -> bool {
        let file = FILE.replace("List the notes.", one).replace("Write a note.", other);
        Config::check(&file).unwrap().1.iter().any(|warning| warning.message.contains("could not tell"))
    }

    #[test]
    fn grammar_and_one_word_in_many_do_not_set_descriptions_apart() {
        assert!(are_alike("List the notes of a folder.", "Lists notes for the folder"));
        let long = "Show which version every service is running in each environment";
        assert!(are_alike(long, &format!("{long} now")));
        assert!(are_alike(&format!("{long} now"), long));
    }

    #[test]
    fn a_word_that_decides_does() {
        assert!(!are_alike("Turn a flag on.", "Turn a flag off."));
        assert!(!are_alike(
            "Get the log retention settings of one team",
            "Set the log retention settings of one team"
        ));
        assert!(!are_alike("List the notes.", "List the archived notes."));
    }
}
