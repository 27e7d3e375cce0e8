//! Writing to the terminal, and leaving it.

use std::io::Write;
use std::process::ExitCode;

use usher_core::log::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// Something broke: a backend, the model, the store, or a check.
    Failure = 1,
    /// The arguments or the configuration are wrong.
    Usage = 2,
    /// The door declined, and nothing ran.
    Refusal = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        (exit as u8).into()
    }
}

impl From<Tone> for Exit {
    fn from(tone: Tone) -> Self {
        match tone {
            Tone::Success => Self::Success,
            Tone::Refusal => Self::Refusal,
            Tone::Failure => Self::Failure,
        }
    }
}

/// An error in what the user gave, which exits with [`Exit::Usage`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// People's and backends' text cannot move the cursor or recolour the terminal.
pub fn inert(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// Unlike `println!`, it returns an error when the reader has gone.
pub fn say(text: impl std::fmt::Display) -> std::io::Result<()> {
    writeln!(std::io::stdout().lock(), "{}", inert(&text.to_string()))
}

pub fn say_json(value: &impl serde::Serialize) -> std::io::Result<()> {
    writeln!(std::io::stdout().lock(), "{}", serde_json::to_string(value)?)
}
