//! The command line. Each subcommand is one module, with its arguments and its `run`.

pub mod ask;
pub mod audit;
pub mod backup;
pub mod check;
pub mod demo;
pub mod deploy;
pub mod dev;
pub mod discord;
pub mod doctor;
pub mod eval;
pub mod import;
pub mod init;
mod init_teams;
mod list_item;
pub mod replay;
mod report;
pub mod secrets;
pub mod serve;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use usher_adapters::telemetry;

use crate::output::{Exit, UsageError, say};
use crate::project::Project;

/// Run your team's operations from Slack in plain language, with a click before every change.
#[derive(Parser)]
#[command(
    name = "usher",
    version,
    after_help = "Exit codes: 0 success, 1 failure, 2 wrong arguments or configuration, 3 refusal."
)]
struct Cli {
    /// The configuration file
    #[arg(long, global = true, env = "USHER_CONFIG", default_value = "usher.toml", value_name = "FILE")]
    config: PathBuf,
    /// Where the local store lives [default: .usher beside the configuration]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Try the door on an example service, in the terminal and the browser
    Demo(demo::Args),
    /// Write a commented configuration and fresh click keys
    Init(init::Args),
    /// Check the configuration, and list every command with its class
    Check(check::Args),
    /// Run the whole door in one process
    Dev(dev::Args),
    /// Run Usher for production in one process, on any machine
    Serve(serve::Args),
    /// Copy the local store to a file, even while Usher runs
    Backup(backup::Args),
    /// Build and deploy to AWS, store the secrets and print the Slack manifest
    Deploy(deploy::Args),
    /// Say a sentence. Reads run; a write comes back as the line to type
    Ask(ask::Ask),
    /// Run a typed line
    Run(ask::Run),
    /// Read the audit log
    Audit(audit::Args),
    /// Print commands for an OpenAPI description or an MCP server
    Import(import::Args),
    /// Measure the door's judgement on labelled cases
    Eval(eval::Args),
    /// Decide recorded requests again, and report what changes
    Replay(replay::Args),
    /// Check secrets, Slack, the model, backends and tables
    Doctor(doctor::Args),
    /// Store a deployed door's secrets
    Secrets(secrets::Args),
    /// Set up the Discord app
    Discord(discord::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// What every subcommand is given.
pub struct Invocation {
    pub project: Project,
    pub json: bool,
}

pub async fn main() -> ExitCode {
    let Cli { config, data, json, command } = Cli::parse();
    telemetry::log_to_stderr(if matches!(command, Command::Dev(_) | Command::Serve(_)) {
        "info"
    } else {
        "warn"
    });
    let exit = dispatch(command, Invocation { project: Project::new(config, data), json })
        .await
        .unwrap_or_else(|error| {
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
            {
                return Exit::Success;
            }
            eprintln!("{error:#}");
            if error.is::<UsageError>() { Exit::Usage } else { Exit::Failure }
        });
    exit.into()
}

async fn dispatch(command: Command, given: Invocation) -> Result<Exit> {
    match command {
        Command::Init(args) => init::run(args, given),
        Command::Check(args) => check::run(args, given),
        Command::Dev(args) => dev::run(args, given).await,
        Command::Serve(args) => serve::run(args, given).await,
        Command::Backup(args) => backup::run(args, given),
        Command::Deploy(args) => deploy::run(args, given).await,
        Command::Ask(args) => ask::ask(args, given).await,
        Command::Run(args) => ask::run(args, given).await,
        Command::Audit(args) => audit::run(args, given).await,
        Command::Demo(args) => demo::run(args, given).await,
        Command::Import(args) => import::run(args, given).await,
        Command::Eval(args) => eval::run(args, given).await,
        Command::Replay(args) => replay::run(args, given).await,
        Command::Doctor(args) => doctor::run(args, given).await,
        Command::Secrets(args) => secrets::run(args, given).await,
        Command::Discord(args) => discord::run(args, given).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "usher", &mut script);
            say(String::from_utf8_lossy(&script))?;
            Ok(Exit::Success)
        }
    }
}
