//! The queue of a local door, and the tasks that take from it.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use strum::IntoEnumIterator;
use tokio::sync::{Semaphore, watch};
use url::Url;
use usher_adapters::chat::Chats;
use usher_adapters::driver::{Door, Invocation};
use usher_adapters::ingest::Gateway;
use usher_adapters::job::{Job, MAX_DELIVERIES, Stage};
use usher_adapters::queue::{Queue, QueueError};
use usher_adapters::services::Services;
use usher_adapters::store::Store;
use usher_core::config::Config;

/// For each stage. A job at work takes a hundred times the memory of one that waits.
const AT_WORK: usize = 400;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
const DUPLICATE_RETRY: Duration = Duration::from_millis(500);

/// What stays when the configuration is reloaded.
pub struct Wiring {
    pub services: Services,
    pub store: Store,
    /// Beside the platforms that the configuration names.
    pub chats: Chats,
    /// Where this door's router can be reached.
    pub url: Option<Url>,
}

pub struct Runner {
    wiring: Wiring,
    door: RwLock<Arc<Door>>,
    unfinished: watch::Sender<usize>,
    /// By stage, so that new messages cannot keep those under way from finishing.
    places: HashMap<Stage, Semaphore>,
}

struct Channel(Weak<Runner>);

#[async_trait]
impl Queue for Channel {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        let runner = self.0.upgrade().ok_or_else(|| QueueError("the door has stopped".into()))?;
        let (json, stage) = (job.encode(), job.stage());
        runner.unfinished.send_modify(|count| *count += 1);
        tokio::spawn(async move {
            runner.work_off(&json, stage).await;
            runner.unfinished.send_modify(|count| *count -= 1);
        });
        Ok(())
    }
}

impl Wiring {
    fn door(&self, config: Arc<Config>, queue: Arc<dyn Queue>) -> Arc<Door> {
        let mut door = Door {
            url: self.url.clone(),
            ..Door::new(config, self.services.clone(), self.store.clone(), queue)
        };
        door.chats.extend(self.chats.clone());
        Arc::new(door)
    }
}

impl Runner {
    pub fn start(config: Arc<Config>, wiring: Wiring) -> Arc<Self> {
        Arc::new_cyclic(|runner| {
            let door = RwLock::new(wiring.door(config, Arc::new(Channel(runner.clone()))));
            Self {
                wiring,
                door,
                unfinished: watch::Sender::new(0),
                places: Stage::iter().map(|stage| (stage, Semaphore::new(AT_WORK))).collect(),
            }
        })
    }

    pub fn door(&self) -> Arc<Door> {
        self.door.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Jobs under way meet the new configuration at their next step, as after a deployment.
    pub fn reload(&self, config: Arc<Config>) {
        let door = self.wiring.door(config, self.door().queue.clone());
        *self.door.write().unwrap_or_else(PoisonError::into_inner) = door;
    }

    pub fn gateway(self: &Arc<Self>) -> Gateway {
        let (runner, Wiring { services, store, .. }) = (self.clone(), &self.wiring);
        let config = Arc::new(move || Ok(runner.door().config.clone()));
        Gateway { services: services.clone(), store: store.clone(), queue: self.door().queue.clone(), config }
    }

    /// Returns once no job is waiting or running.
    pub async fn idle(&self) {
        let _ = self.unfinished.subscribe().wait_for(|count| *count == 0).await;
    }

    /// As SQS would: a few deliveries, and then a few more as a dead letter.
    async fn work_off(&self, json: &str, queue: Stage) {
        let mut failures = 0;
        while failures < 2 * MAX_DELIVERIES {
            let is_dead_letter = failures >= MAX_DELIVERIES;
            let stage = if is_dead_letter { Stage::Execute } else { queue };
            let place = self.places[&stage].acquire().await;
            let (door, Ok(job)) = (self.door(), Job::decode(json)) else { break };
            // No function is stopped here, so a slow local model gets all the time that the file allows it.
            let until = door.services.clock.now() + stage.timeout() + 2 * door.config.door.deadline;
            let pause = match door.handle(job, Invocation { stage, until, is_dead_letter }).await {
                Ok(()) => return,
                Err(error) if error.is_duplicate() => DUPLICATE_RETRY,
                Err(_) => {
                    failures += 1;
                    LONGEST_RETRY.min(FIRST_RETRY * 4u32.pow(failures - 1))
                }
            };
            drop(place);
            tokio::time::sleep(pause).await;
        }
        tracing::error!("a job was dropped, after failing for half an hour");
    }
}
