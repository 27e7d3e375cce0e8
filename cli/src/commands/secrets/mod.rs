//! `usher secrets`. A value is never an argument, and is never printed.

use std::io::{IsTerminal, Read};

use anyhow::{Context, Result};
use dialoguer::Password;
use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use usher_adapters::services::{Secrets, random_token};
use usher_core::common::text::{join, tidy};

use super::Invocation;
use crate::output::{Exit, UsageError, say, say_json};
use crate::stack::secrets::{MAX_STORED_BYTES, Need, Purpose, needs};
use crate::stack::{Grants, Stack};

#[derive(clap::Args)]
#[command(
    after_help = "Each value comes from the environment or .env, and is asked for when neither has it. \
    Click keys are generated, and naming them rotates them."
)]
pub struct Args {
    /// Replace these secrets [default: store those that the stack lacks]
    #[arg(value_name = "SECRET")]
    names: Vec<String>,
    /// The deployed stack
    #[arg(long, value_name = "NAME", required_unless_present = "parameters")]
    stack: Option<Stack>,
    /// Read the value of the one named secret from standard input
    #[arg(long)]
    stdin: bool,
    /// Store nothing, and print this configuration's `sam deploy --parameter-overrides`
    #[arg(long, conflicts_with_all = ["names", "stack", "stdin"])]
    parameters: bool,
}

impl Args {
    /// Stores those that the stack lacks.
    pub fn missing_from(stack: Stack) -> Self {
        Self { names: Vec::new(), stack: Some(stack), stdin: false, parameters: false }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[strum(to_string = "generated")]
    Generated,
    #[strum(to_string = "stored from the environment or .env")]
    Copied,
    #[strum(to_string = "stored")]
    Entered,
    #[strum(to_string = "already set")]
    Kept,
    #[strum(to_string = "unchanged: the stack already has the value given")]
    Unchanged,
    #[strum(to_string = "missing")]
    Missing,
}

struct Sources {
    local: Secrets,
    stdin: bool,
    can_ask: bool,
}

pub async fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let config = project.config()?;
    let Some(stack) = &args.stack else {
        if json {
            say_json(&Grants::of(&config))?
        } else {
            say(Grants::of(&config))?
        }
        return Ok(Exit::Success);
    };
    let chosen = choose(needs(&config), &args)?;
    stack.deployment().await?;
    let sources = Sources {
        local: Secrets::fixed(project.env_file()?.into_iter().chain(Secrets::environment())),
        stdin: args.stdin,
        can_ask: std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !json,
    };

    // Every value is checked before any is stored.
    let mut plan = Vec::new();
    for need in chosen {
        let stored = stack.read(need.name).await?;
        let (status, value) = match &stored {
            Some(_) if args.names.is_empty() => (Status::Kept, None),
            _ => sources.value(need, stored.as_ref()).await?,
        };
        if let Some(flaw) = value.as_ref().and_then(|value| flaw(need.purpose, value)) {
            let (name, origin) = (need.name, need.purpose.origin());
            return Err(
                UsageError(format!("nothing was stored: {name} should be {origin}, but {flaw}")).into()
            );
        }
        let is_same =
            value.as_ref().zip(stored).is_some_and(|(new, old)| new.expose_secret() == old.expose_secret());
        plan.push(if is_same { (need, Status::Unchanged, None) } else { (need, status, value) });
    }
    let width = plan.iter().map(|(need, ..)| need.name.len()).max().unwrap_or_default();
    for (need @ Need { name, purpose }, status, value) in &plan {
        if let Some(value) = value {
            stack.write(*need, value).await?;
        }
        match status {
            _ if json => {}
            Status::Missing => say(format!("{name:width$}  {status}: put in .env {}", purpose.origin()))?,
            _ => say(format!("{name:width$}  {status}"))?,
        }
    }
    let is_whole = plan.iter().all(|(_, status, _)| *status != Status::Missing);
    if json {
        let secrets: IndexMap<_, _> = plan.iter().map(|(need, status, _)| (need.name, status)).collect();
        say_json(&serde_json::json!({"ok": is_whole, "path": stack.secrets_path(), "secrets": secrets}))?;
    }
    Ok(if is_whole { Exit::Success } else { Exit::Failure })
}

fn flaw(purpose: Purpose, value: &SecretString) -> Option<String> {
    match purpose.is_pem() && value.expose_secret().len() > MAX_STORED_BYTES {
        true => Some(format!("it is over {MAX_STORED_BYTES} bytes, which is all that Parameter Store holds")),
        false => purpose.flaw(value),
    }
}

fn choose<'a>(needs: impl IntoIterator<Item = Need<'a>>, args: &Args) -> Result<Vec<Need<'a>>, UsageError> {
    let mut by_name: IndexMap<_, _> = needs.into_iter().map(|need| (need.name, need)).collect();
    // The argument is not quoted back, because it may be a value.
    if args.names.iter().any(|name| !by_name.contains_key(name.as_str())) {
        let known = join(by_name.keys(), ", ");
        return Err(UsageError(format!(
            "give a secret's name, never its value; this configuration has {known}"
        )));
    }
    by_name.retain(|name, _| args.names.is_empty() || args.names.iter().any(|given| given == name));
    if args.stdin && args.names.len() != 1 {
        return Err(UsageError("--stdin takes the name of exactly one secret".into()));
    }
    Ok(by_name.into_values().collect())
}

impl Sources {
    async fn value(
        &self,
        need: Need<'_>,
        stored: Option<&SecretString>,
    ) -> Result<(Status, Option<SecretString>)> {
        if self.stdin {
            let mut text = String::new();
            let mut input = std::io::stdin().take(2 * MAX_STORED_BYTES as u64);
            input.read_to_string(&mut text).context("cannot read standard input")?;
            return Ok((Status::Entered, Some(tidy(&text).into())));
        }
        // Never the key in .env: whoever has a laptop's key could sign the deployed door's offers.
        if need.purpose == Purpose::ClickKeys {
            return Ok((Status::Generated, Some(next_click_keys(stored))));
        }
        if let Some(value) = self.local.find(need.name).await? {
            return Ok((Status::Copied, Some(value)));
        }
        // A prompt would take the first line, and leave the rest to the shell.
        if need.purpose.is_pem() {
            return Ok((Status::Missing, None));
        }
        let prompt = format!("{}, {} (Enter skips it)", need.name, need.purpose.origin());
        let ask = || Password::new().with_prompt(prompt).allow_empty_password(true).interact();
        Ok(match self.can_ask.then(ask).transpose()?.map(|typed| tidy(&typed)) {
            Some(typed) if !typed.is_empty() => (Status::Entered, Some(typed.into())),
            _ => (Status::Missing, None),
        })
    }
}

/// The signing key, a standby and the one before. The standby signs next, so a function that still
/// remembers the old list accepts the new offers, and those already shown stay valid.
fn next_click_keys(stored: Option<&SecretString>) -> SecretString {
    let usable = stored.filter(|stored| Purpose::ClickKeys.flaw(stored).is_none());
    let mut keys =
        usable.into_iter().flat_map(|list| list.expose_secret().split(',')).filter(|key| !key.is_empty());
    let (retiring, standby) = (keys.next(), keys.next());
    let (signing, next) = (standby.map_or_else(random_token, str::to_owned), random_token());
    join([signing.as_str(), &next].into_iter().chain(retiring), ",").into()
}
