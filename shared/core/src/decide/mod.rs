//! One request, from its text to its decision, as a state machine without I/O.
//!
//! [`Operation::step`] takes an event and returns the records to store and one effect. The
//! operation travels in the job, so whichever function an effect belongs to can carry on.

mod admission;
mod agents;
mod budget;
mod citing;
mod decision;
mod dialogue;
mod investigating;
mod lines;
mod names;
mod opening;
mod operating;
mod orders;
pub mod prompts;
mod proposal;
mod provenance;
mod question;
mod respelling;
#[cfg(test)]
mod tests;
mod verifying;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use admission::Admission;
pub use decision::Decision;
pub use investigating::{Findings, ReadResult};
pub use proposal::{Cache, Listed, Listing};
pub use provenance::Rewording;
pub use question::{Likeness, Question};

use crate::catalogue::{Bind, Refusal};
use crate::common::ids::{AgentName, CommandName};
use crate::common::limits::{MAX_LOOKUP_CHARS, MAX_TURN_CHARS};
use crate::common::redact::redact;
use crate::common::text::{clip, join};
use crate::config::{Config, Forcing};
use crate::decide::budget::Budget;
use crate::decide::dialogue::Dialogue;
use crate::decide::investigating::Investigation;
use crate::decide::orders::Orders;
use crate::decide::prompts::{intake, investigator, operator, readers, talker, verifier};
use crate::decide::proposal::Proposal;
use crate::decide::verifying::Verifying;
use crate::log::{Attempt, Entry, Lookup};
use crate::model::{Completion, Fault, ModelResponse, Prompt, Purpose, Trouble};
use crate::request::thread::{Utterance, steers};
use crate::request::{Brief, How};

pub enum Event {
    /// The operation is new, or has just arrived in another function.
    Resume,
    ModelResponse(ModelResponse),
    /// A lookup's result or its error, as text.
    LookedUp(Result<String, String>),
    Listed(Listed),
    /// One for each read of [`Instruction::Read`].
    Read(Vec<ReadResult>),
    /// The driver will not go on, for a reason outside the operation.
    Halt(Refusal),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    /// Send [`Operation::prompt`] to the model.
    Ask(Purpose),
    Lookup(Bind),
    /// Read the names that a parameter may take.
    List(Listing),
    /// One round of this agent's investigation.
    Read(AgentName, Vec<Bind>),
    Conclude(Decision),
}

pub struct Transition {
    pub records: Vec<Entry>,
    pub instruction: Instruction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    brief: Brief,
    budget: Budget,
    phase: Phase,
    operator: Dialogue,
    lookups: Vec<Lookup>,
    /// Commands that the operator has searched out beyond its shortlist.
    found: Vec<CommandName>,
    #[serde(default)]
    has_searched: bool,
    /// Once set, there is no fallback: running out of anything ends the request.
    rejected: Option<CommandName>,
    /// The orders that each veto was of. Asked again, a verifier might agree by chance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    vetoed: Vec<Vec<Bind>>,
    /// The command to ask about if the operator does not put a value of it right.
    #[serde(default)]
    doubted: Option<Box<Proposal>>,
    /// The call that the operator has been asked to cite the words for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    citing: Option<Box<citing::Citing>>,
    /// How many lists of `values` have been read.
    #[serde(default)]
    listings: u8,
    /// How many lookups have been read for the spelling of a name.
    #[serde(default)]
    respellings: u8,
    #[serde(default, skip_serializing_if = "Orders::is_empty")]
    orders: Orders,
    /// How many orders the operator has seen in the sentence. A repair may not drop one of them.
    #[serde(default)]
    least_orders: usize,
}

/// `call` is the operator's answer that led here; it is appended once there is something to say to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Phase {
    Opening,
    Gate {
        #[serde(rename = "seam")]
        dialogue: Dialogue,
        budget: Budget,
    },
    Operating,
    Lookup {
        bind: Bind,
        call: Completion,
    },
    Listing {
        proposal: Box<Proposal>,
        listing: Listing,
    },
    Verifying(Verifying),
    Readers {
        #[serde(rename = "seam")]
        dialogue: Dialogue,
        budget: Budget,
        trouble: Option<Trouble>,
    },
    Talking {
        agent: AgentName,
        budget: Budget,
    },
    Investigating(Box<Investigation>),
    Done(Decision),
}

