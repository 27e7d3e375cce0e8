//! A command on its way to a decision: each name is looked up in its `values`, and each doubt is asked about.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::provenance::{Doubt, Traced};
use super::verifying::Verifying;
use super::{Operation, Phase, StepContext, names, unverified};
use crate::catalogue::line::{Mistake, Slip};
use crate::catalogue::template::Expression;
use crate::catalogue::{
    Bind, Command, Effect, Input, Param, Refusal, Task, ValueSource, names_in, pick_names,
};
use crate::common::ids::CommandName;
use crate::common::limits::{MAX_LISTINGS, MAX_REASON_CHARS};
use crate::common::redact::redact;
use crate::common::text::{bare, clip};
use crate::decide::dialogue::Dialogue;
use crate::decide::{Decision, Question};
use crate::log::{Entry, Lookup};
use crate::model::Completion;
use crate::request::How;
use crate::request::thread::Relation;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub command: CommandName,
    pub traced: Traced,
    pub relation: Relation,
    /// The operator's answer. A typed line has none.
    pub call: Option<Completion>,
    /// The parameters whose values are settled with their lists.
    pub(super) listed: Vec<String>,
}

/// A read whose result gives the names that a parameter may take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub bind: Bind,
    /// Without one, whatever looks like a name in the result counts.
    pub pick: Option<Expression>,
    pub cache: Cache,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cache {
    Allowed,
    Bypassed,
}

pub enum Listed {
    Fresh(Vec<String>),
    Cached(Vec<String>),
    Failed(String),
    /// An evaluation was given no list, so the name is taken as it stands.
    Skipped,
}

impl Listing {
    /// What the log keeps of the list, in which the names `said` were looked for.
    pub(super) fn record(&self, listed: &Listed, said: &[Value]) -> Option<Entry> {
        let (ok, text) = match listed {
            Listed::Fresh(known) | Listed::Cached(known) => (true, names::for_the_log(known, said)),
            Listed::Failed(cause) => (false, shown(cause)),
            Listed::Skipped => return None,
        };
        Some(Entry::Lookup(Lookup {
            command: self.bind.command.clone(),
            input: self.bind.input.clone(),
            ok,
            text,
        }))
    }

    /// `result` is what the read gave or why it failed, as text.
    pub fn read(&self, result: Result<String, String>) -> Listed {
        let names = |text: String| match &self.pick {
            Some(pick) => pick_names(pick, &text),
            None => Ok(names_in(&text)),
        };
        result.and_then(names).map_or_else(Listed::Failed, Listed::Fresh)
    }
}

impl Proposal {
    pub fn inferred(command: &Command, traced: Traced, relation: Relation, call: Completion) -> Self {
        Self { command: command.name.clone(), traced, relation, call: Some(call), listed: Vec::new() }
    }

    pub fn typed(command: &Command, input: Input) -> Self {
        let missing =
            command.params.iter().filter(|param| param.required && !input.contains_key(&param.name));
        let doubts = missing.map(|param| Doubt::new(param, None)).collect();
        let traced = Traced { input, doubts, rewordings: Vec::new() };
        Self {
            command: command.name.clone(),
            traced,
            relation: Relation::Unmarked,
            call: None,
            listed: Vec::new(),
        }
    }

    pub fn how(&self) -> How {
        if self.call.is_some() { How::Inferred } else { How::Typed }
    }

    pub fn doubt(&self, param: &Param) -> Option<&Doubt> {
        self.traced.doubts.iter().find(|doubt| doubt.param == param.name)
    }

    /// The next parameter to list or to ask about. One whose list depends on another comes after that one.
    fn next<'c>(&self, command: &'c Command) -> Option<&'c Param> {
        let is_unchecked = |param: &Param| {
            param.value_to_check(&self.traced.input).is_some() && !self.listed.contains(&param.name)
        };
        let open = command.params.iter().filter(|param| self.doubt(param).is_some() || is_unchecked(param));
        let is_ready = |param: &&Param| {
            param.values.as_ref().is_none_or(|source| !open.clone().any(|other| source.needs(&other.name)))
        };
        open.clone().find(is_ready).or(open.clone().next())
    }
}

impl Operation {
    pub(super) fn advance(&mut self, proposal: Proposal, at: &mut StepContext) -> Phase {
        let config = at.config;
        let Some(command) = config.catalogue.command(&proposal.command) else { return changed(&proposal) };
        let may_run =
            |command: &Command| config.policy.authorize(&self.brief.roles, &command.stakes.action, None);
        let Some(param) = proposal.next(command) else {
            return match self.respelling(command, &proposal, config) {
                Some((_, listing)) => Phase::Listing { proposal: Box::new(proposal), listing },
                None => self.finish(command, proposal, at),
            };
        };
        if let Err(denial) = may_run(command) {
            return Phase::Done(Decision::Refuse(Refusal::Denied { name: command.name.to_string(), denial }));
        }
        let Some(source) = &param.values else { return self.ask_about(command, param, &proposal, None) };
        let bind = match self.listings < MAX_LISTINGS {
            true => source.bind(&config.catalogue, command, &proposal.traced.input),
            false => Err(format!("one request may read {MAX_LISTINGS} lists")),
        };
        match bind {
            Ok(bind) => {
                self.listings += 1;
                let listing = Listing { bind, pick: Some(source.pick.clone()), cache: Cache::Allowed };
                Phase::Listing { proposal: Box::new(proposal), listing }
            }
            Err(cause) => self.without_a_list(command, param, source, proposal, &cause, at),
        }
    }

