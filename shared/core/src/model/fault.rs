//! Why an answer of the model could not be used.

use serde::{Deserialize, Serialize};

use super::Trouble;
use crate::catalogue::InputError;

/// What is wrong with an answer. The model reads it, and so does the log; no person in chat does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Violation {
    #[error("it was prose, not a call")]
    Prose,
    #[error("it made no call")]
    NoCall,
    #[error("it was cut off")]
    CutOff,
    #[error("the model refused to answer")]
    Refused,
    #[error("it made {0} calls instead of one")]
    SeveralCalls(usize),
    #[error("there is no tool {0}")]
    OtherTool(String),
    #[error("there is no such tool. Use this one only if it does what is wanted: {0}")]
    NearTool(String),
    #[error("its arguments were not a JSON object")]
    NotAnObject,
    #[error("a field was wrong: {0}")]
    Field(String),
    #[error(
        "the requester did not write that value for {0}; if they gave one, copy it, or give their words for it in `said`; otherwise leave {0} out"
    )]
    Unstated(String),
    #[error(
        "it does not say which words of the request its {0} came from. Quote just those, or give \"\" if the request has none for it"
    )]
    Uncited(String),
    #[error("no lookups are left")]
    NoLookupLeft,
}

impl From<InputError> for Violation {
    fn from(error: InputError) -> Self {
        Self::Field(error.to_string())
    }
}

/// Why a caller's fallback is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    #[error("the answer was not usable: {0}")]
    Violation(Violation),
    #[error("the model {0}")]
    Trouble(Trouble),
}

impl Fault {
    pub fn trouble(&self) -> Option<Trouble> {
        match self {
            Self::Trouble(trouble) => Some(*trouble),
            Self::Violation(_) => None,
        }
    }
}
