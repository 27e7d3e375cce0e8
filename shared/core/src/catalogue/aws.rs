//! What AWS's JSON and query protocols want of a request.

use serde_json::{Map, Value};

use super::call::HeaderValue;

/// Services that speak version 1.0 of the JSON protocol. The others speak 1.1.
const JSON_1_0: &[&str] =
    &["apprunner", "dynamodb", "monitoring", "network-firewall", "sqs", "states", "swf", "timestream"];

/// The parts of a request to `service` that its protocol bears on.
pub struct Parts<'a> {
    pub path: &'a str,
    pub query: &'a mut Map<String, Value>,
    pub headers: &'a mut Vec<(String, HeaderValue)>,
    pub body: &'a mut Option<Value>,
}

/// An `X-Amz-Target` header means the JSON protocol, and an `Action` the query protocol.
pub fn adapt(service: &str, Parts { path, query, headers, body }: Parts) {
    let has_action = path.contains("Action=")
        || query.contains_key("Action")
        || (path == "/" && body.as_ref().is_some_and(|body| body.get("Action").is_some()));
    let content_type = if headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("x-amz-target")) {
        if JSON_1_0.contains(&service) { "application/x-amz-json-1.0" } else { "application/x-amz-json-1.1" }
    } else if has_action {
        for fields in body.as_mut().and_then(Value::as_object_mut).into_iter().chain([query]) {
            for (name, value) in std::mem::take(fields) {
                flatten(service, name, value, fields);
            }
        }
        "application/x-www-form-urlencoded"
    } else {
        "application/json"
    };
    // In front, so that the command's own headers replace them. Asked for JSON, some query services
    // answer in a shape that is not the documented one.
    let text = |name: &str, text: &str| (name.to_owned(), HeaderValue::Text(text.to_owned()));
    headers.splice(
        ..0,
        body.is_some().then(|| text("Content-Type", content_type)).into_iter().chain([text("Accept", "*/*")]),
    );
}

/// A list goes as `Name.member.1`, or for EC2 as `Name.1`, and an object's fields as `Name.Field`.
fn flatten(service: &str, name: String, value: Value, flat: &mut Map<String, Value>) {
    let member = if service == "ec2" { "" } else { ".member" };
    match value {
        Value::Array(items) => {
            (1..)
                .zip(items)
                .for_each(|(at, item)| flatten(service, format!("{name}{member}.{at}"), item, flat));
        }
        Value::Object(fields) => {
            fields
                .into_iter()
                .for_each(|(key, field)| flatten(service, format!("{name}.{key}"), field, flat));
        }
        scalar => drop(flat.insert(name, scalar)),
    }
}
