//! Calls as the bot: to the connector, which carries messages, and to Microsoft Graph, which knows groups.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;
use usher_core::common::digest::digest;
use usher_core::common::text::{bare, clip};
use usher_core::config::TeamsConfig;
use usher_core::request::Place;

use super::{CLIENT_SECRET, Cloud};
use crate::chat::ChatError;
use crate::services::{Http, Minted, Services, cause_of, read_body, retry_after};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Past this a rate limit is left to the queue.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const USUAL_WAIT: Duration = Duration::from_secs(1);
const TRIES: usize = 3;
const MAX_ANSWER_BYTES: usize = 1024 * 1024;
const MAX_CODE_CHARS: usize = 60;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("Microsoft answered HTTP {status} ({code})")]
    Refused { status: StatusCode, code: String },
    #[error("{0}")]
    Passing(String),
}

impl From<Failure> for ChatError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused { .. } => Self::Lasting(failure.to_string()),
            Failure::Passing(cause) => Self::Passing(cause),
        }
    }
}

/// What a token is for.
#[derive(Clone, Copy)]
pub enum Resource {
    Connector,
    Graph,
}

pub struct Api {
    pub config: TeamsConfig,
    cloud: Cloud,
    services: Services,
    /// The one that Teams last named to this process, which is that of the tenant's own region.
    connector: Mutex<Url>,
}

impl Api {
    pub fn new(config: &TeamsConfig, services: &Services) -> Self {
        let cloud = Cloud::of(config);
        let connector = cloud.connector.clone().into();
        Self { config: config.clone(), cloud, services: services.clone(), connector }
    }

    /// An address under `/v3/conversations`, at the service that holds this place.
    pub(super) fn conversations(&self, place: &Place, path: &[&str]) -> Url {
        let mut connector = self.connector.lock().unwrap_or_else(PoisonError::into_inner);
        // The place comes from a job, which anyone who can write to the queue may have made.
        match place.service.as_ref().and_then(|url| url.as_str().parse::<Url>().ok()) {
            Some(named) if self.cloud.is_connector(&named) => *connector = named,
            Some(named) => tracing::warn!(
                host = named.host_str(),
                "not a connector of this cloud, so a known one is used"
            ),
            None => {}
        }
        Http::under(&connector, ["v3", "conversations"].iter().chain(path).copied())
    }

    pub fn graph(&self, path: &[&str]) -> Url {
        Http::under(&self.cloud.graph, ["v1.0"].iter().chain(path).copied())
    }

    pub async fn call(
        &self,
        resource: Resource,
        verb: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Value, Failure> {
        let mut cause = String::new();
        for _ in 0..TRIES {
            let (token, source) = self.token(resource).await?;
            let request = self.services.http.request(verb.clone(), url.clone());
            let request = body.into_iter().fold(request, |request, body| request.json(body));
            let (status, headers, answer) = send(request.bearer_auth(token.expose_secret())).await?;
            cause = format!("Microsoft answered HTTP {status}");
            match status.as_u16() {
                200..300 => return Ok(answer),
                401 => self.services.tokens.forget(&source),
                // With 412, Teams says that the conversation was busy.
                412 | 429 => match retry_after(&headers, self.services.clock.now()).unwrap_or(USUAL_WAIT) {
                    wait if wait <= LONGEST_WAIT => self.services.clock.sleep(wait).await,
                    _ => break,
                },
                400..500 => return Err(Failure::Refused { status, code: code(&answer["error"]["code"]) }),
                _ => break,
            }
        }
        Err(Failure::Passing(cause))
    }

    /// With the name under which it is kept. Every failure may pass, since the secret can be fixed.
    pub async fn token(&self, resource: Resource) -> Result<(SecretString, [u8; 32]), Failure> {
        let secret = self.services.secrets.get(CLIENT_SECRET).await;
        let secret = secret.map_err(|error| Failure::Passing(error.to_string()))?;
        let scope = match resource {
            Resource::Connector => format!("{}/.default", self.cloud.issuer),
            Resource::Graph => format!("{}/.default", self.cloud.graph_resource),
        };
        let url = Http::under(&self.cloud.login, [self.config.tenant.as_str(), "oauth2", "v2.0", "token"]);
        let (app, secret) = (self.config.app.as_str(), secret.expose_secret());
        let source = digest(&[url.as_str(), app, secret, &scope]);
        let mint = async {
            let form = [
                ("grant_type", "client_credentials"),
                ("client_id", app),
                ("client_secret", secret),
                ("scope", &scope),
            ];
            let (status, _, answer) = send(self.services.http.post(url.clone()).form(&form)).await?;
            // Only codes are quoted: a description may repeat what was sent.
            let refused = || {
                let number = answer["error_codes"][0].as_u64().map(|number| format!(", AADSTS{number}"));
                let (error, number) = (code(&answer["error"]), number.unwrap_or_default());
                Failure::Passing(format!("Microsoft gave the bot no token: HTTP {status} ({error}{number})"))
            };
            let token =
                answer["access_token"].as_str().filter(|_| status.is_success()).ok_or_else(refused)?;
            let seconds = bare(&answer["expires_in"]).parse().unwrap_or_default();
            Ok::<_, Failure>(Minted { token: token.into(), lifetime: Duration::from_secs(seconds) })
        };
        Ok((self.services.tokens.get(source, &self.services.clock, mint).await?, source))
    }
}

fn code(value: &Value) -> String {
    clip(value.as_str().unwrap_or("no reason given"), MAX_CODE_CHARS)
}

async fn send(request: RequestBuilder) -> Result<(StatusCode, HeaderMap, Value), Failure> {
    let unreachable =
        |error| Failure::Passing(format!("Microsoft could not be reached: {}", cause_of(error)));
    let response = request.timeout(CALL_TIMEOUT).send().await.map_err(unreachable)?;
    let (status, headers) = (response.status(), response.headers().clone());
    let text = read_body(response, MAX_ANSWER_BYTES).await.map_err(unreachable)?.text;
    Ok((status, headers, serde_json::from_str(&text).unwrap_or_default()))
}
