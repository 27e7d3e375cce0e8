//! A command's `table` and `chart`: how its result is laid out.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::template::{Expression, Template};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableLayout {
    #[serde(default = "whole_result")]
    pub rows: Expression,
    /// By heading. Each sees one `row`.
    pub columns: IndexMap<String, Expression>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChartLayout {
    /// The series, each of which `label` and `points` see as `item`. Without it there is one.
    pub each: Option<Expression>,
    pub label: Option<Expression>,
    /// A list of `[time, value]`.
    pub points: Expression,
    pub unit: Option<Template>,
}

fn whole_result() -> Expression {
    Expression("result".into())
}
