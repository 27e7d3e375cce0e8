//! The driver that every function runs: it performs the effects that belong to its stage, and
//! forwards the rest.
//!
//! [`decide`] drives core's deciding machine until a message has its decision. [`execute`] drives the
//! executing machine for that decision, and for clicks, reports and timers.

mod admit;
mod background;
mod decide;
mod execute;
mod executor;
mod investigate;
mod listings;
mod notice;
mod sign;
mod triggers;

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tracing::Instrument;
use url::Url;
use usher_core::common::ids::{RequestId, RoleName};
use usher_core::config::Config;
use usher_core::execute::{Cause, News, WorkSign};
use usher_core::log::guards::lent_to;
use usher_core::log::{ClaimKey, Entry};
use usher_core::request::thread::Context;
use usher_core::request::{Brief, Person, Place, Sender, Standing};

pub use executor::Executor;
use executor::WithBackends;

use crate::chat::{ChatError, Chats, Freshness};
use crate::job::{Decided, Job, LEASE_MARGIN, Stage};
use crate::model::Model;
use crate::queue::{Queue, QueueError};
use crate::services::Services;
use crate::store::{Batch, Claim, Guard, Lease, Store, StoreError};
use crate::telemetry::{Metrics, measures};

/// Kept back from a function's time, to record a result and reply.
const TIME_TO_SETTLE: Duration = Duration::from_secs(8);

