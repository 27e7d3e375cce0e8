//! Runs one round of an investigation's reads, side by side and as the requester.

use futures::future::join_all;
use usher_core::catalogue::Bind;
use usher_core::common::ids::AgentName;
use usher_core::decide::ReadResult;
use usher_core::execute::{Sending, permit_agents_read};
use usher_core::log::{Attribution, Entry, Outcome};
use usher_core::reply::{decisions, results};
use usher_core::request::Arrival;

use super::{Door, Invocation, Result};
use crate::backend;
use crate::store::Lease;

impl Door {
    pub(super) async fn read_for(
        &self,
        arrival: &Arrival,
        agent: &AgentName,
        reads: &[Bind],
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Vec<ReadResult>> {
        let (requester, roles) =
            self.identify_with_lent_roles(&arrival.sender, &arrival.origin.place).await?;
        let permits: Vec<_> =
            reads.iter().map(|bind| permit_agents_read(&self.config, &roles, agent, bind)).collect();
        let mut batch = self.store.batch();
        let started = permits
            .iter()
            .flatten()
            .map(|permit| Entry::Started(permit.attribute(Attribution::by(&requester.id, &self.config))));
        self.log(&mut batch, lease, started);
        self.commit(batch).await?;

        let sending =
            Sending { request: arrival.id.clone(), requester, approver: None, run: None, began: self.now() };
        let (context, time) = (&sending.context(), self.time_left(invocation));
        let results = permits.into_iter().map(|permit| async move {
            let permit = match permit {
                Ok(permit) => permit,
                Err(refusal) => return ReadResult::Refused(decisions::refusal(&refusal).to_string()),
            };
            let task = permit.task().clone();
            let invoked = backend::invoke(&self.services, &self.store, permit, context, time).await;
            // The model reads what a person would, since a `table` or a `reply` keeps what matters.
            let shown = results::render(&task, context, &self.config.door.timezone, invoked);
            if shown.outcome == Outcome::Ran {
                ReadResult::Shown(shown.reply.to_string())
            } else {
                ReadResult::Failed(shown.reply.to_string())
            }
        });
        Ok(join_all(results).await)
    }
}