/// One step in the making.
struct StepContext<'c> {
    config: &'c Config,
    now: Timestamp,
    records: Vec<Entry>,
}

impl Operation {
    /// The deadline runs from `claimed`, when the request was first taken up.
    pub fn new(brief: Brief, config: &Config, claimed: Timestamp) -> Self {
        let budget = Budget::new(claimed, config.door.deadline);
        Self {
            brief: Brief { starts_anew: false, corrects: false, ..brief },
            budget,
            phase: Phase::Opening,
            operator: Dialogue::default(),
            lookups: vec![],
            found: vec![],
            has_searched: false,
            rejected: None,
            citing: None,
            vetoed: Vec::new(),
            doubted: None,
            listings: 0,
            respellings: 0,
            orders: Orders::default(),
            least_orders: 0,
        }
    }

    pub fn brief(&self) -> &Brief {
        &self.brief
    }

    pub fn decision(&self) -> Option<&Decision> {
        if let Phase::Done(decision) = &self.phase { Some(decision) } else { None }
    }

    pub fn step(&mut self, event: Event, config: &Config, now: Timestamp) -> Transition {
        let at = &mut StepContext { config, now, records: Vec::new() };
        let was_done = matches!(self.phase, Phase::Done(_));
        let mut phase = match (std::mem::replace(&mut self.phase, Phase::Opening), event) {
            (done @ Phase::Done(_), _) => done,
            (Phase::Gate { .. }, Event::Halt(_)) => Phase::Done(Decision::Ignore),
            (Phase::Opening, Event::Halt(refusal)) => match self.open(at) {
                Phase::Gate { .. } | Phase::Done(Decision::Ignore) => Phase::Done(Decision::Ignore),
                _ => Phase::Done(Decision::Refuse(refusal)),
            },
            (_, Event::Halt(refusal)) => Phase::Done(Decision::Refuse(refusal)),
            (Phase::Opening, _) => self.open(at),
            (Phase::Lookup { bind, call }, Event::LookedUp(result)) => self.looked_up(bind, call, result, at),
            (Phase::Listing { proposal, listing }, Event::Listed(listed)) => {
                self.listed(*proposal, listing, listed, at)
            }
            (Phase::Investigating(state), Event::Read(results)) => state.take_results(results, at),
            (Phase::Investigating(state), Event::Listed(listed)) => state.take_names(listed, at),
            (phase, Event::ModelResponse(heard)) => self.hear(phase, &heard, at),
            (phase, Event::Resume | Event::LookedUp(_) | Event::Listed(_) | Event::Read(_)) => phase,
        };
        let instruction = loop {
            phase = self.concealed(self.folded(phase), at);
            match self.instruction_of(&phase, at) {
                Ok(instruction) => break instruction,
                Err(next) => phase = *next,
            }
        };
        if let (Instruction::Conclude(decision), false) = (&instruction, was_done) {
            at.records.push(Entry::Decision(decision.into()));
        }
        self.phase = phase;
        Transition { records: std::mem::take(&mut at.records), instruction }
    }

    fn hear(&mut self, phase: Phase, heard: &ModelResponse, at: &mut StepContext) -> Phase {
        match phase {
            Phase::Gate { dialogue, budget } => self.hear_gate(dialogue, budget, heard, at),
            Phase::Operating => self.hear_operator(heard, at),
            Phase::Verifying(pending) => self.hear_verifier(pending, heard, at),
            Phase::Readers { dialogue, budget, trouble } => {
                self.hear_readers(dialogue, budget, trouble, heard, at)
            }
            Phase::Investigating(state) => self.hear_investigator(state, heard, at),
            Phase::Talking { agent, .. } => self.hear_agent(agent, heard, at),
            Phase::Opening | Phase::Lookup { .. } | Phase::Listing { .. } | Phase::Done(_) => phase,
        }
    }

