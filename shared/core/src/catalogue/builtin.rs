//! The door's own commands. They are defined in the configuration's format, like any other.

use serde::Serialize;
use strum::EnumString;

pub const DEFINITIONS: &str = include_str!("builtin.toml");
pub const GUARD_DEFINITIONS: &str = include_str!("guards.toml");

#[derive(Clone, Copy, Debug, EnumString, PartialEq, Eq, Serialize)]
#[strum(serialize_all = "snake_case")]
pub enum Builtin {
    Help,
    Why,
    RunsList,
    RunsShow,
    RunsStop,
    ConfigShow,
    ConfigSet,
    ConfigClear,
    #[strum(disabled)]
    Guard(GuardCommand),
}

#[derive(Clone, Copy, Debug, EnumString, PartialEq, Eq, Serialize)]
#[strum(serialize_all = "snake_case")]
pub enum GuardCommand {
    LockList,
    LockTake,
    LockRelease,
    FreezeList,
    FreezeStart,
    FreezeEnd,
    AccessRequest,
    AccessList,
    AccessRevoke,
}

impl Builtin {
    pub(crate) fn of_tool(tool: &str) -> Option<Self> {
        tool.parse().or_else(|_| tool.parse().map(Self::Guard)).ok()
    }
}
