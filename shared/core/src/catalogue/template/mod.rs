//! Templates and expressions from the configuration. Values are only ever their data, never their source.

mod engine;
mod expression;
mod filters;
mod scope;
#[cfg(test)]
mod tests;
mod unknown;

use std::collections::HashSet;

use minijinja::Environment;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use engine::{LENIENT, Limited, STRICT, explain_limit, without_globals};
pub use expression::{Compiled, Expression};
pub use scope::{Scope, YIELDING_NAMES};
pub use unknown::Unknown;

pub type TemplateError = minijinja::Error;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Template(pub String);

impl Template {
    /// An absent value prints as nothing.
    pub fn render(&self, scope: &Scope) -> Result<String, TemplateError> {
        self.render_in(&LENIENT, scope)
    }

    /// Printing an absent value is an error.
    pub fn render_strictly(&self, scope: &Scope) -> Result<String, TemplateError> {
        self.render_in(&STRICT, scope)
    }

    fn render_in(&self, environment: &Environment, scope: &Scope) -> Result<String, TemplateError> {
        let mut output = Limited::default();
        let template = environment.template_from_str(&self.0)?;
        template.render_captured_to(scope.data(), &mut output).map_err(explain_limit)?;
        Ok(output.into_text())
    }

    /// A template that is one whole value keeps that value's JSON type, and its absence.
    pub fn evaluate(&self, scope: &Scope) -> Result<Option<Value>, TemplateError> {
        let inside = self.0.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        match inside.and_then(|inside| Compiled::new(inside).ok()) {
            Some(expression) => expression.evaluate(scope),
            None => self.render(scope).map(|text| Some(text.into())),
        }
    }

    /// The dotted names that it reads, such as `env` and `requester.email`.
    pub fn names(&self) -> Result<HashSet<String>, TemplateError> {
        Ok(without_globals(LENIENT.template_from_str(&self.0)?.undeclared_variables(true)))
    }

    /// The filters, tests and methods that it uses and that do not exist.
    pub fn unknown(&self) -> Vec<Unknown> {
        unknown::in_template(&self.0)
    }
}
