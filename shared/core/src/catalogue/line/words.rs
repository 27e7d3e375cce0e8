//! Splits a line into words, as a shell would and as chat clients deliver it.

#[derive(Debug, PartialEq)]
pub enum Word {
    Flag { name: String, value: Option<String> },
    Value { text: String, quoted: bool },
}

pub struct Words {
    pub words: Vec<Word>,
    /// The text ended inside a quote.
    pub unclosed: bool,
}

/// What keyboards and editors make of `--`.
const DASHES: &[&str] = &["--", "—", "–", "−"];
pub const CURLY_OPENERS: &[char] = &['“', '”', '„', '‘', '’'];

/// The flag's name and what follows it, when `text` starts with a flag.
pub fn split_flag(text: &str) -> Option<(&str, &str)> {
    let rest = DASHES.iter().find_map(|dash| text.strip_prefix(dash))?;
    let (name, rest) =
        rest.split_at(rest.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(rest.len()));
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then_some((name, rest))
}

pub fn closers(opener: char) -> Option<&'static [char]> {
    match opener {
        '\'' => Some(&['\'']),
        '`' => Some(&['`']),
        '‘' | '’' => Some(&['’', '‘', '\'']),
        '"' | '“' | '”' | '„' => Some(&['"', '”', '“']),
        _ => None,
    }
}

pub fn split(mut text: &str) -> Words {
    let mut words = Vec::new();
    loop {
        text = text.trim_start();
        if text.is_empty() {
            return Words { words, unclosed: false };
        }
        let word = match split_flag(text) {
            Some((name, rest)) => {
                let value = rest.strip_prefix('=');
                text = value.unwrap_or(rest);
                let value = value.map_or(Some(None), |_| take_value(&mut text).map(Some));
                value.map(|value| Word::Flag { name: name.to_owned(), value })
            }
            None => {
                let quoted = text.starts_with(|c| closers(c).is_some());
                take_value(&mut text).map(|text| Word::Value { text, quoted })
            }
        };
        match word {
            Some(word) => words.push(word),
            None => return Words { words, unclosed: true },
        }
    }
}

/// A quote counts only at the edge of a word, so the apostrophe of `it's` is a letter.
fn take_value(text: &mut &str) -> Option<String> {
    let mut value = String::new();
    while let Some(first) = text.chars().next() {
        if let Some(rest) = text.strip_prefix("\\'") {
            value.push('\'');
            *text = rest;
        } else if let Some(closers) = closers(first) {
            *text = take_quoted(&text[first.len_utf8()..], closers, &mut value)?;
        } else {
            let (bare, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
            value.push_str(bare);
            *text = rest;
            break;
        }
    }
    Some(value)
}

/// Returns the text after the closing quote.
fn take_quoted<'a>(text: &'a str, closers: &[char], value: &mut String) -> Option<&'a str> {
    let is_double = closers.contains(&'"');
    let mut chars = text.chars();
    loop {
        let next = chars.next()?;
        let rest = chars.as_str();
        // `'\''` and `'"'"'` are how shells put an apostrophe between single quotes.
        let continues = if is_double {
            value.ends_with('\'') && rest.starts_with('\'')
        } else {
            rest.starts_with("\\'") || rest.starts_with("\"'\"")
        };
        if closers.contains(&next) && (continues || rest.chars().next().is_none_or(char::is_whitespace)) {
            return Some(rest);
        }
        value.push(if is_double && next == '\\' && rest.starts_with(['"', '\\']) {
            chars.next()?
        } else {
            next
        });
    }
}
