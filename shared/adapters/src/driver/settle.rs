//! The end of every request: its outcome and its one reply are recorded, and then delivered.

use jiff::Timestamp;
use serde_json::Value;
use usher_core::common::digest::short_digest;
use usher_core::common::ids::RunId;
use usher_core::common::limits::MAX_RECORDED_CHARS;
use usher_core::common::redact::redact;
use usher_core::common::text::clip;
use usher_core::log::{Attribution, Ending, Entry, Outcome};
use usher_core::reply;
use usher_core::reply::Reply;
use usher_core::request::thread::{Author, Conversation, OpenQuestion, Turn};

use super::outbox::{Address, Mail, Outbox};
use super::{Door, Invocation, Result};
use crate::chat::{Audience, Delivery};
use crate::store::{Answer, Batch, Lease, Position};

/// The step that is ending, and what it answers.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub lease: &'a Lease,
    pub invocation: Invocation,
    pub address: Address<'a>,
    pub received: Timestamp,
    pub cue: Cue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cue {
    /// A message, with its position when it is a turn of a conversation.
    Message(Option<Position>),
    Click,
    /// A run's report, or its silence.
    Run,
}

pub struct Finale {
    pub outcome: Outcome,
    pub attribution: Attribution,
    /// The receipt, or who confirmed it. It may be seen by all who saw the request.
    pub lead: Reply,
    pub body: Reply,
    pub reach: Reach,
    pub result: Option<Value>,
    pub question: Option<OpenQuestion>,
    /// The run that `body` is the status of.
    pub run: Option<RunId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// As the place has it.
    Usual,
    /// Approvers must see it, even where results are private.
    Everyone,
    Requester,
    /// The requester alone, and no table.
    Sensitive,
    /// Recorded, and not said: something else says it.
    Nobody,
}

impl Finale {
    pub fn new(outcome: Outcome, attribution: Attribution, body: Reply) -> Self {
        Self {
            outcome,
            attribution,
            lead: Reply::default(),
            body,
            reach: Reach::Usual,
            result: None,
            question: None,
            run: None,
        }
    }

    fn is_private(&self, scene: &Scene) -> bool {
        match self.reach {
            Reach::Usual => scene.address.origin.place.private,
            Reach::Everyone | Reach::Nobody => false,
            Reach::Requester | Reach::Sensitive => true,
        }
    }

    fn deliveries(&self, body: &Reply, scene: &Scene) -> Vec<Delivery> {
        let to = |audience, reply: Reply| Delivery {
            to: self.attribution.person.clone(),
            audience,
            reply: reply.shortened(),
        };
        let whole = self.lead.clone().then(body.clone());
        let is_private_offer = scene.address.origin.place.private
            && self.attribution.approver.is_none()
            && self.attribution.person == *scene.address.sender;
        match (scene.cue, self.is_private(scene)) {
            _ if self.reach == Reach::Nobody => Vec::new(),
            (Cue::Click, true) if !is_private_offer && self.outcome != Outcome::Cancelled => {
                let notice =
                    self.lead.clone().then(reply::clicks::answered_privately(&self.attribution.person));
                vec![to(Audience::Clicked, notice), to(Audience::Alone, whole)]
            }
            (Cue::Click, _) => vec![to(Audience::Clicked, whole)],
            (Cue::Message(_) | Cue::Run, true) => vec![to(Audience::Alone, whole)],
            (Cue::Message(_) | Cue::Run, false) => vec![to(Audience::Everyone, whole)],
        }
    }

    fn answer(&self, body: &Reply, result: Option<Value>, scene: &Scene) -> Answer {
        let Attribution { command, input, line, .. } = self.attribution.clone();
        let text = self.lead.clone().then(body.clone()).to_string();
        Answer {
            id: scene.lease.request.clone(),
            outcome: self.outcome,
            text,
            command,
            input,
            line,
            result,
            run: self.run.clone(),
        }
    }
}

impl Door {
    /// `batch` holds whatever else must land with the outcome.
    pub(super) async fn settle(&self, scene: Scene<'_>, mut finale: Finale, mut batch: Batch) -> Result<()> {
        let (lease, origin) = (scene.lease, scene.address.origin);
        let is_abroad =
            self.chats.get(&origin.place.surface).is_some_and(|chat| chat.is_abroad(&origin.place));
        // An offer's buttons are signed for the place where it was asked for.
        if is_abroad && finale.reach == Reach::Usual && finale.outcome != Outcome::Offered {
            finale.reach = Reach::Requester;
        }
        let is_sensitive = finale.reach == Reach::Sensitive;
        let kept = if is_sensitive {
            reply::results::withheld(
                finale.attribution.command.as_deref().unwrap_or_default(),
                finale.outcome,
            )
        } else {
            finale.body.clone()
        };
        let said = finale.lead.clone().then(kept.clone()).to_string();
        let logged = match is_sensitive {
            true => {
                format!("sha256:{}", short_digest(&[lease.request.as_str(), &finale.body.to_string()], 64))
            }
            false => redact(&clip(&said, MAX_RECORDED_CHARS)).into_owned(),
        };
        self.log(
            &mut batch,
            lease,
            [Entry::Ended(Ending {
                outcome: finale.outcome,
                attribution: finale.attribution.clone(),
                reply: logged,
            })],
        );
        tracing::info!(outcome = %finale.outcome, command = finale.attribution.command, person = %finale.attribution.person, "settled");

        if origin.place.surface.is_chat() {
            self.add_turn(&mut batch, &scene, &mut finale, &said).await?;
            let recorded =
                Mail { deliveries: finale.deliveries(&kept, &scene), status_of: finale.run.clone() };
            self.record_and_deliver(
                batch,
                lease,
                scene.address,
                &finale.deliveries(&finale.body, &scene),
                &recorded,
            )
            .await?;
        } else {
            let result = finale.result.take();
            let (open, secret) = if is_sensitive {
                (None, Some(finale.answer(&finale.body, result, &scene)))
            } else {
                (result, None)
            };
            batch
                .answer(finale.answer(&kept, open, &scene), secret.as_ref().zip(origin.handle.as_ref()))
                .await?;
            batch.finish(lease, &Outbox::Empty, false).await?;
            self.commit(batch).await?;
        }
        self.metrics
            .emit([("LatencyMs".to_owned(), self.now().duration_since(scene.received).as_millis() as f64)]);
        Ok(())
    }

    async fn add_turn(
        &self,
        batch: &mut Batch,
        scene: &Scene<'_>,
        finale: &mut Finale,
        said: &str,
    ) -> Result<()> {
        let Some(conversation) = Conversation::of(&scene.address.origin.place, &finale.attribution.person)
        else {
            return Ok(());
        };
        let position = match scene.cue {
            Cue::Message(None) => return Ok(()),
            Cue::Message(Some(request)) if finale.question.is_none() => request.next(),
            // A question is only open as the newest turn, and a click or a report has no place but the end.
            Cue::Message(_) | Cue::Click | Cue::Run => self.store.end_of(&conversation).await?,
        };
        // Others' prompts hold this thread's turns, so they hold only what those others could read.
        let is_shared_thread = scene.address.origin.place.thread.is_some();
        let text =
            if finale.is_private(scene) && is_shared_thread { reply::results::PRIVATE_TURN } else { said };
        let turn = Turn { question: finale.question.take(), ..Turn::new(Author::Door, text) };
        batch.turn(&conversation, position, &scene.lease.request, &turn);
        Ok(())
    }
}
