//! A table for a list of objects whose command says nothing about its layout.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::table::{Table, cell};
use super::{Part, Reply, readable, spans};
use crate::common::text::join;

type Object = Map<String, Value>;

/// Up to this many short fields are all shown, in their own order.
const MAX_COLUMNS: usize = 8;
const SHORT_CELL_CHARS: usize = 60;
/// Of more fields, the most telling are chosen to fit this.
const CHOSEN_COLUMNS: usize = 6;
const CHOSEN_WIDTH: usize = 130;
const MAX_DEPTH: usize = 3;
/// Objects that are used as maps can bring new keys in every row.
const MAX_FIELDS: usize = 300;
/// An object with more fields of its own is a thing that has a list, and no wrapper of one.
const MAX_FIELDS_BESIDE: usize = 4;

/// What APIs put around a list for programs. Counts and cursors are not here: they tell people that there is more.
const ENVELOPE: &[&str] = &[
    "kind",
    "apiversion",
    "metadata",
    "responsemetadata",
    "requestid",
    "resulttype",
    "object",
    "links",
    "_links",
    "xmlns",
];

/// What a field tells a reader, by the last word of its name, most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Meaning {
    Name,
    Id,
    State,
    Size,
    Time,
    Other,
    ForPrograms,
}

impl Meaning {
    fn of(key: &str) -> Self {
        let is_word_start = |(_, c): &(usize, char)| c.is_uppercase() || !c.is_alphanumeric();
        let start = key.char_indices().rfind(is_word_start).filter(|_| key.contains(char::is_lowercase));
        let word =
            key[start.map_or(0, |(at, _)| at)..].trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        match word.as_str() {
            _ if matches!(key, "__name__" | "alertname") => Self::Name,
            _ if key == "resourceVersion" => Self::ForPrograms,
            "name" | "title" | "summary" | "login" | "subject" => Self::Name,
            "id" | "number" | "key" | "identifier" | "namespace" | "instance" => Self::Id,
            "status" | "state" | "phase" | "health" | "severity" | "conclusion" | "reason" | "ready"
            | "value" | "message" | "enabled" => Self::State,
            "replicas" | "count" | "size" | "capacity" | "type" => Self::Size,
            "at" | "time" | "timestamp" | "date" | "created" | "updated" => Self::Time,
            "url" | "uri" | "href" | "link" | "arn" | "uid" | "uuid" | "hash" | "fingerprint" | "etag"
            | "generation" | "kind" => Self::ForPrograms,
            _ => Self::Other,
        }
    }

    /// How many columns of this meaning are worth their room.
    fn quota(self) -> usize {
        match self {
            Self::Id | Self::Time => 1,
            Self::Name | Self::State => 2,
            Self::Size | Self::Other | Self::ForPrograms => 3,
        }
    }
}

struct Field<'a> {
    path: Vec<&'a str>,
    /// With the number of each row that has it.
    cells: Vec<(usize, String)>,
}

impl Field<'_> {
    fn key(&self) -> &str {
        self.path.last().copied().unwrap_or_default()
    }

    fn widest(&self) -> usize {
        self.cells.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0)
    }

    /// `generateName` or an `app` label beside `name`, or one count under two paths, says nothing new.
    fn repeats(&self, other: &Self) -> bool {
        let all = |is_alike: fn(&str, &str) -> bool| {
            let mut pairs = self.cells.iter().zip(&other.cells);
            pairs.all(|((row, text), (other_row, others))| row == other_row && is_alike(text, others))
        };
        match (self.meaning(), other.meaning()) {
            (Meaning::Name | Meaning::Other, Meaning::Name) => all(|text, name| name.starts_with(text)),
            _ => self.key() == other.key() && all(|text, others| text == others),
        }
    }

    /// `State.Name` is a state, and `user.id` is not the row's own id.
    fn meaning(&self) -> Meaning {
        let parent = self
            .path
            .iter()
            .rev()
            .nth(1)
            .copied()
            .filter(|parent| !matches!(*parent, "metadata" | "labels" | "metric"));
        match (Meaning::of(self.key()), parent.map(Meaning::of)) {
            (Meaning::Name, Some(Meaning::State)) => Meaning::State,
            (Meaning::Name, Some(_)) => Meaning::Other,
            (Meaning::Id, Some(_)) => Meaning::ForPrograms,
            (meaning, _) => meaning,
        }
    }
}

/// Nothing when the result is no list of objects, bare or wrapped.
pub fn of(result: &Value) -> Option<Reply> {
    let mut beside = Object::new();
    let rows = ungrouped(unwrapped(result, &mut beside)?);
    let (mut fields, mut has_more) = (IndexMap::new(), false);
    for (number, row) in rows.iter().enumerate() {
        has_more |= gather(row, number, &mut Vec::new(), &mut fields) == Gathered::Part;
    }
    let fields: Vec<_> = fields.into_iter().map(|(path, cells)| Field { path, cells }).collect();
    let is_small =
        fields.len() <= MAX_COLUMNS && fields.iter().all(|field| field.widest() <= SHORT_CELL_CHARS);
    let shown = if is_small && !has_more { fields.iter().collect() } else { choose(&fields, rows.len()) };
    if shown.is_empty() {
        return None;
    }
    let mut reply = Reply::default();
    if !beside.is_empty() {
        reply = reply.block(readable(&beside.into()));
    }
    reply = reply.part(Part::Table(table(&shown, rows.len())));
    let is_partial = has_more || shown.len() < fields.len();
    Some(if is_partial { reply.note(spans!["The items have more fields than these."]) } else { reply })
}

