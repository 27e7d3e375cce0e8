//! A GitHub App's installation token, which a JWT under the app's key buys.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use reqwest::Client;
use rustls::pki_types::PrivateKeyDer;
use secrecy::SecretString;
use serde_json::json;
use url::Url;
use usher_core::common::ids::SecretName;
use usher_core::common::redact::MARK;

use super::{Failure, Issued, Minted};
use crate::services::{Http, Pem};

/// GitHub refuses a JWT from the future, or one that ends over ten minutes from now by its own clock.
const SECONDS_BACK: i64 = 60;
const SECONDS_AHEAD: i64 = 8 * 60;

pub struct App<'a> {
    pub id: &'a str,
    pub installation: &'a str,
    pub key: (&'a SecretName, &'a SecretString),
}

/// The key in the secret, or why there is none.
pub fn signing_key(secret: &SecretString) -> Result<RsaKeyPair, String> {
    let pair = match Pem::of(secret).key().map_err(|flaw| flaw.to_string())? {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
        key => RsaKeyPair::from_pkcs8(key.secret_der()),
    };
    pair.map_err(|_| "it is not an RSA key".to_owned())
}

impl App<'_> {
    pub async fn mint(&self, client: &Client, backend: &Url, now: Timestamp) -> Result<Minted, Failure> {
        let (name, key) = self.key;
        let jwt = signing_key(key)
            .and_then(|key| self.jwt(&key, now))
            .map_err(|flaw| Failure::lasting(format!("the secret {name} cannot be used: {flaw}")))?;
        // GitHub Enterprise Server has its API under /api/v3.
        let mut api = backend.clone();
        api.set_path(if backend.path().starts_with("/api") { "/api/v3" } else { "/" });
        let url = Http::under(&api, ["app", "installations", self.installation, "access_tokens"]);
        let issued = Issued::ask(client.post(url).bearer_auth(&jwt).header("content-length", 0)).await?;

        let reason = issued.body["message"].as_str().map(|message| message.replace(&jwt, MARK));
        let token = issued.token("token", reason.as_deref())?;
        let expiry = issued.body["expires_at"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let lifetime = expiry.and_then(|expiry| expiry.duration_since(now).try_into().ok());
        Ok(Minted { token, lifetime: lifetime.unwrap_or_default() })
    }

    fn jwt(&self, key: &RsaKeyPair, now: Timestamp) -> Result<String, String> {
        let now = now.as_second();
        let claims = json!({"iat": now - SECONDS_BACK, "exp": now + SECONDS_AHEAD, "iss": self.id});
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; key.public_modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| "it cannot sign")?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
