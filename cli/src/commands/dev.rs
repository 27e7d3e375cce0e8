//! `usher dev`.

use anyhow::Result;

use super::Invocation;
use crate::local::{Server, stop_signal};
use crate::output::{Exit, say, say_json};

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 8787)]
    port: u16,
}

pub async fn run(Args { port }: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let server = Server::start(&project, project.services()?, port).await?;
    let playground = server.playground.link(&server.url);
    if json {
        say_json(&serde_json::json!({"url": server.url, "playground": playground}))?;
    } else {
        let slack =
            match server.runner.door().config.slack.as_ref().and_then(|slack| slack.app_token.as_ref()) {
                Some(_) => "Slack connects through Socket Mode.".to_owned(),
                None => {
                    format!("Slack's request URL is {}slack, through a tunnel of your choice.", server.url)
                }
            };
        say(format!("Usher is listening on {}\nThe playground is at {playground}\n{slack}", server.url))?;
    }
    stop_signal().await;
    server.stop().await;
    Ok(Exit::Success)
}
