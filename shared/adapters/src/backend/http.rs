//! The `http` backend.

use std::time::Duration;

use serde_json::Value;
use url::Url;
use usher_core::catalogue::Method;
use usher_core::catalogue::encoding::Encoding;
use usher_core::common::ids::SecretName;

use super::exchange::{exchange, unsent_or_unanswered};
use super::{Access, Failure, Invoked, webhook};

pub struct Outgoing<'a> {
    /// POST when absent.
    pub method: Option<Method>,
    pub url: Url,
    pub body: Option<Value>,
    /// The same for every try of one call.
    pub key: &'a str,
    pub timeout: Duration,
}

pub async fn send(
    access: &mut Access<'_>,
    outgoing: Outgoing<'_>,
    signing_secret: Option<&SecretName>,
) -> Invoked {
    let method = outgoing.method.unwrap_or(Method::Post).to_string().parse().map_err(Failure::lasting)?;
    let services = access.services;
    let mut request = access.client.request(method, outgoing.url).timeout(outgoing.timeout);
    request = request.header("accept", "application/json, */*;q=0.5").header("idempotency-key", outgoing.key);
    let content_type = access.headers.map.get("content-type").and_then(|name| name.to_str().ok());
    let body = outgoing.body.map(|body| content_type.map_or(Encoding::Json, Encoding::of).write(&body));
    if let Some(name) = signing_secret {
        let secret = services.secrets.get(name.as_str()).await.map_err(Failure::lasting)?;
        let signed = webhook::headers(
            &secret,
            outgoing.key,
            services.clock.now(),
            body.as_deref().unwrap_or_default(),
        );
        let signed = signed
            .ok_or_else(|| Failure::lasting(format!("the secret {name} is not whsec_ followed by base64")))?;
        request = signed.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    }
    if let Some(body) = body {
        request = request.header("content-type", "application/json").body(body);
    }
    let mut request = request.headers(access.headers.map.clone()).build().map_err(unsent_or_unanswered)?;
    access.sign(&mut request).await?;
    exchange(access, request, None).await
}
