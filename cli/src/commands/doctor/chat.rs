//! What Slack and Discord say about the door's tokens.

use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::Value;
use usher_adapters::chat::discord::{self, Discord};
use usher_adapters::chat::slack::{self, Api};
use usher_adapters::services::cause_of;
use usher_core::common::text::join;
use usher_core::config::SlackConfig;

use super::{Finding, PATIENCE, Subject};
use crate::stack::slack_app;

const REINSTALL: &str =
    "give the app the manifest from `usher init --slack-manifest URL`, and install it again";

pub async fn slack(subject: &Subject) -> Vec<Finding> {
    const CHECK: &str = "Slack token";
    let Some(table) = &subject.config.slack else { return Vec::new() };
    if !subject.has(slack::BOT_TOKEN).await {
        return vec![Finding::skipped(CHECK, "there is none to try")];
    }
    let (identity, granted) = match auth_test(subject, table).await {
        Ok(answer) => answer,
        Err(cause) => {
            return vec![Finding::failed(CHECK, cause, "check the network, and `api_url` under [slack]")];
        }
    };
    let said = |field: &str| identity[field].as_str().unwrap_or("unknown");
    if identity["ok"] != true {
        let detail = format!("Slack answers {}", said("error"));
        return vec![Finding::failed(CHECK, detail, subject.how_to_set(slack::BOT_TOKEN))];
    }
    let (team, configured) = (said("team_id"), table.team.as_str());
    let token = match team == configured {
        true => Finding::ok(CHECK, format!("it is @{} in {}", said("user"), said("team"))),
        false => Finding::failed(
            CHECK,
            format!("it is for the workspace {team}, and the configuration names {configured}"),
            format!("write team = \"{team}\" under [slack], or install the app in {configured}"),
        ),
    };
    vec![token, scopes(&slack_app::scopes(Some(&subject.config)), granted.as_deref())]
}

/// Slack's answer, and the token's scopes, which come in a header.
async fn auth_test(subject: &Subject, table: &SlackConfig) -> Result<(Value, Option<String>), String> {
    let request = Api::new(table, &subject.services).request(Method::POST, "auth.test").await;
    let sent = request.map_err(|error| error.to_string())?.body("").timeout(PATIENCE).send().await;
    let response = sent.map_err(|error| format!("Slack could not be reached: {}", cause_of(error)))?;
    let scopes =
        response.headers().get("x-oauth-scopes").and_then(|list| list.to_str().ok()).map(str::to_owned);
    let status = response.status();
    Ok((response.json().await.map_err(|_| format!("the answer (HTTP {status}) is not Slack's"))?, scopes))
}

fn scopes(needed: &[&str], granted: Option<&str>) -> Finding {
    const CHECK: &str = "Slack scopes";
    let Some(granted) = granted else { return Finding::skipped(CHECK, "Slack did not list them") };
    let granted: Vec<_> = granted.split(',').map(str::trim).filter(|scope| !scope.is_empty()).collect();
    let beyond = |these: &[&str], those: &[&str]| join(these.iter().filter(|one| !those.contains(one)), ", ");
    match (beyond(needed, &granted), beyond(&granted, needed)) {
        (lacking, _) if !lacking.is_empty() => {
            Finding::failed(CHECK, format!("the token lacks {lacking}"), REINSTALL)
        }
        (_, spare) if !spare.is_empty() => {
            Finding::warning(CHECK, format!("nothing needs {spare}"), REINSTALL)
        }
        _ => Finding::ok(CHECK, "exactly those that this configuration needs"),
    }
}

pub async fn discord(subject: &Subject) -> Vec<Finding> {
    const CHECK: &str = "Discord token";
    let Some(table) = &subject.config.discord else { return Vec::new() };
    if !subject.has(discord::BOT_TOKEN).await {
        return vec![Finding::skipped(CHECK, "there is none to try")];
    }
    let api = Discord::new(table, &subject.services);
    let application = match api.read(&["applications", "@me"]).await {
        Ok(application) => application,
        Err(error) => return vec![Finding::failed(CHECK, error, subject.how_to_set(discord::BOT_TOKEN))],
    };
    let said = |field: &str| application[field].as_str().unwrap_or("unknown");
    let key = subject.services.secrets.get(discord::PUBLIC_KEY).await;
    let token = if said("id") != table.application {
        let fix =
            format!("write application = \"{}\" under [discord], or use the other one's token", said("id"));
        Finding::failed(CHECK, "it is for another application", fix)
    } else if key.is_ok_and(|key| !key.expose_secret().eq_ignore_ascii_case(said("verify_key"))) {
        Finding::failed(
            CHECK,
            "its application has another public key",
            subject.how_to_set(discord::PUBLIC_KEY),
        )
    } else {
        Finding::ok(CHECK, format!("it is for {}", said("name")))
    };

    const COMMAND: &str = "Discord command";
    let listed =
        api.read(&["applications", &table.application, "guilds", table.guild.as_str(), "commands"]).await;
    let has_ours = |listed: Value| {
        listed.as_array().into_iter().flatten().any(|one| one["name"] == discord::SLASH_COMMAND)
    };
    let command = match listed.map(has_ours) {
        Ok(true) => Finding::ok(COMMAND, format!("/{} is registered", discord::SLASH_COMMAND)),
        Ok(false) => Finding::failed(COMMAND, "it is not registered", "run `usher discord register`"),
        Err(error) => Finding::failed(COMMAND, error, "add the application to the server that `guild` names"),
    };
    vec![token, command]
}
