//! `usher doctor`. It asks the model one question, and changes nothing anywhere.

mod backends;
mod chat;
mod deployment;
mod finding;
mod model;
mod reach;
mod teams;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use usher_adapters::services::{Clock, Services};
use usher_adapters::store::{Filter, Order};
use usher_core::config::Config;

use super::Invocation;
use crate::local::database::Embedded;
use crate::output::{Exit, say, say_json};
use crate::project::Project;
use crate::stack::Stack;
use crate::stack::secrets::{Need, needs};
use finding::{Finding, Status};

/// For each call but the model's.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// Check this deployed stack, with its secrets and tables
    #[arg(long, value_name = "NAME")]
    stack: Option<Stack>,
}

/// The door being checked.
struct Subject {
    project: Project,
    config: Arc<Config>,
    services: Services,
    stack: Option<Stack>,
    network: Network,
}

/// Where backends are called from.
#[derive(Clone, Copy, PartialEq)]
enum Network {
    /// A machine of the team's own, such as this one.
    Own,
    /// Lambda, on no private network.
    Public,
    /// Lambda, in the stack's `VpcSubnets`.
    Vpc,
}

pub async fn run(Args { stack }: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let config = project.config()?;
    let (services, deployment) = match &stack {
        Some(stack) => (stack.services().await?, Some(stack.deployment().await?)),
        None => (project.services()?, None),
    };
    let network = match deployment.as_ref().filter(|deployment| deployment.executes_on_lambda()) {
        None => Network::Own,
        Some(deployment) if deployment.subnets.is_empty() => Network::Public,
        Some(_) => Network::Vpc,
    };
    let subject = &Subject { project, config, services, stack, network };
    let (secrets, deployed, slack, discord, teams, model, backends, tables) = tokio::join!(
        subject.secrets(),
        deployment::check(subject, deployment.as_ref()),
        chat::slack(subject),
        chat::discord(subject),
        teams::check(subject),
        model::check(subject),
        backends::check(subject),
        subject.tables(),
    );
    let findings: Vec<_> = [secrets, deployed, slack, discord, teams, vec![model], backends, vec![tables]]
        .into_iter()
        .flatten()
        .collect();

    let failures = findings.iter().filter(|finding| finding.status == Status::Failed).count();
    if json {
        say_json(&serde_json::json!({"ok": failures == 0, "checks": findings}))?;
    } else {
        findings.iter().try_for_each(say)?;
        say(match failures {
            0 => "\nNothing needs fixing.".to_owned(),
            _ => format!("\n{failures} of {} checks failed.", findings.len()),
        })?;
    }
    Ok(if failures == 0 { Exit::Success } else { Exit::Failure })
}

impl Subject {
    fn how_to_set(&self, secret: &str) -> String {
        match &self.stack {
            Some(stack) => format!("run `usher secrets --stack {stack} {secret}`"),
            None => format!("set {secret} in {}", self.project.env_path().display()),
        }
    }

    async fn has(&self, secret: &str) -> bool {
        self.services.secrets.get(secret).await.is_ok()
    }

    async fn secrets(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for Need { name, purpose } in needs(&self.config) {
            let subject = format!("secret {name}");
            let fix = format!("{}: {}", self.how_to_set(name), purpose.origin());
            findings.push(match self.services.secrets.find(name).await {
                Ok(Some(value)) => match purpose.flaw(&value) {
                    Some(flaw) => Finding::failed(subject, flaw, fix),
                    None => Finding::ok(subject, "set"),
                },
                Ok(None) => Finding::failed(subject, "not set", fix),
                Err(error) => {
                    Finding::failed(subject, error, "use AWS credentials that allow ssm:GetParameter on it")
                }
            });
        }
        findings
    }

    async fn tables(&self) -> Finding {
        let read = async {
            let store = match &self.stack {
                Some(stack) => stack.store().await?,
                None => Embedded::open(&self.project.data)?.store(&Clock::default()).await?,
            };
            store.probe().await?;
            store.page(&Filter::default(), Order::NewestFirst, None, 1).await?;
            anyhow::Ok(())
        };
        let fix = match &self.stack {
            Some(stack) => {
                let tables = stack.tables();
                format!("check that {} and {} exist, and that you may read them", tables.log, tables.state)
            }
            None => "name a folder that you can write with --data".to_owned(),
        };
        match read.await {
            Ok(()) => Finding::ok("tables", "log, its timeline and state can be read"),
            Err(error) => Finding::failed("tables", format!("{error:#}"), fix),
        }
    }
}
