use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response};
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Clients that follow no redirect and repeat nothing. Each is built on first use: loading the
/// root certificates takes milliseconds, and a plain `http` address never needs them.
#[derive(Clone, Default)]
pub struct Http {
    secure: Arc<OnceLock<Client>>,
    plain: Arc<OnceLock<Client>>,
}

impl Http {
    pub fn client(&self, url: &Url) -> &Client {
        let is_plain = url.scheme() == "http";
        (if is_plain { &self.plain } else { &self.secure }).get_or_init(|| {
            let builder = || {
                Client::builder()
                    .redirect(reqwest::redirect::Policy::none())
                    .retry(reqwest::retry::never())
                    .connect_timeout(CONNECT_TIMEOUT)
                    .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")))
            };
            // Without roots every TLS call fails with its own error, which is better than a panic here.
            let with_roots = (!is_plain).then(|| builder().build().ok()).flatten();
            with_roots.unwrap_or_else(|| builder().tls_certs_only([]).build().expect("constant settings"))
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client(&url).request(method, url)
    }

    pub fn post(&self, url: Url) -> RequestBuilder {
        self.request(Method::POST, url)
    }

    /// `base` with these path segments after its own, each one encoded.
    pub fn under<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

pub struct Body {
    pub text: String,
    pub cut_off: bool,
}

/// Reads at most `limit` bytes, and stops there.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Body> {
    let mut bytes = Vec::new();
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    let cut_off = bytes.len() > limit;
    bytes.truncate(limit);
    Ok(Body { text: String::from_utf8_lossy(&bytes).into_owned(), cut_off })
}

/// The innermost cause, without the URL, which may be a credential itself.
pub fn cause_of(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "no answer came in time".to_owned();
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
