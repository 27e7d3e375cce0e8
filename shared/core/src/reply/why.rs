//! How a request was decided, in plain words: the answer to `why`, and the playground's trace.

use serde::Serialize;
use serde_json::Value;

use super::{Reply, spans};
use crate::common::text::{bare, clip, join};
use crate::log::{Attempt, Decided, DecisionKind, Outcome, Story, Verdict};
use crate::model::{Fault, Purpose, Violation};
use crate::request::thread::Author;
use crate::request::{How, Verb};

const MAX_QUOTED_CHARS: usize = 300;

#[derive(Debug, Serialize)]
pub struct Event<'s> {
    pub text: String,
    /// Something was turned down here, or went wrong.
    pub is_setback: bool,
    /// The model call that it tells of.
    pub attempt: Option<&'s Attempt>,
}

impl Event<'_> {
    fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_setback: false, attempt: None }
    }

    fn setback(text: impl Into<String>) -> Self {
        Self { is_setback: true, ..Self::plain(text) }
    }
}

pub fn why(story: &Story) -> Reply {
    let numbered =
        events(story).into_iter().zip(1..).map(|(event, number)| format!("{number}. {}", event.text));
    Reply::saying(spans![format!("You said: {}", clip(&story.text, MAX_QUOTED_CHARS))])
        .text(spans![join(numbered, "\n")])
}

pub fn events(story: &Story) -> Vec<Event<'_>> {
    // Each usable answer of the verifier is one verdict.
    let mut verdicts = story.verdicts.iter();
    let calls = story.attempts.iter().map(|attempt| {
        let is_verdict = attempt.caller == Purpose::Verifier && attempt.fault.is_none();
        let event = is_verdict.then(|| verdicts.next()).flatten().map_or_else(|| call(attempt), check);
        Event { attempt: Some(attempt), ..event }
    });
    let mut events: Vec<_> = calls.collect();
    // The story tells what was understood before it tells what agreed with that.
    let has_agreed = story.verdicts.last().is_some_and(|verdict| verdict.agrees);
    let agreement = events.pop_if(|last| has_agreed && is_from(last, Purpose::Verifier));
    // An investigation goes on after an answer only if that answer asked for reads.
    let answer = events.pop_if(|last| is_from(last, Purpose::Agent));
    let mut purpose = "to look up a value";
    for round in events.iter_mut().filter(|event| is_from(event, Purpose::Agent) && !event.is_setback) {
        (round.text, purpose) = ("The model asked for reads.".to_owned(), "for the investigation");
    }
    events.extend(story.lookups.iter().map(|lookup| match lookup.ok {
        true => Event::plain(format!("Usher read {} {purpose}.", lookup.command)),
        false => Event::setback(format!("Usher tried {} {purpose}, and it failed.", lookup.command)),
    }));
    events.extend(answer);
    events.extend(story.fallbacks.iter().map(|fallback| Event::setback(without_an_answer(fallback.caller))));
    events.extend(story.decision.iter().flat_map(|decided| decision(story, decided)));
    events.extend(agreement);
    events.extend(
        story
            .rejected_clicks
            .iter()
            .map(|by| Event::setback(format!("{by} pressed a button, to no effect."))),
    );
    events.extend(story.click.iter().map(|click| match click.verb {
        Verb::Run => Event::plain(format!("{} pressed Run.", click.by)),
        Verb::Cancel => Event::plain(format!("{} cancelled it.", click.by)),
    }));
    events.extend(story.outcome.and_then(|outcome| ending(story, outcome)));
    events
}

fn is_from(event: &Event, caller: Purpose) -> bool {
    event.attempt.is_some_and(|attempt| attempt.caller == caller)
}

fn call(attempt: &Attempt) -> Event<'static> {
    match (&attempt.fault, attempt.caller) {
        (Some(fault), _) => Event::setback(unusable(fault)),
        (None, Purpose::Intake) => Event::plain("The model judged whether the message was meant for Usher."),
        (None, Purpose::Operator) => Event::plain("The model read the request."),
        (None, Purpose::Readers) => Event::plain("The model chose an agent."),
        (None, Purpose::Verifier) => Event::plain("A second model call checked the command."),
        (None, Purpose::Agent) => Event::plain("The model wrote an answer."),
    }
}

/// Why a model call gave nothing that could be used.
pub fn unusable(fault: &Fault) -> String {
    match fault {
        Fault::Trouble(trouble) => format!("There was no answer: the model provider {trouble}."),
        // These violations' own texts go on to instruct the model.
        Fault::Violation(Violation::Unstated(param) | Violation::Uncited(param)) => {
            format!(
                "The model's answer was set aside: its value for {param} was not in the requester's words."
            )
        }
        Fault::Violation(Violation::NearTool(_)) => {
            "The model's answer was set aside: it named a command that does not exist.".into()
        }
        Fault::Violation(violation) => format!("The model's answer was set aside: {violation}."),
    }
}

