//! How backends say that something went wrong.

use serde_json::{Map, Value};

use crate::catalogue::Effect;
use crate::common::text::{bare, clip, join};

const MAX_TITLE_CHARS: usize = 200;
/// Fields that hold an error's own words, in lower case.
const WORDS: &[&str] =
    &["message", "msg", "errormessage", "error", "errors", "error_description", "detail", "title", "reason"];
/// Fields that say which part of the request the words are about.
const SUBJECTS: &[&str] = &["field", "loc"];
/// Fields that only a program would read, in lower case.
const CODES: &[&str] = &[
    "type",
    "__type",
    "errortype",
    "status",
    "instance",
    "stacktrace",
    "stack",
    "trace",
    "requestid",
    "request_id",
    "trace_id",
    "traceid",
    "documentation_url",
];

fn is_among(names: &[&str], key: &str) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(key))
}

fn has_content(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether an answer with a good status says all the same that the call failed.
pub(super) fn is_refusal(body: &Value, effect: Effect) -> bool {
    let Some(fields) = body.as_object() else { return false };
    let has_only = |keys: &[&str]| fields.keys().all(|key| is_among(keys, key));
    let has_no_data =
        body["data"].as_object().map_or(body["data"].is_null(), |data| data.values().all(Value::is_null));
    let denies = |name: &str| {
        let is_false = |value: &Value| {
            *value == false || value.as_str().is_some_and(|it| it.eq_ignore_ascii_case("false"))
        };
        fields.iter().any(|(key, value)| key.eq_ignore_ascii_case(name) && is_false(value))
    };
    if denies("ok")
        || (graphql_errors(body).is_some() && has_no_data)
        || (fields.contains_key("jsonrpc") && has_content(&body["error"]))
        || (body["kind"] == "Status" && body["status"] == "Failure")
    {
        return true;
    }
    // In the answer to a read, the rest could describe what was read, such as a failed build.
    let is_bare_error = || {
        let status = body["status"].as_str().unwrap_or_default();
        let says_so = is_among(&["error", "fail", "failed", "failure"], status)
            || ["error", "errors"].iter().any(|key| has_content(&body[key]) || body[key] == true);
        says_so && has_no_data && has_only(&[WORDS, CODES, &["code", "data"]].concat())
    };
    let is_http_error = || {
        body["statusCode"].as_u64() >= Some(400)
            && has_only(&[WORDS, &["statusCode", "body", "headers"]].concat())
    };
    effect == Effect::Write && (denies("success") || is_bare_error() || is_http_error())
}

/// The messages of a GraphQL answer's `errors`.
pub fn graphql_errors(body: &Value) -> Option<String> {
    let errors = body["errors"].as_array().filter(|errors| !errors.is_empty())?;
    let messages = errors.iter().map(|error| error["message"].as_str()).collect::<Option<Vec<_>>>()?;
    let is_graphql = body.as_object()?.keys().all(|key| is_among(&["data", "errors", "extensions"], key));
    is_graphql.then(|| messages.join("; "))
}

/// The fields that are meant for a person, if the error has any.
pub(super) fn stated_words(fields: &Map<String, Value>) -> Option<String> {
    // Kubernetes repeats its message in pieces.
    if fields.get("kind").is_some_and(|kind| kind == "Status") {
        return fields.get("message").map(bare);
    }
    let is_words = |(key, value): &(&String, &Value)| is_among(WORDS, key) && has_content(value);
    fields.iter().find(is_words)?;
    Some(sentences(
        fields.iter().filter(|field| is_words(field) || is_among(SUBJECTS, field.0)).map(|(_, said)| said),
    ))
}

/// The sentences in an error, without the fields that only a program would read.
pub fn words_of(error: &Value) -> String {
    match error {
        Value::Null => String::new(),
        Value::Array(items) => sentences(items),
        Value::Object(fields) => stated_words(fields).unwrap_or_else(|| {
            let said = fields.iter().filter(|(key, said)| !is_among(CODES, key) && has_content(said));
            Some(sentences(said.map(|(_, said)| said)))
                .filter(|said| !said.is_empty())
                .unwrap_or_else(|| error.to_string())
        }),
        scalar => bare(scalar),
    }
}

fn sentences<'a>(parts: impl IntoIterator<Item = &'a Value>) -> String {
    join(parts.into_iter().map(words_of).filter(|words| !words.is_empty()), ": ")
}

/// A web page's title, or else its first heading.
pub(super) fn title_of(html: &str) -> Option<String> {
    let lower = html.to_ascii_lowercase();
    let inside = |tag: &str| {
        let opening = lower.find(&format!("<{tag}"))?;
        let start = opening + lower[opening..].find('>')? + 1;
        let text = html[start..].split('<').next()?;
        Some(join(text.split_whitespace(), " ")).filter(|text| !text.is_empty())
    };
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&nbsp;", " "), ("&amp;", "&")];
    let title = clip(&inside("title").or_else(|| inside("h1"))?, MAX_TITLE_CHARS);
    Some(entities.iter().fold(title, |title, (entity, character)| title.replace(entity, character)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_is_told_in_its_own_words() {
        for (error, words) in [
            (
                json!({"kind": "Status", "apiVersion": "v1", "message": "no pod", "reason": "NotFound"}),
                "no pod",
            ),
            (json!({"status": "error", "errorType": "bad_data", "error": "parse error"}), "parse error"),
            (
                json!({"Error": {"Type": "Sender", "Code": "X", "Message": "no group"}, "RequestId": "1"}),
                "no group",
            ),
            (
                json!({"message": "Invalid", "errors": [{"field": "ref", "code": "missing"}]}),
                "Invalid: ref: missing",
            ),
            (
                json!({"detail": [{"loc": ["body", "id"], "msg": "required", "input": "x"}]}),
                "body: id: required",
            ),
            (json!({"why": "locked", "code": 7}), "locked"),
            (json!({"code": 7}), r#"{"code":7}"#),
        ] {
            assert_eq!(words_of(&error), words);
        }
    }

    #[test]
    fn a_result_that_describes_a_failure_is_no_refusal() {
        for (body, effect) in [
            (json!({"success": false, "build": 7}), Effect::Read),
            (json!({"status": "error", "error": "out of memory"}), Effect::Read),
            (json!({"id": 7, "status": "failed", "error": "cancelled"}), Effect::Write),
            (json!({"errors": [], "error": null}), Effect::Write),
            (json!({"data": {"a": 1, "b": null}, "errors": [{"message": "no b"}]}), Effect::Write),
            (json!({"errors": [{"message": "timeout"}], "total": 1}), Effect::Read),
        ] {
            assert!(!is_refusal(&body, effect), "{body}");
        }
    }
}
