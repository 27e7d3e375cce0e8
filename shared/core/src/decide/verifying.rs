//! The verdict on one bind.

use serde::{Deserialize, Serialize};

use super::{Operation, Phase, Rewording, StepContext, unverified};
use crate::catalogue::Bind;
use crate::common::redact::redact;
use crate::decide::Decision;
use crate::decide::dialogue::{Dialogue, Reading, again_with};
use crate::decide::prompts::verifier::{self, Opinion};
use crate::log::{Entry, Verdict};
use crate::model::{Completion, Fault, ModelResponse, Purpose};
use crate::request::How;
use crate::request::thread::Relation;

/// A bind that waits for its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verifying {
    pub bind: Bind,
    /// The further orders of the same sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<Bind>,
    #[serde(default)]
    pub relation: Relation,
    #[serde(default)]
    pub rewordings: Vec<Rewording>,
    pub call: Completion,
    #[serde(rename = "seam")]
    pub dialogue: Dialogue,
}

impl Operation {
    pub(super) fn hear_verifier(
        &mut self,
        mut pending: Verifying,
        heard: &ModelResponse,
        at: &mut StepContext,
    ) -> Phase {
        let reading = pending.dialogue.read(
            &heard.answer,
            &mut self.budget,
            at.now,
            &again_with(verifier::TOOL),
            verifier::parse,
        );
        at.attempt(Purpose::Verifier, heard, reading.fault(), &self.budget);
        let fault = match reading {
            Reading::Accepted(opinion) => return self.follow(opinion, pending, at),
            Reading::Again(_) if self.budget.take_read() => {
                return Phase::Verifying(pending);
            }
            Reading::Again(violation) => Fault::Violation(violation),
            Reading::Fallback(fault) => fault,
        };
        let trouble = fault.trouble();
        at.fall_back(Purpose::Verifier, "disagree", fault);
        unverified(pending.bind.command, trouble)
    }

    fn follow(
        &mut self,
        Opinion { agrees, reason }: Opinion,
        Verifying { bind, then, relation, rewordings, call, .. }: Verifying,
        at: &mut StepContext,
    ) -> Phase {
        let reason = redact(&reason).into_owned();
        let feedback = format!(
            "That call was not run, because it does not fulfil the request: {reason}\nIf another call does, make it; otherwise use ask, agent or decline."
        );
        at.records.push(Entry::Verdict(Verdict {
            command: bind.command.clone(),
            input: bind.input.clone(),
            then: then.iter().map(Into::into).collect(),
            agrees,
            reason,
        }));
        if agrees {
            return Phase::Done(Decision::Command { bind, then, how: How::Inferred, relation, rewordings });
        }
        if !self.budget.take_repair() {
            return unverified(bind.command, None);
        }
        self.rejected = Some(bind.command.clone());
        self.vetoed.push([vec![bind], then].concat());
        self.operator.answer(call, feedback, true);
        Phase::Operating
    }
}
