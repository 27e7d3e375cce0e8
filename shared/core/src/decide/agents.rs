//! Requests that no command serves: the choice of an agent, and the agents themselves.

use super::{Operation, Phase, StepContext};
use crate::catalogue::line::{Mistake, Slip};
use crate::catalogue::{Agent, AgentKind, Task};
use crate::common::ids::AgentName;
use crate::common::limits::MAX_MESSAGE_CHARS;
use crate::common::redact::redact;
use crate::common::text::clip;
use crate::decide::Decision;
use crate::decide::budget::Budget;
use crate::decide::dialogue::{Dialogue, Reading, again_with, one_call};
use crate::decide::prompts::{readers, talker};
use crate::model::{Fault, ModelResponse, Purpose, Trouble, Violation};
use crate::request::How;

impl Operation {
    /// `trouble` is why the operator gave no decision, if the provider was the cause.
    pub(super) fn readers_route(&self, trouble: Option<Trouble>, at: &StepContext) -> Phase {
        match at.config.catalogue.readers().nth(1) {
            Some(_) => Phase::Readers {
                dialogue: Dialogue::default(),
                budget: Budget::new(at.now, at.config.door.side_call_time()),
                trouble,
            },
            None => self.default_reader(trouble, at),
        }
    }

    pub(super) fn default_reader(&self, trouble: Option<Trouble>, at: &StepContext) -> Phase {
        match at.config.default_agent(&self.brief.context.settings) {
            Some(agent) => self.hand_to(agent, How::Inferred, at),
            None => Phase::Done(trouble.map_or(Decision::Decline { reason: None }, Decision::Trouble)),
        }
    }

    pub(super) fn hear_readers(
        &self,
        mut dialogue: Dialogue,
        mut budget: Budget,
        trouble: Option<Trouble>,
        heard: &ModelResponse,
        at: &mut StepContext,
    ) -> Phase {
        let catalogue = &at.config.catalogue;
        let reading =
            dialogue.read(&heard.answer, &mut budget, at.now, &again_with(readers::TOOL), |answer| {
                readers::parse(catalogue, answer)
            });
        at.attempt(Purpose::Readers, heard, reading.fault(), &budget);
        match reading {
            Reading::Accepted(agent) => self.hand_to(agent, How::Inferred, at),
            Reading::Again(_) => Phase::Readers { dialogue, budget, trouble },
            Reading::Fallback(fault) => {
                at.fall_back(Purpose::Readers, "default_agent", fault);
                self.default_reader(trouble, at)
            }
        }
    }

    /// An outside agent is execute's to start. A `model` agent answers here, in time of its own.
    pub(super) fn hand_to(&self, agent: &Agent, how: How, at: &StepContext) -> Phase {
        let task = Task::Agent { agent, words: String::new() };
        Phase::Done(match (&agent.kind, task.authorize(&at.config.policy, &self.brief.roles)) {
            (_, Err(refusal)) => Decision::Refuse(refusal),
            (AgentKind::Http(_), Ok(_)) => Decision::Agent { name: agent.name.clone(), how },
            (AgentKind::Model, Ok(_)) if at.config.model.is_none() => {
                Decision::NoModel(Mistake { command: None, slip: Slip::UnknownCommand, meant_as_line: false })
            }
            (AgentKind::Model, Ok(_)) if !agent.reads.is_empty() => return self.investigate(agent, at),
            (AgentKind::Model, Ok(_)) => {
                return Phase::Talking {
                    agent: agent.name.clone(),
                    budget: Budget::new(at.now, at.config.door.deadline),
                };
            }
        })
    }

    pub(super) fn hear_agent(&self, agent: AgentName, heard: &ModelResponse, at: &mut StepContext) -> Phase {
        let (fault, decision) = match &heard.answer {
            Err(trouble) => (Some(Fault::Trouble(*trouble)), Decision::Trouble(*trouble)),
            Ok(answer)
                if answer.text.trim().is_empty()
                    || one_call(answer).is_ok_and(|call| call.tool.is_some()) =>
            {
                (Some(Fault::Violation(Violation::NoCall)), Decision::Trouble(Trouble::Garbled))
            }
            // The person would believe it and leave a live Run button behind, so the door makes it true.
            Ok(answer)
                if !self.brief.context.offers.is_empty() && talker::claims_a_withdrawal(&answer.text) =>
            {
                (None, Decision::Withdraw)
            }
            Ok(answer) => {
                let text = format!("{}{}", answer.text.trim(), if answer.cut_off { "…" } else { "" });
                (None, Decision::Words { agent, text: clip(&redact(&text), MAX_MESSAGE_CHARS) })
            }
        };
        at.attempt(Purpose::Agent, heard, fault, &self.budget);
        Phase::Done(decision)
    }
}
