//! Keeps the few texts that best stand for each label, overall and in each group.

use std::collections::HashMap;
use std::ops::Range;

use connote::{Model, label_key};
use maud::{Markup, html};

use crate::Result;

/// More than are shown, since some may turn out to come from a small group.
const KEPT: usize = 12;
const KEPT_IN_GROUP: usize = 3;
const LONGEST: usize = 400;
/// Texts of about this many bytes make the best quotes.
const READABLE: Range<usize> = 25..240;

#[derive(Clone)]
pub(super) struct Quote {
    text: String,
    /// In order. `None` if the evidence is not known.
    marked: Option<Vec<Range<usize>>>,
}

impl Quote {
    /// `words` are the evidence, in the order of the text.
    pub fn new(text: &str, words: Option<Vec<String>>) -> Self {
        let mut from = 0;
        let place = |word: &String| {
            let is_whole = |&at: &usize| {
                !text[..at].ends_with(char::is_alphanumeric)
                    && !text[at + word.len()..].starts_with(char::is_alphanumeric)
            };
            let start = text[from..].match_indices(word).map(|(at, _)| from + at).find(is_whole)?;
            from = start + word.len();
            Some(start..from)
        };
        Self { text: text.to_owned(), marked: words.map(|words| words.iter().filter_map(place).collect()) }
    }

    /// Marks the evidence for one of `model`'s heads, unless it is known already.
    pub fn explained(mut self, model: Option<&Model>, head: usize) -> Result<Self> {
        if let Some(model) = model.filter(|_| self.marked.is_none()) {
            let evidence = model.explain(&[&self.text])?.remove(0).evidence.into_iter().nth(head);
            self.marked = evidence.map(|words| words.into_iter().map(|word| word.span).collect());
        }
        Ok(self)
    }

    /// A long text is cut to the part round its first evidence.
    pub fn html(&self) -> Markup {
        let (text, marked) = (&self.text, self.marked.as_deref().unwrap_or_default());
        let first = marked.first().filter(|first| first.end > LONGEST).map_or(0, |first| first.start);
        let start = text.floor_char_boundary(first.saturating_sub(LONGEST / 2));
        let (end, mut at, mut parts) = (text.ceil_char_boundary(start + LONGEST), start, Vec::new());
        for word in marked.iter().filter(|word| word.start >= start && word.end <= end) {
            parts.push((&text[at.min(word.start)..word.start], &text[word.clone()]));
            at = word.end;
        }
        html! {
            bdi {
                @if start > 0 { "…" }
                @for (before, word) in parts { (before) mark { (word) } }
                (&text[at..end])
                @if end < text.len() { "…" }
            }
        }
    }
}

struct Candidate {
    quote: Quote,
    merit: f32,
    /// Its group in each split.
    groups: Vec<usize>,
}

/// A head and a label, and for one group's quotes the split and the group.
pub(super) type Place = (usize, usize, Option<(usize, usize)>);

#[derive(Default)]
pub(super) struct Quotes(HashMap<Place, Vec<Candidate>>);

impl Quotes {
    pub fn offer(
        &mut self,
        head: usize,
        label: usize,
        groups: &[usize],
        text: &str,
        confidence: f32,
        quote: impl Fn(&str) -> Quote,
    ) {
        let merit = confidence * if READABLE.contains(&text.len()) { 1.0 } else { 0.7 };
        // A text may stand for its group in one split only. Seen under two, it could point to one person.
        let in_groups = groups
            .iter()
            .copied()
            .enumerate()
            .filter(|(split, _)| head == 0 && text.len() % groups.len() == *split)
            .map(Some);
        for group in in_groups.chain([None]) {
            let (kept, room) = (self.0.entry((head, label, group)).or_default(), group.map_or(KEPT, |_| KEPT_IN_GROUP));
            let rank = kept.partition_point(|candidate| candidate.merit >= merit);
            if rank < room && kept.iter().all(|candidate| label_key(&candidate.quote.text) != label_key(text)) {
                kept.insert(rank, Candidate { quote: quote(text), merit, groups: groups.to_vec() });
                kept.truncate(room);
            }
        }
    }

    /// The best first, leaving out those whose groups are not `safe`.
    pub fn best(&self, place: Place, safe: impl Fn(&[usize]) -> bool) -> impl Iterator<Item = Quote> {
        let kept = self.0.get(&place).into_iter().flatten();
        kept.filter(move |candidate| safe(&candidate.groups)).map(|candidate| candidate.quote.clone())
    }
}
