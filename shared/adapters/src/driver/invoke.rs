//! Spends a permit. No effect starts before its audit entry is durable.

use usher_core::catalogue::call::{CallContext, Callback};
use usher_core::catalogue::{Bind, Command, Refusal, Task};
use usher_core::common::ids::{RoleName, RunId};
use usher_core::execute::{Permit, Ruling, rule};
use usher_core::log::{Attribution, Entry, Outcome};
use usher_core::request::How;

use usher_core::log::run::{Reporter, Run, RunEnd, RunState};
use usher_core::reply;
use usher_core::reply::{decisions, results};
use usher_core::request::{Entrance, Person};

use super::settle::{Finale, Reach, Scene};
use super::{Door, Invocation, Result};
use crate::backend;
use crate::chat::Freshness;
use crate::job::Arrival;
use crate::services::{Http, random_token};
use crate::store::{Batch, Lease};

pub struct Occasion<'a> {
    pub requester: &'a Person,
    pub roles: &'a [RoleName],
    pub approver: Option<&'a Person>,
    /// An offer's spent mark, which lands with the audit entry or stops it.
    pub spends: Option<Entry>,
}

impl Door {
    /// What must land with the outcome is added to `after`.
    pub(super) async fn invoke(
        &self,
        scene: Scene<'_>,
        permit: Permit<'_>,
        occasion: Occasion<'_>,
        after: &mut Batch,
    ) -> Result<Finale> {
        let (lease, task) = (scene.lease, permit.task().clone());
        let attribution = permit.attribute(Attribution::by(&occasion.requester.id, &self.config));
        let (run, callback) = self.run_for(&task, &attribution, scene).unzip();

        let mut before = self.starting(lease, &attribution, occasion.spends);
        run.iter().for_each(|run| before.open_run(run));
        self.commit(before).await?;

        let command = if let Task::Command { command, .. } = &task { Some(*command) } else { None };
        if let Some(builtin) = command.and_then(Command::builtin) {
            return self.run_builtin(builtin, &task.input(), attribution, occasion.roles, scene).await;
        }
        let on = CallContext {
            request: &lease.request,
            requester: occasion.requester,
            approver: occasion.approver,
            run: callback,
        };
        let invoked = backend::invoke(&self.services, permit, &on, self.time_left(scene.invocation)).await;
        let results::Rendered { outcome, reply: body, result } = results::render(&task, &on, invoked);
        let mut finale = match (outcome, run) {
            (Outcome::Unknown, run) => Finale::new(
                outcome,
                attribution,
                body.then(reply::runs::may_still_report(run.map(|run| run.id))),
            ),
            (Outcome::Ran, Some(run)) => {
                let state = RunState {
                    silent_at: run.started + run.timeout,
                    status_message: None,
                    progress: None,
                    end: None,
                    run,
                };
                Finale {
                    run: Some(state.run.id.clone()),
                    ..Finale::new(Outcome::Started, attribution, reply::runs::status(&state))
                }
            }
            (_, run) => {
                if let Some(run) = run {
                    after.close_run(&run.id, RunEnd::Failed);
                    self.store.free_thread(&run).await?;
                }
                Finale { result, ..Finale::new(outcome, attribution, body) }
            }
        };
        if task.is_sensitive() {
            finale.reach = Reach::Sensitive;
        }
        Ok(finale)
    }

    /// What must be committed before `act` has any effect.
    pub(super) fn starting(&self, lease: &Lease, attribution: &Attribution, spends: Option<Entry>) -> Batch {
        let mut batch = self.store.batch();
        batch.start(lease, attribution);
        self.log(&mut batch, lease, spends.into_iter().chain([Entry::Started(attribution.clone())]));
        batch
    }

    fn run_for(&self, task: &Task, attribution: &Attribution, scene: Scene) -> Option<(Run, Callback)> {
        let (agent, timeout, client) = match task {
            Task::Agent { agent, .. } => (Some(agent.name.clone()), agent.endpoint()?.timeout, None),
            Task::Command { command, .. } => {
                command.job.as_ref().map(|job| (None, job.timeout, job.client.clone()))?
            }
        };
        let (request, token) = (scene.lease.request.clone(), random_token());
        let id = RunId::of(&request);
        let door = self.config.door.url.as_ref().or(self.url.as_ref());
        let url = door.map(|door| Http::under(door, ["v1", "runs", id.as_str(), "events"]));
        let (reporter, token) = client.map_or_else(
            || (Reporter::holding(&token), Some(token)),
            |client| (Reporter::Client(client), None),
        );
        let place = scene.address.origin.place.clone();
        Some((
            Run {
                id: id.clone(),
                request,
                place,
                attribution: attribution.clone(),
                agent,
                reporter,
                timeout,
                started: self.now(),
            },
            Callback { id, url, token },
        ))
    }

    /// An earlier delivery began `act` and died. An effect is attempted once, so the person is told just that.
    pub(super) async fn interrupted(&self, scene: Scene<'_>, attribution: &Attribution) -> Result<Finale> {
        let run =
            self.store.run(&RunId::of(&scene.lease.request)).await?.filter(|state| state.is_live(self.now()));
        let body = results::unknown(attribution.line.as_deref().unwrap_or_default(), results::INTERRUPTED);
        Ok(Finale::new(
            Outcome::Unknown,
            attribution.clone(),
            body.then(reply::runs::may_still_report(run.map(|state| state.run.id))),
        ))
    }

    /// A read on the operator's behalf, as the requester. Returns its result or its error, as text.
    pub(super) async fn look_up(
        &self,
        arrival: &Arrival,
        bind: &Bind,
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Result<String, String>> {
        let (person, roles) = self.identify(&arrival.sender, &arrival.origin.place, Freshness::Recent).await;
        let is_lookup = |task: &Task| matches!(task, Task::Command { command, .. } if command.lookup);
        let task = Task::of_bind(&self.config.catalogue, bind).ok().filter(is_lookup);
        let permit =
            match task.map(|task| rule(&self.config.policy, &roles, &task, Entrance::Prose, How::Inferred)) {
                Some(Ruling::Run(permit)) => permit,
                Some(Ruling::Refuse(refusal)) => return Ok(Err(decisions::refusal(&refusal).to_string())),
                Some(Ruling::Offer | Ruling::HandBack) | None => {
                    return Ok(Err(
                        decisions::refusal(&Refusal::Changed { name: bind.command.to_string() }).to_string()
                    ));
                }
            };
        self.record(lease, [Entry::Started(permit.attribute(Attribution::by(&person.id, &self.config)))])
            .await?;
        let on = CallContext { request: &arrival.id, requester: &person, approver: None, run: None };
        Ok(results::as_text(backend::invoke(&self.services, permit, &on, self.time_left(invocation)).await))
    }
}
