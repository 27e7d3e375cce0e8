//! Slack's Socket Mode: events arrive over a connection that the door opens, so it needs no address.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use reqwest::{Method, StatusCode, Upgraded, header};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use url::Url;
use usher_adapters::chat::slack::{self, Api};
use usher_adapters::ingest::Gateway;
use usher_adapters::services::{Http, cause_of};
use usher_core::common::limits::MAX_BODY_BYTES;

use super::Runner;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const TIME_TO_CONNECT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Slack rations new connections, so after this many in a row that it soon ended, the pauses grow.
const BRIEF_CONNECTIONS: u32 = 10;
const BRIEF: Duration = Duration::from_secs(5);
const PING_EVERY: Duration = Duration::from_secs(5);
/// A network can drop a connection without telling either end.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
/// Slack goes on using a connection for about ten seconds after its warning.
const OVERLAP: Duration = Duration::from_secs(15);
const STORING_AT_ONCE: usize = 256;

type Socket = WebSocketStream<Upgraded>;

/// What a connection is made from. A reload may change either part.
#[derive(PartialEq)]
struct App {
    open_url: Url,
    token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    r#type: String,
    envelope_id: Option<String>,
    payload: Value,
    reason: String,
}

/// Keeps a connection open whenever `[slack]` has an `app_token`.
pub async fn stay_connected(runner: Arc<Runner>) {
    let (mut connections, mut pause, mut brief_ones) = (JoinSet::new(), Duration::ZERO, 0);
    loop {
        while connections.try_join_next().is_some() {}
        let Some(app) = configured(&runner).await else {
            sleep(LOOK_EVERY).await;
            continue;
        };
        let began = Instant::now();
        let connecting = timeout(TIME_TO_CONNECT, connect(&runner.door().services.http, &app)).await;
        let longest_pause = match connecting.unwrap_or_else(|_| Err(anyhow!("no answer came in time"))) {
            Ok(socket) => {
                let (replace_me, mut wants_replacing) = mpsc::channel(1);
                connections.spawn(hold(socket, runner.gateway(), replace_me));
                while timeout(LOOK_EVERY, wants_replacing.recv()).await.is_err()
                    && configured(&runner).await.as_ref() == Some(&app)
                {}
                brief_ones = if began.elapsed() < BRIEF { brief_ones + 1 } else { 0 };
                // Events may be missed until the next one is open, so the usual pause is only against spinning.
                let usual = FIRST_PAUSE.saturating_sub(began.elapsed());
                if brief_ones > BRIEF_CONNECTIONS { LONGEST_PAUSE } else { usual }
            }
            Err(error) => {
                tracing::error!(cause = format!("{error:#}"), "Socket Mode could not connect");
                LONGEST_PAUSE
            }
        };
        pause = (2 * pause).max(FIRST_PAUSE).min(longest_pause);
        sleep(pause).await;
    }
}

async fn configured(runner: &Runner) -> Option<App> {
    let door = runner.door();
    let table = door.config.slack.as_ref()?;
    let token = door.services.secrets.find(table.app_token.as_ref()?.as_str()).await.ok()?;
    Some(App {
        open_url: Api::new(table, &door.services).url_of("apps.connections.open"),
        token: token.map(|token| token.expose_secret().to_owned()).unwrap_or_default(),
    })
}

/// The HTTP client makes the handshake, so a proxy and the system's certificates apply as to any call.
async fn connect(http: &Http, app: &App) -> Result<Socket> {
    ensure!(!app.token.is_empty(), "the secret that `app_token` names is not set");
    let failed = |error| anyhow!(cause_of(error));
    let opened =
        http.post(app.open_url.clone()).bearer_auth(&app.token).body("").send().await.map_err(failed)?;
    let opened: Value = opened.json().await.map_err(failed)?;
    let Some(mut url) = opened["url"].as_str().and_then(|url| Url::parse(url).ok()) else {
        bail!("Slack answers {}", opened["error"]);
    };
    // Nothing on a socket is signed, so it is never less secure than the API.
    let scheme = if url.scheme() == "ws" { app.open_url.scheme() } else { "https" };
    url.set_scheme(scheme).ok().context("Slack's answer holds no socket's address")?;

    let key = generate_key();
    let request = http
        .request(Method::GET, url)
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(failed)?;
    let (status, accept) = (response.status(), response.headers().get(header::SEC_WEBSOCKET_ACCEPT));
    ensure!(
        status == StatusCode::SWITCHING_PROTOCOLS
            && accept.is_some_and(|accept| *accept == derive_accept_key(key.as_bytes())),
        "the socket was refused with HTTP {status}"
    );
    let limits = WebSocketConfig::default().max_message_size(Some(2 * MAX_BODY_BYTES));
    Ok(Socket::from_raw_socket(response.upgrade().await.map_err(failed)?, Role::Client, Some(limits)).await)
}

/// Takes envelopes until the connection ends, or for a while after another has replaced it.
async fn hold(socket: Socket, gateway: Gateway, replace_me: mpsc::Sender<()>) {
    let replaced = async {
        replace_me.closed().await;
        sleep(OVERLAP).await;
    };
    tokio::select! {
        Err(error) = take_envelopes(socket, &gateway, &replace_me) => {
            tracing::info!(cause = %error, "a Socket Mode connection ended");
        }
        () = replaced => {}
    }
}

async fn take_envelopes(
    mut socket: Socket,
    gateway: &Gateway,
    replace_me: &mpsc::Sender<()>,
) -> Result<std::convert::Infallible> {
    let (mut storing, mut last_heard) = (FuturesUnordered::new(), Instant::now());
    let mut pings = tokio::time::interval_at(last_heard + PING_EVERY, PING_EVERY);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let outgoing = tokio::select! {
            frame = socket.next(), if storing.len() < STORING_AT_ONCE => {
                last_heard = Instant::now();
                let Message::Text(text) = frame.context("Slack closed it")?? else { continue };
                let envelope: Envelope = serde_json::from_str(&text).unwrap_or_default();
                match envelope.r#type.as_str() {
                    "hello" => tracing::info!("Socket Mode is connected"),
                    "disconnect" => {
                        tracing::info!(reason = envelope.reason, "Slack is ending a Socket Mode connection");
                        let _ = replace_me.try_send(());
                    }
                    _ => storing.push(store(gateway, envelope)),
                }
                continue;
            }
            Some(stored) = storing.next() => match stored {
                Some(id) => Message::text(json!({"envelope_id": id}).to_string()),
                None => continue,
            },
            _ = pings.tick() => {
                ensure!(last_heard.elapsed() < LONGEST_SILENCE, "it went silent");
                Message::Ping(Default::default())
            }
        };
        timeout(LONGEST_SILENCE, socket.send(outgoing)).await.context("it stopped taking frames")??;
    }
}

/// The id to acknowledge. An envelope that could not be stored gets none, so that Slack sends it
/// again or tells the person. One that cannot be read would be no better the next time.
async fn store(gateway: &Gateway, envelope: Envelope) -> Option<String> {
    let id = envelope.envelope_id?;
    match slack::receive_payload(gateway, &envelope.r#type, envelope.payload).await {
        Ok(()) => Some(id),
        Err(problem) if problem.status.is_server_error() => None,
        Err(problem) => {
            tracing::warn!(%problem, "an envelope was left unread");
            Some(id)
        }
    }
}
