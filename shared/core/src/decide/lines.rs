//! Typed lines, which need no model even when the door has to ask about a name in them.

use super::proposal::Proposal;
use super::question::fill;
use super::{Operation, Phase, StepContext};
use crate::catalogue::line::{self, Mistake, Slip};
use crate::catalogue::{Bind, InputError};
use crate::decide::Decision;
use crate::request::thread::Relation;
use crate::request::{Entrance, How};

impl Operation {
    pub(super) fn take_line(&mut self, bind: Bind, at: &mut StepContext) -> Phase {
        self.brief.starts_anew = true;
        match at.config.catalogue.command(&bind.command) {
            Some(command) if command.params.iter().any(|param| param.values.is_some()) => {
                self.advance(Proposal::typed(command, bind.input), at)
            }
            _ => Phase::Done(Decision::Command {
                then: Vec::new(),
                bind,
                how: How::Typed,
                relation: Relation::Unmarked,
                rewordings: Vec::new(),
            }),
        }
    }

    /// A line that lacks a name which the door can list. Loose words after a command's name may be a
    /// sentence, and are left to the model.
    pub(super) fn unfinished_line(&self, mistake: &Mistake, at: &StepContext) -> Option<Proposal> {
        let Slip::Input(InputError::Missing(param)) = &mistake.slip else { return None };
        let (command, given) = line::parse_unfinished(&at.config.catalogue, &self.brief.text)?;
        let is_line = mistake.meant_as_line || given.is_empty() || at.config.model.is_none();
        let is_listed = command.param(param)?.values.is_some();
        let input = command.complete(given).ok()?;
        (is_line && is_listed && self.brief.entrance == Entrance::Chat)
            .then(|| Proposal::typed(command, input))
    }

    /// The line that the open question was about, with the answer in its place.
    pub(super) fn answered_line(&self, at: &StepContext) -> Option<Proposal> {
        let (brief, catalogue) = (&self.brief, &at.config.catalogue);
        let asked = brief.open_question()?.unfinished.as_ref().filter(|asked| asked.how == How::Typed)?;
        let is_one_value = brief.is_plainly_an_answer() && line::parse(catalogue, &brief.text).is_err();
        let answer = match brief.chosen() {
            Some((_, choice)) => choice,
            None if is_one_value && at.config.model.is_none() && !self.is_bare_cancel() => &brief.text,
            None => return None,
        };
        let (command, mut input) = (catalogue.command(&asked.so_far.command)?, asked.so_far.input.clone());
        fill(&mut input, command.param(&asked.param)?, answer);
        Some(Proposal::typed(command, command.complete(input).ok()?))
    }
}
