//! What the operator may choose from. It is the same whoever asks.

use serde_json::{Map, Value, json};

use strum::VariantArray;

use super::parse::Kind;
use crate::catalogue::tools::{AGENT, ASK, DECLINE, FIND, LOOKUP_PREFIX, SAID, WITHDRAW};
use crate::catalogue::{Builtin, Catalogue, Command, Effect};
use crate::common::ids::CommandName;
use crate::common::limits::{MENU_EXAMPLES, SHORTLIST};
use crate::common::text::{bare, join};
use crate::config::Config;
use crate::decide::prompts::{quoted, tool};
use crate::decide::provenance::is_rewordable;
use crate::model::Tool;
use crate::request::Brief;
use crate::request::thread::Settings;

/// People type the door's other commands; listed, they would only draw sentences that start alike.
fn is_listed(catalogue: &Catalogue, command: &Command) -> bool {
    match command.builtin() {
        None | Some(Builtin::Guard(_)) => true,
        Some(Builtin::RunsList | Builtin::RunsShow | Builtin::RunsStop) => catalogue.has_runs(),
        Some(
            Builtin::Help | Builtin::Why | Builtin::ConfigShow | Builtin::ConfigSet | Builtin::ConfigClear,
        ) => false,
    }
}

/// Every command of a small catalogue, so that the prompt's prefix is cached; of a large one,
/// those that match the request or the requester's last turns, and those in `found`.
pub fn shortlist<'c>(catalogue: &'c Catalogue, brief: &Brief, found: &[CommandName]) -> Vec<&'c Command> {
    let listed = |command: &&Command| is_listed(catalogue, command);
    if !catalogue.is_large() {
        return catalogue.commands().filter(listed).collect();
    }
    let earlier = join(brief.own_turns().iter().rev().take(2), " ");
    let mut commands =
        catalogue.shortlist(&brief.own_request(), &earlier, |command| is_listed(catalogue, command));
    for command in found.iter().filter_map(|name| catalogue.command(name)) {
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

/// One thing that the operator may do.
pub struct Item {
    pub tool: Tool,
    /// How a prompt lists it. The description leads, which a small model follows best.
    pub lines: String,
    /// The kinds of sentence that it can answer.
    pub kinds: &'static [Kind],
}

impl Item {
    fn new(tool: Tool, kinds: &'static [Kind], command: Option<&Command>) -> Self {
        Self { lines: format!("- {}", line(&tool, command)), tool, kinds }
    }

    /// Lets the call name the words that its numbers and choices came from.
    fn citing(mut self, command: &Command) -> Self {
        let rewordable = command.params.iter().filter(|param| is_rewordable(command, param));
        let fields: Map<_, _> =
            rewordable.map(|param| (param.name.clone(), json!({"type": "string"}))).collect();
        if !fields.is_empty() && command.param(SAID).is_none() {
            self.tool.schema["properties"][SAID] = json!({
                "type": "object",
                "description": "The requester's words for a value that you reworded.",
                "properties": fields,
                "additionalProperties": false,
            });
        }
        self
    }
}

fn line(tool: &Tool, command: Option<&Command>) -> String {
    format!("{} => {}({})", tool.description, tool.name, fields(&tool.schema, command))
}

/// One command, as the menu lists it.
pub fn line_of(command: &Command) -> String {
    let tool = Tool { name: command.tool(), description: described(command), schema: command.schema() };
    line(&tool, Some(command))
}

/// The description, with the first of the command's own examples.
fn described(command: &Command) -> String {
    let listed = |label: &str, sentences: &[String]| match sentences {
        [] => String::new(),
        _ => format!(" {label}: {}.", join(sentences.iter().take(MENU_EXAMPLES).map(|it| quoted(it)), ", ")),
    };
    [
        command.description.clone(),
        listed("For", &command.examples),
        listed("Not for", &command.counterexamples),
    ]
    .concat()
}

/// The agent to name when no command fits. A catalogue without a read agent gets one that only declines.
pub fn fallback_agent(config: &Config) -> &str {
    let unused = ["general", "nobody"].into_iter().find(|name| config.catalogue.agent(name).is_none());
    config.default_agent(&Settings::default()).map(|agent| agent.name.as_str()).or(unused).unwrap_or_default()
}

pub fn items(config: &Config, commands: &[&Command]) -> Vec<Item> {
    const ACTING: &[Kind] = &[Kind::Do, Kind::Also, Kind::Instead, Kind::Show];
    const CHANGING: &[Kind] = &[Kind::Do, Kind::Also, Kind::Instead];
    let of_command = |name, description, command: &Command| {
        let kinds = if command.stakes.effect == Effect::Read { ACTING } else { CHANGING };
        Item::new(Tool { name, description, schema: for_models(command.schema()) }, kinds, Some(command))
    };
    let mut items: Vec<_> = commands
        .iter()
        .map(|command| of_command(command.tool(), described(command), command).citing(command))
        .collect();
    for command in commands.iter().filter(|command| command.lookup) {
        let description = "Only to find a value for another command.".to_owned();
        items.push(of_command(format!("{LOOKUP_PREFIX}{}", command.tool()), description, command));
    }
    let text = json!({"type": "string"});
    if config.catalogue.is_large() {
        items.push(Item::new(
            tool(FIND, "Search for a command that is not listed here.", json!({"query": text})),
            ACTING,
            None,
        ));
    }
    items.push(agents(config));
    items.push(Item::new(
        tool(ASK, "Ask for a missing value.", json!({"question": text})),
        Kind::VARIANTS,
        None,
    ));
    items.push(Item::new(tool(DECLINE, "Refuse abuse.", json!({"reason": text})), Kind::VARIANTS, None));
    if config.catalogue.by_tool(WITHDRAW).is_none() {
        let description = "Take back what is waiting for the requester's click.";
        items.push(Item::new(tool(WITHDRAW, description, json!({})), &[Kind::Forbid, Kind::Withdraw], None));
    }
    items
}

fn agents(config: &Config) -> Item {
    let fallback = fallback_agent(config);
    let others = config
        .catalogue
        .agents()
        .map(|agent| (agent.name.as_str(), agent.description.as_str()))
        .filter(|(name, _)| *name != fallback);
    let all: Vec<_> = others.chain([(fallback, "Anything that no command does.")]).collect();
    let names: Vec<_> = all.iter().map(|(name, _)| name).collect();
    Item {
        tool: tool(
            AGENT,
            &join(all.iter().map(|(name, description)| format!("{name}: {description}")), " "),
            json!({"name": {"type": "string", "enum": names}}),
        ),
        lines: join(
            all.iter().map(|(name, description)| format!("- {description} => {AGENT}(name: {name})")),
            "\n",
        ),
        kinds: Kind::VARIANTS,
    }
}

/// Servers that turn a schema into a grammar misread patterns, and would then force a wrong value.
/// The door checks the whole schema itself. OpenAI refuses a list without `items`.
fn for_models(mut schema: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|key, field| !(field.is_string() && key == "pattern"));
                if fields.get("type").is_some_and(|name| name == "array") {
                    fields.entry("items").or_insert(json!({}));
                }
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    strip(&mut schema);
    schema
}

