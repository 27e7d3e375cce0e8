//! Steps an operation until it has a decision, or needs an effect of another function.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use usher_core::catalogue::{Bind, Refusal};
use usher_core::decide::{Event, Instruction, Operation, Transition};
use usher_core::execute::{Sending, permit_lookup};
use usher_core::log::{Attribution, ClaimKey, Entry};
use usher_core::model::{ModelResponse, Purpose, Trouble};
use usher_core::reply::{decisions, results};
use usher_core::request::thread::{Conversation, Position};

use super::{Door, Invocation, Result};
use crate::backend;
use crate::job::{Arrival, Decided, InProgress, Job, Stage};
use crate::store::{Batch, Claim, Lease};

/// What a step left in its claim. Whoever finds one sends it on, and asks no model.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StepResult {
    Forward(Box<InProgress>),
    Decided(Box<Decided>),
    /// The message was not for the door.
    Ignored,
}

/// What is known as a step begins.
pub(super) struct Start {
    pub halt: Option<Refusal>,
    /// The sender's sentences of this hour, if this one has been counted already.
    pub count: Option<i64>,
}

impl Door {
    pub(super) async fn resume(
        &self,
        arrival: Arrival,
        in_progress: InProgress,
        invocation: Invocation,
    ) -> Result<Option<Job>> {
        let Claim { lease, result, .. } =
            self.claim(&arrival.id, ClaimKey::Deciding(in_progress.step), invocation).await?;
        if let Some(result) = result {
            self.release(&lease).await;
            return Ok(self.next_job(arrival, result));
        }
        let start = Start { halt: Refusal::for_age(&arrival, self.now()), count: None };
        self.release_on_error(&lease, self.deliberate(arrival, in_progress, start, &lease, invocation).await)
            .await
    }

    pub(super) fn next_job(&self, arrival: Arrival, result: StepResult) -> Option<Job> {
        let chat = self.chats.get(&arrival.origin.place.surface);
        let requester = chat.and_then(|chat| chat.recall(&arrival.sender.id));
        match result {
            StepResult::Forward(next) => Some(Job::Step(arrival, InProgress { requester, ..*next }.into())),
            StepResult::Decided(next) => Some(Job::Decided(arrival, Decided { requester, ..*next }.into())),
            StepResult::Ignored => None,
        }
    }

    pub(super) async fn deliberate(
        &self,
        arrival: Arrival,
        mut in_progress: InProgress,
        Start { halt, count }: Start,
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Option<Job>> {
        let (is_first, place) = (in_progress.step == 0, &arrival.origin.place);
        let operation = &mut in_progress.operation;
        let Transition { mut records, mut instruction } =
            operation.step(halt.map_or(Event::Resume, Event::Halt), &self.config, self.now());
        let mut sign = None;
        let mut unsaved_turn = in_progress.turn.filter(|_| is_first);
        let (mut is_counted, mut is_logged) = (!is_first, !is_first);
        loop {
            let is_asking = matches!(instruction, Instruction::Ask(_));
            if is_first && sign.is_none() && is_asking && instruction.is_past_gate() {
                sign = self.show_sign(&arrival.origin, Duration::ZERO);
            }
            let event = match &instruction {
                Instruction::Ask(_) if !std::mem::replace(&mut is_counted, true) => {
                    let count = match count {
                        Some(count) => count,
                        None => self.store.count_sentence(&arrival.sender.id).await?,
                    };
                    Event::counted(count, &self.config)
                }
                _ if !invocation.stage.performs(&instruction) => break,
                Instruction::Conclude(_) => break,
                Instruction::Ask(purpose) => {
                    // People add to a request while the model is still reading it.
                    let mut turn = self.store.batch();
                    let position = unsaved_turn.take_if(|_| instruction.is_past_gate());
                    add_own_turn(&mut turn, &arrival, operation, position);
                    // The brief is settled by now, and costs half as much outside the step's transaction.
                    if *purpose == Purpose::Verifier && !std::mem::replace(&mut is_logged, true) {
                        records.insert(0, operation.request_entry(place));
                    }
                    let mut log = self.store.batch();
                    self.log(&mut log, lease, records.drain(..));
                    let (turn, log, response) =
                        tokio::join!(self.commit(turn), self.commit(log), self.ask(operation, invocation));
                    log?;
                    // The step's transaction tries the turn again, so that the model's answer is not lost with it.
                    unsaved_turn = unsaved_turn.or(position.filter(|_| turn.is_err()));
                    Event::ModelResponse(response)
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

        let mut batch = self.store.batch();
        add_own_turn(&mut batch, &arrival, operation, unsaved_turn);
        let request = (!is_logged).then(|| operation.request_entry(place));
        self.log(
            &mut batch,
            lease,
            request.into_iter().chain(records).chain(operation.silent_ending(&self.config)),
        );
        let next = InProgress {
            step: in_progress.step + 1,
            stage: Stage::of(&instruction),
            has_sign: in_progress.has_sign || sign.is_some(),
            requester: None,
            ..in_progress
        };
        let result = match next.decided() {
            _ if next.operation.is_ignored() => StepResult::Ignored,
            Some(decided) => StepResult::Decided(decided.into()),
            None => StepResult::Forward(next.into()),
        };
        batch.finish(lease, &result).await?;
        self.commit(batch).await?;
        // The sign must be up before another function can come to take it down.
        if let Some(sign) = sign {
            sign.settle().await;
        }
        Ok(self.next_job(arrival, result))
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

    async fn ask(&self, operation: &Operation, invocation: Invocation) -> ModelResponse {
        let Some((model, mut prompt)) = self.model.as_ref().zip(operation.prompt(&self.config, self.now()))
        else {
            return ModelResponse { answer: Err(Trouble::Unreachable), latency: Default::default() };
        };
        prompt.timeout = prompt.timeout.min(self.time_left(invocation));
        model.hear(&prompt).await
    }
}

fn add_own_turn(batch: &mut Batch, arrival: &Arrival, operation: &Operation, position: Option<Position>) {
    let conversation = Conversation::of(&arrival.origin.place, &arrival.sender.id);
    if let Some((conversation, position)) = conversation.zip(position) {
        batch.turn(&conversation, position, &arrival.id, &operation.own_turn());
    }
}
