//! Turns a text into the token sequences that the encoder reads: clean, tokenise, cut into windows, add the template.

mod clean;
mod language;
mod names;
mod vocabulary;
mod windows;
mod words;

use std::ops::{Not, Range};

use serde::{Deserialize, Serialize};

use crate::encoder::Sequence;
use crate::{Error, Head, Result};
use clean::Cleaned;

pub use clean::{GAP, is_blank};
pub(crate) use clean::{duplicate_key, normalized, says_nothing};
pub(crate) use language::is_foreign;
pub(crate) use vocabulary::Vocabulary;

/// A longer text is not read, and gets the status `too_long`.
pub const MAX_CHARACTERS: usize = 100_000;

/// The one language that a model can be held to.
pub(crate) const ENGLISH: &str = "en";

/// Marks the place in a head's template where that head reads the encoder.
pub(crate) const TEMPLATE_GAP: &str = "<mask>";

/// How a model reads text. Saved with it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// Whether mentions, links, HTML entities, quotation marks, spaces and a long text's repeats are normalised.
    pub normalize: bool,
    /// Whether emoji are replaced by their names, for a vocabulary that has no tokens for them.
    pub spell_emoji: bool,
    /// The most tokens in one sequence, everything included.
    pub window: usize,
    /// Whether people's given names are all read as the same one.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub ignore_names: bool,
    /// Whether a full stop at the text's end is dropped.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub ignore_final_stop: bool,
    /// Whether heads with no templates read a text's own gap, where it has one, and not its first position.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub at_gap: bool,
    /// Whether the encoder is read at the first token of each word, for a BiLSTM.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub by_word: bool,
    /// Whether each window is also kept as text, which an ensemble's members read in their own ways.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub for_members: bool,
}

impl Reading {
    /// How a model that connote makes reads, in windows of at most `window` tokens.
    pub fn normalized(vocabulary: &Vocabulary, window: usize) -> Result<Self> {
        Ok(Self { normalize: true, spell_emoji: !vocabulary.tells_emoji_apart()?, window, ..Self::default() })
    }
}

/// A token, and the bytes of the original text that it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub id: u32,
    pub span: Range<usize>,
}

pub(crate) struct Reader {
    vocabulary: Vocabulary,
    reading: Reading,
    /// One for each head, or none if the heads all read the first position.
    templates: Vec<Vec<u32>>,
    /// The tokens of text that fit in a window.
    room: usize,
    /// The token that names are read as, if they are ignored.
    name: Option<u32>,
}

impl Reader {
    pub fn new(vocabulary: Vocabulary, reading: Reading, heads: &[Head]) -> Result<Self> {
        let mut templates = Vec::new();
        for template in heads.iter().filter_map(|head| head.template.as_ref()) {
            let template = format!(" {template}");
            let Some((before, after)) = template.split_once(TEMPLATE_GAP) else {
                return Err(Error::compute(format!("the template \"{}\" has no {TEMPLATE_GAP}", template.trim())));
            };
            templates
                .push([vocabulary.ids(before.trim_end())?, vec![vocabulary.mask], vocabulary.ids(after)?].concat());
        }
        if !templates.is_empty() && templates.len() != heads.len() {
            return Err(Error::compute("either every head has a template or none does"));
        }
        let room = reading.window.saturating_sub(2 + templates.iter().map(Vec::len).sum::<usize>());
        if room < 8 {
            return Err(Error::compute(format!("a window of {} tokens leaves no room for the text", reading.window)));
        }
        let name = vocabulary.ids(names::STAND_IN)?.first().copied().filter(|_| reading.ignore_names);
        Ok(Self { vocabulary, reading, templates, room, name })
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The text's tokens, with each gap as the mask token.
    pub fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        let cleaned = Cleaned::new(text, self.reading);
        let Range { start: mut from, end } = cleaned.body(self.reading);
        let mut stand_ins: Vec<_> = cleaned.gaps.iter().map(|gap| (gap.clone(), self.vocabulary.mask)).collect();
        if let Some(id) = self.name {
            stand_ins.extend(names::find(&cleaned.text).map(|name| (name, id)));
            stand_ins.sort_by_key(|(span, _)| span.start);
        }
        let mut tokens = Vec::new();
        for (span, id) in stand_ins {
            // As in pretraining, a token stands for the space before its word too.
            self.vocabulary.push_tokens(cleaned.text[from..span.start].trim_end(), from, &mut tokens)?;
            from = span.end;
            tokens.push(Token { id, span });
        }
        self.vocabulary.push_tokens(&cleaned.text[from..end], from, &mut tokens)?;
        for token in &mut tokens {
            token.span = cleaned.original(&token.span);
        }
        Ok(tokens)
    }

