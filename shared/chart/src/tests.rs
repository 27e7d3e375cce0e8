use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use usher_core::reply::chart::{Chart, Point, Sampled, Unit};

use super::{COLOURS, PLOT_HEIGHT, TITLE_HEIGHT, WIDTH, axes};

fn chart(zone: &str, unit: Unit, points: Vec<Point>) -> Option<Chart> {
    let series = vec![Sampled { label: json!("a"), points }];
    Chart::new("title", Some(unit), &zone.to_owned().try_into().unwrap(), series)
}

fn between(zone: &str, start: &str, end: &str) -> Vec<String> {
    let point = |time: &str| Point(time.parse::<Timestamp>().unwrap().as_millisecond(), Some(1.0));
    let ticks = axes::of_time(&chart(zone, Unit::Number, vec![point(start), point(end)]).unwrap()).ticks;
    ticks.into_iter().map(|(_, label)| label).collect()
}

#[test]
fn ticks_are_round_on_the_readers_clock() {
    assert_eq!(
        between("Asia/Kathmandu", "2027-01-02T16:00Z", "2027-01-02T21:00Z"),
        ["22:00", "23:00", "Jan 3", "01:00", "02:00"]
    );
    let over_the_change = between("Europe/Oslo", "2027-03-27T10:00Z", "2027-03-28T17:00Z");
    assert_eq!(over_the_change, ["12:00", "18:00", "Mar 28", "06:00", "12:00", "18:00"]);
}

#[test]
fn the_value_axis_has_round_amounts_with_their_unit() {
    let labels = |unit, values: [f64; 2]| {
        let points = values.iter().zip(0..).map(|(value, time)| Point(time, Some(*value))).collect();
        let (axis, _) = axes::of_values(&chart("UTC", unit, points).unwrap());
        axis.ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(labels(Unit::Bytes, [1e6, 7e6]), "0 MiB, 2 MiB, 4 MiB, 6 MiB, 8 MiB");
    assert_eq!(labels(Unit::named("%"), [99.52, 99.88]), "99.5%, 99.6%, 99.7%, 99.8%, 99.9%");
}

#[test]
fn a_gap_in_the_data_is_a_gap_in_the_line() {
    let points =
        (0..=100).filter(|minute| !(40..60).contains(minute)).map(|minute| Point(minute * 60_000, Some(1.0)));
    let file = super::png(&chart("UTC", Unit::Number, points.collect()).unwrap()).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let has_line = |x: i32| {
        let pixel = |y: i32| &pixels[((y * WIDTH + x) * 3) as usize..][..3];
        (TITLE_HEIGHT..TITLE_HEIGHT + PLOT_HEIGHT).any(|y| pixel(y) == &COLOURS[0].to_be_bytes()[1..])
    };
    assert_eq!([WIDTH / 4, WIDTH / 2, WIDTH * 3 / 4].map(has_line), [true, false, true]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_points_lie_on_axes_with_a_few_ticks(
        points in prop::collection::vec((-1i64 << 47..1 << 47, prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL | prop::num::f64::ZERO | prop::num::f64::POSITIVE | prop::num::f64::NEGATIVE), 1..4),
        unit in prop::sample::select(vec![Unit::Number, Unit::Bytes, Unit::Seconds]),
    ) {
        let chart = chart("Europe/Oslo", unit, points.iter().map(|(time, value)| Point(*time, Some(*value))).collect()).unwrap();
        let (times, (values, size)) = (axes::of_time(&chart), axes::of_values(&chart));
        prop_assert!((1..=10).contains(&times.ticks.len()) && (2..=9).contains(&values.ticks.len()));
        prop_assert!(points.iter().all(|(_, value)| values.range.contains(&(value / size))));
    }
}
