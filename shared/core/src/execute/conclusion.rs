//! The end of every request: its outcome and its one reply are recorded before they are delivered.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoEnumIterator;

use super::facts::Known;
use super::machine::Next;
use super::{Audience, Cause, ChannelKind, Delivery, Execution, Mail, Outbox, Write};
use crate::catalogue::{Builtin, Command, Input};
use crate::common::digest::short_digest;
use crate::common::ids::{RequestId, RunId};
use crate::common::limits::MAX_RECORDED_CHARS;
use crate::common::redact::redact;
use crate::common::text::clip;
use crate::decide::Decision;
use crate::log::{Attribution, Ending, Entry, Outcome};
use crate::reply::{File, Reply, clicks, results};
use crate::request::thread::{Author, Conversation, OpenOffer, OpenQuestion, Turn};

/// A request's outcome and reply, before they are recorded.
pub(super) struct Conclusion {
    pub outcome: Outcome,
    pub attribution: Attribution,
    /// The line as it was understood, or who confirmed it. All who saw the request may see this.
    pub lead: Reply,
    pub body: Reply,
    pub visibility: Visibility,
    pub result: Option<Value>,
    pub question: Option<OpenQuestion>,
    pub offer: Option<OpenOffer>,
    /// The run that `body` is the status of.
    pub run: Option<RunId>,
    pub starts_plan: Option<RunId>,
    /// Whatever else must land with the outcome.
    pub writes: Vec<Write>,
}

/// Who may read a reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Visibility {
    /// Everyone, unless results are private in this place.
    AsThePlace,
    Everyone,
    Requester,
    /// The requester, and no table.
    Sensitive,
    /// It is recorded, and something else says it.
    Nobody,
}

/// What a typed surface gives its caller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    #[schemars(with = "String")]
    pub id: RequestId,
    #[schemars(schema_with = "outcomes")]
    pub outcome: Outcome,
    /// The reply, as plain text.
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Input>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    /// What the backend answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// What the backend answered, when that is not text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<File>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub run: Option<RunId>,
}

fn outcomes(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": Outcome::iter().collect::<Vec<_>>()})
}

impl Conclusion {
    pub fn new(outcome: Outcome, attribution: Attribution, body: Reply) -> Self {
        Self {
            outcome,
            attribution,
            lead: Reply::default(),
            body,
            visibility: Visibility::AsThePlace,
            result: None,
            question: None,
            offer: None,
            run: None,
            starts_plan: None,
            writes: Vec::new(),
        }
    }

    pub fn seen_by(self, visibility: Visibility) -> Self {
        Self { visibility, ..self }
    }

    pub fn writing(mut self, writes: impl IntoIterator<Item = Write>) -> Self {
        self.writes.extend(writes);
        self
    }

    fn whole(&self, body: &Reply) -> Reply {
        self.lead.clone().then(body.clone())
    }
}

impl<'c> Execution<'c> {
    pub(super) fn conclude(&self, mut conclusion: Conclusion) -> Known<Next<'c>> {
        if let Some(offer) = conclusion.offer.take_if(|_| !self.place().surface.is_chat()) {
            return Ok(self.ask_to_confirm(conclusion, offer.expires));
        }
        let edits = self.replace_offers(&mut conclusion)?;
        let Conclusion { outcome, ref attribution, ref body, .. } = conclusion;
        let is_sensitive = conclusion.visibility == Visibility::Sensitive;
        let withheld = is_sensitive
            .then(|| results::withheld(attribution.command.as_deref().unwrap_or_default(), outcome));
        let kept = withheld.as_ref().unwrap_or(body);
        let said = conclusion.whole(kept).to_string();
        let reply = match is_sensitive {
            true => format!("sha256:{}", short_digest(&[self.request.as_str(), &body.to_string()], 64)),
            false => redact(&clip(&said, MAX_RECORDED_CHARS)).into_owned(),
        };
        let mut writes = conclusion.writes.clone();
        writes.push(Write::Log(Entry::Ended(Ending { outcome, attribution: attribution.clone(), reply })));
        writes.extend(self.last_request());

