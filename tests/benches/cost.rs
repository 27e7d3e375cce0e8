//! What one request uses on AWS, and what a million would cost.

use std::time::Duration;

use serde_json::Value;
use usher::local::database::Embedded;
use usher_tests::{ANA, Team};

use crate::inputs::{LINE, SENTENCE, USUAL_COMMANDS, WRITE};
use crate::measure::{heading, row};
use crate::outside::{Outside, setup};
use crate::project::mention;

/// List prices in us-east-1, in dollars a million.
const WRITE_UNIT: f64 = 0.625;
const READ_UNIT: f64 = 0.125;
const QUEUE_CALL: f64 = 0.40;
const INVOCATION: f64 = 0.20;
const GB_SECOND: f64 = 16.6667;
/// A send, a receive and a delete.
const QUEUE_CALLS_A_JOB: f64 = 3.0;
/// Assumed, since on AWS a function mostly waits: ingest and execute at 512 MB, and the others at 256.
const INGEST_GB_SECONDS: f64 = 0.5 * 0.03;
const EXECUTE_GB_SECONDS: f64 = 0.5 * 0.3;
const JOB_GB_SECONDS: f64 = 0.25 * 0.3;
const MODEL_CALL_GB_SECONDS: f64 = 0.25 * 1.0;

pub async fn run() {
    let outside = Outside::start(Duration::ZERO).await;
    let (mut team, meter) =
        (setup(&outside.url, USUAL_COMMANDS).start().await, Embedded::in_memory().unwrap());
    units(&team, &meter);
    heading(&["Request", "Invocations", "Store calls", "Write units", "Read units", "Dollars a million"]);
    let mut offer = None;
    for (name, text) in
        [("Sentence", SENTENCE), ("Typed line", LINE), ("Offer of a typed write", WRITE), ("Its click", "")]
    {
        team.post(offer.map_or_else(|| team.request(mention(text)), |offer| team.press(ANA, &offer, "Run")))
            .await;
        let mut jobs = 0.0;
        while team.step().await.is_some() {
            jobs += 1.0;
        }
        offer = Some(team.heard()).filter(|shown| !shown.buttons.is_empty());
        let (calls, written, read) = units(&team, &meter);
        let time = INGEST_GB_SECONDS
            + EXECUTE_GB_SECONDS
            + (jobs - 1.0) * JOB_GB_SECONDS
            + outside.model_calls() as f64 * MODEL_CALL_GB_SECONDS;
        let lambda = (1.0 + jobs) * INVOCATION + time * GB_SECOND;
        let dollars =
            written * WRITE_UNIT + read * READ_UNIT + jobs * QUEUE_CALLS_A_JOB * QUEUE_CALL + lambda;
        row!(name, 1.0 + jobs, calls, written, read, format!("{dollars:.0}"));
    }
}

/// Makes the door's latest store calls again, on a second store that is asked what they consume.
fn units(team: &Team, meter: &Embedded) -> (usize, f64, f64) {
    let (calls, mut written, mut read) = (team.store.take(), 0.0, 0.0);
    for call in &calls {
        let mut request: Value = serde_json::from_str(&call.request).unwrap();
        request["ReturnConsumedCapacity"] = "TOTAL".into();
        let (status, response) = meter.answer(&call.operation, request.to_string().as_bytes());
        assert_eq!(status, 200, "{response}");
        let consumed = serde_json::from_str::<Value>(&response).unwrap()["ConsumedCapacity"].take();
        let tables = consumed.as_array().cloned().unwrap_or(vec![consumed]);
        let units: f64 = tables.iter().filter_map(|table| table["CapacityUnits"].as_f64()).sum();
        let is_read = call.operation == "Query" || call.operation.contains("Get");
        *(if is_read { &mut read } else { &mut written }) += units;
    }
    (calls.len(), written, read)
}
