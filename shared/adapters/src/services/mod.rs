//! What every adapter needs from the outside: secrets, HTTP, AWS and the time.

mod aws;
mod clock;
mod http;
mod retry_after;
mod secrets;

use std::sync::Arc;

pub use aws::{Aws, AwsError};
pub use clock::Clock;
pub use http::{Body, Http, cause_of, read_body};
pub use retry_after::retry_after;
pub use secrets::{SecretError, Secrets};

#[derive(Clone)]
pub struct Services {
    pub secrets: Arc<Secrets>,
    pub http: Http,
    pub aws: Aws,
    pub clock: Clock,
}

impl Services {
    pub fn new(secrets: Secrets, aws: Aws) -> Self {
        Self { secrets: Arc::new(secrets), http: Http::default(), aws, clock: Clock::default() }
    }
}

/// 256 random bits, in hexadecimal.
pub fn random_token() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}
