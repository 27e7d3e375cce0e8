//! DynamoDB without AWS: dynoxide on a file, behind the real SDK.
//!
//! The SDK's requests are handed over in process. A port would have no password, and dynoxide
//! lets any web page talk to one.
//!
//! Every write survives a killed process. Only the audit entry before a change waits for the disk,
//! so a power cut can lose the latest reads and replies, but no spent offer and no record of a write.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Builder, Region, StalledStreamProtectionConfig};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use dynoxide::actions::transact_write_items::TransactWriteItemsRequest;
use dynoxide::{Database, DynoxideError};
use usher_adapters::services::Clock;
use usher_adapters::store::{Store, Tables};

use super::worker::Worker;

pub const FILE: &str = "usher.db";

#[derive(Clone)]
pub struct Embedded {
    database: Database,
    /// SQLite's write-ahead log.
    journal: Option<PathBuf>,
    worker: Arc<Worker>,
}

impl std::fmt::Debug for Embedded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Embedded")
    }
}

impl Embedded {
    /// Several processes may have one folder open.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let path = folder.join(FILE);
        create_private(&path);
        let cannot_open = || format!("cannot open the store {}", path.display());
        let database = Database::new(&path.to_string_lossy()).with_context(cannot_open)?;
        // This is dynoxide's only way to `synchronous = NORMAL`.
        database.disable_bulk_loading().with_context(cannot_open)?;
        Ok(Self { database, journal: Some(folder.join(format!("{FILE}-wal"))), worker: Arc::default() })
    }

    pub fn in_memory() -> Result<Self> {
        Ok(Self { database: Database::memory()?, journal: None, worker: Arc::default() })
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    pub async fn store(&self, clock: &Clock) -> Result<Store> {
        // There is no network to recover, so a full disk is reported without the SDK's long pauses.
        let retries = RetryConfig::standard().with_initial_backoff(Duration::from_millis(20));
        let store = store_with(client_on(self.clone()).retry_config(retries), clock);
        store.create_tables().await?;
        let journal = self.journal.clone();
        let flush = |journal| std::fs::OpenOptions::new().write(true).open(journal)?.sync_data();
        Ok(store.flushing(move || journal.clone().map_or(Ok(()), flush)))
    }

    /// The status and the body that DynamoDB would answer.
    pub fn answer(&self, operation: &str, body: &[u8]) -> (u16, String) {
        let invalid = |error: serde_json::Error| DynoxideError::ValidationException(error.to_string());
        macro_rules! operations {
            ($($name:literal => $method:ident $(after $change:ident)?,)*) => {
                match operation {
                    $($name => serde_json::from_slice(body)$(.map($change))?.map_err(invalid).and_then(|request| {
                        serde_json::to_string(&self.database.$method(request)?).map_err(invalid)
                    }),)*
                    other => Err(DynoxideError::ValidationException(format!("the embedded store does not take {other}"))),
                }
            };
        }
        let answer = operations! {
            "BatchGetItem" => batch_get_item,
            "CreateTable" => create_table,
            "GetItem" => get_item,
            "ListTables" => list_tables,
            "PutItem" => put_item,
            "Query" => query,
            "TransactWriteItems" => transact_write_items after without_token,
            "UpdateItem" => update_item,
            "UpdateTimeToLive" => update_time_to_live,
        };
        answer.map_or_else(|error| (error.status_code(), error.to_json()), |json| (200, json))
    }
}

/// A mounted folder may be open to all, so a new database is for its owner alone. SQLite gives its
/// other files the same mode, and reports a file that cannot be made.
pub(super) fn create_private(database: &Path) {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    drop(options.write(true).create_new(true).open(database));
}

/// dynoxide keeps each token for ten minutes, and walks all of them at every transaction. Tokens
/// guard against a lost answer, and in process none is lost.
fn without_token(request: TransactWriteItemsRequest) -> TransactWriteItemsRequest {
    TransactWriteItemsRequest { client_request_token: None, ..request }
}

/// The operation that a request of the SDK's names, and its body.
pub fn parts_of(request: &HttpRequest) -> (&str, &[u8]) {
    let operation = request.headers().get("x-amz-target").and_then(|target| target.rsplit('.').next());
    (operation.unwrap_or_default(), request.body().bytes().unwrap_or_default())
}

pub fn response_of((status, body): (u16, String)) -> Result<HttpResponse, ConnectorError> {
    let status = status.try_into().map_err(|error| ConnectorError::other(Box::new(error), None))?;
    Ok(HttpResponse::new(status, body.into()))
}

impl HttpConnector for Embedded {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let embedded = self.clone();
        HttpConnectorFuture::new(async move {
            let worker = embedded.worker.clone();
            let answer = worker.run(move || {
                let (operation, body) = parts_of(&request);
                embedded.answer(operation, body)
            });
            response_of(answer.await.map_err(|error| ConnectorError::other(Box::new(error), None))?)
        })
    }
}

/// The store behind any connector, with its tables made. Tests put faults in between.
pub async fn store_on(connector: impl HttpConnector + 'static, clock: &Clock) -> Result<Store> {
    let store = store_with(client_on(connector), clock);
    store.create_tables().await?;
    Ok(store)
}

pub fn client_on(connector: impl HttpConnector + 'static) -> Builder {
    let connector = SharedHttpConnector::new(connector);
    aws_sdk_dynamodb::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::from_static("local"))
        .allow_no_auth()
        .endpoint_url("http://127.0.0.1")
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .http_client(http_client_fn(move |_, _| connector.clone()))
}

pub fn store_with(client: Builder, clock: &Clock) -> Store {
    let tables = Tables { log: "log".into(), state: "state".into() };
    Store::new(move || aws_sdk_dynamodb::Client::from_conf(client.build()), tables, clock.clone())
}
