//! The public keys that Microsoft signs its requests with, fetched when first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::services::{Services, cause_of, read_bytes};

const HOUR: u64 = 60 * 60;
/// As in Microsoft's SDK.
const REFRESH_AFTER: Duration = Duration::from_secs(24 * HOUR);
/// Keys that cannot be refreshed stay in use this long.
const DISTRUST_AFTER: Duration = Duration::from_secs(5 * 24 * HOUR);
/// Anyone can send an unknown key id, so it causes a fetch only this often.
const BETWEEN_FETCHES: Duration = Duration::from_secs(5 * 60);
/// While there is no key at all.
const BETWEEN_FIRST_TRIES: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(4);
/// Each key comes with its certificates.
const MAX_DOCUMENT_BYTES: usize = 8 * 1024 * 1024;

pub struct Key {
    public: RsaPublicKeyComponents<Vec<u8>>,
    /// The platforms whose requests it may sign.
    pub endorsements: Vec<String>,
}

impl Key {
    /// With RS256.
    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        self.public.verify(&RSA_PKCS1_2048_8192_SHA256, message, signature).is_ok()
    }
}

struct Fetched {
    from: Url,
    at: Timestamp,
    keys: HashMap<String, Arc<Key>>,
}

#[derive(Default)]
pub struct SigningKeys {
    fetched: Mutex<Option<Arc<Fetched>>>,
    /// Held during a fetch, so that requests share one. A request whose key is known never waits for it.
    last_try: tokio::sync::Mutex<Option<Timestamp>>,
}

impl SigningKeys {
    /// An error means that Microsoft could not be asked, and `None` that it has no such key.
    pub async fn find(&self, services: &Services, from: &Url, id: &str) -> Result<Option<Arc<Key>>, String> {
        let now = services.clock.now();
        let fetched = || self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        let younger_than =
            |age: Duration| fetched().clone().filter(|set| set.from == *from && now < set.at + age);
        let fresh_key = || younger_than(REFRESH_AFTER)?.keys.get(id).cloned();
        if let Some(key) = fresh_key() {
            return Ok(Some(key));
        }
        let mut last_try = self.last_try.lock().await;
        let pause = younger_than(DISTRUST_AFTER).map_or(BETWEEN_FIRST_TRIES, |_| BETWEEN_FETCHES);
        if last_try.is_none_or(|tried| tried + pause <= now) {
            *last_try = Some(now);
            match published_keys(services, from).await {
                Ok(keys) => *fetched() = Some(Arc::new(Fetched { from: from.clone(), at: now, keys })),
                Err(cause) => tracing::warn!(cause, "Microsoft's signing keys could not be fetched"),
            }
        }
        let usable = younger_than(DISTRUST_AFTER).ok_or("Microsoft's signing keys are not known")?;
        Ok(usable.keys.get(id).cloned())
    }
}

/// By their ids.
pub async fn published_keys(
    services: &Services,
    metadata: &Url,
) -> Result<HashMap<String, Arc<Key>>, String> {
    #[derive(Deserialize)]
    struct Jwk {
        kid: String,
        n: String,
        e: String,
        #[serde(default)]
        endorsements: Vec<String>,
    }
    let list = Url::deserialize(&get(services, metadata).await?["jwks_uri"])
        .map_err(|_| format!("{metadata} names no `jwks_uri`"))?;
    let rsa_key = |listed: &Value| {
        let Jwk { kid, n, e, endorsements } = Jwk::deserialize(listed).ok()?;
        let [n, e] = [n, e].map(|number| BASE64_URL_SAFE_NO_PAD.decode(number).ok());
        Some((kid, Arc::new(Key { public: RsaPublicKeyComponents { n: n?, e: e? }, endorsements })))
    };
    let keys: HashMap<_, _> =
        get(services, &list).await?["keys"].as_array().into_iter().flatten().filter_map(rsa_key).collect();
    if keys.is_empty() { Err(format!("{list} lists no RSA key")) } else { Ok(keys) }
}

async fn get(services: &Services, url: &Url) -> Result<Value, String> {
    let unreachable = |error| format!("{url} could not be read: {}", cause_of(error));
    let request = services.http.request(Method::GET, url.clone()).timeout(FETCH_TIMEOUT);
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    let body = read_bytes(response, MAX_DOCUMENT_BYTES).await.map_err(unreachable)?;
    let document = serde_json::from_slice(&body).ok().filter(|_| status.is_success());
    document.ok_or_else(|| format!("{url} answered HTTP {status}, without a document of keys"))
}
