//! Normalises a text while keeping track of where each part came from.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::Reading;

/// Marks the word left out of a text, as in the IEST data.
pub const GAP: &str = "[#TRIGGERWORD#]";

/// Whether a cell holds no text: nothing visible, or one of the ways that tools and people write "no value".
pub fn is_blank(text: &str) -> bool {
    let invisible = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}');
    let text = text.trim_matches(invisible);
    ["", "n/a", "#n/a", "na", "<na>", "nan", "null"].iter().any(|blank| text.eq_ignore_ascii_case(blank))
}

/// Whether a text says nothing: it is blank, a few dashes or dots, or what Reddit leaves of a deleted post.
pub(crate) fn says_nothing(text: &str) -> bool {
    let text = text.trim();
    is_blank(text)
        || ["-–—", ".…"].iter().any(|marks| text.chars().all(|c| marks.contains(c)))
        || ["n.a.", "[deleted]", "[removed]"].iter().any(|nothing| text.eq_ignore_ascii_case(nothing))
}

/// The same for texts that differ only in letter case, spacing, mentions and links.
pub(crate) fn duplicate_key(text: &str) -> String {
    normalized(text).split_whitespace().collect::<String>().to_lowercase()
}

pub(crate) fn normalized(text: &str) -> String {
    Cleaned::new(text, Reading { normalize: true, ..Reading::default() }).text
}

/// Everything that may be replaced. `replacement` tells the alternatives apart by how a match starts.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)
          \[\#TRIGGERWORD\#\]
        | \s* \[NEWLINE\] \s* | \s{2,} | [\s&&[^\ ]]
        | (?-u:\B) @[A-Za-z0-9_]+ (?: \ +@[A-Za-z0-9_]+ )*
        | (?-u:\b) (?i-u: https?:// | www\. ) [!-~&&[^\[]]* [A-Za-z0-9/=_\#-]
        | &\#?[A-Za-z0-9]{1,31};
        | [‘’“”]
        | [A-Za-z\x{C0}-\x{4FF}\x{3041}-\x{30FF}] [\x{300}-\x{36F}\x{3099}\x{309A}]+ | [\x{1100}-\x{11FF}]{2,3}
        | \p{Regional_Indicator}{2}
        | \p{Extended_Pictographic} (?: [\p{Emoji_Modifier}\x{FE0F}] | \x{200D}\p{Extended_Pictographic} )*",
    )
    .expect("a valid pattern")
});

pub(super) struct Cleaned {
    pub text: String,
    /// Where the gaps are in `text`.
    pub gaps: Vec<Range<usize>>,
    /// Each replacement's place in `text`, and the place in the original of what it replaced.
    edits: Vec<(Range<usize>, Range<usize>)>,
}

impl Cleaned {
    pub fn new(original: &str, reading: Reading) -> Self {
        let mut cleaned = Self { text: String::with_capacity(original.len()), gaps: Vec::new(), edits: Vec::new() };
        let mut from = 0;
        for found in SPECIAL.find_iter(original) {
            let Some(replacement) = replacement(found.as_str(), reading) else { continue };
            cleaned.text.push_str(&original[from..found.start()]);
            let start = cleaned.text.len();
            let is_emoji_name = replacement.len() > 1 && replacement.starts_with(' ');
            if !(is_emoji_name && cleaned.text.ends_with(&*replacement)) {
                cleaned.text.push_str(&replacement);
            }
            if replacement == GAP {
                cleaned.gaps.push(start..cleaned.text.len());
            }
            cleaned.edits.push((start..cleaned.text.len(), found.range()));
            from = found.end();
        }
        cleaned.text.push_str(&original[from..]);
        cleaned
    }

    /// The part of `text` that is read. A byte-level vocabulary would make tokens of outer spaces.
    pub fn body(&self, reading: Reading) -> Range<usize> {
        if !reading.normalize {
            return 0..self.text.len();
        }
        let mut body = self.text.trim_ascii_end();
        if reading.ignore_final_stop {
            let bare = body.trim_end_matches('.');
            // Three or more are an ellipsis, which says something.
            body = body.get(..bare.len() + 3).unwrap_or(bare.trim_ascii_end());
        }
        body.len() - body.trim_start().len()..body.len()
    }

