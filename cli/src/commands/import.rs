//! `usher import`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use url::Url;
use usher_core::common::ids::BackendName;
use usher_core::common::text::{clip, join};
use usher_core::config::Config;
use usher_import::{ImportError, Listing, Skipped, USUAL_UNSTATED, mcp, openapi};

use super::Invocation;
use crate::output::{Exit, UsageError, inert, say, say_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Print a command for each operation of an OpenAPI 3 or Swagger 2 description
    Openapi(OpenapiArgs),
    /// Print a command for each tool of an MCP server
    Mcp(McpArgs),
}

#[derive(clap::Args)]
struct OpenapiArgs {
    /// The description, in JSON or YAML
    file: PathBuf,
    /// The backend that the commands call
    #[arg(long, value_name = "NAME", value_parser = backend_name)]
    backend: BackendName,
    /// Only operations with one of these tags
    #[arg(long, value_delimiter = ',', value_parser = super::list_item::text())]
    tag: Vec<String>,
    /// Only these paths, and those below them
    #[arg(long, value_delimiter = ',', value_parser = super::list_item::text())]
    path: Vec<String>,
    /// Only these operations, by id or by command name
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = super::list_item::text())]
    operation: Vec<String>,
    #[command(flatten)]
    unstated: Unstated,
}

#[derive(clap::Args)]
struct McpArgs {
    /// The server's streamable HTTP endpoint
    url: Url,
    /// The backend that the commands call, and their group [default: the one with this URL, or mcp]
    #[arg(long, value_name = "NAME", value_parser = backend_name)]
    backend: Option<BackendName>,
    /// The name of the secret to send as a bearer token [default: the headers of the backend with this URL]
    #[arg(long, value_name = "SECRET")]
    bearer: Option<String>,
    /// Only these tools
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = super::list_item::text())]
    tool: Vec<String>,
    #[command(flatten)]
    unstated: Unstated,
}

#[derive(clap::Args)]
struct Unstated {
    /// Fields whose name ends in one of these words hold free text or a date, which a model may reword
    #[arg(long = "unstated", value_name = "WORD", value_delimiter = ',', value_parser = super::list_item::text(), default_value = USUAL_UNSTATED)]
    endings: Vec<String>,
}

impl From<Unstated> for usher_import::Unstated {
    fn from(Unstated { endings }: Unstated) -> Self {
        Self { endings }
    }
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    // An import often comes before there is a configuration, or while it is half written.
    let config = project.sources().ok().and_then(|sources| Config::load_sources(&sources).ok());
    let imported = match args.source {
        Source::Openapi(OpenapiArgs { file, backend, tag, path, operation, unstated }) => {
            let options = openapi::Options { file, backend, tag, path, operation, unstated: unstated.into() };
            openapi::import(&options, config.as_ref())
        }
        Source::Mcp(McpArgs { url, backend, bearer, tool, unstated }) => {
            let options = mcp::Options { url, backend, bearer, tool, unstated: unstated.into() };
            mcp::import(&options, config.as_ref(), &project.services()?).await
        }
    };
    match imported {
        Ok(listing) => print(&listing, json),
        Err(ImportError::Input(why)) => Err(UsageError(inert(&why)).into()),
        Err(error @ ImportError::Server(_)) => Err(anyhow!(inert(&error.to_string()))),
    }
}

fn print(listing: &Listing, json: bool) -> Result<Exit> {
    let Listing { toml, commands, skipped, .. } = listing;
    if json {
        say_json(listing)?;
    } else if !commands.is_empty() {
        say(toml.trim_end())?;
    }
    let notes =
        commands.iter().flat_map(|one| one.notes.iter().map(|note| format!("note: {}: {note}", one.name)));
    let notes = listing.notes.iter().map(|note| format!("note: {note}")).chain(notes);
    let left_out = skipped.iter().map(|Skipped { source, reason }| format!("skipped {source}: {reason}"));
    let total = format!("Imported {} of {}.", commands.len(), commands.len() + skipped.len());
    let lines = notes.chain(left_out).chain([total]).map(|line| clip(&line, 600).replace('\n', " "));
    eprintln!("{}", inert(&join(lines, "\n")));
    Ok(if commands.is_empty() { Exit::Usage } else { Exit::Success })
}

fn backend_name(name: &str) -> Result<BackendName, &'static str> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_name.then(|| BackendName::new(name)).ok_or("use letters, digits, hyphens and underscores")
}
