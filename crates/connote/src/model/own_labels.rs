//! A model for a user's own labels with no training: a masked language model, asked which label's word fills a gap.

use candle_core::{Device, Tensor};

use super::{Manifest, Model, ModelFiles, Precision};
use crate::cloze::{as_words, word_vector};
use crate::encoder::{POSITIONS, add_smoothing, quantize};
use crate::labels::{LabelIndex, key};
use crate::pretrained::{Checkpoint, Top};
use crate::text::{Reader, Reading, TEMPLATE_GAP, Vocabulary};
use crate::{Error, Head, HeadKind, Result};

/// Model-written texts on unrelated subjects. A word that fits after all of them is merely common.
const REFERENCE: &str = include_str!("reference.txt");
/// This and the next fitted both emotions and events on dev data.
const SCALE: f32 = 1.2;
/// How much a word's gist counts beside its own vector.
const GIST: f64 = 0.3;
const WINDOW: usize = 256;
/// How many of the reference texts the int8 smoothing is measured on.
const SMOOTHING_TEXTS: usize = 12;

/// Labels, and what a masked language model is asked in order to choose among them.
#[derive(Clone, Debug)]
pub struct OwnLabels {
    /// Each label with words that mean it. With none, its name is its word.
    pub labels: Vec<(String, Vec<String>)>,
    /// Follows the text, with one `<mask>`.
    pub template: String,
    /// A hub id or a folder.
    pub base: String,
}

impl OwnLabels {
    pub const DEFAULT_BASE: &str = "FacebookAI/roberta-large";
    pub const DEFAULT_TEMPLATE: &str = "In one word: <mask>.";

    /// Repeats of a label, in any letter case, are one label with all their words.
    pub fn new(entries: impl IntoIterator<Item = (String, Vec<String>)>) -> Self {
        let mut labels: Vec<(String, Vec<String>)> = Vec::new();
        for (label, words) in entries.into_iter().filter(|(label, _)| !label.trim().is_empty()) {
            match labels.iter_mut().find(|(known, _)| key(known) == key(&label)) {
                Some((_, known)) => known.extend(words),
                None => labels.push((label.trim().to_owned(), words)),
            }
        }
        Self { labels, template: Self::DEFAULT_TEMPLATE.into(), base: Self::DEFAULT_BASE.into() }
    }

    /// Finds what is wrong with the labels or the template, before anything is downloaded.
    pub fn check(&self) -> Result<()> {
        self.head().map(drop)
    }

    /// The head, and its words in the order of its rows.
    fn head(&self) -> Result<(Head, Vec<String>)> {
        if self.labels.len() < 2 {
            return Err(Error::Data("there must be two or more labels to choose from, as in billing,delivery".into()));
        }
        if self.template.matches(TEMPLATE_GAP).count() != 1 {
            return Err(Error::Data(format!("a template needs exactly one {TEMPLATE_GAP}")));
        }
        let mut head = Head::new("label", HeadKind::SingleLabel, self.labels.iter().map(|l| l.0.clone()).collect());
        LabelIndex::new(&head).check_size(&head.name)?;
        let words = self.labels.iter().map(|(label, words)| match &words[..] {
            [] => vec![Some(as_words(label)).filter(|words| !words.is_empty()).unwrap_or_else(|| label.clone())],
            given => given.to_vec(),
        });
        let words: Vec<Vec<String>> = words.collect();
        (head.template, head.words) = (Some(self.template.clone()), words.iter().map(Vec::len).collect());
        head.calibration.scale = SCALE;
        Ok((head, words.concat()))
    }
}

impl ModelFiles {
    /// A model with one head, `label`, that chooses among `own`'s labels.
    pub fn for_labels(own: &OwnLabels, precision: Precision) -> Result<Self> {
        let (head, words) = own.head()?;
        Self::cloze(&own.base, head, &words, precision).map_err(|error| error.in_model(&own.base))
    }

