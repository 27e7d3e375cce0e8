//! What people are told when a call did not give what was asked for.

use std::time::Duration;

use serde_json::Value;

use super::{Reply, Span, code, spans};
use crate::catalogue::Task;
use crate::catalogue::response::Failure;
use crate::catalogue::template::{Template, TemplateError};
use crate::common::text::bare;

/// Adds how often a call that may be repeated was tried.
pub fn after_tries(failure: Failure, count: usize) -> Failure {
    let often = match count {
        1 => "once".to_owned(),
        _ => format!("{count} times"),
    };
    failure.reworded(|text| format!("{text}; it was tried {often}"))
}

/// Adds the backend's `Retry-After`.
pub fn with_wait(failure: Failure, asked: Option<Duration>) -> Failure {
    match asked.map(|wait| wait.as_secs_f64().ceil()).filter(|seconds| *seconds > 0.0) {
        Some(seconds) => {
            failure.reworded(|text| format!("{text}; the backend asks for a wait of {seconds} s"))
        }
        None => failure,
    }
}

/// For an `idempotent` command, whose `cause` already says how often it was tried.
pub(super) fn unknown_after_tries(name: &str, cause: &str) -> Reply {
    Reply::saying(spans![
        code(name),
        format!(" was started, but its outcome is unknown: {cause}. Check before you repeat it.")
    ])
}

/// After a 404, since a word such as "please" may have been taken for a value.
pub(super) fn as_read(task: &Task) -> Reply {
    let values = task.input();
    if values.is_empty() {
        return Reply::default();
    }
    let mut said: Vec<Span> = spans!["The line was read as ", code(task.line())];
    for (at, (name, value)) in values.iter().enumerate() {
        said.extend(spans![
            format!("{} {name} ", if at == 0 { ", with" } else { " and" }),
            code(bare(value))
        ]);
    }
    said.push(".".into());
    Reply::default().note(said)
}

/// Why a `reply` template could not be filled. It quotes the template, and never the result.
pub(super) fn misfit(template: &Template, error: &TemplateError, result: &Value) -> String {
    let undefined =
        error.detail().and_then(|detail| detail.split_once("` is undefined")?.0.rsplit('`').next());
    let is_absent = |name: &String| {
        name.strip_prefix("result.")
            .is_some_and(|path| result.pointer(&format!("/{}", path.replace('.', "/"))).is_none())
    };
    let absent = || template.names().unwrap_or_default().into_iter().filter(is_absent).min();
    match (
        error.detail().filter(|detail| detail.contains("a template's limit")),
        undefined.map(str::to_owned).or_else(absent),
    ) {
        (Some(limit), _) => format!("the command's reply is {limit}"),
        (None, Some(field)) => format!("the command's reply names {field}, which the answer lacks"),
        (None, None) => format!("the command's reply does not fit the answer ({})", error.kind()),
    }
}
