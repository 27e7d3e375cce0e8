use indexmap::IndexMap;

use super::backend::{Backends, check_headers};
use super::param::param;
use super::stakes::{Declared, stakes};
use super::{forbid, require};
use crate::catalogue::line::{MAX_NAME_WORDS, flag_key};
use crate::catalogue::tools::{self, LOOKUP_PREFIX};
use crate::catalogue::{Action, Backend, BackendKind, Builtin, Call, Command, Effect, Target, tool_key};
use crate::common::ids::CommandName;
use crate::common::limits::{MAX_EXAMPLE_CHARS, MAX_EXAMPLES, MAX_TOOL_NAME};
use crate::config::diagnostic::{At, Findings, suggest};
use crate::config::file::CommandTable;

type Commands = IndexMap<String, Command>;
type Tables = IndexMap<String, CommandTable>;

const RESERVED_GROUPS: &[&str] = &["help", "why", "runs", "config", Action::AGENT_GROUP];

/// Why `name` cannot name a command, if it cannot.
pub fn name_problem(name: &str) -> Option<String> {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let key = tool_key(name);
    if !name.split(' ').all(is_word) || name.split(' ').count() > MAX_NAME_WORDS {
        Some(format!("`{name}` is not one to {MAX_NAME_WORDS} words of letters, digits and hyphens"))
    } else if name.len() > MAX_TOOL_NAME {
        Some(format!(
            "`{name}` is too long: {} characters, and a model tool may have {MAX_TOOL_NAME}",
            name.len()
        ))
    } else if RESERVED_GROUPS.contains(&group(name).as_str())
        || tools::RESERVED.contains(&key.as_str())
        || key.starts_with(LOOKUP_PREFIX)
    {
        Some(format!("`{name}` is reserved for the door itself"))
    } else {
        None
    }
}

fn group(name: &str) -> String {
    name.split(' ').next().unwrap_or_default().to_lowercase()
}

pub fn add_configured(commands: &mut Commands, tables: Tables, backends: &Backends, found: &mut Findings) {
    let all = At::table("commands");
    for (name, mut table) in tables {
        let at = all.key(&name);
        if let Some(problem) = name_problem(&name) {
            found.error(at, problem, "rename the command");
            continue;
        }
        if let Some(steps) = table.steps.take() {
            let unused = [
                ("call", table.call.is_some()),
                ("async", table.job.is_some()),
                ("lookup", table.lookup),
                ("idempotent", table.idempotent),
                ("hide", !table.hide.is_empty()),
            ];
            forbid(at, &unused, "a command with `steps`", found);
            insert(commands, command(at, &name, table, Target::Runbook(steps), found), found);
            continue;
        }
        let Some(call) = require(at, "call", table.call.take(), "a command", found) else { continue };
        let Some(backend) = backends.get(&call.backend).cloned() else {
            let known = backends.keys().map(|name| name.as_str());
            let fix = found.suggest(
                call.backend.as_str(),
                known,
                &format!("add a valid [backends.{}]", call.backend),
            );
            found.error(
                at.key("call").key("backend"),
                format!("there is no backend `{}`", call.backend),
                fix,
            );
            continue;
        };
        check_call(at.key("call"), &call, &backend, found);
        insert(
            commands,
            command(at, &name, table, Target::Backend { backend, call: Box::new(call) }, found),
            found,
        );
    }
    for command in commands.values() {
        check_prefixes(all.key(command.name.as_str()), command, commands, found);
    }
}

pub fn add_builtin(commands: &mut Commands, tables: Tables, found: &mut Findings) {
    for (name, table) in tables {
        let builtin = Builtin::of_tool(&tool_key(&name)).expect("each built-in definition has its variant");
        insert(commands, command(At::table("commands"), &name, table, Target::Door(builtin), found), found);
    }
}

