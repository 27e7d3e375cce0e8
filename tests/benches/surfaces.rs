//! From a request to its answer on each surface, through a real `usher dev` or a real `usher` process.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use usher_tests::fake::discord::FakeDiscord;
use usher_tests::{ANA, Button, Platform, Shown, Sight};

use crate::inputs::{LINE, SENTENCE, USUAL_COMMANDS, WRITE};
use crate::measure::{Samples, figure, heading, row};
use crate::outside::{Outside, RESULT};
use crate::project::{Dev, Project, mention};

const SIZES: [usize; 3] = [USUAL_COMMANDS, 10 * USUAL_COMMANDS, 1000];
const REQUESTS: usize = 150;
const PROCESSES: usize = 9;
const LONG_MESSAGE_WORDS: usize = 1500;

enum Way {
    Slack(String),
    SlackClick,
    Discord(&'static str),
    DiscordClick,
    Http(&'static str, Value),
    Cli(&'static str, &'static str),
}

struct Door {
    outside: Outside,
    project: Project,
    dev: Dev,
    /// Only to sign interactions.
    discord: FakeDiscord,
}

pub async fn run() {
    let call = json!({"name": "deploy_status", "arguments": {"service": "api"}});
    let ways = [
        ("Slack, sentence", Way::Slack(SENTENCE.into())),
        (
            "Slack, sentence of 1,500 words",
            Way::Slack("by the way ".repeat(LONG_MESSAGE_WORDS / 3) + SENTENCE),
        ),
        ("Slack, typed line", Way::Slack(LINE.into())),
        ("Slack, click", Way::SlackClick),
        ("Discord, sentence", Way::Discord(SENTENCE)),
        ("Discord, typed line", Way::Discord(LINE)),
        ("Discord, click", Way::DiscordClick),
        ("HTTP, sentence", Way::Http("/v1/messages", json!({"text": SENTENCE}))),
        ("HTTP, typed line", Way::Http("/v1/commands", json!({"line": LINE}))),
        (
            "MCP, tool call",
            Way::Http("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})),
        ),
        ("`usher ask`", Way::Cli("ask", SENTENCE)),
        ("`usher run`", Way::Cli("run", LINE)),
    ];
    let mut doors = Vec::new();
    for size in SIZES {
        let outside = Outside::start(Duration::ZERO).await;
        let project = Project::new(&outside.url, size);
        let discord = FakeDiscord::start(Default::default(), Default::default()).await;
        doors.push(Door { discord, dev: project.dev().await, outside, project });
    }
    heading(&["Request", "Model calls", "Median, ms", "p95, ms", "Median with 150 commands", "With 1,000"]);
    for (name, way) in ways {
        let count = if matches!(way, Way::Cli(..)) { PROCESSES } else { REQUESTS };
        let mut samples = SIZES.map(|_| Samples::default());
        for (door, samples) in doors.iter().zip(&mut samples) {
            for _ in 0..count {
                let answer = door.ask(&way, samples).await;
                assert!(answer.contains(RESULT), "{name}: {answer}");
                // The door takes its reaction down after the reply, which is no part of the next request.
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        }
        let calls = doors[0].outside.model_calls() as f64 / count as f64;
        let [usual, tenfold, thousand] = samples.each_ref().map(|samples| figure(samples.median()));
        row!(name, calls, usual, figure(samples[0].percentile(95)), tenfold, thousand);
    }
}

impl Door {
    async fn ask(&self, way: &Way, samples: &mut Samples) -> String {
        let Self { outside, project, dev, discord } = self;
        let (slack, now) = (&outside.slack, Timestamp::now());
        let chat = async |request| tokio::join!(dev.post(request), outside.reply()).1;
        let interact = async |request| tokio::join!(dev.post(request), outside.discord_reply()).1;
        match way {
            Way::Slack(text) => samples.time(chat(slack.message(mention(text), now))).await.text,
            Way::SlackClick => {
                let offer = chat(slack.message(mention(WRITE), now)).await;
                samples.time(chat(slack.click(ANA, &offer, &offer.buttons[0], now))).await.text
            }
            Way::Discord(text) => samples.time(interact(discord.message(mention(text), now))).await,
            Way::DiscordClick => {
                let mut native: Value =
                    serde_json::from_str(&interact(discord.message(mention(WRITE), now)).await).unwrap();
                (native["id"], native["channel_id"]) = ("1".into(), discord.server().thread.clone().into());
                let run =
                    Button { label: "Run".into(), native: native["components"][0]["components"][0].clone() };
                let offer =
                    Shown { sight: Sight::Everyone, text: String::new(), buttons: Vec::new(), native };
                samples.time(interact(discord.click(ANA, &offer, &run, now))).await
            }
            Way::Http(path, body) => samples.time(dev.post(project.client_request(path, body))).await,
            Way::Cli(verb, text) => {
                let arguments: Vec<_> = [*verb].into_iter().chain(text.split(' ')).collect();
                samples.time(project.usher(&arguments)).await.output
            }
        }
    }
}
