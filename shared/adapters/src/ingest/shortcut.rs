//! A typed line needs no model, so it can go past route.

use std::sync::{Arc, Once, OnceLock};

use async_trait::async_trait;
use usher_core::catalogue::line;
use usher_core::config::Config;
use usher_core::request::Entrance;

use super::ConfigSource;
use crate::job::Job;
use crate::queue::{Queue, QueueError};

/// Sends to execute each mention that reads as a line. Execute reads it again, and so decides the
/// same as route would.
///
/// No acknowledgement waits for the configuration: it is read on another thread after the first
/// mention, and until then every mention goes to route.
pub struct Shortcut {
    queue: Arc<dyn Queue>,
    source: ConfigSource,
    reading: Once,
    config: Arc<OnceLock<Arc<Config>>>,
}

impl Shortcut {
    pub fn new(queue: Arc<dyn Queue>, source: ConfigSource) -> Self {
        Self { queue, source, reading: Once::new(), config: Arc::default() }
    }

    fn start_reading(&self) {
        self.reading.call_once(|| {
            let (source, config) = (self.source.clone(), self.config.clone());
            // Route reports a configuration that cannot be read.
            std::thread::spawn(move || source().map(|read| config.set(read).is_ok()));
        });
    }
}

#[async_trait]
impl Queue for Shortcut {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        let Job::Message(arrival, message) = job else { return self.queue.send(job).await };
        let is_mention = message.addressed && message.entrance == Entrance::Chat && message.answers.is_none();
        let config = self.config.get().filter(|_| is_mention);
        if config.is_some_and(|config| line::parse(&config.catalogue, &message.text).is_ok()) {
            return self.queue.send(&Job::Line(arrival.clone(), message.clone())).await;
        }
        self.queue.send(job).await?;
        if is_mention {
            self.start_reading();
        }
        Ok(())
    }
}
