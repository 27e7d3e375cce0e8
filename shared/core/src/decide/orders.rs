//! The orders of one sentence. Each is settled alone, and all of them get one verdict.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Rewording;
use super::proposal::Proposal;
use crate::catalogue::Bind;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    settled: Vec<Bind>,
    rewordings: Vec<Rewording>,
    waiting: VecDeque<Proposal>,
}

impl Orders {
    pub fn of(waiting: Vec<Proposal>) -> Self {
        Self { waiting: waiting.into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.settled.is_empty() && self.waiting.is_empty()
    }

    pub fn next(&mut self) -> Option<Proposal> {
        self.waiting.pop_front()
    }

    /// Models sometimes repeat a call, and one that follows itself is one order.
    pub fn settle(&mut self, bind: Bind, rewordings: Vec<Rewording>) {
        if self.settled.last() != Some(&bind) {
            self.settled.push(bind);
        }
        for rewording in rewordings {
            if !self.rewordings.contains(&rewording) {
                self.rewordings.push(rewording);
            }
        }
    }

    pub fn take(&mut self) -> (std::vec::IntoIter<Bind>, Vec<Rewording>) {
        let Self { settled, rewordings, .. } = std::mem::take(self);
        (settled.into_iter(), rewordings)
    }
}
