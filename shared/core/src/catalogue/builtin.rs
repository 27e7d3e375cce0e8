//! The door's own commands. They are defined in the configuration's format, like any other.

use serde::Serialize;
use strum::EnumString;

pub const DEFINITIONS: &str = include_str!("builtin.toml");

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
}
