//! An investigation's reads, and its answer.

use super::conclusion::Conclusion;
use super::{Execution, Permit, Write};
use crate::catalogue::{Bind, Refusal, Task};
use crate::common::ids::{AgentName, RequestId, RoleName};
use crate::config::Config;
use crate::decide::Findings;
use crate::log::{Attribution, Outcome};
use crate::reply::{alerts, findings};
use crate::request::LineButtons;

/// The right to run a read for an investigation. Nothing in the job is trusted, so all is checked again.
pub fn permit_agents_read<'c>(
    config: &'c Config,
    held: &[RoleName],
    agent: &AgentName,
    bind: &Bind,
) -> Result<Permit<'c>, Refusal> {
    let task = Task::of_bind(&config.catalogue, bind)?;
    let agent = config.catalogue.agent(agent.as_str());
    if !agent.zip(task.command()).is_some_and(|(agent, command)| agent.may_read(command)) {
        return Err(Refusal::Changed { name: task.name() });
    }
    let role = task.authorize(&config.policy, held)?;
    Ok(Permit::new(task, role, None))
}

impl Execution<'_> {
    pub(super) fn report(&self, found: &Findings) -> Conclusion {
        let labelled = alerts::labelled(&found.suggestions);
        let has_buttons = self.place().surface.is_chat() && !labelled.is_empty();
        let id = has_buttons.then(|| RequestId::derive(&["suggestions", self.request.as_str()]));
        let outcome = if found.answer.is_ok() { Outcome::Answered } else { Outcome::Unavailable };
        let attribution = Attribution { command: Some(found.agent.label()), ..self.by_sender() };
        Conclusion::new(outcome, attribution, findings::findings(found, &labelled, id.clone()))
            .writing(id.map(|id| Write::Buttons(LineButtons::new(id, self.place(), labelled))))
    }
}
