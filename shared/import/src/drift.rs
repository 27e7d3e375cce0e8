//! How an MCP server's tools have moved away from the commands that call them.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;
use usher_adapters::backend::mcp::Tool;
use usher_adapters::services::Services;
use usher_core::catalogue::{BackendKind, Call, Command, Effect, Location};
use usher_core::common::ids::{BackendName, CommandName};
use usher_core::config::Config;

use crate::draft::Harm;
use crate::mcp::{arguments, declared_harm, list};
use crate::references::{entries, items};

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Drift {
    ToolGone { command: CommandName, tool: String },
    ToolUnused { tool: String },
    ToolUnreadable { command: CommandName, reason: String },
    MoreHarmful { command: CommandName },
    HarmUnstated { command: CommandName },
    ArgumentGone { command: CommandName, argument: String },
    ArgumentChanged { command: CommandName, argument: String },
    ArgumentRequired { command: CommandName, argument: String },
    ArgumentUnused { command: CommandName, argument: String },
}

impl Drift {
    /// Whether a command may now fail, or do more than its class says.
    pub fn breaks(&self) -> bool {
        !matches!(self, Self::ToolUnused { .. } | Self::ArgumentUnused { .. } | Self::HarmUnstated { .. })
    }
}

impl std::fmt::Display for Drift {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::ToolGone { command, tool } => {
                write!(f, "`{command}` calls the tool `{tool}`, which is gone")
            }
            Self::ToolUnused { tool } => write!(f, "no command calls the tool `{tool}`"),
            Self::ToolUnreadable { command, reason } => {
                write!(f, "the tool of `{command}` cannot be read: {reason}")
            }
            Self::MoreHarmful { command } => {
                write!(f, "the tool of `{command}` says that it does more harm than the command's class")
            }
            Self::HarmUnstated { command } => write!(
                f,
                "the tool of `{command}` does not say that it is as harmless as the command's class"
            ),
            Self::ArgumentGone { command, argument } => {
                write!(f, "`{command}` sends `{argument}`, which its tool no longer takes")
            }
            Self::ArgumentChanged { command, argument } => {
                write!(f, "the tool of `{command}` takes other values for `{argument}`")
            }
            Self::ArgumentRequired { command, argument } => {
                write!(f, "the tool of `{command}` requires `{argument}`, and the command does not")
            }
            Self::ArgumentUnused { command, argument } => {
                write!(f, "the tool of `{command}` also takes `{argument}`")
            }
        }
    }
}

/// Lists the server's tools, and compares them with the commands of `backend`.
pub async fn drift(services: &Services, config: &Config, backend: &BackendName) -> Result<Vec<Drift>> {
    let Some(BackendKind::Mcp(remote)) = config.backends.get(backend).map(|backend| &backend.kind) else {
        bail!("`{backend}` is not an mcp backend");
    };
    let tools = list(services, remote).await?;
    let calls = config.catalogue.commands().filter_map(|command| {
        let call = command.call().filter(|call| call.backend == *backend)?;
        Some((command, call, call.tool.as_deref()?))
    });
    let mut found = Vec::new();
    for (command, call, name) in calls.clone() {
        match tools.iter().find(|tool| tool.name == name) {
            Some(tool) => found.extend(compare(command, call, tool)),
            None => found.push(Drift::ToolGone { command: command.name.clone(), tool: name.to_owned() }),
        }
    }
    let unused = tools.iter().filter(|tool| !calls.clone().any(|(.., name)| tool.name == name));
    found.extend(unused.map(|tool| Drift::ToolUnused { tool: tool.name.to_string() }));
    Ok(found)
}

