//! Matches what was said against the real names that a parameter's `values` gave.

use serde_json::Value;

use super::provenance::{folded, is_near};
use crate::common::limits::MAX_LOOKUP_CHARS;
use crate::common::text::bare;
use crate::request::BUTTONS;

/// The names in a value: the items of a list, or the value itself.
pub fn items(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_else(|| vec![value.clone()])
}

/// The name itself, or else the only one that is the same words with other spaces, dashes or case.
pub fn matching(said: &Value, known: &[String]) -> Option<Value> {
    if known.contains(&bare(said)) {
        return Some(said.clone());
    }
    let wanted = folded(said.as_str()?);
    let mut same = known.iter().filter(|name| folded(name) == wanted);
    same.next().filter(|first| same.all(|name| name == *first)).map(|name| name.as_str().into())
}

/// The names that `said` may have meant, nearest first.
pub fn near(said: &str, known: &[String]) -> Vec<String> {
    // No name is as long as a paragraph, and comparing one with each of them would be slow.
    let is_short = said.len() <= 4 * BUTTONS.label_chars;
    let mut near: Vec<_> = known
        .iter()
        .filter(|name| is_short && (folded(name) == folded(said) || is_near(said, name)))
        .collect();
    near.sort_by_cached_key(|name| (strsim::osa_distance(&folded(said), &folded(name)), *name));
    near.dedup();
    near.into_iter().take(BUTTONS.per_message).cloned().collect()
}

/// As much of the list as the log keeps, starting with the names that a replay will need.
pub fn for_the_log(known: &[String], said: &[Value]) -> String {
    let is_short = known.iter().map(|name| name.len() + 3).sum::<usize>() < MAX_LOOKUP_CHARS;
    let first: Vec<_> = said
        .iter()
        .take(BUTTONS.per_message)
        .filter(|_| !is_short)
        .flat_map(|name| near(&bare(name), known))
        .collect();
    let mut room = MAX_LOOKUP_CHARS;
    let names = first.iter().chain(known.iter().filter(|name| !first.contains(name)));
    let kept = names.take_while(|name| room.checked_sub(name.len() + 3).map(|left| room = left).is_some());
    kept.map(String::as_str).collect::<Value>().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_name_of_the_same_words_is_taken() {
        let known = ["mail-relay", "db-1-2", "Cache", "cache", "a_b", "a-b"].map(String::from);
        let matched = |said: &str| matching(&said.into(), &known).map(|name| bare(&name));
        assert_eq!(matched("Mail Relay").as_deref(), Some("mail-relay"));
        assert_eq!(matched("cache").as_deref(), Some("cache"));
        assert_eq!(
            [matched("db-12"), matched("CACHE"), matched("a b"), matched("relay")],
            [None, None, None, None]
        );
        assert_eq!(near("relay", &known), ["mail-relay"]);
    }

    #[test]
    fn a_long_list_keeps_the_name_that_was_said() {
        let known: Vec<_> = (0..5_000).map(|number| format!("host-{number}")).collect();
        let kept: Vec<String> = serde_json::from_str(&for_the_log(&known, &["host-4999".into()])).unwrap();
        assert!(kept[0] == "host-4999" && kept.len() < 500);
    }
}
