//! What one operation may spend. Nothing refills it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::common::limits::{MAX_OUTPUT_PER_CALL, OUTPUT_ALLOWANCE, READS, REPAIRS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    deadline: Timestamp,
    output: u32,
    reads: u8,
    repairs: u8,
}

impl Budget {
    pub fn new(start: Timestamp, time: Duration) -> Self {
        Self { deadline: start + time, output: OUTPUT_ALLOWANCE, reads: READS, repairs: REPAIRS }
    }

    pub fn reads(&self) -> u8 {
        self.reads
    }

    pub fn repairs(&self) -> u8 {
        self.repairs
    }

    pub fn time_left(&self, now: Timestamp) -> Duration {
        self.deadline.duration_since(now).try_into().unwrap_or_default()
    }

    pub fn is_late(&self, now: Timestamp) -> bool {
        now >= self.deadline
    }

    pub fn allows_a_call(&self, now: Timestamp) -> bool {
        !self.is_late(now) && self.output > 0
    }

    pub fn max_output(&self) -> u32 {
        self.output.min(MAX_OUTPUT_PER_CALL)
    }

    pub fn spend_output(&mut self, tokens: u32) {
        self.output = self.output.saturating_sub(tokens);
    }

    /// The last read is kept for the verdict.
    pub fn allows_a_lookup(&self) -> bool {
        self.reads > 1
    }

    pub fn take_read(&mut self) -> bool {
        take(&mut self.reads)
    }

    pub fn take_repair(&mut self) -> bool {
        take(&mut self.repairs)
    }
}

fn take(left: &mut u8) -> bool {
    left.checked_sub(1).map(|fewer| *left = fewer).is_some()
}
