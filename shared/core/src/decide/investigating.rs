//! An investigation: a `model` agent asks for reads, a few rounds of them, and then answers.
//!
//! Whatever the model asks for, only the agent's plain reads that the requester may run are sent.

mod checker;
mod suggestions;

use serde::{Deserialize, Serialize};

use self::checker::Checker;
use self::suggestions::Suggestions;
use super::budget::Budget;
use super::dialogue::{Dialogue, Reading, again_with};
use super::prompts::investigator::{self, Move};
use super::{Decision, Instruction, Listed, Operation, Phase, StepContext};
use crate::catalogue::{Agent, Bind, Refusal};
use crate::common::ids::AgentName;
use crate::common::limits::{MAX_LISTINGS, MAX_LOOKUP_CHARS, MAX_SUGGESTIONS, MAX_TURN_CHARS, READS_AT_ONCE};
use crate::common::redact::redact;
use crate::common::text::{clip, join};
use crate::log::{Entry, Lookup};
use crate::model::{Completion, Exchange, ModelResponse, Purpose, Trouble, Violation};
use crate::request::PART_CHARS;

/// Under the 3,000 characters of a Slack section, since a reply with buttons is not shortened.
const MAX_ANSWER_CHARS: usize = PART_CHARS / 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Investigation {
    pub agent: AgentName,
    pub budget: Budget,
    dialogue: Dialogue,
    rounds_left: u8,
    /// What the reads that succeeded have shown. Names may be taken from it.
    found: String,
    ran: Vec<String>,
    /// Those of `ran` that succeeded.
    #[serde(default)]
    shown: Vec<String>,
    round: Option<Round>,
    /// The model's answer, until the names in its suggestions have been looked up.
    #[serde(default)]
    answer: Option<(String, Suggestions)>,
}

/// The reads that the model has just asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Round {
    call: Completion,
    allowed: Vec<(String, Bind)>,
    /// Each line, with why it is not run.
    refused: Vec<(String, String)>,
}

/// How an investigation ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub agent: AgentName,
    pub answer: Result<String, Trouble>,
    /// The lines that were sent to their backends.
    pub ran: Vec<String>,
    pub suggestions: Vec<String>,
}

impl Investigation {
    pub fn exchanges(&self) -> &[Exchange] {
        self.dialogue.exchanges()
    }

    pub(super) fn may_read(&self) -> bool {
        self.rounds_left > 0
    }

    /// What to do next, or how it ends if its time or its tokens are gone.
    pub(super) fn instruction(&self, at: &StepContext) -> Result<Instruction, Box<Phase>> {
        if let Some((answer, suggestions)) = &self.answer {
            let listing = suggestions.next_listing().cloned().map(Instruction::List);
            return listing.ok_or_else(|| self.end(Ok(answer.clone()), suggestions.lines()).into());
        }
        match &self.round {
            _ if !self.budget.allows_a_call(at.now) => {
                Err(self.end(Err(Trouble::Timeout), Vec::new()).into())
            }
            Some(round) => Ok(Instruction::Read(
                self.agent.clone(),
                round.allowed.iter().map(|(_, bind)| bind.clone()).collect(),
            )),
            None => Ok(Instruction::Ask(Purpose::Agent)),
        }
    }

    fn end(&self, answer: Result<String, Trouble>, suggestions: Vec<String>) -> Phase {
        Phase::Done(Decision::Findings(Findings {
            agent: self.agent.clone(),
            answer,
            ran: self.ran.clone(),
            suggestions,
        }))
    }

    pub(super) fn take_names(mut self: Box<Self>, listed: Listed, at: &mut StepContext) -> Phase {
        at.records.extend(self.answer.as_mut().and_then(|(_, suggestions)| suggestions.take(listed)));
        Phase::Investigating(self)
    }

    /// `results` has an entry for each allowed read of the round.
    pub(super) fn take_results(mut self: Box<Self>, results: Vec<ReadResult>, at: &mut StepContext) -> Phase {
        let Some(Round { call, allowed, refused }) = self.round.take() else {
            return Phase::Investigating(self);
        };
        let mut told: Vec<_> = refused.into_iter().map(|(line, why)| (line, Err(why))).collect();
        for ((line, bind), result) in allowed.into_iter().zip(results) {
            let (was_sent, ok, text) = match result {
                ReadResult::Shown(text) => (true, true, text),
                ReadResult::Failed(text) => (true, false, text),
                ReadResult::Refused(text) => (false, false, text),
            };
            let text = clip(&redact(&text), MAX_LOOKUP_CHARS);
            at.records.push(Entry::Lookup(Lookup {
                command: bind.command,
                input: bind.input,
                ok,
                text: text.clone(),
            }));
            self.ran.extend(was_sent.then(|| line.clone()));
            self.shown.extend(ok.then(|| line.clone()));
            self.found.extend(ok.then(|| format!("{text}\n")));
            told.push((line, if ok { Ok(text) } else { Err(text) }));
        }
        self.dialogue.answer(call, investigator::feedback(&told, self.rounds_left), false);
        Phase::Investigating(self)
    }
}

