//! The Slack app: its manifest, and the least scopes that a configuration needs.

use serde_json::{Value, json};
use url::Url;
use usher_adapters::services::Http;

use usher_core::catalogue::{Command, Target};
use usher_core::config::Config;
use usher_core::request::Surface;

/// Each event, with the scope that delivers it. Answers and steers need no mention under any `intake`.
const EVENTS: &[(&str, &str)] = &[
    ("app_mention", "app_mentions:read"),
    ("message.im", "im:history"),
    ("message.channels", "channels:history"),
    ("message.groups", "groups:history"),
    ("message.mpim", "mpim:history"),
];
const FOR_METHODS: &[&str] = &[
    "chat:write",      // chat.postMessage, chat.postEphemeral, chat.update
    "commands",        // the slash command
    "files:write",     // a long result, as a file
    "im:write",        // conversations.open, to send a file privately
    "reactions:write", // the sign that work has begun
    "users:read",      // users.info, to tell a guest from a member
];

/// From the door's address, with or without `/slack` on it.
pub fn request_url(text: &str) -> Result<Url, String> {
    let base = text.trim().trim_end_matches('/');
    let base = Url::parse(base).ok().filter(|url| url.scheme() == "https" && url.query().is_none());
    let base = base.ok_or("give the door's https address, such as the stack's Url output")?;
    Ok(if base.path().ends_with("/slack") { base } else { Http::under(&base, ["slack"]) })
}

pub fn scopes(config: Option<&Config>) -> Vec<&'static str> {
    let mut scopes: Vec<_> =
        EVENTS.iter().map(|(_, scope)| *scope).chain(FOR_METHODS.iter().copied()).collect();
    if let Some(Config { policy, catalogue, .. }) = config {
        scopes.extend((!policy.groups(Surface::Slack).is_empty()).then_some("usergroups:read"));
        scopes.extend(catalogue.configured().any(uses_email).then_some("users:read.email"));
    }
    scopes.sort_unstable();
    scopes
}

fn uses_email(command: &Command) -> bool {
    let Target::Backend { backend, call } = &command.target else { return false };
    let shown: Vec<_> = command.reply.iter().flat_map(|reply| reply.names().unwrap_or_default()).collect();
    ["requester.email", "approver.email"]
        .iter()
        .any(|name| call.sends(backend, name) || shown.iter().any(|known| known == name))
}

/// How Slack reaches the door.
pub enum Connection {
    RequestUrl(Url),
    Socket,
}

pub fn manifest(connection: &Connection, config: Option<&Config>) -> Value {
    let events: Vec<_> = EVENTS.iter().map(|(event, _)| event).collect();
    let mut manifest = json!({
        "display_information": {"name": "Usher", "description": "Runs the team's operations from chat"},
        "features": {
            "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
            "bot_user": {"display_name": "usher", "always_online": true},
            "slash_commands": [{
                "command": "/usher", "description": "Ask for something, or type a command",
                "usage_hint": "help", "should_escape": true,
            }],
        },
        "oauth_config": {"scopes": {"bot": scopes(config)}},
        "settings": {
            "event_subscriptions": {"bot_events": events},
            "interactivity": {"is_enabled": true},
            "org_deploy_enabled": false, "socket_mode_enabled": false, "token_rotation_enabled": false,
        },
    });
    match connection {
        Connection::Socket => manifest["settings"]["socket_mode_enabled"] = true.into(),
        Connection::RequestUrl(url) => {
            manifest["features"]["slash_commands"][0]["url"] = json!(url);
            manifest["settings"]["event_subscriptions"]["request_url"] = json!(url);
            manifest["settings"]["interactivity"]["request_url"] = json!(url);
        }
    }
    manifest
}
