//! `usher import`.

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
mod shape;

use anyhow::Result;
use usher_core::common::ids::BackendName;
use usher_core::config::Config;

pub use drift::{Drift, drift};
pub use field::{Unstated, is_reworded};

use super::Invocation;
use crate::output::Exit;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Print a command for each operation of an OpenAPI 3 description
    Openapi(openapi::Args),
    /// Print a command for each tool of an MCP server
    Mcp(mcp::Args),
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    // An import often comes before there is a configuration, or while it is half written.
    let config = project.source().ok().and_then(|source| Config::load(&source).ok());
    let mut listing = match args.source {
        Source::Openapi(args) => openapi::import(&args, config.as_ref())?,
        Source::Mcp(args) => mcp::import(&args, config.as_ref(), &project.services()?).await?,
    };
    if let Some(config) = &config {
        listing.note_replacements(config);
    }
    listing.print(json)
}

fn backend_name(name: &str) -> Result<BackendName, &'static str> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_name.then(|| BackendName::new(name)).ok_or("use letters, digits, hyphens and underscores")
}
