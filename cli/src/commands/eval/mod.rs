//! `usher eval`.

use super::Invocation;
use crate::output::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: Invocation) -> anyhow::Result<Exit> {
    anyhow::bail!("this build has no `usher eval`")
}
