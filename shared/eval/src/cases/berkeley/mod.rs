//! Cases of the Berkeley Function Calling Leaderboard, each with functions of its own.

mod schema;
mod truth;

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use usher_core::catalogue::policy::Policy;
use usher_core::catalogue::tool_key;
use usher_core::common::ids::CommandName;
use usher_core::common::limits::MAX_TOOL_NAME;
use usher_core::common::text::join;
use usher_core::config::{Config, name_problem};

pub use truth::Truth;

use super::case::{self, Case, Said, Speaker};
use super::score::Expected;

#[derive(Deserialize)]
pub struct Written {
    id: String,
    question: Vec<Vec<Message>>,
    function: Vec<Function>,
    /// For each call that is wanted, its function and the allowed values of each argument.
    ground_truth: Vec<IndexMap<String, Map<String, Value>>>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: String,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    parameters: Value,
}

/// A function under names that a catalogue allows.
struct Renamed<'f> {
    function: &'f Function,
    command: String,
    params: IndexMap<&'f str, String>,
}

impl Written {
    /// `base` lends its model and its deadline.
    pub fn into_case(self, base: &Config) -> Result<Case, String> {
        let mut commands = Names::default();
        let functions: Vec<_> =
            self.function.iter().map(|function| function.renamed(&mut commands)).collect();
        let truth = match self.ground_truth.iter().flatten().collect::<Vec<_>>()[..] {
            [] => None,
            [(name, allowed)] => {
                let wanted = functions.iter().find(|renamed| renamed.function.name == *name);
                Some(wanted.ok_or(format!("its ground truth names the unknown `{name}`"))?.truth(allowed))
            }
            _ => return Err("its ground truth has several calls, and the door makes one".into()),
        };
        let config = Arc::new(catalogue(&functions, base)?);
        let said = |Message { role, content }| Said {
            from: if role == "assistant" { Speaker::Door } else { Speaker::Requester },
            text: content,
        };
        let mut turns: Vec<_> = self.question.into_iter().flatten().map(said).collect();
        let last = turns.pop().filter(|last| last.from == Speaker::Requester);
        let text = last.ok_or("its question does not end with a user's message")?.text;
        let kind = self.id.rsplit_once('_').map(|(set, _)| set.to_owned());
        case::Written { id: self.id, kind, turns, text, ..Default::default() }
            .expecting(Expected::Berkeley(truth), &config)
    }
}

impl Function {
    fn renamed(&self, commands: &mut Names) -> Renamed<'_> {
        let is_param = |name: &str| name.starts_with(char::is_alphabetic);
        let mut params = Names::default();
        let names = self.parameters["properties"].as_object().into_iter().flat_map(Map::keys);
        Renamed {
            function: self,
            command: commands.fit(&self.name, |name| name_problem(name).is_none()),
            params: names.map(|name| (name.as_str(), params.fit(name, is_param))).collect(),
        }
    }
}

impl Renamed<'_> {
    fn truth(&self, allowed: &Map<String, Value>) -> Truth {
        let renamed = |(name, values): (&String, &Value)| {
            (self.params.get(name.as_str()).unwrap_or(name).clone(), values.clone())
        };
        Truth { command: CommandName::new(&self.command), allowed: allowed.iter().map(renamed).collect() }
    }

    /// The data does not say what a function changes, so each is a read.
    fn table(&self) -> Value {
        let Function { name, description, parameters } = self.function;
        let param = |(name, renamed): (&&str, &String)| {
            let required = parameters["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            (renamed.clone(), schema::param(renamed, &parameters["properties"][*name], required))
        };
        json!({
            "description": if description.trim().is_empty() { name } else { description },
            "effect": "read",
            "call": {"backend": "none"},
            "params": self.params.iter().map(param).collect::<Value>(),
        })
    }
}

fn catalogue(functions: &[Renamed], base: &Config) -> Result<Config, String> {
    let commands: Value =
        functions.iter().map(|renamed| (renamed.command.clone(), renamed.table())).collect();
    let file = json!({"backends": {"none": {"kind": "lambda", "function": "none"}}, "commands": commands});
    let source = toml::to_string(&file).map_err(|error| format!("its functions do not convert: {error}"))?;
    let (config, _warnings) = Config::check(&source).map_err(|problems| {
        format!("its functions do not convert: {}", join(problems.iter().map(|found| &found.message), "; "))
    })?;
    Ok(Config {
        model: base.model.clone(),
        door: base.door.clone(),
        policy: Policy::unrestricted(),
        ..config
    })
}

/// Hands out names that are valid and distinct, changing as little as it can.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn fit(&mut self, name: &str, is_valid: impl Fn(&str) -> bool) -> String {
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c), "_");
        let mut fitted = plain.clone();
        for number in 1.. {
            fitted.truncate(MAX_TOOL_NAME);
            if is_valid(&fitted) && self.0.insert(tool_key(&fitted)) {
                break;
            }
            fitted = format!("x{number}_{plain}");
        }
        fitted
    }
}
