//! What an import makes: the commands that pass `usher check`, and all that was left out.

use anyhow::Result;
use serde::Serialize;
use usher_core::common::ids::{BackendName, CommandName};
use usher_core::common::limits::MAX_CONFIG_BYTES;
use usher_core::common::text::{join, nearest};
use usher_core::config::Config;

use crate::ImportError;
use crate::draft::Draft;
use crate::field::Unstated;
use crate::prose::quoted;

#[derive(Serialize)]
pub struct Imported {
    pub name: String,
    pub source: String,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub source: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Listing {
    #[serde(skip)]
    backend: BackendName,
    #[serde(skip)]
    kind: &'static str,
    #[serde(skip)]
    unstated: Unstated,
    pub toml: String,
    pub commands: Vec<Imported>,
    pub skipped: Vec<Skipped>,
    /// Of the source as a whole.
    pub notes: Vec<String>,
}

fn backend_table(backend: &BackendName, kind: &str, url: &str) -> String {
    format!("[backends.{backend}]\nkind = \"{kind}\"\nurl = {}\n", quoted(url))
}

impl Listing {
    pub(crate) fn new(backend: &BackendName, kind: &'static str, url: &str, unstated: &Unstated) -> Self {
        let needed = join(backend_table(backend, kind, url).lines().map(|line| format!("# {line}")), "\n");
        let toml =
            format!("# Read each command before you use it. They need a backend such as this:\n{needed}\n");
        Self {
            backend: backend.clone(),
            kind,
            unstated: unstated.clone(),
            toml,
            commands: Vec::new(),
            skipped: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// `source` is the operation or tool that the draft was made of.
    pub(crate) fn add(&mut self, source: String, draft: Result<Draft>) {
        let written = draft.and_then(|draft| Ok((draft.name.clone(), self.checked(draft)?)));
        match written {
            Ok((name, (table, notes))) => {
                self.toml.extend(["\n", &table]);
                self.commands.push(Imported { name, source, notes });
            }
            Err(reason) => self.skipped.push(Skipped { source, reason: reason.to_string() }),
        }
    }

    fn checked(&self, draft: Draft) -> Result<(String, Vec<String>)> {
        let (table, notes) = draft.write(&self.backend, &self.unstated)?;
        match Config::check(&(backend_table(&self.backend, self.kind, "https://example.org") + &table)) {
            Ok(_) => Ok((table, notes)),
            Err(problems) => anyhow::bail!(join(problems.iter().map(|problem| &problem.message), "; ")),
        }
    }

    /// Appending these would define a command twice.
    fn note_replacements(&mut self, config: &Config) {
        let names = self.commands.iter().map(|command| CommandName::new(&command.name));
        let known = join(names.filter(|name| config.catalogue.command(name).is_some()), ", ");
        self.notes.extend((!known.is_empty()).then(|| {
            format!("the configuration has these from an earlier import; replace or rename them: {known}")
        }));
    }

    /// Fails when no configuration could hold the commands.
    pub(crate) fn finish(mut self, config: Option<&Config>) -> Result<Self, ImportError> {
        if self.toml.len() > MAX_CONFIG_BYTES {
            let limit = MAX_CONFIG_BYTES >> 20;
            let why = format!("the commands pass a configuration's limit of {limit} MiB; filter them");
            return Err(ImportError::Input(why));
        }
        config.into_iter().for_each(|config| self.note_replacements(config));
        Ok(self)
    }
}

/// One of the options that narrow an import. Without values it keeps everything.
pub struct Filter<'a, T> {
    pub flag: &'static str,
    pub values: &'a [String],
    /// What an item can be asked for by.
    pub keys: fn(&T) -> Vec<&str>,
    pub matches: fn(key: &str, value: &str) -> bool,
}

impl<T> Filter<'_, T> {
    /// A value that matches nothing is a slip, and is refused.
    pub fn apply(&self, items: &mut Vec<T>) -> Result<(), ImportError> {
        let has =
            |item: &T, value: &String| (self.keys)(item).into_iter().any(|key| (self.matches)(key, value));
        if let Some(value) = self.values.iter().find(|value| !items.iter().any(|item| has(item, value))) {
            let near = nearest(value, items.iter().flat_map(self.keys))
                .map(|near| format!("; did you mean `{near}`?"));
            return Err(ImportError::Input(format!(
                "nothing matches --{} {value}{}",
                self.flag,
                near.unwrap_or_default()
            )));
        }
        items.retain(|item| self.values.is_empty() || self.values.iter().any(|value| has(item, value)));
        Ok(())
    }
}
