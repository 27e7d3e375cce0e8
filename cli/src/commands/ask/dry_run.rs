//! `usher run --dry-run`. It sends nothing, records nothing and reads no secret.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use serde_json::json;
use usher_adapters::backend::dry_run::{self, Draft};
use usher_adapters::services::Http;
use usher_core::catalogue::call::{CallContext, Callback};
use usher_core::catalogue::{Command, Task, line};
use usher_core::common::ids::{RequestId, RunId};
use usher_core::common::limits::MAX_BACKEND_BYTES;
use usher_core::common::text::join;
use usher_core::config::Config;
use usher_core::reply::{decisions, plans, results};
use usher_core::request::{Brief, Entrance, Person, Standing};

use super::local_person;
use crate::output::{Exit, UsageError, say, say_json};

/// A dry run has no id of its own, and this has the shape of one.
const REQUEST: &str = "000000000000000000000000";

pub struct Report {
    fields: serde_json::Value,
    text: String,
    exit: Exit,
}

impl Report {
    pub fn print(self) -> Result<Exit> {
        say(self.text)?;
        Ok(self.exit)
    }

    pub fn print_json(self) -> Result<Exit> {
        say_json(&self.fields)?;
        Ok(self.exit)
    }
}

/// `saved` is a file with an answer of the backend.
pub async fn report(config: &Config, text: &str, saved: Option<&Path>) -> Result<Report> {
    let bind = line::parse(&config.catalogue, text).map_err(|mistake| {
        let brief = Brief::new(local_person(), Vec::new(), Entrance::Line, text, Default::default());
        UsageError(decisions::mistake(config, &brief, &mistake).to_string())
    })?;
    let task = Task::of_bind(&config.catalogue, &bind)
        .map_err(|refusal| UsageError(decisions::refusal(&refusal).to_string()))?;
    let Some(command) = task.command().filter(|command| command.builtin().is_none()) else {
        return Err(UsageError(format!("`{}` has no `call` of its own to show", task.name())).into());
    };
    let requester = Person {
        email: Some("requester@example.org".into()),
        ..Person::new(local_person(), Standing::Member)
    };
    let approver = Person {
        email: Some("approver@example.org".into()),
        ..Person::new(usher_core::common::ids::PersonId::on("local", "approver"), Standing::Member)
    };
    let request = RequestId::new(REQUEST);
    let on = CallContext {
        request: &request,
        requester: &requester,
        approver: task.approval().map(|_| &approver),
        run: callback(config, command, &request),
        now: Timestamp::now(),
    };

    let (risk, approval) =
        (task.stakes().risk_of(&task.scope(on.now)), task.approval().map(|approval| &approval.by));
    let mut lines = vec![task.line(), format!("Class: {}", task.class())];
    lines.extend(risk.iter().map(|risk| format!("Risk: {risk}")));
    lines.extend(approval.map(|roles| format!("Approval: by {}", join(roles, " or "))));
    lines.extend(
        command.preview.iter().map(|_| "Its preview was not read, so the risk lacks what it quotes.".into()),
    );
    let mut fields = json!({"line": task.line(), "class": task.class(), "risk": risk, "approval": approval});
    let sent = match (command.steps(), saved) {
        (Some(_), Some(_)) => {
            return Err(UsageError("a runbook has no one answer for --result".into()).into());
        }
        (Some(steps), None) => {
            let steps: Vec<_> = steps.iter().map(plans::describe).collect();
            fields["steps"] = json!(steps);
            plans::outline(&task.name(), &steps).to_string()
        }
        (None, _) => {
            let draft =
                dry_run::draft(command, &bind.input, &on).map_err(|failure| anyhow!("{}", failure.text()))?;
            fields["request"] = json!(draft);
            as_text(&draft)
        }
    };
    lines.push(format!("\n{sent}\n\nNothing was sent."));

    let mut exit = Exit::Success;
    if let Some(path) = saved {
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let content_type = if is_json { "application/json" } else { "" };
        let invoked = dry_run::answered(command, &bind.input, &on, read(path)?, content_type).await;
        let rendered = results::render(&task, &on, &config.door.timezone, invoked);
        lines.push(format!("\nThe reply to {}:\n{}", path.display(), rendered.reply));
        (fields["outcome"], fields["text"]) = (json!(rendered.outcome), rendered.reply.to_string().into());
        exit = rendered.outcome.tone().into();
    }
    Ok(Report { fields, text: lines.join("\n"), exit })
}

fn callback(config: &Config, command: &Command, request: &RequestId) -> Option<Callback> {
    let (job, id) = (command.job.as_ref()?, RunId::of(request));
    Some(Callback {
        url: config.door.url.as_ref().map(|door| Http::under(door, ["v1", "runs", id.as_str(), "events"])),
        token: job.client.is_none().then(|| "<token>".into()),
        id,
    })
}

fn as_text(Draft { method, url, headers, body }: &Draft) -> String {
    let headers = headers.iter().map(|(name, value)| format!("{name}: {value}"));
    join(
        [format!("{method} {url}")]
            .into_iter()
            .chain(headers)
            .chain(body.iter().map(|body| format!("\n{body}"))),
        "\n",
    )
}

/// One byte past the limit is enough to know that it is past.
fn read(path: &Path) -> Result<Vec<u8>, UsageError> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BACKEND_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| UsageError(format!("cannot read {}: {error}", path.display())))?;
    Ok(bytes)
}
