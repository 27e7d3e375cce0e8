//! How the account's Lambda concurrency is shared out. Ingest must answer Slack within three
//! seconds, so the queues' consumers are capped and it keeps what they leave.

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::Method;
use serde_json::Value;
use usher_adapters::services::{Http, Services, cause_of};

/// The template's parameter that caps route, verify and execute, each.
pub const PARAMETER: &str = "QueueConcurrency";
const CAPPED_STAGES: u32 = 3;
/// Two for the dead-letter queue, and one for replay.
const OTHERS: u32 = 3;
/// The least that Lambda takes, and the most that is suggested.
const CAPS: (u32, u32) = (2, 100);

/// The concurrency that no function in the account has reserved.
#[derive(Clone, Copy)]
pub struct Quota(pub u32);

impl Quota {
    pub async fn read(Services { aws, http, .. }: &Services) -> Result<Self> {
        let region = aws.region().await?;
        let url = Http::under(&aws.endpoint("lambda", region).await?, ["2016-08-19", "account-settings"]);
        let request = aws.signed(http, Method::GET, "lambda", region, url, Vec::new()).await?;
        let sent = request.timeout(std::time::Duration::from_secs(10)).send().await;
        let response = sent.map_err(|error| anyhow!(cause_of(error)))?;
        ensure!(response.status().is_success(), "Lambda answered HTTP {}", response.status().as_u16());
        let settings = response.json::<Value>().await.unwrap_or_default();
        let unreserved = settings["AccountLimit"]["UnreservedConcurrentExecutions"].as_u64();
        Ok(Self(unreserved.context("Lambda's answer holds no quota")?.try_into()?))
    }

    pub fn left_for_ingest(self, cap: u32) -> u32 {
        self.0.saturating_sub(CAPPED_STAGES * cap + OTHERS)
    }

    /// The cap that gives the queues half of it.
    pub fn fitting_cap(self) -> u32 {
        (self.0.saturating_sub(OTHERS) / 2 / CAPPED_STAGES).clamp(CAPS.0, CAPS.1)
    }
}
