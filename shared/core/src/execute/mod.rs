//! What becomes of a decision, a click or news of a run, as a state machine without I/O.
//!
//! [`Execution::step`] takes an event, and returns what to store and then one instruction. An
//! execution lives for one delivery of one job. If its process dies, the next delivery starts a new
//! one, which learns from the store how far the first had come.
//!
//! | File | Decides |
//! |---|---|
//! | `machine` | the order of the phases, and how to recover |
//! | `decision`, `click`, `runs` | what each cause leads to |
//! | `rule` | whether a task runs, is offered or is refused |
//! | `offers` | making an offer, and spending those that it replaces |
//! | `call`, `builtin` | starting a task, and what its response means |
//! | `conclusion`, `delivery` | what is recorded, and who is told |

mod builtin;
mod call;
mod click;
mod conclusion;
mod decision;
mod delivery;
mod facts;
mod machine;
mod offers;
mod protocol;
mod rule;
mod runs;
mod token;

pub use call::Sending;
pub use conclusion::Answer;
pub use delivery::{Audience, Delivery, DeliveryError, Mail, Outbox};
pub use facts::{Fact, Freshness, MissingKeys, Query};
pub use machine::Execution;
pub use protocol::{
    Cause, ChannelKind, Event, Guard, Instruction, JobContext, JobSource, News, Progress, Transition, Write,
};
pub use rule::{Permit, Ruling, permit_lookup, rule};
pub use token::{ClickKeys, KeyError, MAX_TOKEN_CHARS, Opened};
