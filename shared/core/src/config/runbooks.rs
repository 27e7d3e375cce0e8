//! Checks of the keys with which one command calls others: `steps`, `preview` and `undo`.
//!
//! A role that may run a runbook needs no right to its steps, so a runbook may be no milder than they are.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use super::Config;
use super::diagnostic::{At, Findings};
use super::templates::{check_expression, check_template};
use crate::catalogue::call::strings_in;
use crate::catalogue::{
    Approval, Catalogue, Class, Command, Condition, Effect, Input, Reference, RunbookStep,
};
use crate::common::ids::{CommandName, RoleName};
use crate::common::limits::{MAX_PLAN_CALLS, MAX_PLAN_TIME, MAX_RUNBOOK_DEPTH, MAX_RUNBOOK_STEPS};

const LEAST_PAUSE: Duration = Duration::from_secs(1);
const PEOPLE: &[&str] = &["now", "requester.id", "requester.email", "approver.id", "approver.email"];

/// What must hold for the door to run safely, so it is checked at every start.
pub fn check_structure(catalogue: &Catalogue, found: &mut Findings) {
    let commands = At::table("commands");
    for command in catalogue.configured() {
        let at = commands.key(command.name.as_str());
        if let Some(read) =
            command.preview.as_ref().and_then(|it| called(at.key("preview"), it, catalogue, found))
            && !read.is_plain_read()
        {
            let message = format!(
                "a preview must be a plain read, and `{}` writes, is sensitive, is async or has steps",
                read.name
            );
            found.error(at.key("preview"), message, "name a read with one call");
        }
        if let Some(undo) = &command.undo {
            called(at.key("undo"), undo, catalogue, found);
        }
        for (key, is_set) in [("preview", command.preview.is_some()), ("undo", command.undo.is_some())] {
            if is_set && command.stakes.effect == Effect::Read {
                found.error(at.key(key), format!("`{key}` does not apply to a read"), "remove it");
            }
        }
        if let Some(steps) = command.steps() {
            check_steps(at.key("steps"), command, steps, catalogue, found);
        }
    }
}

pub(super) fn called<'c>(
    at: At,
    reference: &Reference,
    catalogue: &'c Catalogue,
    found: &mut Findings,
) -> Option<&'c Command> {
    let Some(command) = catalogue.command(&reference.command).filter(|command| command.builtin().is_none())
    else {
        let known = catalogue.configured().map(|command| command.name.as_str());
        let fix = found.suggest(reference.command.as_str(), known, "name a command of this file");
        found.error(at.key("command"), format!("there is no command `{}` to call", reference.command), fix);
        return None;
    };
    for name in reference.input.keys().filter(|name| command.param(name).is_none()) {
        let fix = found.suggest(name, command.params.iter().map(|param| param.name.as_str()), "remove it");
        found.error(at.key("input").key(name), format!("`{}` has no parameter `{name}`", command.name), fix);
    }
    for param in
        command.params.iter().filter(|param| param.required && !reference.input.contains_key(&param.name))
    {
        found.error(at, format!("`{}` needs `{}`", command.name, param.name), "give it under `input`");
    }
    Some(command)
}

fn check_steps(
    at: At,
    runbook: &Command,
    steps: &[RunbookStep],
    catalogue: &Catalogue,
    found: &mut Findings,
) {
    if !(1..=MAX_RUNBOOK_STEPS).contains(&steps.len()) {
        let message = format!(
            "`{}` has {} steps, and a runbook has 1 to {MAX_RUNBOOK_STEPS}",
            runbook.name,
            steps.len()
        );
        found.error(at, message, "add a step, or move some into a runbook of their own");
    }
    if let Err(why) = count_calls(runbook, catalogue, &mut Vec::new()) {
        found.error(at, why, "take out the step that leads there");
    }
    let mut ids = HashSet::new();
    for (position, step) in steps.iter().enumerate() {
        let position = position.to_string();
        let at = at.key(&position);
        let is_word = |id: &str| {
            id.starts_with(char::is_alphabetic) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if let Some(id) = step.id.as_deref().filter(|id| !is_word(id) || !ids.insert(*id)) {
            found.error(
                at.key("id"),
                format!("`{id}` cannot be this step's id"),
                "use letters, digits and underscores, once",
            );
        }
        if let Some(command) = called(at, &step.reference(), catalogue, found) {
            check_waiting(at, step, command, found);
            check_is_no_milder(at, runbook, step, command, found);
        }
    }
}

/// The calls that it makes at the least. It stops at a cycle or a limit, so its own work is bounded.
fn count_calls<'c>(
    command: &'c Command,
    catalogue: &'c Catalogue,
    within: &mut Vec<&'c CommandName>,
) -> Result<usize, String> {
    let Some(steps) = command.steps() else { return Ok(1) };
    if within.contains(&&command.name) {
        return Err(format!("`{}` runs itself, by way of `{}`", command.name, within[within.len() - 1]));
    }
    if within.len() == MAX_RUNBOOK_DEPTH {
        return Err(format!("runbooks are nested more than {MAX_RUNBOOK_DEPTH} deep at `{}`", command.name));
    }
    within.push(&command.name);
    let mut calls = 0;
    for inner in steps.iter().filter_map(|step| catalogue.command(&step.command)) {
        calls += count_calls(inner, catalogue, within)?;
        if calls > MAX_PLAN_CALLS {
            return Err(format!(
                "`{}` makes more than {MAX_PLAN_CALLS} calls, which is the limit",
                command.name
            ));
        }
    }
    within.pop();
    Ok(calls)
}

