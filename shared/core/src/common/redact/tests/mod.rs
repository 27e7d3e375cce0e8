mod forms;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use self::forms::Form;
use super::*;

const SECRETS: &str = include_str!("secrets.txt");
const LOOK_ALIKES: &str = include_str!("look-alikes.txt");

/// The forms of a table that go wrong, each filled in ten ways.
fn failing(table: &str, fails: fn(&Form) -> bool) -> Vec<String> {
    let mut failed = std::collections::BTreeMap::new();
    for (line, form) in (0..10).flat_map(|seed| Form::all(table, seed).into_iter().enumerate()) {
        if fails(&form) {
            failed.insert(line, format!("{:?} became {:?}", form.text, redact(&form.text)));
        }
    }
    failed.into_values().collect()
}

#[test]
fn no_form_of_secret_is_shown() {
    assert!(Form::all(SECRETS, 0).len() >= 100);
    assert_eq!(failing(SECRETS, |form| form.values.is_empty() || form.leaks()).join("\n"), "");
}

#[test]
fn no_look_alike_is_taken_from_a_result_or_refused_as_input() {
    assert!(Form::all(LOOK_ALIKES, 0).len() >= 100);
    let is_taken = |form: &Form| form.is_altered() || holds_secret(&json!({"text": form.text}));
    assert_eq!(failing(LOOK_ALIKES, is_taken).join("\n"), "");
}

/// The figures of `docs/secrets.md`.
#[test]
fn forms_that_no_rule_was_written_for_fare_no_worse_than_reported() {
    let missed = failing(include_str!("unseen-secrets.txt"), Form::leaks);
    let taken = failing(include_str!("unseen-look-alikes.txt"), Form::is_altered);
    assert!(missed.len() <= 5 && taken.len() <= 1, "missed {missed:#?}, and took {taken:#?}");
}

#[test]
fn line_ends_make_no_difference() {
    let leaks =
        |form: &Form| Form { text: form.text.replace('\n', "\r\n"), values: form.values.clone() }.leaks();
    assert_eq!(failing(SECRETS, leaks).join("\n"), "");
}

#[test]
fn a_second_redaction_changes_nothing() {
    let changes = |form: &Form| form.outcomes().iter().any(|(_, clean)| redact(clean) != *clean);
    assert_eq!(failing(SECRETS, changes).join("\n"), "");
}

