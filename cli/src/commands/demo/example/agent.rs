//! The agent's side of the protocol, on a small job: an incident report from the services' logs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use jiff::Timestamp;
use secrecy::SecretString;
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio::sync::{Mutex, mpsc};
use url::Url;
use usher_adapters::backend::webhook;
use usher_adapters::ingest::{Problem, RawBody, SIGNATURE_TOLERANCE};
use usher_adapters::services::Http;
use usher_core::common::ids::RunId;
use usher_core::common::limits::MAX_MESSAGE_CHARS;
use usher_core::common::text::{clip, join};
use usher_core::log::run::{Report, ReportKind};

use super::Shared;
use super::service::Refusal;

const STEPS: [&str; 3] = ["Reading the logs", "Lining up the deploys", "Writing the report"];

struct Agent {
    estate: Shared,
    secret: SecretString,
    pace: Duration,
    http: Http,
    desk: Mutex<Desk>,
}

#[derive(Default)]
struct Desk {
    /// The door repeats a webhook under the same id.
    taken: HashSet<String>,
    /// Dropping a run's sender stops it.
    steers: HashMap<RunId, mpsc::UnboundedSender<String>>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "run.start")]
    Start { run: Callback, text: String },
    #[serde(rename = "run.steer")]
    Steer { run: Named, text: String },
    #[serde(rename = "run.stop")]
    Stop { run: Named },
}

#[derive(Deserialize)]
struct Named {
    id: RunId,
}

#[derive(Deserialize)]
struct Callback {
    id: RunId,
    url: Url,
    token: String,
}

pub fn router(estate: Shared, secret: &str, pace: Duration) -> Router {
    let agent = Agent { estate, secret: secret.into(), pace, http: Http::default(), desk: Mutex::default() };
    Router::new().route("/agent", post(receive)).with_state(Arc::new(agent))
}

async fn receive(
    State(agent): State<Arc<Agent>>,
    headers: HeaderMap,
    body: RawBody,
) -> Result<StatusCode, Refusal> {
    let id = agent.signed_id(&headers, &body.0);
    let id = id.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "The signature is wrong or stale."))?;
    let mut desk = agent.desk.lock().await;
    if desk.taken.contains(id) {
        return Ok(StatusCode::ACCEPTED);
    }
    match body.json::<Event>()? {
        Event::Start { run, text } => {
            let (steer, steers) = mpsc::unbounded_channel();
            desk.steers.insert(run.id.clone(), steer);
            tokio::spawn(agent.clone().work(run, text, steers));
        }
        Event::Steer { run, text } => {
            let passed = desk.steers.get(&run.id).and_then(|steer| steer.send(text).ok());
            passed.ok_or_else(|| Problem::new(StatusCode::GONE, "That run has ended."))?;
        }
        Event::Stop { run } => drop(desk.steers.remove(&run.id)),
    }
    desk.taken.insert(id.to_owned());
    Ok(StatusCode::ACCEPTED)
}

impl Agent {
    /// The webhook's id, if the door signed it a moment ago.
    fn signed_id<'h>(&self, headers: &'h HeaderMap, body: &[u8]) -> Option<&'h str> {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let (id, at) = (header("webhook-id")?, header("webhook-timestamp")?);
        let at = Timestamp::from_second(at.parse().ok()?).ok()?;
        let [.., (name, expected)] = webhook::headers(&self.secret, id, at, str::from_utf8(body).ok()?)?;
        let is_signed =
            header(name)?.split(' ').any(|given| given.as_bytes().ct_eq(expected.as_bytes()).into());
        (is_signed && Timestamp::now().duration_since(at).unsigned_abs() <= SIGNATURE_TOLERANCE).then_some(id)
    }

    async fn work(
        self: Arc<Self>,
        run: Callback,
        request: String,
        mut steers: mpsc::UnboundedReceiver<String>,
    ) {
        let mut words = vec![request];
        for (done, step) in STEPS.iter().enumerate() {
            let progress = format!("{step} ({} of {})", done + 1, STEPS.len());
            self.report(&run, &done.to_string(), ReportKind::Progress, &progress).await;
            let mut step_ends = std::pin::pin!(tokio::time::sleep(self.pace));
            loop {
                tokio::select! {
                    biased;
                    steer = steers.recv() => match steer {
                        Some(steer) => words.push(steer),
                        None => return,
                    },
                    () = &mut step_ends => break,
                }
            }
        }
        self.desk.lock().await.steers.remove(&run.id);
        words.extend(std::iter::from_fn(|| steers.try_recv().ok()));
        self.report(&run, "end", ReportKind::Done, &self.file_report(&run.id, &words)).await;
    }

    /// Covers the services that the request and its steers name, or else all of them.
    fn file_report(&self, run: &RunId, words: &[String]) -> String {
        let said = words.join(" ").to_lowercase();
        let is_named = |name: &String| said.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
        let mut estate = self.estate.lock();
        let names_none = !estate.services.keys().any(is_named);
        let mut lines = Vec::new();
        for (name, service) in estate.services.iter_mut().filter(|(name, _)| names_none || is_named(name)) {
            let is_notable =
                |line: &&String| [" error ", " warn ", " deployed "].iter().any(|word| line.contains(word));
            lines.push(format!("{name}: {}", join(service.log.iter().filter(is_notable), "; ")));
            service.note(&format!("info report {run} filed"));
        }
        lines.extend(words.iter().skip(1).map(|steer| format!("Taken into account: {steer}")));
        clip(&format!("Report {run} is filed.\n{}", lines.join("\n")), MAX_MESSAGE_CHARS)
    }

    /// A report that is lost shows as silence, which the door tells the requester about.
    async fn report(&self, run: &Callback, id: &str, kind: ReportKind, text: &str) {
        let report = Report { id: id.to_owned(), kind, text: text.to_owned() };
        let _ = self.http.post(run.url.clone()).bearer_auth(&run.token).json(&report).send().await;
    }
}
