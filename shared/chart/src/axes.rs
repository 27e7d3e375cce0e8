//! Where an axis has its ticks, and what they say.

use std::ops::Range;

use jiff::Timestamp;
use usher_core::reply::chart::{Chart, Scale, Series};

const SECOND: i64 = 1_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MAX_TIME_TICKS: i64 = 8;
const MAX_VALUE_TICKS: f64 = 6.0;

/// Steps that a clock shows as round.
#[rustfmt::skip]
const TIME_STEPS: &[i64] = &[
    SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 15 * SECOND, 30 * SECOND,
    MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
    HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY,
];

pub struct Axis {
    pub range: Range<f64>,
    pub ticks: Vec<(f64, String)>,
}

/// In Unix milliseconds, with ticks at round times of the reader's clock.
pub fn of_time(chart: &Chart) -> Axis {
    let (start, end) = match chart.extent() {
        (start, end) if end - start < SECOND => (start - MINUTE, end + MINUTE),
        extent => extent,
    };
    let least = (end - start) / MAX_TIME_TICKS;
    let step = TIME_STEPS.iter().copied().find(|step| *step >= least).unwrap_or((least / DAY + 1) * DAY);
    let zone = chart.zone.time_zone();
    let offset = |time| {
        Timestamp::from_millisecond(time).map_or(0, |time| i64::from(zone.to_offset(time).seconds()) * SECOND)
    };
    let first = start - (start + offset(start)).rem_euclid(step.min(DAY));
    // When the clocks change, a long step stays on its hour.
    let on_the_clock = |time| if step > HOUR { time + offset(start) - offset(time) } else { time };
    let format = |time| match step {
        _ if end - start > 300 * DAY => "%F",
        DAY.. => "%b %-d",
        _ if chart.local_time(time, "%T") == "00:00:00" => "%b %-d",
        MINUTE.. => "%H:%M",
        _ => "%T",
    };
    let times = (0..=MAX_TIME_TICKS + 2).map(|count| on_the_clock(first + count * step));
    let ticks = times.filter(|time| (start..=end).contains(time));
    Axis {
        range: start as f64..end as f64,
        ticks: ticks.map(|time| (time as f64, chart.local_time(time, format(time)))).collect(),
    }
}

/// In units of the size that it returns too.
pub fn of_values(chart: &Chart) -> (Axis, f64) {
    let values = || chart.series.iter().flat_map(Series::values);
    let Scale { size, suffix } = chart.unit.scale(values().map(f64::abs).fold(0.0, f64::max));
    let [mut least, mut most] = [f64::min, f64::max].map(|pick| values().reduce(pick).unwrap_or(0.0) / size);
    // The axis takes in zero, unless that would flatten the lines.
    let spread = most - least;
    if spread <= most.abs() * 1e-9 || spread >= least.abs().min(most.abs()) {
        (least, most) = (least.min(0.0), most.max(0.0));
    }
    if most - least < 1e-15 {
        most = least + 1.0;
    }
    let rough = (most - least) / MAX_VALUE_TICKS;
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|digit| digit * power)
        .into_iter()
        .find(|step| *step >= rough)
        .unwrap_or(10.0 * power);
    let (first, last) = ((least / step).floor() as i64, (most / step).ceil() as i64);
    let decimals = (-step.log10()).ceil().max(0.0) as usize;
    let tick = |count: i64| (count as f64 * step, format!("{:.decimals$}{suffix}", count as f64 * step));
    // The margin keeps a line at the least or the greatest value off the frame.
    let range = (first as f64 - 0.1) * step..(last as f64 + 0.1) * step;
    (Axis { range, ticks: (first..=last).map(tick).collect() }, size)
}
