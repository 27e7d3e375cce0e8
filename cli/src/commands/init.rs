//! `usher init`. It never overwrites anything.

use std::fs::OpenOptions;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use clap::builder::EnumValueParser;
use dialoguer::Select;
use indexmap::IndexSet;
use url::Url;
use usher_adapters::services::random_token;
use usher_core::common::text::{join, listed};
use usher_core::config::Config;
use usher_core::execute::ClickKeys;

use super::list_item::Trimmed;
use super::{Invocation, init_teams};
use crate::output::{Exit, UsageError, say, say_json};
use crate::project::{Project, read_text};
use crate::stack::slack_app::{self, Connection};
use crate::starter::{CASES_FILE, Cluster, Draft, Found, ModelChoice, Starter};

#[derive(clap::Args)]
pub struct Args {
    /// The catalogues to start from [default: operations]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = Trimmed(EnumValueParser::<Starter>::new()))]
    starter: Vec<Starter>,
    /// Where the kubernetes starter finds its cluster [default: as kubectl does]
    #[arg(long, value_name = "FILE", requires = "starter")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to take [default: its current one]
    #[arg(long, value_name = "NAME", requires = "starter")]
    context: Option<String>,
    /// Write nothing, and print the Slack app's manifest for a door at this address. With `app_token` under [slack], it needs none
    #[arg(long, value_name = "URL", conflicts_with = "starter", value_parser = slack_app::request_url)]
    slack_manifest: Option<Option<Url>>,
    /// Write only the Teams app's package, for the bot under [teams] and a door at this address
    #[arg(long, value_name = "URL", conflicts_with_all = ["starter", "slack_manifest"], value_parser = init_teams::door_url)]
    teams_package: Option<Url>,
}

pub fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    if let Some(door) = &args.teams_package {
        return init_teams::run(door, Invocation { project, json });
    }
    let path = &project.config_path;
    if let Some(url) = args.slack_manifest.clone() {
        let config = path.exists().then(|| project.config()).transpose()?;
        let app_token = config.as_ref().and_then(|config| config.slack.as_ref()?.app_token.as_ref());
        let connection = app_token.map(|_| Connection::Socket).or(url.map(Connection::RequestUrl));
        let advice = "give the door's https address, or set `app_token` under [slack] for Socket Mode";
        let manifest =
            slack_app::manifest(&connection.ok_or_else(|| UsageError(advice.into()))?, config.as_deref());
        if json {
            say_json(&manifest)?
        } else {
            say(format!("{manifest:#}"))?
        }
        return Ok(Exit::Success);
    }
    if path.exists() {
        return Err(UsageError(format!(
            "{} exists, and was left as it is; name a new file with --config",
            path.display()
        ))
        .into());
    }
    let known = project.env_file()?;
    let is_set = |name: &str| {
        known.iter().any(|(key, value)| key == name && !value.is_empty())
            || std::env::var(name).is_ok_and(|value| !value.is_empty())
    };
    let named: IndexSet<_> = args.starter.iter().copied().collect();
    let (mut starters, mut model) = (Vec::from_iter(named), ModelChoice::by_key(is_set));
    if starters.is_empty() {
        let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !json;
        (starters, model) = if can_ask { interview(model)? } else { (vec![Starter::Operations], model) };
    }
    let Draft { source, mut secrets, files, mut notes } =
        Draft::new(&model, &starters, &find(&args, &starters)?);
    Config::load(&source).map_err(|problems| {
        UsageError(format!("these starters cannot be combined: {}", problems[0].message))
    })?;
    refuse_other_credentials(&secrets, &known)?;
    secrets.extend(model.key().map(|name| (name, None)));
    secrets.retain(|(name, value)| value.is_some() || !is_set(name));
    let to_fill: Vec<_> =
        secrets.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| *name).collect();

    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    std::fs::write(path, source).with_context(|| format!("cannot write {}", path.display()))?;
    write_secrets(&project, &known, &secrets)?;
    let mut written = Vec::new();
    for (name, content) in files {
        let file = path.with_file_name(name);
        if file.exists() {
            notes.push(format!("{} exists, and was left as it is.", file.display()));
            continue;
        }
        std::fs::write(&file, content).with_context(|| format!("cannot write {}", file.display()))?;
        written.push(file);
    }
    let cases = written.iter().find(|file| file.ends_with(CASES_FILE));

    if json {
        let env = project.env_path();
        say_json(&serde_json::json!({
            "config": path, "env": env, "cases": cases, "secrets_to_set": to_fill, "files": written, "notes": notes,
        }))?;
    } else {
        say(format!("Wrote {}, with its click key in {}.", path.display(), project.env_path().display()))?;
        let copied: Vec<_> =
            secrets.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| name).collect();
        if !copied.is_empty() {
            say(format!("Copied {} there from the kubeconfig.", listed(copied)))?;
        }
        if !to_fill.is_empty() {
            say(format!("Fill in {} there.", listed(&to_fill)))?;
        }
        notes.iter().try_for_each(say)?;
        say("Next: usher check, usher run help, usher dev")?;
        if let Some(cases) = cases {
            say(format!("To measure a model on these commands: usher eval {}", cases.display()))?;
        }
    }
    Ok(Exit::Success)
}