fn insert(commands: &mut Commands, command: Command, found: &mut Findings) {
    let key = tool_key(command.name.as_str());
    let Some(other) = commands.get(&key) else {
        commands.insert(key, command);
        return;
    };
    let message = format!("`{}` and `{}` collide: both are the model tool `{key}`", other.name, command.name);
    let all = At::table("commands");
    match command.builtin() {
        Some(_) => found.error(all.key(other.name.as_str()), message, "rename one"),
        None => found.conflict(
            all.key(command.name.as_str()),
            all.key(other.name.as_str()),
            message,
            "rename one",
        ),
    }
}

fn command(at: At, name: &str, table: CommandTable, target: Target, found: &mut Findings) -> Command {
    let declared = Declared {
        effect: table.effect,
        action: action(at.key("action"), name, &table, found),
        destructive: table.destructive,
        risk: table.risk,
        approval: table.approval,
    };
    let params = at.key("params");
    let command = Command {
        name: CommandName::new(name),
        description: table.description,
        stakes: stakes(at, name, declared, found),
        params: table
            .params
            .into_iter()
            .map(|(name, schema)| param(params.key(&name), &name, schema, found))
            .collect(),
        target,
        reply: table.reply,
        table: table.table,
        chart: table.chart,
        lookup: table.lookup,
        idempotent: table.idempotent,
        sensitive: table.sensitive,
        hide: table.hide,
        imported: table.imported,
        examples: table.examples,
        counterexamples: table.counterexamples,
        job: table.job,
        preview: table.preview,
        undo: table.undo,
        lock: table.lock,
        parts: Vec::new(),
    };
    check_options(at, &command, found);
    check_params(at, &command, found);
    check_examples(at, &command, found);
    command
}

fn action(at: At, name: &str, table: &CommandTable, found: &mut Findings) -> Action {
    let derived = Action { group: group(name), verb: table.effect.to_string() };
    let Some(written) = &table.action else { return derived };
    match Action::parse(written)
        .filter(|action| !written.contains('*') && !RESERVED_GROUPS.contains(&action.group.as_str()))
    {
        Some(action) if table.effect == Effect::Write && action.verb == "read" => {
            let message =
                format!("`{name}` has effect \"write\", but the action `{action}` would let readers run it");
            found.error(at, message, format!("use `{}:write`, or remove `action`", action.group));
        }
        Some(action) => return action,
        None => found.error(
            at,
            format!("`{written}` cannot be a command's action"),
            format!("write it as `{derived}`"),
        ),
    }
    derived
}

fn check_options(at: At, command: &Command, found: &mut Findings) {
    let name = &command.name;
    if command.description.trim().is_empty() {
        found.error(
            at.key("description"),
            format!("`{name}` has an empty description"),
            "say what it does: the model chooses by it",
        );
    }
    if command.lookup && (command.stakes.effect != Effect::Read || command.sensitive || command.job.is_some())
    {
        let message =
            format!("`lookup` is only for a plain read, and `{name}` writes, is sensitive or is async");
        found.error(at.key("lookup"), message, "remove `lookup`");
    }
    if command.lookup && LOOKUP_PREFIX.len() + name.as_str().len() > MAX_TOOL_NAME {
        let message = format!(
            "`{LOOKUP_PREFIX}{}` is too long: a model tool may have {MAX_TOOL_NAME} characters",
            command.tool()
        );
        found.error(at.key("lookup"), message, "shorten the command's name");
    }
    if command.sensitive {
        forbid(
            at,
            &[("async", command.job.is_some())],
            "a sensitive command, because a job's reports are stored",
            found,
        );
    }
}

fn check_examples(at: At, command: &Command, found: &mut Findings) {
    for (key, sentences) in [("examples", &command.examples), ("counterexamples", &command.counterexamples)] {
        let fits = |sentence: &String| (1..=MAX_EXAMPLE_CHARS).contains(&sentence.trim().chars().count());
        if sentences.len() > MAX_EXAMPLES || !sentences.iter().all(fits) {
            let message = format!(
                "`{key}` takes up to {MAX_EXAMPLES} sentences of 1 to {MAX_EXAMPLE_CHARS} characters"
            );
            return found.error(at.key(key), message, "keep a few short ones");
        }
    }
    if let Some(both) = command.counterexamples.iter().find(|sentence| command.examples.contains(sentence)) {
        let message = format!("{both:?} is both an example and a counterexample");
        found.error(at.key("counterexamples"), message, "remove one");
    }
}

