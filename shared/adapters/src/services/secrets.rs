use std::collections::HashMap;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use aws_sdk_ssm::error::DisplayErrorContext;
use secrecy::SecretString;
use usher_core::execute::{ClickKeys, KeyError};

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("the secret {0} is not set")]
    Missing(String),
    #[error("the secret {name} could not be read")]
    Unreadable { name: String },
    #[error("{secret}: {0}", secret = ClickKeys::SECRET)]
    ClickKeys(#[from] KeyError),
}

pub enum Secrets {
    /// The environment, with `.env` behind it.
    Fixed(RwLock<HashMap<String, SecretString>>),
    Ssm(Parameters),
}

pub struct Parameters {
    client: aws_sdk_ssm::Client,
    prefix: String,
    memory: Duration,
    known: Mutex<HashMap<String, (Instant, Option<SecretString>)>>,
}

impl Secrets {
    /// Of two values under one name, the later counts.
    pub fn fixed(values: impl IntoIterator<Item = (String, String)>) -> Self {
        let secrets = Self::Fixed(RwLock::default());
        secrets.replace(values);
        secrets
    }

    /// Swaps all fixed values at once. Parameter Store is read again by itself.
    pub fn replace(&self, values: impl IntoIterator<Item = (String, String)>) {
        let Self::Fixed(known) = self else { return };
        let given = values.into_iter().filter(|(_, value)| !value.trim().is_empty());
        let given = given.map(|(name, value)| (name, value.trim().into())).collect();
        *known.write().unwrap_or_else(PoisonError::into_inner) = given;
    }

    pub fn environment() -> impl Iterator<Item = (String, String)> {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
    }

    /// A rotated secret is in use within `memory` of being stored.
    pub fn ssm(config: &aws_config::SdkConfig, prefix: &str, memory: Duration) -> Self {
        let prefix = prefix.trim_end_matches('/').to_owned();
        Self::Ssm(Parameters {
            client: aws_sdk_ssm::Client::new(config),
            prefix,
            memory,
            known: Mutex::default(),
        })
    }

    pub async fn find(&self, name: &str) -> Result<Option<SecretString>, SecretError> {
        match self {
            Self::Fixed(values) => {
                Ok(values.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned())
            }
            Self::Ssm(parameters) => parameters.find(name).await,
        }
    }

    pub async fn get(&self, name: &str) -> Result<SecretString, SecretError> {
        self.find(name).await?.ok_or_else(|| SecretError::Missing(name.to_owned()))
    }

    pub async fn click_keys(&self) -> Result<ClickKeys, SecretError> {
        Ok(ClickKeys::parse(&self.get(ClickKeys::SECRET).await?)?)
    }
}

impl Parameters {
    async fn find(&self, name: &str) -> Result<Option<SecretString>, SecretError> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered = known().get(name).cloned();
        if let Some((_, value)) = remembered.clone().filter(|(read, _)| read.elapsed() < self.memory) {
            return Ok(value);
        }
        let read = self
            .client
            .get_parameter()
            .name(format!("{}/{name}", self.prefix))
            .with_decryption(true)
            .send()
            .await;
        let value = match read {
            Ok(found) => {
                found.parameter.and_then(|parameter| parameter.value).map(|value| value.trim().into())
            }
            Err(error) if error.as_service_error().is_some_and(|error| error.is_parameter_not_found()) => {
                None
            }
            Err(error) => {
                tracing::warn!(name, cause = %DisplayErrorContext(error), "a secret could not be read");
                // A throttled Parameter Store should not take down a function that knows the value.
                return remembered
                    .map(|(_, value)| value)
                    .ok_or_else(|| SecretError::Unreadable { name: name.to_owned() });
            }
        };
        known().insert(name.to_owned(), (Instant::now(), value.clone()));
        Ok(value)
    }
}