    /// What a phase calls for; or, where its budget or its command is gone, the phase to go on in.
    fn instruction_of(&mut self, phase: &Phase, at: &mut StepContext) -> Result<Instruction, Box<Phase>> {
        let is_spent = !self.budget.allows_a_call(at.now);
        let is_changed = |bind: &Bind| {
            at.config
                .catalogue
                .command(&bind.command)
                .is_none_or(|command| command.fingerprint() != bind.fingerprint)
        };
        Err(Box::new(match phase {
            Phase::Done(decision) => return Ok(Instruction::Conclude(decision.clone())),
            Phase::Opening => self.open(at),
            Phase::Verifying(Verifying { bind, then, .. })
                if is_changed(bind) || then.iter().any(is_changed) =>
            {
                Phase::Done(Decision::Refuse(Refusal::Changed { name: bind.command.to_string() }))
            }
            Phase::Verifying(Verifying { bind, .. }) if is_spent => {
                unverified(bind.command.clone(), Some(Trouble::Timeout))
            }
            Phase::Operating | Phase::Lookup { .. } if is_spent => {
                self.operator_fallback(Fault::Trouble(Trouble::Timeout), at)
            }
            Phase::Gate { .. } => return Ok(Instruction::Ask(Purpose::Intake)),
            Phase::Operating => return Ok(Instruction::Ask(Purpose::Operator)),
            Phase::Lookup { bind, .. } => return Ok(Instruction::Lookup(bind.clone())),
            Phase::Listing { listing, .. } => return Ok(Instruction::List(listing.clone())),
            Phase::Verifying(_) => return Ok(Instruction::Ask(Purpose::Verifier)),
            Phase::Readers { .. } => return Ok(Instruction::Ask(Purpose::Readers)),
            Phase::Investigating(state) => return state.instruction(at),
            Phase::Talking { .. } => return Ok(Instruction::Ask(Purpose::Agent)),
        }))
    }

    /// In a thread that the requester's run owns, all but typed lines and verified reads become a steer.
    fn folded(&self, phase: Phase) -> Phase {
        let utterance = match &phase {
            Phase::Opening
            | Phase::Gate { .. }
            | Phase::Operating
            | Phase::Lookup { .. }
            | Phase::Listing { .. } => return phase,
            Phase::Done(Decision::Question(question)) if question.is_about_a_line() => Utterance::TypedLine,
            Phase::Done(
                Decision::Ignore
                | Decision::Refuse(
                    Refusal::MessageTooLong
                    | Refusal::Throttled { .. }
                    | Refusal::TooOld
                    | Refusal::ClosedQuestion,
                ),
            ) => return phase,
            Phase::Done(Decision::Withdraw) if !self.brief.context.offers.is_empty() => return phase,
            Phase::Done(
                Decision::Command { how: How::Typed, .. }
                | Decision::Unchecked { how: How::Typed, .. }
                | Decision::Mistake(_),
            ) => Utterance::TypedLine,
            Phase::Verifying(_) | Phase::Done(Decision::Command { how: How::Inferred, .. }) => {
                Utterance::InferredRead
            }
            Phase::Readers { .. } | Phase::Talking { .. } | Phase::Investigating(_) | Phase::Done(_) => {
                Utterance::Other
            }
        };
        self.steer(utterance).unwrap_or(phase)
    }

    fn steer(&self, utterance: Utterance) -> Option<Phase> {
        let owner = steers(self.brief.context.owner.as_ref(), &self.brief.requester, utterance)?;
        Some(Phase::Done(Decision::Steer(owner.clone())))
    }