    fn cloze(base: &str, head: Head, words: &[String], precision: Precision) -> Result<Self> {
        let mut checkpoint = Checkpoint::open(base, None, Top::Nothing)?;
        if !checkpoint.has_masked_lm()? {
            let reason = "it cannot fill gaps, and labels with no training need a masked language model".into();
            return Err(Error::Unsupported { model: base.to_owned(), reason });
        }
        let ((encoder, mut weights), tokenizer) =
            (checkpoint.load_hashed(Top::MaskedLm)?, checkpoint.tokenizer_json()?);
        let vocabulary = Vocabulary::from_json(&tokenizer)?;
        let window = WINDOW.min(weights.float(POSITIONS)?.dim(0)?);
        let reading = Reading::normalized(&vocabulary, window)?;
        let vector = |word: &String| {
            word_vector(word, &weights, &vocabulary)?.ok_or_else(|| Error::Data(format!("{word:?} is not a word")))
        };
        let vectors = Tensor::cat(&words.iter().map(vector).collect::<Result<Vec<_>>>()?, 0)?;
        let mut manifest = Manifest::new(checkpoint.base, encoder, reading, vec![head]);
        if base == OwnLabels::DEFAULT_BASE {
            manifest.languages = vec![crate::text::ENGLISH.to_owned()];
        }
        // There are no files to hash yet, and the model's own hash must change with its words.
        manifest.sha256.insert("words".into(), super::folder::sha256((words.join("\n") + REFERENCE).as_bytes()));
        let reference: Vec<&str> = REFERENCE.lines().collect();
        if precision == Precision::Int8 {
            let reader = Reader::new(vocabulary, reading, &manifest.heads).map_err(|e| Error::Data(e.to_string()))?;
            let sample = reference.iter().take(SMOOTHING_TEXTS).map(|text| reader.sequences(text));
            add_smoothing(encoder, &mut weights, &sample.collect::<Result<Vec<_>>>()?.concat())?;
            quantize(encoder, &mut weights)?;
        }

        weights.insert("heads.0.weight", vectors.clone());
        weights.insert("heads.0.bias", Tensor::new(vec![0f32; words.len()], &Device::Cpu)?);
        let model = Model::new(&manifest, &weights, &tokenizer)?;
        let states = |texts: &[&str]| Ok::<_, Error>(Tensor::new(model.vectors(texts)?, &Device::Cpu)?);
        // A word's gist is what the model would say of it as a text. It holds a phrase's meaning as its tokens do not.
        let sentences: Vec<String> = words.iter().map(|word| as_sentence(word)).collect();
        let (gists, head) = (states(&sentences.iter().map(String::as_str).collect::<Vec<_>>())?, &manifest.heads[0]);
        let vectors = (contrasts(&vectors, head)? + contrasts(&gists, head)? * GIST)?;
        weights.insert("heads.0.bias", fair_bias(&vectors, &states(&reference)?, head)?);
        weights.insert("heads.0.weight", vectors);
        Ok(Self { manifest, weights, tokenizer: tokenizer.into() })
    }
}

fn as_sentence(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    format!("{}{rest}.", first.to_uppercase())
}

/// How each word's vector differs from the mean label's, at length 1. So "issue" says nothing among "legal issue" and
/// "money issue", and a word of several tokens, whose mean is short, counts as much as any other.
fn contrasts(vectors: &Tensor, head: &Head) -> Result<Tensor> {
    let shares = head.word_owners().map(|label| 1.0 / (head.words[label] * head.words.len()) as f32);
    let centred = vectors.broadcast_sub(&Tensor::from_iter(shares, &Device::Cpu)?.unsqueeze(0)?.matmul(vectors)?)?;
    Ok(centred.broadcast_div(&(centred.sqr()?.sum_keepdim(1)? + 1e-6)?.sqrt()?)?)
}

/// Takes off each word's mean score on the reference texts, whose `states` are `[texts, width]`.
///
/// So a common word has no head start. A label's words share one chance, so it gains nothing by having more.
fn fair_bias(vectors: &Tensor, states: &Tensor, head: &Head) -> Result<Tensor> {
    let shares = Tensor::from_iter(head.word_owners().map(|label| (head.words[label] as f32).ln()), &Device::Cpu)?;
    Ok((states.mean_keepdim(0)?.matmul(&vectors.t()?)?.squeeze(0)? + shares)?.neg()?)
}
