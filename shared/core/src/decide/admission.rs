//! What comes before and around an operation: how a message becomes its brief, what stops it early,
//! and what is kept of it.

use jiff::Timestamp;

use super::{Decision, Event, Instruction, Operation};
use crate::catalogue::Refusal;
use crate::common::ids::RoleName;
use crate::config::Config;
use crate::log::{Attribution, Ending, Entry, Outcome};
use crate::model::Purpose;
use crate::request::thread::{Author, Context, Position, Turn};
use crate::request::{Arrival, Brief, Message, Person, Place, Standing};

/// A message with its conversation and its sender, as the operation will know them.
pub struct Admission {
    pub brief: Brief,
    /// Where the message stands among its thread's turns.
    pub turn: Option<Position>,
    /// Why the operation must not go on, if it must not.
    pub halt: Option<Refusal>,
}

impl Admission {
    pub fn new(
        arrival: &Arrival,
        message: &Message,
        (mut context, turn): (Context, Option<Position>),
        (person, roles): (Person, Vec<RoleName>),
        config: &Config,
        now: Timestamp,
    ) -> Self {
        let sender = &arrival.sender.id;
        let is_closed = message.answers.as_ref().is_some_and(|question| !context.return_to(question, sender));
        let halt = is_closed.then_some(Refusal::ClosedQuestion).or(Refusal::for_age(arrival, now));
        let brief = Brief {
            addressed: message.addressed,
            now: Some(person.local_time(arrival.received, &config.door.timezone)),
            ..Brief::new(sender.clone(), roles, message.entrance, &message.text, context)
        };
        // A stray press of a button is no turn: it would close the question for the person it was put to.
        Self { brief, turn: turn.filter(|_| !is_closed), halt }
    }

    /// Whether the message goes to a model if its sender turns out to hold a role.
    pub fn may_need_a_model(
        arrival: &Arrival,
        message: &Message,
        thread: (Context, Option<Position>),
        config: &Config,
        now: Timestamp,
    ) -> bool {
        let any_role = config.policy.roles().iter().take(1).map(|role| role.name.clone()).collect();
        let sender = (Person::new(arrival.sender.id.clone(), Standing::Member), any_role);
        let admission = Self::new(arrival, message, thread, sender, config, now);
        admission.halt.is_none() && matches!(admission.first_instruction(config, now), Instruction::Ask(_))
    }

    pub fn first_instruction(&self, config: &Config, now: Timestamp) -> Instruction {
        Operation::new(self.brief.clone(), config, now).step(Event::Resume, config, now).instruction
    }
}

impl Refusal {
    /// Nothing starts for a request that has waited too long.
    pub fn for_age(arrival: &Arrival, now: Timestamp) -> Option<Self> {
        (arrival.received + crate::common::limits::MAX_JOB_AGE < now).then_some(Self::TooOld)
    }
}

impl Event {
    /// `sentences` is the sender's total for this hour, with this one.
    pub fn counted(sentences: i64, config: &Config) -> Self {
        let per_hour = config.door.sentences_per_hour;
        if sentences > per_hour.into() { Self::Halt(Refusal::Throttled { per_hour }) } else { Self::Resume }
    }
}

impl Instruction {
    /// Whether the message is known to be for the door.
    pub fn is_past_gate(&self) -> bool {
        !matches!(self, Self::Ask(Purpose::Intake) | Self::Conclude(Decision::Ignore))
    }
}

impl Operation {
    pub fn is_ignored(&self) -> bool {
        self.decision() == Some(&Decision::Ignore)
    }

    /// What people say to each other is context for a while, and never part of the lasting log.
    pub fn request_entry(&self, place: &Place) -> Entry {
        let brief = match self.is_ignored() {
            true => Brief { text: String::new(), context: Context::default(), ..self.brief.clone() },
            false => self.brief.clone().without_asides(),
        };
        Entry::Request { place: place.clone(), brief: brief.into() }
    }

    /// A message that was not for the door ends here, since there is nothing to execute.
    pub fn silent_ending(&self, config: &Config) -> Option<Entry> {
        let attribution = Attribution::by(&self.brief.requester, config);
        let ending = Ending { outcome: Outcome::Ignored, attribution, reply: String::new() };
        self.is_ignored().then_some(Entry::Ended(ending))
    }

    /// The message as a turn of its conversation.
    pub fn own_turn(&self) -> Turn {
        let said = Turn::new(Author::Person(self.brief.requester.clone()), &self.brief.text);
        Turn { aside: self.is_ignored(), ..said }
    }
}