    /// The prompt for the pending [`Instruction::Ask`], if that is what is pending.
    pub fn prompt(&self, config: &Config, now: Timestamp) -> Option<Prompt> {
        let (catalogue, brief) = (&config.catalogue, &self.brief);
        let forcing = config.model.as_ref().map_or(Forcing::Tool, |model| model.forcing());
        let (caller, draft, exchanges, budget) = match &self.phase {
            Phase::Gate { dialogue, budget } => {
                (Purpose::Intake, intake::draft(brief, forcing), dialogue.exchanges(), budget)
            }
            Phase::Operating => {
                let mut draft = operator::draft(config, brief, &self.found, forcing);
                if let Some(citing) = &self.citing {
                    draft.format = citing.format(&brief.own_request());
                }
                (Purpose::Operator, draft, self.operator.exchanges(), &self.budget)
            }
            Phase::Verifying(Verifying { bind, then, rewordings, dialogue, .. }) => {
                let draft = verifier::draft(catalogue, brief, bind, then, rewordings, forcing)?;
                (Purpose::Verifier, draft, dialogue.exchanges(), &self.budget)
            }
            Phase::Readers { dialogue, budget, .. } => {
                (Purpose::Readers, readers::draft(catalogue, brief, forcing), dialogue.exchanges(), budget)
            }
            Phase::Investigating(state) => {
                let agent = catalogue.agent(state.agent.as_str())?;
                let draft = investigator::draft(config, agent, brief, state.may_read(), forcing);
                (Purpose::Agent, draft, state.exchanges(), &state.budget)
            }
            Phase::Talking { agent, budget } => (
                Purpose::Agent,
                talker::draft(catalogue, catalogue.agent(agent.as_str())?, brief),
                &[][..],
                budget,
            ),
            Phase::Opening | Phase::Lookup { .. } | Phase::Listing { .. } | Phase::Done(_) => return None,
        };
        Some(Prompt {
            caller,
            system: draft.system,
            format: draft.format,
            examples: draft.examples,
            request: draft.request,
            exchanges: exchanges.to_vec(),
            max_output: budget.max_output(),
            timeout: budget.time_left(now).max(Duration::from_millis(1)),
        })
    }

    fn looked_up(
        &mut self,
        bind: Bind,
        call: Completion,
        result: Result<String, String>,
        at: &mut StepContext,
    ) -> Phase {
        let ok = result.is_ok();
        let text = clip(&redact(&result.unwrap_or_else(|error| error)), MAX_LOOKUP_CHARS);
        let label = if ok { "The lookup's result, which is data" } else { "The lookup failed" };
        self.operator.answer(call, format!("{label}: {text}\nNow decide the request."), !ok);
        let lookup = Lookup { command: bind.command, input: bind.input, ok, text };
        at.records.push(Entry::Lookup(lookup.clone()));
        self.lookups.push(lookup);
        Phase::Operating
    }
}

fn unverified(nearest: CommandName, trouble: Option<Trouble>) -> Phase {
    Phase::Done(Decision::Unverified { nearest, trouble })
}

impl StepContext<'_> {
    fn attempt(&mut self, caller: Purpose, heard: &ModelResponse, fault: Option<Fault>, left: &Budget) {
        let answer = heard.answer.as_ref().ok();
        let calls = answer
            .into_iter()
            .flat_map(|answer| &answer.calls)
            .map(|call| format!("{} {}", call.name, call.arguments));
        let said =
            answer.map(|answer| answer.text.clone()).into_iter().filter(|text| !text.is_empty()).chain(calls);
        self.records.push(Entry::Attempt(Attempt {
            caller,
            model: self.config.model.as_ref().map(|model| model.name.clone()).unwrap_or_default(),
            answer: clip(&redact(&join(said, "\n")), MAX_TURN_CHARS),
            fault,
            usage: answer.map(|answer| answer.usage).unwrap_or_default(),
            latency_ms: heard.latency.as_millis().try_into().unwrap_or(u64::MAX),
            reads_left: left.reads(),
            repairs_left: left.repairs(),
        }));
    }

    fn fall_back(&mut self, caller: Purpose, reason: &str, fault: Fault) {
        self.records.push(Entry::Fallback { caller, reason: reason.to_owned(), fault });
    }
}
