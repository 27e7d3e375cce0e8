//! What each provider requires of a request, and the shape of its answer.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Scripted, responses};

const TOOLS_WITH_REASONING: &str = "Function tools with reasoning_effort are not supported in /v1/chat/completions. \
    To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    OpenAi,
    Responses,
    Anthropic,
    Bedrock,
}

pub fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}

fn at<'a>(list: &'a Value, pointer: &str) -> Vec<&'a Value> {
    items(list).filter_map(|item| item.pointer(pointer)).collect()
}

fn has_list_without_items(schema: &Value) -> bool {
    let mut fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.values());
    (schema["type"] == "array" && schema.get("items").is_none()) || fields.any(has_list_without_items)
}

pub fn complaint(setting: &str, body: &Value) -> Option<(u16, &'static str)> {
    let text = body.to_string();
    let is_forced = body["tool_choice"] == "required"
        || body["tool_choice"]["type"] == "any"
        || body["toolConfig"]["toolChoice"]["any"].is_object();
    let is_chat = body.get("messages").is_some();
    let complaint = match setting {
        "chat completions" => {
            let only = "This model is only supported in v1/responses and not in v1/chat/completions.";
            return is_chat.then_some((404, only));
        }
        "tools in chat" if body["reasoning_effort"] == "none" => {
            Some("Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
        }
        "tools in chat" => (is_chat && body.get("tools").is_some()).then_some(TOOLS_WITH_REASONING),
        "effort" if is_chat => {
            text.contains(r#""effort":"#).then_some("This model does not support the effort parameter.")
        }
        "effort" => body
            .get("reasoning")
            .and(Some("Unsupported value: 'low' is not supported for 'reasoning.effort'.")),
        "schemas" => {
            text.contains("json_schema").then_some("output_config.format: Extra inputs are not permitted")
        }
        "output settings" => {
            body.get("outputConfig").and(Some("This model doesn't support the outputConfig field."))
        }
        "cache points" => {
            return text.contains("cachePoint").then_some((403, "your request did not allow prompt caching"));
        }
        "thinking" => {
            text.contains("\"signature\"").then_some("The block is bound to a different conversation")
        }
        "large schemas" => {
            text.contains("json_schema").then_some("Schemas contains too many optional parameters")
        }
        "forcing" => is_forced.then_some("tool_choice: this value is not supported for this model"),
        "max_tokens" => body
            .get("max_tokens")
            .and(Some("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")),
        "reasoning" => (is_chat && body.get("tools").is_some() && body["reasoning_effort"] != "none")
            .then_some(TOOLS_WITH_REASONING),
        "choice of schemas" => body
            .pointer("/response_format/json_schema/schema/anyOf")
            .and(Some("Invalid schema: it must have type 'object'")),
        other => panic!("no such setting: {other}"),
    };
    complaint.map(|complaint| (400, complaint))
}

impl Wire {
    pub fn at(path: &str) -> Result<Self, String> {
        match path {
            "/v1/chat/completions" => Ok(Self::OpenAi),
            "/v1/responses" => Ok(Self::Responses),
            "/v1/messages" => Ok(Self::Anthropic),
            _ if path.starts_with("/model/")
                && path.ends_with("/converse")
                && path.matches('/').count() == 3 =>
            {
                Ok(Self::Bedrock)
            }
            _ => Err(format!("no API is at {path}")),
        }
    }

    pub fn check(self, headers: &HeaderMap, body: &Value) -> Result<(), String> {
        let (tools, name, schema) = match self {
            Self::OpenAi => (&body["tools"], "/function/name", "/function/parameters"),
            Self::Responses => (&body["tools"], "/name", "/parameters"),
            Self::Anthropic => (&body["tools"], "/name", "/input_schema"),
            Self::Bedrock => (&body["toolConfig"]["tools"], "/toolSpec/name", "/toolSpec/inputSchema/json"),
        };
        let is_name = regex::Regex::new("^[a-zA-Z0-9_-]{1,64}$").unwrap();
        require(
            at(tools, name).iter().all(|name| is_name.is_match(name.as_str().unwrap()))
                && items(tools).count() <= 128,
            "tool names and number",
        )?;
        require(!at(tools, schema).into_iter().any(has_list_without_items), "every list has items")?;
        let formats = ["/output_config/format/schema", "/text/format/schema"]
            .into_iter()
            .filter_map(|path| body.pointer(path));
        require(
            at(tools, schema)
                .into_iter()
                .chain(formats)
                .all(|schema| schema["type"] == "object" && schema.get("anyOf").is_none()),
            "an object at a schema's root",
        )?;
        require(
            ["temperature", "top_p", "top_k"].iter().all(|key| body.get(key).is_none()),
            "no sampling settings",
        )?;
        require(
            body.get("tool_choice").is_none() || items(tools).next().is_some(),
            "tool_choice only with tools",
        )?;
        let authorization =
            headers.get("authorization").and_then(|value| value.to_str().ok()).unwrap_or_default();
        match self {
            Self::OpenAi => check_openai_turns(&body["messages"]),
            Self::Responses => responses::check(body),
            Self::Anthropic => {
                require(
                    headers.contains_key("x-api-key") && headers.contains_key("anthropic-version"),
                    "a key and a version",
                )?;
                require(
                    body["max_tokens"].is_u64() && body.to_string().matches("cache_control").count() <= 4,
                    "max_tokens, and four breakpoints at most",
                )?;
                check_block_turns(&body["messages"], "/id", "/tool_use_id")
            }
            Self::Bedrock => {
                require(
                    authorization.starts_with("Bearer ") || authorization.contains("/bedrock/aws4_request"),
                    "a key, or a signature for bedrock",
                )?;
                check_block_turns(&body["messages"], "/toolUse/toolUseId", "/toolResult/toolUseId")
            }
        }
    }

    pub fn answer(self, scripted: &Scripted) -> Value {
        let Scripted { text, calls, cut_off, refused, .. } = scripted;
        let id = || format!("call_{:x}", rand::random::<u32>());
        let input = |arguments: &str| serde_json::from_str(arguments).unwrap_or_else(|_| json!({}));
        let said = (!text.is_empty()).then_some(text);
        let stop = if *refused {
            if self == Self::Bedrock { "guardrail_intervened" } else { "refusal" }
        } else if *cut_off {
            "max_tokens"
        } else if calls.is_empty() {
            "end_turn"
        } else {
            "tool_use"
        };
        match self {
            Self::Responses => responses::answer(scripted),
            Self::OpenAi => {
                let calls = calls.iter().map(|(name, arguments)| json!({"id": id(), "type": "function", "function": {"name": name, "arguments": arguments}}));
                let message = json!({"role": "assistant", "content": said, "tool_calls": calls.collect::<Vec<_>>(), "reasoning_content": "Hm.", "refusal": refused.then_some("I cannot help with that.")});
                let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 80}});
                json!({"choices": [{"message": message, "finish_reason": if *cut_off { "length" } else { "stop" }}], "usage": usage})
            }
            Self::Anthropic => {
                let calls = calls.iter().map(|(name, arguments)| json!({"type": "tool_use", "id": id(), "name": name, "input": input(arguments)}));
                let thinking = json!({"type": "thinking", "thinking": "", "signature": "sealed"});
                let content: Vec<_> = [thinking]
                    .into_iter()
                    .chain(said.map(|text| json!({"type": "text", "text": text})))
                    .chain(calls)
                    .collect();
                let usage = json!({"input_tokens": 20, "cache_read_input_tokens": 80, "cache_creation_input_tokens": null, "output_tokens": 10});
                json!({"role": "assistant", "content": content, "stop_reason": stop, "usage": usage})
            }
            Self::Bedrock => {
                let calls = calls.iter().map(|(name, arguments)| json!({"toolUse": {"toolUseId": id(), "name": name, "input": input(arguments)}}));
                let content: Vec<_> =
                    said.map(|text| json!({"text": text})).into_iter().chain(calls).collect();
                let usage = json!({"inputTokens": 20, "cacheReadInputTokens": 80, "outputTokens": 10});
                json!({"output": {"message": {"role": "assistant", "content": content}}, "stopReason": stop, "usage": usage})
            }
        }
    }
}

