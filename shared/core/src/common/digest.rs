//! SHA-256 and HMAC over lists of fields.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

pub type HmacSha256 = Hmac<Sha256>;

/// Each field follows its length, so no two lists encode alike.
pub fn digest(fields: &[&str]) -> [u8; 32] {
    let mut hash = Sha256::new();
    for field in fields {
        hash.update((field.len() as u64).to_be_bytes());
        hash.update(field);
    }
    hash.finalize().into()
}

/// The first `digits` hexadecimal digits of [`digest`].
pub fn short_digest(fields: &[&str], digits: usize) -> String {
    let mut text = hex::encode(digest(fields));
    text.truncate(digits);
    text
}

/// An HMAC over the parts, end to end.
pub fn hmac(key: &[u8], parts: &[&[u8]]) -> HmacSha256 {
    let mut mac = HmacSha256::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac
}

/// Brings `finalize` and the constant-time `verify_slice` into scope.
pub use hmac::Mac as MacExt;
