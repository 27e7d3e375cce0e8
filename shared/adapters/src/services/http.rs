use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response};
use url::Url;

use super::{Roots, TlsError, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Under the minute after which load balancers drop an idle connection, unseen by a frozen function.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// Clients that follow no redirect and repeat nothing. Each is built on first use: loading the
/// root certificates takes milliseconds, and a plain `http` address never needs them.
#[derive(Clone, Default)]
pub struct Http(Arc<Clients>);

#[derive(Default)]
struct Clients {
    pooled: ByScheme,
    unpooled: ByScheme,
    private: Mutex<HashMap<([u8; 32], Roots), Client>>,
}

#[derive(Default)]
struct ByScheme {
    secure: OnceLock<Client>,
    plain: OnceLock<Client>,
}

impl ByScheme {
    fn get(&self, url: &Url, builder: fn() -> ClientBuilder) -> &Client {
        self.of_scheme(url.scheme() == "http", builder)
    }

    fn of_scheme(&self, is_plain: bool, builder: fn() -> ClientBuilder) -> &Client {
        (if is_plain { &self.plain } else { &self.secure }).get_or_init(|| {
            // Without roots every TLS call fails with its own error, which is better than a panic here.
            let with_roots = (!is_plain).then(|| builder().build().ok()).flatten();
            with_roots.unwrap_or_else(|| builder().tls_certs_only([]).build().expect("constant settings"))
        })
    }
}

fn pooled() -> ClientBuilder {
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")))
}

fn unpooled() -> ClientBuilder {
    pooled().pool_max_idle_per_host(0)
}

impl Http {
    /// Builds now the client that the first call over TLS would wait for.
    pub fn load_roots(&self) {
        self.0.pooled.of_scheme(false, pooled);
    }

    pub fn client(&self, url: &Url) -> &Client {
        self.0.pooled.get(url, pooled)
    }

    /// Opens a connection for each request. A request on a kept connection that had died looks just
    /// like one that arrived and got no answer, so it would put an outcome in doubt for nothing.
    pub fn unpooled(&self, url: &Url) -> &Client {
        self.0.unpooled.get(url, unpooled)
    }

    /// [`Http::unpooled`], with a backend's own certificates.
    pub(super) fn trusting(&self, trust: &Trust, roots: Roots) -> Result<Client, TlsError> {
        let mut private = self.0.private.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (trust.digest(), roots);
        if let Some(client) = private.get(&key) {
            return Ok(client.clone());
        }
        let client =
            trust.apply(unpooled(), roots)?.build().map_err(|error| TlsError::Refused(cause_of(error)))?;
        Ok(private.entry(key).or_insert(client).clone())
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

/// Stops once it has more than `limit` bytes, counted after any decompression.
pub async fn read_bytes(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// At most `limit` bytes, as UTF-8.
pub async fn read_body(response: Response, limit: usize) -> reqwest::Result<Body> {
    let mut bytes = read_bytes(response, limit).await?;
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

/// The first cause of this type, such as TLS's own error.
pub fn cause_of_type<E: std::error::Error + 'static>(error: &reqwest::Error) -> Option<&E> {
    let mut cause: &(dyn std::error::Error + 'static) = error;
    loop {
        if let Some(found) = cause.downcast_ref() {
            return Some(found);
        }
        // An I/O error leaves what it wraps out of its chain of sources.
        cause = match cause.downcast_ref::<std::io::Error>() {
            Some(io) => io.get_ref()?,
            None => cause.source()?,
        };
    }
}
