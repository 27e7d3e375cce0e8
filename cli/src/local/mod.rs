//! The same stages as on AWS, in one process, with a store and a queue in the data folder.

pub mod chat;
pub mod chores;
pub mod database;
mod processes;
pub mod queue;
mod runner;
mod server;
pub mod socket_mode;
mod worker;

pub use runner::{Runner, Wiring, Workers};
pub use server::{Server, stop_signal};
