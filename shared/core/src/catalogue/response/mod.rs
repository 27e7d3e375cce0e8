//! What came back from a backend, and what it means.

mod errors;
mod json;
mod judge;

use serde_json::Value;

pub use errors::{graphql_errors, words_of};
pub use judge::{Reading, redacted};

use crate::common::limits::{MAX_BACKEND_BYTES, MAX_BACKEND_VALUES};

/// An answer as it arrived. Only [`Reading::judge`] makes something of it that may be shown.
#[derive(Debug)]
pub struct Response {
    pub status: Status,
    pub body: Body,
    pub extent: Extent,
}

#[derive(Debug)]
pub enum Status {
    /// `line` is the code with its name: `502 Bad Gateway`.
    Http { code: u16, line: String, location: Option<String> },
    /// A function or a tool returned.
    Returned,
    /// A function or a tool says that the body is an error.
    Threw,
    /// A function ran out of time, part of the way through.
    Killed,
}

#[derive(Debug)]
pub enum Body {
    /// JSON, or text as a string. An empty body is null.
    Value(Value),
    /// HTML, which is seldom the answer of the service itself.
    WebPage(String),
    File {
        media_type: String,
        bytes: Vec<u8>,
    },
    Unread(Unread),
}

/// Whether the backend has further pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    All,
    More,
}

/// Why nothing of an answer can be shown. It completes "its answer …".
#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("broke off: {0}")]
    BrokenOff(String),
    #[error("is over the limit of {} MiB or {MAX_BACKEND_VALUES} values, so none of it is shown", MAX_BACKEND_BYTES >> 20)]
    TooLarge,
    #[error("could not be checked for secrets, so none of it is shown: {0}")]
    Malformed(String),
    #[error("is a file that holds what looks like a secret, so it is not shown")]
    SecretInFile,
}

/// The call had its effect.
#[derive(Debug)]
pub enum Done {
    Whole(Value),
    /// The first pages of a result, of which the backend has more.
    Partial(Value),
    File {
        media_type: String,
        bytes: Vec<u8>,
    },
    Unread(Unread),
}

#[derive(Debug)]
pub enum Failure {
    /// The backend said no, or was never reached.
    Failed { error: String, trouble: FailureKind },
    /// The request went out, and nothing that came back says how it ended.
    Unknown { cause: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Lasting,
    /// Worth another try.
    Passing,
    /// The backend does not know what was named.
    NotFound,
}

pub type Invoked = Result<Done, Failure>;

impl Status {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Http { code: 200..300, .. } | Self::Returned)
    }
}

impl Failure {
    pub fn lasting(error: impl ToString) -> Self {
        Self::Failed { error: error.to_string(), trouble: FailureKind::Lasting }
    }

    pub fn passing(error: impl ToString) -> Self {
        Self::Failed { error: error.to_string(), trouble: FailureKind::Passing }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Failed { error: text, .. } | Self::Unknown { cause: text } => text,
        }
    }

    pub fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Failed { error, trouble } => Self::Failed { error: reword(error), trouble },
            Self::Unknown { cause } => Self::Unknown { cause: reword(cause) },
        }
    }

    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Failed { trouble: FailureKind::Passing, .. } | Self::Unknown { .. })
    }
}
