//! The same stages as on AWS, in one process, over a channel that carries the same JSON.

pub mod chat;
pub mod database;
mod runner;
mod server;
mod worker;

pub use runner::{Runner, Wiring};
pub use server::{Server, stop_signal};