/// What came of one read, as text.
pub enum ReadResult {
    Shown(String),
    Failed(String),
    /// It was not sent.
    Refused(String),
}

impl Operation {
    /// Each round crosses two functions, as a lookup does. So it has only the rounds that the
    /// operator has not used, which keeps the request within Lambda's chain of 16.
    pub(super) fn investigate(&self, agent: &Agent, at: &StepContext) -> Phase {
        Phase::Investigating(Box::new(Investigation {
            agent: agent.name.clone(),
            budget: Budget::new(at.now, 2 * at.config.door.deadline),
            dialogue: Dialogue::default(),
            rounds_left: self.budget.reads(),
            found: String::new(),
            ran: Vec::new(),
            shown: Vec::new(),
            round: None,
            answer: None,
        }))
    }

    pub(super) fn hear_investigator(
        &self,
        mut state: Box<Investigation>,
        heard: &ModelResponse,
        at: &mut StepContext,
    ) -> Phase {
        let Some(agent) = at.config.catalogue.agent(state.agent.as_str()) else {
            return Phase::Done(Decision::Refuse(Refusal::Changed { name: state.agent.label() }));
        };
        let may_read = state.may_read();
        let parse = |answer: &Completion| match investigator::parse(answer)? {
            chosen if !may_read && chosen.answer.trim().is_empty() => {
                Err(Violation::Field("no more reads are allowed, so answer must be given".into()))
            }
            chosen => Ok(chosen),
        };
        let reading = state.dialogue.read(
            &heard.answer,
            &mut state.budget,
            at.now,
            &again_with(investigator::TOOL),
            parse,
        );
        at.attempt(Purpose::Agent, heard, reading.fault(), &state.budget);
        let Move { reads, answer, suggestions, .. } = match reading {
            Reading::Accepted(chosen) => chosen,
            Reading::Again(_) => return Phase::Investigating(state),
            Reading::Fallback(fault) => {
                return state.end(Err(fault.trouble().unwrap_or(Trouble::Garbled)), Vec::new());
            }
        };
        let turns = self.brief.context.turns.iter().map(|turn| turn.text.as_str());
        let known = join(turns.chain([self.brief.request().as_str(), state.found.as_str()]), " ;\n");
        let checker = Checker { config: at.config, roles: &self.brief.roles, known: &known };
        if reads.is_empty() || !may_read {
            let checked =
                suggestions.iter().take(MAX_SUGGESTIONS).filter_map(|text| checker.suggestion(text));
            let lines: indexmap::IndexMap<_, _> = checked.collect();
            let lists_left = MAX_LISTINGS.saturating_sub(self.listings).into();
            let suggestions = Suggestions::of(lines, &at.config.catalogue, lists_left);
            state.answer = Some((clip(&redact(answer.trim()), MAX_ANSWER_CHARS), suggestions));
            return Phase::Investigating(state);
        }

        let mut round = Round {
            call: heard.answer.clone().unwrap_or_default(),
            allowed: Vec::new(),
            refused: Vec::new(),
        };
        for text in reads.iter().take(2 * READS_AT_ONCE) {
            let is_a_read = |(_, bind): &(_, Bind)| {
                at.config.catalogue.command(&bind.command).is_some_and(|it| agent.may_read(it))
            };
            let why = match checker.read(text) {
                Ok(read) if !is_a_read(&read) => "it is not among your reads".to_owned(),
                Ok(read) if round.allowed.contains(&read) => continue,
                Ok((line, _)) if state.shown.contains(&line) => {
                    format!("it would run as `{line}`, and you have that result")
                }
                Ok(_) if round.allowed.len() == READS_AT_ONCE => {
                    format!("only {READS_AT_ONCE} reads run at once")
                }
                Ok(read) => {
                    round.allowed.push(read);
                    continue;
                }
                Err(why) => why,
            };
            round.refused.push((clip(text, MAX_TURN_CHARS), why));
        }
        state.rounds_left -= 1;
        let has_reads = !round.allowed.is_empty();
        state.round = Some(round);
        if has_reads { Phase::Investigating(state) } else { state.take_results(Vec::new(), at) }
    }
}
