//! `usher check`.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;
use usher_core::catalogue::line::usage;
use usher_core::catalogue::{Freeze, Stakes};
use usher_core::common::text::join;
use usher_core::config::{Config, Gain};
use usher_core::reply::door::class_of;
use usher_core::reply::guards;

use super::Invocation;
use crate::output::{Exit, UsageError, say, say_json};
use crate::project::explain;

#[derive(clap::Args)]
pub struct Args {
    /// List the included files instead, relative to the configuration
    #[arg(long)]
    included: bool,
}

pub fn run(args: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let sources = project.sources()?;
    let checked = match Config::check_sources(&sources) {
        Ok((config, warnings)) => match crate::certificates::problems(&project, &config, &sources)? {
            problems if problems.is_empty() => Ok((config, warnings)),
            problems => Err(problems),
        },
        Err(problems) => Err(problems),
    };
    let (config, warnings) = match checked {
        Ok(checked) => checked,
        Err(problems) => {
            if json {
                say_json(&json!({"ok": false, "file": project.config_path, "problems": problems}))?;
            }
            return Err(UsageError(explain(&problems, &sources)).into());
        }
    };
    let included: Vec<_> = sources.included().iter().map(|file| &file.name).collect();
    if args.included && !json {
        included.iter().try_for_each(say)?;
        return Ok(Exit::Success);
    }
    let commands = config.catalogue.commands().map(|command| {
        (command.name.to_string(), usage(command), &command.stakes, command.builtin().is_some())
    });
    let agents = config.catalogue.agents().map(|agent| {
        (agent.stakes.action.to_string(), agent.stakes.action.to_string(), &agent.stakes, false)
    });
    let (gains, freezes) = (config.gains_through_runbooks(), config.freezes.as_deref().unwrap_or_default());
    if json {
        let locks: serde_json::Map<_, _> = locks(&config).map(|(name, lock)| (name, lock.into())).collect();
        let freezes: Vec<_> = freezes.iter().map(|freeze| &freeze.name).collect();
        let row = |(name, usage, stakes, builtin): (_, _, &Stakes, _)| {
            let when = stakes.destructive.as_ref().filter(|when| !when.0.is_empty());
            json!({"name": name, "class": stakes.base_class(), "destructive_when": when, "action": stakes.action.to_string(), "usage": usage, "builtin": builtin})
        };
        let (commands, agents): (Vec<_>, Vec<_>) = (commands.map(row).collect(), agents.map(row).collect());
        say_json(
            &json!({"ok": true, "file": project.config_path, "included": included, "commands": commands, "agents": agents, "locks": locks, "freezes": freezes, "gains": gains, "problems": warnings}),
        )?;
        return Ok(Exit::Success);
    }
    let (own, configured): (Vec<_>, Vec<_>) = commands.chain(agents).partition(|(.., builtin)| *builtin);
    let width = own.iter().chain(&configured).map(|(name, ..)| name.len()).max().unwrap_or_default();
    let table = |rows: &[(String, String, &Stakes, bool)]| {
        join(rows.iter().map(|(name, _, stakes, _)| format!("{name:width$}  {}", class_of(stakes))), "\n")
    };
    say(format!("{}\n\nThe door's own:\n{}", table(&configured), table(&own)))?;
    section("Locks", locks(&config).map(|(name, lock)| format!("{name:width$}  {lock}")))?;
    let now = |freeze: &Freeze| {
        (freeze.clone(), freeze.period.end_of(Timestamp::now(), &config.door.timezone.time_zone()))
    };
    section("Freezes", freezes.iter().map(|freeze| guards::freezes(&[now(freeze)]).to_string()))?;
    let gained =
        |gain: &Gain| format!("{} runs {} through {}", gain.role, join(&gain.commands, ", "), gain.runbook);
    section("Allowed only through a runbook", gains.iter().map(gained))?;
    if !warnings.is_empty() {
        eprintln!("{}", explain(&warnings, &sources));
    }
    say(format!("\n{} is valid.", project.config_path.display()))?;
    Ok(Exit::Success)
}

fn locks(config: &Config) -> impl Iterator<Item = (String, String)> {
    let commands = config.catalogue.configured();
    commands.filter_map(|command| Some((command.name.to_string(), command.lock.as_ref()?.0.clone())))
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> std::io::Result<()> {
    let lines = join(lines, "\n");
    if lines.is_empty() { Ok(()) } else { say(format!("\n{title}:\n{lines}")) }
}
