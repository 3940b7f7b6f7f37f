//! Tells whether a text is clearly not English. Doubt counts for English, since short and slangy posts are full of it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use whatlang::{Detector, Lang};

use super::{GAP, Vocabulary};
use crate::Result;

/// Languages in the Latin script that have a list of function words.
const LISTED: [(&str, Lang); 15] = [
    ("ca", Lang::Cat),
    ("da", Lang::Dan),
    ("de", Lang::Deu),
    ("es", Lang::Spa),
    ("fi", Lang::Fin),
    ("fr", Lang::Fra),
    ("hu", Lang::Hun),
    ("id", Lang::Ind),
    ("it", Lang::Ita),
    ("nl", Lang::Nld),
    ("no", Lang::Nob),
    ("pt", Lang::Por),
    ("ro", Lang::Ron),
    ("sv", Lang::Swe),
    ("tr", Lang::Tur),
];
/// As sure a sign of English as "the".
const EVERYDAY: &str = "af bro bruh cant didnt dont gonna gotta idk imma imo lmao lmfao ngl nah omg pls rn smh tbh thx \
                        ugh ur wanna yall yeah day get going good got great happy like love need one really thanks want";
/// Function words elsewhere, and ordinary in English.
const SHARED: &str = "aa ah bae bare bin da dan dat dem den dis dog er era fur ha hat hi ho im ma mad man men met mine mo \
                      oh ok son ta tha um war ya yo";
/// The start of a long text is enough to tell.
const MOST_WORDS: usize = 60;

struct FunctionWords {
    only_english: HashSet<&'static str>,
    only_foreign: HashMap<&'static str, Vec<Lang>>,
}

static FUNCTION_WORDS: LazyLock<FunctionWords> = LazyLock::new(|| {
    let mut foreign: HashMap<&str, Vec<Lang>> = HashMap::new();
    for (code, language) in LISTED {
        stop_words::get(code).iter().for_each(|word| foreign.entry(word.trim()).or_default().push(language));
    }
    let english = stop_words::get("en").iter().copied().filter(|word| foreign.remove(word).is_none());
    let only_english = english.filter(|word| word.len() > 1).chain(EVERYDAY.split(' ')).collect();
    foreign.retain(|word, _| word.len() > 1 && SHARED.split(' ').all(|shared| shared != *word));
    FunctionWords { only_english, only_foreign: foreign }
});

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{M}]+").expect("a valid pattern"));
/// A letter of an alphabet that English is not written in. Decorative letters such as 𝓱 belong to none.
static OTHER_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{L}--\p{Latin}--\p{Common}]").expect("a valid pattern"));

pub(crate) fn is_foreign(text: &str, vocabulary: &Vocabulary) -> Result<bool> {
    let text = text.replace(GAP, " ").replace("[NEWLINE]", " ");
    let text = if text.is_ascii() { text } else { text.nfc().collect() };
    let is_tag = |piece: &&str| piece.starts_with(['@', '#']) || piece.contains("://") || piece.starts_with("www.");
    let is_face = |piece: &&str| piece.contains('(') && piece.contains(')') && piece.chars().count() <= 12;
    let pieces: Vec<&str> = text.split_whitespace().filter(|piece| !is_tag(piece) && !is_face(piece)).collect();
    let words: Vec<&str> = pieces.iter().flat_map(|piece| WORD.find_iter(piece)).map(|word| word.as_str()).collect();
    let (latin, other): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.is_ascii() || is_latin(word));
    let lowered: Vec<String> = latin.iter().map(|word| word.to_lowercase()).collect();
    let english = lowered.iter().filter(|word| FUNCTION_WORDS.only_english.contains(word.as_str())).count();

    // In bytes, because a Chinese character or a Hindi syllable says as much as several Latin letters.
    let other_bytes: usize = other.iter().map(|word| bytes_in_one_script(word)).sum();
    let is_loanword = !latin.is_empty() && other.len() == 1 && other[0].chars().count() <= 3;
    if other_bytes > latin.concat().len() * if english > 0 { 3 } else { 1 } && !is_loanword {
        return Ok(true);
    } else if latin.len() < 3 || english * 8 >= latin.len() {
        return Ok(false);
    }
    // Names are alike in every language, so they are set aside, unless the text is all in capitals.
    let is_name = |word: &str| word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
    let plain = (0..latin.len().min(MOST_WORDS)).filter(|&at| at == 0 || !is_name(latin[at]));
    is_another_latin_language(&plain.map(|at| lowered[at].as_str()).collect::<Vec<_>>(), english, vocabulary)
}

fn is_latin(word: &str) -> bool {
    word.chars().all(|letter| matches!(u32::from(letter), ..0x250 | 0x300..0x370 | 0x1e00..0x1f00))
        && word.contains(char::is_alphabetic)
}

/// Faces such as (ツ), ಠ_ಠ and ㅠㅠ borrow single letters, and decorations such as уσυ mix alphabets as no word does.
fn bytes_in_one_script(word: &str) -> usize {
    let letters: Vec<char> = OTHER_SCRIPT.find_iter(word).flat_map(|letter| letter.as_str().chars()).collect();
    let alphabet = |&letter: &char| match u32::from(letter) {
        code @ 0x900..0xe00 => code >> 7,
        // Chinese, Japanese and Korean share characters.
        0x3000.. => 0,
        code => code >> 8,
    };
    let is_word = letters.iter().all(|letter| alphabet(letter) == alphabet(&letters[0]) && *letter != '彡')
        && letters.iter().any(|letter| *letter != letters[0]);
    if is_word || letters.len() > 8 { letters.iter().map(|letter| letter.len_utf8()).sum() } else { 0 }
}

/// `words` are in lower case, and the text has `english` English function words.
fn is_another_latin_language(words: &[&str], english: usize, vocabulary: &Vocabulary) -> Result<bool> {
    let mut unknown = 0;
    for word in words {
        unknown += usize::from(!word.is_ascii() || vocabulary.ids(&format!(" {word}"))?.len() > 1);
    }
    let clues = |language: Lang| {
        let is_clue = |word: &&&str| FUNCTION_WORDS.only_foreign.get(*word).is_some_and(|of| of.contains(&language));
        words.iter().filter(is_clue).collect::<HashSet<_>>().len()
    };
    let most_clues = LISTED.iter().map(|&(_, language)| clues(language)).max().unwrap_or(0);
    if unknown == 0 || english > 0 || most_clues > 2 {
        return Ok(unknown > 0 && most_clues > 2 * english + 2);
    }

    // The more of the words are strange, the less sure their spelling need make it.
    let sentence = words.join(" ");
    let margin = |language: Lang| {
        let found = Detector::with_allowlist(vec![Lang::Eng, language]).detect(&sentence);
        found.filter(|found| found.lang() != Lang::Eng).map_or(0.0, |found| found.confidence())
    };
    let mut suspects = LISTED.iter().map(|&(_, language)| language).filter(|&language| clues(language) == most_clues);
    let is_accented = words.iter().any(|word| !word.is_ascii());
    Ok(match most_clues {
        2 if unknown * 4 >= words.len() && suspects.any(|language| margin(language) > 0.0) => true,
        1 if unknown * 3 >= words.len() && words.len() > 3 && suspects.any(|language| margin(language) > 0.3) => true,
        _ => {
            let needed = if is_accented || most_clues > 0 { 0.5 } else { 0.95 };
            unknown >= 3
                && unknown * 3 >= words.len() * 2
                && whatlang::detect_lang(&sentence).is_some_and(|it| margin(it) > needed)
        }
    })
}
