//! What an import marks as sensitive or destructive.

use serde_json::{Value, json};
use usher_core::catalogue::Class;
use usher_core::config::Config;

use super::{BACKEND, describing, import_file, posting};

fn returning(schema: Value) -> Value {
    json!({"get": {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}})
}

#[test]
fn what_lists_secrets_is_sensitive_by_its_path_its_name_or_its_result() {
    let (text, tree) = (json!({"type": "string"}), json!({"$ref": "#/components/schemas/Tree"}));
    let listing =
        |fields: Value| returning(json!({"properties": {"data": {"items": {"properties": fields}}}}));
    let paths = json!({
        "/projects/{id}/secrets": {"get": {}},
        "/accounts/{id}:listKeys": {"post": {}},
        "/me": {"get": {"operationId": "showAccessToken"}},
        "/hooks": listing(json!({"url": text, "signingSecret": text})),
        "/vault": returning(json!({"items": {"$ref": "#/components/schemas/v1.Secret"}})),
        "/secretaries/{key}": listing(json!({"key": text, "secretName": text, "nextPageToken": text})),
        "/users": listing(json!({"password": {"type": "string", "writeOnly": true}, "secret": {"type": "boolean"}})),
        "/trees": returning(tree.clone()),
        "/broken": returning(json!({"$ref": "#/nowhere"})),
    });
    let schemas =
        json!({"v1.Secret": {"type": "object"}, "Tree": {"items": tree, "properties": {"left": tree}}});
    let ran = import_file("api.json", &describing(paths, schemas), &[]);
    insta::assert_snapshot!(ran.err, @r"
    note: projects list-secrets: it is `sensitive`, since `secrets` suggests secrets in its result
    note: accounts create: it is `sensitive`, since `:listKeys` suggests secrets in its result
    note: me show-access-token: it is `sensitive`, since `show-access-token` suggests secrets in its result
    note: hooks list: it is `sensitive`, since `signingSecret` suggests secrets in its result
    note: vault list: it is `sensitive`, since `Secret` suggests secrets in its result
    Imported 9 of 9.
    ");
    assert_eq!(ran.out.matches("\nsensitive = true\n").count(), 5);
}

#[test]
fn a_put_is_destructive_when_it_replaces_something() {
    let with_body = &posting(json!({"properties": {"size": {"type": "integer"}}}))["post"];
    let paths =
        json!({"/things/{id}": {"put": with_body, "patch": with_body}, "/things/{id}/star": {"put": {}}});
    let ran = import_file("api.json", &describing(paths, json!({})), &[]);
    let config = Config::load(&format!("{BACKEND}{}", ran.out)).unwrap();
    let classes: Vec<_> = config.catalogue.configured().map(|command| command.stakes.base_class()).collect();
    assert_eq!(classes, [Class::Destructive, Class::Write, Class::Write]);
    assert_eq!(ran.out.matches("whatever is left out may be lost").count(), 1);
}
