use async_trait::async_trait;
use aws_sdk_sqs::error::DisplayErrorContext;

use super::{Queue, QueueError};
use crate::job::Job;

/// Standard queues, at the URLs in `USHER_ROUTE_QUEUE` and its two siblings.
pub struct Sqs(aws_sdk_sqs::Client);

impl Sqs {
    pub fn new(config: &aws_config::SdkConfig) -> Self {
        Self(aws_sdk_sqs::Client::new(config))
    }
}

#[async_trait]
impl Queue for Sqs {
    async fn send(&self, job: &Job) -> Result<(), QueueError> {
        let variable = format!("USHER_{}_QUEUE", job.stage().to_string().to_uppercase());
        let url = std::env::var(&variable).map_err(|_| QueueError(format!("{variable} is not set")))?;
        let sent = self.0.send_message().queue_url(url).message_body(job.encode()).send().await;
        sent.map(drop).map_err(|error| QueueError(DisplayErrorContext(error).to_string()))
    }
}
