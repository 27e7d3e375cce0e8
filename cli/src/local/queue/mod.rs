//! The queue of a door that runs without SQS. A job is on disk before it is acknowledged, and
//! stays there until it is done.

mod table;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use tokio::sync::{Notify, watch};
use usher_adapters::job::{Job, MAX_DELIVERIES, Stage};
use usher_adapters::queue::{Inbox, Queue, QueueError, QueueName, Received, Retry};
use usher_adapters::services::Clock;
use usher_adapters::store::{Processes, Store};

use super::database::{Embedded, create_private};
use super::processes::ProcessLock;
use super::worker::Worker;
use table::Table;

pub const FILE: &str = "queue.db";
/// Unfinished jobs, past which new requests are refused. It is 50 seconds at 200 sentences a second.
pub const MAX_BACKLOG: usize = 10_000;

/// A process that is stopping waits for its polls.
const LONGEST_POLL: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
const DUPLICATE_RETRY: Duration = Duration::from_millis(500);
/// A job that was at work during this many kills may be their cause.
const MAX_INTERRUPTIONS: u32 = 20;
/// At the longest pause, this is a day of tries.
const MAX_DEAD_DELIVERIES: u32 = 288;

/// What a process was started as, which decides who takes over the jobs that it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Program {
    /// `usher run` or `usher ask`. Whoever typed it saw it end, so nothing more starts for its
    /// job: the next process only records how it stands.
    Command,
    /// `usher dev` or the demo. In the playground one can be anybody, so `usher serve` never takes its jobs.
    Dev,
    Serve,
}

pub struct LocalQueue {
    table: Arc<Mutex<Table>>,
    worker: Worker,
    processes: Arc<ProcessLock>,
    /// This process's jobs, waiting or at work.
    backlog: watch::Sender<usize>,
    changed: HashMap<QueueName, Arc<Notify>>,
    has_deleted_rows: AtomicBool,
}

/// The data folder, as a process that works on jobs has it open.
pub struct DataFolder {
    pub embedded: Embedded,
    pub store: Store,
    pub queue: Arc<LocalQueue>,
}

impl DataFolder {
    pub async fn open(folder: &Path, program: Program, clock: &Clock) -> Result<Self> {
        let embedded = Embedded::open(folder)?;
        let queue = Arc::new(LocalQueue::open(folder, program)?);
        queue.recover().await?;
        let store = embedded.store(clock).await?.shared_by(queue.processes.clone());
        Ok(Self { embedded, store, queue })
    }
}

impl LocalQueue {
    fn open(folder: &Path, program: Program) -> Result<Self> {
        let (processes, path) = (Arc::new(ProcessLock::take(folder)?), folder.join(FILE));
        // SQLite does not wait for its turn to make a new file's write-ahead log.
        let turn = std::fs::File::create(folder.join("queue.lock"))?;
        turn.lock()?;
        create_private(&path);
        let table = Table::open(&path, processes.own_id(), program)
            .with_context(|| format!("cannot open the queue {}", path.display()))?;
        Ok(Self {
            table: Arc::new(Mutex::new(table)),
            worker: Worker::default(),
            processes,
            backlog: watch::Sender::new(0),
            changed: QueueName::all().map(|name| (name, Arc::default())).collect(),
            // A process that was killed may have left some.
            has_deleted_rows: AtomicBool::new(true),
        })
    }

