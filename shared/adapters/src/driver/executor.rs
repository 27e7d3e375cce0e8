//! The only way from the driver to the executing machine and the backends. A function that is built
//! without it does not link them, nor what they use, such as the MCP client.

use async_trait::async_trait;
use usher_core::catalogue::Bind;
use usher_core::common::ids::AgentName;
use usher_core::decide::ReadResult;
use usher_core::execute::{Cause, StepEnd};
use usher_core::request::Arrival;

use super::{Door, Invocation, Result};
use crate::store::Lease;

#[async_trait]
pub trait Executor: Send + Sync {
    async fn execute(
        &self,
        door: &Door,
        arrival: Arrival,
        cause: Cause,
        invocation: Invocation,
    ) -> Result<Option<Box<StepEnd>>>;

    async fn look_up(
        &self,
        door: &Door,
        arrival: &Arrival,
        bind: &Bind,
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Result<String, String>>;

    async fn read_for(
        &self,
        door: &Door,
        arrival: &Arrival,
        agent: &AgentName,
        reads: &[Bind],
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Vec<ReadResult>>;
}

pub struct WithBackends;

#[async_trait]
impl Executor for WithBackends {
    async fn execute(
        &self,
        door: &Door,
        arrival: Arrival,
        cause: Cause,
        invocation: Invocation,
    ) -> Result<Option<Box<StepEnd>>> {
        let mut lease = None;
        let result = door.drive(arrival, cause, invocation, &mut lease).await;
        match lease {
            Some(lease) => door.release_on_error(&lease, result).await,
            None => result,
        }
    }

    async fn look_up(
        &self,
        door: &Door,
        arrival: &Arrival,
        bind: &Bind,
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Result<String, String>> {
        door.look_up(arrival, bind, lease, invocation).await
    }

    async fn read_for(
        &self,
        door: &Door,
        arrival: &Arrival,
        agent: &AgentName,
        reads: &[Bind],
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Vec<ReadResult>> {
        door.read_for(arrival, agent, reads, lease, invocation).await
    }
}