fn find(args: &Args, starters: &[Starter]) -> Result<Found> {
    let (path, context) = (args.kubeconfig.as_deref(), args.context.as_deref());
    let cluster = match starters.contains(&Starter::Kubernetes) {
        true => Cluster::find(path, context).map_err(|error| UsageError(format!("{error:#}")))?,
        false if path.is_none() && context.is_none() => None,
        false => return Err(UsageError("--kubeconfig and --context need --starter kubernetes".into()).into()),
    };
    let is_region =
        |name: &String| name.contains('-') && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let region = ["AWS_REGION", "AWS_DEFAULT_REGION"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(is_region));
    Ok(Found { cluster, region })
}

/// A value that is already set would win, and one cluster's credential would be sent to another.
fn refuse_other_credentials(secrets: &[(&str, Option<String>)], known: &[(String, String)]) -> Result<()> {
    for (name, value) in secrets.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
        let in_file = known.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone());
        if in_file.chain(std::env::var(name)).any(|set| !set.is_empty() && set != *value) {
            let advice = "remove it from .env and the environment, or use another folder";
            return Err(
                UsageError(format!("{name} is set, and differs from the kubeconfig's; {advice}")).into()
            );
        }
    }
    Ok(())
}

fn interview(found: ModelChoice) -> Result<(Vec<Starter>, ModelChoice)> {
    let starters = Starter::value_variants();
    let described = starters
        .iter()
        .filter_map(Starter::to_possible_value)
        .map(|value| format!("{}: {}", value.get_name(), join(value.get_help(), "")));
    let starter = Select::new()
        .with_prompt("Which commands do you want to start from?")
        .items(described)
        .default(0)
        .interact()?;
    let models = [
        ("None yet: typed lines only", ModelChoice::None),
        ("Anthropic", ModelChoice::Anthropic),
        ("OpenAI", ModelChoice::Openai),
    ];
    let default = models.iter().position(|(_, model)| *model == found).unwrap_or_default();
    let model = Select::new()
        .with_prompt("Which model provider?")
        .items(models.iter().map(|(name, _)| name))
        .default(default)
        .interact()?;
    Ok((vec![starters[starter]], models[model].1.clone()))
}

fn write_secrets(
    project: &Project,
    known: &[(String, String)],
    secrets: &[(&str, Option<String>)],
) -> Result<()> {
    let is_listed = |name: &str| known.iter().any(|(key, _)| key == name);
    let has_value = |name: &str| known.iter().any(|(key, value)| key == name && !value.is_empty());
    let key = (!has_value(ClickKeys::SECRET)).then(|| format!("{}={}", ClickKeys::SECRET, random_token()));
    let lines = secrets.iter().filter_map(|(name, value)| match value {
        Some(value) => (!has_value(name)).then(|| format!("{name}='{}'", value.replace('\'', r#"'"'"'"#))),
        None => (!is_listed(name)).then(|| format!("{name}=")),
    });
    add_lines(&project.env_path(), key.into_iter().chain(lines))?;
    add_lines(&project.config_path.with_file_name(".gitignore"), [".env", ".usher/"].map(str::to_owned))
}

/// Appends those that the file lacks. A new file can be read by its owner alone.
fn add_lines(path: &Path, lines: impl IntoIterator<Item = String>) -> Result<()> {
    let present = read_text(path)?.unwrap_or_default();
    let new: String = lines
        .into_iter()
        .filter(|line| !present.lines().any(|known| known == line))
        .map(|line| line + "\n")
        .collect();
    let gap = if present.is_empty() || present.ends_with('\n') { "" } else { "\n" };
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written =
        options.append(true).create(true).open(path).and_then(|mut file| write!(file, "{gap}{new}"));
    written.with_context(|| format!("cannot write {}", path.display()))
}
