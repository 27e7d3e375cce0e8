//! The values of JSON Schema's `format` that the door enforces. Any other is only a hint for the model.

use jsonschema::Validator;
use serde_json::Value;
use strum::{Display, EnumString, VariantNames};

use crate::common::time::{compact, parse_duration};

/// The validator knows these too, but backends read them more loosely than it does.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "email", "hostname", "idn-email", "idn-hostname", "ipv4", "ipv6", "iri", "iri-reference", "json-pointer",
    "regex", "relative-json-pointer", "time", "uri", "uri-reference", "uri-template", "uuid",
];

#[derive(Clone, Copy, Debug, Display, EnumString, VariantNames, PartialEq, Eq)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    Date,
    DateTime,
    Duration,
}

impl Format {
    pub fn form(self) -> &'static str {
        match self {
            Self::Date => "a date such as 2027-01-31",
            Self::DateTime => "a date and time such as 2027-01-31T14:00:00Z or 2027-01-31T15:00:00+01:00",
            Self::Duration => "a duration such as 90s, 45m, 2h or 1d",
        }
    }

    /// `2 Hours` as `2h`. What a backend may read as it stands, such as `90m` or `PT1H`, is not touched.
    pub(super) fn canonical(self, text: &str) -> Option<String> {
        let span = parse_duration(text).filter(|_| self == Self::Duration)?;
        let has_words = text.contains(|c: char| !c.is_ascii_digit() && !".wdhms".contains(c));
        match text.starts_with(['P', 'p']) {
            true => Some(text.to_uppercase()),
            false => has_words.then(|| compact(span)),
        }
    }
}

pub(super) fn validator(schema: &Value) -> Result<Validator, String> {
    let options = jsonschema::options()
        .should_validate_formats(true)
        .with_format(Format::Duration.to_string(), |text: &str| parse_duration(text).is_some());
    let options = HINTS.iter().fold(options, |options, hint| options.with_format(*hint, |_: &str| true));
    options.build(schema).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::catalogue::Input;
    use crate::config::Config;
    use crate::fixtures::FILE;

    fn bound(schema: &str, value: serde_json::Value) -> Result<serde_json::Value, String> {
        let config = Config::load(&format!("{FILE}params.at = {{ {schema} }}")).unwrap();
        let input = Input::from_iter([("title".into(), "a".into()), ("at".into(), value)]);
        let bind = config.catalogue.named("note write").unwrap().bind(input);
        bind.map(|bind| bind.input["at"].clone()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_date_a_time_or_a_duration_must_have_its_form() {
        for (format, good, bad) in [
            (
                "date",
                &["2028-02-29"][..],
                &["2027-02-29", "01/02/2027", "tomorrow", "2027-01-31T14:00:00Z"][..],
            ),
            (
                "date-time",
                &["2027-01-31T14:00:00Z", "2027-01-31T15:00:00.5+01:00"],
                &["2h", "2027-01-31T14:00:00"],
            ),
            ("duration", &["90s", "90m", "1h30m", "1.5h", "1d", "PT1H"], &["90", "-1h", "soon", ""]),
            ("email", &["not an address"], &[]),
        ] {
            let schema = format!("type = \"string\", format = \"{format}\"");
            for text in good {
                assert_eq!(bound(&schema, json!(text)), Ok(json!(text)));
            }
            for text in bad {
                assert!(bound(&schema, json!(text)).unwrap_err().contains(" such as "), "{text}");
            }
        }
        let nested = r#"type = "object", properties.on = { type = "string", format = "date" }"#;
        assert!(bound(nested, json!({"on": "2h"})).unwrap_err().contains("a date such as 2027-01-31"));
    }

    #[test]
    fn a_duration_in_words_is_sent_in_the_short_form() {
        for (given, sent) in [("2 Hours", "2h"), ("1 day, 90 min", "1d90m"), ("2H", "2h"), ("pt1h", "PT1H")] {
            assert_eq!(bound("format = \"duration\"", json!(given)), Ok(json!(sent)));
        }
    }
}
