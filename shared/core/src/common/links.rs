//! Web addresses in text. A link always shows its own address, so one that could mislead stays text.

use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode_byte, utf8_percent_encode};
use url::Url;

use super::text::first_invisible;

/// Leaves room for other words in a Slack section.
const MAX_LINK_BYTES: usize = 2_000;
/// What would end an address in running text.
const DELIMITERS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'|')
    .add(b'`')
    .add(b'\\')
    .add(b'\'')
    .add(b'(')
    .add(b')')
    .add(b'[')
    .add(b']')
    .add(b'{')
    .add(b'}');
const CLOSING_PUNCTUATION: &[u8] = b"?!.,:;*";

/// Where the links of `text` are.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = LinkFinder::new().kinds(&[LinkKind::Url]).links(text);
    found.filter(|link| is_link(link.as_str())).map(|link| link.start()..link.end())
}

/// A browser must go to the host that a reader sees. That rules out `https://a.org@b.org`, a host
/// of look-alike letters, and an address that was cut short.
fn is_link(address: &str) -> bool {
    let Ok(url) = Url::parse(address) else { return false };
    let start = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
    let (written, rest) = address.split_at_checked(start.len()).unwrap_or_default();
    matches!(url.scheme(), "http" | "https")
        && written.eq_ignore_ascii_case(&start)
        && (rest.is_empty() || rest.starts_with(['/', ':', '?', '#']))
        && url.username().is_empty()
        && url.password().is_none()
        && address.len() <= MAX_LINK_BYTES
        && !address.contains(['\\', '…'])
        && !address.contains(char::is_whitespace)
        && first_invisible(address).is_none()
}

/// The address written so that [`find`] takes all of it, whatever spaces or brackets it holds.
pub fn whole(address: &str) -> Option<String> {
    let url = Url::parse(address).ok()?;
    let (origin, rest) = (&url[..url::Position::BeforePath], &url[url::Position::BeforePath..]);
    let mut written = format!("{origin}{}", utf8_percent_encode(rest.trim_end_matches('?'), DELIMITERS));
    if let Some(last) = written.bytes().last().filter(|last| CLOSING_PUNCTUATION.contains(last)) {
        written.replace_range(written.len() - 1.., percent_encode_byte(last));
    }
    is_link(&written).then_some(written)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn links(text: &str) -> Vec<&str> {
        find(text).map(|at| &text[at]).collect()
    }

    #[test]
    fn a_link_ends_before_the_sentence_goes_on() {
        let text = "See https://a.org/x_(y)?z=1&w. (http://localhost:9090/graph), <https://b.org|here>";
        assert_eq!(
            links(text),
            ["https://a.org/x_(y)?z=1&w", "http://localhost:9090/graph", "https://b.org"]
        );
    }

    #[test]
    fn an_address_that_could_mislead_stays_text() {
        for text in [
            "https://a.org@b.org/",
            "https://a.org:x@a.org/",
            "https://\u{430}pple.com/",
            "https://a.org/\u{202e}gpj.exe",
            "https://a.org/cut-sh…",
            "javascript://a.org/%0aalert(1)",
            "slack://open",
        ] {
            assert_eq!(links(text), [""; 0], "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_whole_address_is_found_whole(rest in "[ -~é字]{0,30}") {
            let address = whole(&format!("https://a.org/{rest}")).unwrap();
            let sentence = format!("See ({address}).");
            prop_assert_eq!(links(&sentence), [address.as_str()]);
        }
    }
}
