//! Checks the lines that an investigation's model writes.

use crate::catalogue::{Bind, Command, Input, Param, Task, line};
use crate::common::ids::RoleName;
use crate::config::Config;
use crate::decide::names;
use crate::decide::provenance::says;
use crate::request::BUTTONS;

/// A line passes if it meets its schema, the requester may run it, and each of its names is in `known`.
pub struct Checker<'a> {
    pub config: &'a Config,
    pub roles: &'a [RoleName],
    pub known: &'a str,
}

impl Checker<'_> {
    /// Small models fill in every option. So an option with a guessed name is left out, and the
    /// model and the requester are both shown the line that ran.
    pub fn read(&self, text: &str) -> Result<(String, Bind), String> {
        let (command, mut input) = self.parse(text)?;
        for param in self.guessed(command, &input) {
            if param.required {
                return Err(format!("its {} is not in the request, the thread or a result", param.name));
            }
            input.shift_remove(&param.name);
        }
        self.authorize(command, input)
    }

    /// Without its guessed option a change could reach something else, so such a line is dropped whole.
    pub fn suggestion(&self, text: &str) -> Option<(String, Bind)> {
        let (command, input) = self.parse(text).ok()?;
        self.guessed(command, &input).is_empty().then(|| self.authorize(command, input).ok())?
    }

    fn parse(&self, text: &str) -> Result<(&Command, Input), String> {
        const UNKNOWN: &str = "there is no such command";
        let catalogue = &self.config.catalogue;
        if text.len() > BUTTONS.line_bytes {
            return Err("it is too long".into());
        }
        let bind = line::parse(catalogue, text).map_err(|mistake| {
            match mistake.command.as_ref().and_then(|name| catalogue.command(name)) {
                Some(command) => format!("it does not fit {}", line::usage(command)),
                None => UNKNOWN.to_owned(),
            }
        })?;
        let command = catalogue.command(&bind.command).filter(|command| command.builtin().is_none());
        Ok((command.ok_or(UNKNOWN)?, bind.input))
    }

    fn authorize(&self, command: &Command, input: Input) -> Result<(String, Bind), String> {
        let bind = command.bind(input).map_err(|error| error.to_string())?;
        let task = Task::Command { command, input: bind.input.clone() };
        task.authorize(&self.config.policy, self.roles).map_err(|_| "the requester may not run it")?;
        Ok((task.line(), bind))
    }

    fn guessed<'c>(&self, command: &'c Command, input: &Input) -> Vec<&'c Param> {
        let is_guessed = |param: &&Param| {
            let given = input.get(&param.name).filter(|value| param.default() != Some(value));
            let items = given.map(names::items).unwrap_or_default();
            let mut texts = items.iter().filter(|item| !item.is_number() && !item.is_boolean());
            texts.any(|item| !says(self.known, command, param, item))
        };
        let takes_a_name =
            |param: &&Param| param.stated && param.choices().is_empty() && param.format().is_none();
        command.params.iter().filter(takes_a_name).filter(is_guessed).collect()
    }
}
