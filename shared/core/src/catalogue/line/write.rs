//! From a bind to its line, in a form that chat and a POSIX shell read alike.

use serde_json::Value;

use super::decoration::ends_like_a_sentence;
use super::parse::read_for;
use super::words::{CURLY_OPENERS, closers, split_flag};
use crate::catalogue::{Command, Input, Param, ValueKind};
use crate::common::text::clip;

pub fn canonical(command: &Command, input: &Input) -> String {
    let mut words = vec![command.name.to_string()];
    let mut flags = Vec::new();
    // Once one positional is absent or needs its flag, the later ones could be misread without theirs.
    let mut in_order = true;
    for param in &command.params {
        let text = input.get(&param.name).map(|value| written(param, value));
        in_order &= !param.positional || text.as_deref().is_some_and(can_stand_alone);
        let Some(text) = text else { continue };
        let name = &param.name;
        match param.kind() {
            _ if param.positional && in_order => words.push(quote(&text)),
            ValueKind::Boolean if text == "true" => flags.push(format!("--{name}")),
            kind if kind != ValueKind::Boolean && can_stand_alone(&text) => {
                flags.push(format!("--{name} {}", quote(&text)))
            }
            _ => flags.push(format!("--{name}={}", quote(&text))),
        }
    }
    words.append(&mut flags);
    words.join(" ")
}

fn written(param: &Param, value: &Value) -> String {
    match value {
        Value::String(text) if read_for(param, text) == *value => text.clone(),
        json => json.to_string(),
    }
}

/// A shell drops the quotes, so these would come back as a flag, an option or an open quote.
fn can_stand_alone(text: &str) -> bool {
    !text.starts_with("--") && split_flag(text).is_none() && !text.starts_with(CURLY_OPENERS)
}

fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_@%+:,./-".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) && !ends_like_a_sentence(text) {
        text.to_owned()
    } else if text.contains('\'') && !text.contains(['"', '“', '”', '$', '`', '\\', '!']) {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// The line that a shell has split into these arguments. A single argument is the line itself.
pub fn from_arguments(arguments: &[String]) -> String {
    if let [line] = arguments {
        return line.clone();
    }
    // A shell does not know curly quotes, so what they enclose arrives in pieces.
    let mut open_quote: Option<&[char]> = None;
    let word = |argument: &String| {
        let opener = argument.chars().next().filter(|first| {
            CURLY_OPENERS.contains(first) && (!argument.contains(' ') || argument.ends_with(CURLY_OPENERS))
        });
        if let Some(closers) = open_quote.or(opener.and_then(closers)) {
            open_quote = (!argument.ends_with(closers)).then_some(closers);
            return argument.clone();
        }
        match split_flag(argument) {
            Some((_, "")) => argument.clone(),
            Some((name, rest)) if rest.starts_with('=') => format!("--{name}={}", quote(&rest[1..])),
            _ => quote(argument),
        }
    };
    arguments.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// Such as `deploy start <service> --env staging|production [--version <version>]`.
pub fn usage(command: &Command) -> String {
    let word = |param: &Param| {
        let choices = param.choices().join("|");
        let value = if choices.is_empty() { format!("<{}>", param.name) } else { clip(&choices, 60) };
        let word = match param.kind() {
            ValueKind::List if param.positional => format!("{value}..."),
            _ if param.positional => value,
            ValueKind::Boolean => format!("--{}", param.name),
            _ => format!("--{} {value}", param.name),
        };
        if param.required { word } else { format!("[{word}]") }
    };
    let (positional, flags): (Vec<_>, Vec<_>) = command.params.iter().partition(|param| param.positional);
    let words = positional.into_iter().chain(flags).map(word);
    [command.name.to_string()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}
