//! An imported command makes the request that its description asks for.

use usher_core::common::ids::BackendName;
use usher_core::request::Entrance;
use usher_import::{Listing, openapi};
use usher_tests::*;

const DESCRIPTION: &str = r#"
openapi: 3.0.3
paths:
  /boxes/{box.id}:
    parameters: [{ name: box.id, in: path }, { name: X-Trace, in: header, schema: { type: string } }]
    get:
      operationId: find
      parameters:
        - { name: tag, in: query, schema: { type: array, items: { type: string } } }
        - { name: in, in: query, explode: false, schema: { type: array, items: { type: integer } } }
        - { name: input, in: query, style: pipeDelimited, schema: { type: array, items: { type: string } } }
        - { name: "$top", in: query, schema: { type: integer } }
        - { name: size, in: query, style: deepObject, schema: { type: object } }
        - { name: paging, in: query, schema: { properties: { page: { type: integer } } } }
        - { name: where, in: query, content: { application/json: { schema: { type: object } } } }
    patch:
      operationId: change
      parameters: [{ name: name, in: query, schema: { type: string } }]
      requestBody:
        content:
          application/merge-patch+json:
            schema: { properties: { name: { type: string }, private: { type: boolean, default: false } } }
    delete:
      operationId: empty
      requestBody: { content: { application/json: { schema: { properties: { why: { type: string } } } } } }
    put:
      operationId: fill
      requestBody: { content: { application/json: { schema: { type: array, items: { type: string } } } } }
    post:
      operationId: order
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { to: { type: string }, lines: { type: array, items: { type: object } } } }
  /{name}:
    get:
      tags: [shelves]
      operationId: book
      parameters:
        - { name: name, in: path, schema: { type: string, pattern: "shelves/[^/]+/books/[^/]+" } }
        - { name: X-Api-Key, in: header, required: true, schema: { type: string } }
        - { name: page, in: query, schema: { default: 1, allOf: [{ type: object, properties: {} }] } }
        - { name: f, in: query, explode: false, schema: { anyOf: [{ type: string }, { type: array }] } }
  /{parent=shelves/*}/{shelves}:move:
    post:
      tags: [shelves]
      operationId: move
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { ids: { type: array, items: { type: integer } } } }
            encoding: { ids: { explode: false } }
  /labels:
    post: { operationId: print, requestBody: { content: { text/plain: {} } } }
"#;

const SWAGGER: &str = r##"
swagger: "2.0"
host: boxes.example.org
basePath: /v1/
consumes: [application/json]
securityDefinitions: { key: { type: apiKey, in: query, name: sig } }
parameters:
  patch: { name: body, in: body, required: true, schema: { type: object } }
definitions:
  Scale: { required: [kind], properties: { kind: { type: string, default: Scale }, spec: { type: object, default: {} } } }
paths:
  /boxes/{id}:
    parameters: [{ name: id, in: path, required: true, type: integer }]
    get:
      operationId: find
      parameters:
        - { name: sig, in: query, required: true, type: string }
        - { name: page, in: query, type: integer, default: "2" }
        - { name: a, in: query, type: array, items: { type: integer } }
        - { name: b, in: query, type: array, items: { type: string }, collectionFormat: multi }
        - { name: c, in: query, type: array, items: { type: string }, collectionFormat: tsv }
    put:
      operationId: replace
      parameters: [{ name: scale, in: body, schema: { $ref: "#/definitions/Scale" } }]
    patch:
      operationId: change
      consumes: [application/json-patch+json, application/merge-patch+json, application/strategic-merge-patch+json]
      parameters: [$ref: "#/parameters/patch"]
    post:
      operationId: label
      consumes: [multipart/form-data, application/x-www-form-urlencoded]
      parameters:
        - { name: to, in: formData, required: true, type: string }
        - { name: copies, in: formData, type: integer, default: 1 }
        - { name: picture, in: formData, type: file }
  /boxes/merged:
    patch:
      operationId: merge
      consumes: [application/apply-patch+yaml, application/json-patch+json, application/merge-patch+json]
      parameters: [$ref: "#/parameters/patch"]
  /boxes/steps:
    patch: { operationId: step, consumes: [application/json-patch+json], parameters: [$ref: "#/parameters/patch"] }
  /boxes/listed:
    patch:
      operationId: edit
      consumes: [application/json, application/json-patch+json]
      parameters: [{ name: steps, in: body, schema: { type: array, items: { type: object } } }]
  /boxes/upload:
    post: { consumes: [multipart/form-data], parameters: [{ name: picture, in: formData, type: file }] }
"##;

fn import(description: &str) -> Listing {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, description).unwrap();
    let options =
        openapi::Options { file: file.path().into(), backend: BackendName::new("ops"), ..Default::default() };
    openapi::import(&options, None).unwrap()
}

/// The request that a line makes, and its content type.
async fn sent(team: &mut Team, line: &str) -> (String, String) {
    let answer = team.typed(Entrance::Line, line).await;
    let call = team.backend.take().pop().unwrap_or_else(|| panic!("{line}: {}", answer.text));
    (call.to_string(), call.header("content-type").to_owned())
}

#[tokio::test]
async fn swagger_2_makes_the_same_requests_and_a_patch_gets_the_type_that_fits_its_body() {
    let listing = import(SWAGGER);
    assert!(listing.toml.contains(r#"# url = "https://boxes.example.org/v1""#), "{}", listing.toml);
    assert_eq!(listing.skipped.iter().map(|one| &one.source).collect::<Vec<_>>(), ["POST /boxes/upload"]);
    let mut team = Setup::default().adding(&listing.toml).start().await;
    for (line, request, content_type) in [
        ("find 1 --a 1 --a 2 --b x --b y --c x --c y", "GET /boxes/1?a=1%2C2&c=x%09y&page=2&b=x&b=y", ""),
        ("replace 1 --kind Scale", r#"PUT /boxes/1 {"kind":"Scale"}"#, "json"),
        ("label 1 --to Oslo", "POST /boxes/1 to=Oslo", "x-www-form-urlencoded"),
        (r#"change 1 --body '{"a":1}'"#, r#"PATCH /boxes/1 {"a":1}"#, "strategic-merge-patch+json"),
        (r#"merge --body '{"a":1}'"#, r#"PATCH /boxes/merged {"a":1}"#, "merge-patch+json"),
        (
            r#"step --body '[{"op":"remove","path":"/a"}]'"#,
            r#"PATCH /boxes/steps [{"op":"remove","path":"/a"}]"#,
            "json-patch+json",
        ),
        (r#"edit --body '[{"op":"remove"}]'"#, r#"PATCH /boxes/listed [{"op":"remove"}]"#, "json-patch+json"),
    ] {
        let (made, its_type) = sent(&mut team, &format!("boxes {line}")).await;
        assert_eq!((made.as_str(), its_type.trim_start_matches("application/")), (request, content_type));
    }
}

#[tokio::test]
async fn each_value_goes_where_and_how_the_description_says() {
    let mut team = Setup::default().adding(&import(DESCRIPTION).toml).start().await;
    let (json, form) = ("application/json", "application/x-www-form-urlencoded");
    for (line, request, content_type) in [
        ("boxes find a/b", "GET /boxes/a%2Fb", ""),
        ("boxes find 1 --tag a --tag b --top 3 --page 2", "GET /boxes/1?tag=a&tag=b&%24top=3&page=2", ""),
        (
            "boxes find 1 --in 4 --in 5 --input-2 a --input-2 '{{b}}'",
            "GET /boxes/1?in=4%2C5&input=a%7C%7B%7Bb%7D%7D",
            "",
        ),
        (r#"boxes find 1 --size '{"w":2}' --where '{}'"#, "GET /boxes/1?where=%7B%7D&size%5Bw%5D=2", ""),
        (
            "boxes change 1 --name a --new-name b",
            r#"PATCH /boxes/1?name=a {"name":"b"}"#,
            "application/merge-patch+json",
        ),
        ("boxes empty 1 --why old", r#"DELETE /boxes/1 {"why":"old"}"#, json),
        ("boxes fill 1 --body a --body b", r#"PUT /boxes/1 ["a","b"]"#, json),
        (
            r#"boxes order 1 --to 'a&b=c' --lines '[{"n":1},{"n":2}]'"#,
            "POST /boxes/1 to=a%26b%3Dc&lines%5B0%5D%5Bn%5D=1&lines%5B1%5D%5Bn%5D=2",
            form,
        ),
        ("shelves book 1 a/b --f x,y", "GET /shelves/1/books/a%2Fb?page=1&f=x%2Cy", ""),
        ("shelves move 1 2 --ids 3,4", "POST /shelves/1/2:move ids=3%2C4", form),
        (r#"labels print --body 'this "side" up'"#, r#"POST /labels this "side" up"#, "text/plain"),
    ] {
        assert_eq!(sent(&mut team, line).await, (request.to_owned(), content_type.to_owned()));
    }
    team.typed(Entrance::Line, "boxes find 1 --x-trace t1").await;
    assert_eq!(team.backend.take()[0].header("x-trace"), "t1");
}
