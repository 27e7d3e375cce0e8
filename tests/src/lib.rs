//! A whole door for a test to talk to: the real router, driver and store, with strict fakes of
//! the services around them.

pub mod fake;
mod platform;
mod team;

pub use platform::{Button, Platform, Said, Shown, Sight, Upload, Who};
pub use team::{Setup, Team};

pub const ANA: Who = Who("ana");
pub const BEN: Who = Who("ben");
/// May deploy to staging, and write nothing else.
pub const DEV: Who = Who("dev");
/// May read.
pub const SAM: Who = Who("sam");
/// Not a full member.
pub const GUEST: Who = Who("guest");

/// Makes a test of each named `async fn(Surface)`, once for every chat platform.
#[macro_export]
macro_rules! on_every_platform {
    ($($test:ident),* $(,)?) => {
        $crate::on_every_platform!(@on on_slack, Slack, $($test),*);
        $crate::on_every_platform!(@on on_discord, Discord, $($test),*);
        $crate::on_every_platform!(@on on_teams, Teams, $($test),*);
    };
    (@on $module:ident, $surface:ident, $($test:ident),*) => {
        mod $module {
            $(#[tokio::test]
            async fn $test() {
                super::$test(usher_core::request::Surface::$surface).await
            })*
        }
    };
}
