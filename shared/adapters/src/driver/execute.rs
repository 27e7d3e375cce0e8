//! Performs the instructions of the executing machine: step, commit, perform.

use futures::future::{BoxFuture, try_join_all};
use jiff::Timestamp;
use usher_core::common::ids::RunId;
use usher_core::execute::{
    Cause, ChannelKind, Event, Execution, Fact, Instruction, JobContext, JobSource, MissingKeys, News,
    Progress, Query, StepEnd, Transition, Write,
};
use usher_core::log::Entry;
use usher_core::request::Arrival;

use super::{Door, Invocation, Result};
use crate::backend;
use crate::chat::{ChatError, with_picture};
use crate::job::Job;
use crate::services::{SecretError, random_token};
use crate::store::{Claim, Guard, Lease, StoreError};
use crate::telemetry::measures;

impl Door {
    pub(super) async fn execute(
        &self,
        arrival: Arrival,
        cause: Cause,
        invocation: Invocation,
    ) -> Result<Option<Box<StepEnd>>> {
        self.executor()?.execute(self, arrival, cause, invocation).await
    }

    pub(super) async fn execute_news(
        &self,
        run: &RunId,
        news: News,
        received: Timestamp,
        invocation: Invocation,
    ) -> Result<()> {
        let Some(state) = self.store.run(run).await? else { return Ok(()) };
        self.execute(state.arrival(received), Cause::Run(state.into(), news), invocation).await.map(drop)
    }

    /// Each run whose time is up gets a job of its own, so that its reply is retried like any other.
    pub(super) async fn sweep(&self) -> Result<()> {
        for state in self.store.open_runs().await?.into_iter().filter(|state| state.is_due(self.now())) {
            self.queue.send(&Job::Silence { run: state.run.id }).await?;
        }
        Ok(())
    }

    /// Ends the clients' offers that nobody has clicked in time.
    pub(super) async fn sweep_unconfirmed(&self, invocation: Invocation) -> Result<()> {
        for (arrival, cause) in
            self.store.unconfirmed().await?.into_iter().filter_map(|offer| offer.expiry(self.now()))
        {
            self.execute(arrival, cause, invocation).await?;
        }
        Ok(())
    }

    pub(super) async fn drive(
        &self,
        arrival: Arrival,
        cause: Cause,
        invocation: Invocation,
        lease: &mut Option<Lease>,
    ) -> Result<Option<Box<StepEnd>>> {
        let (surface, received) = (arrival.origin.place.surface, arrival.received);
        let chat = self.chats.get(&surface);
        let job = JobContext {
            source: if invocation.is_dead_letter { JobSource::DeadLetter } else { JobSource::Queue },
            channel: chat.map_or(ChannelKind::Team, |chat| chat.channel_kind(&arrival.origin.place)),
            url: self.url.clone(),
            random: random_token(),
            until: self.now() + self.time_left(invocation),
        };
        let mut execution = Execution::new(&self.config, arrival, cause, job);
        let (mut event, mut has_ended, mut sign) = (Event::Continue, false, None);
        loop {
            let Transition { writes, instruction } = execution.step(event, self.now());
            match self.write(lease.as_ref(), writes).await {
                Err(StoreError::Lost(guard)) if guard != Guard::Lease => {
                    event = Event::Conflict(guard);
                    continue;
                }
                entries => has_ended |= entries?.iter().any(|entry| matches!(entry, Entry::Ended(_))),
            }
            event = match instruction {
                Instruction::Continue => Event::Continue,
                Instruction::Load(query) => Event::Loaded(vec![self.load(query).await?]),
                Instruction::Claim(request, key, queries) => {
                    let loading = try_join_all(queries.into_iter().map(|query| self.load(query)));
                    let (claim, facts) = tokio::join!(self.claim(&request, key, invocation), loading);
                    let Claim { lease: taken, started, result, .. } = claim?;
                    *lease = Some(taken);
                    sign = execution.sign_if_slow().and_then(|(origin, after)| self.show_sign(origin, after));
                    let progress = match (result, started) {
                        (Some(outbox), _) => Progress::Ended(outbox),
                        (None, Some((attribution, at))) => Progress::Begun(attribution, at),
                        (None, None) => Progress::NotBegun,
                    };
                    Event::Claimed(progress, facts?)
                }
                Instruction::Call(permit, sending) => {
                    let (time, context) = (self.time_left(invocation), sending.context());
                    let call = Box::pin(backend::invoke(&self.services, &self.store, permit, &context, time));
                    Event::Responded(self.with_notice(execution.notice_of_call(), call).await)
                }
                Instruction::Tell { agent, run, request, from, words } => Event::Responded(
                    backend::agent::tell(&self.services, agent, &run, &request, &from, words.as_deref())
                        .await,
                ),
                Instruction::Deliver(origin, delivery) => {
                    Event::Delivered(match self.chats.get(&origin.place.surface) {
                        Some(chat) => chat.deliver(&origin, &with_picture(*delivery).await).await,
                        None => Err(ChatError::Lasting(format!(
                            "the configuration has no [{}] table",
                            origin.place.surface
                        ))),
                    })
                }
                Instruction::TryToWrite(writes) => {
                    let writing = writes.into_iter().map(|write| self.write(lease.as_ref(), vec![write]));
                    for error in futures::future::join_all(writing).await.into_iter().filter_map(Result::err)
                    {
                        tracing::warn!(%error, "a delivered reply could not be noted");
                    }
                    Event::Continue
                }
                Instruction::Execute(arrival, cause) => {
                    Event::Executed(self.execute(*arrival, cause, invocation).await?)
                }
                Instruction::ClearSign(origin) => {
                    if let Some(sign) = sign.take() {
                        sign.settle().await;
                    }
                    if let Some(chat) = chat {
                        chat.show_working(&origin, false).await;
                    }
                    Event::Continue
                }
                Instruction::Retry(cause) => return Err(ChatError::Passing(cause).into()),
                Instruction::Wait(until) => {
                    tokio::time::sleep(self.services.clock.until(until)).await;
                    Event::Continue
                }
                Instruction::Wake(run) => {
                    self.queue.send(&Job::Silence { run }).await.map(|()| Event::Continue)?
                }
                Instruction::Finish(answer) => {
                    let latency = self.now().duration_since(received).as_millis() as f64;
                    self.metrics
                        .emit((has_ended && answer.is_none()).then(|| ("LatencyMs".to_owned(), latency)));
                    return Ok(answer);
                }
            };
        }
    }

