//! Labelled requests: reading them, deciding each, and scoring the decisions against their labels.

mod answers;
mod baseline;
mod berkeley;
mod case;
mod examples;
mod export;
mod file;
mod results;
mod run;
mod score;
mod tally;
mod thresholds;

pub use answers::Answers;
pub use case::Case;
pub use examples::Examples;
pub use export::{Exported, export};
pub use file::{CaseError, CaseFile, Selection};
pub use results::Results;
pub use run::{Run, Scored, Side};
pub use thresholds::{Limit, Thresholds};
