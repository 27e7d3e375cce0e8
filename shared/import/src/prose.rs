//! Other people's documentation, made short and plain.

use std::sync::LazyLock;

use regex::Regex;
use usher_core::common::text::{first_invisible, join};

/// The first sentence, without markup, in at most `max` characters.
pub fn short(text: &str, max: usize) -> Option<String> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"\[([^\[\]]*)\]\([^()]*\)|</?(?:p|b|i|a|br|em|strong|code|div|span|ul|li)(?: [^<>]*)?/?>|\*\*|`",
        )
        .expect("a constant pattern")
    });
    let is_aside = |line: &&str| line.is_empty() || line.starts_with(['>', '#']) || line.starts_with("<!--");
    let paragraph =
        join(text.lines().map(str::trim).skip_while(is_aside).take_while(|line| !is_aside(line)), " ");
    let plain = MARKUP.replace_all(&paragraph, "$1");
    let mut sentence = String::new();
    for word in plain.split_whitespace().filter(|word| first_invisible(word).is_none()) {
        if sentence.chars().count() + word.chars().count() >= max {
            // A script without spaces is one long word.
            let start = if sentence.is_empty() { word.chars().take(max - 1).collect() } else { sentence };
            return Some(format!("{}…", start.trim_end_matches([' ', ',', ':', ';'])));
        }
        sentence.extend([word, " "]);
        if word.ends_with(['.', '!', '?', '。'])
            && !["e.g.", "i.e.", "vs."].contains(&word.trim_start_matches('('))
        {
            break;
        }
    }
    Some(sentence.trim_end().to_owned()).filter(|sentence| !sentence.is_empty())
}

/// A template that prints `text`, whatever it holds.
pub fn literal(text: &str) -> String {
    text.replace('{', r#"{{ "{" }}"#)
}

/// As a TOML string, on one line.
pub fn quoted(text: &str) -> String {
    toml::Value::from(text.replace(char::is_control, " ")).to_string()
}
