//! `POST /discord`: the slash command and buttons, each verified, made into one job and deferred.

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use usher_core::common::ids::{ChannelId, MessageId, PersonId, RequestId, ThreadId, WorkspaceId};
use usher_core::reply::label;
use usher_core::request::{
    Click, Entrance, Handle, Message, Origin, Place, Sender, Surface, Terms, Token, Verb,
};

use super::layout::{CHOICE, label_of, offered};
use super::people::{Member, User};
use super::{PUBLIC_KEY, REALM};
use crate::ingest::{Gateway, Problem, RawBody};
use crate::job::{Arrival, Job};

const PING: u8 = 1;
const COMMAND: u8 = 2;
const COMPONENT: u8 = 3;
/// Announcement, public and private threads.
const THREAD_TYPES: [u64; 3] = [10, 11, 12];

enum Callback {
    Pong = 1,
    DeferredMessage = 5,
    DeferredUpdate = 6,
}

#[derive(Deserialize)]
struct Kind {
    #[serde(rename = "type")]
    number: u8,
}

#[derive(Deserialize)]
struct Interaction {
    id: String,
    token: Handle,
    guild_id: Option<WorkspaceId>,
    channel_id: Option<String>,
    #[serde(default)]
    channel: Value,
    /// In a server.
    member: Option<Member>,
    /// In a direct conversation.
    user: Option<User>,
    data: Value,
    #[serde(default)]
    message: Value,
}

pub async fn receive(
    State(gateway): State<Gateway>,
    headers: HeaderMap,
    body: RawBody,
) -> Result<Json<Value>, Problem> {
    verify(&gateway, &headers, &body.0).await?;
    let now = gateway.services.clock.now();
    let (job, callback) = match body.json::<Kind>()?.number {
        PING => return Ok(Json(json!({"type": Callback::Pong as u8}))),
        COMMAND => (command(body.json()?, now), Callback::DeferredMessage),
        COMPONENT => (press(body.json()?, now), Callback::DeferredUpdate),
        other => {
            return Err(Problem::new(
                StatusCode::BAD_REQUEST,
                format!("the door takes no interaction of type {other}"),
            ));
        }
    };
    let incomplete =
        || Problem::new(StatusCode::BAD_REQUEST, "the interaction lacks its user, channel or button");
    gateway.enqueue(&job.ok_or_else(incomplete)?).await?;
    Ok(Json(json!({"type": callback as u8})))
}

async fn verify(gateway: &Gateway, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
    let (timestamp, signature) =
        gateway.fresh_signature("Discord", headers, ["x-signature-timestamp", "x-signature-ed25519"])?;
    let key =
        hex::decode(gateway.services.secrets.get(PUBLIC_KEY).await?.expose_secret()).unwrap_or_default();
    UnparsedPublicKey::new(&ED25519, key)
        .verify(&[timestamp.as_bytes(), body].concat(), &hex::decode(signature).unwrap_or_default())
        .map_err(|_| Problem::new(StatusCode::UNAUTHORIZED, "the Discord signature does not match"))
}

impl Interaction {
    /// A thread counts as part of its channel, so a role limited to that channel holds in it.
    fn place(&self) -> Option<Place> {
        let id = self.channel["id"].as_str().or(self.channel_id.as_deref())?;
        let is_thread = self.channel["type"].as_u64().is_some_and(|kind| THREAD_TYPES.contains(&kind));
        let parent = self.channel["parent_id"].as_str().filter(|_| is_thread);
        Some(Place {
            surface: Surface::Discord,
            workspace: self.guild_id.clone().unwrap_or_default(),
            channel: ChannelId::new(parent.unwrap_or(id)),
            thread: parent.map(|_| ThreadId::new(id)),
            private: false,
            service: None,
        })
    }

    fn arrival(&mut self, message: Option<MessageId>, received: Timestamp) -> Option<Arrival> {
        let user = self.member.as_ref().and_then(|member| member.user.as_ref()).or(self.user.as_ref())?;
        let id = PersonId::on(REALM, &user.id);
        let sender = match self.member.take().zip(self.guild_id.as_ref()) {
            Some((member, guild)) => member.into_sender(id, guild),
            None => Sender { id, home: None, groups: Some(Vec::new()) },
        };
        let origin = Origin { place: self.place()?, message, handle: Some(self.token.clone()) };
        Some(Arrival { id: RequestId::derive(&[REALM, &self.id]), received, origin, sender })
    }
}

fn command(mut interaction: Interaction, now: Timestamp) -> Option<Job> {
    let arrival = interaction.arrival(None, now)?;
    let text = interaction.data["options"][0]["value"].as_str().unwrap_or_default();
    Some(Job::Message(arrival, Message::new(Entrance::Chat, text)))
}

fn press(mut interaction: Interaction, now: Timestamp) -> Option<Job> {
    let clicked = MessageId::new(interaction.message["id"].as_str()?);
    let arrival = interaction.arrival(Some(clicked), now)?;
    let (custom_id, message) = (interaction.data["custom_id"].as_str()?, &interaction.message);
    let label = label_of(message, custom_id);
    if let Some((question, _)) = custom_id.strip_prefix(CHOICE).and_then(|rest| rest.split_once(':')) {
        // A double click is one answer.
        let id = RequestId::derive(&[CHOICE, question, arrival.sender.id.as_str(), custom_id]);
        let answer =
            Message { answers: Some(RequestId::new(question)), ..Message::new(Entrance::Chat, label?) };
        return Some(Job::Message(Arrival { id, ..arrival }, answer));
    }
    // A message that cannot be read fails its MAC, like any other forgery.
    let (line, requester, approvers) = offered(message).unwrap_or_default();
    let terms = Terms { line, requester, place: arrival.origin.place.clone(), approvers };
    let verb = if label == Some(label::CANCEL) { Verb::Cancel } else { Verb::Run };
    Some(Job::Click(arrival, Click { token: Token(custom_id.to_owned()), verb, terms }))
}
