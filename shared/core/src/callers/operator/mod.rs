//! The operator: sees the menu, the thread and the request, and picks one action.

mod menu;
mod parse;

use serde_json::{Value, json};

pub use menu::{found_commands, shortlist};
pub use parse::{Move, parse, salvage};

use super::{Draft, checkpoint, closed_object, quoted, thread};
use crate::catalogue::Catalogue;
use crate::config::Forcing;
use crate::ids::CommandName;
use crate::model::{Format, Tool};
use crate::operation::Brief;
use crate::text::join;

pub const AGENT: &str = "agent";
pub const ASK: &str = "ask";
pub const DECLINE: &str = "decline";
/// Offered only with a shortlist.
pub const FIND: &str = "find_commands";
pub const LOOKUP_PREFIX: &str = "lookup_";
/// Where a tool call names the kind of sentence. Forced to act, a model acts on everything;
/// naming the kind first is what lets it hold back.
pub const KIND_FIELD: &str = "sentence_kind";

const RULES: &str = include_str!("../prompts/operator.txt");

/// `found` are the commands that the operator has searched out beyond the shortlist.
pub fn draft(catalogue: &Catalogue, brief: &Brief, found: &[CommandName], forcing: Forcing) -> Draft {
    let commands = shortlist(catalogue, brief, found);
    let tools = menu::tools(catalogue, &commands);
    let kind = json!({"type": "string", "enum": parse::kinds()});
    let (system, format) = match forcing {
        Forcing::Schema => {
            let lines = join(tools.iter().map(menu::signature), "\n");
            (format!("{RULES}\nYour tools:\n{lines}"), answer_schema(kind, tools))
        }
        Forcing::Tool | Forcing::Auto => {
            let is_command = |tool: &Tool| catalogue.by_tool(&tool.name).is_some();
            let tools =
                tools.into_iter().map(|tool| if is_command(&tool) { with_kind(tool, &kind) } else { tool });
            let system =
                format!("{RULES}\nAnswer by calling exactly one of your own tools, and say nothing else.");
            (system, Format::Tools { tools: tools.collect(), forced: forcing == Forcing::Tool })
        }
    };
    let request = format!("{}{}Request: {}", thread(brief), checkpoint(brief), quoted(&brief.request()));
    Draft { system, format, examples: Vec::new(), request }
}

fn answer_schema(kind: Value, tools: Vec<Tool>) -> Format {
    let call = |tool: Tool| {
        closed_object(json!({"tool": {"type": "string", "enum": [tool.name]}, "input": tool.schema}))
    };
    let calls: Vec<_> = tools.into_iter().map(call).collect();
    Format::Schema {
        name: "decision".into(),
        schema: closed_object(json!({"kind": kind, "call": {"anyOf": calls}})),
    }
}

/// Listed first and as required, so that it is written before the input. The parser does without it.
fn with_kind(mut tool: Tool, kind: &Value) -> Tool {
    if let Some(properties) = tool.schema["properties"].as_object_mut() {
        properties.shift_insert(0, KIND_FIELD.to_owned(), kind.clone());
    }
    if let Some(required) = tool.schema["required"].as_array_mut() {
        required.insert(0, KIND_FIELD.into());
    }
    tool
}
