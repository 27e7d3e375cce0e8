//! A team, its door, and the verbs of a conversation.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{Request, StatusCode};
use jiff::Timestamp;
use serde_json::Value;
use tower::ServiceExt;
use usher::local::database::{Embedded, store_on};
use usher::starter::Starter;
use usher_adapters::driver::{Door, DriverError, Invocation};
use usher_adapters::ingest::{Gateway, Typed};
use usher_adapters::job::{Job, Stage};
use usher_adapters::services::{Aws, Clock, Secrets, Services};
use usher_adapters::store::{Answer, Filter, Order};
use usher_core::common::ids::PersonId;
use usher_core::config::Config;
use usher_core::log::Story;
use usher_core::request::{Entrance, Surface};

use crate::fake::backend::FakeBackend;
use crate::fake::discord::{self, FakeDiscord};
use crate::fake::model::FakeModel;
use crate::fake::queue::HeldQueue;
use crate::fake::slack::{self, FakeSlack};
use crate::fake::store::Tap;
use crate::fake::teams::{self, FakeTeams};
use crate::fake::{Breaches, serve};
use crate::{Platform, Said, Shown, Who};

/// The operations starter under `team.toml`. In the file, `{backend}` and `{model}` are the fakes' addresses.
pub struct Setup {
    pub surface: Surface,
    pub file: String,
    pub secrets: Vec<(&'static str, String)>,
}

impl Default for Setup {
    fn default() -> Self {
        let catalogue = Starter::Operations.catalogue().replace("http://127.0.0.1:8090", "{backend}");
        let secrets = [
            ("SLACK_SIGNING_SECRET", slack::SIGNING_SECRET),
            ("SLACK_BOT_TOKEN", slack::BOT_TOKEN),
            ("DISCORD_PUBLIC_KEY", &discord::public_key()),
            ("DISCORD_BOT_TOKEN", discord::BOT_TOKEN),
            ("TEAMS_CLIENT_SECRET", teams::CLIENT_SECRET),
            ("USHER_CLICK_KEYS", "the-click-key-that-the-tests-sign-with"),
            ("OPS_TOKEN", "ops-token-of-the-tests"),
            ("CI_TOKEN", "ci-token-of-the-tests"),
            ("ANTHROPIC_API_KEY", "model-key-of-the-tests"),
            ("HOOK_SECRET", "whsec_c2VjcmV0LW9mLXRoZS13ZWJob29rLXRlc3Rz"),
        ];
        let secrets = secrets.map(|(name, value)| (name, value.to_owned())).into();
        Self { surface: Surface::Slack, file: format!("{}\n{catalogue}", include_str!("team.toml")), secrets }
    }
}

impl Setup {
    pub fn on(surface: Surface) -> Self {
        Self { surface, ..Self::default() }
    }

    pub fn adding(mut self, tables: &str) -> Self {
        self.file = format!("{}\n{tables}", self.file);
        self
    }

    pub fn changing(mut self, from: &str, to: &str) -> Self {
        assert!(self.file.contains(from), "the file has no {from}");
        self.file = self.file.replacen(from, to, 1);
        self
    }

    pub fn secret(mut self, name: &'static str, value: &str) -> Self {
        self.secrets.push((name, value.to_owned()));
        self
    }

    pub async fn start(self) -> Team {
        let (breaches, clock, backend) =
            (Breaches::default(), Clock::skipping_waits(), FakeBackend::default());
        let (model, slack) =
            (FakeModel::new(breaches.clone(), clock.clone()), FakeSlack::start(breaches.clone()).await);
        let discord = FakeDiscord::start(breaches.clone(), clock.clone()).await;
        let teams = FakeTeams::start(breaches.clone(), clock.clone()).await;
        let urls = vec![
            ("{model}", serve(|_| model.router()).await),
            ("{backend}", serve(|_| backend.router()).await),
            ("{slack}", slack.api_url()),
            ("{discord}", discord.api_url()),
            ("{teams}", teams.url.clone()),
        ];
        let platform: Arc<dyn Platform> = match self.surface {
            Surface::Slack => Arc::new(slack.clone()),
            Surface::Discord => Arc::new(discord.clone()),
            Surface::Teams => Arc::new(teams.clone()),
            other => panic!("there is no fake of {other}"),
        };
        let data = tempfile::tempdir().unwrap();
        let (store, queue) = (Tap::new(Embedded::open(data.path()).unwrap()), Arc::<HeldQueue>::default());
        let door = self.door(&urls, &store, &queue, &clock).await;
        Team {
            door,
            model,
            backend,
            slack,
            discord,
            teams,
            platform,
            store,
            queue,
            clock,
            breaches,
            urls,
            failed: Vec::new(),
            last: None,
            data,
        }
    }

