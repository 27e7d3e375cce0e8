//! The services around a door under measurement. All but a slowed model answer at once.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::routing::any;
use axum::{Json, Router};
use serde_json::json;
use tokio::sync::{Mutex, Notify, mpsc};
use usher_adapters::services::Clock;
use usher_tests::fake::slack::FakeSlack;
use usher_tests::fake::teams::FakeTeams;
use usher_tests::fake::{Breaches, model, serve};
use usher_tests::{Platform, Setup, Shown};

use crate::inputs::{USUAL_COMMANDS, commands};

pub const RESULT: &str = "v1.2.3";
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Outside {
    pub url: String,
    /// The chat platforms, the model and the backend on one address.
    pub router: Router,
    pub slack: FakeSlack,
    pub teams: FakeTeams,
    discord_messages: Mutex<mpsc::UnboundedReceiver<String>>,
    chat_was_called: Arc<Notify>,
    model_calls: Arc<AtomicUsize>,
}

impl Outside {
    pub async fn start(model_takes: Duration) -> Self {
        let (chat_was_called, model_calls) = (Arc::<Notify>::default(), Arc::<AtomicUsize>::default());
        let (called, calls) = (chat_was_called.clone(), model_calls.clone());
        let notifying = from_fn(move |request: Request, next: Next| {
            let called = called.clone();
            async move { (next.run(request).await, called.notify_one()).0 }
        });
        let thinking = from_fn(move |request: Request, next: Next| {
            calls.fetch_add(1, Relaxed);
            async move {
                if !model_takes.is_zero() {
                    tokio::time::sleep(model_takes).await;
                }
                next.run(request).await
            }
        });
        let (posted, discord_messages) = mpsc::unbounded_channel();
        let discord = async move |body: Bytes| {
            posted.send(String::from_utf8_lossy(&body).into_owned()).unwrap();
            Json(json!({"id": "1"}))
        };
        let mut router = model::literal()
            .layer(thinking)
            .route("/discord/{*path}", any(discord))
            .route("/ops/{*path}", any(async || Json(json!({"production": RESULT, "staging": "v1.3.0"}))));
        let teams =
            FakeTeams::behind(Breaches::default(), Clock::default(), |api| api.layer(notifying.clone()))
                .await;
        let slack = FakeSlack::behind(Breaches::default(), |api| {
            let api = api.layer(notifying);
            router = router.clone().merge(api.clone());
            api
        });
        let slack = slack.await;
        let (url, discord_messages) = (serve(|_| router.clone()).await, discord_messages.into());
        Self { url, router, slack, teams, discord_messages, chat_was_called, model_calls }
    }

    /// Since the last look.
    pub fn model_calls(&self) -> usize {
        self.model_calls.swap(0, Relaxed)
    }

    pub async fn discord_reply(&self) -> String {
        let mut messages = self.discord_messages.lock().await;
        tokio::time::timeout(PATIENCE, messages.recv()).await.ok().flatten().expect("no reply came")
    }

    pub async fn reply(&self) -> Shown {
        self.reply_on(&self.slack).await
    }

    /// Slack or Teams.
    pub async fn reply_on(&self, platform: &dyn Platform) -> Shown {
        loop {
            if let Some(shown) = platform.next_shown() {
                return shown;
            }
            tokio::time::timeout(PATIENCE, self.chat_was_called.notified()).await.expect("no reply came");
        }
    }
}

/// The tests' team with `command_count` commands, and its services at `url`.
pub fn setup(url: &str, command_count: usize) -> Setup {
    Setup::default()
        .changing("{model}", url)
        .changing("[model]", "[model]\nforcing = 'tool'")
        .changing("{discord}", &format!("{url}/discord"))
        .changing("{backend}", &format!("{url}/ops"))
        .changing("[door]", "[door]\nsentences_per_hour = 1000000")
        .adding(&commands(command_count - USUAL_COMMANDS))
}
