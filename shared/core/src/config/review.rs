//! The checks that compile schemas and templates. `usher check` runs them; a cold start does not.

mod layout;
mod pages;
mod params;
mod plain_http;
mod values;

use layout::check_layout;
use pages::check_pages;
use params::{check_param, objection_to_item};
use plain_http::warn_of_plain_http;

use super::Config;
use super::diagnostic::{At, Findings};
use super::look_alikes::warn_of_look_alikes;
use super::roles::all_stakes;
use super::templates::{check_expression, check_template};
use crate::catalogue::call::{DOOR_VALUES, header_templates};
use crate::catalogue::{Command, Condition, Effect, Method, Param, Target};

pub fn review(config: &Config) -> Findings {
    let mut found = Findings::default();
    super::triggers::review(config, &mut found);
    let commands = At::table("commands");
    for command in config.catalogue.configured() {
        let at = commands.key(command.name.as_str());
        command
            .params
            .iter()
            .for_each(|param| check_param(at.key("params").key(&param.name), param, &mut found));
        check_templates(at, command, &mut found);
        super::runbooks::check_templates(at, command, &config.catalogue, &mut found);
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
                check_condition(at.key(key), condition, command.as_slice(), &mut found);
            });
        }
        for param in command.into_iter().flat_map(|command| &command.params) {
            let guards = [stakes.destructive.as_ref(), approval].into_iter().flatten();
            advise_an_enum(at.key("params").key(&param.name), param, guards, &mut found);
        }
        if let Some(risk) = &stakes.risk {
            check_template(
                at.key("risk"),
                risk,
                command.map_or(&[], |command| &command.params),
                if command.is_some_and(|command| command.preview.is_some()) {
                    &["now", "preview"]
                } else {
                    &["now"]
                },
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
    values::check_values(config, &mut found);
    for freeze in config.freezes.iter().flatten() {
        let named: Vec<_> =
            config.catalogue.configured().filter(|command| freeze.names(&command.stakes.action)).collect();
        check_condition(At::table("freezes").key(&freeze.name).key("when"), &freeze.when, &named, &mut found);
    }
    warn_of_look_alikes(config, &mut found);
    warn_of_plain_http(config, &mut found);
    found
}

/// Only an `enum` tells the door that a value is not another name for the guarded one.
fn advise_an_enum<'a>(
    at: At,
    param: &Param,
    guards: impl Iterator<Item = &'a Condition>,
    found: &mut Findings,
) {
    let guarded =
        guards.flat_map(Condition::values).find(|(name, value)| *name == param.name && value.is_string());
    let is_open =
        param.choices().is_empty() && param.format().is_none() && !param.schema.contains_key("const");
    if let Some((name, value)) = guarded.filter(|_| is_open) {
        found.warning(
            at,
            format!("`{name}` is guarded when it is {value}, but takes any text, and the backend may know other names for that"),
            format!("list its values with `enum = [{value}, …]`"),
        );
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
            let fix = found.suggest(name, known, "name a parameter");
            found.error(at, format!("the condition names `{name}`, which is not a parameter"), fix);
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
    if let Some(succeeds) = &call.succeeds {
        check_expression(at.key("call").key("succeeds"), succeeds, &command.params, &visible, found);
    }
    check_pages(at.key("call").key("pages"), command, call, found);
    check_layout(at, command, &visible, found);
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