    /// This and `load` are boxed, which keeps small the frames of executions within executions.
    fn write<'a>(
        &'a self,
        lease: Option<&'a Lease>,
        writes: Vec<Write>,
    ) -> BoxFuture<'a, Result<Vec<Entry>, StoreError>> {
        Box::pin(async move {
            let entries = self.store.commit(lease, writes, self.config.audit.retention).await?;
            for entry in &entries {
                match entry {
                    Entry::Ended(ending) => {
                        let (command, person) = (&ending.attribution.command, &ending.attribution.person);
                        tracing::info!(outcome = %ending.outcome, command, %person, "settled");
                    }
                    Entry::Undelivered { cause } => tracing::error!(cause, "the reply cannot be delivered"),
                    _ => {}
                }
            }
            self.metrics.emit(entries.iter().flat_map(measures));
            Ok(entries)
        })
    }

    fn load(&self, query: Query) -> BoxFuture<'_, Result<(Query, Fact), StoreError>> {
        Box::pin(self.find(query))
    }

    async fn find(&self, query: Query) -> Result<(Query, Fact), StoreError> {
        let store = &self.store;
        let fact = match &query {
            Query::Keys() => {
                Fact::Keys(self.services.secrets.click_keys().await.map_err(|error| match error {
                    SecretError::Unreadable { .. } => MissingKeys::Unreadable(error.to_string()),
                    _ => MissingKeys::NotSetUp(error.to_string()),
                }))
            }
            Query::Person(sender, place, freshness) => {
                Fact::Person(self.identify(sender, place, *freshness).await.0)
            }
            Query::Story(request) => Fact::Story(store.story(request).await?.map(Box::new)),
            Query::LastRequest(person) => Fact::LastRequest(store.last_request(person).await?),
            Query::WasClaimed(request, key) => Fact::WasClaimed(store.was_claimed(request, key).await?),
            Query::Run(id) => Fact::Run(store.run(id).await?.map(Box::new)),
            Query::HasReported(id) => Fact::HasReported(store.has_reported(id).await?),
            Query::OpenRuns() => Fact::OpenRuns(store.open_runs().await?),
            Query::Owner(conversation) => Fact::Owner(store.owner(conversation).await?),
            Query::Offers(conversation, person) => Fact::Offers(store.offers(conversation, person).await?),
            Query::NextTurn(conversation) => Fact::NextTurn(store.end_of(conversation).await?),
            Query::Journal(plan) => Fact::Journal(store.journal(plan).await?),
            Query::Lock(name) => Fact::Lock(store.lock(name).await?),
            Query::Locks() => Fact::Locks(store.locks().await?),
            Query::Freezes() => Fact::Freezes(store.freezes().await?),
            Query::TemporaryRoles() => Fact::TemporaryRoles(store.temporary_roles().await?),
            Query::AlertThreads(channel) => Fact::AlertThreads(store.alert_threads(channel).await?),
            Query::HeldAlerts(trigger) => Fact::HeldAlerts(store.held_alerts(trigger).await?),
            Query::Preview(..) => return Err(StoreError::Failed("a preview is not in the store".into())),
            Query::Settings(place, person) => Fact::Settings(store.settings(place, person).await?),
        };
        Ok((query, fact))
    }
}
