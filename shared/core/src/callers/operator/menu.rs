//! What the operator may choose from. It is the same whoever asks.

use serde_json::{Value, json};

use super::{AGENT, ASK, DECLINE, FIND, LOOKUP_PREFIX};
use crate::callers::tool;
use crate::catalogue::{Builtin, Catalogue, Command};
use crate::ids::CommandName;
use crate::limits::{SHORTLIST, WHOLE_MENU};
use crate::model::Tool;
use crate::operation::Brief;
use crate::text::{bare, join};

/// People type the door's other commands; listed, they would only draw sentences that start alike.
fn is_listed(catalogue: &Catalogue, command: &Command) -> bool {
    match command.builtin() {
        None => true,
        Some(Builtin::RunsList | Builtin::RunsShow | Builtin::RunsStop) => catalogue.has_runs(),
        Some(
            Builtin::Help | Builtin::Why | Builtin::ConfigShow | Builtin::ConfigSet | Builtin::ConfigClear,
        ) => false,
    }
}

fn is_large(catalogue: &Catalogue) -> bool {
    catalogue.configured().nth(WHOLE_MENU).is_some()
}

/// Every command of a small catalogue, so that the prompt's prefix is cached; of a large one,
/// those that match the request or the requester's last turns, and those in `found`.
pub fn shortlist<'c>(catalogue: &'c Catalogue, brief: &Brief, found: &[CommandName]) -> Vec<&'c Command> {
    let listed = |command: &&Command| is_listed(catalogue, command);
    if !is_large(catalogue) {
        return catalogue.commands().filter(listed).collect();
    }
    let earlier = join(brief.own_turns().iter().rev().take(2), " ");
    let mut commands: Vec<&Command> = Vec::new();
    let matches = catalogue.search(&brief.own_request()).filter(listed).take(SHORTLIST);
    let from_thread = catalogue.search(&earlier).filter(listed).take(SHORTLIST / 3);
    for command in matches.chain(from_thread).chain(found.iter().filter_map(|name| catalogue.command(name))) {
        if !commands.iter().any(|known| known.name == command.name) {
            commands.push(command);
        }
    }
    commands
}

/// The answer to `find_commands`, and the commands that now join the menu.
pub fn found_commands(catalogue: &Catalogue, query: &str) -> (String, Vec<CommandName>) {
    let found: Vec<_> =
        catalogue.search(query).filter(|command| is_listed(catalogue, command)).take(SHORTLIST / 2).collect();
    let text = match found.as_slice() {
        [] => "No command matches.".to_owned(),
        found => format!(
            "These are now among your tools: {}.",
            join(found.iter().map(|command| command.tool()), ", ")
        ),
    };
    (text, found.iter().map(|command| command.name.clone()).collect())
}

pub fn tools(catalogue: &Catalogue, commands: &[&Command]) -> Vec<Tool> {
    let of_command = |name, description, command: &Command| Tool {
        name,
        description,
        schema: for_models(command.schema()),
    };
    let mut tools: Vec<_> = commands
        .iter()
        .map(|command| of_command(command.tool(), command.description.clone(), command))
        .collect();
    for command in commands.iter().filter(|command| command.lookup) {
        let description =
            format!("Read {} yourself, only to find a value for another command.", command.tool());
        tools.push(of_command(format!("{LOOKUP_PREFIX}{}", command.tool()), description, command));
    }
    let text = json!({"type": "string"});
    if is_large(catalogue) {
        tools.push(tool(
            FIND,
            "Search for more commands, when an order or a question fits none of these.",
            json!({"query": text}),
        ));
    }
    let names: Vec<_> = catalogue.agents().map(|agent| &agent.name).collect();
    if !names.is_empty() {
        let agents =
            join(catalogue.agents().map(|agent| format!("{}: {}", agent.name, agent.description)), " ");
        let description = format!("Hand over anything that no command does. {agents}");
        tools.push(tool(AGENT, &description, json!({"name": {"type": "string", "enum": names}})));
    }
    tools.push(tool(ASK, "Ask the requester for what is missing.", json!({"question": text})));
    tools.push(tool(DECLINE, "Say that no other tool serves the request.", json!({"reason": text})));
    tools
}

/// Servers that turn a schema into a grammar misread patterns, and would then force a wrong value.
/// The door checks the whole schema itself.
fn for_models(mut schema: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|key, field| !(field.is_string() && key == "pattern"));
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    strip(&mut schema);
    schema
}

/// A tool on one line, such as `deploy_start(service, env: staging|production, version?): Deploy…`.
pub fn signature(tool: &Tool) -> String {
    format!("{}({}): {}", tool.name, fields(&tool.schema), tool.description)
}

fn fields(object: &Value) -> String {
    let field = |(name, schema): (&String, &Value)| {
        let is_required =
            object["required"].as_array().is_some_and(|required| required.iter().any(|known| known == name));
        let shape = shape(schema);
        let mut text = format!("{name}{}", if is_required { "" } else { "?" });
        text.extend((shape != "string").then(|| format!(": {shape}")));
        text.extend(schema.get("default").map(|default| format!(" = {default}")));
        text.extend(schema["description"].as_str().map(|description| format!(" [{description}]")));
        text
    };
    join(object["properties"].as_object().into_iter().flatten().map(field), ", ")
}

fn shape(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(choices), _) => join(choices.iter().map(bare), "|"),
        (None, Some("array")) => format!("list of {}", shape(&schema["items"])),
        (None, Some("object")) => format!("{{{}}}", fields(schema)),
        (None, name) => name.unwrap_or("any").to_owned(),
    }
}
