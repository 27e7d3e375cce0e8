//! What Slack does to text on its way to the door and back.

use serde_json::{Value, json};
use usher_tests::fake::slack::{DOOR, rich_text, signed};
use usher_tests::*;

const NOTE: &str = r#"
[commands."note add"]
description = "Keep a note."
effect = "write"
destructive = false
risk = "Keeps a note."
call = { backend = "ops", method = "POST", path = "/notes" }
params.text = { type = "string", positional = true }
"#;

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn styled(style: &str, text: &str) -> Value {
    json!({"type": "text", "text": text, "style": {style: true}})
}

fn door() -> Value {
    json!({"type": "user", "user_id": DOOR})
}

fn section(elements: &[Value]) -> Value {
    json!({"type": "rich_text_section", "elements": elements})
}

/// Sends a mention with this `text` and these paragraphs, and returns the note that Run then keeps.
async fn noted(team: &mut Team, markup: &str, paragraphs: Option<Value>) -> Value {
    let mut event =
        team.slack.event(&Said { who: ANA, text: "", mentions_door: true, starts_thread: true }, "");
    (event["event"]["text"], event["event"]["blocks"]) = (markup.into(), paragraphs.map(rich_text).into());
    team.send(signed(event.to_string(), team.now())).await;
    let offer = team.hears_among("[Run]");
    run(team, &offer).await
}

async fn run(team: &mut Team, offer: &Shown) -> Value {
    team.click(ANA, offer, "Run").await;
    team.hears_among("confirmed by @ana\nok");
    team.last_story().await.attribution.unwrap().input.unwrap()["text"].clone()
}

#[tokio::test]
async fn style_is_no_part_of_a_value_and_a_typed_mark_is() {
    let mut team = Setup::default().adding(NOTE).start().await;
    for (style, mark) in [("bold", '*'), ("italic", '_'), ("strike", '~'), ("code", '`')] {
        let marked = format!("{mark}api{mark}");
        let markup = format!("<@{DOOR}> note add {marked}");
        let value = section(&[door(), text(" note add "), styled(style, "api")]);
        assert_eq!(noted(&mut team, &markup, Some(json!([value]))).await, "api");
        if style != "strike" {
            let line = section(&[door(), text(" "), styled(style, "note add api")]);
            assert_eq!(
                noted(&mut team, &format!("<@{DOOR}> {mark}note add api{mark}"), Some(json!([line]))).await,
                "api"
            );
        }
        if style != "code" {
            let typed = section(&[door(), text(" note add "), styled("bold", &marked)]);
            assert_eq!(noted(&mut team, &markup, Some(json!([typed]))).await, marked);
        }
    }
}

#[tokio::test]
async fn every_element_of_rich_text_reads_as_it_was_typed() {
    let mut team = Setup::default().adding(NOTE).start().await;
    for (value, markup, expected) in [
        (styled("code", "two words?"), "`two words?`", "two words?"),
        (text("a&lt;<@U0BEN>"), "a&amp;lt;&lt;@U0BEN&gt;", "a&lt;<@U0BEN>"),
        (json!({"type": "link", "url": "http://a.org", "text": "a.org"}), "<http://a.org|a.org>", "a.org"),
        (
            json!({"type": "link", "url": "https://a.org/?a&b"}),
            "<https://a.org/?a&amp;b>",
            "https://a.org/?a&b",
        ),
        (json!({"type": "channel", "channel_id": "C1"}), "<#C1|ops>", "#ops"),
        (json!({"type": "usergroup", "usergroup_id": "S1"}), "<!subteam^S1|@leads>", "@leads"),
        (json!({"type": "emoji", "name": "tada"}), ":tada:", ":tada:"),
        (json!({"type": "of_the_future"}), "new", "new"),
    ] {
        let paragraphs = json!([section(&[door(), text(" note add "), value])]);
        assert_eq!(
            noted(&mut team, &format!("<@{DOOR}> note add {markup}"), Some(paragraphs)).await,
            expected
        );
    }
    let block = json!([section(&[door(), text("\n")]), {"type": "rich_text_preformatted", "elements": [text("note add *")]}]);
    assert_eq!(noted(&mut team, &format!("<@{DOOR}>\n```note add *```"), Some(block)).await, "*");
}

