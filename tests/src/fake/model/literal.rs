//! A model with no script, for runs of many requests. It reads `please TOOL FIELD VALUE` as that
//! call, goes on after `then` when a lookup has answered, and agrees with every bind.

use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Scripted, Wire};

/// On OpenAI's API.
pub fn literal() -> Router {
    Router::new().fallback(async |Json(body): Json<Value>| {
        let words = || Scripted { text: "So it is.".into(), ..Scripted::default() };
        Json(Wire::OpenAi.answer(&call(&body).unwrap_or_else(words)))
    })
}

fn call(body: &Value) -> Option<Scripted> {
    match body["tools"][0]["function"]["name"].as_str()? {
        "verify" => return Some(Scripted::call("verify", json!({"agrees": true, "reason": "As asked."}))),
        "intake" => {
            return Some(Scripted::call("intake", json!({"answer": "addressed", "reason": "It asks."})));
        }
        "route" => return Some(Scripted::call("route", json!({"agent": "general", "reason": "It talks."}))),
        _ => {}
    }
    let messages = body["messages"].as_array()?;
    let request =
        messages.iter().rev().find_map(|turn| turn["content"].as_str()?.rsplit_once("Request: "))?.1;
    let steps = request.rsplit_once("please ")?.1.split(" then ");
    let step = steps.take(1 + messages.iter().filter(|turn| turn["role"] == "tool").count()).last()?;
    let mut words = step.split([' ', '"', '\\']);
    let (tool, field, value) = (words.next()?, words.next()?, words.next()?);
    Some(Scripted::call(tool, json!({field: value})))
}
