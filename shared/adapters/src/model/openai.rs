//! OpenAI's chat completions, and the many servers that copy them.

use async_trait::async_trait;
use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use usher_core::model::{Completion, Exchange, Format, ToolCall, Trouble, Usage};

use super::concession::{Asking, Complaints, Concession};
use super::remote::{NO_ANSWER, Wire, count, string};
use super::responses;
use super::schema::with_object_root;
use crate::services::{Http, Services};

pub struct OpenAi;

#[async_trait]
impl Wire for OpenAi {
    const COMPLAINTS: &[Complaints] = &[&[
        ("max_completion_tokens", Concession::OtherTokenLimit),
        // Not every gateway has the Responses API, so the model is first asked without reasoning.
        ("reasoning_effort", Concession::NoReasoning),
        ("reasoning_effort", Concession::ResponsesApi),
        ("v1/responses", Concession::ResponsesApi),
        ("not a chat model", Concession::ResponsesApi),
        ("reasoning.effort", Concession::NoEffort),
        ("encrypted", Concession::NoThinking),
        ("parallel_tool_calls", Concession::NoParallelSetting),
        ("schema", Concession::ObjectRoot),
    ]];

    fn body(&self, asking: &Asking) -> Value {
        if asking.concedes(Concession::ResponsesApi) {
            return responses::body(asking);
        }
        let prompt = asking.prompt;
        let opening = [("system", prompt.system.as_str())].into_iter().chain(asking.opening());
        let opening = opening.map(|(role, content)| json!({"role": role, "content": content}));
        let mut body = json!({"model": asking.config.name, "messages": opening.chain(prompt.exchanges.iter().flat_map(turns)).collect::<Vec<_>>()});
        // OpenAI's reasoning models take only the newer name, and Ollama only the older.
        let takes_newer = asking.config.is_at_provider() != asking.concedes(Concession::OtherTokenLimit);
        body[if takes_newer { "max_completion_tokens" } else { "max_tokens" }] = prompt.max_output.into();
        match &prompt.format {
            Format::Words => {}
            Format::Schema { name, schema } => {
                let needs_object = asking.config.is_at_provider() || asking.concedes(Concession::ObjectRoot);
                let schema = if needs_object { &with_object_root(schema) } else { schema };
                body["response_format"] =
                    json!({"type": "json_schema", "json_schema": {"name": name, "schema": schema}});
            }
            Format::Tools { tools, .. } => {
                let function = |tool: &usher_core::model::Tool| json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}});
                body["tools"] = tools.iter().map(function).collect();
                // llama.cpp ignores a tool chosen by name, so a lone tool is forced this way too.
                body["tool_choice"] = if asking.is_forced() { "required" } else { "auto" }.into();
                if !asking.concedes(Concession::NoParallelSetting) {
                    body["parallel_tool_calls"] = asking.takes_several_calls().into();
                }
                if asking.concedes(Concession::NoReasoning) {
                    body["reasoning_effort"] = "none".into();
                }
            }
        }
        body
    }

    fn options(&self, asking: &Asking) -> Value {
        let written = &asking.config.options;
        if asking.concedes(Concession::ResponsesApi) {
            responses::options(written)
        } else {
            written.clone().into()
        }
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
            .or("https://api.openai.com/v1".parse().ok())
            .ok_or(Trouble::Unreachable)?;
        let path = if asking.concedes(Concession::ResponsesApi) { "responses" } else { "chat/completions" };
        let request = services.http.post(Http::under(&base, path.split('/'))).json(&body);
        Ok(key.into_iter().fold(request, |request, key| request.bearer_auth(key.expose_secret())))
    }

    fn answer(&self, asking: &Asking, body: &Value) -> Option<Completion> {
        if asking.concedes(Concession::ResponsesApi) {
            return responses::answer(body);
        }
        // A gateway whose upstream fails midway says so here, under HTTP 200.
        let choice = body.get("choices")?.get(0).filter(|choice| choice["finish_reason"] != "error")?;
        let message = choice.get("message").filter(|message| message.is_object())?;
        let call = |(position, call): (usize, &Value)| ToolCall {
            id: call["id"]
                .as_str()
                .filter(|id| !id.is_empty())
                .map_or_else(|| format!("call_{position}"), str::to_owned),
            name: string(&call["function"]["name"]),
            arguments: match &call["function"]["arguments"] {
                object @ Value::Object(_) => object.to_string(),
                text => string(text),
            },
        };
        let usage = &body["usage"];
        Some(Completion {
            text: text_of(&message["content"]),
            calls: message["tool_calls"].as_array().into_iter().flatten().enumerate().map(call).collect(),
            cut_off: choice["finish_reason"] == "length",
            refused: choice["finish_reason"] == "content_filter" || !string(&message["refusal"]).is_empty(),
            native: json!({"tool_calls": message["tool_calls"], "reasoning_content": message["reasoning_content"]}),
            usage: Usage {
                input: count(&usage["prompt_tokens"]),
                cached: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                output: count(&usage["completion_tokens"]),
            },
        })
    }
}

/// Some servers give the text in parts, and some leave the model's thinking in front of it.
fn text_of(content: &Value) -> String {
    let text = content
        .as_array()
        .map_or_else(|| string(content), |parts| parts.iter().map(|part| string(&part["text"])).collect());
    let thought = text
        .trim_start()
        .strip_prefix("<think>")
        .map(|rest| rest.split_once("</think>").unwrap_or_default().1);
    thought.map_or(text.clone(), |said| said.trim().to_owned())
}

fn turns(Exchange { answer, feedback, .. }: &Exchange) -> Vec<Value> {
    if answer.calls.is_empty() {
        let content = if answer.text.is_empty() { NO_ANSWER } else { &answer.text };
        return vec![
            json!({"role": "assistant", "content": content}),
            json!({"role": "user", "content": feedback}),
        ];
    }
    let as_sent = |(position, call): (usize, &ToolCall)| {
        // Fields of the server's own, such as a thought signature, go back with the call.
        let mut native = answer
            .native
            .get("tool_calls")
            .and_then(|calls| calls.get(position))
            .filter(|native| native.is_object())
            .cloned()
            .unwrap_or_else(|| json!({}));
        // llama.cpp refuses a history that holds broken JSON, even its own.
        let arguments =
            if serde_json::from_str::<Value>(&call.arguments).is_ok() { &call.arguments } else { "{}" };
        native["id"] = call.id.as_str().into();
        native["type"] = "function".into();
        native["function"] = json!({"name": call.name, "arguments": arguments});
        native
    };
    let calls: Vec<_> = answer.calls.iter().enumerate().map(as_sent).collect();
    let results =
        answer.calls.iter().map(|call| json!({"role": "tool", "tool_call_id": call.id, "content": feedback}));
    let content = (!answer.text.is_empty()).then_some(&answer.text);
    let mut said = json!({"role": "assistant", "content": content, "tool_calls": calls});
    // DeepSeek refuses a call that comes back without the thinking that led to it.
    if let Some(thinking) = answer.native.get("reasoning_content").filter(|thinking| thinking.is_string()) {
        said["reasoning_content"] = thinking.clone();
    }
    [said].into_iter().chain(results).collect()
}
