//! The door as one process, for production.

mod metrics;
mod reload;
mod replay;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, JoinSet};
use url::Url;
use usher_adapters::chat::slack::SIGNING_SECRET;
use usher_adapters::ingest::Problem;
use usher_adapters::job::Stage;
use usher_adapters::queue::QueueName;
use usher_adapters::services::{Aws, Secrets, Services};

use crate::local::queue::{DataFolder, LocalQueue, Program};
use crate::local::{Runner, Wiring, Workers, chores, socket_mode};
use crate::output::UsageError;
use crate::project::Project;
use crate::stack::Stack;
use crate::stack::secrets::needs;
use metrics::Prometheus;
pub use reload::SecretFiles;

/// For requests that are waiting for their answer. With the next, it stays under the 30 s that
/// Kubernetes gives a pod by default.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);
const TIME_TO_FINISH: Duration = Duration::from_secs(20);

pub enum Storage {
    /// The data folder. Nothing else replays its log, so this process does, if given an interval.
    Embedded { secrets: SecretFiles, replay_every: Option<Duration> },
    /// A stack's tables, queues and secrets. Its schedules still start the sweep and the replay.
    Stack { stack: Stack, stages: Stages },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Stages {
    /// Take requests, ask the model and run commands
    All,
    /// Only run commands and reply, for a stack whose other functions are on Lambda
    Execute,
}

pub struct Service {
    pub address: SocketAddr,
    stop_listening: oneshot::Sender<()>,
    listening: JoinHandle<()>,
    tasks: JoinSet<()>,
    workers: Workers,
    local_queue: Option<Arc<LocalQueue>>,
}

impl Service {
    pub async fn start(project: &Project, address: SocketAddr, storage: Storage) -> Result<Self> {
        let (config, prometheus) = (project.config()?, Arc::new(Prometheus::new()?));
        let listener = TcpListener::bind(address).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;
        let (address, metrics, mut tasks) = (listener.local_addr()?, prometheus.recorder(), JoinSet::new());

        let mut token_files = project.token_files();
        let (runner, stages, local_queue) = match storage {
            Storage::Embedded { secrets, replay_every } => {
                token_files.private.extend(secrets.folder.clone());
                let services = Services {
                    token_files,
                    ..Services::new(Secrets::fixed(secrets.read()?), Aws::default())
                };
                let folder = DataFolder::open(&project.data, Program::Serve, &services.clock).await?;
                let url = own_url(address);
                let wiring = Wiring::new(services, folder.store.clone(), folder.queue.clone());
                let runner = Runner::new(config, Wiring { url, metrics, ..wiring });
                chores::start(&mut tasks, &runner, &folder);
                tasks.spawn(secrets.follow(runner.door().services.secrets.clone()));
                if let Some(every) = replay_every {
                    tasks.spawn(replay::on_schedule(runner.clone(), every));
                }
                (runner, Stages::All, Some(folder.queue))
            }
            Storage::Stack { stack, stages } => {
                let deployment = stack.deployment().await?;
                let too_old = || UsageError(format!("{stack} does not list its queues; deploy it again"));
                let queue = Arc::new(stack.queues(deployment.queues.ok_or_else(too_old)?).await?);
                let store = stack.store().await?;
                store.probe().await.with_context(|| format!("cannot read the tables of {stack}"))?;
                let wiring = Wiring::new(Services { token_files, ..stack.services().await? }, store, queue);
                (Runner::new(config, Wiring { url: Some(deployment.url), metrics, ..wiring }), stages, None)
            }
        };
        tasks.spawn(reload::follow_configuration(project.clone(), runner.clone())?);

        let workers = match stages {
            Stages::All => {
                warn_of_missing_secrets(&runner).await;
                tasks.spawn(socket_mode::stay_connected(runner.clone()));
                runner.work_on(QueueName::all())
            }
            Stages::Execute => runner.work_on([QueueName::Of(Stage::Execute), QueueName::Dead]),
        };
        let state = (stages, runner.door().services.secrets.clone());
        let router = runner.gateway().router().layer(from_fn_with_state(state, hide_what_is_off));
        let router = router.route("/metrics", prometheus.endpoint(local_queue.clone())?);
        let (stop_listening, stopped) = oneshot::channel();
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving =
            axum::serve(listener, router).with_graceful_shutdown(async { stopped.await.unwrap_or(()) });
        let listening = tokio::spawn(async { drop(serving.await) });
        Ok(Self { address, stop_listening, listening, tasks, workers, local_queue })
    }

    /// Takes nothing new, and lets the jobs at work finish. Those that wait stay on their queue.
    pub async fn stop(mut self) {
        self.tasks.shutdown().await;
        drop(self.stop_listening);
        let _ = tokio::time::timeout(TIME_TO_ANSWER, self.listening).await;
        if tokio::time::timeout(TIME_TO_FINISH, self.workers.finish()).await.is_err() {
            tracing::warn!("some jobs were still at work, and will be delivered again");
        }
        if let Some(queue) = self.local_queue {
            let _ = queue.erase_finished().await;
        }
    }
}

/// An address such as 0.0.0.0 tells an agent nothing, so there `[door] url` must say where to report.
fn own_url(address: SocketAddr) -> Option<Url> {
    format!("http://{address}/").parse().ok().filter(|_| !address.ip().is_unspecified())
}

/// A secret may arrive later, so the door starts without it.
async fn warn_of_missing_secrets(runner: &Runner) {
    let door = runner.door();
    for need in needs(&door.config) {
        let found = door.services.secrets.get(need.name).await.map_err(|error| error.to_string());
        if let Some(problem) = found.map_or_else(Some, |value| need.purpose.flaw(&value)) {
            tracing::warn!(secret = need.name, problem, "a secret cannot be used");
        }
    }
}

async fn hide_what_is_off(
    State((stages, secrets)): State<(Stages, Arc<Secrets>)>,
    request: Request,
    next: Next,
) -> Response {
    let is_off = match (stages, request.uri().path().trim_matches('/')) {
        (_, "health") => false,
        (Stages::Execute, _) => true,
        (Stages::All, "slack") => matches!(secrets.find(SIGNING_SECRET).await, Ok(None)),
        (Stages::All, _) => false,
    };
    if is_off { Problem::nothing_here().into_response() } else { next.run(request).await }
}
