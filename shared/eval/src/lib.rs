//! Measures the door's judgement, by deciding requests with nothing run and nobody answered.
//!
//! An [`Evaluator`] decides one request. [`replay`] gives it the requests of the log, and `cases`
//! gives it labelled ones. `report` lays out what either found.

mod bound;
#[cfg(feature = "cases")]
pub mod cases;
mod cost;
mod evaluator;
pub mod replay;
#[cfg(feature = "cases")]
pub mod report;

pub use bound::{BoundCommand, same_value};
pub use cost::{Cost, Prefixes};
pub use evaluator::{Evaluation, Evaluator, Until};
