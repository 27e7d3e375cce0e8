//! Reads the value that follows a name in text, whatever the format: `.env`, YAML, JSON, XML, a header or a flag.

use super::values::Setting;
use super::{Span, head, run_end};

/// A value whose start is known. Its end is looked for in full only when it is to be removed.
#[derive(Clone, Copy)]
pub struct Assigned {
    pub start: usize,
    pub setting: Setting,
    end: End,
}

#[derive(Clone, Copy)]
enum End {
    /// The closing quote, after as many backslashes as the opening one had.
    Quote {
        closer: char,
        escapes: usize,
    },
    Word,
    QueryValue,
    Line,
    Tag,
    /// A block of YAML, which goes on while its lines have this indent.
    Block {
        indent: usize,
    },
}

/// The words of an `Authorization` header before its credential.
#[rustfmt::skip]
const SCHEMES: &[&str] =
    &["apikey", "api-key", "basic", "bearer", "bot", "geniekey", "key", "negotiate", "ntlm", "oauth", "splunk", "ssws", "token"];

impl Assigned {
    pub fn after(text: &str, name: Span) -> Option<Self> {
        let (before, word) = (&text[..name.start], &text[name.clone()]);
        let closed = run_end(text, name.end, |byte| b"\\\"']*`".contains(&byte));
        let separator = skip_spaces(text, closed);
        let rest = &text[separator..];
        if before.ends_with('<') && !word.starts_with('/') && rest.starts_with('>') {
            return Some(Self { start: separator + 1, setting: Setting::Assigned, end: End::Tag });
        }
        let Some(sign) = ["=>", ":=", "=", ":"].into_iter().find(|sign| rest.starts_with(sign)) else {
            return Self::after_space(text, name, closed, separator);
        };
        let start = skip_spaces(text, separator + sign.len());
        let is_tight = start == separator + sign.len();
        let unquoted = match sign {
            // An object's own keys speak for its values.
            _ if opens(&text[start..], '{') => return None,
            _ if opens(&text[start..], '[') => {
                let first = run_end(text, start + 1, |byte| byte.is_ascii_whitespace());
                return Self::quoted(text, first, Setting::Assigned);
            }
            "=" if before.ends_with(['?', '&']) => (Setting::Assigned, End::QueryValue),
            // The variable may be empty, with another one after it.
            "=" if !is_tight && separator == closed => match is_variable(&text[start..]) {
                true => return None,
                false => (Setting::Flag, End::Word),
            },
            // An image and its tag, or the parts of an ARN.
            ":" if is_tight && closed == name.end && (word.contains('/') || before.ends_with(':')) => {
                return None;
            }
            ":" if !is_tight && starts_line(before) => (Setting::Assigned, End::Line),
            ":" if closed == name.end => (Setting::Flag, End::Word),
            _ => (Setting::Assigned, End::Word),
        };
        let marked = Self::quoted(text, start, Setting::Assigned).or_else(|| Self::block(text, start));
        Some(marked.unwrap_or(Self { start, setting: unquoted.0, end: unquoted.1 }))
    }

    fn after_space(text: &str, name: Span, closed: usize, start: usize) -> Option<Self> {
        let (rest, is_flag) = (&text[start..], text[name.clone()].starts_with('-'));
        // The next argument, as in `["--password", "…"]` and `define('DB_PASSWORD', '…')`.
        if rest.starts_with(',')
            && (is_flag || ["('", "(\""].iter().any(|call| text[..name.start].ends_with(call)))
        {
            let next = run_end(text, start + 1, |byte| byte.is_ascii_whitespace());
            return Self::quoted(text, next, if is_flag { Setting::Flag } else { Setting::Assigned });
        }
        let (start, setting) = match start {
            _ if start == closed => return None,
            _ if rest.starts_with("is ") => (start + "is ".len(), Setting::Flag),
            _ if is_flag => (start, Setting::Flag),
            // The next cell of a table.
            _ if rest.starts_with("| ") => (skip_spaces(text, start + 1), Setting::Beside),
            _ => (start, Setting::Beside),
        };
        Some(Self::word(text, start, setting))
    }

    /// One word, or what stands in quotes.
    pub fn word(text: &str, start: usize, setting: Setting) -> Self {
        let when_quoted = if setting == Setting::Beside { Setting::Flag } else { setting };
        Self::quoted(text, start, when_quoted).unwrap_or(Self { start, setting, end: End::Word })
    }

    fn quoted(text: &str, start: usize, setting: Setting) -> Option<Self> {
        let escapes = head(&text[start..]).bytes().take_while(|byte| *byte == b'\\').count();
        let opener = text[start + escapes..].chars().next()?;
        let closer = match opener {
            '"' | '\'' | '`' => opener,
            '“' => '”',
            '‘' => '’',
            _ => return None,
        };
        Some(Self {
            start: start + escapes + opener.len_utf8(),
            setting,
            end: End::Quote { closer, escapes },
        })
    }

