//! The one way to get a structured answer from a model: parse, name the violation, ask again, fall back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::common::text::clip;
use crate::decide::budget::Budget;
use crate::model::{Completion, Exchange, Fault, Trouble, Violation};

pub enum Reading<T> {
    Accepted(T),
    /// The violation has been named, and a repair taken.
    Again(Violation),
    Fallback(Fault),
}

impl<T> Reading<T> {
    pub fn fault(&self) -> Option<Fault> {
        match self {
            Self::Accepted(_) => None,
            Self::Again(violation) => Some(Fault::Violation(violation.clone())),
            Self::Fallback(fault) => Some(fault.clone()),
        }
    }
}

/// One caller's exchange with the model. It only ever grows, which keeps it cacheable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Dialogue(Vec<Exchange>);

impl Dialogue {
    pub fn exchanges(&self) -> &[Exchange] {
        &self.0
    }

    pub fn answer(&mut self, answer: Completion, feedback: String, is_error: bool) {
        self.0.push(Exchange { answer, feedback, is_error });
    }

    /// `again` ends a re-ask, and says what to answer with.
    pub fn read<T>(
        &mut self,
        heard: &Result<Completion, Trouble>,
        budget: &mut Budget,
        now: Timestamp,
        again: &str,
        parse: impl FnOnce(&Completion) -> Result<T, Violation>,
    ) -> Reading<T> {
        let answer = match heard {
            Err(trouble) => return Reading::Fallback(Fault::Trouble(*trouble)),
            Ok(_) if budget.is_late(now) => return Reading::Fallback(Fault::Trouble(Trouble::Timeout)),
            Ok(answer) => answer,
        };
        budget.spend_output(answer.usage.output);
        // Asking again would not change a refusal.
        if answer.refused {
            return Reading::Fallback(Fault::Violation(Violation::Refused));
        }
        match parse(answer) {
            Ok(value) => Reading::Accepted(value),
            Err(violation) if budget.allows_a_call(now) && budget.take_repair() => {
                let feedback = format!("That answer cannot be used: {violation}. {again}");
                self.answer(answer.clone(), feedback, true);
                Reading::Again(violation)
            }
            Err(violation) => Reading::Fallback(Fault::Violation(violation)),
        }
    }
}

pub fn again_with(tool: &str) -> String {
    format!("Answer again, with one call of {tool}.")
}

/// One call, whether it came as a tool call or as a JSON object in text.
#[derive(Clone, Debug, PartialEq)]
pub struct ParsedCall {
    /// Absent when the object holds arguments alone.
    pub tool: Option<String>,
    pub arguments: Map<String, Value>,
    /// What a JSON object said beside the tool and its arguments.
    pub remarks: Map<String, Value>,
}

impl ParsedCall {
    /// The arguments, when this is a call of `tool` that has exactly the fields of `T`.
    pub fn of<T: serde::de::DeserializeOwned>(self, tool: &str) -> Result<T, Violation> {
        match self.tool {
            Some(other) if other != tool => Err(Violation::OtherTool(clip(&other, 80))),
            _ => serde_json::from_value(self.arguments.into())
                .map_err(|error| Violation::Field(clip(&error.to_string(), 200))),
        }
    }
}

pub fn calls(answer: &Completion) -> Vec<Result<ParsedCall, Violation>> {
    if answer.calls.is_empty() {
        return vec![call_in_text(&answer.text)];
    }
    let remarks = remarks_in(&answer.text).unwrap_or_default();
    let native = |call: &crate::model::ToolCall| {
        let arguments = if call.arguments.trim().is_empty() {
            Some(Map::new())
        } else {
            serde_json::from_str(&call.arguments).ok()
        };
        Ok(ParsedCall {
            tool: Some(call.name.clone()),
            arguments: arguments.ok_or(Violation::NotAnObject)?,
            remarks: remarks.clone(),
        })
    };
    answer.calls.iter().map(native).collect()
}

pub fn one_call(answer: &Completion) -> Result<ParsedCall, Violation> {
    if answer.cut_off {
        return Err(Violation::CutOff);
    }
    match <[_; 1]>::try_from(calls(answer)) {
        Ok([call]) => call,
        Err(calls) => Err(Violation::SeveralCalls(calls.len())),
    }
}

/// A model that follows the examples writes one object before its call.
fn remarks_in(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}

/// The whole text must be the object; a code fence or a model's own call tags may surround it.
fn call_in_text(text: &str) -> Result<ParsedCall, Violation> {
    let text = text.trim();
    let (before, tagged) = text.split_at(text.find("<tool_call>").unwrap_or_default());
    if let Some(remarks) = remarks_in(before) {
        return call_in_text(tagged).map(|call| ParsedCall { remarks, ..call });
    }
    let fences = [("```json", "```"), ("```", "```"), ("<tool_call>", "</tool_call>")];
    let json =
        fences.iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close)).unwrap_or(text);
    let Ok(mut object) = serde_json::from_str::<Map<String, Value>>(json) else {
        return Err(if text.is_empty() { Violation::NoCall } else { Violation::Prose });
    };
    if let Some(Value::Object(call)) = object.get("call").cloned() {
        object.shift_remove("call");
        object.extend(call);
    }
    let Some(Value::String(tool)) = ["tool", "name"].iter().find_map(|key| object.shift_remove(*key)) else {
        return Ok(ParsedCall { tool: None, arguments: object, remarks: Map::new() });
    };
    match ["input", "arguments", "parameters"].iter().find_map(|key| object.shift_remove(*key)) {
        Some(Value::Object(arguments)) => Ok(ParsedCall { tool: Some(tool), arguments, remarks: object }),
        Some(_) => Err(Violation::NotAnObject),
        None => Ok(ParsedCall { tool: Some(tool), arguments: object, remarks: Map::new() }),
    }
}
