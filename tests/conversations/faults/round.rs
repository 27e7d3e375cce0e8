//! One round: a few conversations with one door, until nothing is left to deliver.

use std::sync::Arc;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use axum::Router;
use axum::http::Request;
use tower::ServiceExt;
use usher::local::database::{Embedded, client_on, store_with};
use usher_adapters::driver::{Door, Invocation};
use usher_adapters::ingest::{ConfigSource, Gateway, Shortcut};
use usher_adapters::job::{Job, MAX_DELIVERIES, Stage};
use usher_adapters::queue::Queue;
use usher_adapters::services::{Aws, Clock, Secrets, Services};
use usher_core::config::Config;
use usher_tests::fake::slack::{FakeSlack, signed};
use usher_tests::fake::{Breaches, model, serve};
use usher_tests::{ANA, Setup};

use super::chaos::{Chaos, Flaw, Service};
use super::outside::World;
use super::people::People;
use super::programs::{ALERT, CLIENT};
use super::queue::{Agenda, Errand, Post};
use super::store::ShakyStore;
use super::{Report, promises};

pub const CONVERSATIONS: u64 = 10;
const MINUTE: Duration = Duration::from_secs(60);
/// After this nothing fails, so every job must come to an end.
const STORM: Duration = Duration::from_secs(40 * 60);
const SWEEP_MINUTES: [u32; 3] = [17, 35, 120];
const MOST_TURNS: usize = 5_000;

pub struct Round {
    seed: u64,
    world: World,
    people: People,
    door: Door,
    ingest: Router,
    breaches: Breaches,
}

impl Round {
    pub async fn new(seed: u64, flaw: Option<Flaw>) -> Self {
        let (chaos, clock, breaches) =
            (Arc::new(Chaos::new(seed, flaw)), Clock::skipping_waits(), Breaches::default());
        let (agenda, embedded) =
            (Arc::new(Agenda::new(chaos.clone(), clock.clone())), Embedded::in_memory().unwrap());
        let client = client_on(ShakyStore { embedded: embedded.clone(), chaos: chaos.clone() });
        let store =
            store_with(client.retry_config(RetryConfig::standard().with_max_backoff(Duration::ZERO)), &clock);
        let minute = clock.now().round(jiff::Unit::Minute).unwrap();
        let world = World {
            chaos,
            agenda: agenda.clone(),
            ledger: Arc::default(),
            steady_store: embedded.store(&clock).await.unwrap(),
            embedded,
            clock: clock.clone(),
            freeze: if seed.is_multiple_of(3) { minute - 10 * MINUTE } else { minute + MINUTE }
                ..minute + 30 * MINUTE,
        };
        let wall_clock = |time: jiff::Timestamp| time.strftime("%F %H:%M").to_string();

        let slack = FakeSlack::behind(breaches.clone(), |api| world.shaky(Service::Slack, api)).await;
        let mut file = include_str!("door.toml")
            .replace("{freeze from}", &wall_clock(world.freeze.start))
            .replace("{freeze to}", &wall_clock(world.freeze.end))
            .replace("{slack}", &slack.api_url())
            .replace("{model}", &serve(|_| world.shaky(Service::Model, model::literal())).await)
            .replace("{backend}", &serve(|_| world.backend()).await);
        if let Some((sound, flawed)) = flaw.and_then(Flaw::in_the_file) {
            file = file.replace(sound, flawed);
        }
        let config = Arc::new(Config::load(&file).unwrap_or_else(|problems| panic!("{problems:#?}")));
        let secrets = Setup::default().secret("ALERTS_TOKEN", ALERT).secret("ROBOT_TOKEN", CLIENT).secrets;
        let secrets = secrets.into_iter().map(|(name, value)| (name.to_owned(), value));
        let services = Services { clock, ..Services::new(Secrets::fixed(secrets), Aws::default()) };
        let door = Door::new(config.clone(), services.clone(), store.clone(), agenda.clone());
        let door = Door { notice_after: std::time::Duration::MAX, ..door };
        let config: ConfigSource = Arc::new(move || Ok(config.clone()));
        // As on Lambda, typed lines go past route. As in `usher serve`, they go through it.
        let queue: Arc<dyn Queue> =
            if seed.is_multiple_of(2) { Arc::new(Shortcut::new(agenda, config.clone())) } else { agenda };
        let ingest = Gateway { services, store, queue, config };
        Self {
            seed,
            people: People { world: world.clone(), slack },
            world,
            door,
            ingest: ingest.router(),
            breaches,
        }
    }

