//! A folder whose configuration names a scripted model.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Json, Router};
use serde_json::{Value, json};
use usher::starter::Starter;

use crate::folder::{Folder, Ran};

#[derive(Default)]
struct Script {
    answers: VecDeque<Option<Value>>,
    asked: Vec<Value>,
}

pub struct Lab {
    pub folder: Folder,
    script: Arc<Mutex<Script>>,
    _server: tokio::runtime::Runtime,
}

impl Lab {
    /// The operations starter, with no role for anyone.
    pub fn new() -> Self {
        let (server, script) = (tokio::runtime::Runtime::new().unwrap(), Arc::<Mutex<Script>>::default());
        let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        server.spawn(
            axum::serve(listener, Router::new().fallback(answer).with_state(script.clone())).into_future(),
        );
        let model =
            format!("[model]\nprovider = 'openai'\nname = 'scripted'\nbase_url = 'http://{address}/v1'");
        let agent = "[agents.general]\nkind = 'model'\ndescription = 'Talks.'\neffect = 'read'";
        let folder = Folder::new();
        folder.write("usher.toml", &format!("{model}\n{agent}\n{}", Starter::Operations.catalogue()));
        Self { folder, script, _server: server }
    }

    /// `None` is HTTP 503.
    pub fn sends(&self, body: Option<Value>) -> &Self {
        self.script.lock().unwrap().answers.push_back(body);
        self
    }

    fn then(&self, message: Value) -> &Self {
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 75}});
        self.sends(Some(json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})))
    }

    pub fn calls(&self, tool: &str, arguments: Value) -> &Self {
        let function = json!({"name": tool, "arguments": arguments.to_string()});
        self.then(json!({"tool_calls": [{"id": "call", "type": "function", "function": function}]}))
    }

    pub fn says(&self, text: &str) -> &Self {
        self.then(json!({"content": text}))
    }

    pub fn fails(&self) -> &Self {
        self.sends(None)
    }

    pub fn rules(&self, agrees: bool) -> &Self {
        self.calls("verify", json!({"agrees": agrees, "reason": "So it reads."}))
    }

    pub fn binds(&self, tool: &str, arguments: Value) -> &Self {
        self.calls(tool, arguments).rules(true)
    }

    pub fn declines(&self) -> &Self {
        self.calls("decline", json!({"reason": "Nothing fits."}))
    }

    /// The body of every request since the last look.
    pub fn asked(&self) -> Vec<Value> {
        std::mem::take(&mut self.script.lock().unwrap().asked)
    }

    pub fn eval(&self, cases: &[Value], flags: &[&str]) -> Ran {
        self.eval_text(&usher_core::common::text::join(cases, "\n"), flags)
    }

    /// An unused answer fails the test.
    pub fn eval_text(&self, cases: &str, flags: &[&str]) -> Ran {
        self.folder.write("cases.jsonl", cases);
        let ran = self.folder.usher(&[&["eval", "cases.jsonl", "--json"], flags].concat());
        assert_eq!(self.script.lock().unwrap().answers.len(), 0, "answers were left: {ran:#?}");
        ran
    }
}

async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    Json(body): Json<Value>,
) -> Result<Json<Value>, impl IntoResponse> {
    let mut script = script.lock().unwrap();
    script.asked.push(body);
    script
        .answers
        .pop_front()
        .flatten()
        .map(Json)
        .ok_or((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "0")]))
}

/// The value at a JSON pointer in each line that was printed.
pub fn each(ran: &Ran, pointer: &str) -> Vec<Value> {
    let field = |line| serde_json::from_str::<Value>(line).unwrap().pointer(pointer).unwrap().clone();
    ran.out.lines().map(field).collect()
}

/// The rest of the summary's line that starts with `name`, single-spaced.
pub fn figure(ran: &Ran, name: &str) -> String {
    let rest = ran.err.lines().find_map(|line| line.trim_start().strip_prefix(name));
    rest.unwrap_or_else(|| panic!("no {name} in {}", ran.err))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
