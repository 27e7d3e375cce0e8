//! The real binaries as separate processes, in a stack that is made from `infra/template.yaml`.

mod account;
mod bundle;
mod conversations;
mod failures;
mod linking;
mod policy;
mod promises;
mod rig;
mod stack;
mod template;
mod triggers;
