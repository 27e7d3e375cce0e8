//! Standard Webhooks signatures, by which a backend or an agent knows the door.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use usher_core::common::digest::{MacExt, hmac};

const PREFIX: &str = "whsec_";

pub fn new_secret() -> String {
    format!("{PREFIX}{}", STANDARD.encode(rand::random::<[u8; 32]>()))
}

/// Nothing when the secret is not base64. Secrets parted by commas each sign, for a rotation.
pub fn headers(
    secrets: &SecretString,
    id: &str,
    at: Timestamp,
    body: &str,
) -> Option<[(&'static str, String); 3]> {
    let timestamp = at.as_second().to_string();
    let sign = |secret: &str| {
        let key = STANDARD.decode(secret.trim().trim_start_matches(PREFIX)).ok()?;
        let tag = hmac(&key, &[id.as_bytes(), b".", timestamp.as_bytes(), b".", body.as_bytes()]).finalize();
        Some(format!("v1,{}", STANDARD.encode(tag.into_bytes())))
    };
    let signatures = secrets.expose_secret().split(',').map(sign).collect::<Option<Vec<_>>>()?;
    Some([
        ("webhook-id", id.to_owned()),
        ("webhook-timestamp", timestamp),
        ("webhook-signature", signatures.join(" ")),
    ])
}