    /// One sequence for each window of the text. Together they hold all that it says.
    pub fn sequences(&self, text: &str) -> Result<Vec<Sequence>> {
        self.map_windows(text, |window, bytes| self.sequence(text, window, bytes))
    }

    /// The same sequences, with an omission for each word, and each of those words' bytes in `text`.
    pub fn sequences_by_word(&self, text: &str) -> Result<Vec<(Sequence, Vec<Range<usize>>)>> {
        self.map_windows(text, |window, bytes| {
            let words = words::words(text, window, self.vocabulary.mask).into_iter();
            // A sequence has its start token before the window's.
            let (spans, omissions): (Vec<_>, _) =
                words.map(|(span, tokens)| (span, tokens.start + 1..tokens.end + 1)).unzip();
            let mut sequence = Sequence { omissions, ..self.sequence(text, window, bytes.clone()) };
            let inside = |at: usize| at.clamp(bytes.start, bytes.end);
            let without = |word: &Range<usize>| {
                [&text[bytes.start..inside(word.start)], &text[inside(word.end)..bytes.end]].concat()
            };
            sequence.texts.extend(spans.iter().filter(|_| self.reading.for_members).map(without));
            (sequence, spans)
        })
    }

    /// The same sequences, each with the bytes in `text` of the words that a BiLSTM reads.
    pub fn sequences_with_spans(&self, text: &str) -> Result<Vec<(Sequence, Vec<Range<usize>>)>> {
        let span = |word: &[Token]| word[0].span.start..word[word.len() - 1].span.end;
        self.map_windows(text, |window, bytes| {
            (self.sequence(text, window, bytes), words::pieces(text, window).map(span).collect())
        })
    }

    /// `map` is given each window's tokens and its bytes of the text.
    fn map_windows<T>(&self, text: &str, map: impl Fn(&[Token], Range<usize>) -> T) -> Result<Vec<T>> {
        let mut tokens = self.tokens(text)?;
        if self.reading.normalize && tokens.len() > self.room {
            tokens = windows::without_repeats(text, &tokens);
        }
        let (windows, mut start) = (windows::split(text, &tokens, self.room), 0);
        let ends = windows.iter().skip(1).map(|next| text.floor_char_boundary(next[0].span.start)).chain([text.len()]);
        Ok(windows
            .iter()
            .zip(ends)
            .map(|(window, end)| map(window, std::mem::replace(&mut start, end).min(end)..end))
            .collect())
    }

    fn sequence(&self, text: &str, window: &[Token], bytes: Range<usize>) -> Sequence {
        let Vocabulary { start, end, mask, .. } = self.vocabulary;
        let mask_at = |ids: &[u32]| ids.iter().position(|&id| id == mask).map(|at| at as u32);
        let mut ids: Vec<u32> = [start].into_iter().chain(window.iter().map(|token| token.id)).collect();
        // A text's own gap takes the place of the first head's template.
        let gap = mask_at(&ids).filter(|_| self.reading.at_gap || !self.templates.is_empty());
        let mut reads = Vec::from_iter(gap.or(self.templates.is_empty().then_some(0)));
        for template in self.templates.iter().skip(reads.len()) {
            reads.extend(mask_at(template).map(|at| ids.len() as u32 + at));
            ids.extend(template);
        }
        if self.reading.by_word && !window.is_empty() {
            let start = |next: &mut u32, word: &[Token]| Some(std::mem::replace(next, *next + word.len() as u32));
            reads = words::pieces(text, window).scan(1, start).collect();
        }
        ids.push(end);
        let gaps = reads.iter().copied().filter(|&read| self.reading.by_word && ids[read as usize] == mask).collect();
        let texts = Vec::from_iter(self.reading.for_members.then(|| text[bytes].to_owned()));
        Sequence { ids, reads, omissions: Vec::new(), gaps, texts }
    }
}
