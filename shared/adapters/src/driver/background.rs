//! Reads a thread that others began, once: afterwards it has turns of its own.

use usher_core::request::thread::{Conversation, Position};
use usher_core::request::{Arrival, Brief, Message};

use super::Door;

impl Door {
    /// The request goes on without whatever cannot be read or stored.
    pub(super) async fn add_background(
        &self,
        arrival: &Arrival,
        message: &Message,
        brief: &mut Brief,
        own: Position,
    ) {
        let place = &arrival.origin.place;
        let is_first_mention =
            message.addressed && message.said_at.is_some() && brief.context.turns.is_empty();
        let earlier = match self.chats.get(&place.surface).filter(|_| is_first_mention) {
            Some(chat) => chat.earlier(&arrival.origin).await,
            None => Vec::new(),
        };
        let added = brief.context.add_background(earlier, message.forwarded.as_deref(), own);
        let Some(conversation) = Conversation::of(place, &arrival.sender.id) else { return };
        let mut batch = self.store.batch();
        added.iter().for_each(|(position, turn)| batch.turn(&conversation, *position, &arrival.id, turn));
        if let Err(error) = batch.commit().await {
            tracing::warn!(%error, "a thread's earlier messages could not be stored");
        }
    }
}
