//! `usher deploy`: the steps of a deployment to AWS, in order. SAM builds and deploys.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use usher_adapters::services::Http;
use usher_core::common::text::join;

use super::{Invocation, secrets};
use crate::output::{Exit, UsageError, say};
use crate::stack::concurrency::{self, Quota};
use crate::stack::slack_app::{self, Connection};
use crate::stack::{Grants, Stack};

const TEMPLATE: &str = "infra/template.yaml";

#[derive(clap::Args)]
pub struct Args {
    /// The stack to create or update
    #[arg(long, value_name = "NAME", default_value = "usher")]
    stack: Stack,
    /// A checkout of Usher, from which the functions are built
    #[arg(long, value_name = "DIR", default_value = ".")]
    source: PathBuf,
    /// More of the template's parameters, such as AlarmEmail=oncall@example.org
    #[arg(value_name = "PARAMETER=VALUE", value_parser = parameter)]
    parameters: Vec<(String, String)>,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let is_plain = |(name, value): &(&str, &str)| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()) && !value.contains(['"', '\\'])
    };
    let (name, value) =
        text.split_once('=').filter(is_plain).ok_or("write it as Name=value, with no quotes inside")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub async fn run(Args { stack, source, parameters }: Args, given: Invocation) -> Result<Exit> {
    if given.json {
        return Err(UsageError("`usher deploy` shows SAM's own output, and so has no --json".into()).into());
    }
    let config = given.project.config()?;
    let mut missing = missing_tools(&source);
    let deployed = stack.find_deployment().await.inspect_err(|error| missing.push(format!("{error:#}")));
    let (Ok(deployed), true) = (deployed, missing.is_empty()) else {
        return Err(UsageError(format!("nothing was built:\n- {}", join(missing, "\n- "))).into());
    };
    let services = stack.services().await?;
    let region = services.aws.region().await?;

    // SAM keeps a parameter that is left out, so the cap is chosen only once.
    let mut overrides = Grants::of(&config);
    if deployed.is_none_or(|deployed| deployed.concurrency.is_none())
        && let Ok(quota) = Quota::read(&services).await
    {
        overrides.0.insert(concurrency::PARAMETER.into(), quota.fitting_cap().to_string());
    }
    overrides.0.extend(parameters);

    say(format!("Deploying the stack {stack} to {region}."))?;
    let file = std::path::absolute(&given.project.config_path)?;
    sam(&source, &file, &["build", "--template", TEMPLATE])?;
    // Left to itself, SAM may pick another region than the one that the secrets go to.
    let place = ["deploy", "--stack-name", &stack.to_string(), "--region", region];
    let options = ["--resolve-s3", "--capabilities", "CAPABILITY_IAM", "--no-fail-on-empty-changeset"];
    sam(
        &source,
        &file,
        &[&place[..], &options, &["--parameter-overrides", &overrides.to_string()]].concat(),
    )?;

    let url = stack.deployment().await?.url;
    say(format!("\nThe stack is at {url}"))?;
    if let Some(slack) = &config.slack {
        let connection = match slack.app_token {
            Some(_) => Connection::Socket,
            None => Connection::RequestUrl(Http::under(&url, ["slack"])),
        };
        let manifest = slack_app::manifest(&connection, Some(&config));
        say(format!("Create or update the app at api.slack.com/apps with this manifest:\n{manifest:#}\n"))?;
    }
    let exit = secrets::run(secrets::Args::missing_from(stack.clone()), given).await?;
    say(match exit {
        Exit::Success => format!("\nNext: usher doctor --stack {stack}"),
        _ => format!("\nThe stack is deployed. Store what is missing with: usher secrets --stack {stack}"),
    })?;
    Ok(exit)
}

/// All of them at once, and before a build that takes many minutes.
fn missing_tools(source: &Path) -> Vec<String> {
    if !source.join(TEMPLATE).exists() {
        return vec![format!(
            "there is no {}; name a checkout of Usher with --source",
            source.join(TEMPLATE).display()
        )];
    }
    match Command::new("bash").args(["infra/bundle", "check"]).current_dir(source).output() {
        Ok(output) => String::from_utf8_lossy(&output.stderr).lines().map(str::to_owned).collect(),
        Err(error) => vec![format!("bash cannot be run: {error}")],
    }
}

fn sam(source: &Path, config: &Path, arguments: &[&str]) -> Result<()> {
    let mut sam = Command::new("sam");
    sam.args(arguments)
        .current_dir(source)
        .env("USHER_CONFIG", config)
        .env("USHER", std::env::current_exe()?);
    ensure!(sam.status().context("cannot run sam")?.success(), "`sam {}` failed", arguments[0]);
    Ok(())
}
