//! The first reading of a message: is it for the door, and does it need a model?

use super::{Operation, Phase, StepContext};
use crate::catalogue::line::Mistake;
use crate::catalogue::policy::confined;
use crate::catalogue::{Refusal, line};
use crate::decide::Decision;
use crate::decide::budget::Budget;
use crate::decide::dialogue::{Dialogue, Reading, again_with};
use crate::decide::prompts::intake::{self, Addressee};
use crate::model::{Completion, Fault, ModelResponse, Purpose, Violation};
use crate::request::thread::{IntakeMode, Utterance};
use crate::request::{Entrance, How, agent_pick};

impl Operation {
    pub(super) fn open(&mut self, at: &mut StepContext) -> Phase {
        let brief = &self.brief;
        match brief.context.settings.intake.unwrap_or(at.config.door.intake) {
            _ if brief.addressed || brief.open_question().is_some() => self.read_message(at),
            // A run tells its requester to reply in order to steer it.
            IntakeMode::Mention if self.steer(Utterance::Other).is_some() && !brief.text.starts_with('@') => {
                self.read_message(at)
            }
            IntakeMode::Mention => Phase::Done(Decision::Ignore),
            IntakeMode::Always | IntakeMode::Classify if brief.roles.is_empty() => {
                Phase::Done(Decision::Ignore)
            }
            IntakeMode::Always => self.read_message(at),
            IntakeMode::Classify if self.is_unmistakable(at) => self.read_message(at),
            IntakeMode::Classify if at.config.model.is_none() => Phase::Done(Decision::Ignore),
            IntakeMode::Classify => Phase::Gate {
                dialogue: Dialogue::default(),
                budget: Budget::new(at.now, at.config.door.side_call_time()),
            },
        }
    }

    /// Typed lines work through any outage, so they do not wait for the gate. A lone "why" or
    /// "help me" parses too, but is as likely meant for a colleague.
    fn is_unmistakable(&self, at: &StepContext) -> bool {
        let catalogue = &at.config.catalogue;
        let is_line =
            line::parse(catalogue, &self.brief.text).is_ok_and(|bind| bind.command.as_str().contains(' '));
        is_line
            || self.stop_line().is_some()
            || (self.is_bare_cancel() && !self.brief.context.offers.is_empty())
            || agent_pick(&self.brief.text)
                .is_some_and(|(name, opens)| opens && catalogue.agent(&name).is_some())
    }

    /// Under a live run, `runs stop` means that run. So does a bare "stop" from whoever could steer it.
    fn stop_line(&self) -> Option<String> {
        let owner = self.brief.context.owner.as_ref()?;
        let is_stop = match self.brief.text.to_lowercase().trim_end_matches(['!', '.']) {
            "runs stop" => true,
            "stop" | "stop it" | "stop that" | "stop this" => owner.requester == self.brief.requester,
            _ => false,
        };
        is_stop.then(|| format!("runs stop {}", owner.run))
    }

    /// The word on the offer's button, which needs no model. Without an offer, "it" may be a command's target.
    pub(super) fn is_bare_cancel(&self) -> bool {
        let brief = &self.brief;
        let has_offer = !brief.context.offers.is_empty();
        let may_be_an_answer = brief.open_question().is_some_and(|asked| asked.unfinished.is_none());
        match brief.text.to_lowercase().trim_end_matches(['!', '.']) {
            "cancel" => brief.entrance == Entrance::Chat && !may_be_an_answer,
            "cancel it" | "cancel that" | "cancel this" => has_offer,
            _ => false,
        }
    }

    pub(super) fn hear_gate(
        &mut self,
        mut dialogue: Dialogue,
        mut budget: Budget,
        heard: &ModelResponse,
        at: &mut StepContext,
    ) -> Phase {
        let reading =
            dialogue.read(&heard.answer, &mut budget, at.now, &again_with(intake::TOOL), intake::parse);
        at.attempt(Purpose::Intake, &label_only(heard, &reading), reading.fault().map(unquoted), &budget);
        match reading {
            Reading::Accepted(Addressee::Addressed) => self.read_message(at),
            Reading::Accepted(Addressee::Silent | Addressee::Unsure) => Phase::Done(Decision::Ignore),
            Reading::Again(_) => Phase::Gate { dialogue, budget },
            Reading::Fallback(fault) => {
                at.fall_back(Purpose::Intake, "error", unquoted(fault));
                Phase::Done(Decision::Ignore)
            }
        }
    }

