//! What a schedule, DynamoDB and SQS do on AWS, and a process must do for itself.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinSet;
use usher_adapters::job::Job;
use usher_adapters::queue::QueueName;

use super::Runner;
use super::database::Embedded;
use super::queue::{DataFolder, LocalQueue};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const TIDY_QUEUE_EVERY: Duration = Duration::from_secs(1);
const EXPIRE_EVERY: Duration = Duration::from_secs(600);

pub fn start(tasks: &mut JoinSet<()>, runner: &Arc<Runner>, folder: &DataFolder) {
    tasks.spawn(sweep(runner.clone()));
    tasks.spawn(tidy_queue(folder.queue.clone()));
    tasks.spawn(delete_expired(folder.embedded.clone()));
}

/// A sweep skips the queue: one that fails or is lost is made good by the next.
async fn sweep(runner: Arc<Runner>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        if runner.door().config.needs_sweeps() {
            let _ = runner.handle(Job::Sweep, QueueName::Of(Job::Sweep.stage())).await;
        }
    }
}

async fn tidy_queue(queue: Arc<LocalQueue>) {
    loop {
        if let Err(error) = queue.recover().await.and(queue.erase_finished().await) {
            tracing::warn!(cause = error.0, "the queue could not be tidied");
        }
        tokio::time::sleep(TIDY_QUEUE_EVERY).await;
    }
}

/// A pass reads the whole store, so it has a thread of its own: the runtime would wait for a
/// blocking task before the process could end.
async fn delete_expired(embedded: Embedded) {
    loop {
        let (database, (done, result)) = (embedded.database().clone(), oneshot::channel());
        std::thread::spawn(move || drop(done.send(database.sweep_ttl())));
        if let Ok(Err(error)) = result.await {
            tracing::warn!(%error, "expired items could not be deleted");
        }
        tokio::time::sleep(EXPIRE_EVERY).await;
    }
}
