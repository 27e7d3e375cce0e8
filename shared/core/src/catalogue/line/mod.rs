//! The line: the one typed form of a command with its input.

mod parse;
#[cfg(test)]
mod tests;
mod words;
mod write;

use serde::{Deserialize, Serialize};

pub use parse::parse;
pub use write::{canonical, from_arguments, usage};

use crate::catalogue::InputError;
use crate::common::ids::CommandName;

pub const MAX_NAME_WORDS: usize = 4;

/// Flags are read in any letter case, and with `-` for `_`.
pub fn flag_key(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

/// Text that is not a line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mistake {
    /// The command that it starts with, or the nearest one.
    pub command: Option<CommandName>,
    pub slip: Slip,
    /// It was an attempt at a line, so no model should guess at it.
    pub meant_as_line: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Slip {
    UnknownCommand,
    UnclosedQuote,
    UnknownFlag { flag: String, nearest: Option<String> },
    NoValue(String),
    Repeated(String),
    Extra(String),
    Invisible(char),
    Input(InputError),
}
