//! Standard SQS queues.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::error::DisplayErrorContext;
use aws_sdk_sqs::types::MessageSystemAttributeName::ApproximateReceiveCount;

use super::{Inbox, Queue, QueueError, QueueName, Received, Retry};
use crate::job::{Job, Stage};

const MAX_BATCH: usize = 10;
/// Under the SDK's time limit, and short enough that a process which is stopping can wait for the
/// answer. A poll that is cut off may still take a job, and hide it for the visibility timeout.
const POLL_SECONDS: i32 = 3;
/// Each later pause is four times the last, up to the visibility timeout.
pub const FIRST_RETRY: Duration = Duration::from_secs(3);

pub struct Sqs {
    client: aws_sdk_sqs::Client,
    /// By the queue's name, such as `route`.
    urls: HashMap<String, String>,
}

fn failed(error: impl std::error::Error) -> QueueError {
    QueueError(DisplayErrorContext(error).to_string())
}

impl Sqs {
    /// At the URLs in `USHER_ROUTE_QUEUE` and its siblings.
    pub fn new(config: &aws_config::SdkConfig) -> Self {
        let url = |name: String| {
            Some((name.clone(), std::env::var(format!("USHER_{}_QUEUE", name.to_uppercase())).ok()?))
        };
        Self::at(config, QueueName::all().map(|name| name.to_string()).filter_map(url).collect())
    }

    pub fn at(config: &aws_config::SdkConfig, urls: HashMap<String, String>) -> Self {
        Self { client: aws_sdk_sqs::Client::new(config), urls }
    }

    fn url(&self, name: QueueName) -> Result<&String, QueueError> {
        self.urls
            .get(&name.to_string())
            .ok_or_else(|| QueueError(format!("the {name} queue's URL is not set")))
    }
}

#[async_trait]
impl Queue for Sqs {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        let send = self.client.send_message().queue_url(self.url(QueueName::Of(job.stage()))?);
        send.message_body(job.encode()).send().await.map(drop).map_err(failed)
    }
}

#[async_trait]
impl Inbox for Sqs {
    async fn receive(&self, from: QueueName, at_most: usize) -> Result<Vec<Received>, QueueError> {
        let receive = self
            .client
            .receive_message()
            .queue_url(self.url(from)?)
            .max_number_of_messages(at_most.clamp(1, MAX_BATCH) as i32)
            .wait_time_seconds(POLL_SECONDS)
            .message_system_attribute_names(ApproximateReceiveCount);
        let messages = receive.send().await.map_err(failed)?.messages.unwrap_or_default();
        let received = messages.into_iter().filter_map(|message| {
            let count = message.attributes.and_then(|all| all.get(&ApproximateReceiveCount)?.parse().ok());
            Some(Received {
                from,
                body: message.body?,
                receipt: message.receipt_handle?,
                deliveries: count.unwrap_or(1),
            })
        });
        Ok(received.collect())
    }

    async fn delete(&self, received: &Received) -> Result<(), QueueError> {
        let delete = self.client.delete_message().queue_url(self.url(received.from)?);
        delete.receipt_handle(&received.receipt).send().await.map(drop).map_err(failed)
    }

    /// Every delivery counts towards the dead-letter queue, so a duplicate waits out the whole
    /// visibility timeout, by when the other's lease has ended.
    async fn put_back(&self, received: &Received, why: Retry) -> Result<(), QueueError> {
        let pause = FIRST_RETRY.saturating_mul(4u32.saturating_pow(received.deliveries.saturating_sub(1)));
        if why == Retry::Duplicate || pause >= received.from.stage().visibility() {
            return Ok(());
        }
        let change = self.client.change_message_visibility().queue_url(self.url(received.from)?);
        let change = change.receipt_handle(&received.receipt).visibility_timeout(pause.as_secs() as i32);
        change.send().await.map(drop).map_err(failed)
    }

    /// The same as on Lambda, since the queues' visibility timeouts are set for that.
    fn time_allowed(&self, stage: Stage, _: Duration) -> Duration {
        stage.timeout()
    }
}