#[tokio::test]
async fn what_is_quoted_or_wholly_struck_through_is_no_order() {
    let mut team = Team::new().await;
    let mut event = team
        .slack
        .event(&Said { who: ANA, text: "", mentions_door: true, starts_thread: true }, "\n&gt; flag list");
    let quote = json!({"type": "rich_text_quote", "elements": [text("flag list")]});
    event["event"]["blocks"] = rich_text(json!([section(&[door(), text("\n")]), quote]));
    team.post(signed(event.to_string(), team.now())).await;
    assert!(team.queue.pop().unwrap().contains(r#""text":"> flag list""#));

    event["event"]["text"] = format!("<@{DOOR}> ~flag list~").into();
    event["event"]["blocks"] =
        rich_text(json!([section(&[door(), text(" "), styled("strike", "flag list")])]));
    team.post(signed(event.to_string(), team.now())).await;
    assert!(team.queue.pop().unwrap().contains(r#""text":"~flag list~""#));
}

#[tokio::test]
async fn a_line_may_follow_an_emoji_or_be_styled_whole_without_blocks() {
    let mut team = Setup::default().adding(NOTE).start().await;
    for markup in
        ["@ :wave: note add api", ":wave: @ note add api", "@:+1: *note add api*", "*@ note add api*"]
    {
        assert_eq!(
            noted(&mut team, &markup.replace('@', &format!("<@{DOOR}>")), None).await,
            "api",
            "{markup}"
        );
    }
}

#[tokio::test]
async fn a_click_holds_whether_or_not_slack_escapes_its_value() {
    let mut team = Setup::default().adding(NOTE).start().await;
    for leaves_values_alone in [false, true] {
        team.slack.workspace().leaves_values_alone = leaves_values_alone;
        for note in ["a&b<c>d".to_owned(), "&amp;&lt;\u{fe60}\\\u{fe64}".into(), "&<>".repeat(490)] {
            let offer = team.offer(ANA, &format!("note add '{note}'")).await;
            assert!(offer.text.replace('\n', "").contains(&note), "the line is folded: {offer}");
            assert_eq!(run(&mut team, &offer).await, note);
        }
        // The first version posted the signs as they are.
        let mut offer = team.offer(ANA, "note add 'a&b<c>'").await;
        let value = offer.buttons[0].native["value"].as_str().unwrap();
        let raw = value.replace('\u{fe60}', "&").replace('\u{fe64}', "<").replace('\u{fe65}', ">");
        offer.buttons[0].native["value"] = raw.into();
        assert_eq!(run(&mut team, &offer).await, "a&b<c>");
    }
}

#[tokio::test]
async fn a_click_holds_in_a_shared_channel_whose_events_name_the_other_side() {
    let mut team = Team::new().await;
    team.slack.workspace().is_shared = true;
    let offer = team.offer(ANA, "cache purge home").await;
    team.click(ANA, &offer, "Run").await;
    team.hears_among("confirmed by @ana\nok");
}

#[tokio::test]
async fn a_path_may_follow_the_closing_slash_of_a_function_url() {
    let mut team = Team::new().await;
    let mut request =
        team.request(Said { who: ANA, text: "flag list", mentions_door: true, starts_thread: true });
    *request.uri_mut() = "https://door.example.org//slack?x=1".parse().unwrap();
    team.send(request).await;
    team.hears("ok");
    for (path, status) in [("//v1/runs/0123456789ab/events", 401), ("//nothing", 404), ("//health", 405)] {
        let request = axum::http::Request::post(format!("https://door.example.org{path}"));
        assert_eq!(team.post(request.body("{}".into()).unwrap()).await.0, status, "{path}");
    }
}
