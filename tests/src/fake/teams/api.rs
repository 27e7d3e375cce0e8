//! The endpoints that the door calls: the keys, the login, the connector and Graph.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    APP, CHANNEL, CLIENT_SECRET, FakeTeams, GROUP_CHAT, OTHER_TENANT, TENANT, Tenant, card, id_of, name_of,
    token,
};
use crate::Sight;

const CONNECTOR: &str = "https://api.botframework.com/.default";
const GRAPH: &str = "https://graph.microsoft.com/.default";
const TOKEN_SECONDS: u64 = 3599;

enum Refusal {
    /// Something that a correct door may meet.
    Ordinary(u16),
    Breach(String),
}

impl<T: Into<String>> From<T> for Refusal {
    fn from(breach: T) -> Self {
        Self::Breach(breach.into())
    }
}

struct Call<'a> {
    url: &'a str,
    method: &'a str,
    is_targeted: bool,
    token: &'a str,
    body: &'a [u8],
    now: Timestamp,
}

pub fn router(teams: FakeTeams) -> Router {
    Router::new().route("/{*path}", any(answer)).with_state(teams)
}

async fn answer(
    State(teams): State<FakeTeams>,
    method: Method,
    Path(path): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let token = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let call = Call {
        url: &teams.url,
        method: method.as_str(),
        is_targeted: query.as_deref() == Some("isTargetedActivity=true"),
        token: token.unwrap_or_default(),
        body: &body,
        now: teams.clock.now(),
    };
    let status = match teams.tenant().take(&call, &path.split('/').collect::<Vec<_>>()) {
        Ok(answer) => return Json(answer).into_response(),
        Err(Refusal::Ordinary(status)) => StatusCode::from_u16(status).unwrap(),
        Err(Refusal::Breach(breach)) => {
            teams.breaches.note(format!("Teams would refuse {method} {path}: {breach}"));
            StatusCode::BAD_REQUEST
        }
    };
    let body = match path.ends_with("/token") {
        true => json!({"error": "invalid_client", "error_codes": [7000215]}),
        false => {
            json!({"error": {"code": status.canonical_reason().unwrap().replace(' ', ""), "message": ""}})
        }
    };
    (status, [("retry-after", "2")], Json(body)).into_response()
}

impl Tenant {
    /// Notes the call, and fails it if a test said so or its token is not one for `scope`.
    fn admit(&mut self, line: &'static str, call: &Call, scope: Option<&str>) -> Result<(), Refusal> {
        self.calls.push(line);
        if let Some(at) = self.failures.iter().position(|(start, _)| line.starts_with(start)) {
            return Err(Refusal::Ordinary(self.failures.remove(at).1));
        }
        match (scope, self.tokens.get(call.token)) {
            (None, _) if call.token.is_empty() => Ok(()),
            (Some(scope), Some((granted, until))) if scope == granted && call.now < *until => Ok(()),
            (Some(_), None) => Err(Refusal::Ordinary(401)),
            _ => Err("the token has expired, or is for another service".into()),
        }
    }

    fn take(&mut self, call: &Call, path: &[&str]) -> Result<Value, Refusal> {
        let body: Value = serde_json::from_slice(call.body).unwrap_or_default();
        match (call.method, path) {
            ("GET", ["metadata"]) => {
                self.admit("metadata", call, None)?;
                Ok(
                    json!({"issuer": "https://api.botframework.com", "jwks_uri": format!("{}/keys", call.url)}),
                )
            }
            ("GET", ["keys"]) => {
                self.admit("keys", call, None)?;
                Ok(token::published(self.key_id, &self.endorsements))
            }
            ("POST", [TENANT, "oauth2", "v2.0", "token"]) => self.grant(call),
            ("GET", ["graph", "v1.0", "users"]) => {
                self.admit("users", call, Some(GRAPH))?;
                Ok(json!({"value": [{"id": id_of("ana")}]}))
            }
            ("POST", ["graph", "v1.0", "users", id, "checkMemberGroups"]) => {
                self.admit("groups", call, Some(GRAPH))?;
                let asked =
                    body["groupIds"].as_array().filter(|ids| ids.len() <= 20).ok_or("over 20 groups")?;
                let own =
                    self.groups.iter().filter(|(_, members)| members.iter().any(|who| id_of(who.0) == *id));
                let own = own.map(|(group, _)| json!(id_of(group))).filter(|group| asked.contains(group));
                Ok(json!({"value": own.collect::<Value>()}))
            }
            (_, ["emea" | "teams", "v3", "conversations", rest @ ..]) => self.connector(call, rest, body),
            _ => Err("no such endpoint".into()),
        }
    }

