//! Tokens that the door mints or reads, which live in memory only.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use secrecy::SecretString;

use super::Clock;

/// A token is replaced this long before it expires, or at half its life if that is later.
const MARGIN: Duration = Duration::from_secs(60);
const MAX_FILE_BYTES: u64 = 16 * 1024;

pub struct Minted {
    pub token: SecretString,
    pub lifetime: Duration,
}

/// A token, and when to stop using it. Calls that need one at the same moment wait for one minting.
type Slot = Arc<tokio::sync::Mutex<Option<(SecretString, Timestamp)>>>;

#[derive(Clone, Default)]
pub struct Tokens(Arc<Mutex<HashMap<[u8; 32], Slot>>>);

impl Tokens {
    /// `source` is a digest of all that the token is made from, so a rotated secret mints a new one.
    pub async fn get<E>(
        &self,
        source: [u8; 32],
        clock: &Clock,
        mint: impl Future<Output = Result<Minted, E>>,
    ) -> Result<SecretString, E> {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(source).or_default().clone();
        let mut kept = slot.lock().await;
        let now = clock.now();
        if let Some((token, _)) = kept.as_ref().filter(|(_, until)| now < *until) {
            return Ok(token.clone());
        }
        let Minted { token, lifetime } = mint.await?;
        let until = now.checked_add(lifetime - MARGIN.min(lifetime / 2)).unwrap_or(now);
        *kept = Some((token.clone(), until));
        Ok(token)
    }

    pub fn forget(&self, source: &[u8; 32]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(source);
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TokenFileError {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("is `.env` or lies in the data folder, and the door sends neither to a backend")]
    Private,
    #[error("does not hold one token on one line")]
    NoToken,
}

/// Where `token-file` may read.
#[derive(Clone, Debug, Default)]
pub struct TokenFiles {
    /// Of the configuration file. A relative path starts here.
    pub folder: PathBuf,
    /// The door's own files and folders.
    pub private: Vec<PathBuf>,
}

impl TokenFiles {
    pub fn read(&self, path: &Path) -> Result<SecretString, TokenFileError> {
        let path = self.folder.join(path).canonicalize()?;
        let is_within = |private: &PathBuf| {
            private
                .canonicalize()
                .is_ok_and(|private| path.starts_with(&private) || is_linked(&path, &private))
        };
        if path.ends_with(".env") || self.private.iter().any(is_within) {
            return Err(TokenFileError::Private);
        }
        // Opening a pipe would wait for ever.
        if !path.is_file() {
            return Err(TokenFileError::NoToken);
        }
        let mut text = String::new();
        let length = std::fs::File::open(&path)?.take(MAX_FILE_BYTES).read_to_string(&mut text)?;
        let token = text.trim_start_matches('\u{feff}').trim();
        let is_token = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        if is_token && (length as u64) < MAX_FILE_BYTES {
            Ok(token.into())
        } else {
            Err(TokenFileError::NoToken)
        }
    }
}

/// Whether two paths are hard links to one file.
#[cfg(unix)]
fn is_linked(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

#[cfg(not(unix))]
fn is_linked(_: &Path, _: &Path) -> bool {
    false
}
