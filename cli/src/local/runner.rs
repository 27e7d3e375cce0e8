//! The door of a long-running process, and the tasks that feed it jobs.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, PoisonError, RwLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use url::Url;
use usher_adapters::chat::Chats;
use usher_adapters::driver::{Door, DriverError, Invocation};
use usher_adapters::ingest::Gateway;
use usher_adapters::job::Job;
use usher_adapters::queue::{Inbox, Queue, QueueError, QueueName, Received, Retry};
use usher_adapters::services::Services;
use usher_adapters::store::Store;
use usher_adapters::telemetry::Metrics;
use usher_core::config::Config;

/// For each queue, so that new messages cannot keep those under way from finishing. A job at work
/// is in memory; one that waits is not.
const AT_WORK: u32 = 400;
const PAUSE_AFTER_QUEUE_ERROR: Duration = Duration::from_secs(1);
/// After this many, SQS delivers the job again by itself, and the local queue does at the next start.
const TRIES_TO_SETTLE: u32 = 120;

/// What stays when the configuration is reloaded.
pub struct Wiring {
    pub services: Services,
    pub store: Store,
    pub queue: Arc<dyn Inbox>,
    /// Beside the platforms that the configuration names.
    pub chats: Chats,
    /// Where this door's router can be reached.
    pub url: Option<Url>,
    pub metrics: Metrics,
}

impl Wiring {
    pub fn new(services: Services, store: Store, queue: Arc<dyn Inbox>) -> Self {
        Self { services, store, queue, chats: Chats::default(), url: None, metrics: Metrics::default() }
    }

    fn door(&self, config: Arc<Config>) -> Arc<Door> {
        let mut door = Door {
            url: self.url.clone(),
            metrics: self.metrics.clone(),
            ..Door::new(config, self.services.clone(), self.store.clone(), self.queue.clone())
        };
        door.chats.extend(self.chats.clone());
        Arc::new(door)
    }
}

/// The queue as new requests meet it.
struct Admission(Arc<dyn Inbox>);

#[async_trait]
impl Queue for Admission {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        self.0.admit(job).await
    }
}

pub struct Runner {
    wiring: Wiring,
    door: RwLock<Arc<Door>>,
    /// The latest failure of the store or the queue.
    failure: watch::Sender<String>,
}

/// The tasks that take jobs. Dropping this stops the taking.
pub struct Workers {
    receivers: JoinSet<()>,
    /// Each receiver goes on while this is there.
    running: Arc<()>,
    places: Vec<Arc<Semaphore>>,
}

impl Workers {
    /// Takes no more jobs, and waits for those at work.
    pub async fn finish(self) {
        drop(self.running);
        self.receivers.join_all().await;
        for places in &self.places {
            let _ = places.acquire_many(AT_WORK).await;
        }
    }
}

impl Runner {
    pub fn new(config: Arc<Config>, wiring: Wiring) -> Arc<Self> {
        Arc::new(Self { door: RwLock::new(wiring.door(config)), wiring, failure: Default::default() })
    }

    pub fn door(&self) -> Arc<Door> {
        self.door.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Jobs under way meet the new configuration at their next step, as after a deployment.
    pub fn reload(&self, config: Arc<Config>) {
        let door = self.wiring.door(config);
        *self.door.write().unwrap_or_else(PoisonError::into_inner) = door;
    }

    pub fn gateway(self: &Arc<Self>) -> Gateway {
        let (runner, Wiring { services, store, queue, .. }) = (self.clone(), &self.wiring);
        let config = Arc::new(move || Ok(runner.door().config.clone()));
        Gateway {
            services: services.clone(),
            store: store.clone(),
            queue: Arc::new(Admission(queue.clone())),
            config,
        }
    }

    /// Waits until the store or the queue has failed, and returns the cause.
    pub async fn failure(&self) -> String {
        let mut failures = self.failure.subscribe();
        failures.wait_for(|cause| !cause.is_empty()).await.map(|cause| cause.clone()).unwrap_or_default()
    }

    pub fn work_on(self: &Arc<Self>, queues: impl IntoIterator<Item = QueueName>) -> Workers {
        let mut workers = Workers { receivers: JoinSet::new(), running: Arc::default(), places: Vec::new() };
        for name in queues {
            let places = Arc::new(Semaphore::new(AT_WORK as usize));
            workers.receivers.spawn(self.clone().receive(
                name,
                places.clone(),
                Arc::downgrade(&workers.running),
            ));
            workers.places.push(places);
        }
        workers
    }

    async fn receive(self: Arc<Self>, name: QueueName, places: Arc<Semaphore>, running: Weak<()>) {
        // Only this task takes places, so those that are free now stay free.
        while places.acquire().await.map(drop).is_ok() && running.strong_count() > 0 {
            match self.wiring.queue.receive(name, places.available_permits()).await {
                Ok(batch) => {
                    for received in batch {
                        let (runner, place) = (self.clone(), places.clone().acquire_owned().await);
                        tokio::spawn(async move { runner.work_off(received).await }.map(|()| drop(place)));
                    }
                }
                Err(error) => self.pause_after(format!("the {name} queue failed: {}", error.0)).await,
            }
        }
    }

    async fn pause_after(&self, cause: String) {
        tracing::error!(cause, "the queue will be tried again");
        self.failure.send_replace(cause);
        tokio::time::sleep(PAUSE_AFTER_QUEUE_ERROR).await;
    }

    async fn work_off(&self, received: Received) {
        let handled = match Job::decode(&received.body) {
            Ok(job) => {
                let handling = AssertUnwindSafe(self.handle(job, received.from)).catch_unwind();
                handling.await.unwrap_or(Err(Retry::Failed))
            }
            Err(error) => {
                tracing::error!(%error, "a job was left on its queue");
                Err(Retry::Failed)
            }
        };
        for _ in 0..TRIES_TO_SETTLE {
            let settled = match handled {
                Ok(()) => self.wiring.queue.delete(&received).await,
                Err(why) => self.wiring.queue.put_back(&received, why).await,
            };
            let Err(error) = settled else { return };
            self.pause_after(format!("the {} queue failed: {}", received.from, error.0)).await;
        }
    }

    pub(super) async fn handle(&self, job: Job, from: QueueName) -> Result<(), Retry> {
        let (door, stage) = (self.door(), from.stage());
        let until =
            door.services.clock.now() + self.wiring.queue.time_allowed(stage, door.config.door.deadline);
        match door.handle(job, Invocation { stage, until, is_dead_letter: from == QueueName::Dead }).await {
            Ok(()) => Ok(()),
            Err(error) if error.is_duplicate() => Err(Retry::Duplicate),
            Err(error) => {
                if matches!(error, DriverError::Store(_) | DriverError::Queue(_)) {
                    self.failure.send_replace(error.to_string());
                }
                Err(Retry::Failed)
            }
        }
    }
}
