//! Checks each parameter's `values`.

use crate::catalogue::{Command, Param, ValueKind, ValueSource};
use crate::config::Config;
use crate::config::diagnostic::{At, Findings};
use crate::config::templates::{check_expression, check_template};

pub fn check_values(config: &Config, found: &mut Findings) {
    let commands = At::table("commands");
    for command in config.catalogue.configured() {
        let at = commands.key(command.name.as_str());
        let params = at.key("params");
        for (param, source) in command.params.iter().filter_map(|param| Some((param, param.values.as_ref()?)))
        {
            let at = params.key(&param.name);
            check_param(at.key("values"), command, param, source, found);
            check_source(at.key("values"), config, source, found);
        }
    }
}

fn check_param(at: At, command: &Command, param: &Param, source: &ValueSource, found: &mut Findings) {
    let name = &param.name;
    if !param.choices().is_empty() || matches!(param.kind(), ValueKind::Boolean | ValueKind::Object) {
        let message = format!("`{name}` has an `enum` or is no name, so it cannot have `values`");
        found.error(at, message, "remove `values`");
    }
    let depends_back = |other: &&Param| other.values.as_ref().is_some_and(|its| its.needs(name));
    if let Some(other) = command.params.iter().filter(|other| source.needs(&other.name)).find(depends_back) {
        let message =
            format!("the values of `{name}` depend on `{}`, whose values depend on `{name}`", other.name);
        found.error(at.key("input"), message, "list one of them without the other");
    }
    for template in source.templates() {
        check_template(at.key("input"), &template, &command.params, &[], found);
    }
    check_expression(at.key("pick"), &source.pick, &[], &["result"], found);
}

fn check_source(at: At, config: &Config, source: &ValueSource, found: &mut Findings) {
    let name = &source.command;
    let Some(read) = config.catalogue.command(name) else {
        let known = config.catalogue.configured().map(|command| command.name.as_str());
        let fix = found.suggest(name.as_str(), known, "name a read of this file");
        return found.error(at.key("command"), format!("there is no command `{name}`"), fix);
    };
    if !read.is_plain_read() || read.stakes.approval.is_some() {
        let message =
            format!("`values` must come from a plain read, and `{name}` writes, is sensitive or is async");
        found.error(at.key("command"), message, "name another command");
    }
    for key in source.input.keys().filter(|key| read.param(key).is_none()) {
        let fix = found.suggest(key, read.params.iter().map(|param| param.name.as_str()), "remove it");
        found.error(at.key("input"), format!("`{name}` has no parameter `{key}`"), fix);
    }
    for param in read.params.iter().filter(|param| param.required && !source.input.contains_key(&param.name))
    {
        let fix = format!("add `input = {{ {} = … }}`", param.name);
        found.error(at, format!("`{name}` needs `{}`", param.name), fix);
    }
}
