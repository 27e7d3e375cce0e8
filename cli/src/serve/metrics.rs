//! The figures that CloudWatch gets from the functions, for Prometheus.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::http::header;
use axum::routing::{MethodRouter, get};
use heck::ToSnakeCase;
use prometheus::core::Collector;
use prometheus::{
    Counter, CounterVec, Histogram, HistogramOpts, Opts, PullingGauge, Registry, Result, TEXT_FORMAT,
    TextEncoder,
};
use strum::IntoEnumIterator;
use usher_adapters::ingest::Problem;
use usher_adapters::telemetry::Metrics;
use usher_core::log::Outcome;
use usher_eval::replay::Summary;

use crate::local::queue::LocalQueue;

const SECONDS: [f64; 12] = [0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0];
/// These show as zero from the start, or an alert on `increase` would miss the first event.
const COUNTERS: [&str; 11] = [
    "Requests",
    "ModelCalls",
    "InputTokens",
    "CachedTokens",
    "OutputTokens",
    "Reasks",
    "ModelErrors",
    "Vetoes",
    "Floors",
    "RebuffedClicks",
    "Undelivered",
];

enum Series {
    Count(Counter),
    Milliseconds(Histogram),
}

pub struct Prometheus {
    registry: Registry,
    outcomes: CounterVec,
    /// By the name in CloudWatch.
    series: Mutex<HashMap<String, Series>>,
}

impl Prometheus {
    pub fn new() -> Result<Self> {
        let outcomes = Opts::new("usher_outcomes_total", "Requests, by their outcome");
        let outcomes = CounterVec::new(outcomes, &["outcome"])?;
        let prometheus = Self { registry: Registry::new(), outcomes, series: Mutex::default() };
        prometheus.register(&prometheus.outcomes)?;
        let names = COUNTERS.into_iter().map(str::to_owned);
        let names = names.chain(Outcome::iter().map(|outcome| format!("Outcome{outcome:?}")));
        for name in names.chain(Summary::default().metrics().into_iter().map(|(name, _)| name)) {
            prometheus.record(&name, 0.0)?;
        }
        Ok(prometheus)
    }

    pub fn recorder(self: &Arc<Self>) -> Metrics {
        let prometheus = self.clone();
        Metrics::Recorder(Arc::new(move |name, value| {
            if let Err(error) = prometheus.record(name, value) {
                tracing::warn!(name, %error, "a metric could not be recorded");
            }
        }))
    }

    pub fn endpoint(&self, queue: Option<Arc<LocalQueue>>) -> Result<MethodRouter> {
        if let Some(queue) = queue {
            let count = Box::new(move || queue.backlog() as f64);
            self.register(&PullingGauge::new("usher_backlog_jobs", "Jobs that wait or are at work", count)?)?;
        }
        let registry = self.registry.clone();
        Ok(get(async move || {
            let text = TextEncoder::new().encode_to_string(&registry.gather());
            text.map(|text| ([(header::CONTENT_TYPE, TEXT_FORMAT)], text)).map_err(Problem::unavailable)
        }))
    }

    fn register<C: Collector + Clone + 'static>(&self, collector: &C) -> Result<C> {
        self.registry.register(Box::new(collector.clone())).map(|()| collector.clone())
    }

    fn record(&self, name: &str, value: f64) -> Result<()> {
        let mut series = self.series.lock().unwrap_or_else(PoisonError::into_inner);
        if !series.contains_key(name) {
            series.insert(name.to_owned(), self.new_series(name)?);
        }
        match &series[name] {
            Series::Count(counter) => counter.inc_by(value),
            Series::Milliseconds(histogram) => histogram.observe(value / 1000.0),
        }
        Ok(())
    }

    fn new_series(&self, name: &str) -> Result<Series> {
        let help = format!("The CloudWatch metric {name}");
        Ok(if let Some(outcome) = name.strip_prefix("Outcome") {
            Series::Count(self.outcomes.get_metric_with_label_values(&[outcome.to_snake_case()])?)
        } else if let Some(name) = name.strip_suffix("Ms") {
            let options = HistogramOpts::new(format!("usher_{}_seconds", name.to_snake_case()), help);
            Series::Milliseconds(self.register(&Histogram::with_opts(options.buckets(SECONDS.into()))?)?)
        } else {
            Series::Count(
                self.register(&Counter::new(format!("usher_{}_total", name.to_snake_case()), help)?)?,
            )
        })
    }
}
