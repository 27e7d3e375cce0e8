//! `usher init --teams-package`.

use std::io::Write;

use anyhow::{Context, Result};
use url::Url;
use usher_adapters::services::Http;

use super::Invocation;
use crate::output::{Exit, UsageError, say, say_json};
use crate::stack::teams_app::{FILE_NAME, package};

/// The door's address, whether or not it was given with the path for Teams.
pub fn door_url(text: &str) -> Result<Url, String> {
    let url = text.trim().trim_end_matches('/').trim_end_matches("/teams").parse::<Url>().ok();
    url.filter(|url| url.scheme() == "https").ok_or_else(|| "Teams needs an https:// address".into())
}

pub fn run(door: &Url, Invocation { project, json }: Invocation) -> Result<Exit> {
    let config = project.config()?;
    let table = config.teams.as_ref().ok_or_else(|| {
        let path = project.config_path.display();
        UsageError(format!("{path} has no [teams] table; add one with `app` and `tenant`"))
    })?;
    let path = project.config_path.with_file_name(FILE_NAME);
    if path.exists() {
        return Err(UsageError(format!("{} exists, and was left as it is", path.display())).into());
    }
    let (package, endpoint) = (package(table, door)?, Http::under(door, ["teams"]));
    let written = std::fs::File::create_new(&path).and_then(|mut file| file.write_all(&package));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    if json {
        say_json(&serde_json::json!({"package": path, "messaging_endpoint": endpoint}))?;
    } else {
        say(format!("Wrote {}. Upload it in Teams, under Apps and Manage your apps.", path.display()))?;
        say(format!("In the Azure Bot's configuration, set the messaging endpoint to {endpoint}"))?;
    }
    Ok(Exit::Success)
}
