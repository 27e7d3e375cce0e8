//! The JWT that comes with each request from Teams. It names the bot and a service, and does not sign the body.

use std::time::Duration;

use axum::http::StatusCode;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;
use usher_core::config::TeamsConfig;

use super::{CHANNEL_ID, Cloud};
use crate::ingest::Problem;
use crate::services::Services;

/// What Microsoft asks a bot to allow between clocks.
const SKEW: Duration = Duration::from_secs(5 * 60);

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: String,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    aud: String,
    exp: u64,
    #[serde(default)]
    nbf: u64,
    serviceurl: Url,
}

pub fn refused(why: &str) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, format!("the Teams token {why}"))
}

/// Returns the service that the token names. The checks that need no key come first, and cause no fetch.
pub async fn verify(services: &Services, config: &TeamsConfig, token: &str) -> Result<Url, Problem> {
    let (header, claims, signed, signature) = parse(token).ok_or_else(|| refused("is malformed"))?;
    let cloud = Cloud::of(config);
    let (now, skew) = (services.clock.now().as_second().unsigned_abs(), SKEW.as_secs());
    for (holds, otherwise) in [
        (header.alg == "RS256", "is not signed with RS256"),
        (claims.iss == cloud.issuer, "is not from the Bot Framework"),
        (claims.aud.eq_ignore_ascii_case(config.app.as_str()), "is for another app"),
        (now <= claims.exp.saturating_add(skew), "has expired"),
        (claims.nbf <= now + skew, "is not valid yet"),
        (
            ["https", cloud.login.scheme()].contains(&claims.serviceurl.scheme()),
            "names a service without TLS",
        ),
    ] {
        holds.then_some(()).ok_or_else(|| refused(otherwise))?;
    }
    let key = services.teams_keys.find(services, &cloud.metadata, &header.kid).await;
    match key.map_err(Problem::unavailable)? {
        None => Err(refused("names a key that Microsoft does not list")),
        Some(key) if !key.has_signed(signed.as_bytes(), &signature) => Err(refused("has a wrong signature")),
        Some(key) if !key.endorsements.iter().any(|platform| platform == CHANNEL_ID) => {
            Err(refused("is signed with a key that is not endorsed for Teams"))
        }
        Some(_) => Ok(claims.serviceurl),
    }
}

fn parse(token: &str) -> Option<(Header, Claims, &str, Vec<u8>)> {
    fn json<T: DeserializeOwned>(part: &str) -> Option<T> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok()
    }
    let (signed, signature) = token.rsplit_once('.')?;
    let (header, claims) = signed.split_once('.')?;
    Some((json(header)?, json(claims)?, signed, BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?))
}
