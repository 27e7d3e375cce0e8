use serde_json::json;

use super::*;
use crate::config::Config;
use crate::fixtures::FILE;

fn scope(input: Value) -> Scope {
    Scope::of(input.as_object().unwrap()).with_now("2027-01-31T12:00:00.75Z".parse().unwrap())
}

fn evaluate(source: &str) -> Result<Option<Value>, String> {
    Expression(source.into()).evaluate(&scope(json!({ "last": "2h" }))).map_err(|error| error.to_string())
}

#[test]
fn an_expression_keeps_its_type_and_its_absence() {
    let scope = Scope::default().with("result", json!({ "items": [{ "name": "a" }, { "name": "b" }] }));
    let expression = |source: &str| Expression(source.into());
    let names = expression("result.items | map(attribute='name')").evaluate(&scope).unwrap();
    assert_eq!(names, Some(json!(["a", "b"])));
    assert_eq!(expression("result.status.ready").evaluate(&scope).unwrap(), None);
    assert!(expression("result.items | length > 1").holds(&scope).unwrap());
    assert!(!expression("result.id").holds(&scope).unwrap());
    assert!(expression("result.items + 1").holds(&scope).is_err());
}

#[test]
fn the_filters_work_with_times_durations_and_addresses() {
    for (source, expected) in [
        ("now", json!("2027-01-31T12:00:00Z")),
        ("now | minus(last)", json!("2027-01-31T10:00:00Z")),
        ("now | plus('1d')", json!("2027-02-01T12:00:00Z")),
        ("now | plus('PT90M')", json!("2027-01-31T13:30:00Z")),
        ("now | plus('P1M')", json!("2027-02-28T12:00:00Z")),
        ("now | plus(30)", json!("2027-01-31T12:00:30Z")),
        ("'2027-01-01T09:00:00+01:00' | plus('1h')", json!("2027-01-01T09:00:00Z")),
        ("(last | seconds) // 200 + 1", json!(37)),
        ("'1w' | seconds", json!(604_800)),
        ("'1970-01-02' | unix", json!(86_400)),
        ("1801396800123 | unix", json!(1_801_396_800)),
        ("now | minus('119s') | ago", json!("119s ago")),
        ("now | minus('3h59m') | unix | ago", json!("3h ago")),
        ("now | plus('20d') | ago", json!("in 20d")),
        ("'a b/é&' | urlencode", json!("a%20b%2F%C3%A9%26")),
        ("{'q': 'a&b', 'n': 2} | urlencode", json!("q=a%26b&n=2")),
        ("'usher:é' | b64encode", json!("dXNoZXI6w6k=")),
    ] {
        assert_eq!(evaluate(source), Ok(Some(expected)), "{source}");
    }
    for source in ["now | plus(absent)", "absent | ago", "absent | seconds", "absent | urlencode"] {
        assert_eq!(evaluate(source), Ok(None), "{source}");
    }
    for (source, expected) in [
        ("now | plus('soon')", "\"soon\" is not a duration"),
        ("'2027-01-01T09:00:00' | unix", "is not a time"),
        ("'P1M' | seconds", "no fixed number of seconds"),
        ("now | plus('9000y')", "past the last year"),
    ] {
        assert!(evaluate(source).unwrap_err().contains(expected), "{source}");
    }
}

#[test]
fn a_parameter_keeps_its_name_even_when_it_is_left_out() {
    let template = Template("{{ now }}|{{ row }}|{{ '2027-01-31T09:00:00Z' | ago }}".into());
    let given = scope(json!({ "now": true, "row": 3 })).with("row", "the door's");
    assert_eq!(template.render(&given).unwrap(), "true|3|3h ago");

    let config = Config::load(&FILE.replace("params.pinned", "params.row")).unwrap();
    let params = &config.catalogue.named("note write").unwrap().params;
    let left_out = Scope::of_params(params, &Default::default()).with("row", "the door's");
    assert_eq!(Template("{{ row }}".into()).evaluate(&left_out).unwrap(), None);
}

#[test]
fn whatever_builds_too_much_meets_the_stated_limit() {
    for source in [
        "{{ 'x' * 90000000 }}",
        "{{ 'x' * 5000000 }}",
        "{% for i in range(90000) %}{{ 'x' * 1000 }}{% endfor %}",
        "{{ range(90000) | join('x' * 1000) }}",
        "{% set n = namespace(s='x') %}{% for i in range(40) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% set n = namespace(s=[1]) %}{% for i in range(40) %}{% set n.s = [n.s, n.s] %}{% endfor %}{{ n.s }}",
        "{{ ['x' * 1000] * 90000 }}",
        "a {{ ['x' * 1000] * 90000 }}",
        "{{ (['x' * 1000] * 90000) | b64encode }}",
        "{{ ('x' * 10000) | replace('x', 'y' * 9000) }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    ] {
        let template = Template(source.into());
        let errors = [template.render(&Scope::default()).err(), template.evaluate(&Scope::default()).err()];
        for error in errors {
            let error = error.unwrap_or_else(|| panic!("{source} was built")).to_string();
            assert!(error.contains("limit of 4 MiB"), "{source}: {error}");
        }
    }
}

#[test]
fn a_loop_over_the_largest_result_is_within_the_limit() {
    let result = vec![json!({ "name": "n".repeat(50), "state": "s".repeat(28) }); 20_000];
    let template =
        Template("{% for one in result %}{{ one.name | upper }}: {{ one.state }}\n{% endfor %}".into());
    assert_eq!(template.render(&Scope::default().with("result", result)).unwrap().lines().count(), 20_000);
}

#[test]
fn unknown_filters_tests_and_methods_are_found_without_running() {
    let unknown = |source: &str| Template(source.into()).unknown();
    let filter = |name: &str| vec![Unknown::Filter(name.into())];
    let test = |name: &str| vec![Unknown::Test(name.into())];
    assert_eq!(unknown("{% if false %}{{ a | trim | uper }}{% endif %}"), filter("uper"));
    assert_eq!(unknown("{% filter shout %}a{% endfilter %}"), filter("shout"));
    assert_eq!(unknown("{{ a | map('uper') }}"), filter("uper"));
    assert_eq!(unknown("{{ a is not defind }}"), test("defind"));
    assert_eq!(unknown("{{ a | selectattr('b', 'equals', 1) }}"), test("equals"));
    assert_eq!(unknown("{{ a.upper() }}"), [Unknown::Method("upper".into())]);
    assert_eq!(
        unknown("a | b is c {{ 'd | e' }} {{ f.is and g }} {{ h | map(attribute='i') }} {{ loop.cycle(1) }}"),
        []
    );
    assert_eq!(Expression("a | lenght > 0".into()).unknown(), filter("lenght"));
    for name in unknown::FILTERS {
        assert_eq!(unknown(&format!("{{{{ a | {name} }}}}")), []);
    }
    for name in unknown::TESTS {
        assert_eq!(unknown(&format!("{{{{ a is {name} }}}}")), []);
    }
}

#[test]
fn a_duration_that_is_written_out_is_checked_without_running() {
    let unknown = |by: &str| Template(format!("{{{{ now | minus({by}) }}}}")).unknown();
    assert_eq!(unknown("'2 hrss'"), [Unknown::Duration("2 hrss".into())]);
    assert!(["'2h'", "last", "'2' ~ unit"].into_iter().all(|by| unknown(by).is_empty()));
}
