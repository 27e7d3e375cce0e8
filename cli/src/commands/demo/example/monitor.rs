//! The example's monitoring. It tells a trigger of a bad deploy, and again once that is fixed.

use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use tokio::sync::Notify;
use url::Url;
use usher_adapters::services::{Http, random_token};

use super::Shared;
use super::estate::FRAGILE_SERVICE;

const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct Monitor {
    pub(super) estate: Shared,
    pub(super) trigger: Url,
    pub(super) token: String,
}

impl Monitor {
    /// Each wish for an alert brings the bad version back, if it has gone.
    pub async fn watch(self, wanted: &Notify) {
        let (http, mut firing) = (Http::default(), Vec::new());
        loop {
            let (ids, status) = tokio::select! {
                () = wanted.notified() => {
                    self.estate.lock().deploy_bad_version();
                    let id = random_token();
                    firing.push(id.clone());
                    (vec![id], "firing")
                }
                () = self.until_fixed(), if !firing.is_empty() => (std::mem::take(&mut firing), "resolved"),
            };
            for id in ids {
                if let Err(error) = self.send(&http, &id, status).await {
                    tracing::warn!(%error, "the example alert was not taken");
                }
            }
        }
    }

    async fn until_fixed(&self) {
        while self.estate.lock().runs_bad_version() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    async fn send(&self, http: &Http, id: &str, status: &str) -> Result<()> {
        let alert = json!({
            "id": id, "status": status, "name": "HighErrorRate",
            "summary": "12% of checkouts fail since the last deploy.", "labels": {"service": FRAGILE_SERVICE},
        });
        let request = http.request(Method::POST, self.trigger.clone()).bearer_auth(&self.token);
        request.json(&alert).send().await?.error_for_status()?;
        Ok(())
    }
}
