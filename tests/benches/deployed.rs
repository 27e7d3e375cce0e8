//! How long a person waits when every call takes as long as it might on AWS.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use jiff::Timestamp;
use usher_adapters::job::{Job, Stage};
use usher_tests::fake::lambda::{Sandbox, queue_event, url_event};
use usher_tests::{Platform, Said, Who};

use crate::bolt::Bolt;
use crate::functions::{QUEUE_ARN, Queued, TIMEOUT, aws, function};
use crate::inputs::{LINE, SENTENCE, USUAL_COMMANDS, WRITE};
use crate::measure::{Samples, figure, heading, row};
use crate::outside::{Outside, RESULT};
use crate::project::{Project, function_binary, mention};
use crate::tls;

const STORE: Duration = Duration::from_millis(8);
const QUEUE: Duration = Duration::from_millis(30);
const CHAT: Duration = Duration::from_millis(100);
const MODEL: Duration = Duration::from_millis(400);
const ROUNDS: usize = 7;

/// When each call arrived, and its operation or path.
type Calls = Arc<Mutex<Vec<(Instant, String)>>>;

/// Usher, or the bot that it is compared with.
struct Bot<'a> {
    start: &'a dyn Fn(&str) -> tokio::process::Command,
    /// The function that takes this job.
    consumer: fn(&str) -> &'static str,
}

struct Stack<'a> {
    sandboxes: HashMap<&'static str, Sandbox>,
    bot: &'a Bot<'a>,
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
    let usher = Bot {
        start: &|name| function(&project, &function_binary(name), &url, keys.path()),
        consumer: |job| match Job::decode(job).unwrap().stage() {
            Stage::Route => "route",
            Stage::Verify => "verify",
            Stage::Execute => "execute",
        },
    };
    let bolt = Bolt::bundle();
    let by_hand =
        Bot { start: &|name| bolt.function(name, &project, &url, keys.path()), consumer: |_| "worker" };
    let mut strangers = (0..).map(|number| Who(format!("p{number}").leak()));

    heading(&[
        "Request",
        "Cold, ms",
        "Warm, ms",
        "Warm, within a minute of their last, ms",
        "Calls before the reply",
    ]);
    for (name, bot, text) in [
        ("Sentence", &usher, SENTENCE),
        ("Typed line", &usher, LINE),
        ("Click", &usher, WRITE),
        ("Sentence, in Bolt", &by_hand, SENTENCE),
    ] {
        let (mut times, mut count) = (<[Samples; 3]>::default(), 0);
        for _ in 0..ROUNDS {
            let mut stack = Stack {
                sandboxes: Default::default(),
                bot,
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
                assert!(text == WRITE || shown.text.contains(RESULT), "{name}: {shown}");
                if let Some(run) = shown.buttons.first() {
                    stack.sandboxes.retain(|_, _| column > 0);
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
        let (began, mut next) = (Instant::now(), Some(("ingest", url_event(&request))));
        while let Some((name, event)) = next {
            let sandbox = match self.sandboxes.entry(name) {
                Entry::Occupied(warm) => warm.into_mut(),
                Entry::Vacant(cold) => cold.insert(Sandbox::start((self.bot.start)(name), TIMEOUT).await),
            };
            sandbox.invoke(&event).await.unwrap();
            let job = self.queued.lock().unwrap().take();
            next = job.map(|job| ((self.bot.consumer)(&job), queue_event(QUEUE_ARN, "message", &job)));
        }
        let (calls, ended) = (self.calls.lock().unwrap(), Instant::now());
        // A click's reply goes to its response URL, past the delays, as the last thing that is done.
        let reply = calls.iter().position(|(_, name)| name.starts_with("/api/chat.")).unwrap_or(calls.len());
        let sent = calls.get(reply).map_or(ended, |(at, _)| *at);
        (sent - began - MODEL * self.outside.model_calls() as u32, reply)
    }
}
