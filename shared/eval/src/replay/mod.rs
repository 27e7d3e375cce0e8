//! Decides recorded requests again, oldest first, within caps.

mod recorded;
mod schedule;
mod summary;

use std::pin::pin;
use std::time::Duration;

use futures::{Stream, TryStreamExt, stream};
use jiff::Timestamp;
use usher_adapters::store::{self, Filter, Order, Reader, Store, StoreError};
use usher_core::common::limits::MAX_TURN_CHARS;
use usher_core::common::text::clip;
use usher_core::log::Story;

pub use recorded::{Finding, Recorded};
pub use schedule::{ScheduleError, replay_on_schedule, serve_schedule};
pub use summary::{ChangedDecision, Stop, Summary};

use crate::{Cost, Evaluator, Until};

/// Pages double up to the full size, so that a short run does not read what it will never reach.
const FIRST_PAGE: u16 = 2;
const PAGE: u16 = 50;
/// Fewer in a row may be the fault of the requests, which must not block the log for good.
const OUTAGES_IN_A_ROW: u32 = 5;

pub type Bookmark = store::Bookmark<Summary>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Caps {
    pub requests: Option<u64>,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
    /// Of changed decisions, in the summary.
    pub listed: usize,
}

pub struct Replay<'a> {
    pub evaluator: Evaluator<'a>,
    pub store: &'a Store,
    pub filter: Filter,
    pub caps: Caps,
}

/// The log from a cursor on, a page in memory at a time. Each story has the cursor after it.
pub fn stories<'a>(
    store: &'a Store,
    filter: &'a Filter,
    after: Option<String>,
) -> impl Stream<Item = Result<(Story, String), StoreError>> + 'a {
    let page = move |(next, size): (Option<Option<String>>, u16)| async move {
        let Some(after) = next else { return Ok::<_, StoreError>(None) };
        let page = store.page(filter, Order::OldestFirst, after.as_deref(), size).await?;
        Ok(Some((stream::iter(page.stories.into_iter().map(Ok)), (page.next.map(Some), PAGE.min(size * 2)))))
    };
    stream::try_unfold((Some(after), FIRST_PAGE), page).try_flatten()
}

/// A summary that is too large to store keeps the first of its changed decisions.
pub async fn save_bookmark(store: &Store, reader: Reader, bookmark: &Bookmark) -> Result<(), StoreError> {
    let mut summary = bookmark.summary.clone();
    while serde_json::json!(summary).to_string().len() > Bookmark::MAX_SUMMARY_BYTES
        && !summary.changes.is_empty()
    {
        summary.changes.truncate(summary.changes.len() / 2);
    }
    store.save_bookmark(reader, &Bookmark { cursor: bookmark.cursor.clone(), summary }).await
}

impl Replay<'_> {
    /// Goes on from the bookmark, and leaves there how far it came, also when the store fails.
    pub async fn run(
        &self,
        bookmark: &mut Bookmark,
        now: Timestamp,
        progress: impl Fn(&Summary),
    ) -> Result<(), StoreError> {
        let config = self.evaluator.config;
        let model = config.model.as_ref().map(|model| model.name.clone()).unwrap_or_default();
        bookmark.summary =
            Summary { at: now, model, config: config.fingerprint.clone(), ..Summary::default() };
        let time = self.caps.time.unwrap_or(Duration::MAX);
        if time.is_zero() {
            bookmark.summary.stopped = Stop::Deadline;
            return Ok(());
        }
        let stopped = tokio::time::timeout(time, self.work(bookmark, progress)).await;
        bookmark.summary.stopped = stopped.unwrap_or(Ok(Stop::Deadline))?;
        Ok(())
    }

    async fn work(
        &self,
        Bookmark { cursor, summary }: &mut Bookmark,
        progress: impl Fn(&Summary),
    ) -> Result<Stop, StoreError> {
        let mut stories = pin!(stories(self.store, &self.filter, cursor.clone()));
        let (mut outages, mut dearest) = (0, 0);
        while let Some((story, after)) = stories.try_next().await? {
            if let Some(recorded) = Recorded::of(&story) {
                let forecast = dearest.max(Cost::of(&story.attempts).tokens());
                if let Some(stop) = self.caps.reached(summary, forecast) {
                    return Ok(stop);
                }
                let before = summary.cost.tokens();
                outages = if self.decide_again(&recorded, summary).await { 0 } else { outages + 1 };
                dearest = dearest.max(summary.cost.tokens() - before);
            } else {
                summary.skipped += 1;
            }
            match outages {
                0 => *cursor = Some(after),
                OUTAGES_IN_A_ROW => break,
                _ => {}
            }
            progress(summary);
        }
        Ok(if outages == 0 { Stop::End } else { Stop::Outage })
    }

    /// Whether the model answered.
    async fn decide_again(&self, recorded: &Recorded<'_>, summary: &mut Summary) -> bool {
        let Recorded { story, brief, decided } = *recorded;
        let evaluation = self.evaluator.decide(brief, &story.lookups, Until::Decision).await;
        summary.cost.add(&evaluation.attempts);
        let (None, Some(now)) = (evaluation.outage, evaluation.decision) else {
            summary.outages += 1;
            summary.trouble = evaluation.outage;
            return false;
        };
        let finding = recorded.compare(&now, &self.evaluator.config.catalogue);
        summary.replayed += 1;
        *summary.findings.entry(finding).or_default() += 1;
        if finding.is_a_change() {
            let (id, text) = (story.id.clone(), clip(&brief.request(), MAX_TURN_CHARS));
            summary.changed += 1;
            summary.list(
                ChangedDecision { id, at: story.at, finding, text, then: decided.clone(), now },
                self.caps.listed,
            );
        }
        true
    }
}

impl Caps {
    /// A request's tokens are known only afterwards, so it starts only if `forecast` more would fit.
    fn reached(&self, summary: &Summary, forecast: u64) -> Option<Stop> {
        if self.requests.is_some_and(|cap| summary.replayed + summary.outages >= cap) {
            return Some(Stop::Requests);
        }
        self.tokens.is_some_and(|cap| summary.cost.tokens() + forecast.max(1) > cap).then_some(Stop::Tokens)
    }
}
