//! `usher demo`: a door, an example service behind it, and a chat in front of it.

mod example;
mod folder;
mod model;
mod terminal;

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::task::JoinSet;
use usher_adapters::services::{Aws, Secrets, Services, random_token};
use usher_core::catalogue::line;
use usher_core::common::ids::TriggerName;
use usher_core::execute::ClickKeys;

use super::Invocation;
use crate::local::{Server, stop_signal};
use crate::output::{Exit, say, say_json};
use crate::playground::works_with;
use crate::project::Project;
use example::Example;
use folder::Folder;
use model::{Children, Preparer, Source, Work};

/// As `additions.toml` names it.
const TRIGGER: &str = "alerts";
/// What to try first.
const EXAMPLES: [&str; 6] = [
    "what version of checkout is running?",
    "deploy checkout",
    "deploy status checkout",
    "service scale checkout --replicas 6",
    "release ship checkout",
    "agent:postmortem why did checkout fail?",
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Options,
    /// The playground's port on 127.0.0.1; 0 picks a free one [default: that of the last start, if it is free]
    #[arg(long)]
    port: Option<u16>,
    /// How long each step of the example agent takes
    #[arg(long, value_name = "TIME", default_value = "8s", value_parser = humantime::parse_duration)]
    agent_pace: Duration,
    #[arg(from_global)]
    data: Option<PathBuf>,
}

/// What must be ended, however the demo ends.
#[derive(Default)]
struct Started {
    children: Children,
    server: Option<Server>,
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let folder =
        Folder::claim(args.data.clone().unwrap_or_else(|| Project::demo_data(&project.config_path)))?;
    let mut started = Started::default();
    let ended = tokio::select! {
        biased;
        () = stop_signal() => Ok(()),
        ended = hold(&args, &folder, &mut started, json) => ended,
    };
    // The model goes first, so that no request keeps the door waiting for it.
    started.children.end().await;
    if let Some(server) = started.server {
        server.stop().await;
    }
    ended.map(|()| Exit::Success)
}

async fn hold(args: &Args, folder: &Folder, started: &mut Started, json: bool) -> Result<()> {
    let source = args.model.source();
    let example = Example::start(args.agent_pace).await?;
    folder.configure(&source.at_start(), &args.model, &example.origin)?;
    let own_secrets = example.secrets().into_iter().chain([(ClickKeys::SECRET.to_owned(), random_token())]);
    let services = Services::new(Secrets::fixed(Secrets::environment().chain(own_secrets)), Aws::default());
    let port = args.port.or_else(|| folder.last_port()).unwrap_or_default();
    let server = &*started.server.insert(Server::start(&folder.project, services, port).await?);
    folder.keep_port(&server.url)?;
    let door = server.runner.door();

    let examples: Vec<_> = EXAMPLES.into_iter().filter(|words| works_with(&door.config, words)).collect();
    server.playground.suggest(&EXAMPLES);
    let (monitor, page) =
        (example.monitor(server.url.join(&format!("v1/triggers/{TRIGGER}"))?), server.playground.clone());
    let mut watching = JoinSet::new();
    page.offer_alert(TriggerName::new(TRIGGER));
    watching.spawn(async move { monitor.watch(&page.alert_wanted).await });
    let playground = server.playground.link(&server.url);
    let Project { config_path, data } = &folder.project;
    let audit =
        line::from_arguments(&["usher", "--data", &data.to_string_lossy(), "audit"].map(str::to_owned));
    if json {
        say_json(
            &json!({"url": server.url, "playground": playground, "config": config_path, "data": data, "audit": audit}),
        )?;
    } else {
        let without = match source {
            Source::Local => "not ready yet; typed lines work now",
            Source::Given(_) => "none, so only typed lines work",
        };
        let name = door.config.model.as_ref().map_or(without, |model| &model.name);
        let config = config_path.display();
        say(format!(
            "Usher's demo is running, on an example service.\n  Playground     {playground}\n  Model          {name}\n  Configuration  {config}\n  Audit log      {audit}\n"
        ))?;
    }
    let mut preparer = Preparer { folder, server, children: &mut started.children };
    let mut work = preparer.plan(source, &args.model).await;
    // A script cannot tell when the model is ready, so it begins afterwards.
    if !terminal::is_live(json) {
        work = match work? {
            waiting @ Work::Ask(_) => Ok(waiting),
            other => preparer.finish(other).await.map(|()| Ok(Work::Nothing))?,
        };
    }
    let mut chat = pin!(terminal::converse(&server.chat, &examples, &folder.project.data, json));
    tokio::select! {
        ended = &mut chat => ended,
        () = preparer.finish_or_report(work) => chat.await,
    }
}
