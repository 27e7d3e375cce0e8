//! The configuration's files, read from a folder: the same way on a laptop and in a Lambda layer.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use glob::{MatchOptions, Pattern};
use usher_core::common::limits::MAX_CONFIG_BYTES;
use usher_core::config::{SourceFile, Sources};

/// That one pattern of `include` may match.
const MAX_INCLUDED_FILES: usize = 5_000;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("there is no {}", .0.display())]
    Missing(PathBuf),
    #[error("{} is over the limit of {} MiB", .0.display(), MAX_CONFIG_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("{} is not UTF-8; save it as that", .0.display())]
    NotText(PathBuf),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
}

/// A UTF-8 file without its byte-order mark, and with Unix's line ends.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_CONFIG_BYTES as u64) {
        return Err(ReadError::TooLarge(path.into()));
    }
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(ReadError::Missing(path.into())),
        Err(error) if error.kind() == ErrorKind::InvalidData => Err(ReadError::NotText(path.into())),
        Err(error) => Err(ReadError::Unreadable(path.into(), error)),
    }
}

/// Trouble with an included file is kept in the sources, to be reported at the line that includes it.
pub fn read_sources(main: &Path) -> Result<Sources, ReadError> {
    let source = |path: &Path| {
        let name = without_dots(path.strip_prefix(folder_of(main)).unwrap_or(path));
        let name = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        Ok(SourceFile { path: path.display().to_string(), name, text: read_text(path)? })
    };
    let (mut seen, mut bytes) = (HashSet::new(), 0);
    let read = |pattern: &str| {
        let mut files = Vec::new();
        for path in matching(main, pattern)? {
            let file = source(&path).map_err(|error: ReadError| error.to_string())?;
            bytes += if seen.insert(path) { file.text.len() } else { 0 };
            if bytes > MAX_CONFIG_BYTES {
                return Err(format!(
                    "the files together are over the limit of {} MiB",
                    MAX_CONFIG_BYTES >> 20
                ));
            }
            files.push(file);
        }
        Ok(files)
    };
    Ok(Sources::gather(source(main)?, read))
}

/// What a file looks like from outside. It changes when the file is saved.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp(PathBuf, Option<SystemTime>, u64);

impl Stamp {
    fn of(path: PathBuf) -> Option<Self> {
        path.metadata().ok().map(|file| Self(path, file.modified().ok(), file.len()))
    }
}

/// Looks at a configuration's files, cheaply enough to do so several times a second.
pub struct Watch {
    main: PathBuf,
    /// The main file when `patterns` were read from it.
    read_at: Option<Stamp>,
    patterns: Vec<String>,
}

impl Watch {
    pub fn new(main: &Path) -> Self {
        Self { main: main.into(), read_at: None, patterns: Vec::new() }
    }

    /// These change when a file is saved, added or removed.
    pub fn stamps(&mut self) -> Vec<Stamp> {
        let main = Stamp::of(self.main.clone());
        if main != self.read_at {
            self.patterns = Sources::patterns_in(&read_text(&self.main).unwrap_or_default());
            self.read_at = main.clone();
        }
        let included =
            self.patterns.iter().flat_map(|pattern| matching(&self.main, pattern).unwrap_or_default());
        main.into_iter().chain(included.filter_map(Stamp::of)).collect()
    }
}

fn folder_of(main: &Path) -> PathBuf {
    without_dots(main.parent().unwrap_or(main))
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// In alphabetical order. A plain name is given even if it is not there, so that reading it fails.
fn matching(main: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let folder = folder_of(main);
    if !pattern.contains(['*', '?', '[']) {
        return Ok(vec![without_dots(&folder.join(pattern))]);
    }
    let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    // Editors keep their locks and drafts under names that start with a dot.
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let matches = glob::glob_with(&whole.to_string_lossy(), options).map_err(|error| error.msg)?;
    let paths = matches
        .take(MAX_INCLUDED_FILES + 1)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| error.to_string())?;
    if paths.len() > MAX_INCLUDED_FILES {
        return Err(format!("it matches over the limit of {MAX_INCLUDED_FILES} files"));
    }
    Ok(paths.iter().filter(|path| !path.is_dir()).map(|path| without_dots(path)).collect())
}
