//! Fills a command's `table` or `chart` from its result.

use serde_json::Value;

use super::chart::{Chart, MAX_CHART_SERIES, Point, Sampled, Unit};
use super::table::{Table, cell};
use super::{Part, Reply, code, spans};
use crate::catalogue::call::CallContext;
use crate::catalogue::template::{Compiled, Expression, Scope};
use crate::catalogue::{ChartLayout, TableLayout, Task, line};
use crate::common::text::clip;
use crate::common::time::{Zone, read_time};

/// Rows of a table, or series before the highest are chosen.
const MAX_LAYOUT_ITEMS: usize = 100_000;
const MAX_TABLE_BYTES: usize = 8 * 1024 * 1024;
/// Stands for a cell whose expression failed.
const UNKNOWN_CELL: &str = "?";

/// Why a result cannot be laid out as its command asks.
#[derive(Debug, thiserror::Error)]
#[error("its `{key}` {problem}")]
pub struct Misfit {
    key: String,
    problem: String,
}

fn misfit(key: &str, problem: impl ToString) -> Misfit {
    Misfit { key: key.to_owned(), problem: problem.to_string() }
}

fn compile<'a>(key: &str, expression: &'a Expression) -> Result<Compiled<'a>, Misfit> {
    expression.compile().map_err(|error| misfit(key, format!("cannot be read: {error}")))
}

/// A scope for each item of the list that `expression` gives, with the item under `name`.
fn each(key: &str, expression: &Expression, name: &str, scope: &Scope) -> Result<Vec<Scope>, Misfit> {
    let scopes = compile(key, expression)?.each(name, scope, MAX_LAYOUT_ITEMS);
    scopes.map_err(|error| misfit(key, format!("({}) {}", expression.0, error.detail().unwrap_or("failed"))))
}

/// Nothing for a command that has neither. `zone` is for a requester without one.
pub fn of(task: &Task, context: &CallContext, zone: &Zone, result: &Value) -> Result<Option<Reply>, Misfit> {
    let Task::Command { command, input } = task else { return Ok(None) };
    let scope = || context.scope(&command.params, input).with("result", result);
    match (&command.table, &command.chart) {
        (Some(layout), _) => table(layout, &scope()).map(Some),
        (None, Some(layout)) => {
            let zone = context.requester.zone.as_ref().unwrap_or(zone);
            chart(layout, &scope(), &line::canonical(command, input), zone).map(Some)
        }
        (None, None) => Ok(None),
    }
}

fn table(layout: &TableLayout, scope: &Scope) -> Result<Reply, Misfit> {
    let columns = layout.columns.values().map(|column| compile("table.columns", column));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let mut table = Table { headings: layout.columns.keys().cloned().collect(), rows: Vec::new() };
    let (mut bytes, mut first_error) = (0, None);
    for scope in each("table.rows", &layout.rows, "row", scope)? {
        let fill = |(column, heading): (&Compiled, _)| match column.evaluate(&scope) {
            Ok(value) => cell(&value.unwrap_or_default()),
            // One odd row should not hide the others.
            Err(error) => {
                first_error.get_or_insert((heading, error));
                UNKNOWN_CELL.into()
            }
        };
        let row: Vec<_> = columns.iter().zip(layout.columns.keys()).map(fill).collect();
        bytes += row.iter().map(String::len).sum::<usize>();
        if bytes > MAX_TABLE_BYTES {
            return Err(misfit("table", format!("is over the limit of {} MiB", MAX_TABLE_BYTES >> 20)));
        }
        table.rows.push(row);
    }
    if table.rows.is_empty() {
        return Ok(Reply::saying(spans!["There are none."]));
    }
    let reply = Reply::default().part(Part::Table(table));
    Ok(first_error.into_iter().fold(reply, |reply, (heading, error)| {
        let cause = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
        reply.note(spans![
            "A cell with ",
            code(UNKNOWN_CELL),
            " could not be worked out. The first, in ",
            code(heading),
            format!(": {cause}.")
        ])
    }))
}

pub fn chart(layout: &ChartLayout, scope: &Scope, title: &str, zone: &Zone) -> Result<Reply, Misfit> {
    let scopes = match &layout.each {
        Some(series) => each("chart.each", series, "item", scope)?,
        None => vec![scope.clone()],
    };
    let label = layout.label.as_ref().map(|label| compile("chart.label", label)).transpose()?;
    let points = compile("chart.points", &layout.points)?;
    let failed = |key| move |error| misfit(key, format!("failed: {error}"));
    let mut all = Vec::new();
    for scope in &scopes {
        let label =
            label.as_ref().map_or(Ok(None), |label| label.evaluate(scope)).map_err(failed("chart.label"))?;
        let points = match points.evaluate(scope).map_err(failed("chart.points"))? {
            Some(Value::Array(points)) => points.iter().map(point).collect::<Result<_, _>>()?,
            Some(Value::Null) => Vec::new(),
            Some(_) => return Err(misfit("chart.points", format!("({}) is not a list", layout.points.0))),
            None => {
                return Err(misfit("chart.points", format!("({}) is not in the result", layout.points.0)));
            }
        };
        all.push(Sampled { label: label.unwrap_or_default(), points });
    }
    let unit =
        layout.unit.as_ref().map(|unit| unit.render(scope)).transpose().map_err(failed("chart.unit"))?;
    let unit = unit.filter(|name| !name.trim().is_empty()).map(|name| Unit::named(name.trim()));
    let Some(chart) = Chart::new(title, unit, zone, all) else {
        return Ok(Reply::saying(spans!["There is no data to draw."]));
    };
    let count = match scopes.len() {
        count if count > MAX_CHART_SERIES => {
            format!("The {MAX_CHART_SERIES} of {count} series with the highest peaks")
        }
        count => format!("{count} series"),
    };
    let caption = format!("{count}, {}.", chart.period());
    Ok(Reply::default().part(Part::Chart(chart)).note(spans![caption]))
}

/// Prometheus sends a value as text, and `NaN` or `+Inf` where there is none to draw.
fn point(pair: &Value) -> Result<Point, Misfit> {
    let read = || {
        let [time, value] = pair.as_array()?.as_slice() else { return None };
        let value: Option<f64> = match value {
            Value::Null => None,
            Value::String(text) => Some(text.trim().parse().ok()?),
            other => Some(other.as_f64()?),
        };
        Some(Point(read_time(time)?.as_millisecond(), value.filter(|value| value.is_finite())))
    };
    read().ok_or_else(|| {
        misfit("chart.points", format!("holds {}, which is not [time, number]", clip(&pair.to_string(), 60)))
    })
}
