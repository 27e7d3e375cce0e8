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
//! | `checks`, `locks` | what may stand in its way: roles, approvals, freezes, locks and previews |
//! | `plan` | the steps of a runbook, or of several orders |
//! | `alerts` | what a trigger posts, and when |
//! | `confirmation` | a client's write that waits for a person's click |
//! | `offers` | making an offer, and spending those that it replaces |
//! | `call`, `builtin` | starting a task, and what its response means |
//! | `conclusion`, `delivery` | what is recorded, and who is told |

mod alerts;
mod builtin;
mod call;
mod checks;
mod click;
mod conclusion;
mod confirmation;
mod decision;
mod delivery;
mod facts;
mod findings;
mod guard_commands;
mod locks;
mod machine;
mod offers;
mod plan;
mod protocol;
mod rule;
mod runs;
#[cfg(test)]
mod tests;
mod token;
mod undo;

pub use alerts::{AlertState, AlertWrite, TriggerNews};
pub use call::{Sending, StepEnd};
pub use conclusion::Answer;
pub use confirmation::{ConfirmationWrite, Unconfirmed};
pub use delivery::{Audience, Delivery, DeliveryError, Mail, Outbox};
pub use facts::{Fact, Freshness, MissingKeys, Query};
pub use findings::permit_agents_read;
pub use machine::Execution;
pub use plan::{PlanEntry, StepOrder};
pub use protocol::{
    Cause, ChannelKind, Event, Guard, Instruction, JobContext, JobSource, News, Progress, Transition,
    WorkSign, Write,
};
pub use rule::{Permit, Ruling, permit_lookup, rule};
pub use token::{ClickKeys, KeyError, Opened};
