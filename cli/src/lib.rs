//! The `usher` command, and the runner that is the whole door in one process.

mod certificates;
pub mod commands;
pub mod local;
pub mod output;
pub mod playground;
pub mod project;
pub mod serve;
pub mod stack;
pub mod starter;
