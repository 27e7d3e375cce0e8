//! Gets a reply to its audience by the first way that Teams accepts.

use std::collections::BTreeSet;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use usher_core::common::ids::{MessageId, PersonId};
use usher_core::reply::{self, Part, Reply, Span};
use usher_core::request::{Member, Origin, Place};

use super::api::{Api, Failure, Resource};
use super::card::{Card, Names};
use super::people::People;
use super::{REALM, conversation, is_direct};
use crate::chat::{Audience, Delivery, Freshness};

const TARGETED: &str = "isTargetedActivity=true";
const PRIVATE_MARK: &str = "targeted:";
/// Past this many people in one reply, the rest show as their ids.
const MAX_NAMES: usize = 30;

#[derive(Clone, Copy)]
enum Way<'a> {
    Post,
    /// In the conversation, for one member's eyes.
    Targeted,
    /// To the person's own chat with the door.
    Direct,
    Update(&'a MessageId),
}

/// The id of a targeted message says that it is one, since an edit must say so too.
pub fn private_message(id: &str) -> MessageId {
    MessageId::new(format!("{PRIVATE_MARK}{id}"))
}

/// No later way is seen by more people than an earlier one.
fn ways<'a>(Origin { place, message, .. }: &'a Origin, audience: &'a Audience) -> Vec<Way<'a>> {
    let alone = if is_direct(place) { Way::Post } else { Way::Targeted };
    match audience {
        Audience::Everyone => vec![Way::Post, Way::Direct],
        Audience::Alone => vec![alone, Way::Direct],
        Audience::Clicked => {
            let anew = if place.private { alone } else { Way::Post };
            message.iter().map(Way::Update).chain([anew, Way::Direct]).collect()
        }
        Audience::Edit(message) => vec![Way::Update(message)],
    }
}

pub async fn show_typing(api: &Api, place: &Place) {
    let url = api.conversations(place, &[place.channel.as_str(), "activities"]);
    if let Err(error) =
        api.call(Resource::Connector, Method::POST, url, Some(&json!({"type": "typing"}))).await
    {
        tracing::debug!(%error, "typing could not be shown");
    }
}

struct Sending<'a> {
    api: &'a Api,
    people: &'a People,
    place: &'a Place,
    to: &'a PersonId,
    names: Names,
}

pub async fn deliver(
    api: &Api,
    people: &People,
    origin: &Origin,
    Delivery { to, audience, reply }: &Delivery,
) -> Result<Option<MessageId>, Failure> {
    let place = &origin.place;
    let sending = Sending { api, people, place, to, names: names(api, people, place, reply).await };
    let mut result = Ok(None);
    // A trigger or a client has no chat of its own.
    let is_possible = |way: &Way| !to.is_program() || !matches!(way, Way::Targeted | Way::Direct);
    for way in ways(origin, audience).into_iter().filter(is_possible) {
        result = sending.send(way, reply).await;
        if let Err(failure @ Failure::Refused { status, .. }) = &result
            && [StatusCode::PAYLOAD_TOO_LARGE, StatusCode::BAD_REQUEST].contains(status)
            && reply.file.is_some()
        {
            let without =
                Reply { file: None, ..reply.clone() }.then(reply::file_not_sent(&failure.to_string()));
            result = sending.send(way, &without).await;
        }
        if !matches!(result, Err(Failure::Refused { .. })) {
            break;
        }
    }
    result
}

async fn names(api: &Api, people: &People, place: &Place, reply: &Reply) -> Names {
    let named = reply.parts.iter().flat_map(Part::spans).filter_map(|span| match span {
        Span::Person(person) | Span::Notify(Member::Person(person)) => Some(person),
        _ => None,
    });
    let here: BTreeSet<_> = named.filter(|person| person.realm() == REALM).collect();
    let asking = here.into_iter().take(MAX_NAMES).map(|person| async move {
        Some((person.clone(), people.account(api, person, place, Freshness::Recent).await.ok()?))
    });
    futures::future::join_all(asking).await.into_iter().flatten().collect()
}

impl Sending<'_> {
    async fn send(&self, way: Way<'_>, reply: &Reply) -> Result<Option<MessageId>, Failure> {
        let (card, here) = (Card::new(reply, &self.names, self.place), conversation(self.place));
        Ok(match way {
            Way::Post => self.post(&[&here, "activities"], None, card.activity()).await?.map(MessageId::new),
            Way::Targeted => {
                let account = self.people.account(self.api, self.to, self.place, Freshness::Recent).await?;
                let mut activity = card.targeted().activity();
                activity["recipient"] = json!({"id": account.id, "name": account.name, "isTargeted": true});
                self.post(&[&here, "activities"], Some(TARGETED), activity)
                    .await?
                    .map(|id| private_message(&id))
            }
            Way::Direct => {
                let tenant = self.api.config.tenant.as_str();
                let members = json!([{"id": self.to.native()}]);
                let opening = json!({"members": members, "tenantId": tenant, "channelData": {"tenant": {"id": tenant}}});
                let chat = self.post(&[], None, opening).await?;
                let chat = chat.ok_or_else(|| Failure::Passing("Teams opened no chat".into()))?;
                let instead = reply.elsewhere();
                let card = Card::new(instead.as_ref().unwrap_or(reply), &self.names, self.place);
                self.post(&[&chat, "activities"], None, card.activity()).await.and(Ok(None))?
            }
            Way::Update(message) => {
                let (id, query, card) = match message.as_str().strip_prefix(PRIVATE_MARK) {
                    Some(id) => (id, Some(TARGETED), card.targeted()),
                    None => (message.as_str(), None, card),
                };
                self.call(Method::PUT, &[&here, "activities", id], query, card.activity()).await?;
                Some(message.clone())
            }
        })
    }

    /// Returns the id of what it made.
    async fn post(&self, path: &[&str], query: Option<&str>, body: Value) -> Result<Option<String>, Failure> {
        Ok(self.call(Method::POST, path, query, body).await?["id"].as_str().map(str::to_owned))
    }

    async fn call(
        &self,
        verb: Method,
        path: &[&str],
        query: Option<&str>,
        body: Value,
    ) -> Result<Value, Failure> {
        let mut url = self.api.conversations(self.place, path);
        url.set_query(query);
        self.api.call(Resource::Connector, verb, url, Some(&body)).await
    }
}
