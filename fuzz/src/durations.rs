//! Durations and times: in a line, in a sentence, in a template and in the configuration.

use serde_json::{Value, json};
use usher_core::catalogue::Input;
use usher_core::catalogue::template::{Scope, Template};
use usher_core::common::time::{compact, parse_duration, read_time, rfc3339};
use usher_core::config::Config;

use crate::{CONFIG, NOW, no_answer_skips_the_verdict_or_the_budget};

const FILTERS: [&str; 5] = ["now | plus(it)", "it | minus(it)", "it | seconds", "it | unix", "it | ago"];

pub fn a_duration_keeps_its_length(text: &str) {
    let end = |text: &str| {
        let start = NOW.to_zoned_datetime(jiff::tz::TimeZone::UTC);
        parse_duration(text).map(|span| start.checked_add(span).ok())
    };
    if let Some(span) = parse_duration(text) {
        assert_eq!(end(&compact(span)), end(text));
    }
    let input = Input::from_iter([("name".into(), "a".into()), ("wait".into(), text.into())]);
    if let Ok(bind) = CONFIG.catalogue.named("thing make").unwrap().bind(input) {
        let bound = bind.input.get("wait").and_then(Value::as_str);
        assert!(
            bound.is_none_or(|bound| end(bound).is_some() && end(bound) == end(text.trim())),
            "{bound:?}"
        );
    }
    if let Some(time) = read_time(&text.into()) {
        assert!(read_time(&rfc3339(time).into()).is_some());
    }

    let scope = Scope::default().with("it", text).with_now(NOW);
    for filter in FILTERS {
        drop(Template(format!("{{{{ {filter} }}}}")).render(&scope));
    }
    if let Ok(config) = Config::load(&format!("[door]\nclick_ttl = {}", Value::from(text))) {
        assert!(NOW.checked_add(config.door.click_ttl).is_ok_and(|expiry| expiry > NOW));
    }
    // The model's values are looked for among the sentence's numbers and durations.
    let chosen = json!({"name": "a", "size": 90, "wait": "1h30m"});
    no_answer_skips_the_verdict_or_the_budget(&format!("a {}\nthing_make|{chosen}", text.replace('\n', " ")));
}
