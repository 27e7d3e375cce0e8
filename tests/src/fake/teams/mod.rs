//! Microsoft Teams, from both sides: the signed activities that it sends, and the services that the door calls.

mod api;
mod card;
pub mod token;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use jiff::Timestamp;
use serde_json::{Value, json};
use usher_adapters::services::Clock;

pub use card::shown;

use super::Breaches;
use crate::{Button, Platform, Said, Shown, Upload, Who};

pub const CLIENT_SECRET: &str = "teams-client-secret-of-the-tests";
pub const APP: &str = "00000000-0000-0000-0000-00000000000a";
pub const TENANT: &str = "00000000-0000-0000-0000-00000000000b";
pub const OTHER_TENANT: &str = "00000000-0000-0000-0000-00000000000c";
pub const CHANNEL: &str = "19:ops@thread.tacv2";
pub const GROUP_CHAT: &str = "19:lunch@thread.v2";

/// The directory id of a person or a group ends in its name, in hexadecimal.
pub fn id_of(name: &str) -> String {
    format!("00000000-0000-0000-0000-{:0>12}", hex::encode(name))
}

fn name_of(id: &str) -> Option<String> {
    let digits = id.strip_prefix("00000000-0000-0000-0000-")?;
    Some(String::from_utf8(hex::decode(digits).ok()?).ok()?.replace('\0', ""))
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scope {
    #[default]
    Channel,
    SharedChannel,
    GroupChat,
    Personal,
}

/// What a test can set, and what the door has done.
#[derive(Default)]
pub struct Tenant {
    /// Where people are talking.
    pub scope: Scope,
    pub groups: HashMap<&'static str, Vec<Who>>,
    /// Those whose home is another tenant.
    pub external: Vec<Who>,
    /// Those who have left the conversation.
    pub gone: Vec<Who>,
    /// Each fails the next call whose line starts so, with this status.
    pub failures: Vec<(&'static str, u16)>,
    /// Such as `token`, `keys`, `member`, `groups`, `post`, `targeted` and `update`.
    pub calls: Vec<&'static str>,
    /// The names of the people who were notified.
    pub notified: Vec<String>,
    /// The id under which the signing key is listed.
    pub key_id: &'static str,
    pub endorsements: Vec<&'static str>,
    /// The first message of the current thread.
    pub thread: Option<String>,
    last_id: u64,
    /// Each access token, with its scope and its end.
    tokens: HashMap<String, (String, Timestamp)>,
    /// The conversation of each message of the bot's, and whom it is targeted at.
    posted: HashMap<String, (String, Option<String>)>,
    shown: VecDeque<Shown>,
    files: Vec<Upload>,
}

impl Tenant {
    fn next_id(&mut self) -> String {
        self.last_id += 1;
        (1_700_000_000_000 + self.last_id).to_string()
    }

    pub fn revoke_tokens(&mut self) {
        self.tokens.clear();
    }

    pub fn count(&self, call: &str) -> usize {
        self.calls.iter().filter(|made| **made == call).count()
    }
}

#[derive(Clone)]
pub struct FakeTeams {
    pub url: String,
    tenant: Arc<Mutex<Tenant>>,
    breaches: Breaches,
    clock: Clock,
}

impl FakeTeams {
    pub async fn start(breaches: Breaches, clock: Clock) -> Self {
        Self::behind(breaches, clock, |api| api).await
    }

    /// With something in front of its API.
    pub async fn behind(breaches: Breaches, clock: Clock, front: impl FnOnce(Router) -> Router) -> Self {
        let tenant = Tenant { key_id: "first", endorsements: vec!["skype", "msteams"], ..Tenant::default() };
        let fake = Self { url: String::new(), tenant: Arc::new(Mutex::new(tenant)), breaches, clock };
        let url = super::serve(|url| front(api::router(Self { url: url.to_owned(), ..fake.clone() }))).await;
        Self { url, ..fake }
    }

    /// The configuration's table, for a fake at this address.
    pub fn table(url: &str) -> String {
        format!(
            "[teams]\napp = '{APP}'\ntenant = '{TENANT}'\nmetadata_url = '{url}/metadata'\nlogin_url = '{url}'\n"
        )
    }

    pub fn tenant(&self) -> MutexGuard<'_, Tenant> {
        self.tenant.lock().unwrap()
    }

    fn service_url(&self) -> String {
        format!("{}/emea/", self.url)
    }

    pub fn claims(&self, now: Timestamp) -> Value {
        let (now, service) = (now.as_second(), self.service_url());
        json!({"iss": "https://api.botframework.com", "aud": APP, "nbf": now, "exp": now + 3600, "serviceurl": service})
    }

    pub fn signed(&self, activity: &Value, now: Timestamp) -> Request<Body> {
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": self.tenant().key_id});
        token::request(activity, &token::sign(&header, &self.claims(now)))
    }

    fn activity(&self, kind: &str, id: &str, who: Who, conversation: &str, now: Timestamp) -> Value {
        let mut data = json!({"tenant": {"id": TENANT}});
        let scope = match conversation.split(';').next().unwrap() {
            CHANNEL => {
                let is_shared = self.tenant().scope == Scope::SharedChannel;
                data["channel"] =
                    json!({"id": CHANNEL, "type": if is_shared { "shared" } else { "standard" }});
                "channel"
            }
            GROUP_CHAT => "groupChat",
            _ => "personal",
        };
        json!({
            "type": kind, "id": id, "timestamp": now, "serviceUrl": self.service_url(), "channelId": "msteams",
            "from": {"id": format!("29:{}", who.0), "name": who.0, "aadObjectId": id_of(who.0)},
            "recipient": {"id": format!("28:{APP}"), "name": "Usher"},
            "conversation": {"id": conversation, "conversationType": scope, "tenantId": TENANT},
            "channelData": data, "entities": [{"type": "clientInfo", "locale": "en-GB"}],
        })
    }

    /// A message, for a test to change before it is signed.
    pub fn said(&self, Said { who, text, mentions_door, starts_thread }: Said, now: Timestamp) -> Value {
        let mut tenant = self.tenant();
        let (id, scope) = (tenant.next_id(), tenant.scope);
        tenant.thread.take_if(|_| starts_thread);
        let conversation = match scope {
            Scope::Channel | Scope::SharedChannel => {
                format!("{CHANNEL};messageid={}", tenant.thread.get_or_insert(id.clone()))
            }
            Scope::GroupChat => GROUP_CHAT.to_owned(),
            Scope::Personal => format!("a:{}", who.0),
        };
        drop(tenant);
        let mut activity = self.activity("message", &id, who, &conversation, now);
        let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("  ", "&nbsp; ")];
        let html = escapes.iter().fold(text.to_owned(), |html, (sign, entity)| html.replace(sign, entity));
        let (mut text, mut html) = (text.to_owned(), html.replace('\n', "</p>\r\n<p>"));
        if mentions_door && scope != Scope::Personal {
            let span =
                r#"<span itemscope="" itemtype="http://schema.skype.com/Mention" itemid="0">Usher</span>"#;
            (text, html) = (format!("<at>Usher</at> {text}"), format!("{span}&nbsp;{html}"));
            let mention =
                json!({"type": "mention", "text": "<at>Usher</at>", "mentioned": activity["recipient"]});
            activity["entities"].as_array_mut().unwrap().insert(0, mention);
        }
        (activity["text"], activity["textFormat"]) = (text.into(), "plain".into());
        activity["attachments"] = json!([{"contentType": "text/html", "content": format!("<p>{html}</p>")}]);
        activity
    }
}

impl Platform for FakeTeams {
    fn message(&self, said: Said, now: Timestamp) -> Request<Body> {
        self.signed(&self.said(said, now), now)
    }

    fn click(&self, who: Who, shown: &Shown, button: &Button, now: Timestamp) -> Request<Body> {
        let id = format!("f:{}", self.tenant().next_id());
        let mut invoke =
            self.activity("invoke", &id, who, shown.native["conversation"].as_str().unwrap(), now);
        (invoke["name"], invoke["replyToId"]) = ("adaptiveCard/action".into(), shown.native["id"].clone());
        invoke["value"] = json!({"action": button.native, "trigger": "manual"});
        self.signed(&invoke, now)
    }

    fn next_shown(&self) -> Option<Shown> {
        self.tenant().shown.pop_front()
    }

    fn uploads(&self) -> Vec<Upload> {
        self.tenant().files.clone()
    }
}
