//! However wrong its schemas and names are, an operation imports, and passes the check.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config as Runner, RngSeed};
use serde_json::{Value, json};
use usher_core::common::ids::BackendName;
use usher_core::config::{Config, SCHEMA_KEYWORDS};
use usher_import::openapi;

use super::{BACKEND, describing};

fn word() -> impl Strategy<Value = String> {
    let known = [
        "string", "array", "object", "integer", "null", "input", "result", "help", "body", "{{ x", "", "a-b",
        "a_b",
    ];
    prop_oneof![select(known.to_vec()).prop_map(str::to_owned), "[ -~é\n\u{202e}]{0,8}", "[a-zA-Z]{70}"]
}

fn schema() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        word().prop_map(Value::from),
        select(vec![json!(null), json!(true), json!(-1), json!(2), json!(0.5), json!(u64::MAX)]),
        Just(json!({"$ref": "#/components/schemas/Shared"})),
    ];
    leaf.prop_recursive(4, 40, 5, |inner| {
        let keyword = prop_oneof![
            select(SCHEMA_KEYWORDS),
            select(vec!["type", "properties", "items", "default", "enum", "readOnly"])
        ];
        prop_oneof![
            3 => prop::collection::vec((keyword, inner.clone()), 0..5).prop_map(Value::from_iter),
            1 => prop::collection::vec((word(), inner.clone()), 0..3).prop_map(Value::from_iter),
            1 => prop::collection::vec(inner, 0..3).prop_map(Value::from),
        ]
    })
}

proptest! {
    #![proptest_config(Runner { cases: 200, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Runner::default() })]

    #[test]
    fn every_operation_imports(
        (tag, id, summary) in (word(), word(), word()),
        query in prop::collection::vec((word(), schema(), any::<bool>()), 0..4),
        body in prop::collection::vec((word(), schema()), 0..4),
        shared in schema(),
    ) {
        let parameters = query.into_iter().map(|(name, schema, explode)| json!({"name": name, "in": "query", "schema": schema, "explode": explode}));
        let content = json!({"application/json": {"schema": {"properties": Value::from_iter(body)}}});
        let operation = json!({"tags": [tag], "operationId": id, "summary": summary, "parameters": Value::from_iter(parameters), "requestBody": {"content": content}});
        let paths = json!({"/a/{id}": {"post": operation, "delete": operation}});
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, describing(paths, json!({"Shared": {"allOf": [shared]}}))).unwrap();

        let args = openapi::Options { file: file.path().into(), backend: BackendName::new("shop"), ..Default::default() };
        let listing = openapi::import(&args, None).unwrap();
        let (config, _) = Config::check(&format!("{BACKEND}{}", listing.toml)).unwrap();
        prop_assert_eq!(config.catalogue.configured().count(), 2, "{:?}", listing.skipped);
    }
}
