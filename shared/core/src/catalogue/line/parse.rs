//! From text to a bind.

use serde_json::Value;

use super::decoration::undecorated;
use super::words::{Word, Words, split};
use super::{MAX_NAME_WORDS, Mistake, Slip, flag_key};
use crate::catalogue::{Bind, Catalogue, Command, Input, InputError, Param, ValueKind};
use crate::common::text::{bare, clip, first_invisible, nearest};

/// A list would take any sentence that starts with its command's name. These words give one away.
#[rustfmt::skip]
const SENTENCE_WORDS: &[&str] = &[
    "and", "or", "but", "not", "except", "without", "then", "if", "unless", "when", "because", "after",
    "before", "the", "all", "every", "everything", "both", "my", "our", "this", "that", "it", "them", "me",
    "for", "from", "in", "on", "of", "to", "at", "with", "is", "are", "was", "has", "does", "did", "doesn't",
    "didn't", "please", "pls", "thanks", "now", "again", "too", "today", "tomorrow",
];

pub fn parse(catalogue: &Catalogue, text: &str) -> Result<Bind, Mistake> {
    let text = undecorated(text);
    let Some(character) = first_invisible(text) else { return parse_visible(catalogue, text) };
    // What the reader sees decides whether this was a line; if so it is refused, never cleaned.
    let seen: String =
        text.chars().filter(|c| first_invisible(c.encode_utf8(&mut [0; 4])).is_none()).collect();
    let (command, meant_as_line) = match parse_visible(catalogue, seen.trim()) {
        Ok(bind) => (Some(bind.command), true),
        Err(mistake) => (mistake.command, mistake.meant_as_line),
    };
    Err(Mistake { command, slip: Slip::Invisible(character), meant_as_line })
}

/// The command and the values of a line that may lack some.
pub fn parse_unfinished<'c>(catalogue: &'c Catalogue, text: &str) -> Option<(&'c Command, Input)> {
    let mut words = split(undecorated(text)).words;
    let (length, command) = named_by(catalogue, &possible_names(&words))?;
    Some((command, read_input(command, words.split_off(length)).ok()?))
}

/// The command, and how many words its name takes.
fn named_by<'c>(catalogue: &'c Catalogue, names: &[(usize, String)]) -> Option<(usize, &'c Command)> {
    names.iter().find_map(|(length, name)| Some((*length, catalogue.named(name)?)))
}

fn parse_visible(catalogue: &Catalogue, text: &str) -> Result<Bind, Mistake> {
    let Words { mut words, unclosed } = split(text);
    let has_flag = words.iter().any(|word| matches!(word, Word::Flag { .. }));
    let names = possible_names(&words);
    let Some((length, command)) = named_by(catalogue, &names) else {
        // Too many ordinary words are one letter away from a very short name.
        let known =
            || catalogue.commands().map(|command| command.name.as_str()).filter(|name| name.len() > 3);
        let begun = |name: &str| {
            known().find(|known| name.contains(' ') && known.to_lowercase().starts_with(&name.to_lowercase()))
        };
        let near = names
            .iter()
            .find_map(|(_, name)| catalogue.named(begun(name).or_else(|| nearest(name, known()))?));
        let meant_as_line = has_flag && near.is_some_and(takes_flags);
        return Err(Mistake {
            command: near.map(|near| near.name.clone()),
            slip: Slip::UnknownCommand,
            meant_as_line,
        });
    };
    let input =
        if unclosed { Err(Slip::UnclosedQuote) } else { read_input(command, words.split_off(length)) };
    input.and_then(|input| command.bind(input).map_err(Slip::Input)).map_err(|slip| Mistake {
        command: Some(command.name.clone()),
        meant_as_line: (has_flag && takes_flags(command))
            || matches!(slip, Slip::Input(InputError::Secret(_))),
        slip,
    })
}

/// "why does --force fail?" and "help me with --force" are sentences, whatever they start with.
fn takes_flags(command: &Command) -> bool {
    command.builtin().is_none() || command.name.as_str().contains(' ')
}

/// The leading words as a command's name, longest first.
fn possible_names(words: &[Word]) -> Vec<(usize, String)> {
    let leading = words.iter().take(MAX_NAME_WORDS).map_while(|word| match word {
        Word::Value { text, quoted: false } => Some(text.as_str()),
        _ => None,
    });
    let leading: Vec<_> = leading.collect();
    (1..=leading.len()).rev().map(|length| (length, leading[..length].join(" "))).collect()
}

