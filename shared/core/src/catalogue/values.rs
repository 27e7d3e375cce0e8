//! A parameter's `values`: the read that lists the names which it may take.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call::fill_fields;
use super::template::{Expression, Scope, Template};
use super::{Bind, Catalogue, Command, Effect, Input, Param};
use crate::common::ids::CommandName;
use crate::common::text::bare;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValueSource {
    pub command: CommandName,
    /// Its strings are templates over the other parameters.
    #[serde(default)]
    pub input: Input,
    #[serde(default = "whole_result")]
    pub pick: Expression,
}

fn whole_result() -> Expression {
    Expression("result".into())
}

impl ValueSource {
    pub fn templates(&self) -> impl Iterator<Item = Template> {
        self.input.values().flat_map(super::call::strings_in)
    }

    /// Whether the list depends on this parameter, as the pods depend on their namespace.
    pub fn needs(&self, param: &str) -> bool {
        let mut names = self.templates().flat_map(|template| template.names().unwrap_or_default());
        names.any(|name| name.strip_prefix("input.").unwrap_or(&name).split('.').next() == Some(param))
    }

    /// The read that lists the names for this input of `owner`, or why there is none.
    pub fn bind(&self, catalogue: &Catalogue, owner: &Command, input: &Input) -> Result<Bind, String> {
        let source = catalogue.command(&self.command).ok_or("it is not in the catalogue")?;
        let filled = fill_fields(&self.input, &Scope::of_params(&owner.params, input));
        source.bind(filled.map_err(|error| error.to_string())?).map_err(|error| error.to_string())
    }
}

/// The names that `pick` finds in a result, which comes as text.
pub fn pick_names(pick: &Expression, result: &str) -> Result<Vec<String>, String> {
    let result = parsed(result);
    // Text, such as a login page, has no fields, and would otherwise pass for an empty list.
    let is_text = result.is_string();
    let picked =
        pick.evaluate(&Scope::default().with("result", result)).map_err(|error| error.to_string())?;
    let names = picked
        .as_ref()
        .and_then(Value::as_array)
        .filter(|items| !(is_text && items.is_empty()))
        .filter(|items| items.iter().all(|item| item.is_string() || item.is_number()));
    let names = names.ok_or_else(|| format!("`{}` does not give a list of names for its result", pick.0))?;
    Ok(names.iter().map(bare).collect())
}

/// The names in a result that has no `pick`: its lines, the items of its lists, and fields such as `name` and `id`.
pub fn names_in(result: &str) -> Vec<String> {
    fn within(value: &Value) -> Vec<String> {
        let is_a_name =
            |key: &str| ["name", "id", "slug"].iter().any(|end| key.to_lowercase().ends_with(end));
        match value {
            Value::String(text) => text.lines().map(|line| line.trim().to_owned()).collect(),
            Value::Array(items) => items.iter().flat_map(within).collect(),
            Value::Object(fields) => {
                let fields = fields.iter().filter(|(key, field)| !field.is_string() || is_a_name(key));
                fields.flat_map(|(_, field)| within(field)).collect()
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
        }
    }
    within(&parsed(result))
}

fn parsed(result: &str) -> Value {
    serde_json::from_str(result).unwrap_or_else(|_| Value::from(result))
}

impl Param {
    /// Its value in `input`, if that must be found among its `values`. A default need not be.
    pub fn value_to_check<'i>(&self, input: &'i Input) -> Option<&'i Value> {
        input.get(&self.name).filter(|value| self.values.is_some() && self.default() != Some(value))
    }
}

impl Command {
    /// A read that the door may make on someone's behalf: it ends at once, and anyone may see its result.
    pub fn is_plain_read(&self) -> bool {
        self.stakes.effect == Effect::Read && !self.sensitive && self.job.is_none() && self.call().is_some()
    }
}

impl Catalogue {
    /// The lookups that may list this parameter's names: `host list` for `host`, and for what `host show` acts on.
    pub fn lookups_of(&self, owner: &Command, param: &Param) -> impl Iterator<Item = &Command> {
        let group =
            |command: &Command| command.name.as_str().split(' ').next().unwrap_or_default().to_owned();
        let is_target = owner.params.iter().find(|it| it.positional).is_some_and(|it| it.name == param.name);
        let groups = [Some(param.name.clone()), is_target.then(|| group(owner))];
        let lookups = self.commands().filter(|command| command.lookup && command.is_plain_read());
        groups
            .into_iter()
            .flatten()
            .flat_map(move |wanted| lookups.clone().filter(move |it| group(it) == wanted))
    }

    /// Whether some parameter takes its `values` from this command.
    pub fn is_value_source(&self, name: &CommandName) -> bool {
        let mut sources =
            self.commands().flat_map(|command| &command.params).filter_map(|it| it.values.as_ref());
        sources.any(|source| self.command(&source.command).is_some_and(|command| command.name == *name))
    }
}
