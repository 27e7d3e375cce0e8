//! Steps an operation until it has a decision, or needs an effect of another function.

use futures::FutureExt;
use usher_core::catalogue::Refusal;
use usher_core::decide::{Decision, Event, Instruction, Operation, Transition};
use usher_core::log::{Attribution, Ending, Entry, Outcome};
use usher_core::model::{ModelResponse, Purpose, Trouble};
use usher_core::request::thread::{Author, Context, Conversation, Turn};
use usher_core::request::{Brief, Message};

use super::{Door, Invocation, Result};
use crate::backend;
use crate::job::{Arrival, InProgress, Job, Stage};
use crate::store::{Batch, Claim, Lease};
use serde::{Deserialize, Serialize};
use usher_core::catalogue::Bind;
use usher_core::execute::{Sending, permit_lookup};
use usher_core::log::ClaimKey;
use usher_core::reply::{decisions, results};
use usher_core::request::thread::Position;

/// What a step left in its claim. Whoever finds one sends it on, and asks no model.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StepResult {
    Forward(Box<InProgress>),
    /// The message was not for the door.
    Ignored,
}

/// A message's conversation and sender, as the operation will know them.
struct Briefing {
    brief: Brief,
    turn: Option<Position>,
    /// Why the operation must not go on, if it must not.
    halt: Option<Refusal>,
}

