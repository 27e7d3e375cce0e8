//! The `http` backend.

use std::time::Duration;

use reqwest::Request;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use usher_core::catalogue::Method;
use usher_core::catalogue::encoding::Encoding;
use usher_core::catalogue::pages::{Next, PageRequest, Pages};
use usher_core::catalogue::response::{Body, Extent};
use usher_core::common::ids::SecretName;
use usher_core::common::limits::MAX_BACKEND_BYTES;

use super::exchange::{Received, exchange};
use super::{Access, Failure, webhook};

#[derive(Clone)]
pub struct Outgoing<'a> {
    /// POST when absent.
    pub method: Option<Method>,
    pub page: PageRequest,
    /// The same for every try of one call.
    pub key: String,
    pub timeout: Duration,
    pub signing_secret: Option<&'a SecretName>,
}

impl Outgoing<'_> {
    /// The request, but for its signatures.
    pub fn request(&self, own_headers: &HeaderMap) -> Result<Request, Failure> {
        let method = self.method.unwrap_or(Method::Post).to_string().parse().map_err(Failure::lasting)?;
        let mut request = Request::new(method, self.page.url.clone());
        *request.timeout_mut() = Some(self.timeout);
        let headers = request.headers_mut();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.5"));
        headers.insert("idempotency-key", self.key.parse().map_err(Failure::lasting)?);
        if self.page.body.is_some() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        headers.extend(own_headers.clone());
        let encoding = headers
            .get(CONTENT_TYPE)
            .and_then(|name| name.to_str().ok())
            .map_or(Encoding::Json, Encoding::of);
        *request.body_mut() = self.page.body.as_ref().map(|body| encoding.write(body).into());
        Ok(request)
    }
}

pub fn body_text(request: &Request) -> Option<&str> {
    str::from_utf8(request.body()?.as_bytes()?).ok()
}

pub async fn send(access: &mut Access<'_>, outgoing: &Outgoing<'_>) -> Result<Received, Failure> {
    let mut request = outgoing.request(&access.headers.map)?;
    if let Some(name) = outgoing.signing_secret {
        let secret = access.services.secrets.get(name.as_str()).await.map_err(Failure::lasting)?;
        let (now, body) = (access.services.clock.now(), body_text(&request).unwrap_or_default());
        let signed = webhook::headers(&secret, &outgoing.key, now, body)
            .ok_or_else(|| Failure::lasting(format!("the secret {name} is not whsec_ followed by base64")))?;
        for (name, value) in signed {
            request.headers_mut().insert(name, value.parse().map_err(Failure::lasting)?);
        }
    }
    access.sign(&mut request).await?;
    Ok(exchange(access, request).await?.with_extent())
}

/// Up to `pages.max` pages as one answer. A page that fails is the answer, so no list is short unawares.
pub async fn send_for_pages(
    access: &mut Access<'_>,
    first: &Outgoing<'_>,
    pages: &Pages,
) -> Result<Received, Failure> {
    let (mut outgoing, mut count) = (first.clone(), 0);
    let mut so_far: Option<Received> = None;
    loop {
        count += 1;
        let mut latest = send(access, &outgoing).await?;
        let next = match &latest.response.body {
            Body::Value(page) if latest.response.status.is_success() => {
                pages.next(&outgoing.page, page, latest.next_link())
            }
            _ => return Ok(latest),
        };
        if let Some(earlier) = so_far {
            latest.size += earlier.size;
            // A page that names itself as the next one only repeats the last.
            if latest.size > MAX_BACKEND_BYTES || matches!(&next, Next::Page(next) if *next == outgoing.page)
            {
                return Ok(earlier);
            }
            if let (Body::Value(earlier), Body::Value(page)) =
                (earlier.response.body, &mut latest.response.body)
            {
                *page = pages.joined(earlier, page.take());
            }
        }
        if next != Next::End {
            latest.response.extent = Extent::More;
        }
        match next {
            Next::Page(page) if count < pages.max => {
                outgoing = Outgoing { page, key: format!("{}-{}", first.key, count + 1), ..outgoing };
                so_far = Some(latest);
            }
            Next::Page(_) | Next::Elsewhere | Next::End => return Ok(latest),
        }
    }
}
