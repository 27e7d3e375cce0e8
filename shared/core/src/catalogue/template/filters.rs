//! The filters that the door adds to MiniJinja's own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use minijinja::value::{Value as Data, ValueKind};
use minijinja::{Environment, ErrorKind, State};
use percent_encoding::utf8_percent_encode;

use super::TemplateError;
use super::engine::to_json;
use super::scope::CLOCK;
use crate::catalogue::call::RESERVED;
use crate::catalogue::encoding::Encoding;
use crate::common::links;
use crate::common::text::clip;
use crate::common::time::{parse_duration, read_time, rfc3339};

type Filtered = Result<Data, TemplateError>;

pub fn add_all(environment: &mut Environment) {
    environment.add_filter("plus", |time: Data, by: Data| shift(&time, &by, |span| span));
    environment.add_filter("minus", |time: Data, by: Data| shift(&time, &by, Span::negate));
    environment.add_filter("seconds", |value: Data| if_present(&value, seconds));
    environment
        .add_filter("unix", |value: Data| if_present(&value, |value| Ok(time(value)?.as_second().into())));
    environment.add_filter("ago", ago);
    environment.add_filter("link", link);
    environment.add_filter("urlencode", |value: Data| if_present(&value, urlencode));
    environment.add_filter("b64encode", |value: Data| {
        if_present(&value, |value| Ok(STANDARD.encode(text(value)?).into()))
    });
}

fn is_absent(value: &Data) -> bool {
    value.is_undefined() || value.is_none()
}

/// What is absent stays so: an optional parameter is left out of a call, and a table's cell is blank.
fn if_present(value: &Data, filter: impl FnOnce(&Data) -> Filtered) -> Filtered {
    if is_absent(value) { Ok(value.clone()) } else { filter(value) }
}

fn invalid(value: &Data, problem: &str) -> TemplateError {
    let shown = clip(&to_json(value).unwrap_or_default(), 80);
    TemplateError::new(ErrorKind::InvalidOperation, format!("{shown} {problem}"))
}

fn text(value: &Data) -> Result<String, TemplateError> {
    match value.kind() {
        ValueKind::String | ValueKind::Number | ValueKind::Plain => Ok(value.to_string()),
        _ => to_json(value),
    }
}

/// Services send numbers as text too.
fn number(value: &Data) -> Option<f64> {
    text(value).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}

fn time(value: &Data) -> Result<Timestamp, TemplateError> {
    let time = read_time(&text(value)?.into());
    time.ok_or_else(|| invalid(value, "is not a time such as 2027-01-31T14:00:00Z"))
}

/// A bare number is seconds.
fn duration(value: &Data) -> Result<Span, TemplateError> {
    let span = match number(value) {
        Some(seconds) => Span::new().try_seconds(seconds as i64).ok(),
        None => value.as_str().and_then(parse_duration),
    };
    span.ok_or_else(|| invalid(value, "is not a duration such as 90s, 45m, 2h or 1d"))
}

fn shift(from: &Data, by: &Data, direction: fn(Span) -> Span) -> Filtered {
    if is_absent(from) || is_absent(by) {
        return Ok(Data::UNDEFINED);
    }
    let shifted = time(from)?.to_zoned_datetime(TimeZone::UTC).checked_add(direction(duration(by)?));
    Ok(rfc3339(shifted.map_err(|_| invalid(by, "leads past the last year that can be written"))?.timestamp())
        .into())
}

fn seconds(value: &Data) -> Filtered {
    let length = duration(value)?.to_duration(SpanRelativeTo::days_are_24_hours());
    Ok(length
        .map_err(|_| invalid(value, "has no fixed number of seconds; give it in days"))?
        .as_secs()
        .into())
}

/// `3h ago` or `in 20m`, in the largest unit of which there are at least two.
fn ago(state: &State, value: Data) -> Filtered {
    if_present(&value, |value| {
        let no_clock = || TemplateError::new(ErrorKind::InvalidOperation, "`ago` has no clock here");
        let now = time(&state.lookup(CLOCK).ok_or_else(no_clock)?)?;
        let elapsed = now.as_second() - time(value)?.as_second();
        let units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')];
        let (size, unit) = units.into_iter().find(|(size, _)| elapsed.abs() >= 2 * size).unwrap_or((1, 's'));
        let count = elapsed.abs() / size;
        Ok(if elapsed < 0 { format!("in {count}{unit}") } else { format!("{count}{unit} ago") }.into())
    })
}

/// An address that becomes one link whole, after its label if it has one. Any other value stays as it is.
fn link(address: Data, label: Option<Data>) -> Filtered {
    if_present(&address, |address| {
        let given = text(address)?;
        let address = links::whole(&given).unwrap_or(given);
        Ok(match label.filter(|label| !is_absent(label)) {
            Some(label) => format!("{} ({address})", text(&label)?).into(),
            None => address.into(),
        })
    })
}

/// An object becomes a query string. Anything else is made safe as one part of an address.
fn urlencode(value: &Data) -> Filtered {
    let text = text(value)?;
    Ok(match value.kind() {
        ValueKind::Map => Encoding::Form.write(&serde_json::to_value(value).unwrap_or_default()),
        _ => utf8_percent_encode(&text, RESERVED).to_string(),
    }
    .into())
}
