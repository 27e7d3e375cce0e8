//! What the unit tests share.

use proptest::test_runner::{Config as Runner, RngSeed};

use crate::common::ids::{ChannelId, ThreadId, WorkspaceId};
use crate::config::Config;
use crate::request::{Place, Surface};

pub fn seeded(cases: u32) -> Runner {
    Runner { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Runner::default() }
}

pub fn slack_thread() -> Place {
    let (workspace, channel) = (WorkspaceId::new("T1"), ChannelId::new("C1"));
    Place {
        surface: Surface::Slack,
        workspace,
        channel,
        thread: Some(ThreadId::new("1.1")),
        private: false,
        service: None,
    }
}

pub const FILE: &str = r#"
[model]
provider = "openai"
name = "scripted"

[backends.api]
kind = "http"
url = "http://127.0.0.1:1/v1/"

[roles.all]
members = ["slack:*"]
allow = ["*"]

[agents.general]
kind = "model"
description = "Talks."
effect = "read"

[commands."note list"]
description = "List the notes."
effect = "read"
lookup = true
call = { backend = "api", method = "GET", path = "/notes" }

[commands."note write"]
description = "Write a note."
effect = "write"
destructive = false
risk = "Writes {{ title }}."
call = { backend = "api", method = "POST", path = "/notes" }
params.title = { type = "string", positional = true }
params.folder = { type = "string", positional = true, required = false }
params.rank = { type = "number", positional = true, required = false }
params.body = { type = "string", required = false }
params.pinned = { type = "boolean", required = false }
params.tags = { type = "array", items = { type = "string" }, required = false }
params.meta = { type = "object", required = false }
params.anything = { required = false }
"#;

pub fn config() -> Config {
    Config::check(FILE).map_err(|problems| format!("{problems:#?}")).unwrap().0
}
