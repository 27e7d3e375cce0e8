//! The verdict on one bind.

use super::{Moment, Operation, Phase, unverified};
use crate::catalogue::Bind;
use crate::common::redact::redact;
use crate::decide::Decision;
use crate::decide::dialogue::{Reading, Seam, again_with};
use crate::decide::prompts::verifier::{self, Opinion};
use crate::log::{Entry, Verdict};
use crate::model::{Answer, Caller, Fault, Heard};
use crate::request::How;

impl Operation {
    pub(super) fn hear_verifier(
        &mut self,
        bind: Bind,
        call: Answer,
        mut seam: Seam,
        heard: &Heard,
        at: &mut Moment,
    ) -> Phase {
        let reading =
            seam.read(&heard.answer, &mut self.budget, at.now, &again_with(verifier::TOOL), verifier::parse);
        at.attempt(Caller::Verifier, heard, reading.fault(), &self.budget);
        let fault = match reading {
            Reading::Accepted(opinion) => return self.follow(opinion, bind, call, at),
            Reading::Again(_) if self.budget.take_read() => return Phase::Verifying { bind, call, seam },
            Reading::Again(violation) => Fault::Violation(violation),
            Reading::Floor(fault) => fault,
        };
        let trouble = fault.trouble();
        at.floor(Caller::Verifier, "disagree", fault);
        unverified(bind.command, trouble)
    }

    fn follow(
        &mut self,
        Opinion { agrees, reason }: Opinion,
        bind: Bind,
        call: Answer,
        at: &mut Moment,
    ) -> Phase {
        let reason = redact(&reason).into_owned();
        let feedback = format!(
            "That call was not run, because it does not fulfil the request: {reason}\nIf another call does, make it; otherwise use ask, agent or decline."
        );
        at.records.push(Entry::Verdict(Verdict {
            command: bind.command.clone(),
            input: bind.input.clone(),
            agrees,
            reason,
        }));
        if agrees {
            return Phase::Done(Decision::Command { bind, how: How::Inferred });
        }
        if !self.budget.take_repair() {
            return unverified(bind.command, None);
        }
        self.rejected = Some(bind.command);
        self.operator.answer(call, feedback, true);
        Phase::Operating
    }
}
