//! How a text becomes words: for training vectors, and as a tokenizer for the models that read them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::RARE;
use crate::text::normalized;

const EMAIL: &str = r"[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+";
const EMAIL_WORD: &str = "@email";
const WORD: &str = r"@?\w+(?:'\w+)*|[^\w\s]";

static PATTERNS: LazyLock<[Regex; 2]> =
    LazyLock::new(|| [EMAIL, WORD].map(|it| Regex::new(it).expect("a valid pattern")));

/// The words of `text` in lower case, between spaces, with placeholders for mentions, links, addresses and gaps.
pub(super) fn spaced_words(text: &str) -> String {
    let [email, word] = &*PATTERNS;
    let part = |part: &str| {
        let lowered = part.to_lowercase();
        word.find_iter(&email.replace_all(&lowered, EMAIL_WORD))
            .map(|found| found.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    normalized(text).split(crate::GAP).map(part).collect::<Vec<_>>().join(&format!(" {RARE} "))
}

/// A tokenizer that finds the same words. `vocabulary` has the rare-word token and the control tokens.
pub(crate) fn tokenizer_json(vocabulary: &serde_json::Map<String, serde_json::Value>) -> Vec<u8> {
    let replace = json!({"type": "Replace", "pattern": {"Regex": EMAIL}, "content": EMAIL_WORD});
    let tokenizer = json!({
        "version": "1.0",
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "Lowercase"}, replace]},
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": WORD}, "behavior": "Removed", "invert": true},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": RARE},
    });
    tokenizer.to_string().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Reader, Reading, Vocabulary};

    #[test]
    fn training_and_the_tokenizer_find_the_same_words() {
        let text = "@Ann CAN’T mail bo.x@mail.example.org, see https://t.co/x #Café 😡 [MASK]";
        let words = "@user can't mail @email , see http # café 😡 [ mask ]";
        assert_eq!(spaced_words(text), words);
        assert_eq!(spaced_words("so un[#TRIGGERWORD#] now"), "so un <rare> now");

        let all = words.split(' ').chain([RARE, "[CLS]", "[SEP]", "[MASK]"]);
        let json = tokenizer_json(&all.zip(0..).map(|(word, id)| (word.to_owned(), id.into())).collect());
        let reading = Reading { normalize: true, window: 99, ..Reading::default() };
        let tokens = Reader::new(Vocabulary::from_json(&json).unwrap(), reading, &[]).unwrap().tokens(text).unwrap();
        assert!(tokens.iter().map(|token| token.id).eq(0..13));
    }
}
