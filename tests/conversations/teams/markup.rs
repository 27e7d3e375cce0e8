//! The HTML that Teams makes of what people type.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use usher_adapters::chat::teams::{Mention, as_typed};
use usher_core::common::text::own_words;

/// In `html`, `[Name]` is a mention. Ben and Okafor are one person, and any other name is the door's.
fn read(html: &str) -> String {
    let marked = regex::Regex::new(r"\[(\w+)\]").unwrap();
    let mention = |found: regex::Captures| Mention {
        name: found[1].to_owned(),
        whom: ["Ben", "Okafor"].contains(&&found[1]).then(|| "b-1".to_owned()),
    };
    let mentions: Vec<_> = marked.captures_iter(html).map(mention).collect();
    let span = r#"<span itemscope="" itemtype="http://schema.skype.com/Mention" itemid="0">$1</span>"#;
    let [spans, ats] = [span, "<at>$1</at>"].map(|form| as_typed(&marked.replace_all(html, form), &mentions));
    assert_eq!(spans, ats);
    spans
}

#[test]
fn a_message_comes_back_as_it_was_typed() {
    for (html, typed) in [
        ("<div><div>[Usher]&nbsp;flag list</div>\n</div>", "flag list"),
        ("<p>[Ops]&nbsp;[Door]: <strong>flag</strong>\u{a0}list</p>", "flag list"),
        ("<p>flag list [Usher]</p>", "flag list"),
        ("[Usher]", ""),
        ("<p>[Usher] ask [Ben] [Okafor] about '[Usher] x'</p>", "ask @b-1 about '@Usher x'"),
        ("<p>a &lt;b&gt; &amp;lt; &quot;c&quot; &#39;d&#x27; R&D</p>", "a <b> &lt; \"c\" 'd' R&D"),
        ("Vec<u8> &lt;at&gt;Usher&lt;/at&gt;", "Vec<u8> <at>Usher</at>"),
        ("<p>one<br>two</p>\r\n<p>three</p>", "one\ntwo\nthree"),
        ("<p><code>flag list</code></p>", "`flag list`"),
        ("<codeblock class=\"\"><code>flag<br>list</code></codeblock>", "```\nflag\nlist\n```"),
        (r#"<a href="http://a.example.org/" title="a>b">a.example.org</a>"#, "a.example.org"),
        (r#"<a href="mailto:a@b.org">a@b.org</a>"#, "a@b.org"),
        (r#"<a href="https://a.org/?x=1&amp;y=2">this one</a>"#, "this one (https://a.org/?x=1&y=2)"),
        (r#"<a href="https://a.org/long/path">https://a.org/lo...</a>"#, "https://a.org/long/path"),
        (r#"ok <span><img itemtype="http://schema.skype.com/Emoji" alt="👍" src="x"></span>"#, "ok 👍"),
        (r#"<quoted messageId="1"/>[Usher] why"#, "why"),
    ] {
        assert_eq!(read(html), typed, "{html}");
    }
}

#[test]
fn a_quoted_message_is_not_the_persons_own_words() {
    let quote = r#"<blockquote itemtype="http://schema.skype.com/Reply"><strong>Ben</strong><p>purge<br>everything</p></blockquote>"#;
    let typed = read(&format!("<div>{quote}\n<p>[Usher] what is this?</p></div>"));
    assert_eq!(own_words(&typed).trim(), "what is this?");
    assert!(typed.starts_with("> Ben\n> purge\n> everything\n"), "{typed}");
    assert_eq!(own_words(&read("<blockquote><a href=\"https://a.org\npurge it\">a…</a></blockquote>")), "");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn escaped_text_survives(text in "[a-z]([ -~é字]|<at>|&amp;|<p>){0,30}[a-z]") {
        let html = text.replace('&', "&amp;").replace('<', "&lt;");
        prop_assert_eq!(as_typed(&format!("<p>{html}</p>"), &[]), text);
    }

    #[test]
    fn broken_markup_yields_no_tag(html in r#"(<at>é</at>|</?(at|a|blockquote|pre|p)>|<a href="x:é">|[é :…\n]){0,24}"#, doors in any::<[bool; 8]>()) {
        let mentions = doors.map(|is_door| Mention { name: "é".into(), whom: (!is_door).then(|| "b".into()) });
        prop_assert!(!as_typed(&html, &mentions).contains('<'));
    }
}