#[test]
fn what_surrounds_a_secret_stays() {
    for (text, clean) in [
        ("DB_PASSWORD=hunter22 ok", "DB_PASSWORD=‹redacted› ok"),
        (r#"got {"api_key": "abcdef123"}"#, r#"got {"api_key": "‹redacted›"}"#),
        ("Uid=app;Pwd=hunter22;Port=1", "Uid=app;Pwd=‹redacted›;Port=1"),
        ("/x?token=9f8e7d6c&page=2", "/x?token=‹redacted›&page=2"),
        ("app:pa55@tcp(db:3306)/x", "app:‹redacted›@tcp(db:3306)/x"),
        ("Authorization: Token 9f8e7d6c5b4a", "Authorization: Token ‹redacted›"),
        (
            "kind: Secret\ndata:\n  a: MQ==\ntype: Opaque",
            "kind: Secret\ndata:\n  a: ‹redacted›\ntype: Opaque",
        ),
    ] {
        assert_eq!(redact(text), clean);
    }
}

#[test]
fn a_column_is_known_by_its_heading() {
    // The secrets stand between the marks.
    for table in [
        "user,password,role\nana,«hunter22»,admin\nben,«two words»,dev\ncy,,dev",
        "\u{feff}Password;User\r\n«hunter22»;ana\r\n\r\n«letmein»;ben\r\n",
        "id\tapi_key\n1\t«9f8e7d6c5b4a»\n2\tnot_set",
        "Access key ID,Secret access key\nfirst,«9f8e/7d6c5b4a+Qz»",
        "\"note\",\"password\"\n\"a, \"\"b\"\"\nc\",\"«hun,ter\"\"22»\"\nd,«hunter23»",
        "Export of users\nname,token,note\nana,«9f8e7d6c5b4a39»\nben,«1a2b3c4d5e6f70»,one, two",
        "name,value\nDB_PASSWORD,«hunter22»\nDB_HOST,db-main-2",
        "a,b\n1,2\n\nuser,passwd\nana,«hunter22»",
        " user | password \n------+----------\n ana  | «hunter22»\n(1 row)",
        "+---+\n| user | password |\n+---+\n| ana | «hunter22» |\n+---+",
        "TOKEN                     TTL\n«9f8e7d.6c5b4a3928170a1b»   23h",
        "user,password,quota %,2026\nana,«hunter22»,80,1",
        "Exported at noon, by hand\nuser,password\nana,«hunter22»",
        "NAME  NOTE  TOKEN\nci          «9f8e7d6c5b4a3928170a1b»",
        "user,method,result\nana,password,accepted\nben,publickey,accepted",
        "user,password_enabled,password_last_used,next_token\nana,true,2027-01-02,9f8e7d6c5b4a3928",
        "NAME      SECRETS   AGE\ndefault   1         4d",
        "pod,secret,key\napi,db-credentials,tls.crt",
    ] {
        let clean: String = table
            .split(['«', '»'])
            .enumerate()
            .map(|(at, part)| if at % 2 == 0 { part } else { MARK })
            .collect();
        assert_eq!(redact(&table.replace(['«', '»'], "")), clean);
        assert_eq!(redact(&clean), clean);
    }
}

#[test]
fn a_parameter_may_name_a_secret_but_not_hold_one() {
    assert!(!holds_secret(&json!({"secret": "db-main-2"})));
    assert!(!holds_secret(&json!({"password": "required"})));
    assert!(holds_secret(&json!({"secret": "9f8e7d6c5b4a3928"})));
    assert!(holds_secret(&json!({"note": format!("use {MARK}")})));
}

#[test]
fn a_hidden_path_removes_what_it_names_and_no_more() {
    let without = |path: &str| {
        let mut result = json!({"a": [{"b": 1, "bc": 2}, {"b": 3}], "x.y": {"z": 4}});
        HiddenPath::try_from(path.to_owned()).unwrap().remove_from(&mut result);
        result
    };
    for path in ["a.*.b", "a.b", "result.a.*.b", "*.*.b"] {
        assert_eq!(without(path), json!({"a": [{"bc": 2}, {}], "x.y": {"z": 4}}), "{path}");
    }
    assert_eq!(without("a.0")["a"], json!([{"b": 3}]));
    assert_eq!(without("x.y.z")["x.y"], json!({}));
    assert_eq!(without("\"x.y\"").get("x.y"), None);
    for path in ["", "a..b", "a[0]", "$.a", "a.b*", "a.**", "a. b", "/a/b"] {
        assert!(HiddenPath::try_from(path.to_owned()).is_err(), "{path}");
    }
}

/// Pieces that the rules react to, with characters of every width.
const PIECES: &[&str] = &[
    "password",
    "token",
    "name",
    "value",
    "key",
    "kind: Secret",
    "data",
    "=",
    ":",
    ": ",
    " ",
    "\n",
    "\r\n",
    "  ",
    "\"",
    "\\",
    "'",
    "“",
    "”",
    "é",
    "😀",
    "{",
    "}",
    "[",
    "<",
    ">",
    "|",
    "- ",
    "-p",
    "-u ",
    "mysql ",
    "@",
    "://",
    "/",
    ",",
    ";",
    "9f8e7d6c5b4a3928",
    "Bearer ",
    "ghp_",
    "eyJ",
    "-----BEGIN ",
    "PRIVATE KEY",
    "-----END ",
    "cGFzc3dvcmQ9aHVudGVy",
    MARK,
    "\"data\":{",
    "is ",
    "jdbc:oracle:",
    "$6$",
    ".",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 3_000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_either_left_whole_or_marked(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24)) {
        let text = pieces.concat();
        let clean = redact(&text);
        prop_assert!(clean == text || clean.contains(MARK));
    }
}
