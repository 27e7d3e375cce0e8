//! A command with its input, or an agent with its words.

use jiff::Timestamp;

use super::condition::items;
use super::template::Scope;
use super::{Agent, Approval, Bind, Builtin, Catalogue, Class, Command, Format, Input, Param, Stakes, line};
use crate::catalogue::Refusal;
use crate::catalogue::policy::Policy;
use crate::common::digest::short_digest;
use crate::common::ids::{Fingerprint, RoleName};

/// Something that could be invoked, as the running configuration defines it.
#[derive(Clone, Debug)]
pub enum Task<'c> {
    Command { command: &'c Command, input: Input },
    Agent { agent: &'c Agent, words: String },
}

impl<'c> Task<'c> {
    /// Types prove nothing across a queue, so a bind is checked again before it counts.
    pub fn of_bind(catalogue: &'c Catalogue, bind: &Bind) -> Result<Self, Refusal> {
        let command = catalogue
            .command(&bind.command)
            .filter(|command| command.bind(bind.input.clone()).as_ref() == Ok(bind));
        let task = command.map(|command| Self::Command { command, input: bind.input.clone() });
        task.ok_or_else(|| Refusal::Changed { name: bind.command.to_string() })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Command { command, .. } => command.name.to_string(),
            Self::Agent { agent, .. } => agent.stakes.action.to_string(),
        }
    }

    pub fn stakes(&self) -> &'c Stakes {
        match self {
            Self::Command { command, .. } => &command.stakes,
            Self::Agent { agent, .. } => &agent.stakes,
        }
    }

    pub fn params(&self) -> &'c [Param] {
        self.command().map_or(&[], |command| &command.params)
    }

    pub fn input(&self) -> Input {
        match self {
            Self::Command { input, .. } => input.clone(),
            Self::Agent { .. } => Input::new(),
        }
    }

    pub fn class(&self) -> Class {
        self.stakes().class(self.params(), &self.input())
    }

    pub fn approval(&self) -> Option<&'c Approval> {
        self.stakes().approval_for(self.params(), &self.input())
    }

    /// What its `risk` sees, when it is offered at `now`.
    pub fn scope(&self, now: Timestamp) -> Scope {
        Scope::of_params(self.params(), &self.input()).with_now(now)
    }

    /// The moments that its input names, by parameter.
    pub fn times(&self) -> Vec<(&'c str, Timestamp)> {
        let (input, mut times) = (self.input(), Vec::new());
        for param in self.params().iter().filter(|param| param.format() == Some(Format::DateTime)) {
            let values = input.get(&param.name).map(items).unwrap_or_default();
            times.extend(
                values.iter().filter_map(|value| Some((param.name.as_str(), value.as_str()?.parse().ok()?))),
            );
        }
        times
    }

    /// Whether it may be sent again after the door died with its outcome unknown.
    pub fn is_repeatable(&self) -> bool {
        matches!(self, Self::Command { command, .. } if command.idempotent || (self.class() == Class::Read && command.job.is_none()))
    }

    pub fn command(&self) -> Option<&'c Command> {
        if let Self::Command { command, .. } = self { Some(command) } else { None }
    }

    pub fn bind(&self) -> Option<Bind> {
        self.command().map(|command| Bind {
            command: command.name.clone(),
            input: self.input(),
            fingerprint: command.fingerprint(),
        })
    }

    pub fn is_sensitive(&self) -> bool {
        self.command().is_some_and(|command| command.sensitive)
    }

    pub fn line(&self) -> String {
        match self {
            Self::Command { command, input } => line::canonical(command, input),
            Self::Agent { .. } => self.name(),
        }
    }

    /// What an offer signs. For an agent that is the digest of the person's message.
    pub fn signed_line(&self) -> String {
        match self {
            Self::Command { .. } => self.line(),
            Self::Agent { words, .. } => format!("{} {}", self.name(), short_digest(&[words], 32)),
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            Self::Command { command, .. } => command.fingerprint(),
            Self::Agent { agent, .. } => agent.fingerprint(),
        }
    }

    /// The role that allows it. `help` needs none: it shows only what the person's roles allow.
    pub fn authorize(&self, policy: &Policy, held: &[RoleName]) -> Result<Option<RoleName>, Refusal> {
        if matches!(self, Self::Command { command, .. } if command.builtin() == Some(Builtin::Help)) {
            return Ok(None);
        }
        let allowed = policy.authorize(held, &self.stakes().action, Some(&self.input()));
        allowed.map(Some).map_err(|denial| Refusal::Denied { name: self.name(), denial })
    }
}