/// Such as `service, env: staging|production (or prod), version?`.
fn fields(object: &Value, command: Option<&Command>) -> String {
    let field = |(name, schema): (&String, &Value)| {
        let is_required =
            object["required"].as_array().is_some_and(|required| required.iter().any(|known| known == name));
        let aliases =
            command.and_then(|command| command.param(name)).map(|param| join(param.aliases.keys(), ", "));
        let shape = shape(schema);
        let mut text = format!("{name}{}", if is_required { "" } else { "?" });
        text.extend((shape != "string").then(|| format!(": {shape}")));
        text.extend(aliases.filter(|aliases| !aliases.is_empty()).map(|aliases| format!(" (or {aliases})")));
        text.extend(schema.get("default").map(|default| format!(" = {default}")));
        text.extend(schema["description"].as_str().map(|description| format!(" [{description}]")));
        text.extend(schema["examples"].get(0).map(|example| format!(" [such as {example}]")));
        text
    };
    join(object["properties"].as_object().into_iter().flatten().map(field), ", ")
}

fn shape(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(choices), _) => join(choices.iter().map(bare), "|"),
        (None, Some("array")) => format!("list of {}", shape(&schema["items"])),
        (None, Some("object")) => format!("{{{}}}", fields(schema, None)),
        (None, name) => name.unwrap_or("any").to_owned(),
    }
}
