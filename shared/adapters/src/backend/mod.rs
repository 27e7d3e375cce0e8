//! What a permit is spent on: HTTP services, Lambda functions, MCP servers and outside agents.

mod access;
pub mod agent;
pub mod auth;
pub mod dry_run;
mod exchange;
mod headers;
mod http;
pub mod lambda;
pub mod mcp;
pub mod probe;
mod tries;
pub mod webhook;
mod xml;

use std::time::Duration;

use serde_json::Value;
use url::Url;
use usher_core::catalogue::call::CallContext;
use usher_core::catalogue::pages::PageRequest;
use usher_core::catalogue::response::Reading;
use usher_core::catalogue::{Backend, BackendKind, Call, Command, Input, Target, Task};
use usher_core::common::digest::short_digest;
use usher_core::execute::Permit;

pub use usher_core::catalogue::response::{Done, Failure, Invoked};

use crate::services::Services;
use crate::store::Store;
use access::Access;
use exchange::Received;
use headers::Headers;
use tries::{Repeat, Tries};

/// Spends the permit. `time` is what the calling function has left.
pub async fn invoke(
    services: &Services,
    store: &Store,
    permit: Permit<'_>,
    on: &CallContext<'_>,
    time: Duration,
) -> Invoked {
    let (command, input) = match permit.task() {
        Task::Command { command, input } => (*command, input),
        Task::Agent { agent, words } => return agent::start(services, agent, words, on, time).await,
    };
    let sending = Outbound::of(command, input, on)?;
    let repeat = if command.idempotent { Repeat::IfTroublePasses } else { Repeat::Never };
    let (reading, run) = (Reading::of(command, input, on), on.run.as_ref().map(|run| (&run.id, store)));
    let tries = Tries { repeat, reading, clock: &services.clock, time, run };
    tries.make(|| sending.send(services)).await
}

/// One command with its input, on its way to its backend.
struct Outbound<'a> {
    command: &'a Command,
    backend: &'a Backend,
    call: &'a Call,
    input: &'a Input,
    on: &'a CallContext<'a>,
}

impl<'a> Outbound<'a> {
    fn of(command: &'a Command, input: &'a Input, on: &'a CallContext<'a>) -> Result<Self, Failure> {
        let Target::Backend { backend, call } = &command.target else {
            return Err(Failure::lasting("it is one of the door's own commands"));
        };
        Ok(Self { command, backend, call, input, on })
    }

    async fn send(&self, services: &Services) -> Result<Received, Failure> {
        let Self { command, backend, call, input, on } = *self;
        let prepared = call.prepare(command, backend, input, on).map_err(Failure::lasting)?;
        let (mut headers, sent) = match (&backend.kind, prepared.url) {
            (BackendKind::Http(remote), Some(url)) => {
                let mut access = Access::to(services, remote, prepared.headers).await?;
                let outgoing = self.outgoing(url, prepared.body);
                let sent = match &call.pages {
                    Some(pages) => http::send_for_pages(&mut access, &outgoing, pages).await,
                    None => http::send(&mut access, &outgoing).await,
                };
                (access.headers, sent)
            }
            (BackendKind::Mcp(remote), _) => {
                let access = Access::to(services, remote, prepared.headers).await?;
                let (tool, arguments) =
                    (call.tool.as_deref().unwrap_or_default(), prepared.body.unwrap_or_default());
                let sent = mcp::call(&access, &remote.url, tool, arguments, backend.timeout).await;
                (access.headers, sent)
            }
            (BackendKind::Lambda { function }, _) => {
                let event = lambda::event(command, prepared.body, on);
                (Headers::default(), lambda::invoke(services, function, &event, backend.timeout).await)
            }
            (BackendKind::Http(_), None) => return Err(Failure::lasting("its backend has no address")),
        };
        headers.hide(on.run.as_ref().and_then(|run| run.token.as_deref()));
        headers.hide_in(sent)
    }

    fn outgoing(&self, url: Url, body: Option<Value>) -> http::Outgoing<'_> {
        let request = self.on.request.as_str();
        // Lookups share their request's id, so a read's key also covers what is read.
        let key = match self.command.lookup {
            true => short_digest(&[request, url.as_str(), &Value::from(self.input.clone()).to_string()], 24),
            false => request.to_owned(),
        };
        http::Outgoing {
            method: self.call.method,
            page: PageRequest { url, body },
            key,
            timeout: self.backend.timeout,
            signing_secret: self.backend.remote().and_then(|remote| remote.signing_secret.as_ref()),
        }
    }
}
