//! How the door signs in to a backend.

mod eks;
mod github;
mod oauth2;

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::{Client, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use usher_core::catalogue::{Auth, Remote};
use usher_core::common::digest::digest;
use usher_core::common::ids::SecretName;

pub use github::signing_key;

use super::Failure;
use crate::services::{Minted, Roots, Services, cause_of, read_body};

const MINTING_TIME: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1024 * 1024;

/// An `Authorization` header.
pub struct Credential {
    pub scheme: &'static str,
    pub value: SecretString,
    /// What the value was made from, which a backend could echo as well.
    pub password: Option<SecretString>,
    /// Where a minted value is remembered.
    pub source: Option<[u8; 32]>,
}

/// Nothing for `aws`, which signs each request instead. `client` reaches the backend itself.
pub async fn credential(
    services: &Services,
    remote: &Remote,
    client: &Client,
) -> Result<Option<Credential>, Failure> {
    let Some(auth) = &remote.auth else { return Ok(None) };
    let secret =
        async |name: &SecretName| services.secrets.get(name.as_str()).await.map_err(Failure::lasting);
    let source = |secret: &str| digest(&[remote.url.as_str(), &format!("{auth:?}"), secret]);
    let bearer = |value| Credential { scheme: "Bearer", value, password: None, source: None };
    Ok(Some(match auth {
        Auth::Aws { .. } => return Ok(None),
        Auth::Basic { user, password } => {
            let password = secret(password).await?;
            let value = STANDARD.encode(format!("{user}:{}", password.expose_secret())).into();
            Credential { scheme: "Basic", value, password: Some(password), source: None }
        }
        Auth::TokenFile { path } => bearer(
            services
                .token_files
                .read(path)
                .map_err(|error| Failure::lasting(format!("the token file {} {error}", path.display())))?,
        ),
        Auth::Oauth2(grant) => {
            let secret = secret(&grant.client_secret).await?;
            let mint = async {
                // The sign-in server may be public where the backend is not.
                let is_beside = grant.token_url.host() == remote.url.host();
                let roots = if is_beside { Roots::PrivateOnly } else { Roots::SystemToo };
                let client = services.backend_client(&grant.token_url, remote.tls.as_ref(), roots).await;
                oauth2::mint(&client.map_err(Failure::lasting)?, grant, &secret).await
            };
            remembered(services, source(secret.expose_secret()), mint).await?
        }
        Auth::GithubApp { app, installation, key } => {
            let pem = secret(key).await?;
            let app = github::App { id: app, installation, key: (key, &pem) };
            let mint = app.mint(client, &remote.url, services.clock.now());
            remembered(services, source(pem.expose_secret()), mint).await?
        }
        Auth::Eks { cluster, region } => {
            remembered(services, source(""), eks::mint(services, client, cluster, region.as_deref())).await?
        }
    }))
}

async fn remembered(
    services: &Services,
    source: [u8; 32],
    mint: impl Future<Output = Result<Minted, Failure>>,
) -> Result<Credential, Failure> {
    let value = services.tokens.get(source, &services.clock, mint).await?;
    Ok(Credential { scheme: "Bearer", value, password: None, source: Some(source) })
}

/// What a server that mints tokens answered.
struct Issued {
    status: StatusCode,
    body: Value,
}

impl Issued {
    /// The backend has not been called yet, so no trouble here leaves an outcome in doubt.
    async fn ask(request: RequestBuilder) -> Result<Self, Failure> {
        let unreached =
            |error| Failure::passing(format!("the sign-in server could not be reached: {}", cause_of(error)));
        let request = request.header("accept", "application/json").timeout(MINTING_TIME);
        let response = request.send().await.map_err(unreached)?;
        let status = response.status();
        let text = read_body(response, MAX_ANSWER_BYTES).await.map_err(unreached)?.text;
        Ok(Self { status, body: serde_json::from_str(&text).unwrap_or_default() })
    }

    /// `reason` is all that an error may quote of the answer.
    fn token(&self, field: &str, reason: Option<&str>) -> Result<SecretString, Failure> {
        let token = self.body[field].as_str().filter(|token| self.status.is_success() && !token.is_empty());
        token.map(SecretString::from).ok_or_else(|| {
            let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            let error = format!("the sign-in server gave no token{reason} (HTTP {})", self.status.as_u16());
            if self.status.is_server_error() { Failure::passing(error) } else { Failure::lasting(error) }
        })
    }
}
