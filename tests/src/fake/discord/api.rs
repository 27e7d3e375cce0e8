//! The endpoints that the door calls.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use jiff::Timestamp;
use regex::bytes::Regex;
use serde_json::{Value, json};

use super::message::{self, EPHEMERAL, within};
use super::{APPLICATION, BOT_TOKEN, FakeDiscord, GUILD, Original, Server, name_of};
use crate::{Sight, Upload};

enum Refusal {
    /// Something that a correct door may meet: a status and Discord's code.
    Ordinary(u16, u32),
    Breach(String),
}

impl From<String> for Refusal {
    fn from(breach: String) -> Self {
        Self::Breach(breach)
    }
}

pub fn router(discord: FakeDiscord) -> Router {
    Router::new().route("/api/v10/{*path}", any(call)).with_state(discord)
}

async fn call(
    State(discord): State<FakeDiscord>,
    method: Method,
    Path(path): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let answered = discord.server().take(&method, &path, &headers, &body, discord.clock.now());
    let (status, code) = match answered {
        Ok(Value::Null) => return StatusCode::NO_CONTENT.into_response(),
        Ok(answer) => return Json(answer).into_response(),
        Err(Refusal::Ordinary(status, code)) => (status, code),
        Err(Refusal::Breach(breach)) => {
            discord.breaches.note(format!("Discord would refuse {method} {path}: {breach}"));
            (400, 50035)
        }
    };
    let status = StatusCode::from_u16(status).unwrap();
    let mut body = json!({"code": code, "message": status.canonical_reason()});
    if status == StatusCode::TOO_MANY_REQUESTS {
        body["retry_after"] = 0.01.into();
    }
    (status, Json(body)).into_response()
}

/// A file's name and its content.
type Attached = (String, Vec<u8>);

/// The JSON of a request, and its files.
fn decode(kind: &str, body: &[u8]) -> Result<(Value, Vec<Attached>), String> {
    let parse = |json| serde_json::from_slice::<Value>(json).map_err(|error| error.to_string());
    let Some(boundary) = kind.strip_prefix("multipart/form-data; boundary=") else {
        return Ok((if kind == "application/json" { parse(body)? } else { Value::Null }, Vec::new()));
    };
    let inside = body.strip_prefix(format!("--{boundary}\r\n").as_bytes());
    let inside = inside
        .and_then(|rest| rest.strip_suffix(format!("\r\n--{boundary}--\r\n").as_bytes()))
        .ok_or("broken multipart")?;
    let between = Regex::new(&format!("\r\n--{}\r\n", regex::escape(boundary))).unwrap();
    let head =
        r#"^Content-Disposition: form-data; name="(.+?)"(?:; filename="(.+?)")?\r\nContent-Type: .+\r\n\r\n"#;
    let (head, mut json, mut files) = (Regex::new(head).unwrap(), Value::Null, Vec::new());
    for part in between.split(inside) {
        let found = head.captures(part).ok_or("a part has no head")?;
        let content = &part[found[0].len()..];
        match found.get(2) {
            None if &found[1] == b"payload_json" => json = parse(content)?,
            Some(name) if &found[1] == format!("files[{}]", files.len()).as_bytes() => {
                files.push((String::from_utf8_lossy(name.as_bytes()).into_owned(), content.to_vec()))
            }
            _ => return Err("a part has the wrong name".into()),
        }
    }
    Ok((json, files))
}

impl Server {
    fn take(
        &mut self,
        method: &Method,
        path: &str,
        headers: &HeaderMap,
        body: &[u8],
        now: Timestamp,
    ) -> Result<Value, Refusal> {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        let path: Vec<_> = path.split('/').collect();
        let line = match path[..] {
            ["webhooks", .., "@original"] => format!("{method} original"),
            ["webhooks", ..] => format!("{method} follow-up"),
            [.., "threads"] => format!("{method} thread"),
            _ => format!("{method} {}", path[0].trim_end_matches('s')),
        };
        self.calls.push(line.clone());
        if let Some(at) = self.failures.iter().position(|(start, ..)| line.starts_with(start)) {
            let (_, status, code) = self.failures.remove(at);
            return Err(Refusal::Ordinary(status, code));
        }
        let (json, files) = decode(header("content-type"), body)?;
        if !header("user-agent").starts_with("DiscordBot (") {
            return Err("the user agent is not a bot's".to_owned().into());
        }
        if json["attachments"].as_array().map_or(0, Vec::len) != files.len() {
            return Err("the attachments are not the files".to_owned().into());
        }
        let answer = match path[..] {
            ["webhooks", APPLICATION, token, ref rest @ ..] => {
                self.as_interaction(method.as_str(), token, rest, json, now)
            }
            _ if header("authorization") == format!("Bot {BOT_TOKEN}") => {
                self.as_bot(method.as_str(), &path, json)
            }
            _ => Err(Refusal::Ordinary(401, 0)),
        }?;
        let sight = self.shown.back().map(|shown| shown.sight.clone());
        self.files.extend(files.into_iter().map(|(name, bytes)| Upload {
            name,
            bytes,
            sight: sight.clone().unwrap(),
        }));
        Ok(answer)
    }