fn check_params(at: At, command: &Command, found: &mut Findings) {
    let mut flags = std::collections::HashSet::new();
    for param in command.params.iter().filter(|param| !flags.insert(flag_key(&param.name))) {
        let message = format!("`{}` collides with another parameter as a flag", param.name);
        found.error(
            at.key("params").key(&param.name),
            message,
            "rename one, and give the name that is sent in `as`",
        );
    }
    let Some(call) = command.call() else { return };
    if let Some((_, inside)) = call.path.as_ref().and_then(|path| path.split_once("{{")) {
        let name = inside.split(['}', '|']).next().unwrap_or_default().trim();
        let fix = format!("write `{{{name}}}`, in single braces; the door encodes the value");
        return found.error(
            at.key("call").key("path"),
            "a path is not a template, so it takes no `{{ … }}`",
            fix,
        );
    }
    for name in call.placeholders() {
        let (message, fix) = match command.param(name) {
            Some(param) if param.required || param.default().is_some() => continue,
            Some(_) => (
                format!("the path needs `{name}`, which is optional"),
                "require it, or give it a default".into(),
            ),
            None if name.trim() != name && command.param(name.trim()).is_some() => {
                (format!("the path has spaces inside `{{{name}}}`"), format!("write `{{{}}}`", name.trim()))
            }
            None => {
                let known = command.params.iter().map(|param| param.name.as_str());
                (
                    format!("the path names `{name}`, which is not a parameter"),
                    suggest(name, known, "add it under `params`"),
                )
            }
        };
        found.error(at.key("call").key("path"), message, fix);
    }
}

/// With `deploy <service>` beside `deploy start`, the line `deploy start` would mean either.
fn check_prefixes(at: At, command: &Command, commands: &Commands, found: &mut Findings) {
    let name = command.name.as_str();
    for prefix in name.match_indices(' ').map(|(end, _)| &name[..end]) {
        let shorter =
            commands.get(&tool_key(prefix)).filter(|other| other.name.as_str().eq_ignore_ascii_case(prefix));
        if shorter.is_some_and(|other| other.params.iter().any(|param| param.positional)) {
            found.error(at, format!("`{name}` collides with `{prefix}` followed by a value"), "rename one");
        }
    }
}

fn check_call(at: At, call: &Call, backend: &Backend, found: &mut Findings) {
    check_headers(at.key("headers"), &call.headers, found);
    let tool = ("tool", call.tool.is_some());
    let [method, path, query, headers] = [
        ("method", call.method.is_some()),
        ("path", call.path.is_some()),
        ("query", !call.query.is_empty()),
        ("headers", !call.headers.is_empty()),
    ];
    match backend.kind {
        BackendKind::Http(_) => {
            forbid(at, &[tool], "a call to an http backend", found);
            require(at, "method", call.method, "a call to an http backend", found);
            let path = require(at, "path", call.path.as_deref(), "a call to an http backend", found);
            if path.is_some_and(|path| {
                !path.starts_with('/')
                    || path.contains('#')
                    || path.matches('{').count() != path.matches('}').count()
            }) {
                found.error(
                    at.key("path"),
                    "this is not a path",
                    "start it with `/`, close each `{parameter}`, and leave out `#`",
                );
            }
        }
        BackendKind::Mcp(_) => {
            forbid(at, &[method, path, query], "a call to an mcp backend", found);
            require(at, "tool", call.tool.as_ref(), "a call to an mcp backend", found);
        }
        BackendKind::Lambda { .. } => {
            forbid(at, &[method, path, query, headers, tool], "a call to a lambda backend", found)
        }
    }
}
