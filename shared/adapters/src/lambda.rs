//! The door as Lambda functions: their environment, and the events that they take.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use usher_core::common::text::join;
use usher_core::config::Config;

use crate::config_files::read_sources;
use crate::driver::{Door, Invocation};
use crate::ingest::{ConfigSource, Gateway, Shortcut};
use crate::job::{Job, Stage};
use crate::queue::{Inbox, Queue, QueueName, Received, Retry, Sqs};
use crate::services::{Aws, Secrets, Services};
use crate::store::{Store, Tables};
use crate::telemetry::{self, Metrics};

/// How long a function keeps a secret, unless `USHER_SECRETS_SECONDS` says otherwise.
pub const SECRET_MEMORY: Duration = Duration::from_secs(60);

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// What every function starts from. Nothing here touches the network.
pub struct Environment {
    pub services: Services,
    pub store: Store,
    pub queue: Arc<Sqs>,
    pub metrics: Metrics,
}

impl Environment {
    pub async fn load() -> Self {
        telemetry::log_to_stderr("info");
        // Lambda puts the region and the role's keys in the environment, so no other source is tried.
        let region = variable("AWS_REGION").or(variable("AWS_DEFAULT_REGION")).map(aws_config::Region::new);
        let aws = Aws::loader()
            .region(region)
            .credentials_provider(EnvironmentVariableCredentialsProvider::new())
            .load()
            .await;
        let seconds = variable("USHER_SECRETS_SECONDS").and_then(|seconds| seconds.parse().ok());
        let memory = seconds.map_or(SECRET_MEMORY, Duration::from_secs);
        let secrets = variable("USHER_SECRETS_PATH")
            .map_or_else(|| Secrets::fixed(Secrets::environment()), |path| Secrets::ssm(&aws, &path, memory));
        let (services, queue) = (Services::new(secrets, aws.clone().into()), Arc::new(Sqs::new(&aws)));
        let tables = Tables {
            log: variable("USHER_LOG_TABLE").unwrap_or_default(),
            state: variable("USHER_STATE_TABLE").unwrap_or_default(),
        };
        let store = Store::new(move || aws_sdk_dynamodb::Client::new(&aws), tables, services.clock.clone());
        Self {
            services,
            store,
            queue,
            metrics: Metrics::CloudWatch(variable("USHER_STACK").unwrap_or_else(|| "usher".into())),
        }
    }
}

fn read_config(path: &str) -> Result<Arc<Config>, String> {
    let sources = read_sources(path.as_ref()).map_err(|error| error.to_string())?;
    Config::load_sources(&sources)
        .map(Arc::new)
        .map_err(|problems| join(problems.iter().map(|problem| format!("{}: {problem}", problem.file)), "; "))
}

pub fn config() -> Result<Arc<Config>, String> {
    read_config(&variable("USHER_CONFIG").ok_or("USHER_CONFIG is not set")?)
}

/// Ingest, behind a Function URL.
pub async fn serve_requests() -> Result<(), Error> {
    static CONFIG: LazyLock<Result<Arc<Config>, String>> = LazyLock::new(config);
    let Environment { services, store, queue, .. } = Environment::load().await;
    let config: ConfigSource = Arc::new(|| CONFIG.clone());
    let queue = Arc::new(Shortcut::new(queue, config.clone()));
    lambda_http::run(Gateway { services, queue, store, config }.router()).await
}

/// Route, verify or execute, behind its queue. Each names its own `door`, and links only what that uses.
pub async fn serve_jobs(
    stage: Stage,
    door: fn(Arc<Config>, Services, Store, Arc<dyn Queue>) -> Door,
) -> Result<(), Error> {
    // Lambda gives a function more of the processor while it starts than while it works. So the root
    // certificates are loaded now, and a large configuration is parsed beside them.
    let reading = std::thread::spawn(config);
    let Environment { services, store, queue, metrics } = Environment::load().await;
    services.http.load_roots();
    let url = variable("USHER_URL").map(|url| url.parse()).transpose()?;
    let config = reading.join().map_err(|_| "the configuration could not be read")??;
    if stage == Stage::Route {
        // A large catalogue's index is built while the first request waits for its chat platform.
        let config = config.clone();
        std::thread::spawn(move || config.catalogue.is_large().then(|| config.catalogue.search("").count()));
    }
    let door = &Door { url, metrics, ..door(config, services, store, queue.clone()) };
    let queue = &*queue;
    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| async move {
        let until = event.context.deadline().try_into()?;
        let mut response = SqsBatchResponse::default();
        for message in event.payload.records {
            if !handle(door, queue, &message, Invocation { stage, until, is_dead_letter: false }).await {
                response.add_failure(message.message_id.unwrap_or_default());
            }
        }
        Ok::<_, Error>(response)
    }))
    .await
}

/// Whether the message may be deleted.
async fn handle(door: &Door, queue: &Sqs, message: &SqsMessage, invocation: Invocation) -> bool {
    let job = Job::decode(message.body.as_deref().unwrap_or_default());
    let Ok(job) = job.inspect_err(|error| tracing::error!(%error, "a job was left on its queue")) else {
        return false;
    };
    // Execute also reads the dead-letter queue, which is the only way that another stage's job reaches it.
    let is_from_dead_queue =
        variable("USHER_DEAD_QUEUE_ARN").is_some_and(|arn| message.event_source_arn == Some(arn));
    let is_dead_letter =
        invocation.stage == Stage::Execute && (is_from_dead_queue || job.stage() != Stage::Execute);
    let handled = door.handle(job, Invocation { is_dead_letter, ..invocation }).await;
    if handled.as_ref().is_err_and(|error| !error.is_duplicate()) {
        let from = if is_dead_letter { QueueName::Dead } else { QueueName::Of(invocation.stage) };
        retry_soon(queue, from, message).await;
    }
    handled.is_ok()
}

/// A throttled table or chat platform recovers long before the visibility timeout is over.
async fn retry_soon(queue: &Sqs, from: QueueName, message: &SqsMessage) {
    let deliveries = message.attributes.get("ApproximateReceiveCount").and_then(|count| count.parse().ok());
    let receipt = message.receipt_handle.clone().unwrap_or_default();
    let received = Received { from, body: String::new(), receipt, deliveries: deliveries.unwrap_or(1) };
    if let Err(error) = queue.put_back(&received, Retry::Failed).await {
        tracing::warn!(cause = error.0, "the job will wait for its visibility timeout");
    }
}
