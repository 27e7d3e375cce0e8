//! Whether each backend and agent is there. No command is run, not even a read.

use futures::future::join_all;
use reqwest::Method;
use url::{Host, Url};
use usher_adapters::backend::lambda;
use usher_adapters::services::cause_of;
use usher_core::catalogue::{Backend, BackendKind};
use usher_core::common::ids::BackendName;
use usher_core::common::text::{clip, join};
use usher_import::{Drift, drift};

use super::{Finding, PATIENCE, Patient};

pub async fn check(patient: &Patient) -> Vec<Finding> {
    let backends =
        patient.config.backends.iter().map(|(name, backend)| self::backend(patient, name, backend));
    let agents =
        patient.config.catalogue.agents().filter_map(|agent| {
            Some(knock(patient, format!("agent {}", agent.name), &agent.endpoint()?.url))
        });
    let (backends, agents) = tokio::join!(join_all(backends), join_all(agents));
    [backends, agents].concat()
}

async fn backend(patient: &Patient, name: &BackendName, backend: &Backend) -> Finding {
    let check = format!("backend {name}");
    match &backend.kind {
        BackendKind::Http(remote) => knock(patient, check, &remote.url).await,
        BackendKind::Mcp(remote) => match out_of_reach(patient, &check, &remote.url) {
            Some(finding) => finding,
            None => tools(patient, check, name).await,
        },
        BackendKind::Lambda { function } => {
            match lambda::describe(&patient.services, function, PATIENCE).await {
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

async fn tools(patient: &Patient, check: String, name: &BackendName) -> Finding {
    let drifts = match drift(&patient.services, &patient.config, name).await {
        Ok(drifts) => drifts,
        Err(error) => return Finding::failed(check, format!("{error:#}"), "check its `url` and its secrets"),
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

/// The configured path may be a hook that any request sets off, so only the server's root is asked.
async fn knock(patient: &Patient, check: String, url: &Url) -> Finding {
    if let Some(finding) = out_of_reach(patient, &check, url) {
        return finding;
    }
    let origin = url.origin().ascii_serialization();
    let asked = patient.services.http.client(url).request(Method::OPTIONS, &origin).timeout(PATIENCE);
    match asked.send().await.map(|response| response.status()) {
        Ok(status) if matches!(status.as_u16(), 502..=504) => Finding::warning(
            check,
            format!("{origin} answers {status}"),
            "check the service behind that address",
        ),
        Ok(_) => Finding::ok(check, format!("{origin} answers; no secret was tried on it")),
        Err(error) => Finding::failed(
            check,
            format!("{origin} could not be reached: {}", cause_of(error)),
            "start it, or correct its `url`",
        ),
    }
}

/// An address that works from a laptop, and never from Lambda.
fn out_of_reach(patient: &Patient, check: &str, url: &Url) -> Option<Finding> {
    let is_inside = match url.host()? {
        Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
        Host::Ipv4(address) => address.is_loopback() || address.is_private(),
        Host::Ipv6(address) => address.is_loopback() || address.is_unique_local(),
    };
    let detail = format!("{} is a local or private address, which Lambda cannot reach", url.host()?);
    (is_inside && patient.executes_on_lambda).then(|| {
        Finding::failed(check, detail, "give it a public `url`, or put a `lambda` backend in its network")
    })
}
