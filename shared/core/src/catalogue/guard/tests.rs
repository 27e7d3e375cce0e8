use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::catalogue::{Class, Input, Task};
use crate::config::Config;
use crate::fixtures::{FILE, seeded};

/// `note write`, destructive and in need of approval when `v` is `guarded`.
fn guarding(guarded: &str, schema: &str) -> Config {
    let guards = format!(
        "destructive = {{ v = {guarded} }}\napproval = {{ when = {{ v = {guarded} }}, by = [\"all\"] }}"
    );
    let file = FILE.replace("destructive = false", &guards);
    Config::load(&format!("{file}params.v = {{ {schema} required = false }}")).unwrap()
}

/// Nothing when the command refuses the value outright.
fn is_guarded(config: &Config, value: &Value) -> Option<bool> {
    let input = Input::from_iter([("title".into(), "a".into()), ("v".into(), value.clone())]);
    let bind = config.catalogue.named("note write").unwrap().bind(input).ok()?;
    let task = Task::of_bind(&config.catalogue, &bind).unwrap();
    assert_eq!(task.class() == Class::Destructive, task.approval().is_some());
    Some(task.approval().is_some())
}

#[test]
fn only_what_is_plainly_something_else_goes_unguarded() {
    for (guarded, schema, in_doubt, clear) in [
        (
            "'production'",
            "",
            json!([null, "", " ", [], [""], ["dev", []], {}, {"$ne": "dev"}, false, 0, "null", "dev,", "dev,production",
                "production/", "pr\u{43e}duction", "\u{ff50}roduction", "pr%6Fduction", "pro duction", "prod*",
                "pr.duction", "dev/..", "${ENV}", "pr\\u006fduction", "dev\nx"]),
            json!(["staging", "dev-2", "eu/staging", "dev,test", ["dev", "test"], "Product", 7]),
        ),
        (
            "'production'",
            "enum = ['production', 'pre-production', 'prøve', '', '*', 'dev,production'],",
            json!(["PRODUCTION", "", "*", "dev,production"]),
            json!(["pre-production", "prøve"]),
        ),
        (
            "'0'",
            "type = 'string',",
            json!(["00", "0.0", "-0", "+0", "0x0", "0e5", " 0", "0abc", "abc"]),
            json!(["10", "3"]),
        ),
        ("0", "type = 'number',", json!([0, 0.4, -0.0, 1e-30, 4_294_967_296_u64]), json!([1, 10, 100, 2.5])),
        ("8", "", json!(["8", "010", "0x8", "8e0", true, [3, 8]]), json!([18, "80", "many"])),
        ("true", "", json!([true, "false", "", "0", 1, [], [true]]), json!([false, null])),
        ("false", "type = 'boolean',", json!([false, null]), json!([true])),
        ("'true'", "type = 'string',", json!(["1", "yes", "T"]), json!(["false"])),
        ("'1h'", "format = 'duration',", json!(["60m", "PT1H", "3600s"]), json!(["11h", "5m"])),
        ("'*'", "type = 'string',", json!(["*", "%2A", "a*"]), json!(["home"])),
        ("'zürich'", "type = 'string',", json!(["ZÜRICH", "zurich"]), json!(["oslo"])),
        (
            "{ env = 'production' }",
            "",
            json!([{"env": "production", "x": 1}, {}, {"x": 1}, {"env": null, "x": 1}, {"env": ["production"]},
                {"env": "dev", "Env": "production"}, {"Env": "dev"}, [{"env": "dev"}, {}], "{\"env\": \"dev\"}"]),
            json!([{"env": "dev"}, {"env": "dev", "from": "production"}, [{"env": "dev"}]]),
        ),
        (
            "{ to = { env = ['live', 'production'] }, force = true }",
            "",
            json!([{"to": {"env": "Live"}, "force": true}, {"force": "no"}, {"to": {"x": 1}, "FORCE": true}]),
            json!([{"to": {"env": "live"}}, {"to": {"env": "dev"}, "force": true}]),
        ),
    ] {
        let config = guarding(guarded, schema);
        for (values, expected) in [(in_doubt, true), (clear, false)] {
            for value in values.as_array().unwrap() {
                assert_eq!(is_guarded(&config, value), Some(expected), "{value} against {guarded}");
            }
        }
    }
}