    fn as_interaction(
        &mut self,
        method: &str,
        token: &str,
        rest: &[&str],
        body: Value,
        now: Timestamp,
    ) -> Result<Value, Refusal> {
        let id = self.next_id();
        let interaction = self.interactions.get_mut(token).ok_or(Refusal::Ordinary(404, 10015))?;
        if interaction.expires < now {
            return Err(Refusal::Ordinary(401, 50027));
        }
        let (who, channel) = (interaction.who, interaction.channel.clone());
        match (method, rest, &interaction.original) {
            // The first follow-up takes the placeholder's place, and its audience too.
            ("PATCH", ["messages", "@original"], Original::Thinking) | ("POST", [], Original::Thinking) => {
                interaction.original = Original::Message(id.clone());
                self.show(Sight::Everyone, &id, &channel, body)
            }
            ("POST", [], _) if body["flags"].as_u64().is_some_and(|flags| flags & EPHEMERAL != 0) => {
                self.create(Sight::Only(who.0.to_owned()), &channel, body)
            }
            ("POST", [], _) => self.create(Sight::Everyone, &channel, body),
            (_, ["messages", "@original"], Original::Deleted) => Err(Refusal::Ordinary(404, 10008)),
            ("PATCH", ["messages", "@original"], Original::Message(id)) => {
                let id = id.clone();
                self.show(Sight::Replaced, &id, &channel, body)
            }
            ("DELETE", ["messages", "@original"], _) => {
                if let Original::Message(id) = std::mem::replace(&mut interaction.original, Original::Deleted)
                {
                    self.shown.retain(|shown| shown.native["id"] != id);
                    self.posted.remove(&id);
                }
                Ok(Value::Null)
            }
            _ => Err("no such endpoint".to_owned().into()),
        }
    }

    fn as_bot(&mut self, method: &str, path: &[&str], body: Value) -> Result<Value, Refusal> {
        match (method, path) {
            ("POST", ["channels", channel, "messages", id, "threads"])
                if self.posted.get(*id).is_some_and(|at| at == channel) =>
            {
                self.threads.insert((*id).to_owned(), within(&body["name"], 1..=100)?.to_owned());
                Ok(json!({"id": id, "type": 11, "parent_id": channel}))
            }
            // A message's id names a channel only once a thread has been opened under it.
            ("POST", ["channels", channel, "messages"])
                if self.posted.contains_key(*channel) && !self.threads.contains_key(*channel) =>
            {
                Err(Refusal::Ordinary(404, 10003))
            }
            ("POST", ["channels", channel, "messages"]) => {
                body.get("nonce").map(|nonce| within(nonce, 1..=25)).transpose()?;
                // A direct conversation has its person's id, which is far shorter than a channel's.
                let sight =
                    if channel.len() < GUILD.len() { Sight::Only(name_of(channel)) } else { Sight::Everyone };
                self.create(sight, channel, body)
            }
            ("PATCH", ["channels", channel, "messages", id])
                if self.posted.get(*id).is_some_and(|at| at == channel) =>
            {
                self.show(Sight::Replaced, id, channel, body)
            }
            ("POST", ["users", "@me", "channels"]) => {
                Ok(json!({"id": within(&body["recipient_id"], 1..=20)?, "type": 1}))
            }
            ("GET", ["guilds", GUILD, "members", id]) => match name_of(id) {
                name if self.gone.iter().any(|who| who.0 == name) => Err(Refusal::Ordinary(404, 10007)),
                name => Ok(self.member(&name)),
            },
            ("POST", ["applications", APPLICATION, "guilds", GUILD, "commands"]) => {
                for named in body["options"].as_array().into_iter().flatten().chain([&body]) {
                    within(&named["name"], 1..=32).and(within(&named["description"], 1..=100))?;
                }
                self.commands.retain(|command| command["name"] != body["name"]);
                self.commands.push(body);
                Ok(json!({"id": self.next_id()}))
            }
            _ => Err("no such endpoint, or no such message".to_owned().into()),
        }
    }

    /// Only a new message notifies anyone.
    fn create(&mut self, sight: Sight, channel: &str, body: Value) -> Result<Value, Refusal> {
        self.notified.extend(message::notified(&body));
        let id = self.next_id();
        self.show(sight, &id, channel, body)
    }

    fn show(&mut self, sight: Sight, id: &str, channel: &str, body: Value) -> Result<Value, Refusal> {
        if sight == Sight::Everyone {
            self.posted.insert(id.to_owned(), channel.to_owned());
        }
        let mut shown = message::shown(sight, body)?;
        (shown.native["id"], shown.native["channel_id"]) = (id.into(), channel.into());
        self.shown.push_back(shown.clone());
        Ok(shown.native)
    }
}
