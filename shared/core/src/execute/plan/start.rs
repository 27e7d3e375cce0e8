//! Opens a plan. Nothing is called yet, so its start and its first reply are recorded together.

use std::time::Duration;

use super::PlanEntry;
use crate::catalogue::Task;
use crate::common::ids::RunId;
use crate::execute::call::{opening, started};
use crate::execute::checks::{Checked, Checking};
use crate::execute::conclusion::Conclusion;
use crate::execute::{Execution, Write};
use crate::log::Attribution;
use crate::log::run::{Plan, Reporter, Run, RunState};

/// A plan that shows no progress for this long has lost its function, and the schedule wakes it.
pub(super) const WAKE_AFTER: Duration = Duration::from_secs(150);

impl<'c> Execution<'c> {
    pub(in crate::execute) fn start_plan(
        &self,
        checked: &Checked<'c>,
        attribution: Attribution,
    ) -> Checking<Conclusion> {
        let (tasks, id) = (checked.tasks(), RunId::of(&self.request));
        let rows = match self.details(checked, self.now)?.as_slice() {
            [runbook] => runbook.steps.clone(),
            _ => tasks.iter().map(Task::line).collect(),
        };
        let plan = Plan {
            orders: tasks.iter().filter_map(Task::bind).collect(),
            rows,
            overridden: checked.requirements.freezes.iter().map(|it| it.freeze.name.clone()).collect(),
        };
        let run = Run {
            id: id.clone(),
            request: self.request.clone(),
            place: self.place().clone(),
            attribution,
            agent: None,
            // Nobody is given this token, since nobody reports on a plan.
            reporter: Reporter::holding(&self.job.random),
            timeout: WAKE_AFTER,
            started: self.now,
            plan: Some(plan),
            parent: None,
            undo: None,
        };
        let mut writes = self.take_locks(&tasks, &checked.requester.id, Some(id.clone()))?;
        writes.push(Write::PlanEntry(id.clone(), 0, PlanEntry::Previews(checked.previews.clone())));
        writes.extend(opening(&run));
        Ok(Conclusion { starts_plan: Some(id), ..started(&RunState::new(run)).writing(writes) })
    }
}
