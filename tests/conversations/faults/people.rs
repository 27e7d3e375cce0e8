//! What people say, and what they do about what the door shows them.

use std::time::Duration;

use serde_json::Value;
use usher_core::common::ids::RequestId;
use usher_tests::fake::slack::FakeSlack;
use usher_tests::{ANA, BEN, DEV, Platform, SAM, Said, Shown, Who};

use super::ledger::{Conversation, LINE_PRESS};
use super::outside::World;
use super::programs::{self, ALERT, CLIENT};
use super::queue::{Errand, Post};

/// Each is followed by the conversation's item.
const OPENINGS: &[&str] = &[
    "item show",
    "item test",
    "item pin",
    "item drop",
    "item wipe",
    "item melt",
    "item cycle",
    "item cycle",
    "please item_cycle key",
    "please item_show key",
    "please item_test key",
    "please item_pin key",
    "please item_drop key",
    "please lookup_item_find key ITEM then item_show key",
    "please agent name general about",
    "please ask question which",
    "agent:scout look at",
    "agent:coder fix",
    ALERT,
    CLIENT,
];
const QUESTION: &str = "which";
/// All at the same moment. Only Ana may use the offer.
const PRESSES: &[&[(Who, &str)]] = &[
    &[(ANA, "Run")],
    &[(ANA, "Run"), (ANA, "Run")],
    &[(ANA, "Run"), (ANA, "Run"), (ANA, "Run")],
    &[(ANA, "Run"), (ANA, "Cancel")],
    &[(ANA, "Run"), (SAM, "Run")],
    &[(ANA, "Cancel")],
    &[(SAM, "Run")],
];
/// For an offer that needs two others, each time that it changes.
const APPROVALS: &[&[(Who, &str)]] = &[
    &[(SAM, "Run")],
    &[(BEN, "Run"), (BEN, "Run")],
    &[(BEN, "Run"), (SAM, "Run")],
    &[(DEV, "Run"), (ANA, "Run")],
];
const STOPS: &[&[(Who, &str)]] = &[&[], &[], &[], &[(ANA, "Stop")]];
const SUGGESTIONS: &[&[(Who, &str)]] = &[&[(ANA, "item drop")]];
const SLACK_RETRIES: u8 = 3;

pub struct People {
    pub world: World,
    pub slack: FakeSlack,
}

impl People {
    /// The openings come in turn, so that a short run has every one.
    pub fn open_conversation(&self, turn: u64) {
        let conversations = &mut self.world.ledger.lock().unwrap().conversations;
        let index = conversations.len();
        let opening = OPENINGS[turn as usize % OPENINGS.len()].replace("ITEM", &format!("m{index}"));
        let mut conversation = Conversation { opening: format!("{opening} m{index}"), ..Default::default() };
        let text = conversation.opening.clone();
        match opening.as_str() {
            ALERT => programs::fire_alert(&self.world, index),
            CLIENT => conversation.requests.push(programs::ask_as_client(&self.world, index)),
            _ => self.say(&mut conversation, index, &text, true),
        }
        conversations.push(conversation);
    }

    fn say(&self, conversation: &mut Conversation, index: usize, text: &str, mentions_door: bool) {
        let (chaos, starts_thread) = (&self.world.chaos, conversation.requests.is_empty());
        let mut envelope = self.slack.event(&Said { who: ANA, text, mentions_door, starts_thread }, text);
        let field = |name: &str| envelope["event"][name].as_str().unwrap().to_owned();
        let id = RequestId::derive(&["slack", &field("channel"), &field("ts")]);
        match starts_thread {
            true => conversation.thread = field("ts"),
            false => envelope["event"]["thread_ts"] = conversation.thread.as_str().into(),
        }
        // Runbooks come together, so that they contend for their lock.
        let within = if conversation.is_runbook() {
            1
        } else if starts_thread {
            60
        } else {
            3
        };
        let at = Duration::from_secs(chaos.below(within) as u64);
        // Where the door also hears the channel's messages, a mention comes as two events.
        for _ in 0..if mentions_door && chaos.one_in(3) { 2 } else { 1 } {
            let (body, receipt) = (envelope.to_string(), id.to_string());
            let post = Post::Slack { body, conversation: index, receipt, pressed_run: None };
            self.world.agenda.add(at, Errand::Post { post, retries: SLACK_RETRIES });
            envelope["event"]["type"] = "message".into();
        }
        chaos.count("messages");
        conversation.requests.push(id);
    }