fn compare(command: &Command, call: &Call, tool: &Tool) -> Vec<Drift> {
    let name = || command.name.clone();
    let fields = match arguments(tool, &mut Vec::new()) {
        Ok(fields) => fields,
        Err(reason) => return vec![Drift::ToolUnreadable { command: name(), reason: reason.to_string() }],
    };
    let harm = match (command.stakes.effect, &command.stakes.destructive) {
        (Effect::Read, _) => Harm::Read,
        (Effect::Write, None) => Harm::Write,
        (Effect::Write, Some(_)) => Harm::Destructive,
    };
    let mut found = Vec::from_iter(match declared_harm(tool) {
        Some(declared) => (declared > harm).then(|| Drift::MoreHarmful { command: name() }),
        None => {
            (command.imported && harm < Harm::Destructive).then(|| Drift::HarmUnstated { command: name() })
        }
    });
    // An argument that a body template fills has no parameter of its own.
    let templated = call.body.iter().flat_map(entries).map(|(argument, _)| (argument, None));
    let plain =
        call.unplaced(&command.params).filter(|param| call.location_of(param) == Some(Location::Body));
    let sent: Vec<_> = plain.map(|param| (param.wire_name(), Some(param))).chain(templated).collect();
    for (argument, _) in
        sent.iter().filter(|(argument, _)| !fields.iter().any(|field| field.wire == *argument))
    {
        found.push(Drift::ArgumentGone { command: name(), argument: (*argument).to_owned() });
    }
    for field in &fields {
        let (command, argument) = (name(), field.wire.clone());
        found.extend(
            match sent.iter().find(|(argument, _)| *argument == field.wire).map(|(_, param)| *param) {
                None if field.required => Some(Drift::ArgumentRequired { command, argument }),
                None => Some(Drift::ArgumentUnused { command, argument }),
                Some(Some(param)) if field.required && !param.required && param.default().is_none() => {
                    Some(Drift::ArgumentRequired { command, argument })
                }
                Some(Some(param))
                    if allows_more(&param.schema.clone().into(), &field.value.schema.clone().into()) =>
                {
                    Some(Drift::ArgumentChanged { command, argument })
                }
                Some(_) => None,
            },
        );
    }
    found
}

/// A command may be stricter than its tool, and not the other way round.
fn allows_more(sent: &Value, taken: &Value) -> bool {
    let lacks = |list: &Value, wanted: &Value| items(wanted).iter().any(|one| !items(list).contains(one));
    let has_lost_a_choice =
        taken["enum"].is_array() && (sent["enum"].is_null() || lacks(&taken["enum"], &sent["enum"]));
    let has_other_type = taken["type"].is_string()
        && taken["type"] != sent["type"]
        && (&taken["type"], &sent["type"]) != (&"number".into(), &"integer".into());
    let is_past = |keyword: &&str, sign: f64| {
        taken[*keyword].as_f64().is_some_and(|bound| {
            sent["enum"].is_null() && sent[*keyword].as_f64().is_none_or(|own| own * sign > bound * sign)
        })
    };
    // An optional object keeps its required fields under `allOf`.
    let required =
        [&sent["required"], &sent["allOf"][0]["required"]].into_iter().find(|list| list.is_array());
    has_lost_a_choice
        || has_other_type
        || ["maximum", "maxLength", "maxItems"].iter().any(|keyword| is_past(keyword, 1.0))
        || ["minimum", "minLength", "minItems"].iter().any(|keyword| is_past(keyword, -1.0))
        || lacks(required.unwrap_or(&Value::Null), &taken["required"])
        || (taken["items"].is_object() && allows_more(&sent["items"], &taken["items"]))
        || entries(&sent["properties"]).any(|(name, field)| allows_more(field, &taken["properties"][name]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_that_has_grown_stricter_is_noticed_at_any_depth() {
        let list = |items| json!({"type": "array", "items": items});
        for (looser, stricter) in [
            (list(json!({"enum": ["a", "b"]})), list(json!({"enum": ["a"]}))),
            (json!({"type": "number"}), json!({"type": "integer"})),
            (json!({"properties": {"a": {"maximum": 100}}}), json!({"properties": {"a": {"maximum": 10}}})),
            (json!({"type": "object"}), json!({"type": "object", "required": ["a"]})),
        ] {
            assert!(allows_more(&looser, &stricter) && !allows_more(&stricter, &looser), "{stricter}");
        }
    }
}
