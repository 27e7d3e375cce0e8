//! JSON logs, and metrics in CloudWatch's embedded format.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use usher_core::log::Entry;
use usher_core::model::{Fault, Purpose};

pub const NAMESPACE: &str = "Usher";

/// `USHER_LOG` sets the level of the door's own lines. Libraries stay at warnings whatever it
/// says, because their debug lines hold headers and bodies.
pub fn log_to_stderr(default_level: &str) {
    let levels = std::env::var("USHER_LOG").into_iter().chain([default_level.to_owned()]);
    let level =
        levels.filter(|it| !it.is_empty()).find_map(|it| it.parse().ok()).unwrap_or(LevelFilter::WARN);
    // The MCP library logs a server's address and answers, which may hold a secret; the door reports them itself,
    // as it does a certificate that is refused.
    let filter = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_targets(["rmcp", "rustls_platform_verifier"].map(|library| (library, LevelFilter::OFF)))
        .with_target("usher", level);
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false);
    let _ = tracing_subscriber::registry().with(lines.with_writer(std::io::stderr)).with(filter).try_init();
}

/// Takes one value of the metric with this name.
pub type Recorder = Arc<dyn Fn(&str, f64) + Send + Sync>;

/// Where metrics go.
#[derive(Clone, Default)]
pub enum Metrics {
    #[default]
    Off,
    /// Printed for CloudWatch, under the name of a stack.
    CloudWatch(String),
    Recorder(Recorder),
}

impl Metrics {
    /// A name that ends in `Ms` is in milliseconds; the rest are counts.
    pub fn emit(&self, values: impl IntoIterator<Item = (String, f64)>) {
        match self {
            Self::Off => {}
            Self::CloudWatch(stack) => {
                cloudwatch_line(stack, values).iter().for_each(|line| println!("{line}"))
            }
            Self::Recorder(record) => values.into_iter().for_each(|(name, value)| record(&name, value)),
        }
    }
}

fn cloudwatch_line(stack: &str, values: impl IntoIterator<Item = (String, f64)>) -> Option<Value> {
    let mut line = Map::new();
    for (name, value) in values {
        line.entry(name).or_insert_with(|| json!([])).as_array_mut()?.push(value.into());
    }
    let unit = |name: &str| if name.ends_with("Ms") { "Milliseconds" } else { "Count" };
    let names: Vec<_> = line.keys().map(|name| json!({"Name": name, "Unit": unit(name)})).collect();
    let directive = json!({"Namespace": NAMESPACE, "Dimensions": [["Stack"]], "Metrics": names});
    line.insert("Stack".into(), stack.into());
    line.insert(
        "_aws".into(),
        json!({"Timestamp": Timestamp::now().as_millisecond(), "CloudWatchMetrics": [directive]}),
    );
    (!names.is_empty()).then(|| line.into())
}

/// What a stored entry adds to the metrics.
pub fn measures(entry: &Entry) -> Vec<(String, f64)> {
    let one = |name: &str| (name.to_owned(), 1.0);
    match entry {
        Entry::Request { .. } => vec![one("Requests")],
        Entry::Attempt(attempt) => {
            let mut measures = vec![
                one("ModelCalls"),
                ("InputTokens".into(), attempt.usage.input.into()),
                ("CachedTokens".into(), attempt.usage.cached.into()),
                ("OutputTokens".into(), attempt.usage.output.into()),
                ("ModelLatencyMs".into(), attempt.latency_ms as f64),
            ];
            measures.extend(match &attempt.fault {
                Some(Fault::Violation(_)) if attempt.caller != Purpose::Agent => Some(one("Reasks")),
                Some(Fault::Trouble(_)) => Some(one("ModelErrors")),
                _ => None,
            });
            measures
        }
        Entry::Verdict(verdict) if !verdict.agrees => vec![one("Vetoes")],
        Entry::Fallback { .. } => vec![one("Floors")],
        Entry::Ended(ending) => vec![one(&format!("Outcome{:?}", ending.outcome))],
        Entry::ClickRejected { .. } => vec![one("RebuffedClicks")],
        Entry::Undelivered { .. } => vec![one("Undelivered")],
        Entry::Verdict(_)
        | Entry::Lookup(_)
        | Entry::Decision(_)
        | Entry::Spent { .. }
        | Entry::Revised { .. }
        | Entry::Started(_) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_declares_each_metric_that_it_holds() {
        let line = cloudwatch_line(
            "door",
            [("Vetoes".into(), 1.0), ("LatencyMs".into(), 7.0), ("Vetoes".into(), 1.0)],
        )
        .unwrap();
        let declared =
            json!([{"Name": "Vetoes", "Unit": "Count"}, {"Name": "LatencyMs", "Unit": "Milliseconds"}]);
        assert_eq!(line["_aws"]["CloudWatchMetrics"][0]["Metrics"], declared);
        assert_eq!((&line["Vetoes"], &line["Stack"]), (&json!([1.0, 1.0]), &json!("door")));
        assert_eq!(cloudwatch_line("door", []), None);
    }
}