    fn grant(&mut self, call: &Call) -> Result<Value, Refusal> {
        self.admit("token", call, None)?;
        let form: HashMap<String, String> = serde_urlencoded::from_bytes(call.body).map_err(|_| "no form")?;
        let field = |name| form.get(name).map_or("", String::as_str);
        if field("grant_type") != "client_credentials" || ![CONNECTOR, GRAPH].contains(&field("scope")) {
            return Err("the grant or the scope is wrong".into());
        }
        if (field("client_id"), field("client_secret")) != (APP, CLIENT_SECRET) {
            return Err(Refusal::Ordinary(401));
        }
        let token = format!("access-{}", self.next_id());
        self.tokens
            .insert(token.clone(), (field("scope").into(), call.now + Duration::from_secs(TOKEN_SECONDS)));
        Ok(json!({"token_type": "Bearer", "expires_in": TOKEN_SECONDS, "access_token": token}))
    }

    fn connector(&mut self, call: &Call, path: &[&str], body: Value) -> Result<Value, Refusal> {
        let line = match (call.method, path) {
            ("POST", []) => "open",
            ("GET", [_, "members", _]) => "member",
            ("POST", [_, "activities"]) if body["type"] == "typing" => "typing",
            ("POST", [_, "activities"]) if call.is_targeted => "targeted",
            ("POST", [_, "activities"]) => "post",
            ("PUT", [_, "activities", _]) => "update",
            _ => return Err("no such endpoint".into()),
        };
        self.admit(line, call, Some(CONNECTOR))?;
        let Some(conversation) = path.first() else {
            let name =
                body["members"][0]["id"].as_str().and_then(name_of).filter(|_| body["tenantId"] == TENANT);
            return Ok(json!({"id": format!("a:{}", name.ok_or("no member, or no tenant")?)}));
        };
        let personal = conversation.strip_prefix("a:");
        if personal.is_none() && ![CHANNEL, GROUP_CHAT].contains(&conversation.split(';').next().unwrap()) {
            return Err(Refusal::Ordinary(404));
        }
        let recipient =
            body["recipient"]["id"].as_str().and_then(|id| id.strip_prefix("29:")).map(str::to_owned);
        if (line == "targeted") != recipient.is_some() || (call.is_targeted && personal.is_some()) {
            return Err("only a new targeted message, in a group, has a recipient".into());
        }
        match line {
            "member" => self.member(path[2]),
            "typing" => Ok(json!({})),
            "update" => match self.posted.get(path[2]).cloned() {
                Some((within, target)) if target.is_some() == call.is_targeted => {
                    let is_root = within == format!("{conversation};messageid={}", path[2]);
                    (within == *conversation || is_root).then_some(()).ok_or(Refusal::Ordinary(404))?;
                    self.show(Sight::Replaced, path[2], &within, body)
                }
                _ => Err(Refusal::Ordinary(404)),
            },
            _ => {
                let id = self.next_id();
                let within = match *conversation {
                    CHANNEL => format!("{CHANNEL};messageid={}", self.thread.insert(id.clone())),
                    other => other.to_owned(),
                };
                self.notified.extend(card::notified(&body));
                self.posted.insert(id.clone(), (within.clone(), recipient.clone()));
                let sight = recipient.or(personal.map(str::to_owned)).map_or(Sight::Everyone, Sight::Only);
                self.show(sight, &id, &within, body)
            }
        }
    }

    fn member(&self, id: &str) -> Result<Value, Refusal> {
        let name = name_of(id).filter(|name| !self.gone.iter().any(|who| who.0 == name));
        let name = name.ok_or(Refusal::Ordinary(404))?;
        let home = if self.external.iter().any(|who| who.0 == name) { OTHER_TENANT } else { TENANT };
        Ok(json!({
            "id": format!("29:{name}"), "name": name, "aadObjectId": id, "tenantId": home,
            "email": format!("{name}@example.org"), "userPrincipalName": format!("{name}@example.org"),
            "userRole": if name == "guest" { "guest" } else { "user" },
        }))
    }

    fn show(&mut self, sight: Sight, id: &str, conversation: &str, body: Value) -> Result<Value, Refusal> {
        let (mut shown, files) = card::shown(sight, body)?;
        (shown.native["id"], shown.native["conversation"]) = (id.into(), conversation.into());
        self.shown.push_back(shown);
        self.files.extend(files);
        Ok(json!({"id": id}))
    }
}
