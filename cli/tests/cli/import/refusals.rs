//! What cannot be imported is named, with its cause.

use insta::assert_snapshot;
use serde_json::json;

use super::{describing, import_file, names, posting};
use crate::folder::Folder;

#[test]
fn an_operation_that_cannot_be_expressed_is_listed_and_the_others_import() {
    let to = |target: &str| json!({"$ref": target});
    let paths = json!({
        "/fine": {"get": {}, "trace": {}},
        "/cycle": posting(to("#/components/schemas/A")),
        "/remote": posting(to("https://example.org/schemas.json#/Pet")),
        "/split": to("paths/split.yaml"),
        "/lost": {"get": {"parameters": [to("#/components/parameters/gone")]}},
        "/upload": {"put": {"requestBody": {"content": {"multipart/form-data": {}, "image/png": {}}}}},
        "/cookie": {"get": {"parameters": [{"name": "visit", "in": "cookie", "required": true}]}},
        "/{open": {"get": {}},
    });
    let schemas = json!({"A": to("#/components/schemas/B"), "B": to("#/components/schemas/A")});
    let ran = import_file("api.json", &describing(paths, schemas), &[]);
    assert_eq!((ran.code, names(&ran)), (0, vec!["fine list"]));
    assert_snapshot!(ran.err, @r"
    skipped /split: `paths/split.yaml` is a remote reference, and import fetches nothing; bundle the description into one file
    skipped TRACE /fine: a command cannot use the method TRACE
    skipped POST /cycle: the reference `#/components/schemas/A` is cyclic: it leads only back to itself
    skipped POST /remote: `https://example.org/schemas.json#/Pet` is a remote reference, and import fetches nothing; bundle the description into one file
    skipped GET /lost: the reference `#/components/parameters/gone` leads nowhere
    skipped PUT /upload: its body is multipart/form-data or image/png, and a command sends only JSON, a form or text
    skipped GET /cookie: it requires `visit` in a cookie, which a command cannot send
    skipped GET /{open: this is not a path
    Imported 1 of 9.
    ");
}

#[test]
fn a_requester_is_given_no_say_over_credentials() {
    let parameters = json!([{"name": "Authorization", "in": "header"}, {"name": "key", "in": "query"}]);
    let description = json!({"openapi": "3.0.0", "paths": {"/a": {"get": {"parameters": parameters}}},
        "components": {"securitySchemes": {"any": {"type": "apiKey", "in": "query", "name": "key"}}}});
    let ran = import_file("api.json", &description.to_string(), &[]);
    assert!(
        !ran.out.contains("params.") && ran.err.contains("Authorization") && ran.err.contains("`key`"),
        "{ran:?}"
    );
}

#[test]
fn a_file_that_is_no_usable_description_is_refused_with_the_cause() {
    let indented: String = (0..200).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    let aliases: String =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    for (name, text, cause) in [
        ("api.json", r#"{"swagger": "1.2"}"#.to_owned(), "is Swagger 1.2"),
        ("api.yaml", "swagger: 2.0".into(), "has no paths"),
        ("api.yaml", "openapi: 4.0.0".into(), "is OpenAPI 4.0.0"),
        ("api.yaml", "openapi: 3.1.0".into(), "has no paths"),
        ("api.json", String::new(), "no `openapi` key"),
        ("api.json", "{\n\"openapi\": }".into(), "not valid JSON: expected value at line 2"),
        ("api.yaml", "a: [\nb: }".into(), "cannot be read as YAML"),
        ("api.json", "[".repeat(100_000), "depth limit is 127"),
        ("api.yaml", indented, "depth limit is 127"),
        ("api.yaml", format!("a: {}", "[".repeat(100_000)), "depth limit is 127"),
        ("api.yaml", format!("a0: &a0 x\n{aliases}"), "alias"),
        ("api.json", describing(json!({"/a": {"$ref": "#/paths/~1a"}}), json!({})), "cyclic"),
    ] {
        let ran = import_file(name, &text, &[]);
        assert!(ran.code == 2 && ran.out.is_empty() && ran.err.contains(cause), "{cause}: {ran:?}");
    }
}

#[test]
fn a_file_past_the_size_limit_is_not_read() {
    let folder = Folder::new();
    std::fs::File::create(folder.0.path().join("huge.json")).unwrap().set_len(65 << 20).unwrap();
    let ran = folder.usher(&["import", "openapi", "huge.json", "--backend", "shop"]);
    assert_snapshot!(ran.err, @"huge.json is too large: the size limit is 64 MiB");
}
