//! The store, in memory. Its conditions are those of the real one.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::common::ids::{RequestId, RunId};
use crate::execute::*;
use crate::log::guards::{ChatFreeze, GuardState, Lock, Versioned};
use crate::log::run::RunState;
use crate::log::{Attribution, ClaimKey, Entry, Record, Story};
use crate::request::thread::{OpenOffers, Position};
use crate::request::{Person, Standing};

pub type Claimed = (RequestId, ClaimKey);

#[derive(Clone, Default)]
pub struct Claim {
    pub is_held: bool,
    begun: Option<(Attribution, Timestamp)>,
    result: Option<Outbox>,
}

#[derive(Clone, Default)]
pub struct Store {
    pub claims: HashMap<String, Claim>,
    pub log: Vec<(Claimed, Entry)>,
    pub runs: HashMap<RunId, RunState>,
    pub lock: Versioned<Lock>,
    pub freezes: Versioned<Vec<ChatFreeze>>,
    journals: HashMap<RunId, Vec<PlanEntry>>,
    offers: OpenOffers,
}

impl Store {
    pub fn claim_of(&mut self, claimed: &Claimed) -> &mut Claim {
        self.claims.entry(format!("{claimed:?}")).or_default()
    }

    /// Nothing while someone else holds it.
    pub fn claim(&mut self, claimed: &Claimed) -> Option<Progress> {
        let claim = self.claim_of(claimed);
        let progress = match (claim.result.clone(), claim.begun.clone()) {
            (Some(outbox), _) => Progress::Ended(outbox),
            (None, Some((attribution, at))) => Progress::Begun(attribution, at),
            (None, None) => Progress::NotBegun,
        };
        (!std::mem::replace(&mut claim.is_held, true)).then_some(progress)
    }

    pub fn entries(&self, request: &RequestId) -> impl Iterator<Item = &Entry> {
        self.log.iter().filter(move |((of, _), _)| of == request).map(|(_, entry)| entry)
    }

    pub fn load(&self, query: Query) -> (Query, Fact) {
        let fact = match &query {
            Query::Keys() => Fact::Keys(Ok(ClickKeys::parse(&"k".repeat(32).into()).unwrap())),
            Query::Person(sender, ..) => Fact::Person(Person::new(sender.id.clone(), Standing::Member)),
            Query::Story(request) => {
                let records = self
                    .entries(request)
                    .map(|entry| Record { at: Timestamp::UNIX_EPOCH, entry: entry.clone() });
                Fact::Story(Some(Story::of(request.clone(), records).into()))
            }
            Query::Run(id) => Fact::Run(self.runs.get(id).cloned().map(Box::new)),
            Query::HasReported(_) => Fact::HasReported(false),
            Query::Offers(..) => Fact::Offers(self.offers.clone()),
            Query::NextTurn(_) => Fact::NextTurn(Position(0, 0)),
            Query::Journal(plan) => Fact::Journal(self.journals[plan].clone()),
            Query::Lock(_) => Fact::Lock(self.lock.clone()),
            Query::Freezes() => Fact::Freezes(self.freezes.clone()),
            other => panic!("nothing in this door needs {other:?}"),
        };
        (query, fact)
    }

    /// All of the writes land, or none.
    pub fn commit(&mut self, claimed: Option<&Claimed>, writes: Vec<Write>) -> Result<(), Guard> {
        let Some(claimed) = claimed.filter(|_| !writes.is_empty()) else { return Ok(()) };
        let mut after = self.clone();
        writes.into_iter().try_for_each(|write| after.write(claimed, write))?;
        *self = after;
        Ok(())
    }

    fn write(&mut self, claimed: &Claimed, write: Write) -> Result<(), Guard> {
        let unless = |is_lost: bool, guard| if is_lost { Err(guard) } else { Ok(()) };
        match write {
            Write::Log(entry) => self.append(claimed.clone(), entry)?,
            Write::LogIn(request, entry) => {
                self.append((request, ClaimKey::Click(claimed.0.clone())), entry)?
            }
            Write::Begin(attribution, at) => self.claim_of(claimed).begun = Some((attribution, at)),
            Write::End(outbox) => {
                let claim = self.claim_of(claimed);
                (claim.is_held, claim.result) = (matches!(outbox, Outbox::Deliver(_)), Some(outbox));
            }
            Write::Release(outbox) => {
                let claim = self.claim_of(claimed);
                (claim.is_held, claim.result) = (false, Some(outbox));
            }
            Write::Suspend => self.claim_of(claimed).is_held = false,
            Write::AddOffer { offer, seen, closed, .. } => {
                unless(self.offers.newest != seen, Guard::OpenOffers)?;
                self.offers.oldest_first.retain(|open| !closed.contains(&open.id));
                self.offers.newest = Some(offer.id.clone());
                self.offers.oldest_first.push(offer);
            }
            Write::CloseOffers(_, closed) => {
                self.offers.oldest_first.retain(|open| !closed.contains(&open.id))
            }
            Write::OpenRun(run) => _ = self.runs.insert(run.id.clone(), RunState::new(*run)),
            Write::CloseRun(run, end) => unless(self.run(&run.id).end.replace(end).is_some(), Guard::Run)?,
            Write::StatusPosted(run, message) => self.run(&run).status_message = Some(message),
            Write::PlanProgress(run, rows, _) => self.run(&run).progress = Some(rows),
            Write::StopPlan(run, by) => self.run(&run).stopped_by = Some(by),
            Write::NotStopped(run) => {
                unless(self.run(&run).stopped_by.is_some() || self.run(&run).end.is_some(), Guard::Stop)?
            }
            Write::PlanEntry(plan, position, entry) => {
                let journal = self.journals.entry(plan).or_default();
                assert_eq!(journal.len(), position, "a journal is only appended to");
                journal.push(entry);
            }
            Write::Guard(state, seen) => {
                let version = Some(self.log.len().to_string());
                let was = match state {
                    GuardState::Lock(_, value) => {
                        std::mem::replace(&mut self.lock, Versioned { value, version }).version
                    }
                    GuardState::Freezes(value) => {
                        std::mem::replace(&mut self.freezes, Versioned { value, version }).version
                    }
                    GuardState::TemporaryRoles(_) => panic!("this door lends no role"),
                };
                unless(was != seen, Guard::Version)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn run(&mut self, id: &RunId) -> &mut RunState {
        self.runs.get_mut(id).unwrap()
    }

    fn append(&mut self, claimed: Claimed, entry: Entry) -> Result<(), Guard> {
        let lost = self.entries(&claimed.0).find_map(|earlier| match (earlier, &entry) {
            (Entry::Spent { .. }, Entry::Spent { .. }) => Some(Guard::Offer),
            (Entry::Revised { version: one, .. }, Entry::Revised { version: other, .. }) if one == other => {
                Some(Guard::Revision)
            }
            _ => None,
        });
        self.log.push((claimed, entry));
        lost.map_or(Ok(()), Err)
    }
}
