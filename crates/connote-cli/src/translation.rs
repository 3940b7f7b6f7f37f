//! The options that choose how texts are back-translated.

use anyhow::{Context, Result};
use connote::Precision;
use connote::augment::{BackTranslation, Translator};

use crate::model::announce;

#[derive(clap::Args)]
#[command(next_help_heading = "Translation")]
#[group(skip)]
pub struct Args {
    /// The pivot languages, as the translator names them
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', default_values_t = BackTranslation::default().pivots)]
    via: Vec<String>,
    /// The texts' language, as the translator names it
    #[arg(long, value_name = "LANGUAGE", default_value_t = BackTranslation::default().language)]
    from: String,
    /// A command that translates lines, such as 'apertium -u {from}-{to}'. No shell runs it
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["translation_model", "f32"])]
    translator: Option<String>,
    /// A flan-T5 model: a hub id or a folder
    #[arg(long, value_name = "HUB_ID", default_value = Translator::DEFAULT_MODEL)]
    translation_model: String,
    /// Run that model without rounding it to int8
    #[arg(long)]
    f32: bool,
    /// Drop a paraphrase whose cosine with its text is lower
    #[arg(long, value_name = "X", default_value_t = BackTranslation::DEFAULT_SIMILARITY, value_parser = share)]
    min_similarity: f32,
    /// Drop nothing: keep duplicates, other languages and changed meanings
    #[arg(long, conflicts_with = "min_similarity")]
    keep_all: bool,
}

fn share(text: &str) -> Result<f32> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).context("expected a number from 0 to 1")
}

impl Args {
    pub fn settings(self) -> Result<BackTranslation> {
        let precision = if self.f32 { Precision::F32 } else { Precision::Int8 };
        let translator = match &self.translator {
            Some(command) => Translator::Command(shlex::split(command).context("--translator has an unclosed quote")?),
            None => Translator::Model { name: self.translation_model.clone(), precision },
        };
        let trimmed = self.via.iter().map(|pivot| pivot.trim().to_owned()).filter(|pivot| !pivot.is_empty());
        let least_similarity = Some(self.min_similarity).filter(|_| !self.keep_all);
        let settings = BackTranslation {
            translator,
            language: self.from,
            pivots: trimmed.collect(),
            least_similarity,
            cache: None,
        };
        settings.check()?;
        if self.translator.is_none() && self.translation_model == Translator::DEFAULT_MODEL {
            announce("translating needs", Translator::DEFAULT_MODEL);
        }
        Ok(settings)
    }
}
