use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_config::timeout::TimeoutConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use reqwest::{Method, RequestBuilder};
use tokio::sync::OnceCell;
use url::Url;

use super::Http;

/// The SDK would otherwise wait on a dead connection until the function is killed.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);

/// The AWS configuration, loaded when something first needs it.
#[derive(Clone, Default)]
pub struct Aws(Arc<OnceCell<SdkConfig>>);

#[derive(Debug, thiserror::Error)]
pub enum AwsError {
    #[error("no AWS region is set")]
    NoRegion,
    #[error("no AWS credentials were found")]
    NoCredentials,
    #[error("the AWS request could not be made: {0}")]
    Unsendable(String),
}

impl From<SdkConfig> for Aws {
    fn from(config: SdkConfig) -> Self {
        Self(Arc::new(config.into()))
    }
}

impl Aws {
    pub fn loader() -> aws_config::ConfigLoader {
        aws_config::from_env()
            .timeout_config(TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build())
    }

    pub async fn config(&self) -> &SdkConfig {
        self.0.get_or_init(|| Self::loader().load()).await
    }

    pub async fn region(&self) -> Result<&str, AwsError> {
        self.config().await.region().map(AsRef::as_ref).ok_or(AwsError::NoRegion)
    }

    /// A service's address, or the one that the SDK's own variables put in its place.
    pub async fn endpoint(&self, service: &str, region: &str) -> Result<Url, AwsError> {
        let own =
            std::env::var(format!("AWS_ENDPOINT_URL_{}", service.to_uppercase().replace('-', "_"))).ok();
        let url = own.or(self.config().await.endpoint_url().map(str::to_owned));
        let url = url.unwrap_or_else(|| format!("https://{service}.{region}.amazonaws.com"));
        url.parse().map_err(|error: url::ParseError| AwsError::Unsendable(error.to_string()))
    }

    /// A JSON request under Signature Version 4, for the two services that take a call or two each.
    pub async fn signed(
        &self,
        http: &Http,
        method: Method,
        service: &str,
        region: &str,
        url: Url,
        body: Vec<u8>,
    ) -> Result<RequestBuilder, AwsError> {
        let provider = self.config().await.credentials_provider().ok_or(AwsError::NoCredentials)?;
        let identity = provider.provide_credentials().await.map_err(|_| AwsError::NoCredentials)?.into();
        let unsendable = |error: &dyn std::error::Error| AwsError::Unsendable(error.to_string());
        let params = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name(service)
            .time(SystemTime::now())
            .settings(SigningSettings::default());
        let params = params.build().map_err(|error| unsendable(&error))?.into();
        let json = ("content-type", "application/json");
        let signed = SignableRequest::new(
            method.as_str(),
            url.as_str(),
            [json].into_iter(),
            SignableBody::Bytes(&body),
        )
        .and_then(|request| sign(request, &params))
        .map_err(|error| unsendable(&error))?;
        let headers = signed.output().headers().chain([json]);
        Ok(headers
            .fold(http.request(method, url), |request, (name, value)| request.header(name, value))
            .body(body))
    }
}
