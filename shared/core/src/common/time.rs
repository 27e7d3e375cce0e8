//! Times, durations and time zones, as people and backends write them.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A duration that is not negative: `90s`, `1h30m`, `2 days`, or ISO 8601's `PT1H`.
pub fn parse_duration(text: &str) -> Option<Span> {
    // jiff also reads `01:30:00` and `2h ago`, which say something else in a request.
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric()) && !text.contains(':');
    text.to_lowercase().parse().ok().filter(|span: &Span| is_plain && !span.is_negative())
}

/// Such as `1h30m`.
pub fn compact(span: Span) -> String {
    span.to_friendly().replace(' ', "")
}

/// A time as a service sends it: RFC 3339, a date (which starts at midnight UTC), or Unix time.
pub fn read_time(value: &Value) -> Option<Timestamp> {
    // As seconds this is the year 5138, and as milliseconds 1973. A larger number is milliseconds.
    const LAST_UNIX_SECOND: f64 = 1e11;
    let unix = value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|unix| unix.is_finite());
    if let Some(unix) = unix {
        let milliseconds = if unix.abs() > LAST_UNIX_SECOND { unix } else { unix * 1e3 };
        return Timestamp::from_millisecond(milliseconds.round() as i64).ok();
    }
    let text = value.as_str()?;
    let date = || text.parse::<Date>().ok().filter(|date| date.to_string() == text);
    text.parse().ok().or_else(|| format!("{}T00:00:00Z", date()?).parse().ok())
}

/// RFC 3339 in UTC, to the second.
pub fn rfc3339(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// A time zone of the IANA database, which is built in because Lambda has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(String);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a time zone; write its IANA name, such as \"Europe/Oslo\" or \"UTC\"")]
pub struct UnknownZone(String);

impl TryFrom<String> for Zone {
    type Error = UnknownZone;

    fn try_from(name: String) -> Result<Self, UnknownZone> {
        let known = TimeZone::get(&name).ok().and_then(|zone| zone.iana_name().map(str::to_owned));
        known.map(Self).ok_or(UnknownZone(name))
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self("UTC".into())
    }
}

impl std::fmt::Display for Zone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Zone {
    pub fn time_zone(&self) -> TimeZone {
        TimeZone::get(&self.0).unwrap_or(TimeZone::UTC)
    }

    /// Such as `Saturday 2027-01-02 15:04 Europe/Oslo (UTC+01:00)`.
    pub fn describe(&self, time: Timestamp) -> String {
        let local = time.to_zoned_datetime(self.time_zone());
        let clock = local.strftime(if time.as_second() % 60 == 0 { "%A %F %H:%M" } else { "%A %F %T" });
        if *self == Self::default() {
            return format!("{clock} UTC");
        }
        format!("{clock} {self} (UTC{})", local.strftime("%:z"))
    }
}

/// A moment, with the zone of the person whom it concerns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LocalTime {
    pub at: Timestamp,
    pub zone: Zone,
}

impl LocalTime {
    /// As [`Zone::describe`], to the minute.
    pub fn to_the_minute(&self) -> String {
        let minute = Timestamp::from_second(self.at.as_second().div_euclid(60) * 60);
        self.zone.describe(minute.unwrap_or(self.at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_described_with_the_offset_of_its_own_date() {
        let oslo = Zone::try_from("europe/oslo".to_owned()).unwrap();
        let describe = |zone: &Zone, time: &str| zone.describe(time.parse().unwrap());
        assert_eq!(
            describe(&oslo, "2027-01-02T23:30:00Z"),
            "Sunday 2027-01-03 00:30 Europe/Oslo (UTC+01:00)"
        );
        assert_eq!(
            describe(&oslo, "2027-07-02T10:00:05Z"),
            "Friday 2027-07-02 12:00:05 Europe/Oslo (UTC+02:00)"
        );
        assert_eq!(describe(&Zone::default(), "2027-01-02T09:00:00Z"), "Saturday 2027-01-02 09:00 UTC");
        assert!(Zone::try_from("Oslo".to_owned()).is_err());
    }

    #[test]
    fn a_duration_has_units_and_no_sign() {
        for text in ["90s", "45m", "2H", "1d", "1w", "1h30m", "1.5h", "2 hours", "PT1H", "P1M", "0s"] {
            assert!(parse_duration(text).is_some(), "{text}");
        }
        for text in ["", "90", "-2h", "+2h", "2h ago", "01:30:00", "soon", "h", "99999999999999999999d"] {
            assert!(parse_duration(text).is_none(), "{text}");
        }
    }
}
