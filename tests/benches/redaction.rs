//! Redaction of large results, at two sizes so that growth shows.

use std::time::Instant;

use serde_json::Value;
use usher_core::common::redact::redact_json;

use crate::kubernetes::deployment;
use crate::measure::{Samples, figure, heading, row};

const MIB: usize = 1 << 20;

pub async fn run() {
    let repeated = |piece: &str, bytes: usize| Value::from(piece.repeat(bytes / piece.len()));
    let results: [(&str, &dyn Fn(usize) -> Value); 3] = [
        ("A list of deployments", &|bytes| {
            (0..bytes / deployment(0).to_string().len()).map(deployment).collect()
        }),
        ("A log", &|bytes| {
            repeated("level=info msg=\"token refreshed\" path=/v1/orders/1042 ms=12\n", bytes)
        }),
        ("Nothing but dashes", &|bytes| repeated("-", bytes)),
    ];
    heading(&["Result", "2 MiB, ms", "16 MiB, ms"]);
    for (name, result) in results {
        let [small, large] = [2 * MIB, 16 * MIB].map(|bytes| {
            let mut samples = Samples::default();
            for _ in 0..3 {
                let (mut result, start) = (result(bytes), Instant::now());
                redact_json(&mut result);
                samples.add_ms(start.elapsed());
            }
            figure(samples.median())
        });
        row!(name, small, large);
    }
}
