//! How the chat looks in a terminal, in a transcript, and as JSON.

use std::io::{Result, Write};
use std::path::Path;
use std::time::Duration;

use console::{Term, measure_text_width, style, truncate_str};
use usher_core::common::ids::PersonId;
use usher_core::common::text::join;
use usher_core::reply::{Buttons, Part, Reply, Span, label};
use usher_core::request::Verb;

use super::keyboard::Keyboard;
use crate::local::chat::{Button, Content, Post};
use crate::output::{inert, say_json};

const PROMPT: &str = "> ";
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];

#[derive(Clone, Copy)]
pub struct Screen<'a> {
    pub folder: &'a Path,
    pub json: bool,
    /// Someone is at the keyboard, and the last line is theirs.
    pub is_live: bool,
}

impl Screen<'_> {
    pub fn greet(self, examples: &[&str]) -> Result<()> {
        let examples = examples.iter().map(|example| style(example).cyan());
        self.print(&format!("Try one of these, or {}:\n  {}", style("help").cyan(), join(examples, "\n  ")))?;
        self.aside("/new starts another thread, and Ctrl-C ends the demo.")
    }

    pub fn aside(self, text: &str) -> Result<()> {
        self.print(&format!("{}\n", style(text).dim()))
    }

    /// A choice shows as the message that it sends.
    pub fn pressed(self, button: &Button) -> Result<()> {
        match button {
            Button::Offer(Verb::Run) => self.print(&format!("{PROMPT}[{}]", style(label::RUN).bold())),
            Button::Offer(Verb::Cancel) => self.print(&format!("{PROMPT}[{}]", style(label::CANCEL).bold())),
            Button::Choice(_) => Ok(()),
        }
    }

    pub fn show(self, post: &Post, reader: &PersonId) -> Result<()> {
        match &post.content {
            _ if self.json => say_json(post),
            Content::Said { by, text, .. } => {
                let name = if by == reader { String::new() } else { inert(by.as_str()) };
                self.print(&format!("{name}{PROMPT}{}", style(inert(text)).bold()))
            }
            Content::Reply(reply) => {
                let mut lines: Vec<_> = reply.parts.iter().map(part).chain(self.buttons(reply)).collect();
                if let Some(file) = &reply.file {
                    let path = self.folder.join(format!("{}-{}", post.id, file.name));
                    std::fs::write(&path, file.as_bytes())?;
                    lines.push(style(path.display()).underlined().to_string());
                }
                self.print(&(indented(&lines.join("\n")) + "\n"))
            }
        }
    }

    fn buttons(self, reply: &Reply) -> Option<String> {
        match reply.buttons.as_ref()? {
            Buttons::Offer { .. } => (!self.is_live).then(offer_keys),
            Buttons::Choices { choices, .. } => {
                let numbered = choices.iter().zip(1..).map(|(choice, number)| key(number, &inert(choice)));
                Some(format!("{}  {}", join(numbered, "  "), style("Type a number or an answer.").dim()))
            }
        }
    }

    /// A line that is wider than the terminal scrolls sideways, so that it can always be redrawn.
    pub fn prompt(self, is_offered: bool, keyboard: &Keyboard) -> Result<()> {
        if is_offered {
            return self.redraw(&format!("  {}  {} ", offer_keys(), key("Esc", "Leave it")));
        }
        let room = usize::from(Term::stdout().size().1).saturating_sub(PROMPT.len() + 1);
        let mut before = keyboard.before_cursor.chars();
        while measure_text_width(before.as_str()) > room {
            before.next();
        }
        let after = truncate_str(&keyboard.after_cursor, room - measure_text_width(before.as_str()), "");
        self.redraw(&format!("{PROMPT}{}{after}", before.as_str()))?;
        Term::stdout().move_cursor_left(measure_text_width(&after))
    }

    pub fn working(self, so_far: Duration) -> Result<()> {
        let turn = SPINNER[so_far.subsec_millis() as usize * SPINNER.len() / 1_000];
        self.redraw(&style(format!("  {turn} {}s ", so_far.as_secs())).dim().to_string())
    }

    pub fn clear_line(self) -> Result<()> {
        if self.is_live { Term::stdout().clear_line() } else { Ok(()) }
    }

    fn redraw(self, line: &str) -> Result<()> {
        self.clear_line()?;
        Term::stdout().write_str(line)
    }

    /// The text may be styled, so whatever came from outside must already be inert.
    fn print(self, text: &str) -> Result<()> {
        self.clear_line()?;
        if self.json { Ok(()) } else { writeln!(std::io::stdout().lock(), "{text}") }
    }
}

fn key(key: impl std::fmt::Display, meaning: &str) -> String {
    format!("[{}] {meaning}", style(key).bold())
}

fn offer_keys() -> String {
    format!("{}  {}", key('y', label::RUN), key('n', label::CANCEL))
}

fn indented(text: &str) -> String {
    join(text.lines().map(|line| format!("  {line}")), "\n")
}

fn part(part: &Part) -> String {
    let span = |span: &Span| match span {
        Span::Code(code) => style(inert(code)).cyan().to_string(),
        other => inert(&other.to_string()),
    };
    match part {
        Part::Text(spans) => spans.iter().map(span).collect(),
        Part::Block(_) | Part::Table(_) | Part::Chart(_) => {
            style(indented(&inert(&part.to_string()))).cyan().to_string()
        }
        Part::Note(_) => style(inert(&part.to_string())).dim().to_string(),
    }
}