    async fn with_table<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Table) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, QueueError> {
        let table = self.table.clone();
        let done = self.worker.run(move || work(&table.lock().unwrap_or_else(PoisonError::into_inner))).await;
        done.map_err(|error| QueueError(error.to_string()))?.map_err(|error| QueueError(error.to_string()))
    }

    pub fn backlog(&self) -> usize {
        *self.backlog.borrow()
    }

    /// Returns once no job is waiting or running.
    pub async fn idle(&self) {
        let _ = self.backlog.subscribe().wait_for(|count| *count == 0).await;
    }

    /// Takes over the jobs of processes that have ended.
    pub async fn recover(&self) -> Result<(), QueueError> {
        let others = self.with_table(Table::other_processes).await?;
        for ended in others.into_iter().filter(|other| self.processes.has_ended(other)) {
            let backlog = self.backlog.clone();
            let jobs = self.with_table(move |table| {
                table
                    .adopt(&ended, MAX_INTERRUPTIONS)
                    .inspect(|jobs| backlog.send_modify(|count| *count += jobs))
            });
            if let jobs @ 1.. = jobs.await? {
                tracing::info!(jobs, "took over the jobs of a process that has ended");
                self.changed.values().for_each(|changed| changed.notify_one());
            }
        }
        Ok(())
    }

    /// Removes the last copies of finished jobs from the disk.
    pub async fn erase_finished(&self) -> Result<(), QueueError> {
        if !self.has_deleted_rows.swap(false, Ordering::SeqCst) {
            return Ok(());
        }
        let emptied = self.with_table(Table::empty_log).await;
        emptied.inspect_err(|_| self.has_deleted_rows.store(true, Ordering::SeqCst))
    }

    /// Shows each of this process's jobs, oldest first.
    pub async fn each_job(&self, visit: impl Fn(Job) + Send + 'static) -> Result<(), QueueError> {
        self.with_table(move |table| table.each_body(|body| Job::decode(&body).into_iter().for_each(&visit)))
            .await
    }
}

#[async_trait]
impl Queue for LocalQueue {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        let (name, body, backlog) = (QueueName::Of(job.stage()), job.encode(), self.backlog.clone());
        // The count and the signal go with the write, since a caller who hangs up drops this future.
        let changed = self.changed[&name].clone();
        self.with_table(move |table| {
            table.insert(name, &body)?;
            backlog.send_modify(|count| *count += 1);
            changed.notify_one();
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Inbox for LocalQueue {
    async fn admit(&self, job: &Job) -> Result<(), QueueError> {
        if self.backlog() >= MAX_BACKLOG {
            return Err(QueueError(format!("{MAX_BACKLOG} jobs are already waiting")));
        }
        self.send(job).await
    }

    async fn receive(&self, from: QueueName, at_most: usize) -> Result<Vec<Received>, QueueError> {
        let pause = self.with_table(move |table| table.time_to_next(from)).await?;
        if pause != Some(Duration::ZERO) {
            let _ = tokio::time::timeout(
                pause.unwrap_or(LONGEST_POLL).min(LONGEST_POLL),
                self.changed[&from].notified(),
            )
            .await;
            return Ok(Vec::new());
        }
        self.with_table(move |table| table.take(from, at_most)).await
    }

    async fn delete(&self, received: &Received) -> Result<(), QueueError> {
        let receipt = received.receipt.clone();
        let deleted = self.with_table(move |table| table.delete(&receipt)).await?;
        self.has_deleted_rows.store(true, Ordering::SeqCst);
        self.backlog.send_modify(|count| *count = count.saturating_sub(deleted));
        Ok(())
    }

    /// As SQS would: a few deliveries, and then more as a dead letter.
    async fn put_back(&self, received: &Received, why: Retry) -> Result<(), QueueError> {
        let Received { from, deliveries, .. } = *received;
        let (on, deliveries, pause) = match why {
            Retry::Duplicate => (from, deliveries - 1, DUPLICATE_RETRY),
            Retry::Failed if deliveries >= MAX_DELIVERIES + MAX_DEAD_DELIVERIES => {
                tracing::error!("a job was dropped, after failing for a day");
                return self.delete(received).await;
            }
            Retry::Failed => {
                let pause = FIRST_RETRY.saturating_mul(4u32.saturating_pow(deliveries - 1));
                let on = if deliveries >= MAX_DELIVERIES { QueueName::Dead } else { from };
                (on, deliveries, pause.min(LONGEST_RETRY))
            }
        };
        let receipt = received.receipt.clone();
        self.with_table(move |table| table.put_back(&receipt, on, deliveries, pause)).await?;
        self.changed[&on].notify_one();
        Ok(())
    }

    /// No function is stopped here, so a slow local model gets all the time that the file allows it.
    fn time_allowed(&self, stage: Stage, deadline: Duration) -> Duration {
        stage.timeout() + 2 * deadline
    }
}
