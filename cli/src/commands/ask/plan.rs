//! What a schedule and the Stop button do for a plan elsewhere, `usher run` does for its own.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use usher_adapters::driver::Door;
use usher_adapters::ingest::{Gateway, Ticket, Typed};
use usher_adapters::job::Job;
use usher_core::common::ids::RunId;
use usher_core::log::run::RunState;
use usher_core::reply::plans;
use usher_core::request::{Entrance, Surface};

use super::local_person;
use crate::local::stop_signal;

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The plan that a request may turn out to be.
pub struct OwnPlan<'a> {
    pub door: &'a Door,
    pub gateway: &'a Gateway,
    pub ticket: &'a Ticket,
}

impl OwnPlan<'_> {
    async fn open(&self) -> Option<RunState> {
        let state = self.door.store.run(&RunId::of(&self.ticket.id)).await.ok()??;
        (state.run.plan.is_some() && state.end.is_none()).then_some(state)
    }

    /// Time in which the plan is open does not count, since it may rightly wait for hours.
    pub async fn wake_until_idle_for(&self, patience: Duration) {
        let mut last_open = Instant::now();
        while last_open.elapsed() < patience {
            sleep(LOOK_EVERY).await;
            let Some(state) = self.open().await else { continue };
            last_open = Instant::now();
            if state.is_due(self.door.services.clock.now()) {
                // A wake that is lost is sent again at the next look.
                let _ = self.door.queue.send(&Job::Silence { run: state.run.id }).await;
            }
        }
    }

    /// Otherwise the next program to open the folder would carry on with it.
    pub async fn stop(&self) {
        let Some(state) = self.open().await else { return };
        eprintln!("Stopping the plan before its next step. Interrupt again to leave at once.");
        let stop = Typed {
            surface: Surface::Cli,
            requester: local_person(),
            entrance: Entrance::Line,
            text: &plans::stop_line(&state.run.id),
            idempotency_key: None,
        };
        if self.gateway.submit(stop).await.is_ok() {
            stop_signal().await;
        }
    }
}
