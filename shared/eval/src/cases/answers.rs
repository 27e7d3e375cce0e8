//! The model's answers so far, on disk, from which an interrupted run resumes.
//!
//! Scores are never kept. A resumed case goes through today's rules again, and an answer is
//! reused only for the very prompt, case and model that it was given for.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use usher_core::common::digest::short_digest;
use usher_core::model::{Completion, ModelResponse, Prompt};

use super::case::Case;
use crate::report::create_private_folder;

pub struct Answers {
    path: PathBuf,
    file: File,
    earlier: HashMap<String, Kept>,
    recalled: Mutex<HashSet<String>>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    key: String,
    answer: Completion,
    latency: Duration,
}

impl Kept {
    /// The line break comes first, so that a line cut short by a kill spoils no other.
    fn line(&self) -> String {
        format!("\n{}", serde_json::json!(self))
    }
}

impl Answers {
    pub fn open(data: &Path, cases: &Path, fresh: bool) -> Result<Self> {
        create_private_folder(data)?;
        let name = short_digest(&[&std::path::absolute(cases)?.to_string_lossy()], 12);
        let path = data.join(format!("eval-{name}.jsonl"));
        let unwritable = || format!("cannot write {}", path.display());
        let file = File::options().create(true).append(true).open(&path).with_context(unwritable)?;
        if fresh {
            file.set_len(0).with_context(unwritable)?;
        }
        let lines = std::fs::read(&path)?;
        let kept = lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        let earlier: HashMap<_, _> = kept.map(|kept: Kept| (kept.key.clone(), kept)).collect();
        Ok(Self { path, file, earlier, recalled: Mutex::default() })
    }

    /// How many answers an earlier run left.
    pub fn earlier(&self) -> usize {
        self.earlier.len()
    }

    pub fn key(case: &Case, prompt: &Prompt) -> String {
        let timeless = Prompt { timeout: Duration::ZERO, ..prompt.clone() };
        let asked = format!("{:?} {timeless:?}", case.config.model);
        short_digest(&[&case.id, case.config.fingerprint.as_str(), &asked], 32)
    }

    pub fn recall(&self, key: &str) -> Option<ModelResponse> {
        let kept = self.earlier.get(key)?;
        self.recalled.lock().unwrap_or_else(PoisonError::into_inner).insert(kept.key.clone());
        Some(ModelResponse { answer: Ok(kept.answer.clone()), latency: kept.latency })
    }

    pub fn keep(&self, key: String, heard: &ModelResponse) {
        let Ok(answer) = heard.answer.clone() else { return };
        if let Err(error) =
            (&self.file).write_all(Kept { key, answer, latency: heard.latency }.line().as_bytes())
        {
            tracing::warn!(%error, "an answer was not kept for resuming");
        }
    }

    /// A run of only some cases leaves the answers that it did not use, for the run that they belong to.
    pub fn forget(self, ran_every_case: bool) -> Result<()> {
        let recalled = self.recalled.into_inner().unwrap_or_else(PoisonError::into_inner);
        let others = self.earlier.values().filter(|kept| !ran_every_case && !recalled.contains(&kept.key));
        let done = match others.map(Kept::line).collect::<String>() {
            none if none.is_empty() => std::fs::remove_file(&self.path),
            lines => std::fs::write(&self.path, lines),
        };
        match done {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            done => done.with_context(|| format!("cannot clear {}", self.path.display())),
        }
    }
}
