//! Tells people that a slow call is under way.

use std::pin::pin;
use std::time::Duration;

use usher_core::execute::Delivery;
use usher_core::request::Origin;

use super::Door;

/// A quicker call gets only its result, which saves an edit under the platform's rate limit.
pub(super) const NOTICE_AFTER: Duration = Duration::from_millis(400);

impl Door {
    /// Returns only once the notice is out, so that it cannot overwrite the result.
    pub(super) async fn with_notice<T>(
        &self,
        notice: Option<(Origin, Delivery)>,
        call: impl Future<Output = T>,
    ) -> T {
        let mut call = pin!(call);
        let Some((origin, delivery)) = notice else { return call.await };
        let Some(chat) = self.chats.get(&origin.place.surface) else { return call.await };
        if let Ok(result) = tokio::time::timeout(self.notice_after, &mut call).await {
            return result;
        }
        let (result, shown) = tokio::join!(call, chat.deliver(&origin, &delivery));
        if let Err(error) = shown {
            tracing::warn!(%error, "an offer could not be marked as running");
        }
        result
    }
}
