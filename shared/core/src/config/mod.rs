//! The configuration file, read into rules that are known to hold.

mod build;
mod diagnostic;
mod file;
mod guards;
mod look_alikes;
mod model;
mod review;
mod roles;
mod runbooks;
mod sources;
mod tables;
mod templates;
#[cfg(test)]
mod tests;
mod triggers;

use indexmap::IndexMap;

pub use build::name_problem;
pub use diagnostic::{Diagnostic, Severity};
pub use file::SCHEMA_KEYWORDS;
pub use model::{Forcing, ModelConfig, Provider};
pub use runbooks::Gain;
pub use sources::{SourceFile, Sources};
pub use tables::*;

use crate::catalogue::policy::Policy;
use crate::catalogue::{Agent, Backend, Catalogue, Freeze, Trigger};
use crate::common::ids::{AgentName, BackendName, ClientName, Fingerprint, TriggerName};
use crate::request::thread::Settings;

pub struct Config {
    pub model: Option<ModelConfig>,
    pub slack: Option<SlackConfig>,
    pub discord: Option<DiscordConfig>,
    pub teams: Option<TeamsConfig>,
    pub door: DoorConfig,
    pub audit: AuditConfig,
    pub clients: IndexMap<ClientName, Client>,
    pub backends: IndexMap<BackendName, std::sync::Arc<Backend>>,
    pub policy: Policy,
    /// Absent without a `[freezes]` table, and then none can be started from chat either.
    pub freezes: Option<Vec<Freeze>>,
    pub triggers: IndexMap<TriggerName, Trigger>,
    pub catalogue: Catalogue,
    /// Of the files, so that the log can say which configuration decided.
    pub fingerprint: Fingerprint,
}

impl Config {
    /// [`Config::load_sources`], for one text that includes nothing.
    pub fn load(text: &str) -> Result<Self, Vec<Diagnostic>> {
        Self::load_sources(&Sources::of_text(text))
    }

    /// [`Config::check_sources`], for one text that includes nothing.
    pub fn check(text: &str) -> Result<(Self, Vec<Diagnostic>), Vec<Diagnostic>> {
        Self::check_sources(&Sources::of_text(text))
    }

    /// Reads the files and checks their structure. Schemas and templates compile when first used.
    pub fn load_sources(sources: &Sources) -> Result<Self, Vec<Diagnostic>> {
        build::build(sources)
    }

    /// [`Config::load_sources`], then every check that needs compiling. Returns the warnings beside it.
    pub fn check_sources(sources: &Sources) -> Result<(Self, Vec<Diagnostic>), Vec<Diagnostic>> {
        let config = Self::load_sources(sources)?;
        let mut found = review::review(&config);
        sources.warn_of_idle_patterns(&mut found);
        let (errors, warnings): (Vec<_>, Vec<_>) =
            found.locate(sources).into_iter().partition(|problem| problem.severity == Severity::Error);
        if errors.is_empty() { Ok((config, warnings)) } else { Err(errors) }
    }

    /// Whether anything here waits for a time to come.
    pub fn needs_sweeps(&self) -> bool {
        self.catalogue.has_runs()
            || !self.triggers.is_empty()
            || self.clients.values().any(|client| client.confirm.is_some())
    }

    /// The agent that answers when nothing else does. It is always a reader.
    pub fn default_agent(&self, settings: &Settings) -> Option<&Agent> {
        let reader = |name: &AgentName| self.catalogue.readers().find(|agent| agent.name == *name);
        let named = [&settings.agent, &self.door.default_agent].into_iter().flatten().find_map(reader);
        named.or_else(|| self.catalogue.readers().next())
    }
}
