//! The points of a series: where its line breaks, and which are kept of too many.

use serde::{Deserialize, Serialize};

use super::Series;

/// About one for each column of the picture's pixels.
const MAX_POINTS: usize = 1_200;
const SPARKLINE_WIDTH: usize = 32;
const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A time in Unix milliseconds, and its value. A point without a value breaks the line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point(pub i64, pub Option<f64>);

pub fn prepared(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by_key(|Point(time, _)| *time);
    thinned(with_gaps(points))
}

/// Prometheus leaves out the samples that it lacks, and a line across them would claim values.
fn with_gaps(points: Vec<Point>) -> Vec<Point> {
    let mut steps: Vec<_> =
        points.windows(2).map(|pair| pair[1].0 - pair[0].0).filter(|step| *step > 0).collect();
    steps.sort_unstable();
    let Some(&usual) = steps.get(steps.len().saturating_sub(1) / 2) else { return points };
    // Readings at odd times have no step to miss.
    if steps.iter().filter(|step| (**step - usual).abs() <= usual / 10).count() * 2 <= steps.len() {
        return points;
    }
    let mut marked = Vec::with_capacity(points.len());
    for point in points {
        let missed = marked.last().map(|Point(last, _)| last + usual).filter(|due| point.0 > due + usual / 2);
        marked.extend(missed.map(|due| Point(due, None)).into_iter().chain([point]));
    }
    marked
}

/// Of each stretch it keeps the lowest, the highest and a break, so that no spike or outage is lost.
fn thinned(points: Vec<Point>) -> Vec<Point> {
    if points.len() <= MAX_POINTS {
        return points;
    }
    let last_value = points.iter().rposition(|Point(_, value)| value.is_some());
    let mut kept: Vec<_> = [0, points.len() - 1].into_iter().chain(last_value).collect();
    let positions: Vec<_> = (0..points.len()).collect();
    for stretch in positions.chunks(points.len().div_ceil(MAX_POINTS / 3 - 1)) {
        let valued = || stretch.iter().filter_map(|at| Some((*at, points[*at].1?)));
        let extremes =
            [valued().min_by(|a, b| a.1.total_cmp(&b.1)), valued().max_by(|a, b| a.1.total_cmp(&b.1))];
        kept.extend(extremes.into_iter().flatten().map(|(at, _)| at));
        kept.extend(stretch.iter().find(|at| points[**at].1.is_none()));
    }
    kept.sort_unstable();
    kept.dedup();
    kept.into_iter().map(|at| points[at]).collect()
}

/// Each character shows the most unusual value of its time, and a space shows that there was none.
pub fn sparkline(series: &Series, (start, end): (i64, i64)) -> String {
    let (Some(least), Some(most)) = (series.values().reduce(f64::min), series.values().reduce(f64::max))
    else {
        return String::new();
    };
    // Halved, so that the difference of two huge values is still finite.
    let height = |value: f64| {
        if most > least { (value / 2.0 - least / 2.0) / (most / 2.0 - least / 2.0) } else { 0.0 }
    };
    let mean = series.values().map(height).sum::<f64>() / series.values().count() as f64;
    let column = |time: i64| ((time - start) * SPARKLINE_WIDTH as i64 / (end - start + 1)) as usize;
    let mut columns = [None::<f64>; SPARKLINE_WIDTH];
    for (at, Point(time, value)) in series.points.iter().enumerate() {
        let Some(height) = value.map(height) else { continue };
        let until = series.points.get(at + 1).map_or(0, |Point(next, _)| column(*next));
        for shown in &mut columns[column(*time)..until.max(column(*time) + 1)] {
            *shown = shown.filter(|shown| (shown - mean).abs() >= (height - mean).abs()).or(Some(height));
        }
    }
    let level = |height: f64| LEVELS[((height * LEVELS.len() as f64) as usize).min(LEVELS.len() - 1)];
    columns.iter().map(|height| height.map_or(' ', level)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn breaks(times: &[i64]) -> Vec<i64> {
        let points = prepared(times.iter().map(|time| Point(*time, Some(1.0))).collect());
        points.iter().filter(|point| point.1.is_none()).map(|point| point.0).collect()
    }

    #[test]
    fn a_missed_sample_breaks_the_line_and_an_odd_time_does_not() {
        assert_eq!(breaks(&[400, 0, 100, 200, 500, 601]), [300]);
        assert_eq!(breaks(&[0, 10, 50, 300, 320, 900]), [0; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn thinning_keeps_the_extremes_and_the_last_value(
            values in prop::collection::vec(prop::option::weighted(0.99, prop::num::f64::NORMAL), 1..5_000),
        ) {
            let points: Vec<_> = values.iter().zip(0..).map(|(value, time)| Point(time, *value)).collect();
            let [whole, thin] = [points.clone(), prepared(points)].map(|points| Series { label: String::new(), points });
            let facts = |series: &Series| (series.values().reduce(f64::min), series.values().reduce(f64::max), series.values().last());
            prop_assert_eq!(facts(&thin), facts(&whole));
            prop_assert!(thin.points.len() <= MAX_POINTS);
            prop_assert!(sparkline(&thin, (0, values.len() as i64 - 1)).chars().count() <= SPARKLINE_WIDTH);
        }
    }
}
