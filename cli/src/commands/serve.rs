//! `usher serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Invocation;
use crate::local::stop_signal;
use crate::output::{Exit, UsageError, say_json};
use crate::serve::{SecretFiles, Service, Stages, Storage};
use crate::stack::Stack;

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on. 0.0.0.0:8787 lets other machines in
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8787", value_parser = address)]
    listen: SocketAddr,
    /// A folder with one file for each secret, named after it
    #[arg(long, value_name = "DIR", conflicts_with = "stack")]
    secrets_dir: Option<PathBuf>,
    /// How often recorded requests are decided again, which spends model tokens
    #[arg(long, value_name = "TIME", default_value = "1d", value_parser = interval, conflicts_with = "stack")]
    replay_every: Duration,
    /// Never decide recorded requests again
    #[arg(long, conflicts_with_all = ["stack", "replay_every"])]
    no_replay: bool,
    /// Use this AWS stack's tables, queues and secrets in place of the data folder
    #[arg(long, value_name = "NAME")]
    stack: Option<Stack>,
    /// Which of a stack's work this process does
    #[arg(long, value_enum, ignore_case = true, default_value = "all")]
    stages: Stages,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.trim().to_socket_addrs().ok().and_then(|mut found| found.next());
    found.ok_or("give an address and a port, such as 127.0.0.1:8787 or 0.0.0.0:8787")
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let given = humantime::parse_duration(text).ok().filter(|time| time.as_secs() > 0);
    given.ok_or("give a time of a second or more, such as 6h or 1d")
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let storage = match (args.stack, args.stages) {
        (Some(stack), stages) => Storage::Stack { stack, stages },
        (None, Stages::Execute) => {
            return Err(UsageError("`--stages execute` needs the --stack whose jobs it takes".into()).into());
        }
        (None, Stages::All) => Storage::Embedded {
            secrets: SecretFiles { project: project.clone(), folder: args.secrets_dir },
            replay_every: (!args.no_replay).then_some(args.replay_every),
        },
    };
    let mut stop = std::pin::pin!(stop_signal());
    let service = tokio::select! {
        biased;
        () = &mut stop => return Ok(Exit::Success),
        service = Service::start(&project, args.listen, storage) => service?,
    };
    let url = format!("http://{}/", service.address);
    tracing::info!(url, "listening");
    if json {
        say_json(&serde_json::json!({"url": url}))?;
    }
    stop.await;
    tracing::info!("stopping");
    tokio::select! {
        () = service.stop() => tracing::info!("stopped"),
        () = stop_signal() => tracing::warn!("stopped at a second signal, without waiting for jobs"),
    }
    Ok(Exit::Success)
}
