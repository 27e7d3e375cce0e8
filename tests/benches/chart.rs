//! A chart of 20 series of 1,000 points, from a parsed result to the bytes of its PNG.

use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use usher_core::catalogue::ChartLayout;
use usher_core::catalogue::template::Scope;
use usher_core::common::time::Zone;
use usher_core::reply::layout;

use crate::measure::{Samples, figure, heading, row};

const SERIES: usize = 20;
const POINTS: usize = 1_000;
const ROUNDS: usize = 30;

/// Each value keeps `memory` of the one before. At zero the lines fill the plot, which costs most.
pub fn matrix(series_count: usize, memory: f64) -> Value {
    let mut random = StdRng::seed_from_u64(7);
    let series = |number| {
        let mut value = 0.0;
        let sample = |at| {
            value = memory * value + random.random::<f64>();
            json!([1_798_880_400 + at * 15, value.to_string()])
        };
        json!({"metric": {"pod": format!("api-{number}")}, "values": (0..POINTS).map(sample).collect::<Value>()})
    };
    json!({"data": {"result": (0..series_count).map(series).collect::<Value>()}})
}

pub async fn run() {
    let keys = json!({"each": "result.data.result", "label": "item.metric", "points": "item['values']"});
    let keys: ChartLayout = serde_json::from_value(keys).unwrap();
    heading(&["Data", "Median, ms", "Of which drawing, ms", "PNG, KiB"]);
    for (name, result) in [("drifting", matrix(SERIES, 0.98)), ("white noise", matrix(SERIES, 0.0))] {
        let (mut whole, mut drawing, mut bytes) = (Samples::default(), Samples::default(), 0);
        for _ in 0..ROUNDS {
            let start = Instant::now();
            let scope = Scope::default().with("result", &result);
            let reply = layout::chart(&keys, &scope, name, &Zone::default()).unwrap();
            let laid_out = Instant::now();
            bytes = usher_chart::png(reply.undrawn_chart().unwrap()).unwrap().len();
            drawing.add_ms(laid_out.elapsed());
            whole.add_ms(start.elapsed());
        }
        row!(name, figure(whole.median()), figure(drawing.median()), bytes / 1024);
    }
}
