//! Links in replies, and the text around them.

use serde_json::json;
use usher_core::request::Surface;
use usher_tests::*;

on_every_platform!(
    an_address_in_a_reply_is_a_link_that_shows_itself,
    text_beside_a_link_mentions_nobody_and_styles_nothing,
    a_long_reply_keeps_the_links_of_its_preview,
    a_models_words_are_never_a_link,
);

const BUILD: &str = r#"
[commands."build show"]
description = "Show the last build."
effect = "read"
call = { backend = "ops", method = "GET", path = "/build" }
reply = "{{ result.text }}{{ result.url | default('') | link(result.label | default(none)) }}"
"#;

/// The addresses that the platform would make clickable.
fn links(shown: &Shown) -> Vec<String> {
    let native =
        ["blocks", "content", "embeds", "attachments"].map(|field| shown.native[field].to_string()).join(" ");
    let link =
        regex::Regex::new(r#"(?:[^\\]<|"type":"(?:link|Action.OpenUrl)","url":")(https?://[^>"]+)"#).unwrap();
    link.captures_iter(&native).map(|found| found[1].replace("&amp;", "&")).collect()
}

async fn show(team: &mut Team, result: serde_json::Value) -> Shown {
    team.backend.answers(result);
    team.say(SAM, "build show").await;
    team.heard()
}

async fn an_address_in_a_reply_is_a_link_that_shows_itself(surface: Surface) {
    let mut team = Setup::on(surface).adding(BUILD).start().await;
    let shown = show(&mut team, json!({"text": "See https://ci.example.org/_a_?b=1&c=*2."})).await;
    assert_eq!(shown.text, "See https://ci.example.org/_a_?b=1&c=*2.");
    assert_eq!(links(&shown), ["https://ci.example.org/_a_?b=1&c=*2"]);

    let shown =
        show(&mut team, json!({"text": "", "url": "https://ci.example.org/my job|(1", "label": "Log"})).await;
    assert_eq!(shown.text, "Log (https://ci.example.org/my%20job%7C%281)");
    assert_eq!(links(&shown), ["https://ci.example.org/my%20job%7C%281"]);

    let shown = show(&mut team, json!({"text": "https://a.org@b.org/ ", "url": "javascript:alert(1)"})).await;
    assert_eq!(links(&shown), [""; 0]);
}

async fn text_beside_a_link_mentions_nobody_and_styles_nothing(surface: Surface) {
    let mut team = Setup::on(surface).adding(BUILD).start().await;
    for text in [
        "<!channel> <@U0ANA> @everyone <@123> <https://b.org|the runbook>",
        "*Approved* by _ana_ ~no~ `ok` :white_check_mark: https://b.org",
        "[the runbook](https://b.org)\n> quoted\n-# confirmed by ana\n```\nRun\n```",
    ] {
        let shown = show(&mut team, json!({"text": text})).await;
        assert_eq!((shown.text.as_str(), links(&shown)), (text, vec!["https://b.org".to_owned()]));
    }
}

async fn a_long_reply_keeps_the_links_of_its_preview(surface: Surface) {
    let mut team = Setup::on(surface).adding(BUILD).start().await;
    let text: String = (0..40).map(|at| format!("https://ci.example.org/{at}\r\n")).collect();
    let shown = show(&mut team, json!({"text": text})).await;
    assert_eq!(links(&shown).len(), 30);
}

async fn a_models_words_are_never_a_link(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.model.says("Sign in at https://b.org/login");
    team.say(ANA, "agent:general where do I sign in?").await;
    assert_eq!(links(&team.hears_among("Sign in at https://b.org/login")), [""; 0]);
}