fn check(Verdict { command, agrees, reason, .. }: &Verdict) -> Event<'static> {
    match agrees {
        true => Event::plain(format!("A second check agreed with {command}: {reason}")),
        false => Event::setback(format!("A second check rejected {command}: {reason}")),
    }
}

fn without_an_answer(caller: Purpose) -> &'static str {
    match caller {
        Purpose::Intake => "With no usable answer, Usher stayed silent.",
        Purpose::Operator => "With no usable answer, no command was chosen.",
        Purpose::Readers => "With no usable answer, the default agent was taken.",
        Purpose::Verifier => "With no usable check, the command counted as rejected.",
        Purpose::Agent => "The agent gave no usable answer.",
    }
}

fn decision(story: &Story, decided: &Decided) -> Vec<Event<'static>> {
    let line = story.attribution.as_ref().and_then(|attribution| attribution.line.as_ref());
    let name = line.or(decided.command.as_ref()).map_or("", String::as_str);
    let said = match (decided.kind, decided.how) {
        (DecisionKind::Command, Some(How::Typed)) => format!("It was read as a command line: {name}"),
        (DecisionKind::Command, _) => format!("It was understood as {name}"),
        (DecisionKind::Agent, _) => format!("It went to {name}."),
        (DecisionKind::Steer, _) => format!("It was for the live run of {name}."),
        (DecisionKind::Question, _) => "Something was missing or in doubt.".to_owned(),
        (DecisionKind::Decline, _) => "No command was called for.".to_owned(),
        (DecisionKind::Unverified, _) => "No command passed the second check.".to_owned(),
        // The ending gives the reason.
        (DecisionKind::Trouble | DecisionKind::Mistake | DecisionKind::Refusal | DecisionKind::Ignore, _) => {
            return Vec::new();
        }
    };
    let inferred = decided.input.iter().flatten().filter(|_| decided.how == Some(How::Inferred));
    let sources = inferred.map(|(param, value)| {
        format!("The {param}, {}, {}.", clip(&bare(value), MAX_QUOTED_CHARS), source(story, value))
    });
    [said].into_iter().chain(sources).map(Event::plain).collect()
}

/// Where a value is found, letter for letter and as whole words.
fn source(story: &Story, value: &Value) -> &'static str {
    let words = |text: &str| {
        let parts = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        format!(" {} ", join(parts, " ").to_lowercase())
    };
    let wanted = words(&bare(value));
    let has_it = |text: &str| words(text).contains(&wanted);
    let was_said_before = story.brief.iter().any(|brief| {
        let own = Author::Person(brief.requester.clone());
        brief.context.turns.iter().any(|turn| turn.author == own && has_it(&turn.text))
    });
    if has_it(&story.text) {
        "is in the message"
    } else if was_said_before {
        "is in an earlier message of the requester's"
    } else if story.lookups.iter().any(|lookup| lookup.ok && has_it(&lookup.text)) {
        "is in what was looked up"
    } else {
        "is a default, or is how other words were read"
    }
}

fn ending(story: &Story, outcome: Outcome) -> Option<Event<'static>> {
    let role = story.attribution.as_ref().and_then(|attribution| attribution.role.as_ref());
    let role = role.map(|role| format!(", as the role {role} allows")).unwrap_or_default();
    let reason = clip(story.reply.lines().next().unwrap_or_default(), MAX_QUOTED_CHARS);
    Some(match outcome {
        Outcome::Ran => Event::plain(format!("It ran{role}.")),
        Outcome::Started => Event::plain(format!("It has started{role}.")),
        Outcome::Offered => Event::plain("It waits for a click, and nothing has run."),
        Outcome::HandedBack => {
            Event::plain("A sentence cannot change anything here, so its line was handed back.")
        }
        Outcome::Asked => Event::plain("Usher asked a question, and nothing ran."),
        Outcome::Cancelled | Outcome::Declined => Event::plain("Nothing ran."),
        Outcome::Ignored => Event::plain("It was taken as not meant for Usher."),
        Outcome::Stopped => Event::setback("It was stopped."),
        Outcome::Denied | Outcome::Refused | Outcome::Invalid | Outcome::Unavailable => {
            Event::setback(format!("Nothing ran. {reason}"))
        }
        Outcome::Failed => Event::setback("It failed."),
        Outcome::Unknown => Event::setback("It began, and nobody knows how it ended."),
        Outcome::Answered | Outcome::Steered => return None,
    })
}
