//! The checks that compile schemas and templates. `usher check` runs them; a cold start does not.

use serde_json::Value;

use super::diagnostic::{At, Findings, suggest};
use super::look_alikes::warn_of_look_alikes;
use super::roles::all_stakes;
use super::templates::check_template;
use super::{Config, SCHEMA_KEYWORDS};
use crate::catalogue::call::{DOOR_VALUES, header_templates};
use crate::catalogue::{Command, Condition, Effect, Method, Param, Target, ValueKind};

pub fn review(config: &Config) -> Findings {
    let mut found = Findings::default();
    let commands = At::table("commands");
    for command in config.catalogue.configured() {
        let at = commands.key(command.name.as_str());
        command
            .params
            .iter()
            .for_each(|param| check_param(at.key("params").key(&param.name), param, &mut found));
        check_templates(at, command, &mut found);
    }
    for (name, remote) in config.backends.iter().filter_map(|(name, backend)| Some((name, backend.remote()?)))
    {
        for template in header_templates(&remote.headers) {
            check_template(
                At::table("backends").key(name.as_str()).key("headers"),
                template,
                &[],
                DOOR_VALUES,
                &mut found,
            );
        }
    }
    for (table, name, stakes) in all_stakes(config) {
        let table_at = At::table(table);
        let at = table_at.key(name);
        let command = config.catalogue.named(name).filter(|_| table == "commands");
        let approval = stakes.approval.as_ref().map(|approval| &approval.when);
        for (key, condition) in [("destructive", stakes.destructive.as_ref()), ("approval", approval)] {
            condition.into_iter().for_each(|condition| {
                check_condition(at.key(key), condition, command.as_slice(), &mut found)
            });
        }
        if let Some(risk) = &stakes.risk {
            check_template(
                at.key("risk"),
                risk,
                command.map_or(&[], |command| &command.params),
                &[],
                &mut found,
            );
        }
    }
    for role in config.policy.roles() {
        for (position, grant) in role.grants.iter().enumerate().filter(|(_, grant)| !grant.when.0.is_empty())
        {
            let named: Vec<_> =
                config.catalogue.commands().filter(|command| grant.names(&command.stakes.action)).collect();
            check_condition(
                At::table("roles").key(role.name.as_str()).key("allow").key(&position.to_string()),
                &grant.when,
                &named,
                &mut found,
            );
        }
    }
    warn_of_look_alikes(config, &mut found);
    found
}

fn check_param(at: At, param: &Param, found: &mut Findings) {
    if let Err(cause) = param.validator() {
        return found.error(
            at,
            format!("`{}` is not a valid JSON Schema: {cause}", param.name),
            "mend the keyword that it names",
        );
    }
    if let Some(key) = param.schema.iter().find_map(|(key, value)| unknown_keyword(key, value)) {
        found.error(
            at,
            format!("unknown key `{key}`"),
            suggest(key, SCHEMA_KEYWORDS.iter().copied(), "use a JSON Schema keyword"),
        );
    }
    if let Some(why) = param.default().and_then(|default| param.objection(default)) {
        found.error(
            at.key("default"),
            format!("the default is not valid: {why}"),
            "change the default or the schema",
        );
    }
    for (alias, value) in &param.aliases {
        if let Some(why) = objection_to_item(param, value) {
            found.error(
                at.key("aliases"),
                format!("the alias `{alias}` leads nowhere: {why}"),
                "point it at a valid value",
            );
        }
    }
}

/// A misspelt keyword in a nested schema would constrain nothing, in silence.
fn unknown_keyword<'a>(key: &'a str, value: &'a Value) -> Option<&'a str> {
    let within =
        |schema: &'a Value| schema.as_object()?.iter().find_map(|(key, value)| unknown_keyword(key, value));
    match key {
        "items" | "additionalProperties" | "not" | "contains" => within(value),
        "properties" | "patternProperties" => value.as_object()?.values().find_map(within),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => value.as_array()?.iter().find_map(within),
        _ => (!SCHEMA_KEYWORDS.contains(&key)).then_some(key),
    }
}

/// Conditions and aliases name the items of a list, not the list.
fn objection_to_item(param: &Param, value: &Value) -> Option<String> {
    match param.kind() {
        ValueKind::List => {
            jsonschema::validate(param.schema.get("items")?, value).err().map(|error| error.to_string())
        }
        _ => param.objection(value),
    }
}

/// A condition that can never hold would switch a safeguard off, or a permission.
fn check_condition(at: At, condition: &Condition, commands: &[&Command], found: &mut Findings) {
    for name in condition
        .0
        .iter()
        .filter(|(_, listed)| listed.as_array().is_some_and(Vec::is_empty))
        .map(|(name, _)| name)
    {
        found.error(at, format!("the condition lists no value for `{name}`"), "list one, or remove it");
    }
    for (name, value) in condition.values() {
        let params: Vec<_> = commands.iter().filter_map(|command| command.param(name)).collect();
        let objection = |param: &&Param| match param.canonical(value.clone()) {
            canonical if canonical != *value && value.is_string() => Some(format!("it is spelt {canonical}")),
            _ => objection_to_item(param, value),
        };
        if params.is_empty() {
            let known = commands.iter().flat_map(|command| &command.params).map(|param| param.name.as_str());
            found.error(
                at,
                format!("the condition names `{name}`, which is not a parameter"),
                suggest(name, known, "name a parameter"),
            );
        } else if let Some(objections) = params.iter().map(objection).collect::<Option<Vec<_>>>() {
            found.error(
                at,
                format!("`{name}` can never be {value}: {}", objections[0]),
                "use a value that the parameter takes",
            );
        }
    }
}

fn check_templates(at: At, command: &Command, found: &mut Findings) {
    let Target::Backend { call, .. } = &command.target else { return };
    if command.stakes.effect == Effect::Read
        && matches!(call.method, Some(Method::Put | Method::Patch | Method::Delete))
    {
        let message = format!(
            "`{}` is a read, so it runs without a click, but its method is one that changes things",
            command.name
        );
        found.error(at.key("effect"), message, "set `effect = \"write\"`");
    }
    let is_visible = |name: &&str| match &command.job {
        Some(job) => job.client.is_none() || *name != "run.token",
        None => !name.starts_with("run."),
    };
    let mut visible: Vec<_> = DOOR_VALUES.iter().copied().filter(is_visible).collect();
    for (key, template) in call.templates() {
        check_template(at.key("call").key(key), &template, &command.params, &visible, found);
    }
    visible.retain(|name| *name != "run.token");
    visible.push("result");
    if let Some(reply) = &command.reply {
        check_template(at.key("reply"), reply, &command.params, &visible, found);
    }
    for param in call
        .unplaced(&command.params)
        .filter(|param| call.body.is_some() && call.location_of(param).is_none())
    {
        let message = format!("`{}` is never sent: `call.body` does not use it", param.name);
        found.warning(
            at.key("params").key(&param.name),
            message,
            "use it in a template, or say where it goes with `in`",
        );
    }
}
