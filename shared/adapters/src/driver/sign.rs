//! The sign on a message that the door is working on it, such as Slack's reaction.

use std::time::Duration;

use futures::future::BoxFuture;
use tracing::Instrument;
use usher_core::request::{Arrival, Origin};

use super::Door;

/// A reply that comes sooner needs no sign, which would only delay it.
const SLOW: Duration = Duration::from_millis(500);

impl Door {
    pub(super) fn start_showing_work(&self, arrival: &Arrival) -> Option<tokio::task::JoinHandle<()>> {
        let (chat, origin) = (self.chats.get(&arrival.origin.place.surface)?.clone(), arrival.origin.clone());
        Some(tokio::spawn(async move { chat.show_working(&origin, true).await }.in_current_span()))
    }

    pub(super) async fn with_sign_if_slow<T>(&self, on: Option<Origin>, mut work: BoxFuture<'_, T>) -> T {
        let chat = on.as_ref().and_then(|origin| self.chats.get(&origin.place.surface));
        let Some((chat, origin)) = chat.zip(on) else { return work.await };
        if let Ok(done) = tokio::time::timeout(SLOW, &mut work).await {
            return done;
        }
        let (done, ()) = tokio::join!(work, chat.show_working(&origin, true));
        // The work's own clearing may have come before the sign was up.
        chat.show_working(&origin, false).await;
        done
    }
}
