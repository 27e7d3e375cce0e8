//! What is wrong with a file: where, why and how to fix it.

mod place;

use std::ops::Range;

use serde::Serialize;

use super::{SourceFile, Sources};
use crate::common::text::nearest;
use place::{Documents, Lines, Place};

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
    /// The main file or an included one. Empty for text that came from no file.
    pub file: String,
    pub line: usize,
    /// Bytes of that file.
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
    fn unplaced(severity: Severity, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity, file: String::new(), line: 1, span: 0..0, message: message.into(), fix: fix.into() }
    }

    /// An error at these keys of the file, for a check that needs more than the file.
    pub fn error_at(keys: &[&str], message: String, fix: String, sources: &Sources) -> Self {
        let place = Place { file: None, keys: keys.iter().map(|key| key.to_string()).collect() };
        let (file, line, span) = Documents::of(sources).find(&place);
        Self { line, span, ..Self::of_file(&sources.files()[file], message, &fix) }
    }

    pub(super) fn of_file(source: &SourceFile, message: String, fix: &str) -> Self {
        Self { file: source.path.clone(), ..Self::unplaced(Severity::Error, message, fix) }
    }

    /// The parser quotes what it found, then what it expected; the nearest of those is the fix.
    pub(super) fn of_syntax(error: &toml::de::Error, source: &SourceFile) -> Self {
        let span = error.span().unwrap_or_default();
        let line = Lines::of(&source.text).number_at(span.start);
        let mut quoted = error.message().split('`').skip(1).step_by(2);
        let slip = quoted.next().filter(|_| error.message().starts_with("unknown"));
        let mut message =
            error.message().replace("unknown field", "unknown key").replace("missing field", "missing key");
        let fix = match slip {
            Some(found) if message.ends_with("expected `commands`") => {
                suggest(found, quoted, "an included file holds only commands; move this to the main file")
            }
            Some("include") => {
                "put `include` at the top of the main file, before the first [table]".to_owned()
            }
            Some(found) => suggest(found, quoted, "use one of those, or remove it"),
            None if let Some((header, first)) = repeated_header(&source.text, line) => {
                message = format!("{header} is defined twice: here and at line {first}");
                "rename or remove one".to_owned()
            }
            None if source.text.lines().nth(line - 1).is_some_and(|line| line.contains('\u{a0}')) => {
                "fix this line; it has a no-break space, and TOML takes ordinary ones only".to_owned()
            }
            None if source.text.contains(['“', '”']) => {
                "fix this line; TOML takes straight quotes only".to_owned()
            }
            None => "fix this line".to_owned(),
        };
        Self { line, span, ..Self::of_file(source, message, &fix) }
    }
}

/// The table's header on this line, and an earlier line that has the same.
fn repeated_header(text: &str, line: usize) -> Option<(&str, usize)> {
    let header = text.lines().nth(line - 1)?.trim();
    let first = text.lines().take(line - 1).position(|earlier| earlier.trim() == header)?;
    (header.starts_with('[') && !header.starts_with("[[")).then_some((header, first + 1))
}

pub(super) fn suggest<'a>(found: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    nearest(found, known).map_or_else(|| otherwise.to_owned(), |near| format!("did you mean `{near}`?"))
}

/// A path of keys into the file.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    parent: Option<&'a At<'a>>,
    key: &'a str,
    /// A position among the sources, where the keys alone do not say which file is meant.
    file: Option<usize>,
}

impl<'a> At<'a> {
    pub fn table(key: &'a str) -> Self {
        Self { parent: None, key, file: None }
    }

    pub fn key(&'a self, key: &'a str) -> At<'a> {
        Self { parent: Some(self), key, file: self.file }
    }

    pub fn in_file(self, position: usize) -> Self {
        Self { file: Some(position), ..self }
    }

    fn place(&self) -> Place {
        Place { file: self.file, keys: self.keys() }
    }

    fn keys(&self) -> Vec<String> {
        let mut keys = self.parent.map(At::keys).unwrap_or_default();
        keys.push(self.key.to_owned());
        keys
    }
}

struct Finding {
    at: Place,
    /// The other half of a conflict.
    other: Option<Place>,
    problem: Diagnostic,
}

/// Problems by key. Lines are only looked up when there is something to report.
#[derive(Default)]
pub(super) struct Findings {
    problems: Vec<Finding>,
    /// How many names have been looked at for suggestions.
    compared: usize,
}

impl Findings {
    pub fn error(&mut self, at: At, message: impl Into<String>, fix: impl Into<String>) {
        self.add(at, None, Diagnostic::unplaced(Severity::Error, message, fix));
    }

    pub fn warning(&mut self, at: At, message: impl Into<String>, fix: impl Into<String>) {
        self.add(at, None, Diagnostic::unplaced(Severity::Warning, message, fix));
    }

    /// An error at `at`, whose message ends by saying where `other` is.
    pub fn conflict(&mut self, at: At, other: At, message: String, fix: &str) {
        self.add(at, Some(other), Diagnostic::unplaced(Severity::Error, message, fix));
    }

    fn add(&mut self, at: At, other: Option<At>, problem: Diagnostic) {
        self.problems.push(Finding { at: at.place(), other: other.as_ref().map(At::place), problem });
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

    /// In the order of the files, and of the lines in each.
    pub fn locate(self, sources: &Sources) -> Vec<Diagnostic> {
        if self.is_empty() {
            return Vec::new();
        }
        let documents = Documents::of(sources);
        let placed = |Finding { at, other, mut problem }| {
            if let Some((file, line, _)) = other.as_ref().map(|other| documents.find(other)) {
                let path = &sources.files()[file].path;
                let place = if path.is_empty() { format!("line {line}") } else { format!("{path}:{line}") };
                problem.message += &format!("; the other is at {place}");
            }
            let (file, line, span) = documents.find(&at);
            (file, Diagnostic { file: sources.files()[file].path.clone(), line, span, ..problem })
        };
        let mut problems: Vec<_> = self.problems.into_iter().map(placed).collect();
        problems.sort_by_key(|(file, problem)| (*file, problem.span.start));
        problems.into_iter().map(|(_, problem)| problem).collect()
    }
}
