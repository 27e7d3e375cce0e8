//! `usher backup`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags};

use super::Invocation;
use crate::local::database::FILE;
use crate::output::{Exit, UsageError, say, say_json};

#[derive(clap::Args)]
#[command(after_help = "To restore it, stop Usher and copy the file into an empty data folder as usher.db.")]
pub struct Args {
    /// The file to write, which must not exist yet
    file: PathBuf,
}

pub fn run(Args { file }: Args, Invocation { project, json }: Invocation) -> Result<Exit> {
    let store = project.data.join(FILE);
    if !store.exists() {
        let path = store.display();
        return Err(UsageError(format!("there is no {path}; name the data folder with --data")).into());
    }
    if file.exists() {
        return Err(UsageError(format!("{} exists, and was left as it is", file.display())).into());
    }
    let bytes = copy(&store, &file).with_context(|| format!("cannot back up to {}", file.display()))?;
    if json {
        say_json(&serde_json::json!({"file": file, "bytes": bytes}))?;
    } else {
        say(format!("Wrote {}: {}.", file.display(), indicatif::HumanBytes(bytes)))?;
    }
    Ok(Exit::Success)
}

/// Copies one moment of the store without holding up its writers. The file gets its name only once
/// it is whole, and only its owner can read it.
fn copy(store: &Path, file: &Path) -> Result<u64> {
    let file = std::path::absolute(file)?;
    let partial = tempfile::NamedTempFile::new_in(file.parent().context("it names no file")?)?;
    let source = Connection::open_with_flags(store, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    source.execute("VACUUM INTO ?", [partial.path().to_string_lossy()])?;
    partial.as_file().sync_all()?;
    Ok(partial.persist_noclobber(file)?.metadata()?.len())
}
