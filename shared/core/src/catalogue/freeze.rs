//! A time in which some writes may not run.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::Deserialize;

use super::{Action, Class, Condition, Task};
use crate::common::ids::RoleName;

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Debug)]
pub struct Freeze {
    pub name: String,
    pub actions: Vec<Action>,
    pub when: Condition,
    pub period: Period,
    pub reason: String,
    /// The roles whose approval lets a write run all the same.
    pub overriders: Vec<RoleName>,
}

/// The first two follow the wall clock of the door's zone, whatever daylight saving does to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Period {
    Weekly {
        from: (Weekday, Time),
        to: (Weekday, Time),
    },
    Dated {
        from: DateTime,
        to: DateTime,
    },
    /// From now on, as started from chat.
    Until(Option<Timestamp>),
}

/// One end of a period, as the file writes it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Boundary {
    Weekly(Weekday, Time),
    Day(Date),
    Moment(DateTime),
}

impl TryFrom<toml::Value> for Boundary {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        let weekly = || {
            let (day, time) = text.split_once(' ')?;
            let day = day.trim_end_matches([',', '.']).to_lowercase();
            let offset = WEEKDAYS.iter().position(|name| day.len() >= 3 && name.starts_with(&day))?;
            Some(Self::Weekly(
                Weekday::from_monday_zero_offset(offset as i8).ok()?,
                Time::strptime("%H:%M", time.trim()).ok()?,
            ))
        };
        let day = || Date::strptime("%F", &text).ok().map(Self::Day);
        let moment = || {
            ["%F %H:%M", "%F %T"]
                .iter()
                .find_map(|form| DateTime::strptime(form, text.replace('T', " ")).ok())
        };
        weekly().or_else(day).or_else(|| moment().map(Self::Moment)).ok_or_else(|| {
            format!("`{text}` is not a time of the week or a date; write \"Fri 15:00\", \"2027-12-20\" or \"2027-12-20 15:00\"")
        })
    }
}

impl Period {
    /// A last day without a time is frozen to its end.
    pub fn between(from: Boundary, to: Boundary) -> Result<Self, &'static str> {
        let moment = |boundary, day_of: fn(Date) -> Option<Date>| match boundary {
            Boundary::Day(day) => day_of(day).map(DateTime::from),
            Boundary::Moment(moment) => Some(moment),
            Boundary::Weekly(..) => None,
        };
        match (from, to, moment(from, Some), moment(to, |day| day.tomorrow().ok())) {
            (Boundary::Weekly(..), ..) if from == to => Err("it ends at the moment that it begins"),
            (Boundary::Weekly(day, time), Boundary::Weekly(last, end), ..) => {
                Ok(Self::Weekly { from: (day, time), to: (last, end) })
            }
            (.., Some(from), Some(to)) if from < to => Ok(Self::Dated { from, to }),
            (.., Some(_), Some(_)) => Err("it ends before it begins"),
            _ => Err("one end is weekly and the other is a date"),
        }
    }

    /// Nothing when `now` is outside it; otherwise when it ends, if it does.
    pub fn end_of(&self, now: Timestamp, zone: &TimeZone) -> Option<Option<Timestamp>> {
        let (from, to) = match *self {
            Self::Until(end) => return end.is_none_or(|end| now < end).then_some(end),
            Self::Dated { from, to } => (from, to),
            Self::Weekly { from, to } => {
                let today = zone.to_datetime(now).date();
                let days = |count: i8| Span::new().days(count);
                let mut start =
                    today.checked_sub(days(today.weekday().since(from.0))).ok()?.to_datetime(from.1);
                if earliest(start, zone)? > now {
                    start = start.checked_sub(days(7)).ok()?;
                }
                let end = start.date().checked_add(days(to.0.since(from.0))).ok()?.to_datetime(to.1);
                (start, if end <= start { end.checked_add(days(7)).ok()? } else { end })
            }
        };
        // A time that the clock skips or shows twice is read so that the freeze is the longer.
        let end = zone.to_ambiguous_timestamp(to).later().ok()?;
        (earliest(from, zone)? <= now && now < end).then_some(Some(end))
    }
}

fn earliest(time: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    zone.to_ambiguous_timestamp(time).earlier().ok()
}

impl Freeze {
    pub fn names(&self, action: &Action) -> bool {
        self.actions.iter().any(|pattern| pattern.matches(action))
    }

    /// Reads and the door's own commands are never frozen, so a freeze can always be seen and ended.
    pub fn covers(&self, task: &Task) -> bool {
        let params = task.command().map_or(&[][..], |command| &command.params);
        task.class() != Class::Read
            && task.command().is_none_or(|command| command.builtin().is_none())
            && self.names(&task.stakes().action)
            && self.when.touches(params, &task.input())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    fn period(from: &str, to: &str) -> Result<Period, &'static str> {
        let [from, to] = [from, to].map(|text| Boundary::try_from(toml::Value::from(text)).unwrap());
        Period::between(from, to)
    }

    fn end(from: &str, to: &str, now: &str) -> Option<String> {
        let zone = TimeZone::get("Europe/Oslo").unwrap();
        period(from, to).unwrap().end_of(now.parse().unwrap(), &zone).map(|end| end.unwrap().to_string())
    }

    #[test]
    fn a_weekend_follows_the_wall_clock_across_a_change_of_daylight_saving() {
        let weekend = |now| end("Fri 15:00", "monday 6:00", now);
        assert_eq!(weekend("2027-03-26T13:59:59Z"), None);
        assert_eq!(weekend("2027-03-26T14:00:00Z").unwrap(), "2027-03-29T04:00:00Z");
        assert_eq!(weekend("2027-03-29T04:00:00Z"), None);
        assert_eq!(weekend("2027-10-29T13:00:00Z").unwrap(), "2027-11-01T05:00:00Z");
    }

    #[test]
    fn an_hour_that_comes_twice_is_frozen_both_times() {
        assert_eq!(end("Sun 02:30", "Sun 02:45", "2027-10-31T01:10:00Z").unwrap(), "2027-10-31T01:45:00Z");
    }

    #[test]
    fn a_last_day_is_frozen_to_its_end() {
        assert_eq!(end("2027-12-20", "2028-01-03", "2028-01-03T22:00:00Z").unwrap(), "2028-01-03T23:00:00Z");
        assert!(period("2028-01-03", "2027-12-20").is_err() && period("Fri 15:00", "2028-01-03").is_err());
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_weekly_freeze_and_its_opposite_leave_no_moment_free(
            (a, b) in (0..7usize, 0..7usize), (x, y) in (0..24, 0..24), second in 1_798_761_600..1_830_297_600i64,
        ) {
            prop_assume!((a, x) != (b, y));
            let (one, other) = (format!("{} {x}:30", WEEKDAYS[a]), format!("{} {y}:30", WEEKDAYS[b]));
            let now = Timestamp::from_second(second).unwrap().to_string();
            prop_assert!(end(&one, &other, &now).is_some() || end(&other, &one, &now).is_some());
        }
    }
}
