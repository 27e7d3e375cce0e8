//! A file of cases, and the choice among them.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use usher_core::common::digest::digest;
use usher_core::common::limits::MAX_BODY_BYTES;
use usher_core::common::text::clip;
use usher_core::config::Config;

use super::berkeley;
use super::case::{Case, Written};
use super::score::Expected;
use crate::output::{UsageError, inert};

const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;

pub struct Read {
    pub cases: Vec<Case>,
    /// Each with its line and its fault.
    pub broken: Vec<String>,
}

/// Line by line, so that a broken line, even one that is not UTF-8, costs only itself.
pub fn read(path: &Path, config: &Arc<Config>) -> Result<Read> {
    let file = path.display();
    let size = path.metadata().map_err(|error| UsageError(format!("cannot read {file}: {error}")))?.len();
    if size > MAX_FILE_BYTES {
        return Err(UsageError(format!("{file} has {size} bytes, and the limit is {MAX_FILE_BYTES}")).into());
    }
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {file}"))?;
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(UsageError(format!("{file} is UTF-16; save it as UTF-8")).into());
    }
    let (mut read, mut lines_of) = (Read { cases: Vec::new(), broken: Vec::new() }, HashMap::new());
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
        let at_line = |text: &str| inert(&format!("{file}:{number}: {}", clip(text, 400)));
        match case {
            Ok(case) => {
                unreachable_labels(&case).iter().for_each(|why| eprintln!("{}", at_line(why)));
                read.cases.push(case);
            }
            Err(why) => {
                let fault = at_line(&format!("the case on line {number} is broken: {why}"));
                eprintln!("{fault}");
                read.broken.push(fault);
            }
        }
    }
    if read.cases.is_empty() {
        return Err(UsageError(format!("{file} has no case to run")).into());
    }
    Ok(read)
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

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing cases")]
pub struct Selection {
    /// Only the cases with these ids
    #[arg(long, value_delimiter = ',')]
    id: Vec<String>,
    /// Only the cases of these kinds
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Only N of them, drawn by the seed
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// The same seed draws the same cases
    #[arg(long, default_value_t = 0, requires = "sample")]
    seed: u64,
}

impl Selection {
    /// In the file's order.
    pub fn of(&self, mut cases: Vec<Case>) -> Result<Vec<Case>, UsageError> {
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
) -> Result<(), UsageError> {
    let has = |case: &Case, name: &String| of(case).eq_ignore_ascii_case(name);
    if let Some(unknown) = wanted.iter().find(|name| !cases.iter().any(|case| has(case, name))) {
        return Err(UsageError(format!("no case has the {field} `{unknown}`")));
    }
    cases.retain(|case| wanted.is_empty() || wanted.iter().any(|name| has(case, name)));
    Ok(())
}
