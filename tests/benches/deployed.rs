//! How long a person waits when every call takes as long as it might on AWS.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use jiff::Timestamp;
use usher_adapters::job::{Job, Stage};
use usher_tests::fake::lambda::{Sandbox, queue_event, url_event};
use usher_tests::{Platform, Said, Who};

use crate::functions::{QUEUE_ARN, Queued, TIMEOUT, aws, function};
use crate::inputs::{LINE, SENTENCE, USUAL_COMMANDS, WRITE};
use crate::measure::{Samples, figure, heading, row};
use crate::outside::Outside;
use crate::project::{Project, binary, mention};
use crate::tls;

const STORE: Duration = Duration::from_millis(8);
const QUEUE: Duration = Duration::from_millis(30);
const CHAT: Duration = Duration::from_millis(100);
const MODEL: Duration = Duration::from_millis(400);
const ROUNDS: usize = 7;
const FUNCTIONS: [&str; 4] = ["ingest", "route", "verify", "execute"];

/// When each call arrived, and its operation or path.
type Calls = Arc<Mutex<Vec<(Instant, String)>>>;

struct Stack<'a> {
    sandboxes: [Option<Sandbox>; 4],
    start: &'a dyn Fn(&str) -> tokio::process::Command,
    queued: &'a Queued,
    calls: &'a Calls,
    outside: &'a Outside,
}

pub async fn run() {
    let (outside, keys) = (Outside::start(MODEL).await, tempfile::tempdir().unwrap());
    let (queued, calls) = (Queued::default(), Calls::default());
    let seen = calls.clone();
    let delays = from_fn(move |request: Request, next: Next| delay(seen.clone(), request, next));
    let router = outside.router.clone().route("/", aws(queued.clone()).await).layer(delays);
    let url = tls::serve(router, keys.path()).await;
    let project = Project::new(&url, USUAL_COMMANDS);
    let start = |name: &str| function(&project, &binary(&format!("usher-{name}")), &url, keys.path());
    let mut strangers = (0..).map(|number| Who(format!("p{number}").leak()));

    heading(&[
        "Request",
        "Cold, ms",
        "Warm, ms",
        "Warm, within a minute of their last, ms",
        "Calls before the reply",
    ]);
    for (name, text) in [("Sentence", SENTENCE), ("Typed line", LINE), ("Click", WRITE)] {
        let (mut times, mut count) = (<[Samples; 3]>::default(), 0);
        for _ in 0..ROUNDS {
            let mut stack = Stack {
                sandboxes: Default::default(),
                start: &start,
                queued: &queued,
                calls: &calls,
                outside: &outside,
            };
            let (first, second) = (strangers.next().unwrap(), strangers.next().unwrap());
            for (column, who) in [first, second, second].into_iter().enumerate() {
                // Only Ana's roles allow the write, and a click always asks who is clicking.
                let said = if text == WRITE { mention(text) } else { Said { who, ..mention(text) } };
                let who = said.who;
                let mut waited = stack.answer(outside.slack.message(said, Timestamp::now())).await;
                let shown = outside.reply().await;
                if let Some(run) = shown.buttons.first() {
                    stack.sandboxes.iter_mut().filter(|_| column == 0).for_each(|it| *it = None);
                    waited = stack.answer(outside.slack.click(who, &shown, run, Timestamp::now())).await;
                    outside.reply().await;
                }
                times[column].add_ms(waited.0);
                count = if column == 1 { waited.1 } else { count };
            }
        }
        let [cold, warm, known] = times.map(|samples| figure(samples.median()));
        row!(name, cold, warm, known, count);
    }
}

async fn delay(calls: Calls, request: Request, next: Next) -> axum::response::Response {
    let target = request.headers().get("x-amz-target").map(|target| target.to_str().unwrap());
    let name = target.unwrap_or(request.uri().path()).to_owned();
    calls.lock().unwrap().push((Instant::now(), name.clone()));
    match name {
        _ if name.starts_with("DynamoDB") => tokio::time::sleep(STORE).await,
        _ if name.ends_with("SendMessage") => tokio::time::sleep(QUEUE).await,
        _ if name.starts_with("/api/") => tokio::time::sleep(CHAT).await,
        _ => {}
    }
    next.run(request).await
}

impl Stack<'_> {
    /// The time until the reply is sent, less the model's, and the calls until then.
    async fn answer(&mut self, request: Request<Body>) -> (Duration, usize) {
        let (parts, body) = request.into_parts();
        let request = Request::from_parts(parts, axum::body::to_bytes(body, usize::MAX).await.unwrap());
        self.calls.lock().unwrap().clear();
        let (began, mut next) = (Instant::now(), Some((0, url_event(&request))));
        while let Some((index, event)) = next {
            let sandbox = match &mut self.sandboxes[index] {
                Some(sandbox) => sandbox,
                cold => cold.insert(Sandbox::start((self.start)(FUNCTIONS[index]), TIMEOUT).await),
            };
            sandbox.invoke(&event).await.unwrap();
            next = self.queued.lock().unwrap().take().map(|job| {
                let index = match Job::decode(&job).unwrap().stage() {
                    Stage::Route => 1,
                    Stage::Verify => 2,
                    Stage::Execute => 3,
                };
                (index, queue_event(QUEUE_ARN, "message", &job))
            });
        }
        let (calls, ended) = (self.calls.lock().unwrap(), Instant::now());
        // A click's reply goes to its response URL, past the delays, as the last thing that is done.
        let reply = calls.iter().position(|(_, name)| name.starts_with("/api/chat.")).unwrap_or(calls.len());
        let sent = calls.get(reply).map_or(ended, |(at, _)| *at);
        (sent - began - MODEL * self.outside.model_calls() as u32, reply)
    }
}
