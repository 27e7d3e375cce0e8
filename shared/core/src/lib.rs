//! The rules of the door, free of I/O.
//!
//! A surface hands in a [`request`]. [`decide`] asks a [`model`] which command of the [`catalogue`]
//! it means. [`execute`] runs, offers or refuses that command, [`reply`] words the outcome, and the
//! [`log`] keeps all of it.
//!
//! No two modules depend on each other. Each may use only those before it in this order: [`common`],
//! [`request`], [`catalogue`], [`config`], [`model`], [`log`], [`decide`], [`reply`], [`execute`].

pub mod catalogue;
pub mod common;
pub mod config;
pub mod decide;
pub mod execute;
pub mod log;
pub mod model;
pub mod reply;
pub mod request;

#[cfg(test)]
mod fixtures;
