//! `POST /teams`: messages and presses of a card's buttons, each verified and made into one job.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use usher_core::common::ids::{ChannelId, MessageId, PersonId, RequestId, ServiceUrl, ThreadId, WorkspaceId};
use usher_core::config::TeamsConfig;
use usher_core::reply::label;
use usher_core::request::{Click, Entrance, Message, Origin, Place, Surface, Terms, Token, Verb};

use super::buttons::{CANCEL, CHOICE, Pressed};
use super::deliver::private_message;
use super::html::{Mention, as_typed};
use super::token::{self, refused};
use super::{CHANNEL_ID, REALM, THREAD_MARK};
use crate::chat::choice_id;
use crate::ingest::{Gateway, Problem, RawBody, bearer};
use crate::job::{Arrival, Job};

/// Left loose, because the many activities that the door ignores give the same fields other types.
struct Activity(Value);

pub async fn receive(
    State(gateway): State<Gateway>,
    headers: HeaderMap,
    body: RawBody,
) -> Result<Response, Problem> {
    let config = gateway.config()?;
    let config = config.teams.as_ref().ok_or_else(Problem::nothing_here)?;
    let service = token::verify(&gateway.services, config, bearer(&headers)?).await?;
    let activity = Activity(body.json()?);
    activity.check(config, &service)?;

    let arrival = activity.arrival(config, &service, gateway.services.clock.now());
    let (job, answer) = match (activity.text("/type"), activity.text("/name")) {
        (Some("message"), _) => (arrival.and_then(|arrival| activity.message(arrival)), ().into_response()),
        (Some("invoke"), Some("adaptiveCard/action")) => {
            let incomplete =
                || Problem::new(StatusCode::BAD_REQUEST, "the press lacks its person or its conversation");
            let notice = "application/vnd.microsoft.activity.message";
            let answer = Json(json!({"statusCode": 200, "type": notice, "value": label::RECEIVED}));
            (Some(activity.press(arrival.ok_or_else(incomplete)?)), answer.into_response())
        }
        (Some("invoke"), _) => (None, StatusCode::NOT_IMPLEMENTED.into_response()),
        _ => (None, ().into_response()),
    };
    if let Some(job) = job {
        gateway.enqueue(&job).await?;
    }
    Ok(answer)
}

impl Activity {
    fn text(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str()
    }

    fn time(&self) -> Option<Timestamp> {
        self.text("/timestamp")?.parse().ok()
    }

    fn list(&self, field: &str) -> impl Iterator<Item = &Value> {
        self.0[field].as_array().into_iter().flatten()
    }

    /// Any tenant may install a bot whose id it knows, and Microsoft signs that tenant's requests too.
    fn check(&self, config: &TeamsConfig, service: &Url) -> Result<(), Problem> {
        let plain = |url: &Url| url.as_str().trim_end_matches('/').to_lowercase();
        let named = self.text("/serviceUrl").and_then(|url| url.parse().ok());
        if named.as_ref().map(plain) != Some(plain(service)) {
            return Err(refused("is for another service than the activity names"));
        }
        if self.text("/channelId") != Some(CHANNEL_ID) {
            return Err(refused("came with an activity that is not from Teams"));
        }
        let tenants = ["/channelData/tenant/id", "/conversation/tenantId"].map(|field| self.text(field));
        let is_home = |tenant: &&str| tenant.eq_ignore_ascii_case(config.tenant.as_str());
        if tenants == [None, None] || !tenants.iter().flatten().all(is_home) {
            return Err(refused("came with an activity of another tenant"));
        }
        Ok(())
    }

    /// The person sent it so that nobody else in the conversation sees it.
    fn is_targeted(&self) -> bool {
        self.0["recipient"]["isTargeted"] == true
    }

