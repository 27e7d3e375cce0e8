//! What becomes of a decision or a click.

mod click;
mod rule;
mod token;

pub use click::{Party, Redeemed, offered_agent, offered_task, redeem};
pub use rule::{Permit, Ruling, rule};
pub use token::{ClickKeys, KeyError, MAX_TOKEN_CHARS, Opened};
