//! Socket Mode: `apps.connections.open`, and the sockets that it hands out.
//!
//! `tests/outside/socket_mode.py` runs Slack's own SDK against this.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Body;
use axum::http::{HeaderMap, Request};
use axum::routing::post;
use axum::{Json, Router};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{self, ErrorResponse};
use usher_adapters::services::random_token;

use crate::fake::Breaches;

pub const APP_TOKEN: &str = "xapp-1-app-token-of-the-tests";
const MAX_SOCKETS: usize = 10;

#[derive(Default)]
pub struct Sockets {
    /// The one that `apps.connections.open` takes.
    pub token: String,
    /// How many sockets there have been.
    pub opened: usize,
    pub acknowledged: HashSet<String>,
    sent: HashSet<String>,
    /// Each opens one socket.
    tickets: HashSet<String>,
    /// Oldest first.
    open: Vec<mpsc::UnboundedSender<Value>>,
}

impl Sockets {
    pub fn count_open(&mut self) -> usize {
        self.open.retain(|socket| !socket.is_closed());
        self.open.len()
    }
}

#[derive(Clone)]
pub struct FakeSocketMode {
    address: String,
    sockets: Arc<Mutex<Sockets>>,
    breaches: Breaches,
}

impl FakeSocketMode {
    pub async fn start(breaches: Breaches) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let sockets = Arc::new(Mutex::new(Sockets { token: APP_TOKEN.into(), ..Sockets::default() }));
        let fake = Self { address: listener.local_addr().unwrap().to_string(), sockets, breaches };
        let accepting = fake.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(accepting.clone().hold(stream));
            }
        });
        fake
    }

    pub fn sockets(&self) -> MutexGuard<'_, Sockets> {
        self.sockets.lock().unwrap()
    }

    /// To merge with the rest of Slack's API.
    pub fn router(&self) -> Router {
        let fake = self.clone();
        let open = async move |headers: HeaderMap| {
            let (mut sockets, ticket) = (fake.sockets(), random_token());
            Json(match headers.get("authorization").and_then(|given| given.to_str().ok()) {
                None => json!({"ok": false, "error": "not_authed"}),
                Some(given) if given != format!("Bearer {}", sockets.token) => {
                    json!({"ok": false, "error": "invalid_auth"})
                }
                Some(_) => {
                    sockets.tickets.insert(ticket.clone());
                    json!({"ok": true, "url": format!("ws://{}/link/?ticket={ticket}&app_id=A0USHER", fake.address)})
                }
            })
        };
        Router::new().route("/api/apps.connections.open", post(open))
    }

    async fn hold(self, stream: TcpStream) {
        let (outbox, mut outgoing) = mpsc::unbounded_channel();
        let check_ticket = |request: &server::Request, response| {
            let ticket = request.uri().query().and_then(|query| query.split(['=', '&']).nth(1));
            let mut sockets = self.sockets();
            if !sockets.tickets.remove(ticket.unwrap_or_default()) || sockets.count_open() >= MAX_SOCKETS {
                self.breaches.note("Slack would refuse this socket");
                let mut refusal = ErrorResponse::new(None);
                *refusal.status_mut() = axum::http::StatusCode::UNAUTHORIZED;
                return Err(refusal);
            }
            let (count, app) = (sockets.open.len() + 1, json!({"app_id": "A0USHER"}));
            outbox.send(json!({"type": "hello", "num_connections": count, "connection_info": app})).unwrap();
            sockets.open.push(outbox);
            sockets.opened += 1;
            Ok(response)
        };
        let Ok(mut socket) = tokio_tungstenite::accept_hdr_async(stream, check_ticket).await else { return };
        loop {
            tokio::select! {
                frame = outgoing.recv() => {
                    // The connection just ends, as it does when a network drops it.
                    let Some(frame) = frame else { return };
                    let _ = socket.send(Message::text(frame.to_string())).await;
                }
                frame = socket.next() => match frame {
                    Some(Ok(Message::Text(text))) => self.note_acknowledgement(&text),
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => return,
                },
            }
        }
    }

    fn note_acknowledgement(&self, text: &str) {
        let (frame, mut sockets) = (serde_json::from_str::<Value>(text).unwrap_or_default(), self.sockets());
        match frame["envelope_id"].as_str().filter(|id| sockets.sent.contains(*id)) {
            Some(id) => drop(sockets.acknowledged.insert(id.to_owned())),
            None => self.breaches.note(format!("this acknowledges no envelope: {text}")),
        }
    }

    /// Sends a frame on the oldest socket that is open.
    pub fn send_frame(&self, frame: Value) {
        let sockets = self.sockets();
        assert!(sockets.open.iter().any(|socket| socket.send(frame.clone()).is_ok()), "no socket is open");
    }

    /// Sends in an envelope what this request would have posted, and returns the envelope's id.
    pub async fn send(&self, request: Request<Body>) -> String {
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
        let form: Value =
            serde_urlencoded::from_bytes::<Vec<(String, String)>>(&body).unwrap().into_iter().collect();
        let mut envelope = match (serde_json::from_slice::<Value>(&body), form["payload"].as_str()) {
            (Ok(event), _) => {
                json!({"type": "events_api", "payload": event, "retry_attempt": 0, "retry_reason": ""})
            }
            (_, Some(click)) => {
                json!({"type": "interactive", "payload": serde_json::from_str::<Value>(click).unwrap()})
            }
            (_, None) => json!({"type": "slash_commands", "payload": form}),
        };
        let id = random_token();
        envelope["accepts_response_payload"] = (envelope["type"] == "slash_commands").into();
        envelope["envelope_id"] = id.as_str().into();
        self.sockets().sent.insert(id.clone());
        self.send_frame(envelope);
        id
    }

    pub fn warn_of_refresh(&self) {
        self.send_frame(
            json!({"type": "disconnect", "reason": "warning", "debug_info": {"host": "applink-1"}}),
        );
    }

    pub fn drop_oldest(&self) {
        let mut sockets = self.sockets();
        assert!(sockets.count_open() > 0, "no socket is open");
        sockets.open.remove(0);
    }
}
