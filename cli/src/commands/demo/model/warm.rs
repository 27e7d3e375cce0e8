//! A local model reads a new prompt slowly. It is shown each caller's prefix before anyone waits for it.

use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use usher_adapters::driver::Door;
use usher_core::config::Config;
use usher_core::decide::{Event, Operation};
use usher_core::model::{Completion, ModelResponse, Prompt, ToolCall};
use usher_core::request::thread::Context;
use usher_core::request::{Brief, Entrance};

use crate::commands::ask::local_person;

const SENTENCE: &str = "which services are there?";
const ITS_TOOL: &str = "service_list";
const TIME_FOR_A_PREFIX: Duration = Duration::from_secs(900);

pub async fn warm(url: &str, door: &Door, report: &impl Fn(String)) -> Result<()> {
    let Some(model) = &door.model else { return Ok(()) };
    let prompts = prompts(&door.config, door.services.clock.now());
    for (done, prompt) in prompts.iter().enumerate() {
        report(format!("The model is reading its instructions, part {} of {}", done + 1, prompts.len()));
        let heard = model.hear(&Prompt { max_output: 1, timeout: TIME_FOR_A_PREFIX, ..prompt.clone() }).await;
        heard.answer.map_err(|trouble| anyhow!("the model at {url} {trouble}"))?;
    }
    Ok(())
}

/// Those of real operations, so that they cannot drift. The operator's is last, as it is needed first.
fn prompts(config: &Config, now: Timestamp) -> Vec<Prompt> {
    let roles = config.policy.roles().iter().map(|role| role.name.clone()).collect();
    let brief = Brief::new(local_person(), roles, Entrance::Chat, SENTENCE, Context::default());
    let after = |addressed, event| {
        let mut operation = Operation::new(Brief { addressed, ..brief.clone() }, config, now);
        operation.step(Event::Resume, config, now);
        operation.step(event, config, now);
        operation.prompt(config, now)
    };
    let call = ToolCall { id: String::new(), name: ITS_TOOL.into(), arguments: "{}".into() };
    let bound = ModelResponse {
        answer: Ok(Completion { calls: vec![call], ..Completion::default() }),
        latency: Duration::ZERO,
    };
    let (intake, verifier, operator) =
        (after(false, Event::Resume), after(true, Event::ModelResponse(bound)), after(true, Event::Resume));
    [intake, verifier, operator].into_iter().flatten().collect()
}
