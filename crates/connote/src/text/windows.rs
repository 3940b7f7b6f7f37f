//! Cuts a long text's tokens into windows of about equal length, between sentences where possible.

use std::collections::HashSet;

use super::Token;

/// Keeps the first of each repeated sentence. Windows vote, so boilerplate would otherwise outvote what is said once.
pub(super) fn without_repeats(text: &str, tokens: &[Token]) -> Vec<Token> {
    let mut seen = HashSet::new();
    let sentences = tokens.chunk_by(|before, after| boundary(text, before, after) != Boundary::Sentence);
    let is_new = |sentence: &&[Token]| seen.insert(sentence.iter().map(|token| token.id).collect::<Vec<_>>());
    sentences.filter(is_new).flatten().cloned().collect()
}

/// Always at least one window, and none longer than `room`.
pub(super) fn split<'a>(text: &str, mut tokens: &'a [Token], room: usize) -> Vec<&'a [Token]> {
    let mut windows = Vec::new();
    while tokens.len() > room {
        let even = tokens.len().div_ceil(tokens.len().div_ceil(room));
        let cut = (even.div_ceil(2)..=room)
            .max_by_key(|&cut| (boundary(text, &tokens[cut - 1], &tokens[cut]), std::cmp::Reverse(cut.abs_diff(even))));
        let (window, rest) = tokens.split_at(cut.unwrap_or(room));
        windows.push(window);
        tokens = rest;
    }
    windows.push(tokens);
    windows
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    InsideWord,
    Word,
    Sentence,
}

fn boundary(text: &str, before: &Token, after: &Token) -> Boundary {
    // Tokens that share a span are pieces of one character or one replacement.
    let at = Some(before.span.end).filter(|&end| end <= after.span.start);
    let (left, right) = at.and_then(|at| text.split_at_checked(at)).unwrap_or_default();
    let spaced = right.starts_with(char::is_whitespace);
    if right.starts_with(['\n', '\r'])
        || left.ends_with(['。', '！', '？'])
        || (spaced && left.ends_with(['.', '!', '?']))
    {
        Boundary::Sentence
    } else if spaced {
        Boundary::Word
    } else {
        Boundary::InsideWord
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn words(text: &str) -> Vec<Token> {
        let words = regex::Regex::new(r"\w{1,3}|\.").unwrap();
        words
            .find_iter(text)
            .map(|word| Token { id: word.as_str().bytes().map(u32::from).sum(), span: word.range() })
            .collect()
    }

    #[test]
    fn a_cut_falls_between_sentences() {
        let text = "a b c d e f. g h i j k l m n o.";
        let tokens = words(text);
        assert_eq!(split(text, &tokens, 12).iter().map(|window| window.len()).collect::<Vec<_>>(), [7, 10]);
    }

    #[test]
    fn only_whole_repeated_sentences_are_dropped() {
        let text = "a b. a b c. a b. b a.";
        let kept: String = without_repeats(text, &words(text)).into_iter().map(|token| &text[token.span]).collect();
        assert_eq!(kept, "ab.abc.ba.");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn windows_fit_and_hold_every_token(text in "[a-e .\n]{0,400}", room in 8..40usize) {
            let tokens = words(&text);
            let windows = split(&text, &tokens, room);
            prop_assert!(windows.iter().all(|window| window.len() <= room));
            prop_assert_eq!(windows.concat(), tokens);
        }
    }
}
