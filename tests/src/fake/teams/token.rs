//! The Bot Framework's signing key, and the tokens that it signs.

use std::sync::LazyLock;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use axum::body::Body;
use axum::http::Request;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

/// One for all tests, since making it takes longer than most of them.
static KEY: LazyLock<RsaKeyPair> = LazyLock::new(|| RsaKeyPair::generate(KeySize::Rsa2048).unwrap());

pub fn sign(header: &Value, claims: &Value) -> String {
    let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; KEY.public_modulus_len()];
    KEY.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).unwrap();
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
}

pub fn request(activity: &Value, token: &str) -> Request<Body> {
    Request::post("/teams")
        .header("Content-Type", "application/json; charset=utf-8")
        .header("Authorization", format!("Bearer {token}"))
        .body(activity.to_string().into())
        .unwrap()
}

pub(super) fn published(id: &str, endorsements: &[&str]) -> Value {
    // In DER, two headers and a zero come before a modulus of this size.
    let modulus = BASE64_URL_SAFE_NO_PAD.encode(&KEY.public_key().as_ref()[9..265]);
    json!({"keys": [
        {"kty": "EC", "kid": "of-another-kind", "crv": "P-256"},
        {"kty": "RSA", "use": "sig", "kid": id, "n": modulus, "e": "AQAB", "endorsements": endorsements},
    ]})
}
