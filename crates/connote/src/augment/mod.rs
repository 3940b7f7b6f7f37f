//! Back-translation: paraphrases a text by translating it into a pivot language and back.

mod command;
mod filter;
mod prompts;
mod t5;
mod t5_weights;

use std::path::PathBuf;

use crate::cache::Cache;
use crate::{Error, Precision, Result, Status};
use filter::Filter;
use prompts::Prompted;

/// A longer text is not translated: a small model would leave most of it out.
pub const MAX_CHARACTERS: usize = 1000;

#[derive(Clone, Debug)]
pub enum Translator {
    /// A flan-T5 model: a hub id or a folder.
    Model { name: String, precision: Precision },
    /// A program and its arguments, in which `{from}` and `{to}` stand for the languages. It reads lines, and writes one
    /// for each.
    Command(Vec<String>),
}

impl Translator {
    pub const DEFAULT_MODEL: &str = "google/flan-t5-base";
}

#[derive(Clone, Debug)]
pub struct BackTranslation {
    pub translator: Translator,
    /// The texts' language, as the translator names it.
    pub language: String,
    pub pivots: Vec<String>,
    /// The least cosine between a text's sentence vector and a paraphrase's. With none, nothing is dropped.
    pub least_similarity: Option<f32>,
    /// A file that keeps translations for later runs.
    pub cache: Option<PathBuf>,
}

/// Why a text has no paraphrase through some pivot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    Untranslated,
    Duplicate,
    WrongLanguage,
    FarInMeaning,
}

pub type Paraphrase = std::result::Result<String, Dropped>;

impl Default for BackTranslation {
    fn default() -> Self {
        Self {
            translator: Translator::Model { name: Translator::DEFAULT_MODEL.into(), precision: Precision::Int8 },
            language: "en".into(),
            pivots: ["es", "fr", "de"].map(String::from).to_vec(),
            least_similarity: Some(Self::DEFAULT_SIMILARITY),
            cache: None,
        }
    }
}

impl BackTranslation {
    pub const DEFAULT_SIMILARITY: f32 = 0.8;

    /// Finds what is wrong with the languages, before anything is downloaded.
    pub fn check(&self) -> Result<()> {
        let languages: Vec<&String> = self.pivots.iter().chain([&self.language]).collect();
        if self.pivots.is_empty() || (1..languages.len()).any(|at| languages[..at].contains(&languages[at])) {
            return Err(Error::Data("the pivot languages must differ from each other and from the texts' own".into()));
        }
        match &self.translator {
            Translator::Model { .. } => languages.iter().try_for_each(|code| prompts::language(code).map(drop)),
            Translator::Command(words) => command::check(words),
        }
    }

    /// For each pivot, each text's paraphrase. `progress` is told how many round trips are done, of how many.
    pub fn run(&self, texts: &[&str], progress: &mut dyn FnMut(usize, usize)) -> Result<Vec<Vec<Paraphrase>>> {
        self.check()?;
        let (mut cache, mut model, mut all) = (Cache::open(self.cache.as_deref(), "translation")?, None, Vec::new());
        let mut translate = |texts: &[String], from: &str, to: &str| match &self.translator {
            Translator::Command(words) => command::translate(words, texts, from, to),
            Translator::Model { name, precision } => {
                let loaded = model.take().map_or_else(|| Prompted::open(name, *precision), Ok)?;
                model.insert(loaded).translate(texts, from, to)
            }
        };
        let usable: Vec<&str> = texts.iter().copied().filter(|text| is_translatable(text)).collect();
        for pivot in &self.pivots {
            let round_trip = |texts: &[&str]| {
                let lines: Vec<String> = texts.iter().map(|text| one_line(text)).collect();
                let there = translate(&lines, &self.language, pivot)?;
                Ok(translate(&there, pivot, &self.language)?
                    .into_iter()
                    .map(|back| Some(back).filter(|it| !it.is_empty()))
                    .collect())
            };
            let (maker, before) =
                (format!("{:?}", (&self.translator, &self.language, pivot)), all.len() * usable.len());
            let count = |done| progress(before + done, self.pivots.len() * usable.len());
            let mut found = cache.answers(&maker, &usable, round_trip, count)?.into_iter();
            let mut paraphrase = |text: &str| is_translatable(text).then(|| found.next()).flatten().flatten();
            all.push(texts.iter().map(|text| paraphrase(text).ok_or(Dropped::Untranslated)).collect());
        }
        if let Some(least) = self.least_similarity {
            Filter::new(least)?.apply(texts, &mut all)?;
        }
        Ok(all)
    }
}

fn is_translatable(text: &str) -> bool {
    Status::of(text) == Status::Ok && text.chars().nth(MAX_CHARACTERS).is_none()
}

fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// How many of one pivot's paraphrases were kept, and why the others were not.
pub fn tally(paraphrases: &[Paraphrase]) -> String {
    let count = |reason| paraphrases.iter().filter(|paraphrase| paraphrase.as_ref().err().copied() == reason).count();
    format!(
        "{} of {} kept; dropped {} as duplicates, {} in the wrong language, {} far in meaning, {} blank or too long",
        count(None),
        paraphrases.len(),
        count(Some(Dropped::Duplicate)),
        count(Some(Dropped::WrongLanguage)),
        count(Some(Dropped::FarInMeaning)),
        count(Some(Dropped::Untranslated)),
    )
}
