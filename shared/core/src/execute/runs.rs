//! A run after its start: its reports, its silence and its end.

use super::conclusion::{Conclusion, Visibility};
use super::facts::Known;
use super::machine::{Next, Phase};
use super::{Audience, Cause, Delivery, Execution, Guard, Instruction, News, Write};
use crate::common::ids::RunId;
use crate::common::limits::MAX_TURN_CHARS;
use crate::common::redact::redact;
use crate::common::text::clip;
use crate::log::ClaimKey;
use crate::log::run::{RunEnd, RunState};
use crate::reply::{Reply, runs};

impl<'c> Execution<'c> {
    pub(super) fn open_news(&self, state: &RunState, news: &News) -> Next<'c> {
        let run = &state.run;
        match news {
            // A later report, or the run's end, has overtaken this one.
            News::Report(_) if self.conflicts.contains(&Guard::Run) => Phase::Done.at_once(),
            News::Report(report) if report.kind.end().is_none() => {
                let text = clip(&redact(report.text.trim()), MAX_TURN_CHARS);
                let progress = Write::RunProgress(run.clone().into(), text, self.arrival.received);
                Phase::Updating(run.id.clone(), None).after_writing(vec![progress])
            }
            News::Timer if run.plan.is_none() && state.is_live(self.now) => Phase::Done.at_once(),
            // Its own end, a stop and silence all take one claim, so a run ends once.
            News::Report(_) | News::Timer | News::Stop => {
                Phase::Claiming.after(Instruction::Claim(run.request.clone(), ClaimKey::RunEnd, Vec::new()))
            }
        }
    }

    /// Nothing where the run's start has failed, which was its ending.
    pub(super) fn end_run(&self, state: &RunState, news: &News) -> Known<Option<Conclusion>> {
        let (end, text) = match news {
            _ if state.end.is_some() || self.conflicts.contains(&Guard::Run) => return Ok(None),
            News::Report(report) => (report.kind.end().unwrap_or(RunEnd::Done), redact(report.text.trim())),
            News::Timer => (RunEnd::Silent, "".into()),
            News::Stop => (RunEnd::Stopped, "".into()),
        };
        let run = &state.run;
        let parent = run.parent.as_ref().map(|plan| self.facts.run(plan)).transpose()?;
        let is_awaited = parent.and_then(Option::as_ref).is_some_and(|plan| plan.end.is_none());
        // Whoever stopped it has their own reply, and a plan that waits for it says how it ended.
        let visibility =
            if end == RunEnd::Stopped || is_awaited { Visibility::Nobody } else { Visibility::AsThePlace };
        let (undo, buttons) = self.offer_undo(vec![run.undo.clone().filter(|_| end == RunEnd::Done)]);
        let conclusion =
            Conclusion::new(end.into(), run.attribution.clone(), runs::ended(run, end, &text).then(undo));
        Ok(Some(
            conclusion
                .seen_by(visibility)
                .writing([Write::CloseRun(run.clone().into(), end)])
                .writing(buttons),
        ))
    }

    /// A plan's first steps run in the function that opened it. On a typed surface, its caller still waits.
    pub(super) fn launch(&self, id: &RunId) -> Known<Next<'c>> {
        let Some(state) = self.facts.run(id)? else { return Ok(Phase::Closing.at_once()) };
        let mut arrival = state.arrival(self.now);
        arrival.origin.handle =
            self.arrival.origin.handle.clone().filter(|_| !self.place().surface.is_chat());
        Ok(Phase::Closing.after(Instruction::Execute(arrival.into(), Cause::Run(state.clone(), News::Timer))))
    }

    /// Reports are handled side by side, so the edit is made again until it shows what is stored.
    pub(super) fn update_status(&self, id: &RunId, shown: Option<&Reply>) -> Known<Next<'c>> {
        let Some(state) = self.facts.run(id)? else { return Ok(Phase::Closing.at_once()) };
        let reply = runs::status(state);
        let has_news =
            matches!(self.cause, Cause::Run(..)) || state.progress.is_some() || state.end.is_some();
        let Some(message) = state.status_message.clone().filter(|_| has_news && shown != Some(&reply)) else {
            return Ok(Phase::Closing.at_once());
        };
        let edit =
            Delivery { to: state.run.attribution.person.clone(), audience: Audience::Edit(message), reply };
        Ok(Phase::Updating(id.clone(), Some(edit.reply.clone())).after(self.send_reply(edit)))
    }
}
