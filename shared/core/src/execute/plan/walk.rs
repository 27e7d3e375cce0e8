//! Reads a plan's journal against its definitions, to find how far it has come and what is next.

use std::iter::Peekable;
use std::slice::Iter;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::PlanEntry;
use super::step::Keep;
use crate::catalogue::{Bind, Catalogue, Class, Command, RunbookStep};
use crate::execute::StepEnd;
use crate::log::Outcome;
use crate::log::run::Plan;
use crate::reply::plans::{Row, RowState};

/// A result as templates see it. It borrows from the journal, so a walk copies no result.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Found<'j> {
    One(Option<&'j Value>),
    Each(Vec<Found<'j>>),
    Steps(IndexMap<&'j str, Found<'j>>),
}

/// A command, with what its templates can see so far.
#[derive(Clone)]
pub(super) struct Frame<'j> {
    pub command: &'j Command,
    pub bind: &'j Bind,
    pub preview: Option<&'j Value>,
    pub steps: IndexMap<&'j str, Found<'j>>,
}

pub(super) struct Pending<'j> {
    pub bind: &'j Bind,
    /// The runbooks between its order and it, outermost first.
    pub within: Vec<&'j Bind>,
    pub keep: Keep,
    pub repetition: Option<Repetition<'j>>,
}

/// A step with `until`.
pub(super) struct Repetition<'j> {
    pub frame: Frame<'j>,
    pub step: &'j RunbookStep,
    pub item: Option<&'j Value>,
    pub since: Option<Timestamp>,
}

/// Where a walk stops.
pub(super) enum Ahead<'j> {
    /// This step's calls are to be worked out.
    Step(Frame<'j>, &'j RunbookStep),
    Call(Pending<'j>),
    /// The plan ended early, with this.
    Halted(&'j StepEnd),
    /// A definition is no longer the one that was confirmed.
    Changed,
    Done,
}

pub(super) struct Walk<'j> {
    catalogue: &'j Catalogue,
    plan: &'j Plan,
    journal: Peekable<Iter<'j, PlanEntry>>,
    /// The calls of each row so far: those that have succeeded, and all that are known.
    tallies: Vec<(usize, usize)>,
    /// Each order that is done, with its result.
    pub done: Vec<(Frame<'j>, Found<'j>)>,
    /// The replies that the plan's own reply repeats, each with its line.
    pub replies: Vec<(&'j str, &'j StepEnd)>,
    /// Whether the steps now being walked have their replies shown.
    shows_replies: bool,
    within: Vec<&'j Bind>,
}

type Walking<'j, T> = Result<T, Box<Ahead<'j>>>;

impl<'j> Walk<'j> {
    pub fn through(catalogue: &'j Catalogue, plan: &'j Plan, journal: &'j [PlanEntry]) -> (Self, Ahead<'j>) {
        let journal = journal.iter().peekable();
        let mut walk = Self {
            catalogue,
            plan,
            journal,
            tallies: vec![],
            done: vec![],
            replies: vec![],
            shows_replies: true,
            within: vec![],
        };
        let ahead = walk.orders().map_or_else(|ahead| *ahead, |()| Ahead::Done);
        (walk, ahead)
    }

    /// The row that the walk stopped in.
    pub fn row(&self) -> usize {
        self.tallies.len().saturating_sub(1)
    }

    pub fn calls(&self) -> usize {
        self.tallies.iter().map(|(_, all)| all).sum()
    }

    pub fn has_done_a_call(&self) -> bool {
        self.tallies.iter().any(|(done, _)| *done > 0)
    }

    /// `current` is the state of the row that the walk stopped in, unless it went through them all.
    pub fn rows(&self, current: Option<RowState>) -> Vec<Row> {
        let row = |(position, label): (usize, &String)| {
            let tally = self.tallies.get(position).copied();
            let state = match (tally, current.filter(|_| position == self.row())) {
                (_, Some(state)) => state,
                (None, None) => RowState::NotStarted,
                (Some((_, 0)), None) => RowState::Skipped,
                (Some(_), None) => RowState::Done,
            };
            Row { label: label.clone(), state, count: tally.filter(|(_, all)| *all > 1) }
        };
        self.plan.rows.iter().enumerate().map(row).collect()
    }

