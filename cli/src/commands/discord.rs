//! `usher discord`.

use anyhow::{Context, Result};
use usher_adapters::chat::discord::{BOT_TOKEN, Discord, SLASH_COMMAND};

use super::Invocation;
use crate::output::{Exit, UsageError, say, say_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: DiscordCommand,
}

#[derive(clap::Subcommand)]
enum DiscordCommand {
    /// Create or update the slash command in the server that [discord] names
    Register,
}

pub async fn run(
    Args { action: DiscordCommand::Register }: Args,
    Invocation { project, json }: Invocation,
) -> Result<Exit> {
    let (config, services) = (project.config()?, project.services()?);
    let table = config.discord.as_ref().ok_or_else(|| {
        let path = project.config_path.display();
        UsageError(format!("{path} has no [discord] table; add one with `application` and `guild`"))
    })?;
    let unset = |error| UsageError(format!("{error}; put it in the environment or in .env"));
    services.secrets.get(BOT_TOKEN).await.map_err(unset)?;
    let command = Discord::new(table, &services).register().await.with_context(|| {
        format!(
            "cannot register /{SLASH_COMMAND} for application {} in server {}",
            table.application, table.guild
        )
    })?;
    if json {
        say_json(&serde_json::json!({"command": SLASH_COMMAND, "id": command["id"], "guild": table.guild}))?;
    } else {
        say(format!("Registered /{SLASH_COMMAND} in server {}.", table.guild))?;
    }
    Ok(Exit::Success)
}
