//! Checks a command's `table` and `chart`.

use crate::catalogue::Command;
use crate::config::diagnostic::{At, Findings};
use crate::config::templates::{check_expression, check_template};

/// `visible` is what the command's `reply` can see.
pub fn check_layout(at: At, command: &Command, visible: &[&str], found: &mut Findings) {
    let (name, params) = (&command.name, command.params.as_slice());
    let and = |name: &'static str| [visible, &[name]].concat();
    if command.table.is_some() && command.chart.is_some() {
        found.error(at.key("chart"), format!("`{name}` has both a table and a chart"), "keep one");
    }
    if let Some(table) = &command.table {
        let at = at.key("table");
        check_expression(at.key("rows"), &table.rows, params, visible, found);
        if table.columns.is_empty() {
            found.error(
                at.key("columns"),
                "the table has no columns",
                "add one, such as NAME = \"row.name\"",
            );
        }
        for (heading, cell) in &table.columns {
            check_expression(at.key("columns").key(heading), cell, params, &and("row"), found);
        }
    }
    if let Some(chart) = &command.chart {
        let at = at.key("chart");
        let in_series = if chart.each.is_some() { and("item") } else { visible.to_vec() };
        if let Some(each) = &chart.each {
            check_expression(at.key("each"), each, params, visible, found);
        }
        if let Some(label) = &chart.label {
            check_expression(at.key("label"), label, params, &in_series, found);
        }
        check_expression(at.key("points"), &chart.points, params, &in_series, found);
        if let Some(unit) = &chart.unit {
            check_template(at.key("unit"), unit, params, visible, found);
        }
    }
}
