//! A deployed door. The template names its tables and secrets after the stack, so the name is enough.

pub mod concurrency;
mod grants;
pub mod secrets;
pub mod slack_app;
pub mod teams_app;

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use aws_config::SdkConfig;
use aws_sdk_ssm::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ssm::types::{ParameterTier, ParameterType};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;
use usher_adapters::lambda::SECRET_MEMORY;
use usher_adapters::queue::Sqs;
use usher_adapters::services::{Aws, Clock, Secrets, Services};
use usher_adapters::store::{Store, Tables};

pub use grants::Grants;

use crate::output::UsageError;

const MAX_NAME_CHARS: usize = 128;
/// Beside the secrets, whose names cannot hold a dot.
const DEPLOYMENT: &str = "deployment.json";

#[derive(Clone)]
pub struct Stack {
    name: String,
    aws: Aws,
}

/// What a stack says about itself.
#[derive(Deserialize)]
pub struct Deployment {
    pub url: Url,
    pub grants: Grants,
    /// Of the VPC that execute is in, with commas between; empty for none.
    #[serde(default)]
    pub subnets: String,
    /// Their URLs, by name. A stack of version 0.1.0 lists neither this nor what follows.
    pub queues: Option<HashMap<String, String>>,
    /// The cap on each queue's consumers.
    pub concurrency: Option<u32>,
    /// The `LambdaStages` parameter.
    pub lambda_stages: Option<String>,
}

impl Deployment {
    pub fn executes_on_lambda(&self) -> bool {
        self.lambda_stages.as_deref().is_none_or(|stages| stages == "all")
    }
}

impl std::str::FromStr for Stack {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.len() <= MAX_NAME_CHARS
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_name
            .then(|| Self::new(name))
            .ok_or_else(|| "a stack's name is a letter, then letters, digits and hyphens".to_owned())
    }
}

impl std::fmt::Display for Stack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Stack {
    /// In the account and region that the AWS SDK's own variables and files name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), aws: Aws::default() }
    }

    pub fn tables(&self) -> Tables {
        Tables { log: format!("{self}-log"), state: format!("{self}-state") }
    }

    pub fn secrets_path(&self) -> String {
        format!("/usher/{self}")
    }

    pub async fn store(&self) -> Result<Store> {
        let client = aws_sdk_dynamodb::Client::new(self.sdk().await?);
        Ok(Store::new(move || client, self.tables(), Clock::default()))
    }

    /// With the stack's secrets.
    pub async fn services(&self) -> Result<Services> {
        let secrets = Secrets::ssm(self.sdk().await?, &self.secrets_path(), SECRET_MEMORY);
        Ok(Services::new(secrets, self.aws.clone()))
    }

    pub async fn queues(&self, urls: HashMap<String, String>) -> Result<Sqs> {
        Ok(Sqs::at(self.sdk().await?, urls))
    }

    pub async fn deployment(&self) -> Result<Deployment> {
        let Some(deployment) = self.find_deployment().await? else {
            let region = self.aws.region().await?;
            return Err(UsageError(format!(
                "there is no Usher stack {self} in {region}; check its name, AWS_REGION and AWS_PROFILE"
            ))
            .into());
        };
        Ok(deployment)
    }

    pub async fn find_deployment(&self) -> Result<Option<Deployment>> {
        let read = self.read(DEPLOYMENT).await?.map(|json| serde_json::from_str(json.expose_secret()));
        read.transpose()
            .with_context(|| format!("{}/{DEPLOYMENT} is damaged; deploy again", self.secrets_path()))
    }

    /// Unlike [`Secrets`], it remembers nothing, and its error says what AWS said.
    pub async fn read(&self, name: &str) -> Result<Option<SecretString>> {
        let path = format!("{}/{name}", self.secrets_path());
        match self.parameters().await?.get_parameter().name(&path).with_decryption(true).send().await {
            Ok(found) => Ok(found.parameter.and_then(|parameter| parameter.value).map(Into::into)),
            Err(error) if error.code() == Some("ParameterNotFound") => Ok(None),
            Err(error) => Err(anyhow!("cannot read {path}: {}", cause(&error))),
        }
    }

    pub async fn write(
        &self,
        secrets::Need { name, purpose }: secrets::Need<'_>,
        value: &SecretString,
    ) -> Result<()> {
        let (path, value) = (format!("{}/{name}", self.secrets_path()), value.expose_secret());
        let put = self.parameters().await?.put_parameter().name(&path).value(value);
        // A long PEM needs an advanced parameter, and one that has been advanced cannot be standard again.
        let put = put.set_tier(purpose.is_pem().then_some(ParameterTier::IntelligentTiering));
        let stored = put.r#type(ParameterType::SecureString).overwrite(true).send().await;
        // A validation error quotes the value that it refuses.
        stored
            .map(drop)
            .map_err(|error| anyhow!("cannot store {path}: {}", cause(&error).replace(value, "…")))
    }

    async fn parameters(&self) -> Result<aws_sdk_ssm::Client> {
        Ok(aws_sdk_ssm::Client::new(self.sdk().await?))
    }

    async fn sdk(&self) -> Result<&SdkConfig> {
        let unset = |error| UsageError(format!("{error}; set AWS_REGION to the stack's region"));
        self.aws.region().await.map_err(unset)?;
        Ok(self.aws.config().await)
    }
}

fn cause<E: ProvideErrorMetadata + std::error::Error + 'static>(error: &SdkError<E>) -> String {
    if let Some(code) = error.code() {
        return format!("{code}: {}", error.message().unwrap_or("no reason given"));
    }
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let innermost = causes.last().map(ToString::to_string).unwrap_or_default();
    format!("{innermost}; check the network, and that you are signed in to AWS")
}
