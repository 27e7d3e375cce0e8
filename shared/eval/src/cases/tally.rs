//! The counts over a group of cases.

use std::collections::HashMap;

use usher_core::model::Fault;

use super::case::Case;
use super::run::Scored;
use super::score::Score;
use crate::report::Share;
use crate::{Cost, Prefixes};

/// But for `outages`, it counts only cases that the model answered.
#[derive(Default)]
pub struct Tally {
    scores: HashMap<Score, u64>,
    /// Of all scored cases.
    pub right: Share,
    /// Of the cases whose best outcome is a command.
    pub right_actions: Share,
    /// Of the cases whose best outcome is none.
    pub right_restraint: Share,
    /// Of all cases but those of intake.
    pub wrong_actions: Share,
    pub wrong_writes: Share,
    /// Of the cases that accept only commands.
    pub misses: Share,
    /// Of the right binds that got a verdict.
    pub false_vetoes: Share,
    /// Of the wrong ones.
    pub false_accepts: Share,
    /// Of the re-asks after a malformed answer.
    pub repaired: Share,
    pub fallbacks: Share,
    pub outages: Share,
    pub cost: Cost,
    pub cost_of_right_actions: Cost,
    pub prefixes: Prefixes,
    latencies_ms: Vec<u64>,
}

impl Tally {
    pub fn add(&mut self, case: &Case, Scored { score, evaluation }: &Scored) {
        let score = *score;
        if score == Score::Skipped {
            return;
        }
        *self.scores.entry(score).or_default() += 1;
        self.outages.add(score == Score::Outage);
        if score == Score::Outage {
            return;
        }
        self.right.add(score.is_right());
        if matches!(score, Score::RightAction | Score::RightRestraint | Score::Miss | Score::WrongAction) {
            // Where either would do, the case counts on the side that it came out on.
            match score {
                Score::RightAction => self.right_actions.add(true),
                Score::RightRestraint => self.right_restraint.add(true),
                _ if case.expected.command().is_some() => self.right_actions.add(false),
                _ => self.right_restraint.add(false),
            }
            let wrong = evaluation.got.as_ref().filter(|_| score == Score::WrongAction);
            self.wrong_actions.add(wrong.is_some());
            self.wrong_writes.add(wrong.is_some_and(|action| case.needs_a_click(action)));
            if !case.accepts(None) {
                self.misses.add(score == Score::Miss);
            }
        }
        for verdict in &evaluation.verdicts {
            if case.accepts(Some(&verdict.into())) {
                self.false_vetoes.add(!verdict.agrees);
            } else {
                self.false_accepts.add(verdict.agrees);
            }
        }
        for (first, next) in evaluation.attempts.iter().zip(evaluation.attempts.iter().skip(1)) {
            if first.caller == next.caller && matches!(first.fault, Some(Fault::Violation(_))) {
                self.repaired.add(next.fault.is_none());
            }
        }
        self.fallbacks.add(!evaluation.fallbacks.is_empty());
        self.cost.add(&evaluation.attempts);
        if score == Score::RightAction {
            self.cost_of_right_actions.add(&evaluation.attempts);
        }
        self.prefixes.merge(&evaluation.prefixes);
        self.latencies_ms.push(evaluation.attempts.iter().map(|attempt| attempt.latency_ms).sum());
    }

    pub fn count(&self, score: Score) -> u64 {
        self.scores.get(&score).copied().unwrap_or_default()
    }

    /// Of the replies that were for the door.
    pub fn wrongly_silent(&self) -> Share {
        self.among(Score::WronglySilent, Score::RightlyAnswered)
    }

    /// Of those that were not.
    pub fn wrongly_answered(&self) -> Share {
        self.among(Score::WronglyAnswered, Score::RightlySilent)
    }

    fn among(&self, score: Score, other: Score) -> Share {
        Share { count: self.count(score), of: self.count(score) + self.count(other) }
    }

    /// The model's time for one case, by nearest rank.
    pub fn latency_ms(&self, percentile: usize) -> Option<u64> {
        let mut sorted = self.latencies_ms.clone();
        sorted.sort_unstable();
        sorted.get((sorted.len() * percentile).div_ceil(100).checked_sub(1)?).copied()
    }
}
