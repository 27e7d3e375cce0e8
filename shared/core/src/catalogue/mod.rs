//! Commands and agents. Class, tool, grammar and help all derive from one definition.

mod agent;
mod aws;
mod backend;
mod builtin;
pub mod call;
mod command;
mod condition;
pub mod encoding;
mod format;
mod freeze;
mod guard;
mod layout;
pub mod line;
pub mod pages;
mod param;
pub mod policy;
mod reference;
mod refusal;
pub mod response;
mod runbook;
mod schedule;
mod search;
mod stakes;
mod task;
pub mod template;
pub mod tools;
mod trigger;
mod values;

use std::sync::OnceLock;

use indexmap::IndexMap;

pub use agent::{Agent, AgentKind, Endpoint};
pub use backend::{Auth, Backend, BackendKind, ClientCredentials, Header, Remote, Tls};
pub use builtin::{Builtin, GuardCommand};
pub(crate) use builtin::{DEFINITIONS as BUILTIN_DEFINITIONS, GUARD_DEFINITIONS};
pub use command::{Bind, Call, Command, Input, InputError, LongJob, Method, Target};
pub use condition::Condition;
pub use format::Format;
pub use freeze::{Boundary, Freeze, Period};
pub use layout::{ChartLayout, TableLayout};
pub use param::{Location, Param, ValueKind};
pub use reference::Reference;
pub use refusal::Refusal;
pub use runbook::{RunbookStep, StepCall, StepError};
pub use schedule::{Schedule, ScheduleCursor};
pub use stakes::{Action, Approval, Class, Effect, Stakes};
pub use task::Task;
pub use trigger::{RuleFailure, Trigger, TriggerRule};
pub use values::{ValueSource, names_in, pick_names};

use crate::common::ids::{AgentName, CommandName};

#[derive(Default)]
pub struct Catalogue {
    /// By [`tool_key`], in the file's order, with the door's own commands last.
    commands: IndexMap<String, Command>,
    agents: IndexMap<AgentName, Agent>,
    index: OnceLock<search::Index>,
}

/// A command's name as a model tool: `deploy start` is `deploy_start`.
pub fn tool_name(command: &str) -> String {
    command.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Two names with one key could not be told apart, by a model or in a line.
pub fn tool_key(command: &str) -> String {
    tool_name(command).to_ascii_lowercase()
}

impl Catalogue {
    pub(crate) fn new(commands: IndexMap<String, Command>, agents: IndexMap<AgentName, Agent>) -> Self {
        Self { commands, agents, index: OnceLock::new() }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> + Clone {
        self.commands.values()
    }

    /// The commands of the configuration, without the door's own.
    pub fn configured(&self) -> impl Iterator<Item = &Command> + Clone {
        self.commands().filter(|command| command.builtin().is_none())
    }

    pub fn command(&self, name: &CommandName) -> Option<&Command> {
        self.named(name.as_str())
    }

    /// By name, in any letter case.
    pub fn named(&self, name: &str) -> Option<&Command> {
        self.by_tool(name).filter(|command| command.name.as_str().eq_ignore_ascii_case(name))
    }

    pub fn by_tool(&self, tool: &str) -> Option<&Command> {
        self.commands.get(&tool_key(tool))
    }

    /// The commands that a runbook can run, those of the runbooks within it included.
    pub fn parts_of(&self, runbook: &Command) -> Vec<&Command> {
        let (mut parts, mut unread): (Vec<&Command>, Vec<_>) =
            (Vec::new(), runbook.steps().into_iter().collect());
        while let Some(steps) = unread.pop() {
            for part in steps.iter().filter_map(|step| self.command(&step.command)) {
                if !parts.iter().any(|known| known.name == part.name) {
                    unread.extend(part.steps());
                    parts.push(part);
                }
            }
        }
        parts
    }

    /// Makes each command's fingerprint cover the commands that it runs, so that a change to one voids its offers.
    pub(crate) fn with_parts_signed(mut self) -> Self {
        let fingerprints = |command: &Command| {
            let preview = command.preview.iter().filter_map(|preview| self.command(&preview.command));
            self.parts_of(command).into_iter().chain(preview).map(Command::fingerprint).collect()
        };
        let all: Vec<_> = self.commands().map(fingerprints).collect();
        self.commands.values_mut().zip(all).for_each(|(command, parts)| command.parts = parts);
        self
    }

    pub fn agents(&self) -> impl Iterator<Item = &Agent> + Clone {
        self.agents.values()
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.agents().find(|agent| agent.name.as_str().eq_ignore_ascii_case(name))
    }

    /// The agents that change nothing.
    pub fn readers(&self) -> impl Iterator<Item = &Agent> + Clone {
        self.agents().filter(|agent| agent.stakes.effect == Effect::Read)
    }

    /// Whether anything here can outlive its request.
    pub fn has_runs(&self) -> bool {
        self.agents().any(|agent| agent.endpoint().is_some())
            || self.commands().any(|c| c.job.is_some() || c.steps().is_some())
    }
}