    pub async fn play(self) -> Report {
        let World { chaos, agenda, .. } = &self.world;
        (0..CONVERSATIONS)
            .for_each(|index| self.people.open_conversation(self.seed * (CONVERSATIONS + 1) + index));
        SWEEP_MINUTES.into_iter().for_each(|minutes| agenda.add_job(minutes * MINUTE, &Job::Sweep));
        for _ in 0..MOST_TURNS {
            let Some(errands) = agenda.take_due() else { break };
            if agenda.elapsed() > STORM {
                chaos.calm();
            }
            futures::future::join_all(errands.into_iter().map(|errand| self.attempt(errand))).await;
            self.people.read_replies().await;
        }
        assert!(agenda.take_due().is_none(), "the queues never drain");
        assert_eq!(self.breaches.take(), [""; 0]);
        self.read_clients_answer().await;
        Report { broken: promises::broken(&self.world), tally: chaos.tally.lock().unwrap().clone() }
    }

    async fn read_clients_answer(&self) {
        let ledger = || self.world.ledger.lock().unwrap();
        let Some(index) = ledger().conversations.iter().position(|it| it.opens_with(CLIENT)) else { return };
        let request = ledger().conversations[index].requests[0].clone();
        let accepted = self.world.steady_store.accepted(&request, None).await.unwrap();
        let told = accepted.and_then(|accepted| accepted.answer).map(|answer| answer.outcome);
        told.inspect(|outcome| self.world.chaos.count(format!("client told {outcome}")));
        ledger().conversations[index].told = told;
    }

    /// A killed function is a future that is dropped wherever it stands.
    async fn survives(&self, function: impl Future<Output = bool>) -> bool {
        tokio::select! {
            biased;
            () = self.world.chaos.killed.notified() => false,
            succeeded = function => succeeded,
        }
    }

    async fn attempt(&self, errand: Errand) {
        let World { chaos, agenda, clock, .. } = &self.world;
        match errand {
            Errand::Post { post, retries } => {
                if !self.survives(self.post(&post)).await && retries > 0 {
                    agenda.add(
                        chaos.pick(&[Duration::ZERO, MINUTE]),
                        Errand::Post { post, retries: retries - 1 },
                    );
                }
            }
            Errand::Job { json, deliveries } => {
                let (job, is_dead_letter) = (Job::decode(&json).unwrap(), deliveries >= MAX_DELIVERIES);
                let stage = if is_dead_letter { Stage::Execute } else { job.stage() };
                let shift = Invocation { stage, until: clock.now() + stage.timeout(), is_dead_letter };
                chaos.count(if is_dead_letter { "dead letters" } else { "invocations" });
                let is_handled = self.survives(async { self.door.handle(job, shift).await.is_ok() }).await;
                // A job that was handled may fail to be deleted.
                if !is_handled || chaos.one_in(20) {
                    agenda.add(stage.visibility(), Errand::Job { json, deliveries: deliveries + 1 });
                }
            }
        }
    }

    /// Whether the sender has no reason to try again.
    async fn post(&self, post: &Post) -> bool {
        let ledger = || self.world.ledger.lock().unwrap();
        let request = match post {
            Post::Slack { body, conversation, pressed_run, .. } => {
                let conversation = &mut ledger().conversations[*conversation];
                conversation.has_consent |= *pressed_run == Some(ANA.0);
                conversation.approvers.extend(pressed_run.filter(|name| *name != ANA.0));
                signed(body.clone(), self.world.clock.now())
            }
            Post::Program { path, token, body, receipt, .. } => Request::post(*path)
                .header("authorization", format!("Bearer {token}"))
                .header("idempotency-key", receipt)
                .header("prefer", "wait=0")
                .body(body.clone().into())
                .unwrap(),
            Post::Report { run, token, body } => Request::post(format!("/v1/runs/{run}/events"))
                .header("authorization", format!("Bearer {token}"))
                .header("content-type", "application/json")
                .body(body.clone().into())
                .unwrap(),
        };
        let status = self.ingest.clone().oneshot(request).await.unwrap().status();
        if let (
            true,
            Post::Slack { conversation, receipt, .. } | Post::Program { conversation, receipt, .. },
        ) = (status.is_success(), post)
        {
            ledger().conversations[*conversation].acknowledged.insert(receipt.clone());
        }
        !status.is_server_error()
    }
}
