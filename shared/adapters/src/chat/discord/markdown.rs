//! Discord's Markdown, written so that text reads as it was given.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use usher_core::common::text::join;
use usher_core::reply::{Part, Span};
use usher_core::request::{Member, Surface};

/// Nothing escapes inside a fence, so this breaks up what would end one. No line can hold it
/// (invisible characters are refused), which makes the encoding of a line reversible.
const BREAK: char = '\u{200b}';

pub fn write(parts: &[Part]) -> String {
    let written = |part: &Part| match part {
        Part::Text(spans) => spans.iter().map(span).collect(),
        Part::Note(spans) => format!("-# {}", spans.iter().map(span).collect::<String>()),
        Part::Block(_) | Part::Table(_) | Part::Chart(_) => fenced(&part.to_string()),
    };
    join(parts.iter().map(written), "\n")
}

fn span(span: &Span) -> String {
    match span {
        Span::Code(code) if !code.trim().is_empty() && !code.contains(['`', '\n']) => format!("`{code}`"),
        Span::Text(text) | Span::Code(text) => escape(text),
        // The brackets keep its signs from being read as Markdown.
        Span::Link(address) => format!("<{address}>"),
        // A client cannot be mentioned, and a click reads its name back from between these marks.
        Span::Person(person) if person.client().is_some() => format!("`{person}`"),
        Span::Person(person) => mention(&Member::Person(person.clone())),
        Span::Notify(member) => mention(member),
        Span::Time(time) => format!("<t:{}:f>", time.as_second()),
    }
}

pub enum Mention<'a> {
    User(&'a str),
    Role(&'a str),
}

impl<'a> Mention<'a> {
    /// Nothing for a member of another platform, or an id that Discord would refuse.
    pub fn of(member: &'a Member) -> Option<Self> {
        let (id, mention) = match member {
            Member::Person(person) => (person.native(), Self::User(person.native())),
            Member::Group(role) => (role.native(), Self::Role(role.native())),
            Member::Everyone(_) => return None,
        };
        (member.surface() == Some(Surface::Discord) && id.parse::<u64>().is_ok()).then_some(mention)
    }
}

pub fn mention(member: &Member) -> String {
    match Mention::of(member) {
        Some(Mention::User(id)) => format!("<@{id}>"),
        Some(Mention::Role(id)) => format!("<@&{id}>"),
        None => escape(&member.to_string()),
    }
}

/// Discord would make a link of any address, and only a [`Span::Link`] may be one.
fn escape(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r"(?m)[\\*_~`|<\[]|^ *(?:[#>-]|[0-9]+\. )|@(?:everyone|here)|:[a-z][a-z0-9_]*:|://";
        Regex::new(signs).expect("a constant pattern")
    });
    let escaped = |found: &Captures| -> String {
        found[0]
            .chars()
            .flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]))
            .collect()
    };
    MARKUP.replace_all(text, escaped).into_owned()
}

/// Discord may rewrite a custom emoji, `<:name:id>`, even inside a fence.
fn fenced(text: &str) -> String {
    let mut inside = String::new();
    for character in text.chars() {
        let is_markup = match character {
            '`' => inside.ends_with("``"),
            ':' => inside.ends_with('<') || inside.ends_with("<a"),
            _ => false,
        };
        inside.extend(is_markup.then_some(BREAK).into_iter().chain([character]));
    }
    format!("```\n{inside}\n```")
}

/// The text of the first fence, and what follows it.
pub fn unfenced(markdown: &str) -> Option<(String, &str)> {
    let (inside, rest) = markdown.split_once("```\n")?.1.split_once("\n```")?;
    Some((inside.replace(BREAK, ""), rest))
}
