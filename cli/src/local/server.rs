//! A local door that listens: the router and the playground.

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
use usher_adapters::queue::QueueName;
use usher_adapters::services::Services;
use usher_core::request::Surface;

use super::chat::{LocalChat, Transcript};
use super::queue::{DataFolder, Program};
use super::{Runner, Wiring, Workers, chores, socket_mode};
use crate::playground::Playground;
use crate::project::Project;

const TIME_TO_DRAIN: Duration = Duration::from_secs(10);

pub struct Server {
    pub url: Url,
    pub runner: Arc<Runner>,
    pub chat: LocalChat,
    pub playground: Arc<Playground>,
    url_path: PathBuf,
    tasks: JoinSet<()>,
    workers: Workers,
}

impl Server {
    pub async fn start(project: &Project, services: Services, port: u16) -> Result<Self> {
        let config = project.config()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener =
            listener.with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
        let url: Url = format!("http://{}/", listener.local_addr()?).parse()?;
        let folder = DataFolder::open(&project.data, Program::Dev, &services.clock).await?;
        let transcript = Arc::new(Transcript::default());
        let chats = Chats::from([(Surface::Local, transcript.clone() as Arc<dyn Chat>)]);
        let wiring = Wiring::new(services, folder.store.clone(), folder.queue.clone());
        let runner = Runner::new(config, Wiring { chats, url: Some(url.clone()), ..wiring });
        let chat = LocalChat { transcript, runner: runner.clone(), queue: folder.queue.clone() };
        chat.restore_unanswered().await?;
        let workers = runner.work_on(QueueName::all());
        std::fs::write(project.url_path(), url.as_str())?;

        let mut tasks = JoinSet::new();
        let playground = Playground::new(chat.clone(), project.clone());
        let router = runner.gateway().router().merge(playground.clone().router());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tasks.spawn(async { drop(axum::serve(listener, router).await) });
        tasks.spawn(playground.clone().follow_configuration());
        tasks.spawn(socket_mode::stay_connected(runner.clone()));
        chores::start(&mut tasks, &runner, &folder);
        Ok(Self { url, runner, chat, playground, url_path: project.url_path(), tasks, workers })
    }

    /// Jobs get some time to finish. What is left is taken up at the next start.
    pub async fn stop(mut self) {
        self.tasks.shutdown().await;
        let _ = std::fs::remove_file(&self.url_path);
        let _ = tokio::time::timeout(TIME_TO_DRAIN, self.chat.queue.idle()).await;
        drop(self.workers);
        let _ = self.chat.queue.erase_finished().await;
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
