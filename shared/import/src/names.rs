//! Names that read as `group verb`, are allowed, and are not taken.

use std::collections::{HashMap, HashSet};

use heck::ToKebabCase;
use usher_core::catalogue::tool_key;
use usher_core::common::ids::BackendName;
use usher_core::common::limits::MAX_TOOL_NAME;
use usher_core::config::{Config, name_problem};

const MAX_GROUP: usize = 28;

/// `listPets`, `list_pets` and `List pets` are all `list-pets`.
pub fn slug(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_kebab_case()
}

/// Whole words, where there is a choice.
fn shortened(slug: &str, max: usize) -> &str {
    if slug.len() <= max { slug } else { &slug[..slug[..=max].rfind('-').unwrap_or(max)] }
}

/// `verb` without the group's words, in the singular or the plural.
fn without_group(verb: &str, group: &str) -> String {
    let is_form_of = |word: &str, other: &str| {
        word == other
            || ["s", "es"].iter().any(|ending| other.strip_suffix(ending) == Some(word))
            || other.strip_suffix("ies").is_some_and(|stem| word.strip_suffix('y') == Some(stem))
    };
    let (mut words, group): (Vec<_>, Vec<_>) = (verb.split('-').collect(), group.split('-').collect());
    let is_group = |run: &[&str]| run.iter().zip(&group).all(|(a, b)| is_form_of(a, b) || is_form_of(b, a));
    // Further on it is the object of another word, as in `list-for-user`.
    if let Some(start) = words.windows(group.len()).take(2).position(is_group) {
        words.drain(start..start + group.len());
    }
    words.join("-")
}

pub struct Names {
    backend: String,
    taken: HashSet<String>,
    /// Where numbering goes on, so that many clashes cost no more than one each.
    next_number: HashMap<String, usize>,
}

impl Names {
    /// What an earlier import from this backend made is there to be replaced; other names are kept clear of.
    pub fn beside(config: Option<&Config>, backend: &BackendName) -> Self {
        let others = config.into_iter().flat_map(|config| config.catalogue.configured()).filter(|command| {
            !(command.imported && command.call().is_some_and(|call| call.backend == *backend))
        });
        let taken = others.map(|command| tool_key(command.name.as_str())).collect();
        Self { backend: slug(backend.as_str()), taken, next_number: HashMap::new() }
    }

    /// Takes the first name that is free. `group` and `verbs` are slugs, and may be empty.
    pub fn take(&mut self, group: &str, verbs: &[String]) -> String {
        let is_allowed = |group: &str| name_problem(&format!("{group} get")).is_none();
        let groups =
            [group.to_owned(), slug(&format!("{} {group}", self.backend)), slug(&format!("api {group}"))];
        let group = groups.iter().map(|group| shortened(group, MAX_GROUP)).find(|group| is_allowed(group));
        let group = group.unwrap_or("api");
        let name = |verb: &str, ending: &str| {
            format!("{group} {}{ending}", shortened(verb, MAX_TOOL_NAME - group.len() - 1 - ending.len()))
        };
        let verbs = verbs.iter().flat_map(|verb| [without_group(verb, group), verb.clone()]);
        let verbs: Vec<_> = verbs.filter(|verb| !verb.is_empty()).collect();
        let mut is_free = |name: &String| name_problem(name).is_none() && self.taken.insert(tool_key(name));
        if let Some(free) = verbs.iter().map(|verb| name(verb, "")).find(&mut is_free) {
            return free;
        }
        let verb = verbs.first().map_or("call", String::as_str);
        let number = self.next_number.entry(name(verb, "")).or_insert(1);
        loop {
            *number += 1;
            let numbered = name(verb, &format!("-{number}"));
            if is_free(&numbered) {
                return numbered;
            }
        }
    }
}
