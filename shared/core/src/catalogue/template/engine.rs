//! MiniJinja as the door sets it up, with limits on what a template may build.

use std::collections::HashSet;
use std::io;
use std::sync::LazyLock;

use minijinja::value::{Value as Data, ValueKind};
use minijinja::{Environment, ErrorKind, UndefinedBehavior};

use super::{TemplateError, filters};
use crate::common::limits::{MAX_TEMPLATE_BYTES, MAX_TEMPLATE_STEPS};

pub static LENIENT: LazyLock<Environment> = LazyLock::new(|| environment(UndefinedBehavior::Chainable));
pub static STRICT: LazyLock<Environment> = LazyLock::new(|| environment(UndefinedBehavior::SemiStrict));

fn environment(undefined: UndefinedBehavior) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(undefined);
    environment.set_fuel(Some(MAX_TEMPLATE_STEPS));
    // Only so does an error name the value that was absent.
    environment.set_debug(matches!(undefined, UndefinedBehavior::SemiStrict));
    // Jinja would print these as Python does: `True`, and lists in single quotes.
    environment.set_formatter(|out, state, value| match value.kind() {
        ValueKind::Bool | ValueKind::Seq | ValueKind::Map => Ok(out.write_str(&to_json(value)?)?),
        ValueKind::None => Ok(()),
        _ => minijinja::escape_formatter(out, state, value),
    });
    filters::add_all(&mut environment);
    environment
}

pub fn without_globals(mut names: HashSet<String>) -> HashSet<String> {
    names.retain(|name| !LENIENT.globals().any(|(global, _)| global == name));
    names
}

/// A list can hold one long text many times at no cost, so its size is known only as it is written.
pub fn to_json(value: &Data) -> Result<String, TemplateError> {
    let mut output = Limited::default();
    match serde_json::to_writer(&mut output, value) {
        Ok(()) => Ok(output.into_text()),
        Err(error) if error.is_io() => Err(over_limit()),
        Err(error) => Err(TemplateError::new(ErrorKind::BadSerialization, error.to_string())),
    }
}

/// MiniJinja's own words for a limit do not say what the limit is.
pub fn explain_limit(error: TemplateError) -> TemplateError {
    match error.kind() {
        ErrorKind::OutOfFuel | ErrorKind::WriteFailure => over_limit(),
        _ => error,
    }
}

fn over_limit() -> TemplateError {
    let mebibytes = MAX_TEMPLATE_BYTES >> 20;
    let detail =
        format!("over a template's limit of {mebibytes} MiB of output or {MAX_TEMPLATE_STEPS} steps");
    TemplateError::new(ErrorKind::InvalidOperation, detail)
}

/// Output that refuses to grow past [`MAX_TEMPLATE_BYTES`].
#[derive(Default)]
pub struct Limited(Vec<u8>);

impl Limited {
    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl io::Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_TEMPLATE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
