//! The line: the one typed form of a command with its input.

mod decoration;
mod parse;
#[cfg(test)]
mod tests;
mod words;
mod write;

use serde::{Deserialize, Serialize};

pub use decoration::undecorated;
pub use parse::{parse, parse_unfinished};
pub use write::{canonical, from_arguments, usage};

use crate::catalogue::policy::Policy;
use crate::catalogue::{Builtin, Catalogue, InputError, Refusal};
use crate::common::ids::{CommandName, RoleName};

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

impl Mistake {
    /// A command that `help` hides from someone is not explained to them here either: its name gets
    /// the denial, and a name near it gets no hint.
    pub fn as_told_to(
        self,
        held: &[RoleName],
        policy: &Policy,
        catalogue: &Catalogue,
    ) -> Result<Self, Refusal> {
        let command = self.command.as_ref().and_then(|name| catalogue.command(name));
        let Some(command) = command.filter(|command| command.builtin() != Some(Builtin::Help)) else {
            return Ok(self);
        };
        match policy.authorize(held, &command.stakes.action, None) {
            Ok(_) => Ok(self),
            Err(_) if self.slip == Slip::UnknownCommand => Ok(Self { command: None, ..self }),
            Err(denial) => Err(Refusal::Denied { name: command.name.to_string(), denial }),
        }
    }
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
