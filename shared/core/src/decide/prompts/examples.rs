//! Worked examples, written once as JSON and shown in the form that the model is to answer in.

use serde_json::{Map, Value, json};

use crate::catalogue::tools::AGENT;
use crate::common::text::join;
use crate::config::Forcing;
use crate::model::Example;

/// In `file`, blank lines part the examples, and the last line of each is its answer.
/// An answer that names no tool is the arguments of `only_tool`. One without an input has made its tool up.
pub fn read(file: &str, forcing: Forcing, only_tool: &str) -> Vec<Example> {
    let example = |block: &str| {
        let (request, answer) = block.trim().rsplit_once('\n')?;
        one(request, answer, forcing, only_tool)
    };
    file.split("\n\n").filter_map(example).collect()
}

pub fn one(request: &str, answer: &str, forcing: Forcing, only_tool: &str) -> Option<Example> {
    let fields: Map<String, Value> = serde_json::from_str(answer).ok()?;
    let is_made_up = fields.contains_key("tool") && !fields.contains_key("input");
    let answer = match forcing {
        Forcing::Tool => as_call(fields, only_tool),
        _ if is_made_up => format!(r#"{}, "input": {{}}}}"#, answer.strip_suffix('}')?),
        Forcing::Schema | Forcing::Auto => answer.to_owned(),
    };
    Some(Example { request: request.to_owned(), answer })
}

/// Open models write a call between these tags. Forced to call, one that imitated bare JSON instead
/// would not be allowed to stop.
fn as_call(mut fields: Map<String, Value>, only_tool: &str) -> String {
    let input = fields.shift_remove("input");
    let remark = format!("{}\n", super::values(&fields));
    let (remark, name, arguments) = match (fields.get("tool"), input) {
        (Some(name), Some(input)) => (remark, name.clone(), input),
        (Some(_), None) => (remark, json!(AGENT), json!({"name": "general"})),
        (None, _) => (String::new(), json!(only_tool), fields.into()),
    };
    format!("{remark}<tool_call>\n{{\"name\": {name}, \"arguments\": {arguments}}}\n</tool_call>")
}

fn as_text(examples: &[Example]) -> String {
    join(examples.iter().map(|Example { request, answer }| format!("\n{request}\n{answer}\n")), "")
}

/// A small model learns most from turns. Where nothing forces a call, turns would teach a model to
/// answer in text, so the examples are returned for the system prompt instead.
pub fn placed(examples: Vec<Example>, forcing: Forcing) -> (String, Vec<Example>) {
    match forcing {
        Forcing::Tool | Forcing::Schema => (String::new(), examples),
        Forcing::Auto => (as_text(&examples), Vec::new()),
    }
}
