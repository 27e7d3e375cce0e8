//! Gets a reply to its audience by the first way that Discord accepts.
//!
//! A slash command is deferred in public, before anyone knows who may see its answer. That leaves a
//! "thinking" placeholder, whose audience cannot change. A button is deferred without one.

use reqwest::{Method, StatusCode};
use serde_json::Value;
use usher_core::common::digest::short_digest;
use usher_core::common::ids::MessageId;
use usher_core::common::text::clip;
use usher_core::reply;
use usher_core::reply::{Part, Reply};
use usher_core::request::{Handle, Origin};

use super::api::{Api, Failure};
use super::layout::Layout;
use crate::chat::{Audience, ChatError, Delivery};

const ORIGINAL: &[&str] = &["messages", "@original"];
const THREAD_NAME_CHARS: usize = 100;
const UNKNOWN_CHANNEL: u64 = 10003;
const DIRECT_MESSAGES_CLOSED: u64 = 50007;
const MISSING_PERMISSIONS: u64 = 50013;

#[derive(Clone, Copy)]
enum Way<'a> {
    /// In place of the placeholder, or of the message whose button was clicked.
    Original(&'a Handle),
    FollowUp(&'a Handle),
    Ephemeral(&'a Handle),
    // These need no interaction, so they outlive its token.
    Update(&'a MessageId),
    Post,
    Direct,
}

/// No later way is seen by more people than an earlier one.
fn ways<'a>(origin: &'a Origin, audience: &'a Audience, layout: &Layout) -> Vec<Way<'a>> {
    let token = origin.handle.as_ref();
    let ways = match audience {
        Audience::Everyone => {
            // An edit notifies nobody, so approvers need a new message.
            let takes_placeholder = placeholder(origin).is_some() && !layout.notifies;
            let first = token.map(if takes_placeholder { Way::Original } else { Way::FollowUp });
            vec![first, Some(Way::Post), Some(Way::Direct)]
        }
        Audience::Alone => vec![token.map(Way::Ephemeral), Some(Way::Direct)],
        Audience::Clicked => {
            let update = origin.message.as_ref().map(Way::Update);
            vec![token.map(Way::Original), update, Some(Way::Post), Some(Way::Direct)]
        }
        Audience::Edit(message) => vec![Some(Way::Update(message))],
    };
    ways.into_iter().flatten().collect()
}

/// The token of an interaction that has left a placeholder.
fn placeholder(origin: &Origin) -> Option<&Handle> {
    origin.handle.as_ref().filter(|_| origin.message.is_none())
}

pub async fn deliver(
    api: &Api,
    origin: &Origin,
    delivery: &Delivery,
) -> Result<Option<MessageId>, ChatError> {
    let layout = Layout::of(&delivery.reply);
    let mut result = Ok(None);
    let is_open = |way: &Way| !(matches!(way, Way::Direct) && delivery.to.is_program());
    for way in ways(origin, &delivery.audience, &layout).into_iter().filter(is_open) {
        result = send(api, origin, delivery, way, &layout).await;
        if let Some(failure) = result.as_ref().err().filter(|failure| is_about_files(failure, &layout)) {
            let reply = Reply { file: None, ..delivery.reply.clone() }
                .then(reply::file_not_sent(&failure.to_string()));
            result = send(api, origin, delivery, way, &Layout::of(&reply).without_files()).await;
        }
        match (&result, way) {
            (Err(Failure::Passing(_)), _) | (Ok(_), Way::Original(_)) => return Ok(result?),
            (Ok(_), _) => break,
            (Err(Failure::Refused { .. }), _) => {}
        }
    }
    if delivery.audience == Audience::Alone
        && matches!(result, Err(Failure::Refused { code: DIRECT_MESSAGES_CLOSED, .. }))
    {
        let notice = Layout::of(&reply::unreachable(&delivery.to));
        let _ = send(api, origin, delivery, Way::Post, &notice).await;
    }
    if let Some(token) = placeholder(origin)
        && let Err(error) = api.as_interaction(Method::DELETE, token, ORIGINAL, None).await
    {
        tracing::warn!(%error, "a placeholder could not be removed");
    }
    Ok(result?)
}

fn is_about_files(failure: &Failure, layout: &Layout) -> bool {
    let could_be =
        [StatusCode::PAYLOAD_TOO_LARGE, StatusCode::BAD_REQUEST].map(|status| failure.has_status(status));
    !layout.files.is_empty()
        && (could_be.contains(&true) || matches!(failure, Failure::Refused { code: MISSING_PERMISSIONS, .. }))
}

async fn send(
    api: &Api,
    origin: &Origin,
    delivery: &Delivery,
    way: Way<'_>,
    layout: &Layout,
) -> Result<Option<MessageId>, Failure> {
    // To Discord a thread is a channel.
    let channel =
        origin.place.thread.as_ref().map_or(origin.place.channel.as_str(), |thread| thread.as_str());
    let sent = match way {
        Way::Original(token) => {
            api.as_interaction(Method::PATCH, token, ORIGINAL, Some(&layout.payload())).await?
        }
        Way::FollowUp(token) | Way::Ephemeral(token) => {
            // While the placeholder is thinking, a follow-up becomes it, and is public whatever its flags say.
            if placeholder(origin).is_some() {
                let blank = Reply { parts: vec![Part::Text(vec!["…".into()])], ..Reply::default() };
                api.as_interaction(Method::PATCH, token, ORIGINAL, Some(&Layout::of(&blank).payload()))
                    .await?;
            }
            let payload =
                if matches!(way, Way::Ephemeral(_)) { layout.ephemeral() } else { layout.payload() };
            api.as_interaction(Method::POST, token, &[], Some(&payload)).await?
        }
        Way::Update(message) => {
            // A thread has the id of its first message, which itself stays in the parent channel.
            let channel = if message.as_str() == channel { origin.place.channel.as_str() } else { channel };
            let path = ["channels", channel, "messages", message.as_str()];
            api.as_bot(Method::PATCH, &path, Some(&layout.payload())).await?
        }
        Way::Post if delivery.to.is_trigger() => {
            post_for_trigger(api, origin, &delivery.reply, layout).await?
        }
        Way::Post => create(api, origin, channel, layout).await?,
        Way::Direct => {
            let recipient = serde_json::json!({"recipient_id": delivery.to.native()});
            let direct =
                api.as_bot(Method::POST, &["users", "@me", "channels"], Some(&recipient.into())).await?;
            let instead = delivery.reply.elsewhere().map(|reply| Layout::of(&reply));
            create(api, origin, direct["id"].as_str().unwrap_or_default(), instead.as_ref().unwrap_or(layout))
                .await?
        }
    };
    let is_editable = !matches!(way, Way::Ephemeral(_) | Way::Direct);
    Ok(sent["id"].as_str().filter(|_| is_editable).map(MessageId::new))
}

/// An alert's first message gets a thread. Where the bot may not open one, the rest follows in the channel.
async fn post_for_trigger(
    api: &Api,
    origin: &Origin,
    reply: &Reply,
    layout: &Layout,
) -> Result<Value, Failure> {
    let channel = origin.place.channel.as_str();
    if let Some(thread) = &origin.place.thread {
        return match create(api, origin, thread.as_str(), layout).await {
            Err(Failure::Refused { code: UNKNOWN_CHANNEL, .. }) => create(api, origin, channel, layout).await,
            sent => sent,
        };
    }
    let sent = create(api, origin, channel, layout).await?;
    let text = reply.to_string();
    let heading = text.lines().next().unwrap_or_default();
    // The name outlasts the "Firing:" that the heading starts with.
    let name = clip(heading.split_once(": ").map_or(heading, |(_, name)| name), THREAD_NAME_CHARS);
    let path = ["channels", channel, "messages", sent["id"].as_str().unwrap_or_default(), "threads"];
    if let Err(error) = api.as_bot(Method::POST, &path, Some(&serde_json::json!({"name": name}).into())).await
    {
        tracing::warn!(%error, "an alert's thread could not be opened");
    }
    Ok(sent)
}

/// The nonce makes a retry harmless. Without an interaction, two equal replies could not be told from a retry.
async fn create(api: &Api, origin: &Origin, channel: &str, layout: &Layout) -> Result<Value, Failure> {
    let mut payload = layout.payload();
    if let Some(Handle(token)) = &origin.handle {
        payload.json["nonce"] = short_digest(&[token, channel, &layout.message.to_string()], 24).into();
        payload.json["enforce_nonce"] = true.into();
    }
    api.as_bot(Method::POST, &["channels", channel, "messages"], Some(&payload)).await
}
