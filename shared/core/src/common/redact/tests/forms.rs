//! Reads a table of forms, and makes up their secrets, so that the repository holds none.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::common::digest::digest;
use crate::common::redact::{redact, redact_json};

const BASE64: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";

pub struct Form {
    pub text: String,
    /// The parts that were filled in.
    pub values: Vec<String>,
}

impl Form {
    pub fn all(table: &str, seed: u32) -> Vec<Self> {
        let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.map(|line| Self::filled(line, seed)).collect()
    }

    fn filled(line: &str, seed: u32) -> Self {
        let (mut text, mut values) = (line.replace('¦', "").replace('↵', "\n"), Vec::new());
        while let Some(end) = text.find('»') {
            let start = text[..end].rfind('«').unwrap();
            let value = made_up(&text[start + '«'.len_utf8()..end], &format!("{seed} {text}"));
            text.replace_range(start..end + '»'.len_utf8(), &value);
            values.push(value);
        }
        Self { text, values }
    }

    /// What is left of it as a message, and as a result if it is JSON.
    pub fn outcomes(&self) -> Vec<(String, String)> {
        let parsed = serde_json::from_str(&self.text).ok().map(|mut value: Value| {
            let before = value.to_string();
            redact_json(&mut value);
            (before, value.to_string())
        });
        parsed.into_iter().chain([(self.text.clone(), redact(&self.text).into_owned())]).collect()
    }

    /// Eight characters of a secret in a row count as a leak.
    pub fn leaks(&self) -> bool {
        let shows = |clean: &str, value: &String| {
            let mut stretches = value.as_bytes().windows(value.len().min(8));
            stretches.any(|stretch| clean.contains(&*String::from_utf8_lossy(stretch)))
        };
        self.outcomes().iter().any(|(_, clean)| self.values.iter().any(|value| shows(clean, value)))
    }

    pub fn is_altered(&self) -> bool {
        self.outcomes().iter().any(|(before, after)| before != after)
    }
}

fn made_up(kind: &str, seed: &str) -> String {
    let random = |alphabet: &str, length: usize| -> String {
        let bytes = (0..).flat_map(|block| digest(&[seed, &block.to_string()]).to_vec());
        bytes
            .take(length)
            .map(|byte| char::from(alphabet.as_bytes()[usize::from(byte) % alphabet.len()]))
            .collect()
    };
    if let Some(text) = kind.strip_prefix("64:") {
        return STANDARD.encode(text);
    }
    match kind.split_at(1) {
        ("=", text) => text.into(),
        ("S", "") => random(&BASE64[..62], 16),
        ("u", "uid") => {
            let hex = random("0123456789abcdef", 32);
            [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
        }
        ("a", length) => random(&BASE64[..62], length.parse().unwrap()),
        ("b", length) => random(BASE64, length.parse().unwrap()),
        ("U", length) => random(&BASE64[..36], length.parse().unwrap()),
        ("d", length) => random(&BASE64[1..10], length.parse().unwrap()),
        ("h", length) => random("0123456789abcdef", length.parse().unwrap()),
        _ => panic!("there is no kind of value «{kind}»"),
    }
}
