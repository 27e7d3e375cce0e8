//! The client credentials grant of OAuth 2.0 (RFC 6749, section 4.4).

use std::time::Duration;

use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use url::form_urlencoded::byte_serialize;
use usher_core::catalogue::ClientCredentials;
use usher_core::common::text::bare;

use super::{Failure, Issued, Minted};

/// For a token whose server does not say how long it lives.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(5 * 60);
const MAX_CODE_CHARS: usize = 40;

pub async fn mint(
    client: &Client,
    grant: &ClientCredentials,
    secret: &SecretString,
) -> Result<Minted, Failure> {
    let (id, secret, scope) = (grant.client_id.as_str(), secret.expose_secret(), grant.scopes.join(" "));
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend((!scope.is_empty()).then_some(("scope", scope.as_str())));
    form.extend(grant.audience.as_deref().map(|audience| ("audience", audience)));

    let post = || client.post(grant.token_url.clone());
    let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
    let mut issued = Issued::ask(post().basic_auth(encoded(id), Some(encoded(secret))).form(&form)).await?;
    // The standard has the secret in a header, and some servers take it only in the form.
    if matches!(issued.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED) {
        form.extend([("client_id", id), ("client_secret", secret)]);
        issued = Issued::ask(post().form(&form)).await?;
    }

    // Only a code such as `invalid_client` is quoted: a description may repeat the secret.
    let is_code = |code: &&str| {
        code.len() <= MAX_CODE_CHARS
            && code.chars().all(|c| c.is_ascii_lowercase() || c == '_')
            && !code.contains(secret)
    };
    let token = issued.token("access_token", issued.body["error"].as_str().filter(is_code))?;
    let lifetime = bare(&issued.body["expires_in"]).parse().map_or(ASSUMED_LIFETIME, Duration::from_secs);
    Ok(Minted { token, lifetime })
}