fn objects(value: &Value) -> Option<Vec<&Object>> {
    value.as_array().filter(|items| !items.is_empty())?.iter().map(Value::as_object).collect()
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}

/// The one list inside any number of wrappers. What else they say is added to `beside`.
fn unwrapped<'a>(value: &'a Value, beside: &mut Object) -> Option<Vec<&'a Object>> {
    let Value::Object(wrapper) = value else { return objects(value) };
    // A single Kubernetes object has the keys of an envelope too, and its name is among them.
    if value["metadata"]["name"].is_string() {
        return None;
    }
    let is_telling = |(key, field): &(&String, &Value)| {
        let says_it_worked = (*key == "status" && *field == "success") || (*key == "ok" && **field == true);
        !ENVELOPE.contains(&key.to_lowercase().as_str()) && !is_empty(field) && !says_it_worked
    };
    let (nested, scalars): (Vec<_>, Vec<_>) =
        wrapper.iter().filter(is_telling).partition(|(_, field)| field.is_array() || field.is_object());
    beside.extend(scalars.into_iter().map(|(key, field)| (key.clone(), field.clone())));
    match nested[..] {
        [(_, inside)] if beside.len() <= MAX_FIELDS_BESIDE => unwrapped(inside, beside),
        _ => None,
    }
}

/// Rows that only group larger ones, as EC2's reservations do their instances, give way to those.
fn ungrouped(rows: Vec<&Object>) -> Vec<&Object> {
    let members = |row| {
        let mut lists = Object::values(row).filter_map(objects);
        let members = lists.next().filter(|_| lists.next().is_none())?;
        let has_name = row.keys().any(|key| Meaning::of(key) == Meaning::Name);
        (!has_name && members.iter().all(|member| member.len() > 2 * row.len())).then_some(members)
    };
    rows.iter().copied().map(members).collect::<Option<Vec<_>>>().map_or(rows, |groups| groups.concat())
}

#[derive(PartialEq)]
enum Gathered {
    Whole,
    Part,
}

/// Adds what can be a cell to `fields`, by its path.
fn gather<'a>(
    object: &'a Object,
    row: usize,
    path: &mut Vec<&'a str>,
    fields: &mut IndexMap<Vec<&'a str>, Vec<(usize, String)>>,
) -> Gathered {
    let mut gathered = Gathered::Whole;
    for (key, value) in object {
        path.push(key);
        let is_flat = |value: &Value| !value.is_array() && !value.is_object();
        let is_cell = is_flat(value) || value.as_array().is_some_and(|items| items.iter().all(is_flat));
        match value {
            Value::Object(inner) if path.len() < MAX_DEPTH => {
                if gather(inner, row, path, fields) == Gathered::Part {
                    gathered = Gathered::Part;
                }
            }
            _ if is_cell && (fields.len() < MAX_FIELDS || fields.contains_key(&*path)) => {
                fields
                    .entry(path.clone())
                    .or_default()
                    .extend((!is_empty(value)).then(|| (row, cell(value))));
            }
            _ => gathered = Gathered::Part,
        }
        path.pop();
    }
    gathered
}

/// Names first, then states, sizes and a time. A field that is long, rare or the same in every row comes last.
fn choose<'f, 'a>(fields: &'f [Field<'a>], rows: usize) -> Vec<&'f Field<'a>> {
    let rank = |field: &&Field| {
        let meaning = field.meaning();
        let distinct = field.cells.iter().map(|(_, text)| text).collect::<HashSet<_>>().len();
        let is_constant = rows > 1 && field.cells.len() == rows && distinct == 1;
        let is_poor = meaning == Meaning::ForPrograms
            || field.cells.len() * 2 < rows
            || (!matches!(meaning, Meaning::Name | Meaning::State) && field.widest() > SHORT_CELL_CHARS)
            || (is_constant && meaning == Meaning::Other);
        let is_number = field.key() == "number";
        (is_poor, meaning, is_constant, Reverse(is_number), field.path.len())
    };
    let mut ranked: Vec<_> = fields.iter().filter(|field| field.widest() > 0).collect();
    ranked.sort_by_cached_key(rank);
    let (mut chosen, mut width) = (Vec::<&Field>::new(), 0);
    for field in ranked {
        let meaning = field.meaning();
        let needs = field.widest().max(field.key().chars().count()).min(SHORT_CELL_CHARS) + 2;
        let alike = chosen.iter().filter(|other| other.meaning() == meaning).count();
        let repeats = |other: &&Field| field.repeats(other);
        let is_worth_it = !rank(&field).0 || chosen.len() < CHOSEN_COLUMNS / 2;
        if is_worth_it
            && alike < meaning.quota()
            && width + needs <= CHOSEN_WIDTH
            && !chosen.iter().any(repeats)
        {
            width += needs;
            chosen.push(field);
        }
    }
    chosen.truncate(CHOSEN_COLUMNS);
    chosen
}

fn table(fields: &[&Field], rows: usize) -> Table {
    let heading = |field: &&Field| {
        let is_shared = fields.iter().filter(|other| other.key() == field.key()).count() > 1;
        let is_anothers = field.meaning() != Meaning::of(field.key());
        if is_shared || is_anothers { join(&field.path, ".") } else { field.key().to_owned() }
    };
    let mut rows = vec![vec!["-".to_owned(); fields.len()]; rows];
    for (column, field) in fields.iter().enumerate() {
        field.cells.iter().for_each(|(row, text)| rows[*row][column].clone_from(text));
    }
    Table { headings: fields.iter().map(heading).collect(), rows }
}
