//! Each feature through each way into a real `usher serve`, at a usual size and at ten times that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::Path;
use axum::routing::get;
use jiff::Timestamp;
use serde_json::{Value, json};
use usher_tests::Platform;
use usher_tests::fake::discord::FakeDiscord;
use usher_tests::fake::serve;
use usher_tests::fake::slack::APP_TOKEN;
use usher_tests::fake::teams::FakeTeams;

use crate::chart::matrix;
use crate::inputs::{SENTENCE, USUAL_COMMANDS};
use crate::kubernetes::deployment;
use crate::measure::{Samples, figure, heading, row};
use crate::outside::{Outside, RESULT, setup};
use crate::project::{Dev, Project, mention};

const ROUNDS: usize = 9;
/// For what the door does after its reply, which is no part of the next request.
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
enum Way {
    Slack,
    Socket,
    Teams,
    Discord,
    Http,
    Mcp,
    Cli,
}

/// A sentence of so many words, or a command of `features.toml` with its input.
enum Asked {
    Sentence(usize),
    Command(&'static str, Value),
}

struct Door {
    outside: Outside,
    project: Project,
    serve: Dev,
    /// Only to sign interactions.
    discord: FakeDiscord,
}

pub async fn run() {
    let features = [
        ("Sentence", 15, "words", None),
        ("Runbook", 10, "reads", Some("check")),
        ("Preview", 50, "deployments", Some("restart")),
        ("Live values", 200, "names", Some("find")),
        ("Chart", 2, "series", Some("graph")),
        // The larger result has 2 MiB, all of which is redacted.
        ("Table", 500, "deployments", Some("list")),
    ];
    let ways = [Way::Slack, Way::Socket, Way::Teams, Way::Discord, Way::Http, Way::Mcp, Way::Cli];
    let (door, mut rounds) = (Door::start().await, 0..);
    heading(&["Median, ms", "Slack", "Socket Mode", "Teams", "Discord", "HTTP", "MCP", "Command line"]);
    for (name, usual, unit, verb) in features {
        for size in [usual, 10 * usual] {
            let mut cells = Vec::new();
            for way in ways {
                let mut samples = Samples::default();
                for round in rounds.by_ref().take(ROUNDS) {
                    door.ask(way, &Asked::new(verb, size, round), &mut samples).await;
                    tokio::time::sleep(PAUSE).await;
                }
                cells.push(if samples.is_empty() { String::new() } else { figure(samples.median()) });
            }
            row!(format!("{name}, {size} {unit}"), cells.join(" | "));
        }
    }
}

impl Asked {
    /// `round` differs each time, so that no list of names comes from the door's cache.
    fn new(verb: Option<&'static str>, size: usize, round: usize) -> Self {
        let Some(verb) = verb else { return Self::Sentence(size) };
        let mut input = json!({"size": size, "round": round});
        if verb == "find" {
            // In another letter case, so that the whole list is searched.
            input["name"] = format!("SERVICE-{}", size - 1).into();
        }
        Self::Command(verb, input)
    }

    fn text(&self) -> String {
        match self {
            Self::Sentence(words) => "by the way ".repeat(words / 3 - 1) + SENTENCE,
            Self::Command(verb, input) => {
                let flag = |(name, value)| format!(" --{name} {}", usher_core::common::text::bare(value));
                format!("fleet {verb}{}", input.as_object().unwrap().iter().map(flag).collect::<String>())
            }
        }
    }
}

impl Door {
    async fn start() -> Self {
        let (outside, estate) = (Outside::start(Duration::ZERO).await, serve(|_| estate()).await);
        let setup = setup(&outside.url, USUAL_COMMANDS)
            .changing("[slack]", "[slack]\napp_token = 'SLACK_APP_TOKEN'")
            .secret("SLACK_APP_TOKEN", APP_TOKEN)
            .adding(&FakeTeams::table(&outside.teams.url))
            .adding(&include_str!("features.toml").replace("{estate}", &estate));
        let project = Project::of(setup, &outside.url);
        let serve = project.start(&["serve", "--listen", "127.0.0.1:0"]).await;
        while outside.slack.socket_mode.sockets().opened == 0 {
            tokio::time::sleep(PAUSE).await;
        }
        let discord = FakeDiscord::start(Default::default(), Default::default()).await;
        Self { outside, project, serve, discord }
    }

    async fn ask(&self, way: Way, asked: &Asked, samples: &mut Samples) {
        let Self { outside, project, serve, discord } = self;
        let (text, now) = (asked.text(), Timestamp::now());
        let on = |platform: &dyn Platform| platform.message(mention(&text), now);
        // A runbook shows its progress first.
        let answered = async |platform: &dyn Platform| {
            while !outside.reply_on(platform).await.text.contains(RESULT) {}
        };
        let (path, body) = match (way, asked) {
            (Way::Slack | Way::Teams, _) => {
                let platform: &dyn Platform =
                    if let Way::Slack = way { &outside.slack } else { &outside.teams };
                let request = on(platform);
                return samples.time(async { tokio::join!(serve.post(request), answered(platform)).1 }).await;
            }
            (Way::Socket, _) => {
                let sending = outside.slack.socket_mode.send(on(&outside.slack));
                return samples.time(async { tokio::join!(sending, answered(&outside.slack)).1 }).await;
            }
            (Way::Discord, _) => {
                let posting = serve.post(on(discord));
                let answered = async { while !outside.discord_reply().await.contains(RESULT) {} };
                return samples.time(async { tokio::join!(posting, answered).1 }).await;
            }
            (Way::Cli, _) => {
                let verb = if let Asked::Sentence(_) = asked { "ask" } else { "run" };
                let arguments: Vec<_> = [verb].into_iter().chain(text.split(' ')).collect();
                return assert!(
                    samples.time(project.usher(&arguments)).await.output.contains(RESULT),
                    "{text}"
                );
            }
            (Way::Http, Asked::Sentence(_)) => ("/v1/messages", json!({"text": text})),
            (Way::Http, Asked::Command(..)) => ("/v1/commands", json!({"line": text})),
            (Way::Mcp, Asked::Sentence(_)) => return,
            (Way::Mcp, Asked::Command(verb, input)) => {
                let call = json!({"name": format!("fleet_{verb}"), "arguments": input});
                ("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}))
            }
        };
        let answer = samples.time(serve.post(project.client_request(path, &body))).await;
        assert!(answer.contains(RESULT), "{text}: {answer}");
    }
}

/// It makes each answer once, so that its own work is not timed.
fn estate() -> Router {
    let made = Arc::<Mutex<HashMap<(String, usize), Bytes>>>::default();
    let answer = async move |Path(asked): Path<(String, usize)>| {
        let make = |(kind, size): &(String, usize)| match kind.as_str() {
            "series" => matrix(*size, 0.98),
            _ => json!({"version": RESULT, "items": Value::from_iter((0..*size).map(deployment))}),
        };
        let mut made = made.lock().unwrap();
        let body = made.entry(asked).or_insert_with_key(|asked| make(asked).to_string().into());
        ([("content-type", "application/json")], body.clone())
    };
    Router::new().route("/{kind}/{size}", get(answer))
}
