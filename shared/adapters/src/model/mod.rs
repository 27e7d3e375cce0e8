//! Model providers. Each module knows one wire format, and nothing of what is being asked.

mod anthropic;
mod bedrock;
mod blocks;
mod concession;
mod openai;
mod remote;
mod responses;
mod retry;
mod schema;

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use usher_core::config::{ModelConfig, Provider};
use usher_core::model::{Completion, ModelResponse, Prompt, Trouble};

use crate::services::Services;

#[async_trait]
pub trait Model: Send + Sync {
    async fn answer(&self, prompt: &Prompt) -> Result<Completion, Trouble>;

    /// [`Model::answer`], timed, and within the prompt's timeout.
    async fn hear(&self, prompt: &Prompt) -> ModelResponse {
        let start = Instant::now();
        let answer =
            tokio::time::timeout(prompt.timeout, self.answer(prompt)).await.unwrap_or(Err(Trouble::Timeout));
        ModelResponse { answer, latency: start.elapsed() }
    }
}

pub fn connect(config: &ModelConfig, services: &Services) -> Arc<dyn Model> {
    let (config, services) = (config.clone(), services.clone());
    match config.provider {
        Provider::Anthropic => Arc::new(remote::Remote::new(anthropic::Anthropic, config, services)),
        Provider::Openai => Arc::new(remote::Remote::new(openai::OpenAi, config, services)),
        Provider::Bedrock => Arc::new(remote::Remote::new(bedrock::Bedrock, config, services)),
    }
}
