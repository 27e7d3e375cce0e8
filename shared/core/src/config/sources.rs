//! The text of the configuration: one file, and the files of commands that it includes.

use std::collections::HashSet;

use serde::Deserialize;

use super::diagnostic::{At, Findings};
use crate::common::digest::short_digest;
use crate::common::ids::Fingerprint;

#[derive(Clone, Debug, Default)]
pub struct SourceFile {
    /// As messages name it.
    pub path: String,
    /// Relative to the main file's folder, so it is the same wherever that folder is copied.
    pub name: String,
    pub text: String,
}

/// One entry of `include`, with how many files it matched or why they could not be read.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub written: String,
    pub matched: Result<usize, String>,
}

#[derive(Clone, Debug)]
pub struct Sources {
    /// The main file, and then each included one once.
    files: Vec<SourceFile>,
    pub(super) patterns: Vec<Pattern>,
}

impl Sources {
    /// `read` gives the files that one pattern of `include` matches, in order.
    pub fn gather(main: SourceFile, mut read: impl FnMut(&str) -> Result<Vec<SourceFile>, String>) -> Self {
        let written = Self::patterns_in(&main.text);
        let mut seen = HashSet::from([main.name.clone()]);
        let mut sources = Self { files: vec![main], patterns: Vec::new() };
        for written in written {
            let matched = read(&written).map(|files| {
                let count = files.len();
                sources.files.extend(files.into_iter().filter(|file| seen.insert(file.name.clone())));
                count
            });
            sources.patterns.push(Pattern { written, matched });
        }
        sources
    }

    /// Text that comes from no folder, and so can include nothing.
    pub(super) fn of_text(text: &str) -> Self {
        let main = SourceFile { text: text.to_owned(), ..SourceFile::default() };
        Self::gather(main, |_| Err("this configuration was not read from a folder".into()))
    }

    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    pub fn main(&self) -> &SourceFile {
        &self.files[0]
    }

    pub fn included(&self) -> &[SourceFile] {
        &self.files[1..]
    }

    /// The `include` of a main file. One that cannot be parsed has none; building it then says why.
    pub fn patterns_in(text: &str) -> Vec<String> {
        #[derive(Deserialize)]
        struct Head {
            #[serde(default)]
            include: Vec<String>,
        }
        // The key stands before the first table, so a large file need not be parsed twice.
        let head = text.split_once("\n[").map_or(text, |(head, _)| head);
        toml::from_str(head)
            .or_else(|_| toml::from_str(text))
            .map_or_else(|_| Vec::new(), |head: Head| head.include)
    }

    /// A folder may be empty for now, but so may its name be misspelt.
    pub(super) fn warn_of_idle_patterns(&self, found: &mut Findings) {
        for (position, pattern) in self.patterns.iter().enumerate().filter(|(_, it)| it.matched == Ok(0)) {
            found.warning(
                At::table("include").key(&position.to_string()),
                format!("`{}` matches no file", pattern.written),
                "name files relative to this one, or remove it",
            );
        }
    }

    /// The main file's own name is left out, since a deployment renames it.
    pub(super) fn fingerprint(&self) -> Fingerprint {
        let included = self.included().iter().flat_map(|file| [file.name.as_str(), &file.text]);
        let fields: Vec<_> = [self.main().text.as_str()].into_iter().chain(included).collect();
        Fingerprint::new(short_digest(&fields, 12))
    }
}
