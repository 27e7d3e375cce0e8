//! Gets a reply to its audience by the first way that Slack accepts.

use serde_json::{Value, json};
use usher_core::common::ids::MessageId;
use usher_core::reply;
use usher_core::reply::{File, Reply};
use usher_core::request::Origin;

use super::{Api, blocks};
use crate::chat::{Audience, ChatError, Delivery};

enum Way<'a> {
    Post,
    Ephemeral,
    /// To the person's direct conversation with the door, which needs no channel.
    Direct,
    Update(&'a MessageId),
    Respond {
        url: &'a str,
        kind: &'static str,
    },
    Replace {
        url: &'a str,
    },
}

/// No later way is seen by more people than an earlier one.
fn ways<'a>(origin: &'a Origin, audience: &'a Audience) -> Vec<Way<'a>> {
    let url = origin.handle.as_ref().map(|handle| handle.0.as_str());
    let respond = |kind| url.map(|url| Way::Respond { url, kind });
    let is_direct = super::is_direct(origin.place.channel.as_str());
    let alone = if is_direct { Way::Post } else { Way::Ephemeral };
    let ways = match audience {
        Audience::Everyone if origin.message.is_none() && origin.place.thread.is_none() => {
            vec![respond("in_channel"), Some(Way::Post), Some(Way::Direct)]
        }
        Audience::Everyone => vec![Some(Way::Post), Some(Way::Direct)],
        // Slack drops an ephemeral message for someone who is away, and this one answers nothing that they just did.
        Audience::Alone if !is_direct && url.is_none() && origin.message.is_none() => {
            vec![Some(Way::Direct), Some(Way::Ephemeral)]
        }
        Audience::Alone => vec![respond("ephemeral"), Some(alone), Some(Way::Direct)],
        Audience::Clicked => {
            let anew = if origin.place.private { alone } else { Way::Post };
            vec![
                url.map(|url| Way::Replace { url }),
                origin.message.as_ref().map(Way::Update),
                Some(anew),
                Some(Way::Direct),
            ]
        }
        Audience::Edit(message) => vec![Some(Way::Update(message))],
    };
    ways.into_iter().flatten().collect()
}

pub async fn deliver(
    api: &Api,
    origin: &Origin,
    delivery: &Delivery,
) -> Result<Option<MessageId>, ChatError> {
    let posted = post(api, origin, delivery).await?;
    if let Some(file) = &delivery.reply.file
        && let Err(error) = upload(api, origin, delivery, file).await
    {
        let audience = if is_private(origin, delivery) { Audience::Alone } else { Audience::Everyone };
        post(
            api,
            origin,
            &Delivery {
                to: delivery.to.clone(),
                audience,
                reply: delivery.reply.sparklines().then(reply::file_not_sent(&error.to_string())),
            },
        )
        .await?;
    }
    Ok(posted)
}

fn is_private(origin: &Origin, delivery: &Delivery) -> bool {
    origin.place.private || delivery.audience == Audience::Alone
}

async fn post(api: &Api, origin: &Origin, delivery: &Delivery) -> Result<Option<MessageId>, ChatError> {
    let mut message = blocks::message(&delivery.reply, &origin.place);
    let mut result = Err(ChatError::Lasting("there is no way to answer".into()));
    // Slack would take a trigger's or a client's name for that of a channel.
    let is_open = |way: &Way| !(matches!(way, Way::Direct) && delivery.to.is_program());
    for way in ways(origin, &delivery.audience).into_iter().filter(is_open) {
        result = send(api, origin, delivery, &way, message.clone()).await;
        if is_about_blocks(&result, &delivery.reply) {
            message["blocks"] = json!([]);
            result = send(api, origin, delivery, &way, message.clone()).await;
        }
        if !matches!(result, Err(ChatError::Lasting(_))) {
            break;
        }
    }
    result
}

/// Slack does not publish its limit on a message's blocks. Past it, the plain text still gets through.
fn is_about_blocks<T>(result: &Result<T, ChatError>, reply: &Reply) -> bool {
    reply.buttons.is_none() && matches!(result, Err(ChatError::Lasting(error)) if error.contains("blocks"))
}

async fn send(
    api: &Api,
    origin: &Origin,
    delivery: &Delivery,
    way: &Way<'_>,
    message: Value,
) -> Result<Option<MessageId>, ChatError> {
    let (channel, thread, user) = (&origin.place.channel, &origin.place.thread, delivery.to.native());
    // Slack shows an ephemeral message in a thread only once that thread has a visible reply.
    let open_thread = thread
        .as_ref()
        .filter(|thread| origin.message.as_ref().is_some_and(|message| message.as_str() != thread.as_str()));
    let with = |fields: Value| {
        let all = [&message, &fields].into_iter().filter_map(Value::as_object).flatten();
        all.filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect::<Value>()
    };
    Ok(match way {
        Way::Post => {
            api.post("chat.postMessage", &with(json!({"channel": channel, "thread_ts": thread}))).await?["ts"]
                .as_str()
                .map(MessageId::new)
        }
        Way::Ephemeral => api
            .post(
                "chat.postEphemeral",
                &with(json!({"channel": channel, "thread_ts": open_thread, "user": user})),
            )
            .await
            .and(Ok(None))?,
        Way::Direct => {
            let mut direct = with(json!({"channel": user}));
            if let Some(instead) = delivery.reply.elsewhere() {
                direct = blocks::message(&instead, &origin.place);
                direct["channel"] = user.into();
            }
            api.post("chat.postMessage", &direct).await.and(Ok(None))?
        }
        Way::Update(ts) => api
            .post("chat.update", &with(json!({"channel": channel, "ts": ts})))
            .await
            .and(Ok(Some((*ts).clone())))?,
        Way::Replace { url } => api
            .respond(url, &with(json!({"replace_original": true})))
            .await
            .and(Ok(origin.message.clone()))?,
        Way::Respond { url, kind } => api
            .respond(
                url,
                &with(json!({"response_type": kind, "replace_original": false, "thread_ts": open_thread})),
            )
            .await
            .and(Ok(None))?,
    })
}

/// A file cannot be ephemeral, so a private one goes to the direct conversation.
async fn upload(api: &Api, origin: &Origin, delivery: &Delivery, file: &File) -> Result<(), ChatError> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (channel, thread) = match is_private(origin, delivery) {
        true => (
            text(
                &api.post("conversations.open", &json!({"users": delivery.to.native()})).await?["channel"]["id"],
            ),
            None,
        ),
        false => (origin.place.channel.to_string(), origin.place.thread.as_ref()),
    };
    let slot = api
        .post_form(
            "files.getUploadURLExternal",
            &[("filename", &file.name), ("length", &file.as_bytes().len().to_string())],
        )
        .await?;
    api.upload(&text(&slot["upload_url"]), file.as_bytes().to_vec()).await?;
    let files = json!([{"id": slot["file_id"], "title": file.name}]).to_string();
    let mut form = vec![("files", files.as_str()), ("channel_id", &channel)];
    form.extend(thread.map(|thread| ("thread_ts", thread.as_str())));
    api.post_form("files.completeUploadExternal", &form).await.map(drop)
}
