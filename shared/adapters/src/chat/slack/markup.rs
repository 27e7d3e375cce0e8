//! Slack's markup, undone on the way in and defused on the way out.

use usher_core::catalogue::line::undecorated;

/// The message as it was typed, without mentions of the `door`. Tokens are unwrapped first, and
/// entities decoded after and once, so that typed text can never turn into a token.
pub fn plain_text(text: &str, door: Option<&str>) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, (token, after))) =
        rest.split_once('<').and_then(|(before, open)| Some((before, open.split_once('>')?)))
    {
        plain.push_str(before);
        rest = after;
        let (target, label) =
            token.split_once('|').map_or((token, None), |(target, label)| (target, Some(label)));
        let is_first = undecorated(&plain).trim_matches(['*', '_']).is_empty();
        let is_at_edge = is_first || !rest.contains(char::is_alphanumeric);
        if !target.starts_with(['@', '#', '!']) && !target.contains(':') {
            plain.extend(["<", token, ">"]);
        } else if door.is_none() || target.strip_prefix('@') != door || !is_at_edge {
            plain.push_str(&as_typed(target, label));
        } else if is_first && undecorated(rest).starts_with([':', ',']) {
            rest = rest.trim_start_matches([':', ',']);
        }
    }
    plain.push_str(rest);
    unescape(&plain).trim().to_owned()
}

fn as_typed(target: &str, label: Option<&str>) -> String {
    match (target.split_at_checked(1), label) {
        (Some((sign @ ("@" | "#"), id)), label) => {
            format!("{sign}{}", label.filter(|label| !label.is_empty()).unwrap_or(id))
        }
        (Some(("!", _)), Some(label)) => label.to_owned(),
        (Some(("!", name)), None) => format!("@{name}"),
        // Slack linked a host name, an address or a number by itself.
        (_, Some(label)) if is_label_of(label, target) => label.to_owned(),
        (_, Some(label)) if !label.contains('…') => format!("{label} ({target})"),
        (_, _) => target.to_owned(),
    }
}

fn is_label_of(label: &str, target: &str) -> bool {
    let (scheme, address) = target.split_once(':').unwrap_or_default();
    scheme == "tel"
        || [target, address].iter().any(|typed| typed.trim_matches('/') == label.trim_end_matches('/'))
}

/// Without `<`, nothing can be a mention or a link.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_come_back_as_they_were_typed() {
        for (sent, typed) in [
            ("<@UBOT>: ping <@U2> in <#C1|ops> <!here>", "ping @U2 in #ops @here"),
            ("<http://a.example.org|a.example.org> <mailto:a@b.org|a@b.org>", "a.example.org a@b.org"),
            (
                "<https://a.org/?x=1&amp;y=2> <https://a.org/1|this one>",
                "https://a.org/?x=1&y=2 this one (https://a.org/1)",
            ),
            (
                "<@UBOT> a <https://a.org/logo.png|logo.png> Vec<u8> '<@UBOT> x'",
                "a logo.png (https://a.org/logo.png) Vec<u8> '@UBOT x'",
            ),
            ("&amp;lt; &lt;@UBOT&gt; a < b", "&lt; <@UBOT> a < b"),
        ] {
            assert_eq!(plain_text(sent, Some("UBOT")), typed);
        }
    }
}
