//! A chart as data, and as sparklines. Its picture is drawn elsewhere, so that few functions carry a font.

mod points;
mod unit;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use points::Point;
pub use unit::{Scale, Unit};

use super::table::{Table, cell, one_line};
use super::{File, Part, Reply};
use crate::common::text::{bare, clip};
use crate::common::time::Zone;

/// More lines than these cannot be told apart by colour.
pub const MAX_CHART_SERIES: usize = 20;
const PICTURE_STEM: &str = "chart";
const MAX_LABEL_CHARS: usize = 200;
const SPARKLINE_LABEL_CHARS: usize = 40;
/// Where Prometheus keeps a metric's name among its labels.
const METRIC_NAME: &str = "__name__";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    pub unit: Unit,
    /// The reader's.
    pub zone: Zone,
    /// At least one has a value.
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub label: String,
    /// In order of time.
    pub points: Vec<Point>,
}

/// A series as a result has it.
pub struct Sampled {
    pub label: Value,
    pub points: Vec<Point>,
}

impl Series {
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter_map(|Point(_, value)| *value)
    }

    /// The least, the greatest and the last of its values, as people read them.
    pub fn summary(&self, unit: &Unit) -> [String; 3] {
        [self.values().reduce(f64::min), self.values().reduce(f64::max), self.values().last()]
            .map(|value| value.map_or_else(|| "-".into(), |value| unit.amount(value)))
    }
}

impl Chart {
    /// Nothing when no series has a value.
    pub fn new(title: &str, unit: Option<Unit>, zone: &Zone, mut all: Vec<Sampled>) -> Option<Self> {
        let peak = |series: &Sampled| {
            series.points.iter().filter_map(|Point(_, value)| value.map(f64::abs)).reduce(f64::max)
        };
        all.iter().find_map(peak)?;
        let shared = shared_labels(&all);
        if all.len() > MAX_CHART_SERIES {
            // The bits of numbers that are not negative sort as the numbers do.
            all.sort_by_cached_key(|series| std::cmp::Reverse(peak(series).map(f64::to_bits)));
            all.truncate(MAX_CHART_SERIES);
        }
        let unit_of = |series: &Sampled| Unit::of_metric(series.label[METRIC_NAME].as_str()?);
        let implied =
            unit_of(&all[0]).filter(|unit| all.iter().all(|other| unit_of(other).as_ref() == Some(unit)));
        let unit = unit.or(implied).unwrap_or_default();
        let series = |(Sampled { label, points }, number): (Sampled, usize)| Series {
            label: Some(clip(&one_line(&label_text(label, &shared)), MAX_LABEL_CHARS))
                .filter(|label| !label.is_empty())
                .unwrap_or_else(|| format!("series {number}")),
            points: points::prepared(points),
        };
        let title = clip(&one_line(title), MAX_LABEL_CHARS);
        Some(Self { title, unit, zone: zone.clone(), series: all.into_iter().zip(1..).map(series).collect() })
    }

    /// The times of the first and the last point, in Unix milliseconds.
    pub fn extent(&self) -> (i64, i64) {
        let times = || self.series.iter().flat_map(|series| &series.points).map(|Point(time, _)| *time);
        (times().min().unwrap_or_default(), times().max().unwrap_or_default())
    }

    /// A time as the reader's clock has it, in the notation of `strftime`.
    pub fn local_time(&self, millisecond: i64, format: &str) -> String {
        let time = Timestamp::from_millisecond(millisecond).unwrap_or_default();
        time.to_zoned_datetime(self.zone.time_zone()).strftime(format).to_string()
    }

    /// Such as `2027-01-02 09:00 to 10:00 Europe/Oslo`.
    pub fn period(&self) -> String {
        let (start, end) = self.extent();
        let is_one_day = self.local_time(start, "%F") == self.local_time(end, "%F");
        let end = self.local_time(end, if is_one_day { "%H:%M" } else { "%F %H:%M" });
        format!("{} to {end} {}", self.local_time(start, "%F %H:%M"), self.zone)
    }
}

/// The labels that all of several series have, which tell none from another.
fn shared_labels(all: &[Sampled]) -> Map<String, Value> {
    let mut shared = all[0].label.as_object().filter(|_| all.len() > 1).cloned().unwrap_or_default();
    shared.retain(|key, value| all.iter().all(|series| series.label.get(key) == Some(value)));
    shared
}

fn label_text(mut label: Value, shared: &Map<String, Value>) -> String {
    let Some(labels) = label.as_object_mut() else { return cell(&label) };
    labels.retain(|key, _| !shared.contains_key(key));
    let name = labels.shift_remove(METRIC_NAME).map(|name| bare(&name)).unwrap_or_default();
    format!("{name} {}", cell(&label)).trim().to_owned()
}

/// At most `max` characters. The middle goes, since names of one family differ at their ends.
pub fn abridged(label: &str, max: usize) -> String {
    let characters: Vec<_> = label.chars().collect();
    if characters.len() <= max {
        return label.to_owned();
    }
    let (head, tail) = (max / 3, max.saturating_sub(max / 3 + 1));
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}

/// A row for each series. Its sparkline runs from its own least value to its greatest.
impl std::fmt::Display for Chart {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let extent = self.extent();
        let row = |series: &Series| {
            let (label, sparkline) =
                (abridged(&series.label, SPARKLINE_LABEL_CHARS), points::sparkline(series, extent));
            [label].into_iter().chain(series.summary(&self.unit)).chain([sparkline]).collect()
        };
        let headings = ["SERIES", "MIN", "MAX", "LAST", ""].map(String::from).into();
        Table { headings, rows: self.series.iter().map(row).collect() }.fmt(f)
    }
}

impl Reply {
    /// The chart that is still to be drawn. A reply has one file, so any further chart stays sparklines.
    pub fn undrawn_chart(&self) -> Option<&Chart> {
        self.parts.iter().filter(|_| self.file.is_none()).find_map(|part| match part {
            Part::Chart(chart) => Some(chart),
            _ => None,
        })
    }

    pub fn with_picture(self, png: Vec<u8>) -> Self {
        Self { file: Some(File::bytes(PICTURE_STEM, "image/png", png)), ..self }
    }

    /// In place of the picture, where that could not be sent.
    pub fn sparklines(&self) -> Self {
        let charts = self.parts.iter().filter(|part| matches!(part, Part::Chart(_)));
        Self { parts: charts.take(1).cloned().collect(), ..Self::default() }
    }

    /// For a surface that shows pictures: the reply without the sparklines of the chart that was drawn.
    pub fn beside_picture(&self) -> Self {
        let is_drawn = self.file.as_ref().is_some_and(|file| file.name.starts_with(PICTURE_STEM));
        let drawn = self.parts.iter().position(|part| is_drawn && matches!(part, Part::Chart(_)));
        let others = self.parts.iter().enumerate().filter(|(at, _)| Some(*at) != drawn);
        Self {
            parts: others.map(|(_, part)| part.clone()).collect(),
            buttons: self.buttons.clone(),
            file: self.file.clone(),
        }
    }
}