    pub async fn read_replies(&self) {
        while let Some(shown) = self.slack.next_shown() {
            let (index, is_news) = self.file(&shown);
            if is_news && !shown.buttons.is_empty() {
                let is_contending = shown.text.contains("The steps of") && self.world.chaos.one_in(2);
                let delay = if is_contending { Duration::ZERO } else { self.world.chaos.delay() };
                let presses = match shown.buttons[0].label.as_str() {
                    "Stop" => STOPS,
                    _ if shown.text.starts_with("Suggested") => SUGGESTIONS,
                    _ if shown.text.contains("item wipe") => APPROVALS,
                    _ => PRESSES,
                };
                for (who, label) in self.world.chaos.pick(presses) {
                    let post = self.press(*who, label, &shown, index).await;
                    self.world.agenda.add(delay, Errand::Post { post, retries: 0 });
                }
            }
            let conversation = &mut self.world.ledger.lock().unwrap().conversations[index];
            if conversation.opens_with(ALERT) {
                self.world.chaos.count("alert shown");
            } else if conversation.opens_with(CLIENT) {
                self.world.chaos.count("client's offer shown");
            } else if conversation.requests.len() == 1 && shown.text.starts_with(QUESTION) {
                self.say(conversation, index, &format!("please item_test key m{index}"), false);
            } else if conversation.requests.len() == 1
                && !conversation.is_runbook()
                && shown.text.contains("is running")
            {
                self.say(conversation, index, &format!("please decline reason hurry m{index}"), true);
            }
        }
    }

    /// Returns the conversation that it belongs to, and whether its text is new there.
    fn file(&self, shown: &Shown) -> (usize, bool) {
        let conversations = &mut self.world.ledger.lock().unwrap().conversations;
        let is_about =
            |ts: &Value| *ts == shown.native["ts"] || (ts.is_string() && *ts == shown.native["thread_ts"]);
        let is_here = |conversation: &Conversation| {
            shown.native["thread_ts"] == conversation.thread
                || conversation.shown.iter().any(|earlier| is_about(&earlier.native["ts"]))
        };
        let begun_by_door = || conversations.iter().position(|it| it.opens_with(programs::opening_of(shown)));
        let index = conversations
            .iter()
            .position(is_here)
            .or_else(begun_by_door)
            .unwrap_or_else(|| panic!("in no thread: {shown}"));
        let seen = &mut conversations[index].shown;
        let is_news = seen.iter().all(|earlier| earlier.text != shown.text);
        seen.push(shown.clone());
        (index, is_news)
    }

    async fn press(&self, who: Who, label: &str, offer: &Shown, conversation: usize) -> Post {
        let button = offer.buttons.iter().find(|button| button.label.starts_with(label)).unwrap();
        let request = self.slack.click(who, offer, button, self.world.clock.now());
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
        let form: Vec<(String, String)> = serde_urlencoded::from_bytes(&body).unwrap();
        let payload: Value = serde_json::from_str(&form[0].1).unwrap();
        let url: url::Url = payload["response_url"].as_str().unwrap().parse().unwrap();
        self.world.chaos.count("clicks");
        let says_line = !["Run", "Cancel"].contains(&label);
        self.world.ledger.lock().unwrap().conversations[conversation].lines_pressed += usize::from(says_line);
        Post::Slack {
            body: String::from_utf8(body.into()).unwrap(),
            conversation,
            receipt: if says_line { format!("{LINE_PRESS}{}", url.path()) } else { url.path().to_owned() },
            pressed_run: (label == "Run").then_some(who.0),
        }
    }
}
