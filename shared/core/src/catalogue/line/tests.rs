use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::catalogue::Bind;
use crate::config::Config;
use crate::fixtures::{FILE, config, seeded};

fn text() -> impl Strategy<Value = String> {
    r#"(--|—|-)?[a-cé \t\n'"“”‘’`$\\!?=*_:~#&;<{}\[\]0-9.-]{0,8}|true|null"#
}

fn input() -> impl Strategy<Value = Value> {
    use proptest::option::of;
    let scalar = prop_oneof![
        text().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<bool>().prop_map(Value::from)
    ];
    let number =
        prop_oneof![any::<i64>().prop_map(Value::from), (-1e9..1e9).prop_map(|float: f64| float.into())];
    let tags = proptest::collection::vec(text(), 0..3);
    (text(), of(text()), of(number), of(text()), of(any::<bool>()), of(tags), of(text()), of(scalar)).prop_map(
        |(title, folder, rank, body, pinned, tags, meta, anything)| {
            let meta = meta.map(|meta| json!({"key": meta}));
            json!({"title": title, "folder": folder, "rank": rank, "body": body, "pinned": pinned, "tags": tags, "meta": meta, "anything": anything})
        },
    )
}

thread_local! {
    static CONFIG: Config = config();
}

fn bind_and_line(input: Value) -> (Bind, String) {
    CONFIG.with(|config| {
        let command = config.catalogue.named("note write").unwrap();
        let bind = command.bind(input.as_object().unwrap().clone()).unwrap();
        let line = canonical(command, &bind.input);
        (bind, line)
    })
}

fn read(line: &str) -> Result<Bind, Mistake> {
    CONFIG.with(|config| parse(&config.catalogue, line))
}

fn split_by_a_shell(line: &str) -> Vec<String> {
    let output =
        std::process::Command::new("sh").arg("-c").arg(format!("printf '%s\\0' {line}")).output().unwrap();
    String::from_utf8(output.stdout).unwrap().split_terminator('\0').map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_line_gives_back_its_input_in_chat_and_through_a_shell(input in input()) {
        let (bind, line) = bind_and_line(input);
        prop_assert_eq!(read(&line), Ok(bind.clone()), "{}", line);
        prop_assert_eq!(read(&from_arguments(&split_by_a_shell(&line))), Ok(bind), "{}", line);
    }

    #[test]
    fn whatever_parses_has_a_line_that_parses_alike(rest in r#"( |--body|--tags|--pinned|—rank|=|'|"|“|’|\\|`|a|1|\.|\?|\*|\PC){0,12}"#) {
        if let Ok(bind) = read(&format!("note write {rest}")) {
            prop_assert_eq!(read(&bind_and_line(bind.input.clone().into()).1), Ok(bind));
        }
    }
}

#[test]
fn lists_switches_and_objects_read_as_people_write_them() {
    let bind = read("Note Write a --TAGS x --tags y --pinned --meta '{“k”: 1}'").unwrap();
    assert_eq!(
        Value::from(bind.input),
        json!({"title": "a", "pinned": true, "tags": ["x", "y"], "meta": {"k": 1}})
    );
}

#[test]
fn curly_quotes_survive_a_shell_that_does_not_know_them() {
    let line = from_arguments(&split_by_a_shell("note write “a b” —body ‘c’"));
    assert_eq!(Value::from(read(&line).unwrap().input), json!({"title": "a b", "body": "c"}));
}

#[test]
fn only_an_attempt_at_a_line_is_kept_from_the_model() {
    for (text, meant_as_line) in [
        ("note write a --nope 1", true),
        ("note wrte a --body b", true),
        ("note\u{202e} write a", true),
        ("note write", false),
        ("note list is slow today", false),
        ("why does --pinned do nothing?", false),
        ("thanks \u{2764}\u{fe0f}", false),
    ] {
        assert_eq!(read(text).unwrap_err().meant_as_line, meant_as_line, "{text}");
    }
}

fn input_of(line: &str) -> Value {
    read(line).unwrap_or_else(|mistake| panic!("{line}: {mistake:?}")).input.into()
}

#[test]
fn what_chat_puts_around_a_line_is_no_part_of_it() {
    for line in [
        "note write api?",
        "note write api.",
        "note write api?!",
        "note write api...",
        "note write api ?",
        "note write api？",
        "note write 'api'?",
        "note write --title=api!",
        "`note write api`.",
        "*note write api*",
        "**note write api?**",
        "_*note write api*_!",
        "**`note write api`**",
        "🚀 note write api",
        "⚠\u{fe0f}note write api",
        "👩🏽\u{200d}💻 🇳🇴 *note write api*",
        "**🚀 note write api**",
        ":wave::skin-tone-3: note write api",
        "<a:ship:1234> note write api",
    ] {
        assert_eq!(input_of(line), json!({"title": "api"}), "{line}");
    }
    assert!(read("~note write api~").is_err());
    assert_eq!(read("🚀 note\u{200d} write api").unwrap_err().slip, Slip::Invisible('\u{200d}'));
}

#[test]
fn punctuation_that_belongs_to_a_value_stays() {
    for (line, title) in [
        ("note write 'api?'", "api?"),
        ("note write “Done.”.", "Done."),
        ("note write a. --title=b.c", "b.c"),
        ("note write .", "."),
        ("note write ./...", "./..."),
        ("note write *api*", "*api*"),
        ("*note write api**", "api*"),
        ("note write :api:", ":api:"),
    ] {
        assert_eq!(input_of(line)["title"], title, "{line}");
    }
    assert_eq!(input_of(&from_arguments(&split_by_a_shell("note write 'Done.'")))["title"], "Done.");
}

#[test]
fn a_positional_list_takes_the_words_that_are_left_over() {
    let config = |after: &str| {
        let list = "params.title = { type = \"array\", items = { type = \"string\" }, positional = true }";
        let file = FILE.split("params.title").next().unwrap();
        Config::load(&format!("{file}{list}\n{after}")).unwrap()
    };
    let read = |config: &Config, rest: &str| {
        let read = parse(&config.catalogue, &format!("note write {rest}"));
        read.map(|bind| Value::from(bind.input)).map_err(|mistake| mistake.slip)
    };
    let alone = config("");
    for rest in ["api web worker", "api, web , worker.", "api 'web' worker", r#"'["api","web","worker"]'"#] {
        assert_eq!(read(&alone, rest), Ok(json!({"title": ["api", "web", "worker"]})), "{rest}");
    }
    assert_eq!(read(&alone, "api 'and' 'b,'"), Ok(json!({"title": ["api", "and", "b,"]})));
    for word in ["but", "Please", "&", "🙏", ":pray:"] {
        assert_eq!(read(&alone, &format!("api {word} web")), Err(Slip::Extra(word.into())));
    }

    let before_one = config("params.folder = { type = \"string\", positional = true }");
    assert_eq!(read(&before_one, "a b c"), Ok(json!({"title": ["a", "b"], "folder": "c"})));
    let before_optional =
        config("params.folder = { type = \"string\", positional = true, required = false }");
    assert_eq!(read(&before_optional, "a b c"), Err(Slip::Extra("c".into())));
}