    pub(super) fn listed(
        &mut self,
        mut proposal: Proposal,
        listing: Listing,
        listed: Listed,
        at: &mut StepContext,
    ) -> Phase {
        let command = at.config.catalogue.command(&proposal.command);
        if let Some(command) = command.filter(|command| proposal.next(command).is_none()) {
            return self.respell(command, proposal, listed, at);
        }
        let found = command.and_then(|command| {
            let param = proposal.next(command)?;
            Some((command, param, param.values.as_ref()?))
        });
        let Some((command, param, source)) = found else { return changed(&proposal) };
        let given = proposal.traced.input.get(&param.name).cloned();
        let said = given.as_ref().or(proposal.doubt(param).and_then(|doubt| doubt.guess.as_ref()));
        let said: Vec<_> = said.map(names::items).unwrap_or_default();
        // The name may have been made a moment ago.
        if matches!(&listed, Listed::Cached(known) if said.iter().any(|name| !known.contains(&bare(name)))) {
            let listing = Listing { cache: Cache::Bypassed, ..listing };
            return Phase::Listing { proposal: Box::new(proposal), listing };
        }
        at.records.extend(listing.record(&listed, &said));
        let known = match listed {
            Listed::Fresh(known) | Listed::Cached(known) => known,
            Listed::Failed(cause) => {
                return self.without_a_list(command, param, source, proposal, &shown(&cause), at);
            }
            Listed::Skipped => return self.pass_over(command, param, proposal, at),
        };
        let Some(given) = given else { return self.ask_about(command, param, &proposal, Some(&known)) };
        let mut matched = Vec::new();
        for (position, name) in said.iter().enumerate() {
            let Some(real) = names::matching(name, &known) else {
                // The answer takes the place of this one item.
                let mut rest = said.clone();
                rest.remove(position);
                proposal.traced.input.shift_remove(&param.name);
                proposal.traced.input.extend(given.is_array().then(|| (param.name.clone(), rest.into())));
                let question = Question::unlisted(param, &proposal, &bare(name), &known);
                return Phase::Done(Decision::Question(question));
            };
            proposal.traced.note_spelling(name, &real);
            matched.push(real);
        }
        let value = if given.is_array() { Value::from(matched) } else { matched.pop().unwrap_or(given) };
        proposal.traced.input.insert(param.name.clone(), value);
        self.pass_over(command, param, proposal, at)
    }

    /// Goes on to the next parameter, unless this one is in doubt.
    fn pass_over(
        &mut self,
        command: &Command,
        param: &Param,
        mut proposal: Proposal,
        at: &mut StepContext,
    ) -> Phase {
        if proposal.doubt(param).is_some() {
            return self.ask_about(command, param, &proposal, None);
        }
        proposal.listed.push(param.name.clone());
        self.advance(proposal, at)
    }

    /// A read goes ahead, since its backend will say what is wrong. A write does not take an unchecked name.
    fn without_a_list(
        &mut self,
        command: &Command,
        param: &Param,
        source: &ValueSource,
        proposal: Proposal,
        cause: &str,
        at: &mut StepContext,
    ) -> Phase {
        if command.stakes.effect == Effect::Read {
            return self.pass_over(command, param, proposal, at);
        }
        let (param, source, cause) = (param.name.clone(), source.command.clone(), cause.to_owned());
        Phase::Done(Decision::Unchecked { param, source, cause, how: proposal.how() })
    }

    fn ask_about(
        &self,
        command: &Command,
        param: &Param,
        proposal: &Proposal,
        known: Option<&[String]>,
    ) -> Phase {
        Phase::Done(Decision::Question(Question::about(&self.brief, command, param, proposal, known)))
    }

    fn finish(&mut self, command: &Command, proposal: Proposal, at: &mut StepContext) -> Phase {
        let Proposal { traced: Traced { input, rewordings, .. }, relation, call, .. } = proposal;
        let bind = match command.bind(input) {
            Ok(bind) => bind,
            Err(error) => {
                let (command, slip) = (Some(command.name.clone()), Slip::Input(error));
                return Phase::Done(Decision::Mistake(Mistake { command, slip, meant_as_line: true }));
            }
        };
        let Some(call) = call else {
            return Phase::Done(Decision::Command {
                bind,
                then: Vec::new(),
                how: How::Typed,
                relation,
                rewordings,
            });
        };
        let task = Task::Command { command, input: bind.input.clone() };
        if let Err(refusal) = task.authorize(&at.config.policy, &self.brief.roles) {
            return Phase::Done(Decision::Refuse(refusal));
        }
        self.orders.settle(bind.clone(), rewordings);
        if let Some(next) = self.orders.next() {
            return self.advance(next, at);
        }
        let (mut binds, rewordings) = self.orders.take();
        let is_vetoed = self.vetoed.iter().any(|orders| orders == binds.as_slice());
        let (bind, then) = (binds.next().unwrap_or(bind), binds.collect());
        if is_vetoed || !self.budget.take_read() {
            return unverified(bind.command, None);
        }
        Phase::Verifying(Verifying { bind, then, relation, rewordings, call, dialogue: Dialogue::default() })
    }
}

fn shown(cause: &str) -> String {
    clip(&redact(cause), MAX_REASON_CHARS)
}

fn changed(proposal: &Proposal) -> Phase {
    Phase::Done(Decision::Refuse(Refusal::Changed { name: proposal.command.to_string() }))
}
