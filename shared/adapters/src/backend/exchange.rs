//! One request to a backend, and the decoding of its answer.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, LINK, LOCATION};
use reqwest::{Request, StatusCode};
use usher_core::catalogue::pages::{next_link, says_there_is_more};
use usher_core::catalogue::response::{Body, Extent, Response, Status, Unread};
use usher_core::common::limits::MAX_BACKEND_BYTES;

use super::{Access, Failure, xml};
use crate::services::{cause_of, cause_of_type, read_bytes, retry_after};

/// An answer, with what its transport says about the next request.
pub struct Received {
    pub response: Response,
    pub headers: HeaderMap,
    pub size: usize,
}

impl Received {
    pub fn of(status: Status, body: Body) -> Self {
        Self { response: Response { status, body, extent: Extent::All }, headers: HeaderMap::new(), size: 0 }
    }

    pub fn next_link(&self) -> Option<&str> {
        self.headers.get_all(LINK).iter().find_map(|header| next_link(header.to_str().ok()?))
    }

    pub fn asked_wait(&self, now: jiff::Timestamp) -> Option<Duration> {
        retry_after(&self.headers, now)
    }

    /// Notes whether the answer names another page, in a header or in itself.
    pub fn with_extent(mut self) -> Self {
        if self.next_link().is_some()
            || matches!(&self.response.body, Body::Value(page) if says_there_is_more(page))
        {
            self.response.extent = Extent::More;
        }
        self
    }
}

pub fn status_of(code: StatusCode, location: Option<&str>) -> Status {
    let line = format!("{} {}", code.as_str(), code.canonical_reason().unwrap_or_default());
    Status::Http {
        code: code.as_u16(),
        line: line.trim_end().to_owned(),
        location: location.map(str::to_owned),
    }
}

/// Sends the request once.
pub async fn exchange(access: &Access<'_>, request: Request) -> Result<Received, Failure> {
    let mut response = access.client.execute(request).await.map_err(unsent_or_unanswered)?;
    if response.status() == StatusCode::UNAUTHORIZED {
        access.forget_token();
    }
    let headers = std::mem::take(response.headers_mut());
    let text_of = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let status = status_of(response.status(), text_of(LOCATION));
    let (size, body) = match read_bytes(response, MAX_BACKEND_BYTES).await {
        Ok(bytes) => (
            bytes.len(),
            decode(bytes, text_of(CONTENT_TYPE).unwrap_or_default(), access.aws_service()).await,
        ),
        Err(error) => (0, Body::Unread(Unread::BrokenOff(cause_of(error)))),
    };
    Ok(Received { headers, size, ..Received::of(status, body) })
}

/// Only AWS's XML becomes structure, since only its shape is known.
pub async fn decode(bytes: Vec<u8>, content_type: &str, aws_service: Option<&str>) -> Body {
    if bytes.len() > MAX_BACKEND_BYTES {
        return Body::Unread(Unread::TooLarge);
    }
    let (bytes, media_type) = (axum::body::Bytes::from(bytes), content_type.to_ascii_lowercase());
    // The library decodes only a whole response, and would read one of any size, so it gets this copy.
    let copy = axum::http::Response::builder().header(CONTENT_TYPE, content_type).body(bytes.clone());
    let text = reqwest::Response::from(copy.unwrap_or_default()).text().await.unwrap_or_default();

    let claims_text =
        ["text/", "json", "xml", "yaml", "charset="].iter().any(|sign| media_type.contains(sign));
    let has_stray_bytes = text.contains(char::REPLACEMENT_CHARACTER);
    // A log may hold a stray byte or a zero, but an image under a wrong label holds both.
    let is_text = if claims_text {
        !(has_stray_bytes && text.contains('\0'))
    } else {
        !has_stray_bytes && !text.contains('\0')
    };
    if !is_text || media_type.starts_with("application/pdf") {
        return Body::File { media_type, bytes: bytes.into() };
    }
    let is_xml =
        || text.trim_start().starts_with('<') && !matches!(Body::of_text(&text, ""), Body::WebPage(_));
    if aws_service.is_some() && is_xml() {
        xml::body_of(&text)
    } else {
        Body::of_text(&text.replace('\0', ""), &media_type)
    }
}

pub fn unsent_or_unanswered(error: reqwest::Error) -> Failure {
    // Under TLS 1.3 a server's refusal of the client arrives after the connection seems to be made.
    if let Some(rustls::Error::AlertReceived(alert)) = cause_of_type(&error)
        && refuses_client(*alert)
    {
        return Failure::lasting(format!(
            "the backend wants a client certificate that it trusts ({alert:?})"
        ));
    }
    match error.is_connect() || error.is_builder() {
        true => Failure::passing(format!("the backend could not be reached: {}", cause_of(error))),
        false => Failure::Unknown { cause: cause_of(error) },
    }
}

pub fn refuses_client(alert: rustls::AlertDescription) -> bool {
    use rustls::AlertDescription::*;
    matches!(
        alert,
        BadCertificate
            | UnsupportedCertificate
            | CertificateRevoked
            | CertificateExpired
            | CertificateUnknown
            | CertificateRequired
            | UnknownCA
            | AccessDenied
            | DecryptError
    )
}
