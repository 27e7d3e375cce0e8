//! A `cron` pattern, and which of its times have come.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::common::limits::MAX_JOB_AGE;
use crate::common::time::Zone;
use crate::request::alert::ScheduledTime;

/// A new schedule is first seen by a sweep, which may come this long after it was deployed.
const SWEEP_PERIOD: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule(Box<Cron>);

/// How far a schedule's times have been queued.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleCursor {
    /// The pattern and the zone. Once either changes, earlier times were never owed.
    definition: String,
    until: Timestamp,
}

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        let parsed = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(&pattern);
        parsed.map(|cron| Self(cron.into())).map_err(|error| {
            format!("`{pattern}` is not five cron fields, such as \"0 9 * * MON-FRI\": {error}")
        })
    }
}

impl Schedule {
    pub fn next_after(&self, time: Timestamp, zone: &Zone) -> Option<Timestamp> {
        let next =
            self.0.find_next_occurrence(&in_whole_seconds(time).to_zoned_datetime(zone.time_zone()), false);
        next.ok().map(|next| next.timestamp())
    }

    fn last_up_to(&self, time: Timestamp, zone: &Zone) -> Option<Timestamp> {
        let last = self
            .0
            .find_previous_occurrence(&in_whole_seconds(time).to_zoned_datetime(zone.time_zone()), true);
        last.ok().map(|last| last.timestamp())
    }

    /// The times to queue, and the cursor to store after that. Those that are long past come as one.
    pub fn due(
        &self,
        cursor: Option<&ScheduleCursor>,
        now: Timestamp,
        zone: &Zone,
    ) -> (Vec<ScheduledTime>, ScheduleCursor) {
        let definition = format!("{} {zone}", self.0.as_str());
        let mut until = cursor
            .filter(|cursor| cursor.definition == definition)
            .map_or(now - SWEEP_PERIOD, |cursor| cursor.until);
        let (mut due, overdue) = (Vec::new(), now - MAX_JOB_AGE);
        while let Some(first) = self.next_after(until, zone).filter(|next| until < *next && *next <= now) {
            until = if first < overdue {
                self.last_up_to(overdue, zone).unwrap_or(first).max(first)
            } else {
                first
            };
            due.push(ScheduledTime { time: until, missed_from: (first < until).then_some(first) });
        }
        (due, ScheduleCursor { definition, until })
    }
}

fn in_whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    /// The local times that fire, when sweeps come after these pauses in seconds.
    fn fired(pattern: &str, start: &str, pauses: impl IntoIterator<Item = i64>) -> Vec<String> {
        let (schedule, zone) = (
            Schedule::try_from(pattern.to_owned()).unwrap(),
            Zone::try_from("Europe/Oslo".to_owned()).unwrap(),
        );
        let (mut now, mut cursor, mut times) = (start.parse::<Timestamp>().unwrap(), None, Vec::new());
        for pause in [0].into_iter().chain(pauses) {
            now = Timestamp::from_second(now.as_second() + pause).unwrap();
            let (due, next) = schedule.due(cursor.as_ref(), now, &zone);
            cursor = Some(next);
            times
                .extend(due.iter().map(|due| {
                    due.time.to_zoned_datetime(zone.time_zone()).strftime("%d %H:%M").to_string()
                }));
        }
        times
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_fires_once() {
        let two_days = || std::iter::repeat_n(600, 288);
        assert_eq!(fired("30 2 * * *", "2027-03-27T12:00:00Z", two_days()), ["28 03:00", "29 02:30"]);
        assert_eq!(fired("30 2 * * *", "2027-10-30T12:00:00Z", two_days()), ["31 02:30", "01 02:30"]);
        assert_eq!(
            fired("30 2,3 * * *", "2027-10-30T12:00:00Z", two_days().take(144)),
            ["31 02:30", "31 03:30"]
        );
    }

    #[test]
    fn a_year_of_missed_minutes_is_one_report() {
        assert_eq!(fired("* * * * *", "2027-01-01T00:00:30Z", [365 * 86_400]).len(), 1 + 1 + 15);
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn no_time_fires_twice_or_is_lost_however_the_clock_jumps(pauses in prop::collection::vec(-400..800i64, 1..40)) {
            let furthest = pauses.iter().scan(0, |sum, pause| { *sum += pause; Some(*sum) }).max().unwrap().max(0);
            let steady = std::iter::repeat_n(60, furthest as usize / 60).chain([furthest % 60]);
            let start = "2027-01-01T00:02:00Z";
            prop_assert_eq!(fired("*/5 * * * *", start, pauses), fired("*/5 * * * *", start, steady));
        }
    }
}
