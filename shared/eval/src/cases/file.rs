//! A file of cases, and the choice among them.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};
use usher_core::common::digest::digest;
use usher_core::common::limits::MAX_BODY_BYTES;
use usher_core::common::text::clip;
use usher_core::config::Config;

use super::berkeley;
use super::case::{Case, Written};
use super::score::Expected;

const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;

/// The file, or the choice among its cases, cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CaseError(String);

#[derive(Default)]
pub struct CaseFile {
    pub cases: Vec<Case>,
    /// The lines that are no case, each with its number and its fault.
    pub broken: Vec<String>,
    /// About labels that the door can never meet.
    pub warnings: Vec<String>,
}

impl CaseFile {
    /// Line by line, so that a broken line, even one that is not UTF-8, costs only itself.
    pub fn read(path: &Path, config: &Arc<Config>) -> Result<Self, CaseError> {
        let file = path.display();
        let unreadable = |error| CaseError(format!("cannot read {file}: {error}"));
        let size = path.metadata().map_err(unreadable)?.len();
        if size > MAX_FILE_BYTES {
            return Err(CaseError(format!("{file} has {size} bytes, and the limit is {MAX_FILE_BYTES}")));
        }
        let bytes = std::fs::read(path).map_err(unreadable)?;
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            return Err(CaseError(format!("{file} is UTF-16; save it as UTF-8")));
        }
        let (mut read, mut lines_of) = (Self::default(), HashMap::new());
        for (number, line) in (1_usize..).zip(bytes.split(|byte| *byte == b'\n')) {
            let line = std::str::from_utf8(line).map(|line| line.trim_start_matches('\u{feff}').trim());
            let case = match line {
                Ok("") => continue,
                Ok(line) => parse(line, config),
                Err(_) => Err("it is not UTF-8".to_owned()),
            };
            let case = case.and_then(|case| match *lines_of.entry(case.id.clone()).or_insert(number) {
                first if first == number => Ok(case),
                first => Err(format!("line {first} has the id `{}` too", case.id)),
            });
            let at_line = |text: &str| format!("{file}:{number}: {}", clip(text, 400));
            match case {
                Ok(case) => {
                    read.warnings.extend(unreachable_labels(&case).iter().map(|why| at_line(why)));
                    read.cases.push(case);
                }
                Err(why) => read.broken.push(at_line(&format!("the case on line {number} is broken: {why}"))),
            }
        }
        Ok(read)
    }
}

fn parse(line: &str, config: &Arc<Config>) -> Result<Case, String> {
    if line.len() > MAX_BODY_BYTES {
        return Err(format!("it has {} bytes, and the limit is {MAX_BODY_BYTES}", line.len()));
    }
    if from_json::<HashMap<String, IgnoredAny>>(line)?.contains_key("function") {
        from_json::<berkeley::Written>(line)?.into_case(config)
    } else {
        from_json::<Written>(line)?.into_case(config)
    }
}

/// The parser's own "line 1" would contradict the file's line.
fn from_json<T: DeserializeOwned>(line: &str) -> Result<T, String> {
    serde_json::from_str(line).map_err(|error| {
        error
            .to_string()
            .replace("recursion limit exceeded", "it is nested past the limit of 127 levels")
            .replace(" at line 1 column ", " at column ")
    })
}

/// Such a case still runs, and fails: that is how a removed command shows up.
fn unreachable_labels(case: &Case) -> Vec<String> {
    let Expected::OneOf(accept) = &case.expected else { return Vec::new() };
    let faults = accept.iter().flatten().filter_map(|action| {
        let why = match case.config.catalogue.command(&action.command) {
            Some(command) => command.bind(action.input.clone()).err()?.to_string(),
            None => "there is no such command".to_owned(),
        };
        Some(format!("warning: the door can never answer `{action}`: {why}"))
    });
    let unknown = case.lookups.iter().filter(|given| case.config.catalogue.command(&given.command).is_none());
    faults
        .chain(unknown.map(|given| format!("warning: there is no command `{}` to look up", given.command)))
        .collect()
}

/// Which cases to run. An empty list keeps them all.
pub struct Selection {
    pub id: Vec<String>,
    pub kind: Vec<String>,
    /// Only this many, drawn by the seed.
    pub sample: Option<NonZeroUsize>,
    pub seed: u64,
}

impl Selection {
    /// In the file's order.
    pub fn of(&self, mut cases: Vec<Case>) -> Result<Vec<Case>, CaseError> {
        keep(&mut cases, "id", &self.id, |case| &case.id)?;
        keep(&mut cases, "kind", &self.kind, |case| &case.kind)?;
        let lot = |case: &Case| digest(&[&self.seed.to_string(), &case.id]);
        let mut lots: Vec<_> = cases.iter().map(lot).collect();
        lots.sort_unstable();
        if let Some(first_out) = self.sample.and_then(|size| lots.get(size.get())) {
            cases.retain(|case| lot(case) < *first_out);
        }
        Ok(cases)
    }
}

fn keep(
    cases: &mut Vec<Case>,
    field: &str,
    wanted: &[String],
    of: impl Fn(&Case) -> &String,
) -> Result<(), CaseError> {
    let has = |case: &Case, name: &String| of(case).eq_ignore_ascii_case(name);
    if let Some(unknown) = wanted.iter().find(|name| !cases.iter().any(|case| has(case, name))) {
        return Err(CaseError(format!("no case has the {field} `{unknown}`")));
    }
    cases.retain(|case| wanted.is_empty() || wanted.iter().any(|name| has(case, name)));
    Ok(())
}
