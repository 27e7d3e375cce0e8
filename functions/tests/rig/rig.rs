//! A deployed door, the fakes around it, and the verbs of a conversation.

use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use futures::FutureExt;
use jiff::Timestamp;
use serde_json::Value;
use usher::stack::Grants;
use usher::starter::Starter;
use usher_adapters::services::{Clock, random_token};
use usher_core::common::text::bare;
use usher_core::config::Config;
use usher_tests::fake::aws::Endpoint;
use usher_tests::fake::backend::FakeBackend;
use usher_tests::fake::lambda::url_event;
use usher_tests::fake::model::FakeModel;
use usher_tests::fake::slack::{self, FakeSlack};
use usher_tests::fake::{Breaches, serve};
use usher_tests::{Platform, Said, Shown, Who};

use crate::stack::{Outside, Stack};
use crate::template::Template;

pub const CLICK_KEY: &str = "the-click-key-that-the-rig-signs-with";
pub const CI_TOKEN: &str = "ci-token-of-the-rig";
pub const SECRETS: [(&str, &str); 7] = [
    ("SLACK_SIGNING_SECRET", slack::SIGNING_SECRET),
    ("SLACK_BOT_TOKEN", slack::BOT_TOKEN),
    ("USHER_CLICK_KEYS", CLICK_KEY),
    ("CI_TOKEN", CI_TOKEN),
    ("OPS_TOKEN", "ops-token-of-the-rig"),
    ("MODEL_KEY", "model-key-of-the-rig"),
    ("HOOK_SECRET", "whsec_c2VjcmV0LW9mLXRoZS1yaWdzLXdlYmhvb2tz"),
];

/// `{model}`, `{backend}` and `{slack}` are the fakes' addresses.
pub fn configuration() -> String {
    let catalogue = Starter::Operations.catalogue().replace("http://127.0.0.1:8090", "{backend}");
    format!("{}\n{catalogue}", include_str!("door.toml"))
}

pub fn on_bedrock() -> String {
    configuration()
        .replace("openai", "bedrock")
        .replace("base_url = \"{model}/v1\"\napi_key = \"MODEL_KEY\"\n", "")
}

/// The file with its addresses filled in, and the template with the parameters that it needs.
pub fn plan(stack: &str, file: &str, [model, backend, slack]: [&str; 3]) -> (String, Template) {
    let file = file.replace("{model}", model).replace("{backend}", backend).replace("{slack}", slack);
    let (config, _) = Config::check(&file).unwrap_or_else(|problems| panic!("{problems:#?}"));
    (file, Template::new(stack, Grants::of(&config)))
}

pub struct Deployment {
    pub file: String,
    pub has_secrets: bool,
    /// The `SecretSeconds` parameter.
    pub secret_seconds: &'static str,
    /// The address of a moto server, whose SQS and Parameter Store take the fakes' place.
    pub moto: Option<String>,
}

impl Default for Deployment {
    fn default() -> Self {
        Self { file: configuration(), has_secrets: true, secret_seconds: "60", moto: None }
    }
}

/// A denied call, an unread reply, an unused answer, an unfinished job or a logged secret fails the test.
pub struct Rig {
    pub stack: Stack,
    pub model: FakeModel,
    pub backend: FakeBackend,
    pub slack: FakeSlack,
}

impl Deployment {
    pub async fn start(self) -> Rig {
        let (breaches, backend) = (Breaches::default(), FakeBackend::default());
        let (model, slack) =
            (FakeModel::new(breaches.clone(), Clock::default()), FakeSlack::start(breaches.clone()).await);
        let (bedrock, lambda) = (serve(|_| model.router()).await, serve(|_| backend.router()).await);
        // A moto server outlives a test, so each stack has a name of its own.
        let name = format!("door-{}", &random_token()[..8]);
        let (file, template) = plan(&name, &self.file, [&bedrock, &lambda, &slack.api_url()]);
        let (sqs, ssm) = match &self.moto {
            Some(url) => (Endpoint::at(url, "sqs"), Endpoint::at(url, "ssm")),
            None => (Endpoint::sqs().await, Endpoint::ssm().await),
        };
        let template = template.with("SecretSeconds", self.secret_seconds);
        let stack = Stack::create(template, &file, Outside { sqs, ssm, lambda, bedrock }, breaches).await;
        let rig = Rig { stack, model, backend, slack };
        if self.has_secrets {
            rig.store_secrets().await;
        }
        rig
    }
}

pub fn mention(who: Who, text: &str) -> Said<'_> {
    Said { who, text, mentions_door: true, starts_thread: true }
}

pub async fn event_of(request: Request<Body>) -> Value {
    let (parts, body) = request.into_parts();
    url_event(&Request::from_parts(parts, axum::body::to_bytes(body, usize::MAX).await.unwrap()))
}

impl Rig {
    pub async fn new() -> Self {
        Deployment::default().start().await
    }

    pub async fn store_secrets(&self) {
        for (name, value) in SECRETS {
            self.stack.store_secret(name, value).await;
        }
    }

    /// Through ingest alone: the status, and the body.
    pub async fn post(&self, request: Request<Body>) -> (u64, Value) {
        let response = self.stack.invoke("Ingest", &event_of(request).await).await.unwrap();
        (
            response["statusCode"].as_u64().unwrap(),
            serde_json::from_str(&bare(&response["body"])).unwrap_or_default(),
        )
    }

    /// The other functions work while ingest waits for them, and after it.
    pub async fn send(&self, request: Request<Body>) -> Value {
        let posting = self.post(request).shared();
        let working = async {
            while tokio::time::timeout(Duration::from_millis(20), posting.clone()).await.is_err() {
                self.stack.work().await;
            }
            self.stack.work().await;
        };
        let ((status, body), ()) = tokio::join!(posting.clone(), working);
        assert!((200..300).contains(&status), "{status}: {body}");
        body
    }

    pub async fn call(&self, path: &str, token: &str, body: Value) -> Value {
        let request = Request::post(path).header("authorization", format!("Bearer {token}"));
        self.send(request.header("content-type", "application/json").body(body.to_string().into()).unwrap())
            .await
    }

    pub fn message(&self, said: Said) -> Request<Body> {
        self.slack.message(said, Timestamp::now())
    }

    pub async fn say(&self, who: Who, text: &str) {
        self.send(self.message(mention(who, text))).await;
    }

    /// The first button, which is Run.
    pub fn press(&self, who: Who, offer: &Shown) -> Request<Body> {
        self.slack.click(who, offer, &offer.buttons[0], Timestamp::now())
    }

    #[track_caller]
    pub fn heard(&self) -> Shown {
        self.slack.next_shown().expect("the door said nothing")
    }

    /// The functions invoked since the last look.
    pub fn path(&self) -> String {
        std::mem::take(&mut *self.stack.invoked.lock().unwrap()).join(" ")
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let (output, breaches) = (self.stack.output(), self.stack.account.breaches.take());
        println!("{output}\n{breaches:#?}");
        if !std::thread::panicking() {
            assert_eq!(breaches, [""; 0]);
            assert_eq!(self.slack.next_shown().map(|shown| shown.to_string()), None, "a reply was not read");
            assert_eq!((self.model.unused(), self.backend.unused()), (0, 0), "answers were left over");
            assert_eq!(*self.stack.in_flight.lock().unwrap(), [], "a job was not finished");
            assert_eq!(SECRETS.iter().find(|(_, value)| output.contains(value)), None, "a secret was logged");
        }
    }
}
