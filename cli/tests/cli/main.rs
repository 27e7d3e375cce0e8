//! The `usher` binary, run as people run it.

mod check;
mod demo;
mod doctor;
mod dry_run;
mod eval;
mod folder;
mod import;
mod include;
mod local;
mod plans;
mod playground;
mod process;
mod remote;
mod restart;
mod serve;
mod upgrade;
