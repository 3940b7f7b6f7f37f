//! Groups a window's tokens into the whole words that they spell.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Token;

/// A word, a face such as `:(`, or a run of emoji. Other punctuation is never evidence.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) [:;=] ['-]? (?: [()/|\[\]]+ | [DPp]\b ) | </?3
        | [@\#$£€]? \w+ (?: ['’] \w+ | [.,:] \d+ )* %?
        | [\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\x{FE0F}\x{200D}]+",
    )
    .expect("a valid pattern")
});

/// For each word, its bytes in `text` and its tokens in `window`. A gap is not a word.
pub(super) fn words(text: &str, window: &[Token], mask: u32) -> Vec<(Range<usize>, Range<usize>)> {
    let (Some(first), Some(last)) = (window.first(), window.last()) else { return Vec::new() };
    let (from, to) = (text.floor_char_boundary(first.span.start), last.span.end);
    let mut words: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for found in WORD.find_iter(&text[from..]).take_while(|found| from + found.start() < to) {
        let (start, end) = (from + found.start(), from + found.end());
        let tokens = window.partition_point(|token| token.span.end <= start)
            ..window.partition_point(|token| token.span.start < end);
        match words.last_mut() {
            _ if tokens.is_empty() || window[tokens.clone()].iter().any(|token| token.id == mask) => {}
            // Pieces that share a token, as those of a link do, are one word.
            Some((bytes, earlier)) if tokens.start < earlier.end => (bytes.end, earlier.end) = (end, tokens.end),
            _ => words.push((start..end, tokens)),
        }
    }
    // The markers that stand for a line break or a character are not words either.
    words.retain(|(bytes, _)| &text[bytes.clone()] != "NEWLINE" && !text[..bytes.start].ends_with('&'));
    words
}

/// Thai, Japanese and Chinese leave no spaces, so there each token counts as a word.
fn is_in_a_spaced_word(letter: char) -> bool {
    letter.is_alphanumeric() && !matches!(letter, '\u{e00}'..'\u{f00}' | '\u{3040}'..'\u{a000}')
}

/// All of `window`, in runs: the pieces of one word, or any other token by itself.
pub(super) fn pieces<'a>(text: &'a str, window: &'a [Token]) -> impl Iterator<Item = &'a [Token]> {
    window.chunk_by(|before, after| {
        let (left, right) = text.split_at_checked(after.span.start).unwrap_or_default();
        let joins = left.ends_with(is_in_a_spaced_word) && right.starts_with(is_in_a_spaced_word);
        // A byte-level vocabulary's token for a bare space has an empty span.
        before.span.end == after.span.start && (joins || before.span.is_empty())
    })
}
