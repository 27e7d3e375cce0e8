//! An offer, and a press of its Run or Cancel. No model is asked, and for a command no record of the offer is read.

use usher_core::catalogue::{Refusal, Task};
use usher_core::common::ids::RunId;
use usher_core::execute::{Opened, Party, Redeemed, offered_agent, offered_task, redeem};
use usher_core::log::{Attribution, Entry, Outcome};
use usher_core::reply::clicks::ClickRejection;
use usher_core::reply::{Reply, clicks, decisions};
use usher_core::request::thread::Conversation;
use usher_core::request::{Click, Sender, Terms, Verb};

use super::invoke::Occasion;
use super::outbox::{Address, Mail};
use super::settle::{Cue, Finale, Reach, Scene};
use super::{Door, DriverError, Invocation, Result};
use crate::chat::{Audience, ChatError, Delivery, Freshness};
use crate::job::Arrival;
use crate::services::SecretError;
use crate::store::{Guard, StepKey, StoreError};

impl Door {
    pub(super) async fn offer(&self, scene: Scene<'_>, task: &Task<'_>, attribution: Attribution) -> Finale {
        let keys = match self.services.secrets.click_keys().await {
            Ok(keys) => keys,
            Err(error) => {
                return Finale::new(
                    Outcome::Failed,
                    attribution,
                    clicks::cannot_sign(&task.name(), &error.to_string()),
                );
            }
        };
        let (approval, place) = (task.approval(), &scene.address.origin.place);
        if approval.is_some() && self.chats.get(&place.surface).is_some_and(|chat| chat.is_direct(place)) {
            return self.refused(attribution, &Refusal::NoApproverHere { name: task.name() });
        }
        let expires =
            self.now() + approval.and_then(|approval| approval.ttl).unwrap_or(self.config.door.click_ttl);
        let terms =
            Terms { line: task.signed_line(), requester: attribution.person.clone(), place: place.clone() };
        let tokens = [Verb::Run, Verb::Cancel]
            .map(|verb| keys.mint(&scene.lease.request, expires, &task.fingerprint(), verb, &terms));
        let body = clicks::offer(&self.config.policy, task, terms, expires, tokens);
        Finale {
            reach: if approval.is_some() { Reach::Everyone } else { Reach::Usual },
            ..Finale::new(Outcome::Offered, attribution, body)
        }
    }

    pub(super) async fn click(&self, arrival: &Arrival, click: &Click, invocation: Invocation) -> Result<()> {
        let opened = match self.services.secrets.click_keys().await {
            Ok(keys) => keys.open(click, arrival.received),
            Err(error @ SecretError::Unreadable { .. }) if !invocation.is_dead_letter => {
                return Err(ChatError::Passing(error.to_string()).into());
            }
            Err(_) => Err(ClickRejection::Forged),
        };
        // Until the MAC is known to be good, the offer's id is only something that the clicker said.
        let request = opened.as_ref().map_or(&arrival.id, Opened::offer);
        let address = Address { origin: &arrival.origin, sender: &arrival.sender.id };
        let Some(claim) =
            self.claim_or_redeliver(request, StepKey::Click(arrival.id.clone()), address, invocation).await?
        else {
            return Ok(());
        };
        let scene =
            Scene { lease: &claim.lease, invocation, address, received: arrival.received, cue: Cue::Click };

        let rejected = match &opened {
            Ok(opened) => self.honour(scene, arrival, click, opened, claim.started.as_ref()).await,
            Err(rejection) => Ok(Some(clicks::rejection(rejection))),
        };
        let settled = match (rejected, &claim.started) {
            (Ok(None), _) => Ok(()),
            (Ok(Some(_)), Some(attribution)) => self.report_interruption(scene, attribution).await,
            (Ok(Some(reply)), None) => self.rejection(scene, reply).await,
            (Err(DriverError::Store(StoreError::Lost(Guard::Offer))), _) => {
                self.rejection(scene, clicks::rejection(&ClickRejection::Spent)).await
            }
            (Err(DriverError::Store(StoreError::Lost(Guard::Thread))), _) => {
                self.rebuff_as_busy(scene, click).await
            }
            (Err(error), _) => Err(error),
        };
        self.let_go_on_error(&claim.lease, settled).await
    }