fn is_past_gate(instruction: &Instruction) -> bool {
    !matches!(instruction, Instruction::Ask(Purpose::Intake) | Instruction::Conclude(Decision::Ignore))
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
        let claiming = self.claim(&arrival.id, ClaimKey::Deciding(0), invocation);
        let (claim, briefing) = if message.addressed {
            let (claim, briefing) = tokio::join!(claiming, self.brief(&arrival, &message));
            let claim = claim?;
            let briefing = self.release_on_error(&claim.lease, briefing).await?;
            (claim, briefing)
        } else {
            // Nothing is claimed, and so nothing stored, for a message that is plainly not for the door.
            match self.brief(&arrival, &message).await? {
                Some(briefing)
                    if self.first_instruction(&briefing.brief) != Instruction::Conclude(Decision::Ignore) =>
                {
                    (claiming.await?, Some(briefing))
                }
                _ => return Ok(None),
            }
        };
        let Claim { lease, first_claimed, result, .. } = claim;
        // The other event of one mention may have come first, without saying that it was one.
        let result = result.filter(|result| !(message.addressed && matches!(result, StepResult::Ignored)));
        let (None, Some(Briefing { mut brief, turn, halt })) = (&result, briefing) else {
            return self.forward_again(arrival, &lease, result).await;
        };
        if let Some(own) = turn {
            self.add_background(&arrival, &message, &mut brief, own).boxed().await;
        }
        let operation = Operation::new(brief, &self.config, first_claimed);
        let in_progress = InProgress {
            step: 0,
            stage: invocation.stage,
            operation,
            turn,
            has_sign: false,
            requester: None,
        };
        self.release_on_error(&lease, self.deliberate(arrival, in_progress, halt, &lease, invocation).await)
            .await
    }

    pub(super) async fn resume(
        &self,
        arrival: Arrival,
        in_progress: InProgress,
        invocation: Invocation,
    ) -> Result<Option<Job>> {
        let Claim { lease, result, .. } =
            self.claim(&arrival.id, ClaimKey::Deciding(in_progress.step), invocation).await?;
        if result.is_some() {
            return self.forward_again(arrival, &lease, result).await;
        }
        let halt = self.is_too_old(&arrival).then_some(Refusal::TooOld);
        self.release_on_error(&lease, self.deliberate(arrival, in_progress, halt, &lease, invocation).await)
            .await
    }

    async fn forward_again(
        &self,
        arrival: Arrival,
        lease: &Lease,
        result: Option<StepResult>,
    ) -> Result<Option<Job>> {
        self.release(lease).await;
        Ok(if let Some(StepResult::Forward(in_progress)) = result {
            Some(Job::Step(arrival, in_progress))
        } else {
            None
        })
    }

    /// Nothing for an unmentioned reply in a thread where the door has had no part.
    async fn brief(&self, arrival: &Arrival, message: &Message) -> Result<Option<Briefing>> {
        let (place, sender) = (&arrival.origin.place, &arrival.sender);
        let (context, identity) =
            tokio::join!(self.store.context(&arrival.id, place, &sender.id, message.said_at), async {
                if message.addressed {
                    Some(self.identify_with_lent_roles(sender, place).await)
                } else {
                    None
                }
            });
        let (mut context, turn) = context?;
        let (person, roles) = match identity {
            Some(identity) => identity?,
            None if context.turns.is_empty() => return Ok(None),
            None => self.identify_with_lent_roles(sender, place).await?,
        };
        let is_closed =
            message.answers.as_ref().is_some_and(|question| !context.return_to(question, &sender.id));
        let halt = is_closed
            .then_some(Refusal::ClosedQuestion)
            .or(self.is_too_old(arrival).then_some(Refusal::TooOld));
        let brief = Brief {
            addressed: message.addressed,
            now: Some(person.local_time(arrival.received, &self.config.door.timezone)),
            ..Brief::new(sender.id.clone(), roles, message.entrance, &message.text, context)
        };
        // A stray press of a button is no turn: it would close the question for the person it was put to.
        Ok(Some(Briefing { brief, turn: turn.filter(|_| !is_closed), halt }))
    }

    fn first_instruction(&self, brief: &Brief) -> Instruction {
        let mut operation = Operation::new(brief.clone(), &self.config, self.now());
        operation.step(Event::Resume, &self.config, self.now()).instruction
    }

    /// Whether an unmentioned reply is known to be for the door, without asking a model.
    pub(super) async fn is_for_door(&self, arrival: &Arrival, message: &Message) -> Result<bool> {
        if let Some(story) = self.store.story(&arrival.id).await?.filter(|story| story.brief.is_some()) {
            return Ok(story.outcome != Some(Outcome::Ignored));
        }
        let first =
            self.brief(arrival, message).await?.map(|briefing| self.first_instruction(&briefing.brief));
        Ok(first.as_ref().is_some_and(is_past_gate))
    }

    async fn deliberate(
        &self,
        arrival: Arrival,
        mut in_progress: InProgress,
        halt: Option<Refusal>,
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Option<Job>> {
        let is_first = in_progress.step == 0;
        let operation = &mut in_progress.operation;
        let Transition { mut records, mut instruction } =
            operation.step(halt.map_or(Event::Resume, Event::Halt), &self.config, self.now());
        let mut sign = None;
        let mut unsaved_turn = in_progress.turn.filter(|_| is_first);
        let mut is_counted = !is_first;
        loop {
            if is_first
                && sign.is_none()
                && matches!(instruction, Instruction::Ask(_))
                && is_past_gate(&instruction)
            {
                sign = self.start_showing_work(&arrival);
            }
            let event = match &instruction {
                Instruction::Ask(_) if !std::mem::replace(&mut is_counted, true) => {
                    self.count_sentence(&arrival).await?
                }
                _ if Stage::of(&instruction) != invocation.stage => break,
                Instruction::Conclude(_) => break,
                Instruction::Ask(_) => {
                    // People add to a request while the model is still reading it.
                    let mut batch = self.store.batch();
                    self.add_own_turn(
                        &mut batch,
                        &arrival,
                        operation.brief(),
                        unsaved_turn.take_if(|_| is_past_gate(&instruction)),
                        false,
                    );
                    self.log(&mut batch, lease, records.drain(..));
                    self.commit(batch).await?;
                    Event::ModelResponse(self.ask(operation, invocation).await)
                }
                Instruction::List(listing) => {
                    Event::Listed(self.list(&arrival, listing, lease, invocation).await?)
                }
                Instruction::Read(agent, reads) => Event::Read(
                    self.executor()?.read_for(self, &arrival, agent, reads, lease, invocation).await?,
                ),
                Instruction::Lookup(bind) => {
                    Event::LookedUp(self.executor()?.look_up(self, &arrival, bind, lease, invocation).await?)
                }
            };
            let step = operation.step(event, &self.config, self.now());
            records.extend(step.records);
            instruction = step.instruction;
        }

        let is_ignored = instruction == Instruction::Conclude(Decision::Ignore);
        let mut batch = self.store.batch();
        let (brief, place) = (operation.brief(), &arrival.origin.place);
        if is_first {
            // What people say to each other is context for a while, and never part of the lasting log.
            let logged = if is_ignored {
                Brief { text: String::new(), context: Context::default(), ..brief.clone() }
            } else {
                brief.clone().without_asides()
            };
            self.log(&mut batch, lease, [Entry::Request { place: place.clone(), brief: Box::new(logged) }]);
        }
        self.add_own_turn(&mut batch, &arrival, brief, unsaved_turn, is_ignored);
        let silence = is_ignored.then(|| Ending {
            outcome: Outcome::Ignored,
            attribution: Attribution::by(&brief.requester, &self.config),
            reply: String::new(),
        });
        self.log(&mut batch, lease, records.into_iter().chain(silence.map(Entry::Ended)));
        let next = InProgress {
            step: in_progress.step + 1,
            stage: Stage::of(&instruction),
            has_sign: in_progress.has_sign || sign.is_some(),
            requester: None,
            ..in_progress
        };
        let result = if is_ignored { StepResult::Ignored } else { StepResult::Forward(Box::new(next)) };
        batch.finish(lease, &result).await?;
        self.commit(batch).await?;
        // The sign must be up before another function can come to take it down.
        if let Some(sign) = sign {
            let _ = sign.await;
        }
        let StepResult::Forward(mut next) = result else { return Ok(None) };
        next.requester =
            self.chats.get(&arrival.origin.place.surface).and_then(|chat| chat.recall(&arrival.sender.id));
        Ok(Some(Job::Step(arrival, next)))
    }

    fn add_own_turn(
        &self,
        batch: &mut Batch,
        arrival: &Arrival,
        brief: &Brief,
        position: Option<Position>,
        aside: bool,
    ) {
        if let Some((conversation, position)) =
            Conversation::of(&arrival.origin.place, &brief.requester).zip(position)
        {
            let turn = Turn { aside, ..Turn::new(Author::Person(brief.requester.clone()), &brief.text) };
            batch.turn(&conversation, position, &arrival.id, &turn);
        }
    }

    /// A read on the model's behalf, as the requester. Returns its result or its error, as text.
    pub(super) async fn look_up(
        &self,
        arrival: &Arrival,
        bind: &Bind,
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Result<String, String>> {
        let (requester, roles) =
            self.identify_with_lent_roles(&arrival.sender, &arrival.origin.place).await?;
        let permit = match permit_lookup(&self.config, &roles, bind) {
            Ok(permit) => permit,
            Err(refusal) => return Ok(Err(decisions::refusal(&refusal).to_string())),
        };
        let mut batch = self.store.batch();
        self.log(
            &mut batch,
            lease,
            [Entry::Started(permit.attribute(Attribution::by(&requester.id, &self.config)))],
        );
        self.commit(batch).await?;
        let sending =
            Sending { request: arrival.id.clone(), requester, approver: None, run: None, began: self.now() };
        Ok(results::as_text(
            backend::invoke(
                &self.services,
                &self.store,
                permit,
                &sending.context(),
                self.time_left(invocation),
            )
            .await,
        ))
    }

    async fn count_sentence(&self, arrival: &Arrival) -> Result<Event> {
        let per_hour = self.config.door.sentences_per_hour;
        let count = self.store.count_sentence(&arrival.sender.id).await?;
        Ok(if count > per_hour.into() { Event::Halt(Refusal::Throttled { per_hour }) } else { Event::Resume })
    }

    async fn ask(&self, operation: &Operation, invocation: Invocation) -> ModelResponse {
        let Some((model, mut prompt)) = self.model.as_ref().zip(operation.prompt(&self.config, self.now()))
        else {
            return ModelResponse { answer: Err(Trouble::Unreachable), latency: Default::default() };
        };
        prompt.timeout = prompt.timeout.min(self.time_left(invocation));
        model.hear(&prompt).await
    }
}
