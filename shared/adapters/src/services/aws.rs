use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_config::timeout::TimeoutConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation,
    SigningSettings, UriPathNormalizationMode, sign,
};
use reqwest::header::HeaderValue;
use reqwest::{Method, Request, RequestBuilder};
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

impl AwsError {
    pub fn unsendable(error: impl ToString) -> Self {
        Self::Unsendable(error.to_string())
    }
}

/// Where a signature goes.
#[derive(Clone, Copy)]
pub enum Placement {
    Headers,
    /// In the address, which someone else may then call.
    Query,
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

    pub async fn region_or_own<'a>(&'a self, named: Option<&'a str>) -> Result<&'a str, AwsError> {
        match named {
            Some(region) => Ok(region),
            None => self.region().await,
        }
    }

    /// A service's address, or the one that the SDK's own variables put in its place.
    pub async fn endpoint(&self, service: &str, region: &str) -> Result<Url, AwsError> {
        let own =
            std::env::var(format!("AWS_ENDPOINT_URL_{}", service.to_uppercase().replace('-', "_"))).ok();
        let url = own.or(self.config().await.endpoint_url().map(str::to_owned));
        let url = url.unwrap_or_else(|| format!("https://{service}.{region}.amazonaws.com"));
        url.parse().map_err(AwsError::unsendable)
    }

    /// A signed JSON request.
    pub async fn signed(
        &self,
        http: &Http,
        method: Method,
        service: &str,
        region: &str,
        url: Url,
        body: Vec<u8>,
    ) -> Result<RequestBuilder, AwsError> {
        let request = http.request(method, url).header("content-type", "application/json").body(body);
        let (client, request) = request.build_split();
        let mut request = request.map_err(AwsError::unsendable)?;
        self.sign(&mut request, service, region, Placement::Headers).await?;
        Ok(RequestBuilder::from_parts(client, request))
    }

    /// Adds a Signature Version 4 over the whole request, and returns the credentials that made it.
    pub async fn sign(
        &self,
        request: &mut Request,
        service: &str,
        region: &str,
        placement: Placement,
    ) -> Result<Credentials, AwsError> {
        let provider = self.config().await.credentials_provider().ok_or(AwsError::NoCredentials)?;
        let credentials = provider.provide_credentials().await.map_err(|_| AwsError::NoCredentials)?;
        let identity = credentials.clone().into();
        let params = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name(service)
            .time(SystemTime::now())
            .settings(settings(service, placement));
        let params = params.build().map_err(AwsError::unsendable)?.into();
        let headers =
            request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
        let (signature, _) =
            SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)
                .and_then(|signable| sign(signable, &params))
                .map_err(AwsError::unsendable)?
                .into_parts();
        let (headers, query) = signature.into_parts();
        for header in headers {
            let mut value = HeaderValue::try_from(header.value()).map_err(AwsError::unsendable)?;
            value.set_sensitive(true);
            request.headers_mut().insert(header.name(), value);
        }
        if !query.is_empty() {
            request.url_mut().query_pairs_mut().extend_pairs(query);
        }
        Ok(credentials)
    }
}

fn settings(service: &str, placement: Placement) -> SigningSettings {
    let mut settings = SigningSettings::default();
    if let Placement::Query = placement {
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(Duration::from_secs(60));
    }
    // S3 alone signs a path just as it is sent, and wants the body's digest in a header.
    if service == "s3" {
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    }
    settings
}
