//! A local door that listens: the router, the playground, and the chores that a schedule does on AWS.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::Url;
use usher_adapters::chat::{Chat, Chats};
use usher_adapters::job::Job;
use usher_adapters::services::Services;
use usher_core::request::Surface;

use super::chat::{LocalChat, Transcript};
use super::database::Embedded;
use super::{Runner, Wiring};
use crate::playground::Playground;
use crate::project::Project;

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const EXPIRE_EVERY: Duration = Duration::from_secs(600);
const TIME_TO_DRAIN: Duration = Duration::from_secs(10);

pub struct Server {
    pub url: Url,
    pub runner: Arc<Runner>,
    pub chat: LocalChat,
    pub playground: Arc<Playground>,
    url_path: PathBuf,
    tasks: JoinSet<()>,
}

impl Server {
    pub async fn start(project: &Project, services: Services, port: u16) -> Result<Self> {
        let config = project.config()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener =
            listener.with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
        let url: Url = format!("http://{}/", listener.local_addr()?).parse()?;
        let embedded = Embedded::open(&project.data)?;
        let store = embedded.store(&services.clock).await?;
        let transcript = Arc::new(Transcript::default());
        let chats = Chats::from([(Surface::Local, transcript.clone() as Arc<dyn Chat>)]);
        let runner = Runner::start(config, Wiring { services, store, chats, url: Some(url.clone()) });
        let chat = LocalChat { transcript, runner: runner.clone() };
        std::fs::write(project.url_path(), url.as_str())?;

        let mut tasks = JoinSet::new();
        let playground = Playground::new(chat.clone(), project.clone());
        let router = runner.gateway().router().merge(playground.clone().router());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tasks.spawn(async { drop(axum::serve(listener, router).await) });
        tasks.spawn(playground.clone().follow_configuration());
        tasks.spawn(sweep_runs(runner.clone()));
        tasks.spawn(delete_expired(embedded));
        Ok(Self { url, runner, chat, playground, url_path: project.url_path(), tasks })
    }

    /// Local jobs live in memory, so those under way are given time to finish.
    pub async fn stop(mut self) {
        self.tasks.shutdown().await;
        let _ = std::fs::remove_file(&self.url_path);
        let _ = tokio::time::timeout(TIME_TO_DRAIN, self.runner.idle()).await;
    }
}

async fn sweep_runs(runner: Arc<Runner>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let door = runner.door();
        if door.config.catalogue.has_runs() {
            let _ = door.queue.send(&Job::Sweep).await;
        }
    }
}

async fn delete_expired(embedded: Embedded) {
    loop {
        let database = embedded.database().clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || database.sweep_ttl()).await {
            tracing::warn!(%error, "expired items could not be deleted");
        }
        tokio::time::sleep(EXPIRE_EVERY).await;
    }
}

/// Ctrl-C, or a polite request to end.
pub async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}
