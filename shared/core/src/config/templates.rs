//! Checks that a template or an expression can be read, and names only what will be there.

use std::collections::{BTreeSet, HashSet};

use super::diagnostic::{At, Findings, suggest};
use crate::catalogue::Param;
use crate::catalogue::template::{Expression, Template, Unknown, YIELDING_NAMES};

/// `door_values` are what it sees beside the parameters. One with a dot, such as `run.id`, allows
/// only that field. One without, such as `result`, allows any.
pub fn check_template(
    at: At,
    template: &Template,
    params: &[Param],
    door_values: &[&str],
    found: &mut Findings,
) {
    match template.names() {
        Ok(names) => check_names(at, "template", names, params, door_values, found),
        Err(error) => {
            return found.error(
                at,
                format!("the template cannot be read: {error}"),
                "fix its {{ … }} or {% … %}",
            );
        }
    }
    report_unknown(at, template.unknown(), found);
}

/// As [`check_template`].
pub fn check_expression(
    at: At,
    expression: &Expression,
    params: &[Param],
    door_values: &[&str],
    found: &mut Findings,
) {
    match expression.names() {
        Ok(names) => check_names(at, "expression", names, params, door_values, found),
        Err(_) if expression.0.contains("{{") => {
            return found.error(at, "this is an expression, not a template", "leave out `{{` and `}}`");
        }
        Err(error) => {
            let fix = "write it as inside {{ … }}, such as `result.items | length > 0`";
            return found.error(at, format!("the expression cannot be read: {error}"), fix);
        }
    }
    report_unknown(at, expression.unknown(), found);
}

fn report_unknown(at: At, unknown: Vec<Unknown>, found: &mut Findings) {
    for one in unknown {
        found.error(at, one.problem(), one.fix());
    }
}

fn root(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

fn check_names(
    at: At,
    kind: &str,
    names: HashSet<String>,
    params: &[Param],
    door_values: &[&str],
    found: &mut Findings,
) {
    let is_param = |name: &str| params.iter().any(|param| param.name == root(name));
    for name in &names.into_iter().collect::<BTreeSet<_>>() {
        let yields = YIELDING_NAMES.contains(&root(name)) && is_param(name);
        let is_doors = !yields && door_values.iter().any(|value| root(value) == root(name));
        let is_known = match name.strip_prefix("input.") {
            Some(rest) if !is_param("input") => is_param(rest),
            _ if is_doors => {
                root(name) == name || door_values.iter().any(|value| value == name || *value == root(name))
            }
            _ => is_param(name) || name == "input",
        };
        if is_doors && is_param(name) {
            let message = format!("`{}` is both a parameter and a value of the door's", root(name));
            found.error(at, message, "rename the parameter, or reach it under `input`");
        } else if !is_known {
            let known = params.iter().map(|param| param.name.as_str()).chain(door_values.iter().copied());
            found.error(
                at,
                format!("the {kind} names `{name}`, which has no value here"),
                suggest(name, known, "name a parameter"),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::text::join;
    use crate::config::Sources;

    #[test]
    fn a_mistake_in_an_expression_is_named_with_its_fix() {
        let problems = |source: &str| {
            let mut found = Findings::default();
            check_expression(At::table("x"), &Expression(source.into()), &[], &["row"], &mut found);
            join(found.locate(&Sources::of_text("")), "\n")
        };
        assert_eq!(problems("row.metadata.name | upper"), "");
        for (source, expected) in [
            ("{{ row.name }}", "leave out `{{` and `}}`"),
            ("row.name ==", "cannot be read"),
            ("rwo.name", "names `rwo.name`"),
            ("row | lenght", "did you mean `length`?"),
        ] {
            assert!(problems(source).contains(expected), "{source}: {}", problems(source));
        }
    }
}