/// The steps by which real backends get from text to a name. Each gives every name that it might.
const STEPS: [fn(&str) -> Vec<String>; 8] = [
    |text| vec![percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()],
    |text| vec![text.replace("&#111;", "o").replace("\\u006f", "o")],
    |text| vec![text.to_lowercase().replace(['\u{43e}', '\u{ff4f}', 'ó'], "o")],
    |text| vec![text.trim_matches(['"', '\'', '/', '.', ' ', '\t', '\n']).to_owned()],
    |text| vec![text.replace([' ', '-', '_'], "")],
    |text| text.split([',', ';', '|', '\n']).map(str::to_owned).collect(),
    |text| vec![text.rsplit("/../").next().unwrap().split(['?', '#']).next().unwrap().to_owned()],
    |text| match text.split_once('*') {
        Some((start, end)) if "prod".starts_with(start) && "prod".ends_with(end) => vec!["prod".into()],
        _ => vec![text.into()],
    },
];

/// Whether a backend that takes these steps acts on `prod`, which is also its default.
fn backend_means_prod(value: &Value, steps: &[usize]) -> bool {
    match value {
        Value::String(text) => {
            let step =
                |names: Vec<String>, at: &usize| names.iter().flat_map(|name| STEPS[*at](name)).collect();
            steps
                .iter()
                .fold(vec![text.clone()], step)
                .iter()
                .any(|name| ["prod", "", "null"].contains(&name.as_str()))
        }
        Value::Array(items) => items.is_empty() || items.iter().any(|item| backend_means_prod(item, steps)),
        Value::Object(fields) => fields.is_empty(),
        Value::Null => true,
        falsy => *falsy == false || *falsy == 0,
    }
}

fn disguised() -> impl Strategy<Value = Value> {
    let around = r#"(dev|null|/\.\./|%20|[ \t\n,;|/.?#*+"'])?"#;
    let word = r"[pP]?[ _-]?r(o|O|%6f|%256F|&#111;|\\u006f|\u{43e}|\u{ff4f}|ó|\*)d|dev|";
    let text = [around, around, word, around, around].prop_map(|parts| Value::from(parts.concat()));
    let other = select(vec![json!(null), json!(false), json!(0), json!({}), json!("dev")]);
    prop_oneof![4 => text, 1 => other]
        .prop_recursive(2, 4, 3, |item| prop::collection::vec(item, 0..3).prop_map(Value::from))
}

thread_local! {
    static CONFIGS: [Config; 3] = [guarding("'prod'", ""), guarding("{ env = 'prod' }", ""), guarding("[0, 8]", "")];
}

proptest! {
    #![proptest_config(seeded(1_500))]

    #[test]
    fn nothing_that_a_backend_takes_for_the_guarded_value_or_for_none_escapes(
        value in disguised(),
        steps in prop::collection::vec(0..STEPS.len(), 0..12),
        key in select(vec!["env", "ENV", "e_nv"]),
    ) {
        if backend_means_prod(&value, &steps) {
            // Of two fields that a parser takes for one, the last wins.
            let mut object = json!({"x": 1, "env": "dev"});
            object[key] = value.clone();
            let verdicts = CONFIGS.with(|[plain, nested, _]| [is_guarded(plain, &value), is_guarded(nested, &object)]);
            prop_assert!(!verdicts.contains(&Some(false)), "{verdicts:?}");
        }
    }

    #[test]
    fn no_spelling_of_a_guarded_number_escapes(text in r" ?[+-]?(0x|0b|0)?[018]{0,4}(\.[05]?)?(e-?[01])?[a ]?") {
        let digits = text.trim().trim_start_matches('+');
        let leading: String = digits.chars().take_while(|c| c.is_ascii_digit() || *c == '-').collect();
        let in_radix = |prefix, radix| i64::from_str_radix(digits.strip_prefix(prefix)?, radix).ok();
        let readings = [
            Some(leading.parse().unwrap_or(0)),
            digits.parse::<f64>().ok().map(|float| float.round() as i64),
            in_radix("0x", 16),
            in_radix("0b", 2),
            in_radix("0", 8),
        ];
        if readings.contains(&Some(0)) || readings.contains(&Some(8)) {
            prop_assert_eq!(CONFIGS.with(|[.., numbers]| is_guarded(numbers, &json!(text))), Some(true));
        }
    }
}