    fn block(text: &str, start: usize) -> Option<Self> {
        let (sign, rest) = head(&text[start..]).split_once('\n')?;
        matches!(sign.trim_end(), "|" | "|-" | "|+" | ">" | ">-").then(|| {
            let indent = skip_spaces(rest, 0);
            Self {
                start: start + sign.len() + 1 + indent,
                setting: Setting::Assigned,
                end: End::Block { indent },
            }
        })
    }

    /// The credential itself, where the value opens with a scheme such as `Basic`.
    pub fn past_scheme(self, text: &str) -> Option<Self> {
        let (scheme, _) = head(&text[self.start..]).split_once(' ')?;
        let start = skip_spaces(text, self.start + scheme.len());
        is_scheme(scheme).then_some(Self { start, setting: Setting::Assigned, end: End::Word })
    }

    /// As much of the value as is needed to judge it.
    pub fn head(self, text: &str) -> &str {
        let head = head(&text[self.start..]);
        &head[..self.end.within(head)]
    }

    pub fn span(self, text: &str) -> Span {
        self.start..self.start + self.end.within(&text[self.start..])
    }
}

impl End {
    fn within(self, value: &str) -> usize {
        let line = || value.find(['\r', '\n']).unwrap_or(value.len());
        match self {
            Self::Quote { closer, escapes } => quote_end(value, closer, escapes),
            Self::Word => word_end(value, b""),
            Self::QueryValue => word_end(value, b"&#"),
            Self::Line => value[..line()].split(" #").next().unwrap_or_default().trim_end().len(),
            Self::Tag => value.find('<').unwrap_or(value.len()),
            Self::Block { indent } => {
                let mut lines = value.split_inclusive('\n');
                let first = lines.next().map_or(0, str::len);
                let inside = lines.take_while(|line| skip_spaces(line, 0) >= indent.max(1));
                value[..first + inside.map(str::len).sum::<usize>()].trim_end().len()
            }
        }
    }
}

pub fn is_scheme(word: &str) -> bool {
    SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word))
}

/// A quote that is never closed ends with its line.
fn quote_end(value: &str, closer: char, escapes: usize) -> usize {
    let mut backslashes = 0;
    for (position, character) in value.char_indices() {
        match character {
            '\r' | '\n' => return position,
            _ if character == closer && backslashes % (2 * escapes + 2) == escapes => {
                return position - escapes;
            }
            '\\' => backslashes += 1,
            _ => backslashes = 0,
        }
    }
    value.len()
}

/// Punctuation ends a value only where the text reads on as if it had: a password may hold any of it.
fn word_end(value: &str, also: &[u8]) -> usize {
    let bytes = value.as_bytes();
    let ends_at = |position: &usize| {
        let after = &bytes[position + 1..];
        let is_last = || after.first().is_none_or(|next| !next.is_ascii_alphanumeric());
        let is_before_name = || {
            let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-. ".contains(byte);
            matches!(after.iter().take(40).find(|byte| !in_name(byte)), Some(b'=' | b':'))
        };
        match bytes[*position] {
            b'"' | b'\'' | b'`' => is_last(),
            b',' | b';' => {
                after.first().is_none_or(|next| b" \t\r\n\"'\\".contains(next)) || is_before_name()
            }
            b'&' if is_before_name() => true,
            b'\\' => matches!(after.first(), Some(b'"' | b'n' | b'r')),
            b'<' => after.first() == Some(&b'/'),
            byte => byte.is_ascii_whitespace() || also.contains(&byte),
        }
    };
    let end = (0..bytes.len()).find(ends_at).unwrap_or(bytes.len());
    value[..end].trim_end_matches([')', ']', '}', '”', '’']).len()
}

/// Whether this bracket opens a structure, and is not the first character of a password.
fn opens(value: &str, bracket: char) -> bool {
    value.strip_prefix(bracket).is_some_and(|rest| rest.starts_with(['"', '\'', '\\', '{', ' ', '\r', '\n']))
}

fn is_variable(text: &str) -> bool {
    let name = head(text).split_once('=').map_or("", |(name, _)| name);
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}

fn skip_spaces(text: &str, start: usize) -> usize {
    run_end(text, start, |byte| byte == b' ' || byte == b'\t')
}

/// Whether only an indent, or the dash of a list, comes before this on its line.
fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    let before = before.strip_suffix(['-', '>', '<']).unwrap_or(before).trim_end_matches(' ');
    before.is_empty() || before.ends_with(['\n', '\u{feff}'])
}
