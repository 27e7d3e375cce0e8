//! Acts on an operation's decision. Nothing in the job is trusted: roles and binds are checked again.

use usher_core::catalogue::{Builtin, Class};

use usher_core::catalogue::{Refusal, Task};
use usher_core::common::ids::{AgentName, RoleName};
use usher_core::decide::{Decision, Question};
use usher_core::execute::{Ruling, rule};
use usher_core::log::{Attribution, Entry, Outcome};
use usher_core::reply;
use usher_core::reply::{Reply, decisions};
use usher_core::request::thread::{Context, Conversation, OpenQuestion, Utterance, steers};
use usher_core::request::{Brief, How, Message, Person};

use super::invoke::Occasion;
use super::outbox::Address;
use super::settle::{Cue, Finale, Reach, Scene};
use super::{Door, DriverError, Invocation, Result};
use crate::chat::Freshness;
use crate::job::Arrival;
use crate::store::{Batch, Guard, Position, StepKey, StoreError};

/// A request on its way to its finale.
struct Case<'a> {
    scene: Scene<'a>,
    brief: &'a Brief,
    person: Person,
    roles: Vec<RoleName>,
    /// What an earlier delivery began, and left without a result.
    interrupted: Option<Attribution>,
    /// Nothing may start: the job is too old, or has failed too often.
    is_given_up: bool,
}

impl Door {
    /// A message that reached the dead-letter queue without ever being taken up.
    pub(super) async fn abandon(
        &self,
        arrival: &Arrival,
        message: &Message,
        invocation: Invocation,
    ) -> Result<()> {
        if !message.addressed && !self.is_for_door(arrival, message).await? {
            return Ok(());
        }
        let brief = Brief::new(
            arrival.sender.id.clone(),
            Vec::new(),
            message.entrance,
            &message.text,
            Context::default(),
        );
        self.conclude(arrival, &brief, None, None, invocation).await
    }

    /// Without a `decision`, the request is being given up.
    pub(super) async fn conclude(
        &self,
        arrival: &Arrival,
        brief: &Brief,
        decision: Option<&Decision>,
        turn: Option<Position>,
        invocation: Invocation,
    ) -> Result<()> {
        let (origin, address) =
            (&arrival.origin, Address { origin: &arrival.origin, sender: &arrival.sender.id });
        let claiming = self.claim_or_redeliver(&arrival.id, StepKey::Ending, address, invocation);
        let (claim, (person, roles)) =
            tokio::join!(claiming, self.identify(&arrival.sender, &origin.place, Freshness::Recent));
        if let Some(claim) = claim? {
            let scene = Scene {
                lease: &claim.lease,
                invocation,
                address,
                received: arrival.received,
                cue: Cue::Message(turn),
            };
            let is_given_up = invocation.is_dead_letter || self.is_too_old(arrival);
            let case = Case { scene, brief, person, roles, interrupted: claim.started, is_given_up };
            let (settled, _) =
                tokio::join!(self.settle_case(&case, decision), self.remember_for_why(arrival, decision));
            self.let_go_on_error(&claim.lease, settled).await?;
        }
        if let Some(chat) = self.chats.get(&origin.place.surface) {
            chat.show_working(origin, false).await;
        }
        Ok(())
    }

    async fn remember_for_why(
        &self,
        arrival: &Arrival,
        decision: Option<&Decision>,
    ) -> Result<(), StoreError> {
        let command = if let Some(Decision::Command { bind, .. }) = decision {
            self.config.catalogue.command(&bind.command)
        } else {
            None
        };
        match command.and_then(|command| command.builtin()) {
            Some(Builtin::Why) => Ok(()),
            _ => self.store.set_last_request(&arrival.sender.id, &arrival.id).await,
        }
    }

