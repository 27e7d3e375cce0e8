//! The hop between two functions.

mod sqs;

use async_trait::async_trait;

pub use sqs::Sqs;

use crate::job::Job;

#[derive(Debug, thiserror::Error)]
#[error("the job could not be queued: {0}")]
pub struct QueueError(pub String);

#[async_trait]
pub trait Queue: Send + Sync {
    /// Sends the job to its [`Job::stage`]. Once this returns, it will arrive at least once.
    async fn send(&self, job: &Job) -> Result<(), QueueError>;
}
