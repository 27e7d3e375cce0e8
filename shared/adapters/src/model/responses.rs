//! OpenAI's Responses API, for the models that take no tools in chat completions.

use serde_json::{Map, Value, json};
use usher_core::model::{Completion, Exchange, Format, Tool, ToolCall, Usage};

use super::concession::{Asking, Concession};
use super::remote::{NO_ANSWER, count, merge, string};
use super::schema::with_object_root;

/// The API refuses a lower limit.
const LEAST_OUTPUT: u32 = 16;

pub fn body(asking: &Asking) -> Value {
    let prompt = asking.prompt;
    let opening = asking.opening().map(|(role, content)| json!({"role": role, "content": content}));
    let exchanges = prompt.exchanges.iter().flat_map(|exchange| items(exchange, asking));
    let mut body = json!({
        "model": asking.config.name,
        "instructions": prompt.system,
        "input": opening.chain(exchanges).collect::<Vec<_>>(),
        "max_output_tokens": prompt.max_output.max(LEAST_OUTPUT),
        // Left to itself this API keeps every request, so the reasoning has to travel with the answer.
        "store": false,
        "include": ["reasoning.encrypted_content"],
    });
    if let Some(effort) = asking.effort() {
        body["reasoning"] = json!({"effort": effort});
    }
    // Strict is this API's default, and it would make the model fill in every optional field.
    match &prompt.format {
        Format::Words => {}
        Format::Schema { name, schema } => {
            let schema = with_object_root(schema);
            body["text"]["format"] =
                json!({"type": "json_schema", "name": name, "schema": schema, "strict": false});
        }
        Format::Tools { tools, .. } => {
            let function = |Tool { name, description, schema }: &Tool| json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false});
            body["tools"] = tools.iter().map(function).collect();
            body["tool_choice"] = if asking.is_forced() { "required" } else { "auto" }.into();
            if !asking.concedes(Concession::NoParallelSetting) {
                body["parallel_tool_calls"] = asking.takes_several_calls().into();
            }
        }
    }
    body
}

/// `[model] options` are written for chat completions, and this API has other names for some.
pub fn options(written: &Map<String, Value>) -> Value {
    let mut options = json!({});
    for (name, value) in written {
        let renamed = match name.as_str() {
            "reasoning_effort" => json!({"reasoning": {"effort": value}}),
            "verbosity" => json!({"text": {"verbosity": value}}),
            "max_tokens" | "max_completion_tokens" => json!({"max_output_tokens": value}),
            _ => json!({name: value}),
        };
        merge(&mut options, renamed);
    }
    options
}

pub fn answer(body: &Value) -> Option<Completion> {
    let output = body.get("output")?.as_array().filter(|_| body["status"] != "failed")?;
    let of_type = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
    let parts = || of_type("message").flat_map(|message| message["content"].as_array()).flatten();
    let call = |item: &Value| ToolCall {
        id: string(&item["call_id"]),
        name: string(&item["name"]),
        arguments: string(&item["arguments"]),
    };
    // Reasoning is refused when it comes back without the item that it led to.
    let end = output.iter().rposition(|item| item["type"] != "reasoning").map_or(0, |last| last + 1);
    let usage = &body["usage"];
    Some(Completion {
        text: parts().map(|part| string(&part["text"])).collect(),
        calls: of_type("function_call").map(call).collect(),
        cut_off: body["status"] == "incomplete",
        refused: parts().any(|part| part["type"] == "refusal")
            || body["incomplete_details"]["reason"] == "content_filter",
        native: output[..end].into(),
        usage: Usage {
            input: count(&usage["input_tokens"]),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
            output: count(&usage["output_tokens"]),
        },
    })
}

fn items(Exchange { answer, feedback, .. }: &Exchange, asking: &Asking) -> Vec<Value> {
    let native = answer.native.as_array().filter(|_| !asking.concedes(Concession::NoThinking));
    // An earlier answer may have come through chat completions, whose turn is not a list of items.
    let mut items = match native {
        Some(native) if !native.is_empty() => native.clone(),
        _ if answer.calls.is_empty() => {
            let content = if answer.text.is_empty() { NO_ANSWER } else { &answer.text };
            vec![json!({"role": "assistant", "content": content})]
        }
        _ => {
            let item = |ToolCall { id, name, arguments }: &ToolCall| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
            answer.calls.iter().map(item).collect()
        }
    };
    let result =
        |call: &ToolCall| json!({"type": "function_call_output", "call_id": call.id, "output": feedback});
    items.extend(answer.calls.iter().map(result));
    items.extend(answer.calls.is_empty().then(|| json!({"role": "user", "content": feedback})));
    items
}
