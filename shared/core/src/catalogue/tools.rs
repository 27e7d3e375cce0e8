//! The names of the tools that the door itself offers to a model.

pub const AGENT: &str = "agent";
pub const ASK: &str = "ask";
pub const DECLINE: &str = "decline";
/// Offered only with a shortlist.
pub const FIND: &str = "find_commands";
pub const INTAKE: &str = "intake";
pub const ROUTE: &str = "route";
pub const VERIFY: &str = "verify";
/// Not reserved: it gives way to a command of the same name.
pub const WITHDRAW: &str = "withdraw_offer";
/// The argument in which a model cites the words that it took values from. A parameter of that name wins.
pub const SAID: &str = "said";
pub const LOOKUP_PREFIX: &str = "lookup_";

/// No command may take one of these as its tool name.
pub const RESERVED: &[&str] = &[AGENT, ASK, DECLINE, FIND, INTAKE, ROUTE, VERIFY];