/// The job was not finished, and must be delivered again.
#[derive(Debug, thiserror::Error)]
pub enum DriverError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Queue(#[from] QueueError),
    #[error("the reply could not be delivered yet: {0}")]
    Chat(#[from] ChatError),
    #[error("the job is for the execute function, and reached another")]
    WrongFunction,
}

impl DriverError {
    /// Another delivery of the same job is at work, which is no fault.
    pub fn is_duplicate(&self) -> bool {
        matches!(self, Self::Store(StoreError::Lost(Guard::Lease)))
    }
}

type Result<T, E = DriverError> = std::result::Result<T, E>;

/// One invocation of one function.
#[derive(Clone, Copy, Debug)]
pub struct Invocation {
    pub stage: Stage,
    /// When the function will be stopped.
    pub until: Timestamp,
    /// The job comes from the dead-letter queue: nothing more starts, and the person is told.
    pub is_dead_letter: bool,
}

pub struct Door {
    pub config: Arc<Config>,
    pub services: Services,
    pub store: Store,
    pub queue: Arc<dyn Queue>,
    pub model: Option<Arc<dyn Model>>,
    pub executor: Option<&'static dyn Executor>,
    pub chats: Chats,
    /// Where runs report back, unless the configuration says otherwise.
    pub url: Option<Url>,
    pub metrics: Metrics,
    /// How long a confirmed call may take before its offer says that it is running.
    pub notice_after: Duration,
    pub listings: listings::Listings,
}

impl Door {
    /// For every stage, in one process.
    pub fn new(config: Arc<Config>, services: Services, store: Store, queue: Arc<dyn Queue>) -> Self {
        Self { executor: Some(&WithBackends), ..Self::deciding(config, services, store, queue) }
    }

    /// For route and verify, which can reach no backend.
    pub fn deciding(config: Arc<Config>, services: Services, store: Store, queue: Arc<dyn Queue>) -> Self {
        let model = config.model.as_ref().map(|model| crate::model::connect(model, &services));
        Self { model, ..Self::bare(config, services, store, queue) }
    }

    /// For execute, which can reach no model.
    pub fn executing(config: Arc<Config>, services: Services, store: Store, queue: Arc<dyn Queue>) -> Self {
        Self { executor: Some(&WithBackends), ..Self::bare(config, services, store, queue) }
    }

    fn bare(config: Arc<Config>, services: Services, store: Store, queue: Arc<dyn Queue>) -> Self {
        let (chats, metrics) = (crate::chat::connect(&config, &services), Metrics::default());
        Self {
            notice_after: notice::NOTICE_AFTER,
            config,
            services,
            store,
            queue,
            model: None,
            executor: None,
            chats,
            url: None,
            metrics,
            listings: Default::default(),
        }
    }

    fn executor(&self) -> Result<&'static dyn Executor> {
        self.executor.ok_or(DriverError::WrongFunction)
    }

    /// Boxed, because every crate that awaited the bare future would compile the whole driver again.
    pub fn handle(&self, job: Job, invocation: Invocation) -> BoxFuture<'_, Result<()>> {
        self.work_through(job, invocation).boxed()
    }

    async fn work_through(&self, job: Job, invocation: Invocation) -> Result<()> {
        let span = tracing::error_span!("job", request_id = job.subject(), stage = %invocation.stage);
        let handled = async {
            let mut next = Some(job);
            while let Some(job) = next {
                next = self.take_step(job, invocation).boxed().await?;
                if let Some(elsewhere) = next.take_if(|next| next.stage() != invocation.stage) {
                    self.queue.send(&elsewhere).await?;
                }
            }
            Ok(())
        };
        let handled: Result<()> = handled.instrument(span.clone()).await;
        span.in_scope(|| match &handled {
            Err(error) if error.is_duplicate() => tracing::info!("another delivery holds this step"),
            Err(error) => tracing::error!(%error, "the job will be delivered again"),
            Ok(()) => tracing::debug!("handled"),
        });
        handled
    }

    /// Returns the job that follows, if there is one.
    async fn take_step(&self, job: Job, invocation: Invocation) -> Result<Option<Job>> {
        if let Some((arrival, requester)) = job.requester()
            && let Some(chat) = self.chats.get(&arrival.origin.place.surface)
        {
            chat.remember(requester.clone());
        }
        let given_up = |brief: Brief, turn| Cause::Message {
            brief: brief.into(),
            decision: None,
            turn,
            sign: WorkSign::Absent,
        };
        match job {
            Job::Message(arrival, message) | Job::Line(arrival, message) if invocation.is_dead_letter => {
                if message.addressed || self.is_for_door(&arrival, &message).await? {
                    let sender = arrival.sender.id.clone();
                    let brief =
                        Brief::new(sender, Vec::new(), message.entrance, &message.text, Context::default());
                    self.execute(arrival, given_up(brief, None), invocation).await?;
                }
            }
            Job::Message(arrival, message) | Job::Line(arrival, message) => {
                return self.begin(arrival, message, invocation).await;
            }
            Job::Step(arrival, step) => match step.decided() {
                Some(decided) => return Ok(Some(Job::Decided(arrival, decided.into()))),
                None if invocation.is_dead_letter => {
                    self.execute(arrival, given_up(step.operation.brief().clone(), step.turn), invocation)
                        .await?;
                }
                None => return self.resume(arrival, *step, invocation).await,
            },
            Job::Decided(arrival, decided) => {
                let Decided { brief, decision, turn, sign, .. } = *decided;
                let cause = Cause::Message { brief: brief.into(), decision: Some(decision), turn, sign };
                self.execute(arrival, cause, invocation).await?;
            }
            Job::Click(arrival, click) => drop(self.execute(arrival, Cause::Click(click), invocation).await?),
            Job::Report { run, report, received } => {
                self.execute_news(&run, News::Report(report), received, invocation).await?
            }
            Job::Silence { run } => {
                match self.execute_news(&run, News::Timer, self.now(), invocation).await {
                    // The schedule sends another timer for as long as the run is open.
                    Err(error) if error.is_duplicate() => {}
                    result => result?,
                }
            }
            Job::Trigger(notification) => self.take_notification(notification, invocation).await?,
            Job::Sweep => self
                .sweep()
                .await
                .and(self.sweep_triggers(invocation).await)
                .and(self.sweep_unconfirmed(invocation).await)?,
        }
        Ok(None)
    }

    fn now(&self) -> Timestamp {
        self.services.clock.now()
    }

    fn time_left(&self, invocation: Invocation) -> Duration {
        let left = self.services.clock.until(invocation.until);
        left - TIME_TO_SETTLE.min(left / 4)
    }

    /// On a typed surface, ingest has already established who is asking.
    async fn identify(
        &self,
        sender: &Sender,
        place: &Place,
        freshness: Freshness,
    ) -> (Person, Vec<RoleName>) {
        let person = match self.chats.get(&place.surface) {
            _ if sender.id.is_program() => Person::new(sender.id.clone(), Standing::Member),
            Some(chat) => chat.person(sender, place, freshness).await,
            None => Person::new(
                sender.id.clone(),
                if place.surface.is_chat() { Standing::Unknown } else { Standing::Member },
            ),
        };
        let roles = self.config.policy.held_by(&person, place);
        (person, roles)
    }

    /// [`Door::identify`], with the roles that have been lent to the person.
    async fn identify_with_lent_roles(
        &self,
        sender: &Sender,
        place: &Place,
    ) -> Result<(Person, Vec<RoleName>)> {
        let policy = &self.config.policy;
        let lent = async {
            if policy.lends_roles() { self.store.temporary_roles().await } else { Ok(Default::default()) }
        };
        let ((person, _), lent) = tokio::join!(self.identify(sender, place, Freshness::Recent), lent);
        let roles = policy.held_with(&person, place, lent_to(&lent?.value, &person.id, self.now()));
        Ok((person, roles))
    }

    fn log(&self, batch: &mut Batch, lease: &Lease, entries: impl IntoIterator<Item = Entry>) {
        entries.into_iter().for_each(|entry| batch.log(lease, entry, self.config.audit.retention));
    }

    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let measured: Vec<_> = batch.entries.iter().flat_map(measures).collect();
        batch.commit().await?;
        self.metrics.emit(measured);
        Ok(())
    }

    fn claim<'a, R: DeserializeOwned + Send>(
        &'a self,
        request: &'a RequestId,
        key: ClaimKey,
        invocation: Invocation,
    ) -> BoxFuture<'a, Result<Claim<R>>> {
        async move { Ok(self.store.claim(request, key, invocation.until + LEASE_MARGIN).await?) }.boxed()
    }

    /// Failing to is harmless: the lease runs out.
    async fn release(&self, lease: &Lease) {
        let _ = self.store.release(lease, None::<&()>).boxed().await;
    }

    async fn release_on_error<T>(&self, lease: &Lease, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.release(lease).await;
        }
        result
    }
}
