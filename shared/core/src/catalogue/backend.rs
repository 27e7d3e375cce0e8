//! A system that commands call.

use std::path::PathBuf;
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<Tls>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
}

/// Secrets that hold PEM.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The authorities to trust, in place of the system's.
    pub ca: Option<SecretName>,
    pub cert: Option<SecretName>,
    pub key: Option<SecretName>,
}

/// How the door signs in. Where `region` is left out, it is the door's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Auth {
    Basic {
        user: String,
        password: SecretName,
    },
    Oauth2(ClientCredentials),
    Aws {
        service: String,
        region: Option<String>,
    },
    Eks {
        cluster: String,
        region: Option<String>,
    },
    GithubApp {
        #[serde(deserialize_with = "number_or_text")]
        app: String,
        #[serde(deserialize_with = "number_or_text")]
        installation: String,
        key: SecretName,
    },
    TokenFile {
        path: PathBuf,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClientCredentials {
    pub token_url: Url,
    pub client_id: String,
    pub client_secret: SecretName,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub audience: Option<String>,
}

fn number_or_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    serde_json::Value::deserialize(deserializer).map(|id| crate::common::text::bare(&id))
}

impl Tls {
    /// Each secret, with the key that names it.
    pub fn secrets(&self) -> impl Iterator<Item = (&'static str, &SecretName)> {
        let named = [("ca", &self.ca), ("cert", &self.cert), ("key", &self.key)];
        named.into_iter().filter_map(|(key, secret)| Some((key, secret.as_ref()?)))
    }
}

impl Auth {
    /// Its secret, with the key that names it.
    pub fn secret(&self) -> Option<(&'static str, &SecretName)> {
        match self {
            Self::Basic { password, .. } => Some(("password", password)),
            Self::Oauth2(grant) => Some(("client_secret", &grant.client_secret)),
            Self::GithubApp { key, .. } => Some(("key", key)),
            Self::Aws { .. } | Self::Eks { .. } | Self::TokenFile { .. } => None,
        }
    }
}

impl Remote {
    /// An address that needs no credentials.
    pub fn at(url: Url) -> Self {
        Self { url, headers: IndexMap::new(), signing_secret: None, tls: None, auth: None }
    }

    /// The name under which it is signed for, if it is one of AWS's own APIs.
    pub fn aws_service(&self) -> Option<&str> {
        if let Some(Auth::Aws { service, .. }) = &self.auth { Some(service) } else { None }
    }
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
