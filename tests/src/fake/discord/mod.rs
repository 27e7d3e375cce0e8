//! Discord, from both sides: the signed interactions that it sends, and the API that the door calls.

mod api;
mod message;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use axum::body::Body;
use axum::http::Request;
use jiff::Timestamp;
use serde_json::{Value, json};
use usher_adapters::services::Clock;

pub use message::shown;

use super::Breaches;
use crate::{Button, Platform, Said, Shown, Upload, Who};

pub const BOT_TOKEN: &str = "discord-bot-token-of-the-tests";
pub const APPLICATION: &str = "100000000000000001";
pub const GUILD: &str = "100000000000000002";
pub const CHANNEL: &str = "100000000000000003";
const TOKEN_LIFE: Duration = Duration::from_secs(15 * 60);

/// The id of a person or a role is its name, read as a number in base 36.
pub fn id_of(name: &str) -> String {
    u64::from_str_radix(name, 36).unwrap().to_string()
}

fn name_of(id: &str) -> String {
    let rests =
        std::iter::successors(id.parse::<u64>().ok(), |rest| Some(rest / 36).filter(|rest| *rest > 0));
    let letters: Vec<_> = rests.filter_map(|rest| char::from_digit((rest % 36) as u32, 36)).collect();
    letters.into_iter().rev().collect()
}

fn key() -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap()
}

pub fn public_key() -> String {
    hex::encode(key().public_key())
}

pub fn signed(body: impl ToString, now: Timestamp) -> Request<Body> {
    let (body, timestamp) = (body.to_string(), now.as_second().to_string());
    Request::post("/discord")
        .header("Content-Type", "application/json")
        .header("X-Signature-Ed25519", hex::encode(key().sign(format!("{timestamp}{body}").as_bytes())))
        .header("X-Signature-Timestamp", timestamp)
        .body(body.into())
        .unwrap()
}

/// What an interaction's `@original` is.
enum Original {
    /// The public placeholder of a deferred command.
    Thinking,
    Message(String),
    Deleted,
}

struct Interaction {
    who: Who,
    channel: String,
    expires: Timestamp,
    original: Original,
}

/// What a test can set, and what the door has done.
#[derive(Default)]
pub struct Server {
    /// Where people are talking; none is a direct conversation.
    pub guild: Option<&'static str>,
    pub roles: HashMap<&'static str, Vec<Who>>,
    /// Those who have left.
    pub gone: Vec<Who>,
    /// Each fails the next call whose line starts so, with this status and code.
    pub failures: Vec<(&'static str, u16, u32)>,
    /// Such as `PATCH original` and `POST channel`.
    pub calls: Vec<String>,
    /// The names of the people and roles that were notified.
    pub notified: Vec<String>,
    pub commands: Vec<Value>,
    pub thread: Option<String>,
    /// The name of each thread that the bot has opened, by its id.
    pub threads: HashMap<String, String>,
    last_id: u64,
    /// By token.
    interactions: HashMap<String, Interaction>,
    /// The channel of each message that the bot can edit.
    posted: HashMap<String, String>,
    shown: VecDeque<Shown>,
    files: Vec<Upload>,
}

impl Server {
    fn next_id(&mut self) -> String {
        self.last_id += 1;
        (200_000_000_000_000_000 + self.last_id).to_string()
    }

    fn member(&self, name: &str) -> Value {
        let held = self.roles.iter().filter(|(_, members)| members.iter().any(|who| who.0 == name));
        let roles: Vec<_> = held.map(|(role, _)| id_of(role)).collect();
        json!({"user": {"id": id_of(name), "username": name}, "roles": roles, "pending": false, "flags": if name == "guest" { 16 } else { 0 }})
    }

    fn interaction(&mut self, who: Who, channel: String, original: Original, created: Timestamp) -> Value {
        let id = self.next_id();
        let token = format!("interaction-token-{id}");
        let described = match (self.guild, channel.as_str()) {
            (None, _) => json!({"id": channel, "type": 1}),
            (Some(_), CHANNEL) => json!({"id": channel, "type": 0, "parent_id": id_of("category")}),
            (Some(_), _) => json!({"id": channel, "type": 11, "parent_id": CHANNEL}),
        };
        let mut interaction = json!({
            "id": id, "application_id": APPLICATION, "token": token, "version": 1, "channel_id": channel, "channel": described,
        });
        match self.guild {
            Some(guild) => {
                (interaction["guild_id"], interaction["member"]) = (guild.into(), self.member(who.0))
            }
            None => interaction["user"] = self.member(who.0)["user"].take(),
        }
        self.interactions
            .insert(token, Interaction { who, channel, expires: created + TOKEN_LIFE, original });
        interaction
    }
}

#[derive(Clone)]
pub struct FakeDiscord {
    url: String,
    server: Arc<Mutex<Server>>,
    breaches: Breaches,
    clock: Clock,
}

impl FakeDiscord {
    pub async fn start(breaches: Breaches, clock: Clock) -> Self {
        let server = Arc::new(Mutex::new(Server { guild: Some(GUILD), ..Server::default() }));
        let fake = Self { url: String::new(), server, breaches, clock };
        Self { url: super::serve(|_| api::router(fake.clone())).await, ..fake }
    }

    pub fn api_url(&self) -> String {
        format!("{}/api/v10", self.url)
    }

    pub fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    /// A use of the slash command, for a test to change before it is signed.
    pub fn command(&self, who: Who, text: &str) -> Value {
        let mut server = self.server();
        let channel = match server.guild {
            Some(_) => server.thread.clone().unwrap_or(CHANNEL.into()),
            None => id_of(who.0),
        };
        let mut interaction = server.interaction(who, channel, Original::Thinking, self.clock.now());
        interaction["type"] = 2.into();
        interaction["data"] =
            json!({"name": "usher", "type": 1, "options": [{"name": "text", "type": 3, "value": text}]});
        interaction
    }

    /// How many commands still show as thinking. Discord itself ends that when the token expires.
    pub fn thinking(&self) -> usize {
        let is_thinking =
            |it: &&Interaction| matches!(it.original, Original::Thinking) && self.clock.now() <= it.expires;
        self.server().interactions.values().filter(is_thinking).count()
    }
}

impl Platform for FakeDiscord {
    /// An app without a gateway connection hears nothing but its slash command.
    fn message(&self, said: Said, now: Timestamp) -> Request<Body> {
        if said.starts_thread {
            let mut server = self.server();
            server.thread = Some(server.next_id());
        }
        signed(self.command(said.who, said.text), now)
    }

    fn click(&self, who: Who, shown: &Shown, button: &Button, now: Timestamp) -> Request<Body> {
        let field = |name: &str| shown.native[name].as_str().unwrap().to_owned();
        let mut interaction =
            self.server().interaction(who, field("channel_id"), Original::Message(field("id")), now);
        interaction["type"] = 3.into();
        interaction["data"] = json!({"component_type": 2, "custom_id": button.native["custom_id"]});
        interaction["message"] = shown.native.clone();
        signed(interaction, now)
    }

    fn next_shown(&self) -> Option<Shown> {
        self.server().shown.pop_front()
    }

    fn uploads(&self) -> Vec<Upload> {
        self.server().files.clone()
    }
}
