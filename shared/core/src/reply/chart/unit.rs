//! Amounts as people read them: `1.5 GiB`, `250 ms`, `12k`.

use serde::{Deserialize, Serialize};

use super::one_line;
use crate::common::text::clip;

const MAX_UNIT_CHARS: usize = 12;
const KIB: f64 = 1024.0;
const BYTES: &[(f64, &str)] = &[
    (1.0, " B"),
    (KIB, " KiB"),
    (KIB * KIB, " MiB"),
    (KIB * KIB * KIB, " GiB"),
    (KIB * KIB * KIB * KIB, " TiB"),
];
const SECONDS: &[(f64, &str)] =
    &[(1e-6, " µs"), (1e-3, " ms"), (1.0, " s"), (60.0, " min"), (3_600.0, " h"), (86_400.0, " d")];
const NUMBERS: &[(f64, &str)] = &[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Number,
    Bytes,
    Seconds,
    /// Written after the number, as `%` or `req/s`.
    Other(String),
}

/// Amounts are divided by `size`, and written with `suffix`.
pub struct Scale {
    pub size: f64,
    pub suffix: String,
}

impl Unit {
    pub fn named(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "bytes" => Self::Bytes,
            "seconds" => Self::Seconds,
            _ => Self::Other(clip(&one_line(name), MAX_UNIT_CHARS)),
        }
    }

    /// By convention, a Prometheus metric's name ends with its unit.
    pub fn of_metric(name: &str) -> Option<Self> {
        let mut words = name.trim_end_matches("_total").rsplit('_');
        match (words.next()?, words.next()?) {
            ("bytes", _) => Some(Self::Bytes),
            ("seconds", "time" | "timestamp") => None,
            ("seconds", _) => Some(Self::Seconds),
            _ => None,
        }
    }

    /// The scale that suits amounts up to `largest`.
    pub fn scale(&self, largest: f64) -> Scale {
        let scales = match self {
            Self::Bytes => BYTES,
            Self::Seconds => SECONDS,
            Self::Number | Self::Other(_) => NUMBERS,
        };
        let largest = if largest.is_normal() { largest.abs() } else { 1.0 };
        let (mut size, suffix) = *scales.iter().rfind(|(size, _)| largest >= *size).unwrap_or(&scales[0]);
        let mut suffix = suffix.to_owned();
        if !(1e-4..1e6).contains(&(largest / size)) {
            let exponent = (largest / size).log10().floor();
            (size, suffix) = (size * 10f64.powf(exponent), format!("e{exponent}{suffix}"));
        }
        if let Self::Other(name) = self {
            suffix.extend([if name == "%" { "" } else { " " }, name]);
        }
        Scale { size, suffix }
    }

    /// To three significant digits, or all before the point.
    pub fn amount(&self, value: f64) -> String {
        let Scale { size, suffix } = self.scale(value);
        let decimals = (2.0 - (value / size).abs().log10().floor()).clamp(0.0, 6.0) as usize;
        let digits = format!("{:.decimals$}", value / size);
        let digits = if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
        format!("{digits}{suffix}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_takes_the_scale_that_suits_it() {
        for (unit, value, expected) in [
            (Unit::Number, 0.0, "0"),
            (Unit::Number, 100.0, "100"),
            (Unit::Number, -12_345.0, "-12.3k"),
            (Unit::Number, 0.001_234, "0.00123"),
            (Unit::Number, 2.5e-9, "2.5e-9"),
            (Unit::Number, 1.5e300, "1.5e288T"),
            (Unit::Bytes, 1.5 * KIB * KIB, "1.5 MiB"),
            (Unit::Seconds, 0.25, "250 ms"),
            (Unit::Seconds, 0.0, "0 s"),
            (Unit::named("%"), 99.5, "99.5%"),
            (Unit::named("req/s"), 1_200.0, "1.2k req/s"),
        ] {
            assert_eq!(unit.amount(value), expected);
        }
    }
}
