//! Sending a call once, or up to three times where that is safe.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use usher_core::catalogue::response::{Body, Reading, Status, Unread, redacted};
use usher_core::common::ids::RunId;
use usher_core::reply::failures;

use super::exchange::Received;
use super::{Failure, Invoked};
use crate::services::Clock;
use crate::store::Store;

/// Before the second try and the third, unless the backend asks for longer.
const PAUSES: &[Duration] = &[Duration::from_millis(200), Duration::from_millis(400)];
/// A longer `Retry-After` is reported, since a person is waiting.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A try with less time than this would only put the outcome in doubt.
const LEAST_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Never,
    IfTroublePasses,
}

pub struct Tries<'a> {
    pub repeat: Repeat,
    pub reading: Reading<'a>,
    pub clock: &'a Clock,
    /// For all of them, with the pauses between.
    pub time: Duration,
    /// The run that the call starts, if any. Once it has reported, an earlier try has landed.
    pub run: Option<(&'a RunId, &'a Store)>,
}

impl Tries<'_> {
    pub async fn make<F: Future<Output = Result<Received, Failure>>>(
        self,
        mut send: impl FnMut() -> F,
    ) -> Invoked {
        let deadline = Instant::now() + self.time;
        let (mut count, mut doubt) = (0, None);
        loop {
            count += 1;
            let late = |_| Err(Failure::Unknown { cause: "no answer came in time".into() });
            let sent = timeout_at(deadline, send()).await.unwrap_or_else(late);
            let may_pass = sent.as_ref().map_or_else(Failure::is_passing, may_pass);
            let asked = sent.as_ref().ok().and_then(|received| received.asked_wait(self.clock.now()));
            let failure =
                match sent.map_err(redacted).and_then(|received| self.reading.judge(received.response)) {
                    Ok(done) => return Ok(done),
                    Err(failure) => failure,
                };
            // Once a try may have landed, a later failure proves nothing.
            let failure = match (doubt.take(), failure) {
                (Some(cause), _) | (None, Failure::Unknown { cause }) => {
                    Failure::Unknown { cause: doubt.insert(cause).clone() }
                }
                (None, failed) => failed,
            };
            let pause = PAUSES.get(count - 1).map(|pause| asked.unwrap_or_default().max(*pause));
            let fits =
                |pause: &Duration| *pause <= LONGEST_WAIT && Instant::now() + *pause + LEAST_TIME < deadline;
            match (self.repeat, pause.filter(|pause| may_pass && fits(pause))) {
                (Repeat::IfTroublePasses, Some(pause)) => {
                    self.clock.sleep(pause).await;
                    if let Some((run, store)) = self.run
                        && store.has_reported(run).await.unwrap_or_default()
                    {
                        return Err(failure);
                    }
                }
                (Repeat::IfTroublePasses, None) if may_pass || count > 1 || doubt.is_some() => {
                    return Err(failures::after_tries(failures::with_wait(failure, asked), count));
                }
                _ => return Err(failures::with_wait(failure, asked)),
            }
        }
    }
}

fn may_pass(Received { response, .. }: &Received) -> bool {
    matches!(response.status, Status::Http { code: 429 | 500.., .. } | Status::Killed)
        || (response.status.is_success() && matches!(response.body, Body::Unread(Unread::BrokenOff(_))))
}
