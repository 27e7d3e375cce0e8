//! What is wrong with a file: where, why and how to mend it.

use std::ops::Range;

use serde::Serialize;
use toml::de::{DeTable, DeValue};

use crate::common::text::nearest;

const MAX_COMPARISONS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub line: usize,
    /// Bytes of the source.
    #[serde(skip)]
    pub span: Range<usize>,
    pub message: String,
    pub fix: String,
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}: {} ({})", self.line, self.message, self.fix)
    }
}

impl Diagnostic {
    pub(super) fn unplaced(severity: Severity, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity, line: 1, span: 0..0, message: message.into(), fix: fix.into() }
    }

    /// An error at these keys of the file, for a check that needs more than the file.
    pub fn error_at(keys: &[&str], message: String, fix: String, source: &str) -> Self {
        let keys: Vec<_> = keys.iter().map(|key| key.to_string()).collect();
        let document = DeValue::Table(DeTable::parse_recoverable(source).0.into_inner());
        Self::unplaced(Severity::Error, message, fix).at(span_of(&document, &keys), &Lines::of(source))
    }

    fn at(self, span: Range<usize>, lines: &Lines) -> Self {
        Self { line: lines.number_at(span.start), span, ..self }
    }

    /// The parser quotes what it found, then what it expected; the nearest of those is the fix.
    pub(super) fn of_syntax(error: &toml::de::Error, source: &str) -> Self {
        let mut quoted = error.message().split('`').skip(1).step_by(2);
        let slip = quoted.next().filter(|_| error.message().starts_with("unknown"));
        let fix = match slip {
            Some(found) => suggest(found, quoted, "use one of those, or remove it"),
            None if source.contains(['“', '”']) => {
                "mend this line; TOML takes straight quotes only".to_owned()
            }
            None => "mend this line".to_owned(),
        };
        let message =
            error.message().replace("unknown field", "unknown key").replace("missing field", "missing key");
        Self::unplaced(Severity::Error, message, fix).at(error.span().unwrap_or_default(), &Lines::of(source))
    }
}

/// Where each line of a file ends, so that placing many problems reads the file once.
struct Lines(Vec<usize>);

impl Lines {
    fn of(source: &str) -> Self {
        Self(source.match_indices('\n').map(|(end, _)| end).collect())
    }

    fn number_at(&self, byte: usize) -> usize {
        self.0.partition_point(|end| *end < byte) + 1
    }
}

pub(super) fn suggest<'a>(found: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    nearest(found, known).map_or_else(|| otherwise.to_owned(), |near| format!("did you mean `{near}`?"))
}

/// A path of keys into the file.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    parent: Option<&'a At<'a>>,
    key: &'a str,
}

impl<'a> At<'a> {
    pub fn table(key: &'a str) -> Self {
        Self { parent: None, key }
    }

    pub fn key(&'a self, key: &'a str) -> At<'a> {
        Self { parent: Some(self), key }
    }

    fn keys(&self) -> Vec<String> {
        let mut keys = self.parent.map(At::keys).unwrap_or_default();
        keys.push(self.key.to_owned());
        keys
    }
}

/// Problems by key. Lines are only looked up when there is something to report.
#[derive(Default)]
pub(super) struct Findings {
    problems: Vec<(Vec<String>, Diagnostic)>,
    /// How many names have been looked at for suggestions.
    compared: usize,
}

impl Findings {
    pub fn error(&mut self, at: At, message: impl Into<String>, fix: impl Into<String>) {
        self.problems.push((at.keys(), Diagnostic::unplaced(Severity::Error, message, fix)));
    }

    pub fn warning(&mut self, at: At, message: impl Into<String>, fix: impl Into<String>) {
        self.problems.push((at.keys(), Diagnostic::unplaced(Severity::Warning, message, fix)));
    }

    /// [`suggest`], among names whose number grows with the file. Thousands of slips, each compared
    /// with thousands of names, would take minutes, so the later ones get `otherwise`.
    pub fn suggest<'a>(
        &mut self,
        word: &str,
        known: impl IntoIterator<Item = &'a str>,
        otherwise: &str,
    ) -> String {
        if self.compared > MAX_COMPARISONS {
            return otherwise.to_owned();
        }
        suggest(word, known.into_iter().inspect(|_| self.compared += 1), otherwise)
    }

    pub fn is_empty(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn locate(self, source: &str) -> Vec<Diagnostic> {
        if self.is_empty() {
            return Vec::new();
        }
        let document = DeValue::Table(DeTable::parse_recoverable(source).0.into_inner());
        let lines = Lines::of(source);
        let placed =
            self.problems.into_iter().map(|(keys, problem)| problem.at(span_of(&document, &keys), &lines));
        let mut problems: Vec<_> = placed.collect();
        problems.sort_by_key(|problem| problem.span.start);
        problems
    }
}

/// The deepest of the keys that the file has. In a list, a key is a position.
fn span_of(mut value: &DeValue, keys: &[String]) -> Range<usize> {
    let mut span = 0..0;
    for key in keys {
        let step = match value {
            DeValue::Table(table) => {
                table.get_key_value(key.as_str()).map(|(key, value)| (key.span(), value))
            }
            DeValue::Array(items) => {
                key.parse().ok().and_then(|at: usize| items.get(at)).map(|item| (item.span(), item))
            }
            _ => None,
        };
        let Some((found, next)) = step else { break };
        (span, value) = (found, next.get_ref());
    }
    span
}
