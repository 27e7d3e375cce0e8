//! The sign on a message that the door is working on it, such as Slack's reaction.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tracing::Instrument;
use usher_core::request::Origin;

use super::Door;

/// A sign on its way up. Dropping this calls it off, if its time has not come.
pub(super) struct Sign {
    wanted: oneshot::Sender<()>,
    showing: JoinHandle<()>,
}

impl Sign {
    /// After this, the sign is either up or never will be, so it can be cleared.
    pub async fn settle(self) {
        drop(self.wanted);
        let _ = self.showing.await;
    }
}

impl Door {
    pub(super) fn show_sign(&self, origin: &Origin, after: Duration) -> Option<Sign> {
        let (chat, origin) = (self.chats.get(&origin.place.surface)?.clone(), origin.clone());
        let (wanted, called_off) = oneshot::channel();
        let showing = async move {
            if after.is_zero() || tokio::time::timeout(after, called_off).await.is_err() {
                chat.show_working(&origin, true).await;
            }
        };
        Some(Sign { wanted, showing: tokio::spawn(showing.in_current_span()) })
    }
}
