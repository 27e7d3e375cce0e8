//! What news of an alert leads to: a thread, an edit, a place in the summary, or nothing.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{AlertState, AlertWrite, Alerting, Post, Told};
use crate::catalogue::Trigger;
use crate::common::ids::{RequestId, TriggerName};
use crate::common::limits::{ALERT_THREADS_PER_MINUTE, MAX_JOB_AGE, MAX_RECORDED_CHARS};
use crate::common::text::clip;
use crate::execute::facts::Known;
use crate::execute::machine::{Next, Phase};
use crate::execute::{Execution, Outbox, Progress, Write};
use crate::log::alerts::HeldAlert;
use crate::log::{Ending, Entry, Outcome};
use crate::reply::{Reply, alerts};
use crate::request::alert::AlertStatus::{Firing, Resolved};
use crate::request::alert::{AlertChange, ScheduledTime};
use crate::request::thread::Context;
use crate::request::{Brief, Entrance};

const MINUTE: Duration = Duration::from_secs(60);

impl<'c> Execution<'c> {
    pub(super) fn take_change(
        &self,
        name: &TriggerName,
        change: &AlertChange,
        event: &Value,
    ) -> Known<Next<'c>> {
        let Some(trigger) = self.config.triggers.get(name) else { return Ok(Phase::Suspending.at_once()) };
        let known =
            if let Progress::Ended(Outbox::Alert(state)) = &self.progress { Some(&**state) } else { None };
        let new = AlertState {
            request: RequestId::derive(&[
                self.request.as_str(),
                &change.status.to_string(),
                &change.at.to_string(),
            ]),
            alert: change.alert.abridged(),
            status: change.status,
            changed: change.at,
            told: Told::Nowhere,
            left: Vec::new(),
        };
        Ok(match (known, change.status) {
            // Its start may still be on its way.
            (None, Resolved) => self.keep(new, Vec::new()),
            (Some(ended @ AlertState { status: Resolved, told: Told::Nowhere, .. }), Firing)
                if change.at <= ended.changed && ended.left.is_empty() =>
            {
                let first = alerts::alert(&new.alert, Resolved);
                self.announce(
                    name,
                    AlertState { status: Resolved, changed: ended.changed, ..new },
                    first,
                    Outcome::Answered,
                )?
            }
            (Some(firing @ AlertState { status: Firing, .. }), Resolved) if firing.changed <= change.at => {
                self.resolve(name, firing, new)?
            }
            (Some(known), status) if known.status == status || change.at <= known.changed => {
                self.carry_on(name, known)
            }
            _ => self.fire(name, trigger, new, change, event)?,
        })
    }

    /// A repeat posts only what an earlier delivery did not get to.
    fn carry_on(&self, name: &TriggerName, known: &AlertState) -> Next<'c> {
        match known.left.first() {
            None => Phase::Suspending.at_once(),
            Some(Post::First(_) | Post::Edit(_)) if self.is_dead_letter() => {
                self.hold(name, known.clone(), Vec::new())
            }
            Some(_) => Phase::Alerting(Alerting::Posting(known.clone().into(), None)).at_once(),
        }
    }

    fn fire(
        &self,
        name: &TriggerName,
        trigger: &Trigger,
        mut state: AlertState,
        change: &AlertChange,
        event: &Value,
    ) -> Known<Next<'c>> {
        let scheduled = trigger.cron.as_ref().and_then(|_| ScheduledTime::deserialize(event).ok());
        let first = match scheduled {
            Some(due)
                if due.missed_from.is_some()
                    || due.time + MAX_JOB_AGE < self.now
                    || self.is_dead_letter() =>
            {
                return self.announce(name, state, alerts::missed(name, due), Outcome::Refused);
            }
            Some(due) => alerts::scheduled(name, due.time),
            None => alerts::alert(&state.alert, Firing),
        };
        // Rules are applied only for an alert that gets a thread, so a storm costs little.
        if self.room_for_thread(name)?.is_none() {
            return self.announce(name, state, first, Outcome::Answered);
        }
        let applied = trigger.apply(&self.config.catalogue, &change.alert, event, self.now);
        state.left.extend(applied.reads.into_iter().map(Post::Read));
        state
            .left
            .extend((!applied.suggestions.is_empty()).then_some(Post::Suggestions(applied.suggestions)));
        let outcome = if applied.failures.is_empty() { Outcome::Answered } else { Outcome::Failed };
        self.announce(name, state, first.then(alerts::rule_failures(&applied.failures)), outcome)
    }

    fn resolve(&self, name: &TriggerName, firing: &AlertState, new: AlertState) -> Known<Next<'c>> {
        // The news of an end may carry no more than the alert's id.
        let state = AlertState { alert: firing.alert.clone(), told: firing.told.clone(), ..new };
        let reply = alerts::alert(&state.alert, Resolved);
        let record = self.audit_entries(&state.request, &reply, Outcome::Answered);
        Ok(match state.told {
            Told::InThread(Some(_)) if !self.is_dead_letter() => {
                self.keep(AlertState { left: vec![Post::Edit(reply)], ..state }, record)
            }
            Told::InThread(_) | Told::InSummary => self.hold(name, state, record),
            Told::Nowhere => self.announce(name, state, reply, Outcome::Answered)?,
        })
    }

    /// Opens a thread with `first`, or keeps the alert for the summary.
    fn announce(
        &self,
        name: &TriggerName,
        mut state: AlertState,
        first: Reply,
        outcome: Outcome,
    ) -> Known<Next<'c>> {
        let record = self.audit_entries(&state.request, &first, outcome);
        let Some(counted) = self.room_for_thread(name)? else { return Ok(self.hold(name, state, record)) };
        state.left.insert(0, Post::First(first));
        Ok(self.keep(state, [record, counted].concat()))
    }

    /// The writes that count one more thread in the channel, unless it has had its share for this minute.
    fn room_for_thread(&self, name: &TriggerName) -> Known<Option<Vec<Write>>> {
        // A schedule cannot make a storm.
        if self.config.triggers.get(name).is_some_and(|trigger| trigger.cron.is_some()) {
            return Ok(Some(Vec::new()));
        }
        let channel = self.place().channel_name();
        let stored = self.facts.alert_threads(&channel)?;
        let mut opened: Vec<_> =
            stored.value.iter().copied().filter(|time| self.now < *time + MINUTE).collect();
        opened.push(self.now);
        let has_room = opened.len() <= ALERT_THREADS_PER_MINUTE && !self.is_dead_letter();
        Ok(has_room.then(|| vec![Write::Alert(AlertWrite::Threads(channel, opened, stored.version.clone()))]))
    }

    fn hold(&self, name: &TriggerName, state: AlertState, mut writes: Vec<Write>) -> Next<'c> {
        let held = HeldAlert {
            request: state.request.clone(),
            alert: state.alert.clone(),
            status: state.status,
            held_at: self.now,
        };
        writes.push(Write::Alert(AlertWrite::Hold(name.clone(), held.into())));
        self.keep(AlertState { told: Told::InSummary, left: Vec::new(), ..state }, writes)
    }

    /// Lists a message of the trigger's in the audit log, as a request of its own.
    fn audit_entries(&self, request: &RequestId, reply: &Reply, outcome: Outcome) -> Vec<Write> {
        let said = clip(&reply.to_string(), MAX_RECORDED_CHARS);
        let heading = said.lines().next().unwrap_or_default();
        let brief = Brief::new(
            self.arrival.sender.id.clone(),
            Vec::new(),
            Entrance::Line,
            heading,
            Context::default(),
        );
        let entries = [
            Entry::Request { place: self.place().clone(), brief: brief.into() },
            Entry::Ended(Ending { outcome, attribution: self.by_sender(), reply: said }),
        ];
        entries.map(|entry| Write::LogIn(request.clone(), entry)).into()
    }
}
