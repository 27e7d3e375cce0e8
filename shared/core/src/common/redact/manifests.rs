//! The values of a Kubernetes Secret that is written as text: YAML, or JSON among other words.

use super::{Span, head, runs};

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let mut start = 0;
    for document in text.split_inclusive("\n---") {
        if is_secret(document) {
            let found = in_yaml(document).into_iter().chain(in_json(document));
            spans.extend(found.map(|span| start + span.start..start + span.end));
        }
        start += document.len();
    }
}

fn is_secret(document: &str) -> bool {
    document.match_indices("kind").any(|(position, kind)| {
        let rest = head(&document[position + kind.len()..]).trim_start_matches(['\\', '"', ' ']);
        let value = rest.strip_prefix(':').unwrap_or_default().trim_start_matches(['\\', '"', '\'', ' ']);
        matches!(value.split(|c: char| !c.is_ascii_alphabetic()).next(), Some("Secret" | "SecretList"))
    })
}

/// Everything under `data:` or `stringData:` but the keys.
fn in_yaml(document: &str) -> Vec<Span> {
    let (mut spans, mut start) = (Vec::new(), 0);
    let (mut data_indent, mut key_indent) = (None, None);
    for whole in document.split_inclusive('\n') {
        let (line, end) = (whole.trim_end(), start + whole.trim_end().len());
        start += whole.len();
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if content.is_empty() {
            continue;
        }
        if data_indent.is_some_and(|data| indent > data) {
            let is_key = indent <= *key_indent.get_or_insert(indent);
            let value =
                if is_key { content.split_once(':').map_or("", |(_, value)| value.trim()) } else { content };
            if !matches!(value, "|" | "|-" | ">" | ">-") {
                spans.push(end - value.len()..end);
            }
            continue;
        }
        let key = content.trim_start_matches(['-', ' ']);
        let inline = ["data:", "stringData:"].iter().find_map(|name| key.strip_prefix(name)).map(str::trim);
        (data_indent, key_indent) = (inline.map(|_| line.len() - key.len()), None);
        spans.extend(inline.filter(|inline| inline.len() > "{}".len()).map(|inline| end - inline.len()..end));
    }
    spans
}

/// Every second string inside `"data": {…}`, whether or not its quotes are escaped.
fn in_json(document: &str) -> Vec<Span> {
    let (mut spans, mut read) = (Vec::new(), 0);
    for name in runs(document, |byte| byte.is_ascii_alphabetic()) {
        if name.start < read || !matches!(&document[name.clone()], "data" | "stringData") {
            continue;
        }
        let Some((between, _)) = head(&document[name.end..]).split_once('{') else { continue };
        if between.trim_start_matches('\\').replace(' ', "") != "\":" {
            continue;
        }
        let escapes = between.len() - between.trim_start_matches('\\').len();
        read = name.end + between.len();
        let (body, mut opened, mut backslashes, mut is_value) = (read, None, 0, false);
        for (position, byte) in (body..).zip(document[body..].bytes()) {
            read = position;
            match (byte, opened) {
                (b'"', _) if backslashes % (2 * escapes + 2) != escapes => {}
                (b'"', None) => opened = Some(position + 1),
                (b'"', Some(start)) => {
                    spans.extend(is_value.then_some(start..position - escapes));
                    opened = None;
                }
                (b':' | b',', None) => is_value = byte == b':',
                (b'}', None) => break,
                _ => {}
            }
            backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        }
        // The text was cut inside a value.
        spans.extend(opened.filter(|_| is_value).map(|start| start..document.len()));
    }
    spans
}
