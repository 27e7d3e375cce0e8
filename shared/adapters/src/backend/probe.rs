//! Finds out why a backend cannot be used, without running any of its commands.

use std::time::Duration;

use reqwest::{Client, Method, Request, StatusCode};
use rustls::CertificateError;
use url::Url;
use usher_core::catalogue::call::fill_headers;
use usher_core::catalogue::response::{Reading, Status, redacted};
use usher_core::catalogue::template::Scope;
use usher_core::catalogue::{Auth, Remote};

use super::exchange::{exchange, refuses_client};
use super::{Access, Failure};
use crate::services::{AwsError, Placement, Services, cause_of, cause_of_type};

/// What kept a request from getting any answer.
#[derive(Debug)]
pub enum Obstacle {
    ClosedPort,
    UnknownAuthority,
    /// The server's certificate has expired, say, or is for another name.
    BadCertificate(String),
    ClientRefused,
    NotTls,
    Other(String),
}

/// Asks the server's root for its options, with no secret.
pub async fn knock(client: &Client, url: &Url, timeout: Duration) -> Result<StatusCode, Obstacle> {
    let asked = client.request(Method::OPTIONS, url.origin().ascii_serialization()).timeout(timeout);
    let error = match asked.send().await {
        Ok(response) => return Ok(response.status()),
        Err(error) => error,
    };
    Err(match cause_of_type(&error) {
        // A private authority that was made anew often has the old one's name, and so fails on its signature.
        Some(rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        )) => Obstacle::UnknownAuthority,
        Some(rustls::Error::InvalidCertificate(flaw)) => Obstacle::BadCertificate(flaw.to_string()),
        Some(rustls::Error::AlertReceived(alert)) if refuses_client(*alert) => Obstacle::ClientRefused,
        Some(rustls::Error::InvalidMessage(_)) => Obstacle::NotTls,
        _ if cause_of_type::<std::io::Error>(&error)
            .is_some_and(|io| io.kind() == std::io::ErrorKind::ConnectionRefused) =>
        {
            Obstacle::ClosedPort
        }
        _ => Obstacle::Other(cause_of(error)),
    })
}

/// A backend's credentials, read and ready to be tried.
pub struct SignedIn<'a> {
    access: Access<'a>,
    remote: &'a Remote,
}

impl<'a> SignedIn<'a> {
    /// Mints a token where the backend needs one, which is a test in itself.
    pub async fn to(services: &'a Services, remote: &'a Remote) -> Result<Self, Failure> {
        let headers = fill_headers(&remote.headers, &Scope::default()).map_err(Failure::lasting)?;
        Ok(Self { access: Access::to(services, remote, headers).await.map_err(redacted)?, remote })
    }

    /// Fails with the server's words if it does not know the credentials.
    pub async fn try_them(self, timeout: Duration) -> Result<(), Failure> {
        let Self { mut access, remote } = self;
        let (mut request, refusals) = match &remote.auth {
            Some(Auth::Aws { region, .. }) => (
                who_am_i(&mut access, &remote.url, region.as_deref()).await.map_err(Failure::lasting)?,
                &[401, 403][..],
            ),
            _ => {
                let mut request = Request::new(Method::GET, remote.url.join("/").map_err(Failure::lasting)?);
                *request.headers_mut() = access.headers.map.clone();
                // A 403 means that the door is known, and merely has no business at the root.
                (request, &[401][..])
            }
        };
        *request.timeout_mut() = Some(timeout);
        let response = access.headers.hide_in(exchange(&access, request).await).map_err(redacted)?.response;
        match response.status {
            Status::Http { code, .. } if refusals.contains(&code) => {
                Reading::NO_COMMAND.judge(response).map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// STS answers this for any valid credentials, whatever they allow.
async fn who_am_i(access: &mut Access<'_>, backend: &Url, region: Option<&str>) -> Result<Request, AwsError> {
    let Services { aws, http, .. } = access.services;
    let region = aws.region_or_own(region).await?;
    // An emulator on this machine is its own STS.
    let is_emulator = matches!(backend.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let url = if is_emulator { backend.clone() } else { aws.endpoint("sts", region).await? };
    if !is_emulator {
        access.client = http.unpooled(&url).clone();
    }
    let form = [("Action", "GetCallerIdentity"), ("Version", "2011-06-15")];
    let mut request = access.client.post(url).form(&form).build().map_err(AwsError::unsendable)?;
    let credentials = aws.sign(&mut request, "sts", region, Placement::Headers).await?;
    access.headers.hide(credentials.session_token());
    Ok(request)
}
