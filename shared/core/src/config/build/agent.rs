use std::time::Duration;

use indexmap::IndexMap;

use super::stakes::{Declared, stakes};
use super::{check_secret_name, check_url, forbid, require};
use crate::catalogue::{Action, Agent, AgentKind, Effect, Endpoint};
use crate::common::ids::AgentName;
use crate::config::diagnostic::{At, Findings};
use crate::config::file::{AgentKindName, AgentTable};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const MAX_NAME: usize = 32;

pub fn agents(tables: IndexMap<AgentName, AgentTable>, found: &mut Findings) -> IndexMap<AgentName, Agent> {
    tables.into_iter().filter_map(|(name, table)| Some((name.clone(), agent(name, table, found)?))).collect()
}

fn agent(name: AgentName, table: AgentTable, found: &mut Findings) -> Option<Agent> {
    let agents = At::table("agents");
    let at = agents.key(name.as_str());
    let is_word =
        name.as_str().chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
    if !is_word || !(1..=MAX_NAME).contains(&name.as_str().len()) {
        let fix = format!("use up to {MAX_NAME} lower-case letters, digits and hyphens");
        found.error(at, format!("`{name}` cannot name an agent"), fix);
    }
    let kind = match table.kind {
        AgentKindName::Model => {
            let unused = [
                ("url", table.url.is_some()),
                ("signing_secret", table.signing_secret.is_some()),
                ("timeout", table.timeout.is_some()),
            ];
            forbid(at, &unused, "a model agent", found);
            if table.effect == Effect::Write {
                found.error(at.key("effect"), "a model agent cannot write", "set `effect = \"read\"`");
                return None;
            }
            AgentKind::Model
        }
        AgentKindName::Http => {
            forbid(at, &[("reads", !table.reads.is_empty())], "an http agent", found);
            let url = require(at, "url", table.url, "an http agent", found);
            let signing_secret = require(at, "signing_secret", table.signing_secret, "an http agent", found)?;
            check_secret_name(at.key("signing_secret"), &signing_secret, found);
            check_url(at.key("url"), url.as_ref()?, found);
            AgentKind::Http(Endpoint {
                url: url?,
                signing_secret,
                timeout: table.timeout.unwrap_or(DEFAULT_TIMEOUT),
            })
        }
    };
    let declared = Declared {
        effect: table.effect,
        action: Action { group: Action::AGENT_GROUP.into(), verb: name.to_string() },
        destructive: table.destructive,
        risk: table.risk,
        approval: table.approval,
    };
    let stakes = stakes(at, name.as_str(), declared, found);
    Some(Agent { name, description: table.description, stakes, kind, reads: table.reads })
}
