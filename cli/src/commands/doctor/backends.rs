//! Whether each backend and agent is there. No command is run, not even a read.

use futures::future::join_all;
use url::{Host, Url};
use usher_adapters::backend::lambda;
use usher_core::catalogue::{Backend, BackendKind, Remote};
use usher_core::common::ids::BackendName;
use usher_core::common::text::{clip, join};
use usher_import::{Drift, drift};

use super::reach::{self, Root};
use super::{Finding, Network, PATIENCE, Subject};

pub async fn check(subject: &Subject) -> Vec<Finding> {
    let backends =
        subject.config.backends.iter().map(|(name, backend)| self::backend(subject, name, backend));
    let agents = subject.config.catalogue.agents().filter_map(|agent| {
        let (check, remote) = (format!("agent {}", agent.name), Remote::at(agent.endpoint()?.url.clone()));
        Some(async move {
            match out_of_reach(subject.network, &check, &remote.url) {
                Some(finding) => finding,
                None => reach::server(subject, &check, &remote, Root::MayBeAHook).await,
            }
        })
    });
    let (backends, agents) = tokio::join!(join_all(backends), join_all(agents));
    [backends, agents].concat()
}

async fn backend(subject: &Subject, name: &BackendName, backend: &Backend) -> Finding {
    let check = format!("backend {name}");
    if let Some(finding) =
        backend.remote().and_then(|remote| out_of_reach(subject.network, &check, &remote.url))
    {
        return finding;
    }
    match &backend.kind {
        BackendKind::Http(remote) => {
            reach::server(subject, &check, remote, root(subject, name, remote)).await
        }
        BackendKind::Mcp(remote) => tools(subject, check, name, remote).await,
        BackendKind::Lambda { function } => {
            match lambda::describe(&subject.services, function, PATIENCE).await {
                Ok(_) => Finding::ok(check, format!("the function {function} exists")),
                Err(failure) => Finding::failed(
                    check,
                    failure.text(),
                    "check `function`, the AWS region, and that you are allowed lambda:GetFunctionConfiguration",
                ),
            }
        }
    }
}

async fn tools(subject: &Subject, check: String, name: &BackendName, remote: &Remote) -> Finding {
    let drifts = match drift(&subject.services, &subject.config, name).await {
        Ok(drifts) => drifts,
        Err(error) => {
            let obstacle = reach::knock(subject, &check, remote).await.err();
            return obstacle.unwrap_or_else(|| {
                Finding::failed(check, format!("{error:#}"), "check its `url` and its secrets")
            });
        }
    };
    let is_doubtful = |drift: &Drift| matches!(drift, Drift::HarmUnstated { .. });
    let (grave, slight): (Vec<_>, Vec<_>) =
        drifts.iter().partition(|drift| drift.breaks() || is_doubtful(drift));
    let slight =
        if slight.is_empty() { String::new() } else { format!("; {}", clip(&join(slight, "; "), 300)) };
    if grave.is_empty() {
        return Finding::ok(check, format!("its tools match the commands that call them{slight}"));
    }
    let (detail, fix) =
        (join(&grave, "; ") + &slight, "run `usher import mcp` again, and review what changes");
    if drifts.iter().any(Drift::breaks) {
        Finding::failed(check, detail, fix)
    } else {
        Finding::warning(check, detail, fix)
    }
}

fn root(subject: &Subject, name: &BackendName, remote: &Remote) -> Root {
    let calls = subject.config.catalogue.configured().filter_map(|command| command.call());
    let mut paths =
        calls.filter(|call| call.backend == *name).filter_map(|call| call.path.as_deref()).peekable();
    let calls_below = paths.peek().is_some() && paths.all(|path| path != "/" && !path.starts_with("/?"));
    if remote.aws_service().is_some() || (remote.url.path() == "/" && calls_below) {
        Root::OfAnApi
    } else {
        Root::MayBeAHook
    }
}

/// An address that works from a laptop and never from Lambda, or only from inside a VPC.
fn out_of_reach(network: Network, check: &str, url: &Url) -> Option<Finding> {
    let host = url.host().filter(|_| network != Network::Own)?;
    let (is_local, is_private) = match host {
        Host::Domain(name) => (name == "localhost" || name.ends_with(".localhost"), false),
        Host::Ipv4(address) => (address.is_loopback(), address.is_private()),
        Host::Ipv6(address) => (address.is_loopback(), address.is_unique_local()),
    };
    if is_private && network == Network::Vpc {
        return Some(Finding::skipped(
            check,
            format!("{host} is a private address, which only execute's VPC can reach"),
        ));
    }
    (is_local || is_private).then(|| {
        let detail = format!("{host} is a local or private address, which Lambda cannot reach");
        let fix = match is_private {
            true => "deploy with `VpcSubnets` in its network, or give it a public `url`",
            false => "give it a public `url`, or put a `lambda` backend in its network",
        };
        Finding::failed(check, detail, fix)
    })
}
