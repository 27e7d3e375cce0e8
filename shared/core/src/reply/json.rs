//! JSON as people read it: lists, tables and indented fields. Nothing is left out.

use serde_json::{Map, Value};

use crate::common::text::{bare, join};

const MAX_COLUMNS: usize = 8;
const MAX_CELL_CHARS: usize = 60;

pub fn readable(value: &Value) -> String {
    let mut lines = Vec::new();
    write(value, 0, &mut lines);
    lines.join("\n")
}

/// The value on one line, if it has no structure worth laying out.
fn inline(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some("-".into()),
        Value::Array(items) if items.is_empty() => Some("(none)".into()),
        Value::Object(fields) if fields.is_empty() => Some("(none)".into()),
        Value::Array(_) | Value::Object(_) => None,
        Value::String(text) if text.contains('\n') => None,
        scalar => Some(bare(scalar)),
    }
}

fn write(value: &Value, depth: usize, lines: &mut Vec<String>) {
    let indent = "  ".repeat(depth);
    if let Some(text) = inline(value).or_else(|| value.as_str().map(str::to_owned)) {
        return lines.extend(text.split('\n').map(|line| format!("{indent}{line}")));
    }
    match value {
        Value::Array(items) => match table(items) {
            Some(rows) => lines.extend(rows.into_iter().map(|row| format!("{indent}{row}"))),
            None => items.iter().for_each(|item| write_item(item, depth, lines)),
        },
        Value::Object(fields) => {
            for (key, field) in fields {
                lines.push(format!(
                    "{indent}{key}:{}",
                    inline(field).map(|text| format!(" {text}")).unwrap_or_default()
                ));
                if inline(field).is_none() {
                    write(field, depth + 1, lines);
                }
            }
        }
        _ => {}
    }
}

fn write_item(item: &Value, depth: usize, lines: &mut Vec<String>) {
    if inline(item).is_some() {
        return write(item, depth, lines);
    }
    let first = lines.len();
    write(item, depth + 1, lines);
    if let Some(line) = lines.get_mut(first) {
        line.replace_range(depth * 2..depth * 2 + 1, "-");
    }
}

/// Rows of a few short values, under their keys.
fn table(items: &[Value]) -> Option<Vec<String>> {
    let rows: Vec<&Map<String, Value>> = items.iter().map(Value::as_object).collect::<Option<_>>()?;
    let mut columns: Vec<&String> = Vec::new();
    for key in rows.iter().flat_map(|row| row.keys()) {
        if !columns.contains(&key) {
            (columns.len() < MAX_COLUMNS).then(|| columns.push(key))?;
        }
    }
    let cell = |value: Option<&Value>| {
        inline(value.unwrap_or(&Value::Null)).filter(|text| text.chars().count() <= MAX_CELL_CHARS)
    };
    let mut cells =
        vec![columns.iter().map(|key| cell(Some(&key.as_str().into()))).collect::<Option<Vec<_>>>()?];
    for row in rows {
        cells.push(columns.iter().map(|key| cell(row.get(*key))).collect::<Option<_>>()?);
    }
    let widths: Vec<_> = (0..columns.len())
        .map(|at| cells.iter().map(|row| row[at].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        join(row.iter().zip(&widths).map(|(text, width)| format!("{text:width$}")), "  ")
            .trim_end()
            .to_owned()
    };
    Some(cells.iter().map(line).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rows_become_a_table_and_the_rest_is_indented() {
        let value = json!({"pods": [{"name": "api-1", "ready": true}, {"name": "w"}], "jobs": [{"id": 1, "tags": ["a"]}], "note": "x\ny"});
        insta::assert_snapshot!(readable(&value), @r"
        pods:
          name   ready
          api-1  true
          w      -
        jobs:
          - id: 1
            tags:
              a
        note:
          x
          y
        ");
    }
}
