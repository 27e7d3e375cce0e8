//! The hop between two stages.

mod sqs;

use std::time::Duration;

use async_trait::async_trait;
use strum::{Display, IntoEnumIterator};

pub use sqs::{FIRST_RETRY, Sqs};

use crate::job::{Job, Stage};

#[derive(Debug, thiserror::Error)]
#[error("the job could not be queued: {0}")]
pub struct QueueError(pub String);

#[async_trait]
pub trait Queue: Send + Sync {
    /// Sends the job to its [`Job::stage`]. Once this returns, it will arrive at least once.
    async fn send(&self, job: &Job) -> Result<(), QueueError>;
}

/// Where a job waits: with its stage, or among the dead letters once it has failed too often.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash)]
pub enum QueueName {
    #[strum(to_string = "{0}")]
    Of(Stage),
    #[strum(to_string = "dead")]
    Dead,
}

impl QueueName {
    pub fn all() -> impl Iterator<Item = Self> {
        Stage::iter().map(Self::Of).chain([Self::Dead])
    }

    /// The stage that takes from this queue.
    pub fn stage(self) -> Stage {
        match self {
            Self::Of(stage) => stage,
            Self::Dead => Stage::Execute,
        }
    }
}

/// One delivery of a job. Nobody else gets the job until it is put back, or its receiver is gone.
pub struct Received {
    pub from: QueueName,
    pub body: String,
    /// Names this delivery to its queue.
    pub receipt: String,
    /// How often the job has been delivered, this time included.
    pub deliveries: u32,
}

/// Why a job goes back on its queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Failed,
    /// Another delivery of the same job is at work.
    Duplicate,
}

/// A queue that a long-running process takes jobs from. On Lambda, AWS does this.
#[async_trait]
pub trait Inbox: Queue {
    /// Sends a job that has not been acknowledged yet, which a full queue may refuse.
    async fn admit(&self, job: &Job) -> Result<(), QueueError> {
        self.send(job).await
    }

    /// Waits for jobs that are due. It may return none.
    async fn receive(&self, from: QueueName, at_most: usize) -> Result<Vec<Received>, QueueError>;

    async fn delete(&self, received: &Received) -> Result<(), QueueError>;

    async fn put_back(&self, received: &Received, why: Retry) -> Result<(), QueueError>;

    /// How long a receiver may work on one delivery, given the configuration's `deadline` for the model.
    fn time_allowed(&self, stage: Stage, deadline: Duration) -> Duration;
}
