//! One message for all the alerts that were held. They stay held until it is out, so none is lost.

use super::{AlertWrite, Alerting, Reached};
use crate::common::ids::{RequestId, TriggerName};
use crate::common::limits::MAX_SUMMARISED_ALERTS;
use crate::execute::facts::Known;
use crate::execute::machine::{Next, Phase};
use crate::execute::{Audience, Cause, DeliveryError, Execution, Instruction, Write};
use crate::log::Entry;
use crate::log::alerts::is_summary_due;
use crate::reply::alerts;
use crate::request::Origin;

/// DynamoDB's limit for one transaction.
const WRITES_AT_ONCE: usize = 100;

impl<'c> Execution<'c> {
    pub(super) fn summarise(&self, trigger: &TriggerName) -> Known<Next<'c>> {
        let mut held = self.facts.held_alerts(trigger)?.clone();
        if !is_summary_due(&held, self.now) {
            return Ok(Phase::Suspending.at_once());
        }
        held.sort_by_key(|alert| alert.held_at);
        held.truncate(MAX_SUMMARISED_ALERTS);
        let place = self.place().of_own_thread(&self.fresh_id("summary"), None);
        let post = self.post_in(
            Origin { place, message: None, handle: None },
            Audience::Everyone,
            alerts::summary(trigger, &held),
        );
        Ok(Phase::Alerting(Alerting::Summarising(
            held.into_iter().map(|alert| alert.request).collect(),
            None,
        ))
        .after(post))
    }

    pub(super) fn finish_summary(&self, left: &[RequestId], reached: Option<&Reached>) -> Next<'c> {
        let (Cause::Trigger(trigger, _), Some(first)) = (&self.cause, left.first()) else {
            return Phase::Suspending.at_once();
        };
        let (writes, rest) = match reached {
            Some(Reached::Delivered(Err(DeliveryError::Passing(cause)))) => {
                return Phase::Done.after(Instruction::Retry(cause.clone()));
            }
            Some(Reached::Delivered(Err(DeliveryError::Lasting(cause)))) => {
                (vec![Write::LogIn(first.clone(), Entry::Undelivered { cause: cause.clone() })], left)
            }
            _ => {
                let (now, later) = left.split_at(left.len().min(WRITES_AT_ONCE));
                (
                    now.iter()
                        .map(|id| Write::Alert(AlertWrite::Summarised(trigger.clone(), id.clone())))
                        .collect(),
                    later,
                )
            }
        };
        Phase::Alerting(Alerting::Summarising(rest.to_vec(), None)).after_writing(writes)
    }
}
