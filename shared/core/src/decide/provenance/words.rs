//! Finds words in people's text.

use unicode_normalization::UnicodeNormalization;

/// Characters that hold a name together, as in `new-cart` and `acme/api`.
pub const JOINERS: &[char] = &['-', '_', '/', '.', ':'];

/// A letter or digit of a script that puts spaces between words. Thai, Lao, Burmese, Khmer, Chinese
/// and Japanese do not, and Korean joins its particles to them.
pub fn is_letter(c: char) -> bool {
    let is_unspaced = matches!(c,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{d7ff}' | '\u{20000}'..='\u{323af}');
    c.is_alphanumeric() && !is_unspaced
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_letter(c) && !JOINERS.contains(&c))
        .map(|word| word.trim_matches(JOINERS))
        .filter(|word| !word.is_empty())
}

/// In lower case, with single spaces, and with full-width letters and digits as ordinary ones.
pub fn plain(text: &str) -> String {
    let text = text.nfkc().collect::<String>().to_lowercase().replace('’', "'");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `wanted` is in `text` as whole words, in any letter case.
pub fn has_words(text: &str, wanted: &str) -> bool {
    plain_has_words(&plain(text), wanted)
}

/// The same, for a text that is already [`plain`].
pub fn plain_has_words(text: &str, wanted: &str) -> bool {
    let wanted = plain(wanted);
    // In a script without spaces, a word may end anywhere.
    let may_continue = |edge: Option<char>| edge.is_some_and(|c| is_letter(c) || !c.is_alphanumeric());
    let continues = |next: &mut dyn Iterator<Item = char>, joiners: &[char]| match next.next() {
        Some(c) if joiners.contains(&c) => next.next().is_some_and(is_letter),
        c => c.is_some_and(is_letter),
    };
    !wanted.is_empty()
        && text.match_indices(&wanted).any(|(at, _)| {
            // A colon before a value is more often a label, as in `env:staging`, than part of a name.
            let is_end_of_word = may_continue(wanted.chars().next())
                && continues(&mut text[..at].chars().rev(), &JOINERS[..4]);
            let is_start_of_word = may_continue(wanted.chars().next_back())
                && continues(&mut text[at + wanted.len()..].chars(), JOINERS);
            !is_end_of_word && !is_start_of_word
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_counts_only_as_whole_words() {
        for (text, value) in [
            ("Ship API.", "api"),
            ("api's logs", "api"),
            ("把api部署", "api"),
            ("把ａｐｉ部署", "api"),
            ("查看k8s支付服务2号", "支付服务"),
            ("env:staging", "staging"),
            ("a  B", "a b"),
        ] {
            assert!(has_words(text, value), "{value} in {text}");
        }
        for (text, value) in
            [("rapid", "api"), ("acme/api", "api"), ("api-gateway", "api"), ("user:44", "user"), ("x", "")]
        {
            assert!(!has_words(text, value), "{value} in {text}");
        }
    }
}
