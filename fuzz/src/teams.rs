//! The HTML that Teams makes of a message.

use usher_adapters::chat::teams::{Mention, as_typed};
use usher_core::common::text::own_words;

/// The first line gives the message's mentions, of which `Usher` is the door, and the rest is its HTML.
pub fn markup_keeps_text_and_quotations_apart(text: &str) {
    let (names, html) = text.split_once('\n').unwrap_or(("", text));
    let mention = |name: &str| Mention { name: name.into(), whom: (name != "Usher").then(|| "b-1".into()) };
    let mentions: Vec<_> = names.split(' ').map(mention).collect();
    as_typed(html, &mentions);

    if !html.contains("/blockquote") {
        let quoted = as_typed(&format!("<blockquote>{html}</blockquote>"), &mentions);
        assert_eq!(own_words(&quoted).trim(), "", "{quoted}");
    }
    if !html.contains(['\n', '\r', '\u{a0}']) {
        let escaped = html.replace('&', "&amp;").replace('<', "&lt;");
        assert_eq!(as_typed(&format!("<p>{escaped}</p>"), &mentions), html.trim());
    }
}
