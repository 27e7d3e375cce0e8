//! The end of a plan. Its one message says what ran, what failed and what never started.

use serde_json::Value;

use super::advance::PlanState;
use super::walk::{Found, Frame};
use crate::catalogue::template::Scope;
use crate::execute::conclusion::{Conclusion, Visibility};
use crate::execute::facts::Known;
use crate::execute::machine::Next;
use crate::execute::{Execution, StepEnd, Write};
use crate::log::Outcome;
use crate::log::run::{RunEnd, RunState};
use crate::reply::plans::{self, RowState};
use crate::reply::{Reply, runs};

impl<'c> Execution<'c> {
    /// `halt` is how it ended early, if it did.
    pub(super) fn end_plan(&self, at: &PlanState, halt: Option<&StepEnd>) -> Known<Next<'c>> {
        let (end, state) = match halt.map(|halt| halt.outcome) {
            None => (RunEnd::Done, None),
            Some(Outcome::Stopped) => (RunEnd::Stopped, Some(RowState::Stopped)),
            Some(Outcome::Unknown) => (RunEnd::Unknown, Some(RowState::Unknown)),
            Some(_) => (RunEnd::Failed, Some(RowState::Failed)),
        };
        let rows = at.walk.rows(state);
        let mut said = halt.map(|halt| halt.reply.clone()).unwrap_or_default();
        if halt.is_some() && at.walk.has_done_a_call() {
            said = said.then(plans::nothing_undone());
        }
        said = at
            .walk
            .replies
            .iter()
            .fold(said, |said, (line, end)| said.then(plans::result_of(line, end.reply.clone())));

        let mut undo = vec![None; at.plan.orders.len()];
        for ((frame, found), undo) in at.walk.done.iter().zip(&mut undo) {
            let scope = self.scope_at_end(at, frame, found)?;
            // What a button says is stored, and a sensitive result never is.
            let for_undo = if frame.command.sensitive { self.scope_of(at, frame)? } else { scope.clone() };
            *undo = self.undo_line(frame.command, &for_undo);
            if let Some(template) = frame.command.reply.as_ref().filter(|_| frame.command.steps().is_some()) {
                said = said.then(
                    template
                        .render_strictly(&scope)
                        .map_or_else(plans::no_summary, |text| plans::summary(&text)),
                );
            }
        }
        let (undo, buttons) = self.offer_undo(undo);
        let results: Vec<_> = at.walk.done.iter().map(|(_, found)| found).collect();
        let result = if at.plan.orders.len() == 1 {
            serde_json::to_value(results.first())
        } else {
            serde_json::to_value(results)
        };
        let conclusion = self.plan_conclusion(at, end, plans::rows(&rows), said.then(undo));
        self.conclude(Conclusion {
            result: result.ok().filter(|result| !Value::is_null(result)),
            ..conclusion.writing(buttons)
        })
    }

    fn scope_at_end(&self, at: &PlanState, frame: &Frame, found: &Found) -> Known<Scope> {
        Ok(self
            .scope_of(at, frame)?
            .with(if frame.command.steps().is_some() { "steps" } else { "result" }, found))
    }

    /// The journal can no longer be read against the definitions, so the rows are those last shown.
    pub(super) fn end_changed_plan(&self, at: &PlanState, last: Option<&StepEnd>) -> Known<Next<'c>> {
        let (end, of_last) = match last.filter(|last| last.outcome != Outcome::Refused) {
            Some(last) if last.outcome == Outcome::Unknown => (RunEnd::Unknown, last.reply.clone()),
            Some(last) => (RunEnd::Failed, plans::last_step(last.outcome)),
            None => (RunEnd::Failed, Reply::default()),
        };
        let rows = runs::progress(at.state).unwrap_or_default();
        self.conclude(self.plan_conclusion(
            at,
            end,
            rows,
            plans::changed().then(of_last).then(plans::nothing_undone()),
        ))
    }

    fn plan_conclusion(&self, at: &PlanState, end: RunEnd, rows: String, said: Reply) -> Conclusion {
        let run = &at.state.run;
        let status =
            runs::status(&RunState { progress: Some(rows.clone()), end: Some(end), ..at.state.clone() });
        let is_sensitive = at
            .plan
            .orders
            .iter()
            .any(|bind| self.config.catalogue.command(&bind.command).is_some_and(|it| it.sensitive));
        let writes = [
            Write::PlanProgress(run.id.clone(), rows, self.now + run.timeout),
            Write::CloseRun(run.clone().into(), end),
        ];
        let conclusion =
            Conclusion { lead: status, ..Conclusion::new(end.into(), run.attribution.clone(), said) };
        conclusion
            .seen_by(if is_sensitive { Visibility::Sensitive } else { Visibility::AsThePlace })
            .writing(writes)
    }
}
