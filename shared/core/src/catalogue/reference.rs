//! One command's call of another: `{ command, input }`, where the input's strings are templates.

use serde::{Deserialize, Serialize};

use super::call::{fill_fields, strings_in};
use super::template::{Scope, Template};
use super::{Bind, Catalogue, Input, InputError};
use crate::common::ids::CommandName;

/// The template values that come from a backend or a sender. Unlike a parameter, none is optional.
const OUTSIDE_VALUES: &[&str] = &["steps", "item", "preview", "result", "alert", "event"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub command: CommandName,
    #[serde(default)]
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReferenceError {
    #[error("there is no command {0}")]
    NoCommand(CommandName),
    #[error("{template} could not be filled in: {cause}")]
    Template { template: String, cause: String },
    #[error("{0} holds a part that was redacted or hidden")]
    Withheld(String),
    #[error(transparent)]
    Input(InputError),
}

pub fn root_of(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

impl Reference {
    pub fn templates(&self) -> impl Iterator<Item = Template> {
        self.input.values().flat_map(strings_in)
    }

    pub fn bind(&self, catalogue: &Catalogue, scope: &Scope) -> Result<Bind, ReferenceError> {
        let command = catalogue
            .command(&self.command)
            .ok_or_else(|| ReferenceError::NoCommand(self.command.clone()))?;
        let failed =
            |template: &str, cause: String| ReferenceError::Template { template: template.to_owned(), cause };
        // Left out in silence, a missing part of a result would change what the call does.
        for template in self.templates() {
            let names = template.names().unwrap_or_default();
            if names
                .iter()
                .map(|name| root_of(name))
                .any(|root| OUTSIDE_VALUES.contains(&root) && !scope.is_parameter(root))
            {
                template.render_strictly(scope).map_err(|error| failed(&template.0, error.to_string()))?;
            }
        }
        let input =
            fill_fields(&self.input, scope).map_err(|error| failed("its input", error.to_string()))?;
        command.bind(input).map_err(|error| match error {
            InputError::Secret(param) => ReferenceError::Withheld(param),
            other => ReferenceError::Input(other),
        })
    }
}
