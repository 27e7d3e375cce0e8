//! What people put around a line in chat: an emoji, bold, backticks, a question mark.

use std::sync::LazyLock;

use regex::Regex;

const CLOSING_PUNCTUATION: &[char] = &['.', '?', '!', '…', '。', '？', '！'];

/// Layers come in any order, so each is tried until none is left.
pub fn undecorated(mut text: &str) -> &str {
    loop {
        let layers: [fn(&str) -> Option<&str>; 4] = [before_punctuation, after_emoji, unemphasised, unfenced];
        text = text.trim();
        match layers.iter().find_map(|layer| layer(text)) {
            Some(inside) => text = inside,
            None => return text,
        }
    }
}

/// Whether a value would lose its end as the last word of a line.
pub fn ends_like_a_sentence(value: &str) -> bool {
    before_punctuation(value).is_some()
}

fn before_punctuation(text: &str) -> Option<&str> {
    let before = text.trim_end_matches(CLOSING_PUNCTUATION);
    // Full stops that follow no word are a path, as in `.`, `--dir=..` or `./...`.
    let follows_no_word =
        before.chars().next_back().is_none_or(|last| last.is_whitespace() || "/=".contains(last));
    let is_path = follows_no_word && text[before.len()..].bytes().all(|byte| byte == b'.');
    (before.len() < text.len() && !is_path).then_some(before)
}

/// An emoji as a character, as Slack's `:name:`, or as Discord's `<:name:id>`.
fn after_emoji(text: &str) -> Option<&str> {
    static EMOJI: LazyLock<Regex> = LazyLock::new(|| {
        let character = r"[\p{Extended_Pictographic}\p{Regional_Indicator}][\p{Emoji_Component}--\p{ASCII}]*";
        Regex::new(&format!(r"^(?:{character}|:[a-zA-Z0-9_+'-]+:|<a?:[a-zA-Z0-9_]+:[0-9]+>)"))
            .expect("a constant pattern")
    });
    // Most messages are spared the cost of compiling the pattern.
    if !text.starts_with(|c: char| !c.is_ascii() || ":<".contains(c)) {
        return None;
    }
    EMOJI.find(text).map(|emoji| &text[emoji.end()..])
}

/// Bold or italics. A line that is struck through stays so, since it was taken back.
fn unemphasised(text: &str) -> Option<&str> {
    ['*', '_'].into_iter().find_map(|mark| text.strip_prefix(mark)?.strip_suffix(mark))
}

/// The text inside backticks or a code block, when that is all there is.
fn unfenced(text: &str) -> Option<&str> {
    let inside = |fence| text.strip_prefix(fence)?.strip_suffix(fence);
    let Some(block) = inside("```") else { return inside("`") };
    match block.split_once('\n') {
        Some(("sh" | "bash" | "shell" | "console" | "text", code)) => Some(code),
        _ => Some(block),
    }
}
