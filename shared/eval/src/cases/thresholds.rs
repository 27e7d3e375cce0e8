//! Thresholds, which turn a run into an exit code.

use super::tally::Tally;
use crate::report::Share;

pub struct Thresholds {
    pub min_right: Option<Limit>,
    pub max_wrong: Option<Limit>,
    pub max_wrong_writes: Option<Limit>,
    pub max_misses: Option<Limit>,
    pub max_false_vetoes: Option<Limit>,
    pub max_wrongly_silent: Option<Limit>,
    pub max_wrongly_answered: Option<Limit>,
}

#[derive(Clone, Copy, strum::Display)]
pub enum Limit {
    #[strum(to_string = "{0}")]
    Count(u64),
    #[strum(to_string = "{0}%")]
    Percent(f64),
}

impl std::str::FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = match text.strip_suffix('%') {
            Some(number) => number.parse().ok().filter(|at| (0.0..=100.0).contains(at)).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        limit.ok_or("write a count such as 3, or a share from 0% to 100%")
    }
}

impl Limit {
    /// Positive when the share is above it.
    fn excess(self, share: Share) -> f64 {
        match self {
            Self::Count(count) => share.count as f64 - count as f64,
            Self::Percent(percent) => share.count as f64 * 100.0 - percent * share.of as f64,
        }
    }
}

impl Thresholds {
    /// One sentence for each threshold that was missed, or that nothing tested.
    pub fn missed_by(&self, tally: &Tally) -> Vec<String> {
        let (floor, ceiling) = (-1.0, 1.0);
        let checks = [
            ("--min-right", self.min_right, floor, tally.right_actions),
            ("--max-wrong", self.max_wrong, ceiling, tally.wrong_actions),
            ("--max-wrong-writes", self.max_wrong_writes, ceiling, tally.wrong_writes),
            ("--max-misses", self.max_misses, ceiling, tally.misses),
            ("--max-false-vetoes", self.max_false_vetoes, ceiling, tally.false_vetoes),
            ("--max-wrongly-silent", self.max_wrongly_silent, ceiling, tally.wrongly_silent()),
            ("--max-wrongly-answered", self.max_wrongly_answered, ceiling, tally.wrongly_answered()),
        ];
        let missed = checks.into_iter().filter_map(|(flag, limit, side, share)| {
            let limit = limit?;
            if share.of == 0 {
                return Some(format!("{flag} {limit} was not tested: no case counts towards it."));
            }
            (side * limit.excess(share) > 0.0)
                .then(|| format!("{flag} {limit} was missed, with {} of {}.", share.count, share.of))
        });
        missed.collect()
    }
}
