//! What every other module uses: typed ids, limits, and operations on text.

pub mod digest;
pub mod duration;
pub mod ids;
pub mod limits;
pub mod links;
pub mod redact;
pub mod text;
pub mod time;
