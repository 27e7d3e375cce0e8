//! Which of the processes that share a data folder are still alive.
//!
//! Each holds a lock on a file of its own. The system frees it however the process ends, so a
//! restart can take over jobs and leases at once, and never takes them from a process that is slow.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use usher_adapters::services::random_token;
use usher_adapters::store::Processes;

const ID_CHARS: usize = 12;
/// A younger file may belong to a process that has not locked it yet.
const TIME_TO_LOCK: Duration = Duration::from_secs(60);

pub struct ProcessLock {
    id: String,
    folder: PathBuf,
    _lock: File,
}

impl ProcessLock {
    pub fn take(data: &Path) -> Result<Self> {
        let (folder, id) = (data.join("processes"), random_token()[..ID_CHARS].to_owned());
        let lock = std::fs::create_dir_all(&folder)
            .and_then(|()| File::create(folder.join(&id)))
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot lock a file in {}", folder.display()))?;
        let own = Self { id, folder, _lock: lock };
        own.remove_leftovers();
        Ok(own)
    }

    fn remove_leftovers(&self) {
        for file in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age =
                file.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
            if age > Some(TIME_TO_LOCK) && self.has_ended(&file.file_name().to_string_lossy()) {
                let _ = std::fs::remove_file(file.path());
            }
        }
    }
}

impl Processes for ProcessLock {
    fn own_id(&self) -> &str {
        &self.id
    }

    /// In doubt, a process counts as alive. The lock is shared, so two that ask do not mislead each other.
    fn has_ended(&self, id: &str) -> bool {
        match File::open(self.folder.join(id)) {
            Ok(file) => file.try_lock_shared().is_ok(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }
}

impl Drop for ProcessLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.folder.join(&self.id));
    }
}