    async fn door(
        &self,
        urls: &[(&str, String)],
        store: &Tap,
        queue: &Arc<HeldQueue>,
        clock: &Clock,
    ) -> Arc<Door> {
        let table = if self.surface == Surface::Teams { FakeTeams::table("{teams}") } else { String::new() };
        let file =
            urls.iter().fold(format!("{}\n{table}", self.file), |file, (name, url)| file.replace(name, url));
        let (config, _) = Config::check(&file).unwrap_or_else(|problems| panic!("{problems:#?}"));
        let secrets =
            Secrets::fixed(self.secrets.iter().map(|(name, value)| (name.to_string(), value.clone())));
        let credentials = aws_sdk_dynamodb::config::Credentials::new("tests", "tests", None, None, "tests");
        let aws = aws_config::SdkConfig::builder()
            .region(aws_config::Region::new("eu-west-1"))
            .endpoint_url(&urls[1].1);
        let aws = aws
            .credentials_provider(aws_sdk_dynamodb::config::SharedCredentialsProvider::new(credentials))
            .build();
        let services = Services { clock: clock.clone(), ..Services::new(secrets, Aws::from(aws)) };
        let store = store_on(store.clone(), clock).await.unwrap();
        // On a busy machine any call may be slow, and what a test hears must not depend on that.
        Arc::new(Door {
            notice_after: Duration::MAX,
            ..Door::new(config.into(), services, store, queue.clone())
        })
    }
}

/// An unread reply, an unused answer or an unfinished job fails the test.
pub struct Team {
    pub door: Arc<Door>,
    pub model: FakeModel,
    pub backend: FakeBackend,
    pub slack: FakeSlack,
    pub discord: FakeDiscord,
    pub teams: FakeTeams,
    pub platform: Arc<dyn Platform>,
    pub store: Tap,
    pub queue: Arc<HeldQueue>,
    pub clock: Clock,
    /// Jobs that a function failed, which a queue would deliver again.
    pub failed: Vec<String>,
    pub data: tempfile::TempDir,
    breaches: Breaches,
    urls: Vec<(&'static str, String)>,
    last: Option<Request<Bytes>>,
}

impl Team {
    pub async fn new() -> Self {
        Setup::default().start().await
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn gateway(&self) -> Gateway {
        let Door { services, store, queue, config, .. } = &*self.door;
        let config = config.clone();
        Gateway {
            services: services.clone(),
            queue: queue.clone(),
            store: store.clone(),
            config: Arc::new(move || Ok(config.clone())),
        }
    }

    /// Through the router alone: what it queues is left there.
    pub async fn post(&mut self, request: Request<Body>) -> (StatusCode, Value) {
        let (parts, body) = request.into_parts();
        let request = Request::from_parts(parts, axum::body::to_bytes(body, usize::MAX).await.unwrap());
        self.last = Some(request.clone());
        let response = self.gateway().router().oneshot(request.map(Body::from)).await.unwrap();
        let (status, body) =
            (response.status(), axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap());
        (status, serde_json::from_slice(&body).unwrap_or_default())
    }

    /// Through the router, and then every function until nothing is left to do.
    pub async fn send(&mut self, request: Request<Body>) {
        let (status, body) = self.post(request).await;
        assert!(status.is_success(), "{status}: {body}");
        self.work().await;
    }

    pub async fn handle(&self, job: &str, is_dead_letter: bool) -> Result<(), DriverError> {
        let job = Job::decode(job).unwrap();
        let stage = if is_dead_letter { Stage::Execute } else { job.stage() };
        self.door.handle(job, Invocation { stage, until: self.now() + stage.timeout(), is_dead_letter }).await
    }

    /// Handles one job, and returns it.
    pub async fn step(&mut self) -> Option<String> {
        let job = self.queue.pop()?;
        if let Err(error) = self.handle(&job, false).await {
            eprintln!("a job failed: {error}");
            self.failed.push(job.clone());
        }
        Some(job)
    }

    pub async fn work(&mut self) {
        while self.step().await.is_some() {}
    }

    /// Mentions the door in a new thread.
    pub async fn say(&mut self, who: Who, text: &str) {
        self.send(self.request(Said { who, text, mentions_door: true, starts_thread: true })).await;
    }

    /// Mentions the door in the current thread.
    pub async fn follow_up(&mut self, who: Who, text: &str) {
        self.send(self.request(Said { who, text, mentions_door: true, starts_thread: false })).await;
    }

    /// Writes in the current thread without a mention.
    pub async fn reply(&mut self, who: Who, text: &str) {
        self.send(self.request(Said { who, text, mentions_door: false, starts_thread: false })).await;
    }

    pub fn request(&self, said: Said) -> Request<Body> {
        self.platform.message(said, self.now())
    }

    pub fn press(&self, who: Who, shown: &Shown, label: &str) -> Request<Body> {
        let button = shown
            .buttons
            .iter()
            .find(|button| button.label == label)
            .unwrap_or_else(|| panic!("no {label} on: {shown}"));
        self.platform.click(who, shown, button, self.now())
    }

    pub async fn click(&mut self, who: Who, shown: &Shown, label: &str) {
        self.send(self.press(who, shown, label)).await;
    }

    /// The platform sends its last request again.
    pub async fn redeliver(&mut self) {
        let mut request = self.last.clone().unwrap();
        request.headers_mut().insert("x-slack-retry-num", 1.into());
        self.send(request.map(Body::from)).await;
    }

    /// The queue delivers the failed jobs again.
    pub async fn retry(&mut self) {
        std::mem::take(&mut self.failed).into_iter().for_each(|job| self.queue.push(job));
        self.work().await;
    }

    /// Time passes, and the schedule looks for silent runs.
    pub async fn advance(&mut self, by: Duration) {
        self.clock.advance(by);
        self.queue.push(Job::Sweep.encode());
        self.work().await;
    }

    /// New functions, which remember nothing, on the same store.
    pub async fn redeploy(&mut self, setup: Setup) {
        self.door = setup.door(&self.urls, &self.store, &self.queue, &self.clock).await;
    }

    /// An agent's or a job's callback.
    pub async fn report(&mut self, run: &str, token: &str, event: Value) -> u16 {
        let request = Request::post(format!("/v1/runs/{run}/events"))
            .header("authorization", format!("Bearer {token}"));
        let (status, _) = self.post(request.body(event.to_string().into()).unwrap()).await;
        self.work().await;
        status.as_u16()
    }

    /// From the command line.
    pub async fn typed(&mut self, entrance: Entrance, text: &str) -> Answer {
        let typed = Typed {
            surface: Surface::Cli,
            requester: PersonId::new("local:ana"),
            entrance,
            text,
            idempotency_key: None,
        };
        let ticket = self.gateway().submit(typed).await.unwrap();
        self.work().await;
        self.gateway().answer_so_far(&ticket).await.unwrap().expect("no answer")
    }

    /// The door's next message.
    #[track_caller]
    pub fn heard(&self) -> Shown {
        self.platform
            .next_shown()
            .unwrap_or_else(|| panic!("the door said nothing; breaches: {:?}", self.breaches.take()))
    }

    /// The door's next message, which must read exactly so.
    #[track_caller]
    pub fn hears(&self, expected: &str) -> Shown {
        let shown = self.heard();
        assert_eq!(shown.to_string(), expected);
        shown
    }

    #[track_caller]
    pub fn hears_among(&self, expected: &str) -> Shown {
        let shown = self.heard();
        assert!(shown.to_string().contains(expected), "{expected:?} is not in:\n{shown}");
        shown
    }

    /// Types a write, and returns its offer.
    pub async fn offer(&mut self, who: Who, line: &str) -> Shown {
        self.say(who, line).await;
        self.hears_among("[Run] [Cancel]")
    }

    /// Oldest first.
    pub async fn audit(&self) -> Vec<Story> {
        let page = self.door.store.page(&Filter::default(), Order::OldestFirst, None, 1000).await.unwrap();
        page.stories.into_iter().map(|(story, _)| story).collect()
    }

    pub async fn last_story(&self) -> Story {
        self.audit().await.pop().expect("nothing is on record")
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.breaches.take(), [""; 0]);
            assert_eq!(self.discord.thinking(), 0, "a Discord command was left thinking");
            assert_eq!(
                self.platform.next_shown().map(|shown| shown.to_string()),
                None,
                "a reply was not read"
            );
            assert_eq!(
                (self.model.unused(), self.backend.unused()),
                (0, 0),
                "the model's or the backend's answers were not all used"
            );
            assert_eq!((self.failed.len(), self.queue.pop()), (0, None), "a job was not finished");
        }
    }
}
