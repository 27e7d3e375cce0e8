//! Whoever is on the network between two machines can read plain HTTP.

use std::collections::HashSet;

use indexmap::IndexMap;
use url::{Host, Url};

use crate::catalogue::{Auth, Header};
use crate::config::Config;
use crate::config::diagnostic::{At, Findings};

pub fn warn_of_plain_http(config: &Config, found: &mut Findings) {
    let calls = config.catalogue.configured().filter_map(|command| Some((command, command.call()?)));
    // A long job is sent the token that it reports with.
    let sent_by_a_call: HashSet<_> = calls
        .filter(|(command, call)| {
            has_secret(&call.headers) || command.job.as_ref().is_some_and(|job| job.client.is_none())
        })
        .map(|(_, call)| &call.backend)
        .collect();
    for (name, backend) in &config.backends {
        let Some(remote) = backend.remote() else { continue };
        let backends = At::table("backends");
        let at = backends.key(name.as_str());
        if has_secret(&remote.headers) || remote.auth.is_some() || sent_by_a_call.contains(name) {
            check(at.key("url"), &remote.url, "a secret", found);
        }
        if let Some(Auth::Oauth2(grant)) = &remote.auth {
            check(at.key("auth").key("token_url"), &grant.token_url, "the client's secret", found);
        }
    }
    for agent in config.catalogue.agents() {
        if let Some(endpoint) = agent.endpoint() {
            check(
                At::table("agents").key(agent.name.as_str()).key("url"),
                &endpoint.url,
                "each run's token",
                found,
            );
        }
    }
    let with_key = config.model.as_ref().filter(|model| model.api_key.is_some());
    for (table, key, url, secret) in [
        ("model", "base_url", with_key.and_then(|model| model.base_url.as_ref()), "the API key"),
        ("slack", "api_url", config.slack.as_ref().and_then(|slack| slack.api_url.as_ref()), "the bot token"),
        ("discord", "api_url", config.discord.as_ref().and_then(|it| it.api_url.as_ref()), "the bot token"),
        ("teams", "login_url", config.teams.as_ref().and_then(|it| it.login_url.as_ref()), "the secret"),
    ] {
        url.into_iter().for_each(|url| check(At::table(table).key(key), url, secret, found));
    }
}

fn has_secret(headers: &IndexMap<String, Header>) -> bool {
    headers.values().any(|header| matches!(header, Header::Secret { .. }))
}

fn check(at: At, url: &Url, secret: &str, found: &mut Findings) {
    if let Some(host) = url.host().filter(|host| url.scheme() == "http" && !is_this_machine(host)) {
        found.warning(at, format!("{secret} is sent to {host} over plain HTTP"), "use https://");
    }
}

fn is_this_machine(host: &Host<&str>) -> bool {
    match host {
        Host::Domain(name) => name.rsplit('.').next() == Some("localhost"),
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.is_loopback() || address.is_unspecified(),
    }
}
