//! MiniJinja looks a filter up only when it is reached, so `usher check` finds them in the tokens.

use minijinja::ErrorKind;
use minijinja::machinery::{Token, tokenize};

use super::engine::LENIENT;
use crate::common::text::nearest;

/// For suggestions only: whether a name exists is asked of the engine.
#[rustfmt::skip]
pub(super) const FILTERS: &[&str] = &[
    "abs", "ago", "attr", "b64encode", "batch", "bool", "capitalize", "chain", "default", "dictsort", "first",
    "float", "format", "groupby", "indent", "int", "items", "join", "last", "length", "lines", "list", "lower",
    "map", "max", "min", "minus", "plus", "reject", "rejectattr", "replace", "reverse", "round", "seconds",
    "select", "selectattr", "slice", "sort", "split", "string", "sum", "title", "tojson", "trim", "unique",
    "unix", "upper", "urlencode", "zip",
];

#[rustfmt::skip]
pub(super) const TESTS: &[&str] = &[
    "boolean", "defined", "divisibleby", "endingwith", "equalto", "even", "false", "float", "greaterthan", "in",
    "integer", "iterable", "lessthan", "mapping", "none", "number", "odd", "sequence", "startingwith", "string",
    "true", "undefined",
];

/// The only methods there are: those of `loop`.
const METHODS: &[&str] = &["cycle", "changed"];

#[derive(Debug, PartialEq)]
pub enum Unknown {
    Filter(String),
    Test(String),
    /// Python's, such as `name.upper()`.
    Method(String),
    /// Written out as the argument of `plus` or `minus`.
    Duration(String),
}

impl Unknown {
    pub fn problem(&self) -> String {
        match self {
            Self::Filter(name) => format!("there is no filter `{name}`"),
            Self::Test(name) => format!("there is no test `{name}`"),
            Self::Method(name) => format!("values have no method `{name}()`"),
            Self::Duration(text) => format!("`{text}` is not a duration"),
        }
    }

    pub fn fix(&self) -> String {
        let near = |name: &str, known: &[&'static str]| nearest(name, known.iter().copied());
        let one_of = |name: &str, known: &[&'static str]| match near(name, known) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("use one of {}", known.join(", ")),
        };
        match self {
            Self::Filter(name) => one_of(name, FILTERS),
            Self::Test(name) => one_of(name, TESTS),
            Self::Duration(_) => "write one such as `2h` or `90m`".into(),
            Self::Method(name) => match (near(name, FILTERS), near(name, TESTS)) {
                (Some(filter), _) => format!("use the filter: `value | {filter}`"),
                (None, Some(test)) => format!("use the test: `value is {test}(…)`"),
                (None, None) => "use a filter, as in `value | upper`".into(),
            },
        }
    }
}

pub(super) fn in_template(source: &str) -> Vec<Unknown> {
    among(
        &tokenize(source, false, Default::default()).map_while(|read| Some(read.ok()?.0)).collect::<Vec<_>>(),
    )
}

pub(super) fn in_expression(source: &str) -> Vec<Unknown> {
    in_template(&format!("{{{{ {source} }}}}"))
}

fn among(tokens: &[Token]) -> Vec<Unknown> {
    (0..tokens.len()).flat_map(|at| starting(&tokens[at..])).flatten().collect()
}

/// What the first tokens name: by itself, and as the argument of a filter such as `select`.
fn starting(tokens: &[Token]) -> [Option<Unknown>; 2] {
    use Token::{BlockStart, Comma, Dot, Ident, ParenOpen, Pipe, Str};
    let named = match tokens {
        [Pipe, Ident(name), ..] | [BlockStart, Ident("filter"), Ident(name), ..] => filter(name),
        [Dot, Ident(name), ParenOpen, ..] if !METHODS.contains(name) => Some(Unknown::Method((*name).into())),
        [Dot, ..] => None,
        [_, Ident("is"), Ident("not"), Ident(name), ..] | [_, Ident("is"), Ident(name), ..] => test(name),
        _ => None,
    };
    let passed = match tokens {
        [Pipe, Ident("map"), ParenOpen, Str(name), ..] => filter(name),
        [Pipe, Ident("plus" | "minus"), ParenOpen, Str(text), Token::ParenClose, ..] => duration(text),
        [Pipe, Ident("select" | "reject"), ParenOpen, Str(name), ..]
        | [Pipe, Ident("selectattr" | "rejectattr"), ParenOpen, _, Comma, Str(name), ..] => test(name),
        _ => None,
    };
    [named, passed]
}

fn filter(name: &str) -> Option<Unknown> {
    let error = LENIENT.empty_state().apply_filter(name, &[]).err()?;
    (error.kind() == ErrorKind::UnknownFilter).then(|| Unknown::Filter(name.into()))
}

fn duration(text: &str) -> Option<Unknown> {
    let shifted = LENIENT.empty_state().apply_filter("plus", &["2000-01-01T00:00:00Z".into(), text.into()]);
    shifted.is_err().then(|| Unknown::Duration(text.into()))
}

fn test(name: &str) -> Option<Unknown> {
    let error = LENIENT.empty_state().perform_test(name, &[]).err()?;
    (error.kind() == ErrorKind::UnknownTest).then(|| Unknown::Test(name.into()))
}
