//! What the machine has asked the driver to load.
//!
//! A rule asks for a fact with `?`. If it is missing, the driver loads it and the rule runs again, so
//! rules read from top to bottom and load only what they reach.

use jiff::Timestamp;

use super::{ClickKeys, PlanEntry, StepEnd};
use crate::catalogue::Bind;
use crate::common::ids::{PersonId, RequestId, RunId, TriggerName};
use crate::log::alerts::HeldAlert;
use crate::log::guards::{ChatFreeze, Lock, TemporaryRole, Versioned};
use crate::log::run::RunState;
use crate::log::{ClaimKey, Story};
use crate::request::thread::{Conversation, OpenOffers, Owner, Position, SettingScope, Settings};
use crate::request::{Person, Place, Sender};

/// A value, or what must be loaded before it can be worked out.
pub(super) type Known<T> = Result<T, Box<Query>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Recent,
    /// Ask the platform again.
    Now,
}

#[derive(Clone, Debug)]
pub enum MissingKeys {
    /// They may be readable later.
    Unreadable(String),
    NotSetUp(String),
}

/// Declares each query with its fact, and the method that gives it.
macro_rules! facts {
    ($($(#[$doc:meta])* $method:ident: $name:ident($($argument:ident: $type:ty),*) -> $fact:ty;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Query {
            $($(#[$doc])* $name($($type),*),)*
        }

        pub enum Fact {
            $($name($fact),)*
        }

        #[expect(clippy::ptr_arg, reason = "an argument has the type that its query holds")]
        impl Facts {
            $(pub fn $method(&self, $($argument: &$type),*) -> Known<&$fact> {
                let wanted = Query::$name($($argument.clone()),*);
                let found = self.0.iter().find_map(|(query, fact)| match fact {
                    Fact::$name(fact) if *query == wanted => Some(fact),
                    _ => None,
                });
                found.ok_or_else(|| wanted.into())
            })*
        }
    };
}

facts! {
    keys: Keys() -> Result<ClickKeys, MissingKeys>;
    person: Person(sender: Sender, place: Place, freshness: Freshness) -> Person;
    story: Story(request: RequestId) -> Option<Box<Story>>;
    last_request: LastRequest(person: PersonId) -> Option<RequestId>;
    /// Whether an earlier delivery took this claim.
    was_claimed: WasClaimed(request: RequestId, key: ClaimKey) -> bool;
    run: Run(id: RunId) -> Option<Box<RunState>>;
    /// Whether any report of the run has been taken in, even one that still waits in the queue.
    has_reported: HasReported(id: RunId) -> bool;
    open_runs: OpenRuns() -> Vec<RunState>;
    owner: Owner(conversation: Conversation) -> Option<Owner>;
    offers: Offers(conversation: Conversation, person: PersonId) -> OpenOffers;
    /// Where a turn goes to be the conversation's newest.
    next_turn: NextTurn(conversation: Conversation) -> Position;
    journal: Journal(plan: RunId) -> Vec<PlanEntry>;
    lock: Lock(name: String) -> Versioned<Lock>;
    locks: Locks() -> Vec<(String, Lock)>;
    freezes: Freezes() -> Versioned<Vec<ChatFreeze>>;
    temporary_roles: TemporaryRoles() -> Versioned<Vec<TemporaryRole>>;
    /// When a channel's latest threads were opened for alerts.
    alert_threads: AlertThreads(channel: String) -> Versioned<Vec<Timestamp>>;
    held_alerts: HeldAlerts(trigger: TriggerName) -> Vec<HeldAlert>;
    /// The machine gets this one itself, by an execution of its own.
    preview: Preview(requester: PersonId, read: Bind) -> Box<StepEnd>;
    /// Each scope that means something in the place, narrowest first.
    settings: Settings(place: Place, person: PersonId) -> Vec<(SettingScope, Settings)>;
}

#[derive(Default)]
pub(super) struct Facts(Vec<(Query, Fact)>);

impl Facts {
    pub fn add(&mut self, loaded: Vec<(Query, Fact)>) {
        self.0.extend(loaded);
    }

    /// After a write or an effect, what the store said before may be out of date.
    pub fn forget_stored(&mut self) {
        self.0.retain(|(_, fact)| {
            matches!(fact, Fact::Keys(_) | Fact::Person(_) | Fact::Preview(_) | Fact::Journal(_))
        });
    }

    /// Only the holder of a plan's claim adds to its journal, so it is read once and then kept in step.
    pub fn add_to_journal(&mut self, entry: &PlanEntry) {
        for (_, fact) in &mut self.0 {
            if let Fact::Journal(entries) = fact {
                entries.push(entry.clone());
            }
        }
    }
}
