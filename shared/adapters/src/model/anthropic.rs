//! Anthropic's Messages API.

use async_trait::async_trait;
use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use usher_core::model::{Completion, Exchange, Format, ToolCall, Trouble};

use super::concession::{Asking, Complaints, Concession};
use super::remote::{NO_ANSWER, Wire, string};
use super::schema::{with_object_root, without_bounds};
use crate::services::{Http, Services};

pub struct Anthropic;

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[async_trait]
impl Wire for Anthropic {
    const COMPLAINTS: &[Complaints] = &[super::blocks::COMPLAINTS];

    fn body(&self, asking: &Asking) -> Value {
        let prompt = asking.prompt;
        let cached = |mut block: Value| {
            block["cache_control"] = json!({"type": "ephemeral"});
            block
        };
        let last_example = (prompt.examples.len() * 2).checked_sub(1);
        let opening = asking.opening().enumerate().map(|(position, (role, said))| {
            json!({"role": role, "content": [if Some(position) == last_example { cached(text(said)) } else { text(said) }]})
        });
        let mut body = json!({
            "model": asking.config.name,
            "max_tokens": prompt.max_output,
            "system": [cached(text(&prompt.system))],
            "messages": opening.chain(prompt.exchanges.iter().flat_map(|exchange| turns(exchange, asking))).collect::<Vec<_>>(),
        });
        if let Some(effort) = asking.effort() {
            body["output_config"]["effort"] = effort.into();
        }
        match &prompt.format {
            Format::Words => {}
            Format::Schema { .. } if asking.concedes(Concession::NoSchema) => {}
            Format::Schema { schema, .. } => {
                let schema = without_bounds(&with_object_root(schema));
                body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
            }
            Format::Tools { tools, .. } => {
                body["tools"] = tools.iter().map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})).collect();
                body["tool_choice"] = json!({"type": if asking.is_forced() { "any" } else { "auto" }, "disable_parallel_tool_use": !asking.takes_several_calls()});
            }
        }
        body
    }

    async fn request(
        &self,
        asking: &Asking<'_>,
        services: &Services,
        key: Option<&SecretString>,
        body: Value,
    ) -> Result<RequestBuilder, Trouble> {
        let base = asking
            .config
            .base_url
            .clone()
            .or("https://api.anthropic.com".parse().ok())
            .ok_or(Trouble::Unreachable)?;
        // People write this address both with and without its version.
        let version = (!base.path().trim_end_matches('/').ends_with("/v1")).then_some("v1");
        let request = services.http.post(Http::under(&base, version.into_iter().chain(["messages"])));
        let request =
            key.into_iter().fold(request, |request, key| request.header("x-api-key", key.expose_secret()));
        Ok(request.header("anthropic-version", "2023-06-01").json(&body))
    }

    fn answer(&self, _: &Asking, body: &Value) -> Option<Completion> {
        let blocks = body.get("content")?.as_array()?;
        let call = |block: &Value| ToolCall {
            id: string(&block["id"]),
            name: string(&block["name"]),
            arguments: block["input"].to_string(),
        };
        let calls = blocks.iter().filter(|block| block["type"] == "tool_use").map(call).collect();
        let counts =
            ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
        Some(super::blocks::answer(
            blocks,
            calls,
            &body["stop_reason"],
            counts.map(|name| &body["usage"][name]),
        ))
    }
}

fn turns(Exchange { answer, feedback, is_error }: &Exchange, asking: &Asking) -> [Value; 2] {
    let mut said = super::blocks::said(answer, asking);
    said.extend((answer.calls.is_empty() && answer.text.trim().is_empty()).then(|| text(NO_ANSWER)));
    let result = |call: &ToolCall| json!({"type": "tool_result", "tool_use_id": call.id, "content": feedback, "is_error": is_error});
    let results: Vec<_> = if answer.calls.is_empty() {
        vec![text(feedback)]
    } else {
        answer.calls.iter().map(result).collect()
    };
    [json!({"role": "assistant", "content": said}), json!({"role": "user", "content": results})]
}