fn read_input(command: &Command, words: Vec<Word>) -> Result<Input, Slip> {
    let mut input = Input::new();
    let mut loose = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let (name, value) = match word {
            Word::Flag { name, value } => (name, value),
            Word::Value { text, quoted } => {
                loose.push(Loose { text, quoted });
                continue;
            }
        };
        let param = flagged(command, &name)?;
        let is_switch = param.kind() == ValueKind::Boolean;
        let is_its_value =
            |word: &Word| matches!(word, Word::Value { text, .. } if !is_switch || boolean(text).is_some());
        let value = value.or_else(|| match words.next_if(is_its_value) {
            Some(Word::Value { text, .. }) => Some(text),
            _ => is_switch.then(|| true.to_string()),
        });
        add(&mut input, param, &value.ok_or_else(|| Slip::NoValue(param.name.clone()))?)?;
    }
    let open: Vec<_> =
        command.params.iter().filter(|param| param.positional && !input.contains_key(&param.name)).collect();
    add_positional(&mut input, &open, &loose)?;
    Ok(input)
}

/// A value without a flag.
struct Loose {
    text: String,
    quoted: bool,
}

/// Each parameter takes one value, and a list takes all that are left over.
fn add_positional(input: &mut Input, open: &[&Param], mut loose: &[Loose]) -> Result<(), Slip> {
    let surplus = loose.len().saturating_sub(open.len());
    // With an optional parameter or another list after it, nothing says where a list ends.
    let list = open
        .iter()
        .position(|param| param.kind() == ValueKind::List)
        .filter(|at| open[at + 1..].iter().all(|later| later.required && later.kind() != ValueKind::List));
    if let (Some(extra), None) = (loose.get(open.len()), list) {
        return Err(Slip::Extra(clip(&extra.text, 80)));
    }
    for (at, param) in open.iter().enumerate() {
        let count = if list == Some(at) { 1 + surplus } else { 1 };
        let Some((values, rest)) = loose.split_at_checked(count) else { break };
        match values {
            [value] => add(input, param, &value.text)?,
            items => items.iter().try_for_each(|item| add_item(input, param, item))?,
        }
        loose = rest;
    }
    Ok(())
}

/// One of several words for a list, which may have a comma after it.
fn add_item(input: &mut Input, param: &Param, item: &Loose) -> Result<(), Slip> {
    let text = if item.quoted { &item.text } else { item.text.trim_end_matches(',') };
    let is_choice = || param.choices().iter().any(|choice| choice.eq_ignore_ascii_case(text));
    match text {
        _ if item.quoted => add(input, param, text),
        "" => Ok(()),
        _ if is_talk(text) && !is_choice() => Err(Slip::Extra(clip(text, 80))),
        _ => add(input, param, text),
    }
}

/// A word of a sentence, a dash or an emoji.
fn is_talk(word: &str) -> bool {
    SENTENCE_WORDS.contains(&word.to_lowercase().as_str())
        || !word.contains(char::is_alphanumeric)
        || (word.starts_with(':') && word.ends_with(':'))
}

fn flagged<'a>(command: &'a Command, flag: &str) -> Result<&'a Param, Slip> {
    command.params.iter().find(|param| flag_key(&param.name) == flag_key(flag)).ok_or_else(|| {
        Slip::UnknownFlag {
            flag: clip(flag, 80),
            nearest: nearest(flag, command.params.iter().map(|param| param.name.as_str())).map(str::to_owned),
        }
    })
}

/// Only a list may be given twice.
fn add(input: &mut Input, param: &Param, text: &str) -> Result<(), Slip> {
    let value = match read_for(param, text) {
        Value::Array(items) => items.into(),
        _ if param.kind() == ValueKind::List => {
            vec![read_value(param.item_schema().map_or(ValueKind::Any, ValueKind::of), text)].into()
        }
        value => value,
    };
    match (input.get_mut(&param.name), value) {
        (None, value) => drop(input.insert(param.name.clone(), value)),
        (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
        (Some(_), _) => return Err(Slip::Repeated(param.name.clone())),
    }
    Ok(())
}

/// Where a parameter takes text among other types, text is kept that would not survive as one of those, as `1.10`.
pub(super) fn read_for(param: &Param, text: &str) -> Value {
    let value = read_value(param.kind(), text);
    let is_spoilt = || {
        (value.is_number() && bare(&param.canonical(value.clone())) != text)
            || param.objection(&value).is_some()
    };
    let as_text = Value::from(text);
    if param.kind() == ValueKind::Any && is_spoilt() && param.objection(&as_text).is_none() {
        as_text
    } else {
        value
    }
}

/// What cannot be read as its type stays text, and the schema then says what is wrong with it.
fn read_value(kind: ValueKind, text: &str) -> Value {
    let json = |text: &str| serde_json::from_str(text).ok();
    let read = match kind {
        ValueKind::Text => None,
        ValueKind::Boolean => boolean(text).map(Value::from),
        ValueKind::Number | ValueKind::Any => json(text),
        ValueKind::List | ValueKind::Object => json(text).or_else(|| json(&text.replace(['“', '”'], "\""))),
    };
    read.filter(|value: &Value| !value.is_null()).unwrap_or_else(|| text.into())
}

fn boolean(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}
