//! A whole door for a test to talk to: the real router, driver and store, with strict fakes of
//! the services around them.

pub mod fake;
mod platform;
mod team;

pub use platform::{Button, Platform, Said, Shown, Sight, Who};
pub use team::{Setup, Team};

pub const ANA: Who = Who("ana");
pub const BEN: Who = Who("ben");
/// May deploy to staging, and write nothing else.
pub const DEV: Who = Who("dev");
/// May read.
pub const SAM: Who = Who("sam");
/// Not a full member.
pub const GUEST: Who = Who("guest");
