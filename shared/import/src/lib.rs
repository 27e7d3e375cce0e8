//! Writes commands for a configuration: one for each operation of an [`openapi`] description, or for
//! each tool of an [`mcp`] server.

mod draft;
mod drift;
mod field;
mod listing;
pub mod mcp;
mod names;
pub mod openapi;
mod prose;
mod references;
mod schema;
mod sensitive;
mod shape;

pub use drift::{Drift, drift};
pub use field::{USUAL_UNSTATED, Unstated, is_reworded};
pub use listing::{Imported, Listing, Skipped};

/// Its text may quote a description or a server.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// The file, the address or a filter is wrong.
    #[error("{0}")]
    Input(String),
    #[error("the tools could not be listed: {0}")]
    Server(String),
}
