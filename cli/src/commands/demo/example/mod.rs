//! What stands behind the demo's door: an operations service and an outside agent on one port, and their monitoring.

mod agent;
mod estate;
mod monitor;
mod service;

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::Url;
use usher_adapters::backend::webhook;
use usher_adapters::services::random_token;

use estate::Estate;
use monitor::Monitor;

/// A deploy takes long enough for its progress to be seen.
const DEPLOYS_IN_A_STEP: u32 = 8;

pub struct Example {
    pub origin: String,
    token: String,
    signing_secret: String,
    alerts_token: String,
    estate: Shared,
    _serving: JoinSet<()>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Estate>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Estate> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Example {
    pub async fn start(agent_pace: Duration) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let (token, signing_secret) = (random_token(), webhook::new_secret());
        let estate = Shared(Arc::new(Mutex::new(Estate::example())));
        let router = service::router(estate.clone(), &token, agent_pace / DEPLOYS_IN_A_STEP)
            .merge(agent::router(estate.clone(), &signing_secret, agent_pace));
        let mut serving = JoinSet::new();
        serving.spawn(async { drop(axum::serve(listener, router).await) });
        Ok(Self { origin, token, signing_secret, alerts_token: random_token(), estate, _serving: serving })
    }

    pub fn monitor(&self, trigger: Url) -> Monitor {
        Monitor { estate: self.estate.clone(), trigger, token: self.alerts_token.clone() }
    }

    /// Under the names that the configuration gives them.
    pub fn secrets(&self) -> [(String, String); 3] {
        [
            ("OPS_TOKEN".into(), self.token.clone()),
            ("POSTMORTEM_WEBHOOK_SECRET".into(), self.signing_secret.clone()),
            ("ALERTS_TOKEN".into(), self.alerts_token.clone()),
        ]
    }
}