    async fn settle_case(&self, case: &Case<'_>, decision: Option<&Decision>) -> Result<()> {
        let (scene, batch) = (case.scene, &mut self.store.batch());
        let mut finale = match (decision, &case.interrupted) {
            (_, Some(attribution)) if case.is_given_up || !self.may_repeat(decision, case) => {
                self.interrupted(scene, attribution).await?
            }
            (Some(decision), _) if !scene.invocation.is_dead_letter => {
                self.carry_out(case, decision, batch).await?
            }
            (_, _) => {
                if self.store.story(&scene.lease.request).await?.is_none_or(|story| story.brief.is_none()) {
                    let place = scene.address.origin.place.clone();
                    self.log(
                        batch,
                        scene.lease,
                        [Entry::Request { place, brief: Box::new(case.brief.clone()) }],
                    );
                }
                Finale::new(Outcome::Failed, self.attribution_of(case), decisions::abandoned())
            }
        };
        // However a second try comes to nothing, the first may have had its effect.
        if let Some(attribution) = &case.interrupted
            && matches!(finale.outcome, Outcome::Failed | Outcome::Refused | Outcome::Denied)
            && (attribution.class != Some(Class::Read) || matches!(decision, Some(Decision::Steer(_))))
        {
            finale = self.interrupted(scene, attribution).await?;
        }
        if finale.outcome == Outcome::Denied && case.person.standing.is_in_doubt() {
            finale.body = finale.body.then(decisions::unidentified());
        }
        self.settle(scene, finale, std::mem::replace(batch, self.store.batch())).await
    }

    /// Only if it would run again; any other ruling would hide that it may have run already.
    fn may_repeat(&self, decision: Option<&Decision>, case: &Case) -> bool {
        match decision {
            Some(Decision::Command { bind, .. }) => {
                Task::of_bind(&self.config.catalogue, bind).is_ok_and(|task| {
                    task.is_repeatable() && task.authorize(&self.config.policy, &case.roles).is_ok()
                })
            }
            Some(Decision::Steer(_)) => true,
            _ => false,
        }
    }

    fn attribution_of(&self, case: &Case) -> Attribution {
        Attribution::by(&case.brief.requester, &self.config)
    }

    pub(super) fn refused(&self, attribution: Attribution, refusal: &Refusal) -> Finale {
        let named = if let Refusal::Denied { name, .. } = refusal { Some(name.clone()) } else { None };
        let reach = if *refusal == Refusal::ClosedQuestion { Reach::Requester } else { Reach::Usual };
        Finale {
            reach,
            ..Finale::new(
                refusal.into(),
                Attribution { command: attribution.command.or(named), ..attribution },
                decisions::refusal(refusal),
            )
        }
    }

    async fn carry_out(&self, case: &Case<'_>, decision: &Decision, batch: &mut Batch) -> Result<Finale> {
        let (config, brief, attribution) = (&*self.config, case.brief, self.attribution_of(case));
        let (outcome, body) = match decision {
            Decision::Command { .. } | Decision::Agent { .. } | Decision::Steer(_) if case.is_given_up => {
                return Ok(self.refused(attribution, &Refusal::TooOld));
            }
            Decision::Command { bind, how, .. } => {
                return match Task::of_bind(&config.catalogue, bind) {
                    Ok(task) => self.apply_table(case, &task, *how, batch).await,
                    Err(refusal) => Ok(self.refused(attribution, &refusal)),
                };
            }
            Decision::Agent { name, how } => return self.call_agent(case, name, *how, batch).await,
            Decision::Steer(owner) => return self.steer(case.scene, owner, &case.roles, brief).await,
            Decision::Question(question) => return Ok(self.asking(case, question)),
            Decision::Refuse(refusal) => return Ok(self.refused(attribution, refusal)),
            Decision::Words { agent, text } => {
                let attribution = Attribution { command: Some(agent.label()), ..attribution };
                return Ok(Finale::new(Outcome::Answered, attribution, decisions::words(agent, text)));
            }
            Decision::Decline { reason } => {
                (Outcome::Declined, decisions::declined(config, brief, reason.as_deref()))
            }
            Decision::Unverified { nearest, trouble } => (
                if trouble.is_some() { Outcome::Unavailable } else { Outcome::Declined },
                decisions::unverified(config, brief, nearest, *trouble, &case.scene.address.origin.place),
            ),
            Decision::Refrain | Decision::Withdraw => (Outcome::Declined, decisions::refrained()),
            Decision::Trouble(trouble) => (Outcome::Unavailable, decisions::trouble(*trouble)),
            Decision::Mistake(mistake) => (Outcome::Invalid, decisions::mistake(config, brief, mistake)),
            Decision::NoModel(mistake) => (Outcome::Invalid, decisions::no_model(config, brief, mistake)),
            Decision::Ignore => {
                return Ok(Finale {
                    reach: Reach::Nobody,
                    ..Finale::new(Outcome::Ignored, attribution, Reply::default())
                });
            }
        };
        Ok(Finale::new(outcome, attribution, body))
    }