    /// Settles the offer, or returns why this click does nothing. With `started`, this click has spent it already.
    async fn honour(
        &self,
        scene: Scene<'_>,
        arrival: &Arrival,
        click: &Click,
        opened: &Opened,
        started: Option<&Attribution>,
    ) -> Result<Option<Reply>> {
        if scene.invocation.is_dead_letter || self.is_too_old(arrival) {
            // "Nothing ran" would invite a second run of what another click has run.
            let is_spent = self.store.story(opened.offer()).await?.is_some_and(|story| story.click.is_some());
            return Ok(Some(match (is_spent, scene.invocation.is_dead_letter) {
                (true, _) => clicks::rejection(&ClickRejection::Spent),
                (false, true) => decisions::abandoned(),
                (false, false) => decisions::refusal(&Refusal::TooOld),
            }));
        }
        let (place, terms) = (&arrival.origin.place, &click.terms);
        let words = match offered_agent(&terms.line) {
            Some(_) => self
                .store
                .story(opened.offer())
                .await?
                .and_then(|story| story.brief)
                .map(|brief| brief.request()),
            None => None,
        };
        let task = offered_task(&self.config, &terms.line, words);
        let (clicker, clicker_roles) = self.identify(&arrival.sender, place, Freshness::Now).await;
        let (requester, roles) = match clicker.id == terms.requester {
            true => (clicker.clone(), clicker_roles.clone()),
            false => self.identify(&Sender::from(terms.requester.clone()), place, Freshness::Now).await,
        };
        let parties =
            (Party { id: &requester.id, roles: &roles }, Party { id: &clicker.id, roles: &clicker_roles });
        let spent = Entry::Spent { by: clicker.id.clone(), verb: opened.verb() };
        let mut batch = self.store.batch();
        let finale = match redeem(&self.config, opened, task.clone(), parties.0, parties.1) {
            Err(rejection @ (ClickRejection::Refused(_) | ClickRejection::NotAnApprover { .. }))
                if [&requester, &clicker].iter().any(|person| person.standing.is_in_doubt()) =>
            {
                return Ok(Some(clicks::rejection(&rejection).then(decisions::unidentified())));
            }
            Err(rejection) => return Ok(Some(clicks::rejection(&rejection))),
            Ok(Redeemed::Run(permit)) if started.is_some() && !permit.task().is_repeatable() => {
                return Ok(Some(Reply::default()));
            }
            Ok(Redeemed::Run(permit)) => {
                let (line, approver) = (permit.task().line(), permit.approver().map(|_| &clicker));
                let occasion = Occasion {
                    requester: &requester,
                    roles: &roles,
                    approver,
                    spends: started.is_none().then_some(spent),
                };
                let finale = self.invoke(scene, permit, occasion, &mut batch).await?;
                // A second try that fails says nothing about the first.
                if started.is_some() && finale.outcome == Outcome::Failed {
                    return Ok(Some(Reply::default()));
                }
                // A run's status names its line and its people itself.
                let lead = clicks::confirmed(&line, &requester.id, approver.map(|approver| &approver.id));
                if finale.run.is_some() && !place.private { finale } else { Finale { lead, ..finale } }
            }
            Ok(Redeemed::Cancel) => {
                self.log(&mut batch, scene.lease, [spent]);
                let attribution =
                    task.iter().fold(Attribution::by(&requester.id, &self.config), Attribution::of);
                let body = clicks::cancelled(attribution.line.as_deref().unwrap_or(&terms.line), &clicker.id);
                Finale::new(Outcome::Cancelled, attribution, body)
            }
        };
        self.settle(scene, finale, batch).await.map(|()| None)
    }

    async fn report_interruption(&self, scene: Scene<'_>, attribution: &Attribution) -> Result<()> {
        self.settle(scene, self.interrupted(scene, attribution).await?, self.store.batch()).await
    }

    async fn rebuff_as_busy(&self, scene: Scene<'_>, click: &Click) -> Result<()> {
        let owner = match Conversation::of(&click.terms.place, &click.terms.requester) {
            Some(conversation) => self.store.owner(&conversation).await?,
            None => None,
        };
        let run = owner.map_or_else(RunId::default, |owner| owner.run);
        self.rejection(scene, decisions::refusal(&Refusal::ThreadBusy { run })).await
    }

    /// Tells the clicker alone, and leaves the offer as it was.
    async fn rejection(&self, scene: Scene<'_>, reply: Reply) -> Result<()> {
        let by = scene.address.sender.clone();
        let mut batch = self.store.batch();
        self.log(
            &mut batch,
            scene.lease,
            [Entry::ClickRejected { by: by.clone(), reply: reply.to_string() }],
        );
        let mail =
            Mail { deliveries: vec![Delivery { to: by, audience: Audience::Alone, reply }], status_of: None };
        self.record_and_deliver(batch, scene.lease, scene.address, &mail.deliveries, &mail).await
    }
}