    /// Nothing for a bot or an anonymous visitor, who has no directory id.
    fn arrival(&self, config: &TeamsConfig, service: &Url, received: Timestamp) -> Option<Arrival> {
        let is_bot = self.text("/from/role") == Some("bot") || self.text("/from/id")?.starts_with("28:");
        let person = self.text("/from/aadObjectId").filter(|id| !is_bot && !id.is_empty())?;
        let (id, conversation) = (self.text("/id")?, self.text("/conversation/id")?);
        let (channel, root) =
            conversation.split_once(THREAD_MARK).map_or((conversation, None), |(id, root)| (id, Some(root)));
        let place = Place {
            surface: Surface::Teams,
            workspace: WorkspaceId::new(config.tenant.as_str()),
            channel: ChannelId::new(channel),
            thread: self.text("/channelData/replyChain/id").or(root).map(ThreadId::new),
            private: self.text("/channelData/channel/type") == Some("shared"),
            service: Some(ServiceUrl::new(service.as_str())),
        };
        Some(Arrival {
            id: RequestId::derive(&[REALM, channel, id]),
            received,
            origin: Origin { place, message: Some(MessageId::new(id)), handle: None },
            sender: PersonId::on(REALM, &person.to_lowercase()).into(),
        })
    }

    fn mentions(&self) -> Vec<Mention> {
        let mention = |entity: &Value| {
            let (mentioned, marked) = (&entity["mentioned"], entity["text"].as_str()?);
            let name = marked.strip_suffix("</at>")?.split_once('>')?.1.to_owned();
            let id = mentioned["aadObjectId"].as_str().map(str::to_lowercase);
            let is_door = mentioned["id"].as_str()? == self.text("/recipient/id")?;
            Some(Mention { whom: (!is_door).then(|| id.unwrap_or_else(|| name.clone())), name })
        };
        self.list("entities").filter(|entity| entity["type"] == "mention").filter_map(mention).collect()
    }

    /// Nothing for a message that cannot be for the door.
    fn message(&self, mut arrival: Arrival) -> Option<Job> {
        let (mentions, place) = (self.mentions(), &mut arrival.origin.place);
        let addressed = self.text("/conversation/conversationType") == Some("personal")
            || self.is_targeted()
            || mentions.iter().any(|mention| mention.whom.is_none());
        let is_reply = place.thread.as_ref().is_some_and(|root| self.text("/id") != Some(root.as_str()));
        if !addressed && !is_reply {
            return None;
        }
        place.private |= self.is_targeted();
        // `text` leaves out links, and does not tell a quotation from the person's own words.
        let html = self.list("attachments").find(|attached| attached["contentType"] == "text/html");
        let marked = html.and_then(|html| html["content"].as_str()).or(self.text("/text"))?;
        let message = Message::new(Entrance::Chat, &as_typed(marked, &mentions));
        Some(Job::Message(arrival, Message { addressed, said_at: self.time(), ..message }))
    }

    fn press(&self, mut arrival: Arrival) -> Job {
        // Data that cannot be read has been tampered with, and is answered like any other forgery.
        let pressed = Pressed::deserialize(&self.0["value"]["action"]["data"]).unwrap_or_default();
        let Origin { place, message, .. } = &mut arrival.origin;
        let card = self.text("/replyToId");
        *message = card.map(|id| if pressed.targeted { private_message(id) } else { MessageId::new(id) });
        let verb = self.text("/value/action/verb");
        if let (Some(CHOICE), Some(question)) = (verb, pressed.question) {
            place.private |= pressed.private;
            let pressed_at = self.time().unwrap_or(arrival.received);
            let id = choice_id(&question, &arrival.sender.id, &pressed.line, pressed_at);
            let answer = Message { answers: Some(question), ..Message::new(Entrance::Chat, &pressed.line) };
            return Job::Message(Arrival { id, ..arrival }, answer);
        }
        (place.thread, place.private) = (pressed.thread, pressed.private);
        let Pressed { token, line, requester, approvers, .. } = pressed;
        let terms = Terms { line, requester, approvers, place: place.clone() };
        let verb = if verb == Some(CANCEL) { Verb::Cancel } else { Verb::Run };
        Job::Click(arrival, Click { token: Token(token), verb, terms })
    }
}
