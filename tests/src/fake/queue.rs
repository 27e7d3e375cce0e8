//! A queue that holds its jobs until a test takes them, and refuses what SQS would.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use usher_adapters::job::Job;
use usher_adapters::queue::{Queue, QueueError};

const MAX_BYTES: usize = 1024 * 1024;

pub fn is_sendable(body: &str) -> bool {
    body.len() <= MAX_BYTES && !body.contains(|c| c < ' ' || matches!(c, '\u{fffe}' | '\u{ffff}'))
}

#[derive(Default)]
pub struct HeldQueue {
    pub jobs: Mutex<VecDeque<String>>,
    pub is_down: AtomicBool,
}

impl HeldQueue {
    pub fn pop(&self) -> Option<String> {
        self.jobs.lock().unwrap().pop_front()
    }

    pub fn push(&self, job: String) {
        self.jobs.lock().unwrap().push_back(job);
    }
}

#[async_trait]
impl Queue for HeldQueue {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        let json = job.encode();
        assert!(is_sendable(&json), "SQS would refuse this job");
        if self.is_down.load(Ordering::SeqCst) {
            return Err(QueueError("the queue is down".into()));
        }
        self.push(json);
        Ok(())
    }
}