fn check_waiting(at: At, step: &RunbookStep, command: &Command, found: &mut Findings) {
    let longest = humantime::format_duration(MAX_PLAN_TIME);
    let (key, message, fix) = match (&step.until, step.timeout) {
        (None, None) if step.every.is_none() => return,
        (None, _) => (
            "until",
            "`every` and `timeout` apply only with `until`".to_owned(),
            "add `until`, or remove them",
        ),
        (Some(_), _) if !command.is_plain_read() => (
            "until",
            format!("`until` repeats its command, and `{}` is not a plain read", command.name),
            "wait on a read in a step of its own",
        ),
        (Some(_), None) => {
            ("until", "`until` needs a `timeout`".to_owned(), "add one, such as `timeout = \"10m\"`")
        }
        (Some(_), Some(timeout)) if timeout > MAX_PLAN_TIME => {
            ("timeout", format!("a plan may take {longest} at most"), "shorten it")
        }
        (Some(_), Some(_)) if step.pause() < LEAST_PAUSE => {
            ("every", "a step may repeat once a second at most".to_owned(), "lengthen it")
        }
        (Some(_), Some(_)) => return,
    };
    found.error(at.key(key), message, fix);
}

fn check_is_no_milder(
    at: At,
    runbook: &Command,
    step: &RunbookStep,
    command: &Command,
    found: &mut Findings,
) {
    let (ours, theirs) = (&runbook.stakes, &command.stakes);
    let is_covered = |inner: &Condition, outer: Option<&Condition>| {
        cannot_hold(inner, step, command) || outer.is_some_and(|outer| follows(inner, outer, &step.input))
    };
    let is_approved = |inner: &Approval| {
        is_covered(
            &inner.when,
            ours.approval.as_ref().filter(|outer| outer.satisfies(inner)).map(|outer| &outer.when),
        )
    };
    let (how, fix) = if ours.base_class() < theirs.base_class().min(Class::Write) {
        (format!("is a {}", theirs.base_class()), "set `effect = \"write\"`, without an `exec` action")
    } else if theirs.destructive.as_ref().is_some_and(|inner| !is_covered(inner, ours.destructive.as_ref())) {
        ("can be destructive".to_owned(), "set `destructive = true`")
    } else if theirs.approval.as_ref().is_some_and(|inner| !is_approved(inner)) {
        (
            "can need an approval".to_owned(),
            "give the runbook an `approval` with the same roles and count, or stricter",
        )
    } else if command.sensitive && !runbook.sensitive {
        ("is sensitive".to_owned(), "set `sensitive = true`")
    } else {
        return;
    };
    found.error(
        at,
        format!("`{}` is milder than its step `{}`, which {how}", runbook.name, command.name),
        fix,
    );
}

/// Whether a value that the step always gives rules the condition out.
fn cannot_hold(condition: &Condition, step: &RunbookStep, command: &Command) -> bool {
    condition.0.iter().any(|(name, listed)| {
        let param = command.param(name);
        let is_fixed = |value: &&Value| strings_in(value).iter().all(|template| !template.0.contains('{'));
        let fixed = step.input.get(name).or(param.and_then(|param| param.default())).filter(is_fixed);
        fixed.zip(param).is_some_and(|(value, param)| {
            let input = Input::from_iter([(name.clone(), param.canonical(value.clone()))]);
            !Condition([(name.clone(), listed.clone())].into()).touches(&command.params, &input)
        })
    })
}