    /// The part of the original that `span` of the cleaned text came from. A replacement is never divided.
    pub fn original(&self, span: &Range<usize>) -> Range<usize> {
        let before = |count: usize| count.checked_sub(1).map(|last| &self.edits[last]);
        let start = match before(self.edits.partition_point(|(edit, _)| edit.start <= span.start)) {
            Some((edit, original)) if span.start < edit.end => original.start,
            Some((edit, original)) => original.end + span.start - edit.end,
            None => span.start,
        };
        let end = match before(self.edits.partition_point(|(edit, _)| edit.start < span.end)) {
            Some((edit, original)) => original.end + span.end.saturating_sub(edit.end),
            None => span.end,
        };
        start..end.max(start)
    }
}

fn is_part_of_a_letter(part: char) -> bool {
    matches!(u32::from(part), 0x300..0x370 | 0x1100..0x1200 | 0x3099..=0x309a)
}

fn replacement(found: &str, reading: Reading) -> Option<Cow<'_, str>> {
    Some(match found.chars().next()? {
        _ if found == GAP => GAP.into(),
        _ if !reading.normalize => return None,
        // A Mac may store an accent apart from its letter.
        _ if found.ends_with(is_part_of_a_letter) => (!is_nfc(found)).then(|| found.nfc().collect::<String>())?.into(),
        first if first == '[' || first.is_whitespace() => " ".into(),
        '@' => "@user".into(),
        'h' | 'H' | 'w' | 'W' => "http".into(),
        '‘' | '’' => "'".into(),
        '“' | '”' => "\"".into(),
        '&' => {
            let decoded = html_escape::decode_html_entities(found);
            if decoded == found {
                return None;
            }
            Cleaned::new(&decoded, reading).text.into()
        }
        _ if reading.spell_emoji => {
            let emoji = emojis::get(found).or_else(|| emojis::get(&found[..found.ceil_char_boundary(1)]))?;
            format!(" {} ", emoji.with_skin_tone(emojis::SkinTone::Default).unwrap_or(emoji).name()).into()
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const READING: Reading = Reading {
        normalize: true,
        spell_emoji: true,
        window: 128,
        ignore_names: false,
        ignore_final_stop: false,
        at_gap: false,
        by_word: false,
        for_members: false,
    };

    #[test]
    fn names_links_entities_and_emoji_are_normalised() {
        for (text, expected) in [
            ("@ann @bo_1 hi, mail a@b.org", "@user hi, mail a@b.org"),
            ("see https://t.co/x?a=1&amp;b=2, or WWW.a.org.", "see http, or http."),
            ("http://a.co[NEWLINE]I cried", "http I cried"),
            ("cafe\u{301} w\u{302}", "café ŵ"),
            ("awww.so good", "awww.so good"),
            ("R&amp;D &lt;3 &#8217; &nope; AT&T", "R&D <3 ' &nope; AT&T"),
            ("it’s “fine”\r\n  now[NEWLINE] ok", "it's \"fine\" now ok"),
            ("no😡😡😡!👍🏽&#128545;", "no enraged face ! thumbs up  enraged face "),
            ("❤ ❤️", " red heart   red heart "),
        ] {
            assert_eq!(Cleaned::new(text, READING).text, expected);
        }
    }

    #[test]
    fn a_model_that_does_not_normalise_still_sees_the_gap() {
        let cleaned = Cleaned::new("@a  [#TRIGGERWORD#] 😡", Reading { normalize: false, ..READING });
        assert_eq!(
            (cleaned.text.as_str(), cleaned.gaps.len(), &cleaned.gaps[0]),
            ("@a  [#TRIGGERWORD#] 😡", 1, &(4..19))
        );
    }

    #[test]
    fn spans_lead_back_to_the_original() {
        let text = "@somebody said &quot;no&quot; 😡 again";
        let cleaned = Cleaned::new(text, READING);
        for (word, source) in
            [("user", "@somebody"), ("said", "said"), ("no", "no"), ("face", "😡"), ("again", "again")]
        {
            let start = cleaned.text.find(word).unwrap();
            assert_eq!(&text[cleaned.original(&(start..start + word.len()))], source);
        }
    }
}
