//! What the typed surfaces share: who a client is, handing in a request, and waiting for its answer.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;
use usher_core::common::digest::{digest, short_digest};
use usher_core::common::ids::{ClientName, PersonId, RequestId};
use usher_core::request::{Entrance, Handle, Message, Origin, Place, Surface};

use super::{Gateway, Problem};
use crate::job::{Arrival, Job};
use crate::services::random_token;
use crate::store::{Accepted, Answer};

/// How long a caller is kept waiting for an answer: under the 30 s of most gateways.
pub const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// The client whose token the request bears. It is known before the body is read.
pub struct AuthenticatedClient(pub PersonId);

impl FromRequestParts<Gateway> for AuthenticatedClient {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> Result<Self, Problem> {
        Ok(Self(PersonId::on("client", gateway.client(bearer(&parts.headers)?).await?.as_str())))
    }
}

pub struct Typed<'a> {
    pub surface: Surface,
    pub requester: PersonId,
    pub entrance: Entrance,
    pub text: &'a str,
    /// A repeat under the same key gets the first request's answer.
    pub idempotency_key: Option<&'a str>,
}

pub struct Ticket {
    pub id: RequestId,
    /// Opens a sensitive answer, which nobody else can then read.
    handle: Handle,
}

pub fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token =
        given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    token.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "send a token as `Authorization: Bearer …`"))
}

impl Gateway {
    /// The client that has this token.
    pub async fn client(&self, token: &str) -> Result<ClientName, Problem> {
        let mut unreadable = None;
        for (name, client) in &self.config()?.clients {
            match self.services.secrets.find(client.token.as_str()).await {
                Ok(Some(secret)) if digest(&[secret.expose_secret()]).ct_eq(&digest(&[token])).into() => {
                    return Ok(name.clone());
                }
                Ok(_) => {}
                Err(error) => unreadable = Some(error.into()),
            }
        }
        Err(unreadable.unwrap_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "the token is not known")))
    }

    pub async fn submit(
        &self,
        Typed { surface, requester, entrance, text, idempotency_key }: Typed<'_>,
    ) -> Result<Ticket, Problem> {
        let key = idempotency_key.map_or_else(random_token, str::to_owned);
        let ticket = Ticket {
            id: RequestId::derive(&["typed", requester.as_str(), &key]),
            handle: Handle(random_token()),
        };
        let digest = short_digest(&[ticket.id.as_str(), &format!("{entrance:?}"), text], 32);
        let accepted = self.store.accept(&ticket.id, &requester, &digest).await?;
        if accepted.digest != digest {
            return Err(Problem::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                "this Idempotency-Key was used for a different request",
            ));
        }
        if accepted.answer.is_none() {
            let origin =
                Origin { place: Place::typed(surface), message: None, handle: Some(ticket.handle.clone()) };
            let arrival = Arrival {
                id: ticket.id.clone(),
                received: self.services.clock.now(),
                origin,
                sender: requester.into(),
            };
            self.enqueue(&Job::Message(arrival, Message::new(entrance, text))).await?;
        }
        Ok(ticket)
    }

    pub async fn answer_so_far(&self, ticket: &Ticket) -> Result<Option<Answer>, Problem> {
        Ok(self.store.accepted(&ticket.id, Some(&ticket.handle)).await?.and_then(|accepted| accepted.answer))
    }

    /// The request is already queued, so a store that fails is no reason to tell the caller to send it again.
    pub async fn answer_within(&self, ticket: &Ticket, patience: Duration) -> Option<Answer> {
        tokio::time::timeout(patience, self.answer(ticket)).await.ok()?.ok()
    }

    /// Waits for as long as it takes; the caller sets the limit.
    pub async fn answer(&self, ticket: &Ticket) -> Result<Answer, Problem> {
        Ok(self.store.await_news(&ticket.id, Some(&ticket.handle), |accepted| accepted.answer).await?)
    }

    /// As [`Gateway::answer_within`], and it also returns once the request waits for a person.
    pub async fn news_within(&self, ticket: &Ticket, patience: Duration) -> Option<Accepted> {
        let news = |accepted: Accepted| {
            (accepted.answer.is_some() || accepted.waiting.is_some()).then_some(accepted)
        };
        tokio::time::timeout(patience, self.store.await_news(&ticket.id, Some(&ticket.handle), news))
            .await
            .ok()?
            .ok()
    }
}