/// Whether `outer` holds of the runbook whenever `inner` holds of a step that is handed its values.
fn follows(inner: &Condition, outer: &Condition, input: &Input) -> bool {
    outer.0.keys().all(|name| {
        let is_handed_on = |key: &&String| {
            input
                .get(*key)
                .and_then(Value::as_str)
                .is_some_and(|text| text.replace(' ', "") == format!("{{{{{name}}}}}"))
        };
        inner.0.keys().filter(is_handed_on).any(|key| {
            let mut guarded = inner.values().filter(|(its, _)| its == key);
            guarded.all(|(_, value)| outer.values().any(|listed| listed == (name.as_str(), value)))
        })
    })
}

/// The checks that compile templates.
pub fn check_templates(at: At, command: &Command, catalogue: &Catalogue, found: &mut Findings) {
    let params = &command.params;
    let check_input = |at: At, reference: &Reference, visible: &[&str], found: &mut Findings| {
        reference
            .templates()
            .for_each(|template| check_template(at.key("input"), &template, params, visible, found));
    };
    command.lock.iter().for_each(|lock| check_template(at.key("lock"), lock, params, &[], found));
    command.preview.iter().for_each(|preview| check_input(at.key("preview"), preview, &["now"], found));

    let mut visible: Vec<_> =
        PEOPLE.iter().copied().chain(command.preview.iter().map(|_| "preview")).collect();
    // A sensitive result is never stored, so no later step could count on it.
    let (mut earlier, mut all) = (Vec::new(), Vec::new());
    for (position, step) in command.steps().into_iter().flatten().enumerate() {
        let (steps, position) = (at.key("steps"), position.to_string());
        let at = steps.key(&position);
        let before: Vec<_> = visible.iter().copied().chain(["steps"]).collect();
        let within: Vec<_> = before.iter().copied().chain(step.each.iter().map(|_| "item")).collect();
        let after: Vec<_> = within.iter().copied().chain(["result"]).collect();
        check_input(at, &step.reference(), &within, found);
        for (key, expression, visible) in
            [("each", &step.each, &before), ("when", &step.when, &within), ("until", &step.until, &after)]
        {
            expression
                .iter()
                .for_each(|expression| check_expression(at.key(key), expression, params, visible, found));
        }
        if command.param("steps").is_none() {
            let waits_on = step.until.iter().flat_map(|until| until.names().unwrap_or_default());
            check_ids(at, step.names().into_iter().chain(waits_on), &earlier, found);
        }
        earlier.extend(
            step.id.as_deref().filter(|_| catalogue.command(&step.command).is_some_and(|it| !it.sensitive)),
        );
        all.extend(step.id.as_deref());
    }

    visible.push(if command.steps().is_some() { "steps" } else { "result" });
    command.undo.iter().for_each(|undo| check_input(at.key("undo"), undo, &visible, found));
    if let (Some(reply), Some(_)) = (&command.reply, command.steps()) {
        check_template(at.key("reply"), reply, params, &visible, found);
        check_ids(at.key("reply"), reply.names().unwrap_or_default().into_iter(), &all, found);
    }
}

fn check_ids(at: At, names: impl Iterator<Item = String>, known: &[&str], found: &mut Findings) {
    let ids: BTreeSet<_> =
        names.filter_map(|name| Some(name.strip_prefix("steps.")?.split('.').next()?.to_owned())).collect();
    for id in ids.iter().filter(|id| !known.contains(&id.as_str())) {
        let fix = found.suggest(
            id,
            known.iter().copied(),
            "give that `id` to an earlier step that is not sensitive",
        );
        found.error(at, format!("`steps.{id}` has no result here"), fix);
    }
}

/// What a role can run only as part of a runbook.
#[derive(Debug, Serialize)]
pub struct Gain {
    pub role: RoleName,
    pub runbook: CommandName,
    pub commands: Vec<CommandName>,
}

impl Config {
    pub fn gains_through_runbooks(&self) -> Vec<Gain> {
        let mut gains = Vec::new();
        for runbook in self.catalogue.configured().filter(|command| command.steps().is_some()) {
            let parts = self.catalogue.parts_of(runbook);
            for role in self.policy.roles() {
                let grants = |command: &Command| {
                    role.grants.iter().filter(|grant| grant.names(&command.stakes.action)).collect::<Vec<_>>()
                };
                let gained: IndexSet<_> = parts
                    .iter()
                    .filter(|part| grants(part).iter().all(|grant| !grant.when.0.is_empty()))
                    .map(|part| part.name.clone())
                    .collect();
                if !grants(runbook).is_empty() && !gained.is_empty() {
                    gains.push(Gain {
                        role: role.name.clone(),
                        runbook: runbook.name.clone(),
                        commands: gained.into_iter().collect(),
                    });
                }
            }
        }
        gains
    }
}
