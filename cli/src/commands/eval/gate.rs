//! Thresholds, which turn a run into an exit code.

use super::report::Share;
use super::tally::Tally;

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds, each a count (3) or a share (5%)")]
pub struct Thresholds {
    /// Fail with fewer right actions
    #[arg(long, value_name = "LIMIT")]
    min_right: Option<Limit>,
    /// Fail with more wrong actions
    #[arg(long, value_name = "LIMIT")]
    max_wrong: Option<Limit>,
    /// Fail with more wrong actions that are writes
    #[arg(long, value_name = "LIMIT")]
    max_wrong_writes: Option<Limit>,
    /// Fail with more misses
    #[arg(long, value_name = "LIMIT")]
    max_misses: Option<Limit>,
    /// Fail when the verifier vetoes more right binds
    #[arg(long, value_name = "LIMIT")]
    max_false_vetoes: Option<Limit>,
    /// Fail when the intake gate passes over more replies for the door
    #[arg(long, value_name = "LIMIT")]
    max_wrongly_silent: Option<Limit>,
    /// Fail when the intake gate lets in more replies for others
    #[arg(long, value_name = "LIMIT")]
    max_wrongly_answered: Option<Limit>,
}

#[derive(Clone, Copy, strum::Display)]
enum Limit {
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
