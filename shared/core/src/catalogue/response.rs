//! What came back from a backend.

use serde_json::Value;

#[derive(Debug)]
pub enum Done {
    Whole(Value),
    /// The effect happened, and this is only the start of its answer.
    CutOff(String),
    /// The effect happened, and its answer was lost on the way, for this cause.
    BrokenOff(String),
}

#[derive(Debug)]
pub enum Failure {
    /// The backend said no, or was never reached. `passing` trouble is worth another try.
    Failed { error: String, passing: bool },
    /// The request went out, and no answer came back.
    Unknown { cause: String },
}

pub type Invoked = Result<Done, Failure>;

impl Failure {
    pub fn lasting(error: impl ToString) -> Self {
        Self::Failed { error: error.to_string(), passing: false }
    }

    pub fn passing(error: impl ToString) -> Self {
        Self::Failed { error: error.to_string(), passing: true }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Failed { error: text, .. } | Self::Unknown { cause: text } => text,
        }
    }

    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Failed { passing: true, .. } | Self::Unknown { .. })
    }
}