        if matches!(self.cause, Cause::Step(_) | Cause::Preview(_)) {
            return Ok(self.answer_parent(conclusion, writes));
        }
        let plan = conclusion.starts_plan.clone();
        if self.place().surface.is_chat() {
            writes.extend(self.turn(&conclusion, &said)?);
            // A client's offer was clicked here, and the client waits for how that ends.
            if attribution.person.client().is_some() {
                let result = conclusion.result.clone().filter(|_| !is_sensitive);
                writes.push(Write::Answer(self.answer(&conclusion, kept, result), None));
            }
            let [live, stored] =
                [body, kept].map(|body| [edits.clone(), self.deliveries(&conclusion, body)].concat());
            return Ok(self.post(
                writes,
                live,
                Mail { deliveries: stored, status_of: conclusion.run.clone(), plan },
            ));
        }
        // A caller of a plan is answered when it ends.
        if plan.is_some() {
            return Ok(self.post(writes, Vec::new(), Mail { plan, ..Mail::default() }));
        }
        let whole = self.answer(&conclusion, body, conclusion.result.clone());
        writes.push(match is_sensitive {
            true => Write::Answer(
                self.answer(&conclusion, kept, None),
                self.arrival.origin.handle.clone().map(|key| (whole, key)),
            ),
            false => Write::Answer(whole, None),
        });
        writes.push(Write::End(Outbox::Empty));
        Ok(self.after_delivery().after_writing(writes))
    }

    /// Whether the requester alone may read the reply.
    fn is_private(&self, conclusion: &Conclusion) -> bool {
        match conclusion.visibility {
            // An offer's buttons are signed for the place where it was asked for, so it stays there.
            Visibility::AsThePlace => {
                self.place().private
                    || (self.job.channel == ChannelKind::Foreign && conclusion.outcome != Outcome::Offered)
            }
            Visibility::Everyone | Visibility::Nobody => false,
            Visibility::Requester | Visibility::Sensitive => true,
        }
    }

    fn deliveries(&self, conclusion: &Conclusion, body: &Reply) -> Vec<Delivery> {
        let Attribution { person, approver, .. } = &conclusion.attribution;
        let to = |audience, reply: Reply| Delivery {
            to: person.clone(),
            audience,
            reply: reply.shortened(self.place().surface),
        };
        let whole = conclusion.whole(body);
        let is_click = matches!(self.cause, Cause::Click(_));
        let ends_plan = matches!(self.cause, Cause::Run(..)) && self.arrival.origin.message.is_some();
        let was_offered_privately =
            is_click && self.place().private && approver.is_none() && *person == self.arrival.sender.id;
        match (is_click || ends_plan, self.is_private(conclusion)) {
            _ if conclusion.visibility == Visibility::Nobody => Vec::new(),
            (true, true) if !was_offered_privately && conclusion.outcome != Outcome::Cancelled => {
                let notice = conclusion.whole(&clicks::answered_privately(person));
                vec![to(Audience::Clicked, notice), to(Audience::Alone, whole)]
            }
            (true, _) => vec![to(Audience::Clicked, whole)],
            (false, true) => vec![to(Audience::Alone, whole)],
            (false, false) => vec![to(Audience::Everyone, whole)],
        }
    }

    pub(super) fn answer(&self, conclusion: &Conclusion, body: &Reply, result: Option<Value>) -> Box<Answer> {
        let Attribution { command, input, line, .. } = conclusion.attribution.clone();
        let (id, text, run) =
            (self.request.clone(), conclusion.whole(body).to_string(), conclusion.run.clone());
        Answer {
            id,
            outcome: conclusion.outcome,
            text,
            command,
            input,
            line,
            result,
            file: body.file.clone(),
            run,
        }
        .into()
    }

    /// The reply as a turn of its conversation.
    fn turn(&self, conclusion: &Conclusion, said: &str) -> Known<Option<Write>> {
        let Some(conversation) = Conversation::of(self.place(), &conclusion.attribution.person) else {
            return Ok(None);
        };
        let position = match self.cause {
            Cause::Message { turn: None, .. } => return Ok(None),
            Cause::Message { turn: Some(request), .. } if conclusion.question.is_none() => request.next(),
            // A question is only open as the newest turn, and a click or a report has no place but the end.
            _ => *self.facts.next_turn(&conversation)?,
        };
        // Others' prompts hold this thread's turns, so they hold only what those others could read.
        let text = if self.is_private(conclusion) && self.place().thread.is_some() {
            results::PRIVATE_TURN
        } else {
            said
        };
        let turn = Turn { question: conclusion.question.clone(), ..Turn::new(Author::Door, text) };
        Ok(Some(Write::Turn(conversation, position, turn)))
    }

    /// `why` explains a person's last message, other than a `why`.
    fn last_request(&self) -> Option<Write> {
        let Cause::Message { decision, .. } = &self.cause else { return None };
        let command = match decision {
            Some(Decision::Command { bind, .. }) => self.config.catalogue.command(&bind.command),
            _ => None,
        };
        (command.and_then(Command::builtin) != Some(Builtin::Why))
            .then(|| Write::LastRequest(self.arrival.sender.id.clone()))
    }
}
