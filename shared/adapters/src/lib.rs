//! Everything that does I/O: the way in ([`ingest`]), the [`driver`] that every function runs,
//! and the store, queues, models, chat platforms and backends behind it.

pub mod backend;
pub mod chat;
pub mod config_files;
pub mod driver;
pub mod ingest;
pub mod job;
pub mod lambda;
pub mod model;
pub mod queue;
pub mod services;
pub mod store;
pub mod telemetry;
