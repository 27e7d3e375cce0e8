//! Durations as people write them in the configuration.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub(crate) fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = crate::common::text::bare(&serde_json::Value::deserialize(deserializer)?);
    match humantime::parse_duration(&text) {
        Ok(duration) if !duration.is_zero() && duration <= LONGEST => Ok(duration),
        _ => Err(D::Error::custom(format!(
            "`{text}` is not a duration above zero and within a century; write one such as \"30s\", \"10m\" or \"400d\""
        ))),
    }
}

pub(crate) fn optional_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    duration(deserializer).map(Some)
}
