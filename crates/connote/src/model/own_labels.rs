//! A model for a user's own labels with no training: a masked language model, asked which label's word fills a gap.

use candle_core::{Device, Tensor};

use super::masked_lm::REFERENCE;
use super::{Model, ModelFiles, Precision};
use crate::cloze::as_words;
use crate::encoder::Weights;
use crate::labels::{LabelIndex, key};
use crate::pretrained::prepared;
use crate::text::{ENGLISH, TEMPLATE_GAP};
use crate::{Error, Head, HeadKind, Result};

/// This and the next fitted both emotions and events on dev data.
const SCALE: f32 = 1.2;
/// How much a word's gist counts beside its own vector.
const GIST: f64 = 0.3;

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
    pub(crate) fn head(&self) -> Result<(Head, Vec<String>)> {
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
        let model =
            Self::masked_lm(&own.base, head, &words, precision).and_then(|files| files.made_fair(&words, precision));
        let mut files = model.map_err(|error| error.in_model(&own.base))?;
        files.manifest.languages.extend((own.base == OwnLabels::DEFAULT_BASE).then(|| ENGLISH.to_owned()));
        Ok(files)
    }

    fn made_fair(mut self, words: &[String], precision: Precision) -> Result<Self> {
        let (model, vectors) = (Model::new(&self)?, self.weights.float("heads.0.weight")?);
        let states = |texts: &[&str]| Ok::<_, Error>(Tensor::new(model.vectors(texts)?, &Device::Cpu)?);
        // A word's gist is what the model would say of it as a text. It holds a phrase's meaning as its tokens do not.
        let sentences: Vec<String> = words.iter().map(|word| as_sentence(word)).collect();
        let (gists, head) = (states(&sentences.iter().map(String::as_str).collect::<Vec<_>>())?, &model.heads[0]);
        let vectors = (contrasts(&vectors, head)? + contrasts(&gists, head)? * GIST)?;
        let mean_state = || {
            let mean = states(&Vec::from_iter(REFERENCE.lines()))?.mean(0)?;
            Ok(((), Weights([("mean".into(), mean.into())].into())))
        };
        let ((), kept) =
            prepared(&self.manifest.base, &format!("reference-{precision:?}"), &head.template, mean_state)?;
        self.weights.insert("heads.0.bias", fair_bias(&vectors, &kept.float("mean")?, head)?);
        self.weights.insert("heads.0.weight", vectors);
        Ok(self)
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

/// Takes off each word's mean score on the reference texts, whose mean state is `mean`.
///
/// So a common word has no head start. A label's words share one chance, so it gains nothing by having more.
fn fair_bias(vectors: &Tensor, mean: &Tensor, head: &Head) -> Result<Tensor> {
    let shares = Tensor::from_iter(head.word_owners().map(|label| (head.words[label] as f32).ln()), &Device::Cpu)?;
    Ok((mean.unsqueeze(0)?.matmul(&vectors.t()?)?.squeeze(0)? + shares)?.neg()?)
}
