//! The function binaries under a stand-in for Lambda, in turn with Bolt and a function that does nothing.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, Request, StatusCode};
use axum::routing::post;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::process::Command;
use usher::local::database::Embedded;
use usher_adapters::services::Clock;
use usher_tests::Platform;
use usher_tests::fake::lambda::{Sandbox, queue_event, url_event};
use usher_tests::fake::slack::SIGNING_SECRET;

use crate::bolt::Bolt;
use crate::inputs::{SENTENCE, USUAL_COMMANDS};
use crate::measure::{Samples, figure, heading, memory_mib, row};
use crate::outside::{Outside, RESULT};
use crate::project::{Project, binary, function_binary, mention};
use crate::tls;

const COLD_STARTS: usize = 15;
const WARM_REQUESTS: usize = 20;
/// The last round's processes would otherwise slow the first start of the next.
const TIME_TO_EXIT: Duration = Duration::from_millis(200);
pub const TIMEOUT: Duration = Duration::from_secs(120);
pub const QUEUE_ARN: &str = "arn:aws:sqs:eu-west-1:123456789012:queue";

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Request,
    /// The one that the function before it queued.
    Job,
    Schedule,
}

struct Contender<'a> {
    name: String,
    takes: Takes,
    command: Box<dyn Fn() -> Command + 'a>,
    cold: Samples,
    warm: Samples,
    peak: Samples,
}

pub type Queued = Arc<Mutex<Option<String>>>;

pub async fn run() {
    let (outside, queued, keys) =
        (Outside::start(Duration::ZERO).await, Queued::default(), tempfile::tempdir().unwrap());
    let url = tls::serve(outside.router.clone().route("/", aws(queued.clone()).await), keys.path()).await;
    let (usual, large, bolt) = (Project::new(&url, USUAL_COMMANDS), Project::new(&url, 1000), Bolt::bundle());
    let on_aws = |project: &Project, program: &Path| function(project, program, &url, keys.path());
    let usher = |project, name: &str| on_aws(project, &function_binary(name));

    let mut contenders = vec![
        Contender::new("Rust, doing nothing", Takes::Schedule, || on_aws(&usual, &binary("idle-function"))),
        Contender::new("Bolt for JavaScript", Takes::Request, || {
            bolt.function("ingest", &usual, &url, keys.path())
        }),
        Contender::new("ingest, secret from SSM", Takes::Request, || {
            let mut ingest = usher(&usual, "ingest");
            ingest.env("USHER_SECRETS_PATH", "/usher");
            ingest
        }),
    ];
    for (project, size) in [(&usual, ""), (&large, ", 1,000 commands")] {
        // Verify has no part in this sentence.
        for name in ["ingest", "route", "execute"] {
            let takes = if name == "ingest" { Takes::Request } else { Takes::Job };
            contenders.push(Contender::new(&format!("{name}{size}"), takes, move || usher(project, name)));
        }
    }
    contenders.push(Contender::new("replay", Takes::Schedule, || usher(&usual, "replay")));

    for _ in 0..COLD_STARTS {
        tokio::time::sleep(TIME_TO_EXIT).await;
        let mut sandboxes: Vec<_> = contenders.iter().map(|_| None).collect();
        for _ in 0..=WARM_REQUESTS {
            for (contender, sandbox) in contenders.iter_mut().zip(&mut sandboxes) {
                let job = queued.lock().unwrap().take();
                contender.invoke(sandbox, &event(contender.takes, job, &outside).await).await;
                assert!(
                    contender.takes != Takes::Request || queued.lock().unwrap().is_some(),
                    "nothing was queued"
                );
            }
            for _ in [&usual, &large] {
                assert!(outside.reply().await.text.contains(RESULT));
            }
        }
        for (contender, sandbox) in contenders.iter_mut().zip(sandboxes.iter().flatten()) {
            contender.peak.add(memory_mib(sandbox.pid(), "VmHWM"));
        }
    }
    heading(&["Function", "Spawn to first answer, ms", "Warm, ms", "Peak, MiB"]);
    for Contender { name, cold, warm, peak, .. } in contenders {
        row!(name, figure(cold.median()), figure(warm.median()), figure(peak.median()));
    }
}

impl<'a> Contender<'a> {
    fn new(name: &str, takes: Takes, command: impl Fn() -> Command + 'a) -> Self {
        let [cold, warm, peak] = Default::default();
        Self { name: name.to_owned(), takes, command: Box::new(command), cold, warm, peak }
    }

    async fn invoke(&mut self, sandbox: &mut Option<Sandbox>, event: &Value) {
        let answer = match sandbox {
            Some(sandbox) => self.warm.time(sandbox.invoke(event)).await,
            None => {
                let sandbox = sandbox.insert(Sandbox::start((self.command)(), TIMEOUT).await);
                let answer = sandbox.invoke(event).await;
                self.cold.add_ms(sandbox.spawned.elapsed());
                answer
            }
        };
        let answer = answer.unwrap_or_else(|fault| panic!("{}: {fault:?}", self.name));
        assert!(self.takes != Takes::Request || answer["statusCode"] == 200, "{}: {answer}", self.name);
    }
}

async fn event(takes: Takes, job: Option<String>, outside: &Outside) -> Value {
    match takes {
        Takes::Request => {
            let (parts, body) = outside.slack.message(mention(SENTENCE), Timestamp::now()).into_parts();
            url_event(&Request::from_parts(parts, axum::body::to_bytes(body, usize::MAX).await.unwrap()))
        }
        Takes::Job => queue_event(QUEUE_ARN, "message", &job.expect("no job was queued")),
        Takes::Schedule => json!({"max_requests": 1}),
    }
}

pub fn function(project: &Project, program: &Path, url: &str, keys: &Path) -> Command {
    let mut command = project.command(program);
    command
        .env("SSL_CERT_FILE", keys.join(tls::ROOTS))
        .env("NODE_EXTRA_CA_CERTS", keys.join(tls::CERTIFICATE));
    command.envs(
        ["ROUTE", "VERIFY", "EXECUTE"].map(|name| (format!("USHER_{name}_QUEUE"), format!("{url}/1/{name}"))),
    );
    command.envs([
        ("AWS_ENDPOINT_URL", url),
        ("AWS_REGION", "eu-west-1"),
        ("AWS_ACCESS_KEY_ID", "bench"),
        ("AWS_SECRET_ACCESS_KEY", "bench"),
        ("SLACK_API_URL", &format!("{url}/api/")),
        ("USHER_CONFIG", "usher.toml"),
        ("USHER_LOG_TABLE", "log"),
        ("USHER_STATE_TABLE", "state"),
    ]);
    command
}

/// SQS, SSM and DynamoDB, which all take a post to the root.
pub async fn aws(queued: Queued) -> axum::routing::MethodRouter {
    let embedded = Embedded::in_memory().unwrap();
    embedded.store(&Clock::default()).await.unwrap();
    post(async move |headers: HeaderMap, body: String| {
        let (status, answer) = match headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap() {
            "SendMessage" => {
                let message: Value = serde_json::from_str(&body).unwrap();
                *queued.lock().unwrap() = message["MessageBody"].as_str().map(str::to_owned);
                (200, json!({"MessageId": "message"}).to_string())
            }
            "GetParameter" => (200, json!({"Parameter": {"Value": SIGNING_SECRET}}).to_string()),
            operation => embedded.answer(operation, body.as_bytes()),
        };
        (StatusCode::from_u16(status).unwrap(), [("content-type", "application/x-amz-json-1.0")], answer)
    })
}