    /// A mistyped line says no more of its command than `help` would.
    pub(super) fn concealed(&self, phase: Phase, at: &StepContext) -> Phase {
        let told = |mistake: Mistake, decision: fn(Mistake) -> Decision| {
            let told = mistake.as_told_to(&self.brief.roles, &at.config.policy, &at.config.catalogue);
            Phase::Done(told.map_or_else(Decision::Refuse, decision))
        };
        match phase {
            Phase::Done(Decision::Mistake(mistake)) => told(mistake, Decision::Mistake),
            Phase::Done(Decision::NoModel(mistake)) => told(mistake, Decision::NoModel),
            other => other,
        }
    }

    fn read_message(&mut self, at: &mut StepContext) -> Phase {
        let (config, brief) = (at.config, &self.brief);
        if brief.overlong {
            return Phase::Done(Decision::Refuse(Refusal::MessageTooLong));
        }
        if let Some(proposal) = self.answered_line(at) {
            return self.advance(proposal, at);
        }
        // A choice may be spelt like a command.
        if brief.chosen().is_some() && config.model.is_some() && !brief.roles.is_empty() {
            return Phase::Operating;
        }
        let stop_line = self.stop_line();
        let text = match brief.text.trim_end_matches(['?', '!', '.']) {
            // A bare mention is someone finding out what the door is.
            "" if brief.entrance == Entrance::Chat => "help",
            _ => stop_line.as_ref().unwrap_or(&brief.text),
        };
        let mistake = match line::parse(&config.catalogue, text) {
            Ok(bind) => return self.take_line(bind, at),
            Err(mistake) => mistake,
        };
        if self.is_bare_cancel() {
            return Phase::Done(Decision::Withdraw);
        }
        if let Some(proposal) = self.unfinished_line(&mistake, at) {
            self.brief.starts_anew = true;
            return self.advance(proposal, at);
        }
        let pick = agent_pick(text)
            .filter(|(_, opens)| *opens || (brief.entrance != Entrance::Line && !mistake.meant_as_line));
        Phase::Done(match pick.map(|(name, opens)| (config.catalogue.agent(&name), name, opens)) {
            Some((Some(agent), ..)) => return self.hand_to(agent, How::Typed, at),
            Some((None, name, true)) => Decision::Refuse(Refusal::UnknownAgent { name }),
            _ if mistake.meant_as_line || brief.entrance == Entrance::Line || text.is_empty() => {
                Decision::Mistake(mistake)
            }
            _ if brief.roles.is_empty() => {
                let useful = config.policy.roles().iter().filter(|role| !role.grants.is_empty());
                Decision::Refuse(Refusal::NoRole {
                    roles: useful.clone().map(|role| role.name.clone()).collect(),
                    confined: confined(useful),
                })
            }
            _ if config.model.is_none() => Decision::NoModel(mistake),
            _ => return Phase::Operating,
        })
    }
}

/// The gate quotes what people said to each other, so the log keeps only its conclusion.
fn label_only(heard: &ModelResponse, reading: &Reading<Addressee>) -> ModelResponse {
    let text = match reading {
        Reading::Accepted(addressee) => addressee.to_string(),
        Reading::Again(_) | Reading::Fallback(_) => String::new(),
    };
    let answer =
        heard.answer.clone().map(|answer| Completion { text, usage: answer.usage, ..Default::default() });
    ModelResponse { answer, latency: heard.latency }
}

/// The same for a violation, which may repeat a part of the answer.
fn unquoted(fault: Fault) -> Fault {
    match fault {
        Fault::Violation(Violation::Field(_)) => {
            Fault::Violation(Violation::Field("answer or reason".into()))
        }
        Fault::Violation(Violation::OtherTool(_)) => {
            Fault::Violation(Violation::OtherTool("of that name".into()))
        }
        other => other,
    }
}
