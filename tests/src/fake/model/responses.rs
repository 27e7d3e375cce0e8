//! OpenAI's Responses API: what it requires of a request, and the shape of its answer.

use serde_json::{Value, json};

use super::Scripted;
use super::wire::{items, require};

const SEALED: &str = "sealed reasoning";
const CHAT_FIELDS: [&str; 5] =
    ["messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "response_format"];

pub fn check(body: &Value) -> Result<(), String> {
    require(CHAT_FIELDS.iter().all(|name| body.get(name).is_none()), "no field of chat completions")?;
    require(body["max_output_tokens"].as_u64().is_none_or(|limit| limit >= 16), "16 output tokens or more")?;
    let is_flat = |tool: &Value| tool["name"].is_string() && tool["strict"].is_boolean();
    require(items(&body["tools"]).all(is_flat), "a tool has its name and `strict` at the top")?;
    let (mut unanswered, mut has_reasoning) = (Vec::new(), false);
    for item in items(&body["input"]) {
        let is_from_the_model = item.get("id").is_some();
        match item["type"].as_str() {
            Some("reasoning") => {
                require(
                    body["store"] != false || item["encrypted_content"] == SEALED,
                    "reasoning that was not stored",
                )?;
                has_reasoning = true;
                continue;
            }
            Some("function_call") => unanswered.push(&item["call_id"]),
            Some("function_call_output") => {
                require(unanswered.contains(&&item["call_id"]), "an output answers a call")?;
                unanswered.retain(|id| **id != item["call_id"]);
            }
            _ => {
                require(unanswered.is_empty() && item["role"].is_string(), "every call gets its output next")?
            }
        }
        require(!is_from_the_model || has_reasoning, "an item comes back with its reasoning")?;
        has_reasoning &= is_from_the_model;
    }
    let input: Vec<_> = items(&body["input"]).collect();
    let is_left_alone = |pair: &[&Value]| pair[0]["type"] == "reasoning" && pair[1].get("id").is_none();
    require(!input.windows(2).any(is_left_alone), "reasoning comes back with the item that it led to")?;
    require(unanswered.is_empty(), "every call gets its output")
}

pub fn answer(Scripted { text, calls, cut_off, refused, .. }: &Scripted) -> Value {
    let id = |kind: &str| format!("{kind}_{:x}", rand::random::<u32>());
    let message = |part| json!({"type": "message", "id": id("msg"), "role": "assistant", "content": [part]});
    let mut output =
        vec![json!({"type": "reasoning", "id": id("rs"), "summary": [], "encrypted_content": SEALED})];
    output.extend(
        (!text.is_empty()).then(|| message(json!({"type": "output_text", "text": text, "annotations": []}))),
    );
    output
        .extend(refused.then(|| message(json!({"type": "refusal", "refusal": "I cannot help with that."}))));
    output.extend(calls.iter().map(|(name, arguments)| {
        json!({"type": "function_call", "id": id("fc"), "call_id": id("call"), "name": name, "arguments": arguments})
    }));
    json!({
        "status": if *cut_off { "incomplete" } else { "completed" },
        "incomplete_details": cut_off.then(|| json!({"reason": "max_output_tokens"})),
        "output": output,
        "usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 80}, "output_tokens": 10},
    })
}