fn check_openai_turns(messages: &Value) -> Result<(), String> {
    let mut unanswered: Vec<&Value> = Vec::new();
    for message in items(messages) {
        if message["role"] == "tool" {
            require(unanswered.contains(&&message["tool_call_id"]), "a tool message answers a call")?;
            unanswered.retain(|id| **id != message["tool_call_id"]);
            continue;
        }
        require(unanswered.is_empty(), "every call gets its result next")?;
        let is_json = |arguments: &&Value| {
            serde_json::from_str::<Value>(arguments.as_str().unwrap_or_default()).is_ok()
        };
        require(
            at(&message["tool_calls"], "/function/arguments").iter().all(is_json),
            "arguments in the history are JSON",
        )?;
        unanswered = at(&message["tool_calls"], "/id");
        require(
            unanswered.is_empty() || message["reasoning_content"] == "Hm.",
            "a call comes back with its reasoning",
        )?;
    }
    require(unanswered.is_empty(), "every call gets its result")
}

fn check_block_turns(messages: &Value, call_id: &str, result_id: &str) -> Result<(), String> {
    let mut unanswered = Vec::new();
    for (position, message) in items(messages).enumerate() {
        let blocks = &message["content"];
        require(message["role"] == ["user", "assistant"][position % 2], "turns alternate")?;
        require(
            items(blocks).next().is_some() && at(blocks, "/text").iter().all(|text| *text != ""),
            "no turn is empty",
        )?;
        require(at(blocks, result_id) == unanswered, "every call gets its result next")?;
        unanswered = at(blocks, call_id);
    }
    require(items(messages).count() % 2 == 1, "the last turn is the user's")
}
