//! What every adapter needs from the outside: secrets, HTTP, AWS and the time.

mod aws;
mod clock;
mod http;
mod pem;
mod retry_after;
mod secrets;
mod tls;
mod tokens;

use std::sync::Arc;

use reqwest::Client;
use url::Url;
use usher_core::catalogue::Tls;

pub use aws::{Aws, AwsError, Placement};
pub use clock::Clock;
pub use http::{Body, Http, cause_of, cause_of_type, read_body, read_bytes};
pub use pem::{Pem, PemError};
pub use retry_after::retry_after;
pub use secrets::{SecretError, Secrets};
pub use tls::{Roots, TlsError, Trust};
pub use tokens::{Minted, TokenFileError, TokenFiles, Tokens};

#[derive(Clone)]
pub struct Services {
    pub secrets: Arc<Secrets>,
    pub http: Http,
    pub aws: Aws,
    pub clock: Clock,
    pub tokens: Tokens,
    pub token_files: TokenFiles,
    pub teams_keys: Arc<crate::chat::teams::SigningKeys>,
}

impl Services {
    pub fn new(secrets: Secrets, aws: Aws) -> Self {
        Self {
            secrets: Arc::new(secrets),
            http: Http::default(),
            aws,
            clock: Clock::default(),
            tokens: Tokens::default(),
            token_files: TokenFiles::default(),
            teams_keys: Arc::default(),
        }
    }

    pub async fn backend_client(
        &self,
        url: &Url,
        tls: Option<&Tls>,
        roots: Roots,
    ) -> Result<Client, TlsError> {
        match tls {
            Some(tls) => self.http.trusting(&Trust::read(&self.secrets, tls).await?, roots),
            None => Ok(self.http.unpooled(url).clone()),
        }
    }
}

/// 256 random bits, in hexadecimal.
pub fn random_token() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}
