//! One real question to the operator, with this configuration's menu. Its answer is never acted on.

use usher_adapters::model::connect;
use usher_core::common::ids::PersonId;
use usher_core::config::{Forcing, ModelConfig, Provider};
use usher_core::decide::{Event, Operation};
use usher_core::log::{Attempt, Entry};
use usher_core::model::{Fault, Trouble};
use usher_core::request::thread::Context;
use usher_core::request::{Brief, Entrance};

use super::{Finding, Subject};

const CHECK: &str = "model";
const QUESTION: &str = "Which commands can I use here?";

pub async fn check(subject: &Subject) -> Finding {
    let Some(table) = &subject.config.model else {
        return Finding::warning(CHECK, "there is none, so only typed lines work", "add a [model] table");
    };
    let (attempts, name, forcing) = (ask(subject, table).await, &table.name, table.forcing());
    let Some(last) = attempts.last() else {
        return Finding::skipped(CHECK, "this configuration decides the test question without a model");
    };
    let other = if forcing == Forcing::Schema { Forcing::Tool } else { Forcing::Schema };
    let reformat = format!("try forcing = \"{other}\" under [model], or a model that is better with tools");
    match &last.fault {
        None if attempts.len() == 1 => {
            let (latency, tokens) = (last.latency_ms, last.usage.input);
            let cost = format!("{latency} ms, {tokens} input tokens");
            Finding::ok(CHECK, format!("{name} made a valid call with forcing = \"{forcing}\" ({cost})"))
        }
        None => Finding::warning(
            CHECK,
            format!("{name} needed {} tries to make a valid call", attempts.len()),
            reformat,
        ),
        Some(Fault::Violation(violation)) => {
            Finding::failed(CHECK, format!("{name} made no valid call: {violation}"), reformat)
        }
        Some(Fault::Trouble(trouble)) => {
            Finding::failed(CHECK, format!("{name} {trouble}"), advice(*trouble, table, subject))
        }
    }
}

/// Until an answer is accepted or the operator is given up on.
async fn ask(Subject { config, services, .. }: &Subject, table: &ModelConfig) -> Vec<Attempt> {
    let (model, now) = (connect(table, services), || services.clock.now());
    let roles = config.policy.roles().iter().map(|role| role.name.clone()).collect();
    let brief =
        Brief::new(PersonId::on("local", "doctor"), roles, Entrance::Prose, QUESTION, Context::default());
    let mut operation = Operation::new(brief, config, now());
    operation.step(Event::Resume, config, now());
    let mut attempts = Vec::new();
    while let Some(prompt) = operation.prompt(config, now()) {
        let heard = model.hear(&prompt).await;
        let mut is_settled = false;
        for entry in operation.step(Event::ModelResponse(heard), config, now()).records {
            match entry {
                Entry::Attempt(attempt) => {
                    is_settled |= attempt.fault.is_none();
                    attempts.push(attempt);
                }
                Entry::Fallback { .. } => is_settled = true,
                _ => {}
            }
        }
        if is_settled {
            break;
        }
    }
    attempts
}

fn advice(trouble: Trouble, table: &ModelConfig, subject: &Subject) -> String {
    match (trouble, table.key_name()) {
        (Trouble::Unauthorized, Some(key)) => subject.how_to_set(key),
        (Trouble::Unauthorized, None) if table.provider != Provider::Bedrock => {
            "name the secret that holds this server's key with `api_key` under [model]".into()
        }
        (Trouble::Unauthorized, None) => {
            "use AWS credentials that allow bedrock:InvokeModel on this model. An account's first call must also \
             subscribe to it: make that one with aws-marketplace:Subscribe and aws-marketplace:ViewSubscriptions, \
             and for Claude send Anthropic's use-case form in the Bedrock console"
                .into()
        }
        (Trouble::Timeout, _) => "raise `deadline` under [door], or use a faster model".into(),
        (Trouble::Unreachable, _) => "check `base_url` under [model], and that the server is running".into(),
        (Trouble::Garbled, _) => "check `provider` and `base_url` under [model]".into(),
        (Trouble::Rejected(_), _) => "check `name`, `base_url`, `forcing` and `options` under [model]".into(),
        (Trouble::RateLimited, _) => "check the account's rate and spending limits with the provider".into(),
        (Trouble::Failing(_), _) => "try again once the provider has recovered".into(),
    }
}
