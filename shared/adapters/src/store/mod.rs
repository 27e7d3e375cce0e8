//! The two DynamoDB tables: `log`, which is only appended to, and `state`, which expires.

mod alerts;
mod answers;
mod bookmarks;
mod claims;
mod commit;
mod confirmations;
mod guards;
mod holders;
mod item;
mod log;
mod offers;
mod people;
mod plans;
mod runs;
pub mod schema;
mod threads;
mod write;

use std::sync::{Arc, LazyLock};

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::DisplayErrorContext;

pub use answers::Accepted;
pub use bookmarks::{Bookmark, Reader};
pub use claims::{Claim, Lease};
pub use holders::Processes;
pub use log::{Filter, Order, Page, time_of_cursor};
pub use usher_core::execute::{Answer, Guard};
pub use write::Batch;

use crate::services::Clock;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A condition failed: someone else has the lease, spent the offer or owns the thread.
    #[error("lost a race for the {0:?}")]
    Lost(Guard),
    #[error("a stored item cannot be read: {0}")]
    Unreadable(String),
    #[error("the store failed: {0}")]
    Failed(String),
}

impl StoreError {
    fn of(error: impl std::error::Error) -> Self {
        let mut text = DisplayErrorContext(error).to_string();
        // After the chain of causes comes a dump of the whole response.
        text.truncate(text.find(" (ServiceError").or(text.find(" (DispatchFailure")).unwrap_or(text.len()));
        Self::Failed(text)
    }
}

#[derive(Clone, Debug)]
pub struct Tables {
    pub log: String,
    pub state: String,
}

type Connect = Box<dyn FnOnce() -> Client + Send>;
type Flush = dyn Fn() -> std::io::Result<()> + Send + Sync;

#[derive(Clone)]
pub struct Store {
    /// Made on first use, because most requests to ingest never reach the store.
    client: Arc<LazyLock<Client, Connect>>,
    tables: Arc<Tables>,
    clock: Clock,
    /// Wakes whoever waits for an answer in this same process.
    answered: Arc<tokio::sync::Notify>,
    flush: Option<Arc<Flush>>,
    processes: Option<Arc<dyn Processes>>,
}

impl Store {
    pub fn new(connect: impl FnOnce() -> Client + Send + 'static, tables: Tables, clock: Clock) -> Self {
        Self {
            client: Arc::new(LazyLock::new(Box::new(connect))),
            tables: Arc::new(tables),
            clock,
            answered: Arc::default(),
            flush: None,
            processes: None,
        }
    }

    /// For a store that answers before a write is on disk: `flush` runs before any effect but a read.
    pub fn flushing(self, flush: impl Fn() -> std::io::Result<()> + Send + Sync + 'static) -> Self {
        Self { flush: Some(Arc::new(flush)), ..self }
    }
}
