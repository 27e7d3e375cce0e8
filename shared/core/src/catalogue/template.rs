//! Templates from the configuration. Values are only ever their data, never their source.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use minijinja::value::{Object, ObjectRepr, Serde, Value as Data, ValueKind};
use minijinja::{Environment, UndefinedBehavior};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalogue::Input;
use crate::request::Person;

pub type TemplateError = minijinja::Error;

/// Bounds a loop over a large result.
const FUEL: u64 = 5_000_000;

fn environment(undefined: UndefinedBehavior) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(undefined);
    environment.set_fuel(Some(FUEL));
    environment.set_debug(false);
    // Jinja would print these as Python does: `True`, and lists in single quotes.
    environment.set_formatter(|out, state, value| match value.kind() {
        ValueKind::Bool | ValueKind::Seq | ValueKind::Map => {
            Ok(out.write_str(&serde_json::to_string(value).unwrap_or_default())?)
        }
        ValueKind::None => Ok(()),
        _ => minijinja::escape_formatter(out, state, value),
    });
    environment
}

static LENIENT: LazyLock<Environment> = LazyLock::new(|| environment(UndefinedBehavior::Chainable));
static STRICT: LazyLock<Environment> = LazyLock::new(|| environment(UndefinedBehavior::SemiStrict));

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Template(pub String);

impl Template {
    /// An absent value prints as nothing.
    pub fn render(&self, scope: &Scope) -> Result<String, TemplateError> {
        LENIENT.render_str(&self.0, scope.data())
    }

    /// Printing an absent value is an error.
    pub fn render_strictly(&self, scope: &Scope) -> Result<String, TemplateError> {
        STRICT.render_str(&self.0, scope.data())
    }

    /// A template that is one whole value keeps that value's JSON type, and its absence.
    pub fn evaluate(&self, scope: &Scope) -> Result<Option<Value>, TemplateError> {
        let inside = self.0.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let Some(expression) = inside.and_then(|inside| LENIENT.compile_expression(inside).ok()) else {
            return self.render(scope).map(|text| Some(text.into()));
        };
        let value = expression.eval(scope.data())?;
        Ok((!value.is_undefined()).then(|| serde_json::to_value(&value).unwrap_or_default()))
    }

    /// The dotted names that it reads, such as `env` and `requester.email`.
    pub fn names(&self) -> Result<HashSet<String>, TemplateError> {
        let mut names = LENIENT.template_from_str(&self.0)?.undeclared_variables(true);
        names.retain(|name| !LENIENT.globals().any(|(global, _)| global == name));
        Ok(names)
    }
}

/// What a template can see. Each parameter is there by name, and under `input`.
#[derive(Default)]
pub struct Scope(Vec<(String, Data)>);

impl Scope {
    pub fn of(input: &Input) -> Self {
        let whole = Self::default().with("input", input);
        input.iter().fold(whole, |scope, (name, value)| scope.with(name, value))
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.0.push((name.to_owned(), Serde(value).into()));
        self
    }

    /// The name is taken even without a person, so that no parameter can stand in for one.
    pub fn with_person(mut self, name: &str, person: Option<&Person>) -> Self {
        let value = person.map_or(Data::UNDEFINED, |person| Data::from_object(Who(person.clone())));
        self.0.push((name.to_owned(), value));
        self
    }

    fn data(&self) -> Data {
        self.0.iter().cloned().collect::<std::collections::BTreeMap<_, _>>().into()
    }
}

/// Prints as the person's id, and has the fields `id` and `email`.
#[derive(Debug)]
struct Who(Person);

impl Object for Who {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Data) -> Option<Data> {
        match key.as_str()? {
            "id" => Some(self.0.id.as_str().into()),
            "email" => self.0.email.as_deref().map(Data::from),
            _ => None,
        }
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.id.as_str())
    }
}
