//! A run after its start: steers, reports, silence and its end.

use jiff::Timestamp;
use usher_core::catalogue::{Refusal, Task};
use usher_core::common::ids::{MessageId, RoleName, RunId};
use usher_core::common::limits::MAX_TURN_CHARS;
use usher_core::common::redact::redact;
use usher_core::common::text::clip;
use usher_core::log::run::{Report, Run, RunEnd, RunState};
use usher_core::log::{Attribution, Outcome};
use usher_core::reply::runs;
use usher_core::request::thread::Owner;
use usher_core::request::{Brief, Origin};

use super::outbox::Address;
use super::settle::{Cue, Finale, Reach, Scene};
use super::{Door, Invocation, Result};
use crate::backend::{self, Failure};
use crate::chat::{Audience, ChatError, Delivery};
use crate::job::Job;
use crate::store::StepKey;

fn origin_of(run: &Run) -> Origin {
    Origin { place: run.place.clone(), message: None, handle: None }
}

impl Door {
    /// A steer stays a steer: if the run has ended meanwhile, nothing else is made of the message.
    pub(super) async fn steer(
        &self,
        scene: Scene<'_>,
        owner: &Owner,
        roles: &[RoleName],
        brief: &Brief,
    ) -> Result<Finale> {
        let attribution = Attribution::by(&brief.requester, &self.config);
        let Some(agent) = self.config.catalogue.agent(owner.agent.as_str()) else {
            return Ok(self.refused(attribution, &Refusal::Changed { name: owner.agent.label() }));
        };
        let words = brief.request();
        let task = Task::Agent { agent, words: words.clone() };
        let attribution = match task.authorize(&self.config.policy, roles) {
            Ok(role) => Attribution { role, ..attribution.of(&task) },
            Err(refusal) => return Ok(self.refused(attribution, &refusal)),
        };
        if !self.store.run(&owner.run).await?.is_some_and(|state| state.is_live(self.now())) {
            return Ok(Finale::new(Outcome::Refused, attribution, runs::steer_too_late(&owner.run)));
        }
        self.commit(self.starting(scene.lease, &attribution, None)).await?;
        Ok(
            match backend::agent::tell(
                &self.services,
                agent,
                &owner.run,
                &scene.lease.request,
                &brief.requester,
                Some(&words),
            )
            .await
            {
                Ok(_) => Finale::new(Outcome::Steered, attribution, runs::steered(&owner.run)),
                Err(Failure::Unknown { cause }) => {
                    Finale::new(Outcome::Unknown, attribution, runs::steer_unconfirmed(&owner.run, &cause))
                }
                Err(Failure::Failed { error, .. }) => {
                    Finale::new(Outcome::Failed, attribution, runs::steer_failed(&owner.run, &error))
                }
            },
        )
    }

    pub(super) async fn hear_report(
        &self,
        id: &RunId,
        report: &Report,
        received: Timestamp,
        invocation: Invocation,
    ) -> Result<()> {
        let Some(state) = self.store.run(id).await? else { return Ok(()) };
        let text = redact(report.text.trim());
        match report.kind.end() {
            Some(end) => self.end_run(&state, end, &text, invocation).await,
            None => match self.store.note_progress(&state.run, &clip(&text, MAX_TURN_CHARS), received).await?
            {
                Some(_) => self.show_status(id).await,
                None => Ok(()),
            },
        }
    }

    /// Each silent run gets a job of its own, so that its report is retried like any other reply.
    pub(super) async fn sweep(&self) -> Result<()> {
        for state in self.store.open_runs().await?.into_iter().filter(|state| !state.is_live(self.now())) {
            self.queue.send(&Job::Silence { run: state.run.id }).await?;
        }
        Ok(())
    }

    pub(super) async fn hear_silence(&self, id: &RunId, invocation: Invocation) -> Result<()> {
        match self.store.run(id).await?.filter(|state| !state.is_live(self.now())) {
            Some(state) => self.end_run(&state, RunEnd::Silent, "", invocation).await,
            None => Ok(()),
        }
    }

    /// Its own end, a stop and silence all claim one step, so a run ends once.
    pub(super) async fn end_run(
        &self,
        state: &RunState,
        end: RunEnd,
        text: &str,
        invocation: Invocation,
    ) -> Result<()> {
        let (run, origin) = (&state.run, origin_of(&state.run));
        let address = Address { origin: &origin, sender: &run.attribution.person };
        if let Some(claim) =
            self.claim_or_redeliver(&run.request, StepKey::RunEnd, address, invocation).await?
        {
            let scene =
                Scene { lease: &claim.lease, invocation, address, received: self.now(), cue: Cue::Run };
            // Whoever stopped it has their own reply, and the status message says the rest.
            let reach = if end == RunEnd::Stopped { Reach::Nobody } else { Reach::Usual };
            let finale = Finale {
                reach,
                ..Finale::new(end.into(), run.attribution.clone(), runs::ended(run, end, text))
            };
            let ended = async {
                self.store.free_thread(run).await?;
                let mut batch = self.store.batch();
                batch.close_run(&run.id, end);
                self.settle(scene, finale, batch).await
            };
            self.let_go_on_error(&claim.lease, ended.await).await?;
        }
        self.show_status(&run.id).await
    }

    /// A quick run may have reported before its status message was posted.
    pub(super) async fn adopt_status_message(&self, id: &RunId, message: &MessageId) {
        let adopted = async {
            match self.store.set_status_message(id, message).await? {
                Some(state) if state.progress.is_some() || state.end.is_some() => self.show_status(id).await,
                _ => Ok(()),
            }
        };
        if let Err(error) = adopted.await {
            tracing::warn!(%error, "a run's status message will not be updated");
        }
    }

    /// Reports are handled side by side, so the edit is made again until it shows what is stored.
    async fn show_status(&self, id: &RunId) -> Result<()> {
        let mut shown = None;
        while let Some(state) = self.store.run(id).await? {
            let (run, reply) = (&state.run, runs::status(&state));
            let target = self.chats.get(&run.place.surface).zip(state.status_message.clone());
            let Some((chat, message)) = target.filter(|_| shown.as_ref() != Some(&reply)) else { break };
            let edit =
                Delivery { to: run.attribution.person.clone(), audience: Audience::Edit(message), reply };
            match chat.deliver(&origin_of(run), &edit).await {
                Ok(_) => shown = Some(edit.reply),
                Err(ChatError::Lasting(_)) => break,
                Err(passing) => return Err(passing.into()),
            }
        }
        Ok(())
    }
}
