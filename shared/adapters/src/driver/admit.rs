//! A message's first step: its claim, its conversation and who sent it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures::FutureExt;
use usher_core::decide::{Admission, Decision, Instruction, Operation};
use usher_core::log::{ClaimKey, Outcome};
use usher_core::request::Message;

use super::decide::{Start, StepResult};
use super::{Door, Invocation, Result};
use crate::job::{Arrival, InProgress, Job};
use crate::store::Claim;

struct Admitted {
    claim: Claim<StepResult>,
    admission: Admission,
    /// The sender's sentences of this hour, if this one has been counted already.
    count: Option<i64>,
}

impl Door {
    pub(super) async fn begin(
        &self,
        arrival: Arrival,
        message: Message,
        invocation: Invocation,
    ) -> Result<Option<Job>> {
        let buttons = match &message.answers {
            Some(id) => self.store.line_buttons(id).await?,
            None => None,
        };
        let message =
            buttons.and_then(|buttons| buttons.resolve(&message, &arrival.origin.place)).unwrap_or(message);
        let Admitted { claim, admission, count } = if message.addressed {
            self.admit_mention(&arrival, &message, invocation).boxed().await?
        } else {
            // Nothing is claimed, and so nothing stored, for a message that is plainly not for the door.
            let is_open = |it: &Admission| {
                it.first_instruction(&self.config, self.now()) != Instruction::Conclude(Decision::Ignore)
            };
            let Some(admission) = self.admit_reply(&arrival, &message).await?.filter(is_open) else {
                return Ok(None);
            };
            let claim = self.claim(&arrival.id, ClaimKey::Deciding(0), invocation).await?;
            Admitted { claim, admission, count: None }
        };
        let Claim { lease, first_claimed, result, .. } = claim;
        // The other event of one mention may have come first, without saying that it was one.
        let result = result.filter(|result| !(message.addressed && matches!(result, StepResult::Ignored)));
        if let Some(result) = result {
            self.release(&lease).await;
            return Ok(self.next_job(arrival, result));
        }
        let Admission { mut brief, turn, halt } = admission;
        if let Some(own) = turn {
            self.add_background(&arrival, &message, &mut brief, own).boxed().await;
        }
        let in_progress = InProgress {
            step: 0,
            stage: invocation.stage,
            operation: Operation::new(brief, &self.config, first_claimed),
            turn,
            has_sign: false,
            requester: None,
        };
        let deciding = self.deliberate(arrival, in_progress, Start { halt, count }, &lease, invocation);
        self.release_on_error(&lease, deciding.await).await
    }

    /// The platform takes longest to say who is asking, so the store's calls are made meanwhile.
    async fn admit_mention(
        &self,
        arrival: &Arrival,
        message: &Message,
        invocation: Invocation,
    ) -> Result<Admitted> {
        let (place, sender, is_identified) = (&arrival.origin.place, &arrival.sender, AtomicBool::new(false));
        let identifying =
            self.identify_with_lent_roles(sender, place).inspect(|_| is_identified.store(true, Relaxed));
        let storing = async {
            let (claim, thread) = tokio::join!(
                self.claim::<StepResult>(&arrival.id, ClaimKey::Deciding(0), invocation),
                self.store.context(&arrival.id, place, &sender.id, message.said_at)
            );
            let is_new = claim.as_ref().is_ok_and(|claim| claim.result.is_none());
            let counted = async {
                let thread = thread?;
                let counts_now = is_new
                    && !is_identified.load(Relaxed)
                    && Admission::may_need_a_model(
                        arrival,
                        message,
                        thread.clone(),
                        &self.config,
                        self.now(),
                    );
                let count =
                    if counts_now { Some(self.store.count_sentence(&sender.id).await?) } else { None };
                Ok((thread, count))
            };
            (claim, counted.await)
        };
        let (identity, (claim, counted)) = tokio::join!(identifying, storing);
        let claim = claim?;
        let known = counted.and_then(|counted| Ok((counted, identity?)));
        let ((thread, count), identity) = self.release_on_error(&claim.lease, known).await?;
        let admission = Admission::new(arrival, message, thread, identity, &self.config, self.now());
        Ok(Admitted { claim, admission, count })
    }

    /// Nothing for an unmentioned reply in a thread where the door has had no part.
    async fn admit_reply(&self, arrival: &Arrival, message: &Message) -> Result<Option<Admission>> {
        let (place, sender) = (&arrival.origin.place, &arrival.sender);
        let thread = self.store.context(&arrival.id, place, &sender.id, message.said_at).await?;
        if thread.0.turns.is_empty() {
            return Ok(None);
        }
        let identity = self.identify_with_lent_roles(sender, place).await?;
        Ok(Some(Admission::new(arrival, message, thread, identity, &self.config, self.now())))
    }

    /// Whether an unmentioned reply is known to be for the door, without asking a model.
    pub(super) async fn is_for_door(&self, arrival: &Arrival, message: &Message) -> Result<bool> {
        if let Some(story) = self.store.story(&arrival.id).await?.filter(|story| story.brief.is_some()) {
            return Ok(story.outcome != Some(Outcome::Ignored));
        }
        let admission = self.admit_reply(arrival, message).await?;
        Ok(admission.is_some_and(|it| it.first_instruction(&self.config, self.now()).is_past_gate()))
    }
}
