//! What a conversation needs from a chat platform, so that one test runs on any of them.

use axum::body::Body;
use axum::http::Request;
use jiff::Timestamp;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Who(pub &'static str);

pub struct Said<'a> {
    pub who: Who,
    pub text: &'a str,
    pub mentions_door: bool,
    pub starts_thread: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sight {
    Everyone,
    /// By the person's name.
    Only(String),
    /// It took the place of an earlier message.
    Replaced,
}

#[derive(Clone, Debug)]
pub struct Button {
    pub label: String,
    /// The platform's own form of it, which a click sends back.
    pub native: Value,
}

/// A message as people see it: without markup, and with `@name` for a mention.
#[derive(Clone, Debug)]
pub struct Shown {
    pub sight: Sight,
    pub text: String,
    pub buttons: Vec<Button>,
    /// The platform's own form of it.
    pub native: Value,
}

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.sight {
            Sight::Everyone => {}
            Sight::Only(name) => write!(f, "(only {name}) ")?,
            Sight::Replaced => write!(f, "(edited) ")?,
        }
        // A run's id derives from its message's, which differs between platforms.
        let ids = regex::Regex::new(r"\b[0-9a-f]{12}(?:[0-9a-f]{20})?\b").unwrap();
        write!(f, "{}", ids.replace_all(&self.text, "<id>"))?;
        let labels: Vec<_> = self.buttons.iter().map(|button| format!("[{}]", button.label)).collect();
        if labels.is_empty() { Ok(()) } else { write!(f, "\n{}", labels.join(" ")) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    pub name: String,
    pub bytes: Vec<u8>,
    pub sight: Sight,
}

pub trait Platform: Send + Sync {
    /// The signed request that the platform would send for this.
    fn message(&self, said: Said, now: Timestamp) -> Request<Body>;

    fn click(&self, who: Who, shown: &Shown, button: &Button, now: Timestamp) -> Request<Body>;

    /// The oldest message of the door's that has not been read.
    fn next_shown(&self) -> Option<Shown>;

    /// The files that the door has sent.
    fn uploads(&self) -> Vec<Upload>;

    /// Their contents, where all are text.
    fn files(&self) -> Vec<String> {
        self.uploads().into_iter().map(|upload| String::from_utf8(upload.bytes).unwrap()).collect()
    }
}
