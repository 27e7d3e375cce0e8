//! The configuration file, read into rules that are known to hold.

mod build;
mod diagnostic;
mod file;
mod look_alikes;
mod model;
mod review;
mod roles;
mod tables;
mod templates;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;

pub use build::name_problem;
pub use diagnostic::{Diagnostic, Severity};
pub use file::SCHEMA_KEYWORDS;
pub use model::{Forcing, ModelConfig, Provider};
pub use tables::*;

use crate::catalogue::policy::Policy;
use crate::catalogue::{Agent, Backend, Catalogue};
use crate::common::ids::{AgentName, BackendName, ClientName, Fingerprint};
use crate::request::thread::Settings;

pub struct Config {
    pub model: Option<ModelConfig>,
    pub slack: Option<SlackConfig>,
    pub discord: Option<DiscordConfig>,
    pub door: DoorConfig,
    pub audit: AuditConfig,
    pub clients: IndexMap<ClientName, Client>,
    pub backends: IndexMap<BackendName, std::sync::Arc<Backend>>,
    pub policy: Policy,
    pub catalogue: Catalogue,
    /// Of the file, so that the log can say which configuration decided.
    pub fingerprint: Fingerprint,
}

impl Config {
    /// Reads the file and checks its structure. Schemas and templates compile when first used.
    pub fn load(source: &str) -> Result<Self, Vec<Diagnostic>> {
        build::build(source)
    }

    /// [`Config::load`], then every check that needs compiling. Returns the warnings beside it.
    pub fn check(source: &str) -> Result<(Self, Vec<Diagnostic>), Vec<Diagnostic>> {
        let config = Self::load(source)?;
        let (errors, warnings): (Vec<_>, Vec<_>) = review::review(&config)
            .locate(source)
            .into_iter()
            .partition(|problem| problem.severity == Severity::Error);
        if errors.is_empty() { Ok((config, warnings)) } else { Err(errors) }
    }

    /// The agent that answers when nothing else does. It is always a reader.
    pub fn default_agent(&self, settings: &Settings) -> Option<&Agent> {
        let reader = |name: &AgentName| self.catalogue.readers().find(|agent| agent.name == *name);
        let named = [&settings.agent, &self.door.default_agent].into_iter().flatten().find_map(reader);
        named.or_else(|| self.catalogue.readers().next())
    }
}
