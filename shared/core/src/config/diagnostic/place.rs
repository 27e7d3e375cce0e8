//! From a path of keys to a file, a line and its bytes.

use std::collections::HashMap;
use std::ops::Range;

use toml::de::{DeTable, DeValue};

use crate::config::{SourceFile, Sources};

/// A path of keys, and the position among the sources of its file, where the keys do not tell.
pub struct Place {
    pub file: Option<usize>,
    pub keys: Vec<String>,
}

/// Where each line of a file ends, so that placing many problems reads the file once.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(source: &str) -> Self {
        Self(source.match_indices('\n').map(|(end, _)| end).collect())
    }

    pub fn number_at(&self, byte: usize) -> usize {
        self.0.partition_point(|end| *end < byte) + 1
    }
}

/// The sources, parsed again with the place of each key.
pub struct Documents<'a> {
    files: Vec<(DeValue<'a>, Lines)>,
    /// By a command's name, the first file that defines it. All else is in the main file.
    origins: HashMap<String, usize>,
}

impl<'a> Documents<'a> {
    pub fn of(sources: &'a Sources) -> Self {
        let parse = |file: &'a SourceFile| {
            (DeValue::Table(DeTable::parse_recoverable(&file.text).0.into_inner()), Lines::of(&file.text))
        };
        let files: Vec<_> = sources.files().iter().map(parse).collect();
        let mut origins = HashMap::new();
        for (position, (document, _)) in files.iter().enumerate() {
            let commands = document.get("commands").and_then(|commands| commands.get_ref().as_table());
            for name in commands.into_iter().flat_map(|commands| commands.keys()) {
                origins.entry(name.get_ref().to_string()).or_insert(position);
            }
        }
        Self { files, origins }
    }

    /// The file's position, the line and the bytes.
    pub fn find(&self, Place { file, keys }: &Place) -> (usize, usize, Range<usize>) {
        let command = keys.get(1).filter(|_| keys[0] == "commands");
        let file = file.or_else(|| self.origins.get(command?).copied()).unwrap_or(0);
        let (document, lines) = &self.files[file];
        let span = span_of(document, keys);
        (file, lines.number_at(span.start), span)
    }
}

/// The deepest of the keys that the file has. In a list, a key is a position.
fn span_of(mut value: &DeValue, keys: &[String]) -> Range<usize> {
    let mut span = 0..0;
    for key in keys {
        let step = match value {
            DeValue::Table(table) => {
                table.get_key_value(key.as_str()).map(|(key, value)| (key.span(), value))
            }
            DeValue::Array(items) => {
                key.parse().ok().and_then(|at: usize| items.get(at)).map(|item| (item.span(), item))
            }
            _ => None,
        };
        let Some((found, next)) = step else { break };
        (span, value) = (found, next.get_ref());
    }
    span
}
