//! Takes each alert of a notification to the executing machine, and wakes schedules and summaries.

use std::sync::Arc;

use futures::future::join_all;
use usher_core::catalogue::Trigger;
use usher_core::common::ids::TriggerName;
use usher_core::common::redact::redact_json;
use usher_core::execute::TriggerNews;
use usher_core::log::alerts::is_summary_due;
use usher_core::request::alert::Notification;

use super::{Door, Invocation, Result};
use crate::job::Job;

/// So that one alert's slow read does not keep the others of its group from being posted.
const ALERTS_AT_ONCE: usize = 8;

impl Door {
    pub(super) async fn take_notification(
        &self,
        mut notification: Notification,
        invocation: Invocation,
    ) -> Result<()> {
        if notification.received.is_none() {
            redact_json(&mut notification.event);
        }
        let name = &notification.trigger;
        let changes = match self
            .config
            .triggers
            .get(name)
            .map(|trigger| notification.changes(trigger.kind, self.now()))
        {
            Some(Ok(changes)) => changes,
            unread => {
                let cause = unread
                    .and_then(Result::err)
                    .map_or("there is no such trigger".to_owned(), |error| error.to_string());
                tracing::error!(trigger = %name, cause, "a notification was dropped");
                self.metrics.emit([("Undelivered".to_owned(), 1.0)]);
                return Ok(());
            }
        };
        let (event, halfway) =
            (Arc::new(notification.event.clone()), self.now() + self.time_left(invocation) / 2);
        let (mut done, mut result) = (notification.done, Ok(()));
        for group in changes.get(done..).unwrap_or_default().chunks(ALERTS_AT_ONCE) {
            if done > notification.done && halfway < self.now() && result.is_ok() {
                return Ok(self
                    .queue
                    .send(&Job::Trigger(Notification { done, ..notification.clone() }))
                    .await?);
            }
            let news = group.iter().map(|change| TriggerNews::Alert(change.clone().into(), event.clone()));
            let results = join_all(news.map(|news| self.tell_channel(name, news, invocation))).await;
            // One alert's failure repeats the job, and must not keep back those after it.
            result = results.into_iter().fold(result, Result::and);
            done += group.len();
        }
        result
    }

    /// One trigger's failure does not keep the others from their turn.
    pub(super) async fn sweep_triggers(&self, invocation: Invocation) -> Result<()> {
        let sweeps =
            self.config.triggers.iter().map(|(name, trigger)| self.sweep_trigger(name, trigger, invocation));
        join_all(sweeps)
            .await
            .into_iter()
            .filter(|result| !result.as_ref().is_err_and(|error| error.is_duplicate()))
            .collect()
    }

    async fn sweep_trigger(
        &self,
        name: &TriggerName,
        trigger: &Trigger,
        invocation: Invocation,
    ) -> Result<()> {
        if let Some(schedule) = &trigger.cron {
            let stored = self.store.schedule_cursor(name).await?;
            let (due, cursor) = schedule.due(stored.as_ref(), self.now(), &self.config.door.timezone);
            // A time that is queued twice is claimed once, so the cursor can safely move last.
            for time in due {
                let (event, received) = (serde_json::json!(time), Some(self.now()));
                let notification =
                    Notification { trigger: name.clone(), event, received, delivery: String::new(), done: 0 };
                self.queue.send(&Job::Trigger(notification)).await?;
            }
            if stored.as_ref() != Some(&cursor) {
                self.store.set_schedule_cursor(name, &cursor).await?;
            }
        }
        if is_summary_due(&self.store.held_alerts(name).await?, self.now()) {
            self.tell_channel(name, TriggerNews::Summary, invocation).await?;
        }
        Ok(())
    }

    async fn tell_channel(
        &self,
        name: &TriggerName,
        news: TriggerNews,
        invocation: Invocation,
    ) -> Result<()> {
        let Some((arrival, cause)) = news.execution(&self.config, name, self.now()) else { return Ok(()) };
        self.execute(arrival, cause, invocation).await.map(drop)
    }
}