    fn count(&mut self, done: usize, known: usize) {
        if let Some(tally) = self.tallies.last_mut() {
            *tally = (tally.0 + done, tally.1 + known);
        }
    }

    fn orders(&mut self) -> Walking<'j, ()> {
        let Some(PlanEntry::Previews(previews)) = self.journal.next() else {
            return Err(Ahead::Changed.into());
        };
        let is_one_runbook = self.plan.orders.len() == 1;
        for (bind, preview) in self.plan.orders.iter().zip(previews) {
            let command = self.catalogue.command(&bind.command).ok_or(Ahead::Changed)?;
            let frame = Frame { command, bind, preview: preview.as_ref(), steps: IndexMap::new() };
            self.tallies.extend((!is_one_runbook).then_some((0, 0)));
            // A runbook that writes is summed up by its rows, and one with a `reply` by that.
            self.shows_replies = command.steps().is_none()
                || (command.reply.is_none() && command.stakes.base_class() == Class::Read);
            let found = match command.steps() {
                Some(_) => self.runbook(frame.clone(), is_one_runbook.then_some(Rows::OneForEachStep))?,
                None => {
                    self.count(0, 1);
                    self.call(bind, Keep { result: true, reply: true, must_be_whole: false }, None)?
                }
            };
            self.done.push((frame, found));
        }
        Ok(())
    }

    fn runbook(&mut self, mut frame: Frame<'j>, rows: Option<Rows>) -> Walking<'j, Found<'j>> {
        for step in frame.command.steps().into_iter().flatten() {
            self.tallies.extend(rows.map(|Rows::OneForEachStep| (0, 0)));
            let calls = match self.journal.next() {
                Some(PlanEntry::Calls(calls)) => calls,
                Some(PlanEntry::Ended { end, .. }) => return Err(Ahead::Halted(end).into()),
                Some(PlanEntry::Previews(_) | PlanEntry::Waiting(_)) => return Err(Ahead::Changed.into()),
                None => return Err(Ahead::Step(frame, step).into()),
            };
            let command = self.catalogue.command(&step.command).ok_or(Ahead::Changed)?;
            let keep = Keep {
                result: step.id.is_some(),
                reply: self.shows_replies,
                must_be_whole: step.id.is_some(),
            };
            self.count(0, if command.steps().is_some() { 0 } else { calls.len() });
            let mut results = Vec::new();
            for call in calls {
                results.push(match command.steps() {
                    Some(_) => {
                        self.within.push(&call.bind);
                        let inner =
                            Frame { command, bind: &call.bind, preview: None, steps: IndexMap::new() };
                        let found = self.runbook(inner, None)?;
                        self.within.pop();
                        found
                    }
                    None => self.call(
                        &call.bind,
                        keep,
                        step.until.as_ref().map(|_| (&frame, step, call.item.as_ref())),
                    )?,
                });
            }
            let found = if step.each.is_some() { Some(Found::Each(results)) } else { results.pop() };
            frame.steps.extend(step.id.as_deref().zip(found));
        }
        Ok(Found::Steps(frame.steps))
    }

    fn call(
        &mut self,
        bind: &'j Bind,
        keep: Keep,
        repeats: Option<(&Frame<'j>, &'j RunbookStep, Option<&'j Value>)>,
    ) -> Walking<'j, Found<'j>> {
        let since = self.journal.next_if(|entry| matches!(entry, PlanEntry::Waiting(_)));
        let since = if let Some(PlanEntry::Waiting(since)) = since { Some(*since) } else { None };
        match self.journal.next() {
            Some(PlanEntry::Ended { line, end, secret }) => {
                let end = secret.as_deref().unwrap_or(end);
                if end.outcome != Outcome::Ran {
                    return Err(Ahead::Halted(end).into());
                }
                self.count(1, 0);
                self.replies.extend(keep.reply.then_some((line.as_str(), end)));
                Ok(Found::One(end.result.as_ref()))
            }
            Some(_) => Err(Ahead::Changed.into()),
            None => {
                let repetition =
                    repeats.map(|(frame, step, item)| Repetition { frame: frame.clone(), step, item, since });
                Err(Ahead::Call(Pending { bind, within: self.within.clone(), keep, repetition }).into())
            }
        }
    }
}

/// Only the steps of a runbook that is the whole plan have rows of their own.
#[derive(Clone, Copy)]
enum Rows {
    OneForEachStep,
}
