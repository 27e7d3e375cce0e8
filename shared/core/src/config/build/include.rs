//! Reads the main file and those that it includes into one [`File`].

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::common::limits::MAX_CONFIG_BYTES;
use crate::config::diagnostic::{At, Diagnostic, Findings};
use crate::config::file::{CommandTable, File};
use crate::config::{SourceFile, Sources};

/// Roles, backends and the rest stay in the main file, where whoever runs the door sees them together.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Included {
    #[serde(default)]
    commands: IndexMap<String, CommandTable>,
}

pub fn merged(sources: &Sources) -> Result<File, Vec<Diagnostic>> {
    let mut found = Findings::default();
    let bytes: usize = sources.files().iter().map(|file| file.text.len()).sum();
    if bytes > MAX_CONFIG_BYTES {
        let message = format!("the configuration has {bytes} bytes, and the limit is {MAX_CONFIG_BYTES}");
        return Err(vec![Diagnostic::of_file(
            sources.main(),
            message,
            "keep only the commands that people use",
        )]);
    }
    let mut file: File = read(sources.main()).map_err(|problem| vec![problem])?;
    for (position, pattern) in sources.patterns.iter().enumerate() {
        if let Err(cause) = &pattern.matched {
            found.error(
                At::table("include").key(&position.to_string()),
                format!("`{}` cannot be included: {cause}", pattern.written),
                "name files relative to this one, such as \"teams/*.toml\"",
            );
        }
    }
    let mut unreadable = Vec::new();
    // By a command's name, the position among the sources of the included file that defines it.
    let mut origins = HashMap::new();
    for (position, source) in sources.files().iter().enumerate().skip(1) {
        let included = read::<Included>(source).map_err(|problem| unreadable.push(problem));
        for (name, table) in included.into_iter().flat_map(|included| included.commands) {
            if file.commands.contains_key(&name) {
                let commands = At::table("commands");
                let (at, first) = (commands.key(&name), origins.get(&name).copied().unwrap_or(0));
                let message = format!("`{name}` is defined twice");
                found.conflict(at.in_file(position), at.in_file(first), message, "rename or remove one");
            } else {
                origins.insert(name.clone(), position);
                file.commands.insert(name, table);
            }
        }
    }
    let problems = [found.locate(sources), unreadable].concat();
    if problems.is_empty() { Ok(file) } else { Err(problems) }
}

fn read<T: DeserializeOwned>(source: &SourceFile) -> Result<T, Diagnostic> {
    toml::from_str(&source.text).map_err(|error| Diagnostic::of_syntax(&error, source))
}
