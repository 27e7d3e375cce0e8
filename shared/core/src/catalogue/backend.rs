//! A system that commands call.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::catalogue::template::Template;
use crate::common::ids::SecretName;

#[derive(Clone, Debug, Serialize)]
pub struct Backend {
    pub kind: BackendKind,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Serialize)]
pub enum BackendKind {
    Http(Remote),
    Mcp(Remote),
    Lambda { function: String },
}

#[derive(Clone, Debug, Serialize)]
pub struct Remote {
    pub url: Url,
    /// `bearer` is here too, as an `Authorization` header.
    pub headers: IndexMap<String, Header>,
    /// Signs each call as a Standard Webhook.
    pub signing_secret: Option<SecretName>,
}

impl Backend {
    pub fn remote(&self) -> Option<&Remote> {
        match &self.kind {
            BackendKind::Http(remote) | BackendKind::Mcp(remote) => Some(remote),
            BackendKind::Lambda { .. } => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a text, or { secret = \"NAME\", prefix = \"…\" }"
)]
pub enum Header {
    Template(Template),
    Secret {
        secret: SecretName,
        #[serde(default)]
        prefix: String,
    },
}
