//! What a call needs to be let in: a client that trusts the backend, and credentials.

use reqwest::{Client, Request};
use url::Url;
use usher_core::catalogue::call::HeaderValue;
use usher_core::catalogue::{Auth, Remote};

use super::{Failure, Headers, auth};
use crate::services::{Placement, Roots, Services};

pub struct Access<'a> {
    pub(super) services: &'a Services,
    pub(super) client: Client,
    pub(super) headers: Headers,
    remote: Option<&'a Remote>,
    /// Where its minted token is remembered.
    token_source: Option<[u8; 32]>,
}

impl<'a> Access<'a> {
    /// Reads the secrets of the backend and of `headers`, and signs in.
    pub async fn to(
        services: &'a Services,
        remote: &'a Remote,
        headers: Vec<(String, HeaderValue)>,
    ) -> Result<Self, Failure> {
        let client = services.backend_client(&remote.url, remote.tls.as_ref(), Roots::PrivateOnly).await;
        let client = client.map_err(Failure::lasting)?;
        let mut headers = Headers::resolve(services, headers).await?;
        let credential = auth::credential(services, remote, &client).await?;
        let token_source = credential.as_ref().and_then(|credential| credential.source);
        if let Some(credential) = credential {
            headers.authorize(credential)?;
        }
        Ok(Self { services, client, headers, remote: Some(remote), token_source })
    }

    /// For an address that needs no credentials.
    pub(super) fn open(services: &'a Services, url: &Url) -> Self {
        let client = services.http.unpooled(url).clone();
        Self { services, client, headers: Headers::default(), remote: None, token_source: None }
    }

    pub(super) fn aws_service(&self) -> Option<&str> {
        self.remote?.aws_service()
    }

    /// Signs the finished request, if its backend is one of AWS's.
    pub(super) async fn sign(&mut self, request: &mut Request) -> Result<(), Failure> {
        let Some(Auth::Aws { service, region }) = self.remote.and_then(|remote| remote.auth.as_ref()) else {
            return Ok(());
        };
        // A signature reads `+` as a space, and not every service does.
        let query = request.url().query().map(|query| query.replace('+', "%20"));
        request.url_mut().set_query(query.as_deref());
        let aws = &self.services.aws;
        let region = aws.region_or_own(region.as_deref()).await.map_err(Failure::lasting)?;
        let credentials =
            aws.sign(request, service, region, Placement::Headers).await.map_err(Failure::lasting)?;
        // An error about a signature quotes the request, with this in it.
        self.headers.hide(credentials.session_token());
        Ok(())
    }

    /// After a 401: a token may be revoked long before it expires.
    pub(super) fn forget_token(&self) {
        self.token_source.iter().for_each(|source| self.services.tokens.forget(source));
    }
}
