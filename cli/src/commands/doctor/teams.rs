//! What Microsoft says about the bot's secret, and whether its keys and its directory can be read.

use reqwest::{Method, StatusCode};
use serde_json::json;
use usher_adapters::chat::teams::{Api, CLIENT_SECRET, Cloud, Failure, Resource, published_keys};
use usher_core::request::Surface;

use super::{Finding, Subject};

pub async fn check(subject: &Subject) -> Vec<Finding> {
    const KEYS: &str = "Teams keys";
    const SECRET: &str = "Teams secret";
    let Some(table) = &subject.config.teams else { return Vec::new() };
    let keys = match published_keys(&subject.services, &Cloud::of(table).metadata).await {
        Ok(_) => Finding::ok(KEYS, "Microsoft's signing keys can be read"),
        Err(cause) => Finding::failed(KEYS, cause, "check the network, and `metadata_url` under [teams]"),
    };
    if !subject.has(CLIENT_SECRET).await {
        return vec![keys, Finding::skipped(SECRET, "there is none to try")];
    }
    let api = Api::new(table, &subject.services);
    if let Err(error) = api.token(Resource::Connector).await {
        let fix = format!("check `app` and `tenant` under [teams], or {}", subject.how_to_set(CLIENT_SECRET));
        return vec![keys, Finding::failed(SECRET, error, fix)];
    }
    let mut findings = vec![keys, Finding::ok(SECRET, "it gets the bot a token")];
    findings.extend(groups(subject, &api).await);
    findings
}

/// Asks about some person what the door asks about each, which needs the same permissions.
async fn groups(subject: &Subject, api: &Api) -> Option<Finding> {
    const CHECK: &str = "Teams groups";
    let group = subject.config.policy.groups(Surface::Teams).into_iter().min()?;
    let asking = async {
        let mut people = api.graph(&["users"]);
        people.set_query(Some("$top=1&$select=id"));
        let people = api.call(Resource::Graph, Method::GET, people, None).await?;
        let someone = people["value"][0]["id"].as_str().unwrap_or_default();
        let url = api.graph(&["users", someone, "checkMemberGroups"]);
        api.call(Resource::Graph, Method::POST, url, Some(&json!({"groupIds": [group.native()]}))).await
    };
    Some(match asking.await {
        Ok(_) => Finding::ok(CHECK, "the directory says who is in a group"),
        Err(error @ Failure::Refused { status: StatusCode::FORBIDDEN, .. }) => Finding::failed(
            CHECK,
            error,
            "give the app Graph's application permissions User.ReadBasic.All and GroupMember.Read.All, with an administrator's consent",
        ),
        Err(error) => Finding::failed(CHECK, error, format!("check the network, and the id in {group}")),
    })
}
