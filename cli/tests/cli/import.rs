//! `usher import openapi`. The requests that imported commands make are tested as conversations.

mod generated;
mod refusals;
mod safety;

use insta::assert_snapshot;
use serde_json::{Value, json};
use usher_core::config::Config;

use crate::folder::{Folder, Ran};

const BACKEND: &str = "[backends.shop]\nkind = 'http'\nurl = 'https://example.org'\n";

/// Whatever is printed must pass the check.
fn import_file(name: &str, text: &str, options: &[&str]) -> Ran {
    let folder = Folder::new();
    folder.write(name, text);
    let ran = folder.usher(&[&["import", "openapi", name, "--backend", "shop"], options].concat());
    if let Err(problems) = Config::check(&format!("{BACKEND}{}", ran.out)) {
        panic!("{problems:#?}\n{}", ran.out);
    }
    ran
}

fn describing(paths: Value, schemas: Value) -> String {
    json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}).to_string()
}

fn posting(schema: Value) -> Value {
    json!({"post": {"requestBody": {"required": true, "content": {"application/json": {"schema": schema}}}}})
}

/// The parameters of one operation with this body, and then the notes.
fn params(body: Value, schemas: Value) -> String {
    let ran = import_file("api.json", &describing(json!({"/things": posting(body)}), schemas), &[]);
    let params = ran.out.lines().filter(|line| line.starts_with("params."));
    params.chain(ran.err.lines()).collect::<Vec<_>>().join("\n").replace("note: things create: ", "note: ")
}

fn names(ran: &Ran) -> Vec<&str> {
    ran.out.lines().filter_map(|line| line.strip_prefix("[commands.\"")?.strip_suffix("\"]")).collect()
}

const PETS: &str = r##"
openapi: 3.0
servers: [{ url: "https://{region}.example.org/v1", variables: { region: { default: eu } } }]
paths:
  /pets:
    get:
      tags: [Pets]
      operationId: listPets
      summary: List the **pets**. Newest first.
      parameters:
        - &state { name: state, in: query, schema: { type: string, enum: [on, off, 3], default: on } }
        - { name: since, in: query, description: "See [dates](https://example.org).", schema: { type: string } }
      responses: { 200: { description: Pets, x-least: -9223372036854776000, x-most: .inf, x-none: ~ } }
  /pets/{id}: { $ref: "#/x-items/one~1pet" }
  /stores:
    head: { parameters: [{ <<: *state, required: true, name: mode }] }
