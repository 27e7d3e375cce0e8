//! All that is yet to happen in a round: jobs on queues that behave like SQS, and requests to ingest.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use usher_adapters::job::Job;
use usher_adapters::queue::{Queue, QueueError};
use usher_adapters::services::Clock;

use super::chaos::{Chaos, Fault, Flaw, Service};

const MOST_AT_ONCE: usize = 3;

#[derive(Clone)]
pub enum Errand {
    Job { json: String, deliveries: u32 },
    Post { post: Post, retries: u8 },
}

#[derive(Clone)]
pub enum Post {
    /// `receipt` is what the ledger knows it by, once it is acknowledged.
    Slack {
        body: String,
        conversation: usize,
        receipt: String,
        pressed_run: Option<&'static str>,
    },
    /// From a trigger's sender or a client. The receipt is also its `Idempotency-Key`.
    Program {
        path: &'static str,
        token: &'static str,
        body: String,
        conversation: usize,
        receipt: String,
    },
    Report {
        run: String,
        token: String,
        body: String,
    },
}

pub struct Agenda {
    chaos: Arc<Chaos>,
    clock: Clock,
    /// The time since the round began, and each errand with its own.
    errands: Mutex<(Duration, Vec<(Duration, Errand)>)>,
}

impl Agenda {
    pub fn new(chaos: Arc<Chaos>, clock: Clock) -> Self {
        Self { chaos, clock, errands: Mutex::default() }
    }

    pub fn elapsed(&self) -> Duration {
        self.errands.lock().unwrap().0
    }

    pub fn add(&self, after: Duration, errand: Errand) {
        let (now, errands) = &mut *self.errands.lock().unwrap();
        errands.push((*now + after, errand));
    }

    pub fn add_job(&self, after: Duration, job: &Job) {
        self.add(after, Errand::Job { json: job.encode(), deliveries: 0 });
    }

    /// Moves the clock on until something is due, and takes a few of those errands in any order.
    pub fn take_due(&self) -> Option<Vec<Errand>> {
        let (now, errands) = &mut *self.errands.lock().unwrap();
        let next = errands.iter().map(|(due, _)| *due).min()?;
        self.clock.advance(next - *now);
        *now = next;
        let mut due: Vec<_> = errands.extract_if(.., |(due, _)| *due == next).collect();
        let count = due.len().min(1 + self.chaos.below(MOST_AT_ONCE));
        let taken = (0..count).map(|_| due.swap_remove(self.chaos.below(due.len())).1).collect();
        errands.extend(due);
        Some(taken)
    }
}

#[async_trait]
impl Queue for Agenda {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        let (chaos, fault) = (&self.chaos, self.chaos.fault(Service::Queue));
        let is_lost = chaos.flaw == Some(Flaw::QueueLosesJobs) && chaos.one_in(4);
        if fault.is_none_or(Fault::lands) && !is_lost {
            self.add_job(chaos.delay(), job);
            if chaos.one_in(6) {
                chaos.count("duplicated jobs");
                self.add_job(chaos.delay(), job);
            }
        }
        chaos.kill_on(fault).await;
        fault.map_or(Ok(()), |fault| Err(QueueError(format!("{fault:?}"))))
    }
}
