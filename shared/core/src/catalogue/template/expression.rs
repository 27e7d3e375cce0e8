//! A MiniJinja expression, written without braces: `result.items | length > 0`.

use std::collections::HashSet;

use minijinja::ErrorKind;
use minijinja::value::{Value as Data, ValueKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::engine::{LENIENT, STRICT, explain_limit, to_json, without_globals};
use super::{Scope, TemplateError, Unknown, unknown};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Expression(pub String);

impl Expression {
    /// For many scopes, such as the rows of a table.
    pub fn compile(&self) -> Result<Compiled<'_>, TemplateError> {
        Compiled::new(&self.0)
    }

    /// See [`Compiled::evaluate`].
    pub fn evaluate(&self, scope: &Scope) -> Result<Option<Value>, TemplateError> {
        self.compile()?.evaluate(scope)
    }

    /// See [`Compiled::holds`].
    pub fn holds(&self, scope: &Scope) -> Result<bool, TemplateError> {
        self.compile()?.holds(scope)
    }

    /// Like [`Expression::holds`], but false where it would compute with a value that is absent.
    pub fn holds_strictly(&self, scope: &Scope) -> Result<bool, TemplateError> {
        match STRICT.compile_expression(&self.0).map(Compiled)?.holds(scope) {
            Err(error) if error.kind() == ErrorKind::UndefinedError => Ok(false),
            held => held,
        }
    }

    /// The dotted names that it reads, such as `result.items`.
    pub fn names(&self) -> Result<HashSet<String>, TemplateError> {
        Ok(without_globals(self.compile()?.0.undeclared_variables(true)))
    }

    /// The filters, tests and methods that it uses and that do not exist.
    pub fn unknown(&self) -> Vec<Unknown> {
        unknown::in_expression(&self.0)
    }
}

pub struct Compiled<'a>(minijinja::Expression<'a, 'a>);

impl<'a> Compiled<'a> {
    pub(super) fn new(source: &'a str) -> Result<Self, TemplateError> {
        LENIENT.compile_expression(source).map(Self)
    }

    /// Its value, or `None` when it names something that is absent.
    pub fn evaluate(&self, scope: &Scope) -> Result<Option<Value>, TemplateError> {
        let value = self.run(scope)?;
        if value.is_undefined() {
            return Ok(None);
        }
        // Written out first, which fails at the limit before a copy of any size is made.
        to_json(&value)?;
        Ok(Some(serde_json::to_value(&value).unwrap_or_default()))
    }

    /// Truth as Jinja has it: what is absent, null, zero or empty is false.
    pub fn holds(&self, scope: &Scope) -> Result<bool, TemplateError> {
        self.run(scope).map(|value| value.is_true())
    }

    /// A scope for each item of the list that it gives, with the item under `name`. No item is copied.
    pub fn each(&self, name: &str, scope: &Scope, max: usize) -> Result<Vec<Scope>, TemplateError> {
        let refused = |why: String| Err(TemplateError::new(ErrorKind::InvalidOperation, why));
        let list = self.run(scope)?;
        let items: Vec<_> = match list.kind() {
            // Go writes an empty list as null.
            ValueKind::None => Vec::new(),
            ValueKind::Seq | ValueKind::Iterable => list.try_iter()?.take(max + 1).collect(),
            ValueKind::Undefined => return refused("is not in the result".into()),
            _ => return refused("is not a list".into()),
        };
        if items.len() > max {
            return refused(format!("is over the limit of {max} items"));
        }
        Ok(items.into_iter().map(|item| scope.clone().with_data(name, item)).collect())
    }

    fn run(&self, scope: &Scope) -> Result<Data, TemplateError> {
        self.0.eval(scope.data()).map_err(explain_limit)
    }
}