    fn asking(&self, case: &Case, question: &Question) -> Finale {
        let id = &case.scene.lease.request;
        // The answer to "which first?" replaces the request; every other answer completes it.
        let request = if *question == Question::Several { Vec::new() } else { case.brief.parts() };
        let open = OpenQuestion {
            id: id.clone(),
            to: case.brief.requester.clone(),
            request,
            guess: question.guess().cloned(),
        };
        Finale {
            question: Some(open),
            ..Finale::new(Outcome::Asked, self.attribution_of(case), decisions::question(id, question))
        }
    }

    /// The thread may have gained an owner since the decision, or gain one in the very race to start.
    async fn call_agent(
        &self,
        case: &Case<'_>,
        name: &AgentName,
        how: How,
        batch: &mut Batch,
    ) -> Result<Finale> {
        let (brief, attribution) = (case.brief, self.attribution_of(case));
        let Some(agent) = self.config.catalogue.agent(name.as_str()) else {
            return Ok(self.refused(attribution, &Refusal::Changed { name: name.label() }));
        };
        let task = Task::Agent { agent, words: brief.request() };
        let conversation = Conversation::of(&case.scene.address.origin.place, &brief.requester);
        loop {
            let owner = match &conversation {
                Some(conversation) => self.store.owner(conversation).await?,
                None => None,
            };
            return match (steers(owner.as_ref(), &brief.requester, Utterance::Other), &owner) {
                (Some(own), _) => self.steer(case.scene, own, &case.roles, brief).await,
                (None, Some(other)) => {
                    Ok(self.refused(attribution.of(&task), &Refusal::ThreadBusy { run: other.run.clone() }))
                }
                (None, None) => match self.apply_table(case, &task, how, batch).await {
                    Err(DriverError::Store(StoreError::Lost(Guard::Thread))) => continue,
                    finale => finale,
                },
            };
        }
    }

    async fn apply_table(
        &self,
        case: &Case<'_>,
        task: &Task<'_>,
        how: How,
        batch: &mut Batch,
    ) -> Result<Finale> {
        let (brief, attribution) = (case.brief, self.attribution_of(case).of(task));
        let ruling = rule(&self.config.policy, &case.roles, task, brief.entrance, how);
        if let (Task::Command { command, input }, Ruling::Run(_) | Ruling::Offer) = (task, &ruling)
            && let Some(conversation) = Conversation::of(&case.scene.address.origin.place, &brief.requester)
        {
            let mut checkpoint = brief.context.checkpoint.clone();
            checkpoint.remember(command.targets(input));
            if !checkpoint.targets().is_empty() {
                batch.checkpoint(&conversation, &brief.requester, &checkpoint);
            }
        }
        Ok(match ruling {
            Ruling::Refuse(refusal) => self.refused(attribution, &refusal),
            Ruling::HandBack => Finale::new(Outcome::HandedBack, attribution, decisions::hand_back(task)),
            Ruling::Offer => self.offer(case.scene, task, attribution).await,
            Ruling::Run(permit) => {
                let occasion =
                    Occasion { requester: &case.person, roles: &case.roles, approver: None, spends: None };
                let mut finale = self.invoke(case.scene, permit, occasion, batch).await?;
                if how == How::Inferred {
                    finale.lead = reply::results::receipt(&task.line());
                    if matches!(finale.outcome, Outcome::Failed | Outcome::Unknown) {
                        finale.body = finale.body.then(decisions::footer(
                            &self.config,
                            &brief.context.settings,
                            &case.scene.address.origin.place,
                        ));
                    }
                }
                finale
            }
        })
    }
}