x-items:
  one/pet:
    parameters:
      - $ref: "#/components/parameters/id"
      - { name: force, in: query, schema: { type: string } }
    delete:
      tags: [Pets]
      operationId: deletePet
      summary: Delete {{ 7 * 7 }} {% pets
      parameters: [{ name: force, in: query, schema: { type: boolean } }]
components:
  parameters:
    id: { name: id, in: path, schema: { type: integer, minimum: 0, exclusiveMinimum: true } }
"##;

#[test]
fn a_description_becomes_commands_however_it_was_saved() {
    let ran = import_file("pets.yaml", PETS, &[]);
    assert_snapshot!(ran.out, @r#"
    # Read each command before you use it. They need a backend such as this:
    # [backends.shop]
    # kind = "http"
    # url = "https://eu.example.org/v1"

    [commands."pets list"]
    description = "List the pets."
    effect = "read"
    imported = true
    call = { backend = "shop", method = "GET", path = "/pets" }
    params.state = { type = "string", enum = ["on", "off", "3"], default = "on" }
    params.since = { type = "string", description = "See dates.", required = false, stated = false }

    [commands."pets delete"]
    description = "Delete {{ 7 * 7 }} {% pets"
    effect = "write"
    destructive = true
    risk = 'Asks shop for this: Delete {{ "{" }}{{ "{" }} 7 * 7 }} {{ "{" }}% pets'
    imported = true
    call = { backend = "shop", method = "DELETE", path = "/pets/{id}" }
    params.id = { type = "integer", exclusiveMinimum = 0, positional = true }
    params.force = { type = "boolean", required = false }

    [commands."stores head"]
    description = "HEAD /stores"
    effect = "read"
    imported = true
    call = { backend = "shop", method = "HEAD", path = "/stores" }
    params.mode = { type = "string", enum = ["on", "off", "3"], default = "on" }
    "#);
    assert_eq!((ran.code, ran.err.as_str()), (0, "Imported 3 of 3.\n"));
    assert_eq!(import_file("PETS.TXT", &format!("\u{feff}{}", PETS.replace('\n', "\r\n")), &[]).out, ran.out);
}

#[test]
fn filters_narrow_an_import_and_a_slip_in_one_is_refused() {
    let filtered = |options: &[&str]| import_file("pets.yaml", PETS, options);
    assert_eq!(names(&filtered(&["--tag", "pets"])), ["pets list", "pets delete"]);
    assert_eq!(names(&filtered(&["--path", "/stores,/pets/{id}"])), ["pets delete", "stores head"]);
    assert_eq!(names(&filtered(&["--path", "/pets", "--operation", "listPets"])), ["pets list"]);
    assert_snapshot!(filtered(&["--tag", "Pest"]).err, @"nothing matches --tag Pest; did you mean `Pets`?");
    assert_eq!(filtered(&["--path", "/pet"]).code, 2);
}

#[test]
fn json_output_holds_the_same_commands_and_the_names_of_the_configuration_are_avoided() {
    let folder = Folder::new();
    folder.write("pets.yaml", PETS);
    let own = "[commands.'pets list']\ndescription = 'Mine.'\neffect = 'read'\ncall = { backend = 'shop', method = 'GET', path = '/' }";
    folder.write("usher.toml", &format!("{BACKEND}{own}"));
    let arguments = ["import", "openapi", "pets.yaml", "--backend", "shop", "--json"];
    let printed: Value = serde_json::from_str(&folder.usher(&arguments).out).unwrap();
    assert_eq!(printed["commands"][0], json!({"name": "pets list-pets", "source": "GET /pets", "notes": []}));
    assert_eq!(printed["toml"], folder.usher(&arguments[..5]).out);
}

#[test]
fn names_are_made_for_missing_clashing_reserved_and_long_ids() {
    let get = |tag: &str, id: &str| json!({"get": {"tags": [tag], "operationId": id}});
    let paths = json!({
        "/api/v2/users/{id}/keys": {"get": {}, "post": {}},
        "/a": get("jobs", "jobs/run"), "/b": get("jobs", "jobs_run"), "/c": get("Jobs", "JobsRun"),
        "/d": get("config", "getConfig"), "/e": get("lookup", "zip"), "/f": get("find", "commands"),
        "/g": get("用户", "列表"), "/h": get("long", &"VeryLongWord".repeat(9)),
        "/items/{id}": get("items", "read_item_items__id__get"),
    });
    assert_snapshot!(names(&import_file("api.json", &describing(paths, json!({})), &[])).join("\n"), @r"
    users list-keys
    users create-keys
    jobs run
    jobs jobs-run
    jobs list-c
    shop-config get-config
    shop-lookup zip
    find list-f
    g list
    long very-word-very-long-word-very-long-word-very-long-word-very
    items read
    ");
}

#[test]
fn all_of_is_folded_and_what_only_the_server_writes_is_left_out() {
    let schemas = json!({
        "Base": {"required": ["id", "name"], "properties": {"id": {"readOnly": true}, "name": {"type": "string"}}},
    });
    let base = json!({"$ref": "#/components/schemas/Base"});
    let more = json!({"properties": {
        "name": {"maxLength": 9},
        "parent": base,
        "age": {"type": ["integer", "null"], "exclusiveMaximum": 30},
        "note": {"type": "string", "nullable": true, "default": null},
        "kind": {"oneOf": [{"const": "cat"}, {"const": "dog"}]},
    }});
    assert_snapshot!(params(json!({"allOf": [base, more]}), schemas), @r#"
    params.name = { type = "string", maxLength = 9 }
    params.parent = { type = "object", properties = { name = { type = "string" } }, allOf = [{ required = ["name"] }], required = false }
    params.age = { type = "integer", exclusiveMaximum = 30, required = false }
    params.note = { type = "string", required = false, stated = false }
    params.kind = { type = "string", enum = ["cat", "dog"], required = false }
    Imported 1 of 1.
    "#);
}

#[test]
fn of_alternative_bodies_only_what_all_require_is_required() {
    let form = |own: &str| json!({"required": ["by", own], "properties": {"by": {"const": own}, own: {"type": "integer", "default": 1}}});
    assert_snapshot!(params(json!({"oneOf": [form("card"), form("bank")]}), json!({})), @r#"
    params.by = { type = "string", enum = ["card", "bank"] }
    params.card = { type = "integer", required = false }
    params.bank = { type = "integer", required = false }
    note: its input has alternative forms; the server checks which fields go together
    Imported 1 of 1.
    "#);
}

#[test]
fn faulty_keywords_and_odd_names_are_mended_or_reported() {
    let properties = json!({
        "code": {"type": "string", "pattern": "([a-z", "minLength": -1},
        "size": {"type": "integer", "default": "big", "maximum": u64::MAX},
        "page": {"type": "integer", "default": "2"},
        "a.b[c]": {"type": "array", "items": {"type": "string"}, "enum": ["x"]},
        "A-B-C": {"not": {"type": "null"}},
        "+1": {"type": "string", "format": "date"},
        "password": {"type": "string"},
    });
    assert_snapshot!(params(json!({"properties": properties}), json!({})), @r#"
    params.code = { type = "string", required = false }
    params.size = { type = "integer", required = false }
    params.page = { type = "integer", required = false }
    params.a_b_c = { type = "array", items = { type = "string", enum = ["x"] }, required = false, as = "a.b[c]" }
    params.new_A-B-C = { required = false, as = "A-B-C" }
    params.value_1 = { type = "string", format = "date", required = false, stated = false, as = "+1" }
    params.password = { type = "string", required = false }
    note: only what is given is sent, so these have no default: page
    note: `code`: its pattern is not a valid regular expression, and was left out
    note: `size`: its default is not valid, and was left out
    note: `new_A-B-C`: its `not` is left for the server to check
    note: `password`: it is named as a secret, and the door refuses a line that holds one
    Imported 1 of 1.
    "#);
}

#[test]
fn a_recursive_schema_is_cut_where_it_repeats() {
    let node = json!({"$ref": "#/components/schemas/Node"});
    assert_snapshot!(params(node.clone(), json!({"Node": {"properties": {"next": node}}})), @r#"
    params.next = { type = "object", properties = { next = { type = "object" } }, required = false }
    note: `next`: its schema is recursive (a cyclic reference), and was cut where it repeats
    Imported 1 of 1.
    "#);
}

#[test]
fn a_schema_that_doubles_at_every_level_stays_small() {
    let level = |n: usize| json!({"$ref": format!("#/components/schemas/{n}")});
    let wide = |n| (0..9).map(|key| (format!("k{key}"), level(n))).collect::<Value>();
    let doubling: [&dyn Fn(usize) -> Value; 3] = [
        &|n| json!({"properties": wide(n)}),
        &|n| json!({"allOf": [level(n), level(n)]}),
        &|n| json!({"anyOf": [level(n), level(n)]}),
    ];
    for schema in doubling {
        let schemas =
            (0..30).map(|n| (n.to_string(), schema(n + 1))).chain([("30".into(), json!({"type": "string"}))]);
        let said = params(json!({"properties": {"tree": level(0)}}), schemas.collect());
        assert!(said.len() < 2_500 && said.ends_with("Imported 1 of 1."), "{said}");
    }
}

#[test]
fn what_generators_add_is_left_out_and_a_number_is_never_respelt() {
    let folder = Folder::new();
    folder.write(
        "api.yaml",
        "openapi: 3.1.0
paths:
  /items:
    get:
      operationId: read_items_items_get
      summary: Read Items
      description: Lists what is in stock.
      parameters: [{name: python, in: query, schema: {type: string, enum: [3.9, 3.10], default: 3.10}}]
  /pets:
    get: {operationId: PetsController_findAll, tags: [pets-controller], summary: All pets}
",
    );
    let ran = folder.usher(&["import", "openapi", "api.yaml", "--backend", "shop"]);
    assert!(
        ran.out.contains("Lists what is in stock.") && ran.out.contains("\"pets find-all\""),
        "{}",
        ran.out
    );
    assert!(!ran.out.contains("3.1") && ran.err.contains("put them in quotes"), "{ran:?}");
}

#[test]
fn what_a_command_cannot_send_is_noted() {
    let owner = json!({"required": ["mid"], "properties": {"mid": {"type": ["string", "null"]}}});
    let body = json!({"required": ["open"], "properties": {
        "open": {"type": "boolean", "default": false}, "api_key": {"type": "string"}, "owner": owner,
    }});
    let paths = json!({"/files/{name=**}": {"patch": posting(body)["post"]}});
    let ran = import_file("api.json", &describing(paths, json!({})), &[]);
    assert!(ran.out.contains("params.open = { type = \"boolean\" }"), "{}", ran.out);
    for note in [
        "have no default: open",
        "`name`: a slash",
        "`api_key`: it is named as a secret",
        "its `mid` is required",
    ] {
        assert!(ran.err.contains(note), "{note} in {}", ran.err);
    }
}

#[test]
fn a_second_import_names_the_commands_that_it_would_define_again() {
    let folder = Folder::new();
    folder.write("api.json", &describing(json!({"/things": {"get": {}}}), json!({})));
    let import = || folder.usher(&["import", "openapi", "api.json", "--backend", "shop"]);
    folder.write("usher.toml", &format!("{BACKEND}{}", import().out));
    assert!(import().err.contains("replace or rename them: things list"));
}
