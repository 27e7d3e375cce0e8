//! What is sent to a model and what comes back, in no provider's format.

mod fault;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

pub use fault::{Fault, Violation};

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Intake,
    Operator,
    Readers,
    Verifier,
    /// A `model` agent, which answers in words.
    Agent,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub caller: Purpose,
    pub system: String,
    pub format: Format,
    /// Worked examples. With the system text and the tools they are the prefix that is cached.
    pub examples: Vec<Example>,
    /// The first turn that differs between requests.
    pub request: String,
    /// Earlier answers to this request, each with what the door said to it.
    pub exchanges: Vec<Exchange>,
    pub max_output: u32,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    Words,
    /// With `forced`, the provider is told that the answer must be a call.
    Tools {
        tools: Vec<Tool>,
        forced: bool,
    },
    /// One JSON object, as the answer's text. The schema is an object, or `anyOf` several with the same fields.
    Schema {
        name: String,
        schema: Value,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// A user turn and the assistant's text after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub request: String,
    pub answer: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub answer: Completion,
    /// The result of each of the answer's calls, or the next user turn when it made none.
    pub feedback: String,
    pub is_error: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// It stopped for any reason but being finished.
    pub cut_off: bool,
    /// The model or the provider's filter would not answer. It then has no text and no calls.
    #[serde(default)]
    pub refused: bool,
    /// The assistant's turn in the provider's own format, to be sent back untouched.
    pub native: Value,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text, which may be empty or broken.
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// All of the prompt, the cached part included.
    pub input: u32,
    pub cached: u32,
    pub output: u32,
}

/// Why no answer came. It holds nothing of the provider's text, so it is safe to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    #[error("did not answer in time")]
    Timeout,
    #[error("could not be reached")]
    Unreachable,
    #[error("is limiting our requests")]
    RateLimited,
    #[error("has no valid key from us")]
    Unauthorized,
    #[error("refused the request (HTTP {0})")]
    Rejected(u16),
    #[error("is having trouble (HTTP {0})")]
    Failing(u16),
    #[error("gave no usable answer")]
    Garbled,
}

/// What came of one call.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelResponse {
    pub answer: Result<Completion, Trouble>,
    pub latency: Duration,
}
