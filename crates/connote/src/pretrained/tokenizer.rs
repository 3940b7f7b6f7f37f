//! Gives a checkpoint's tokenizer as `tokenizer.json`, building it where an older checkpoint has only a vocabulary.

use std::path::Path;

use serde::Deserialize;
use tokenizers::models::{bpe::BPE, wordpiece::WordPiece};
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::{bert::BertPreTokenizer, byte_level::ByteLevel};
use tokenizers::{
    DecoderWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper, Tokenizer, TokenizerImpl,
};

use crate::{Error, Result};

/// Any one of these makes a tokenizer. In order of preference.
pub(super) const FILE_SETS: [&[&str]; 3] = [&["tokenizer.json"], &["vocab.txt"], &["vocab.json", "merges.txt"]];

/// Others, such as BERTweet's and the Japanese ones, have the same files but split words in their own way.
const CLASSES: [&str; 5] = ["Bert", "DistilBert", "Roberta", "XLMRoberta", "Electra"];

#[derive(Deserialize, Default)]
#[serde(default)]
struct Settings {
    tokenizer_class: Option<String>,
    do_lower_case: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    strip_accents: Option<bool>,
    add_prefix_space: Option<bool>,
}

/// One that neither pads nor cuts short, and reads the spelling of a control token as text.
pub(crate) fn plain_tokenizer(json: &[u8]) -> Result<Tokenizer> {
    let mut tokenizer = parse(json)?;
    tokenizer.with_truncation(None)?.with_padding(None).set_encode_special_tokens(true);
    Ok(tokenizer)
}

/// Told no kind of vocabulary, the library copies it twice over to find out, which is a third of `fast`'s start-up.
fn parse(json: &[u8]) -> Result<Tokenizer> {
    type With<M> = TokenizerImpl<M, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;
    (serde_json::from_slice::<With<BPE>>(json).map(Tokenizer::from))
        .or_else(|_| serde_json::from_slice::<With<WordPiece>>(json).map(Tokenizer::from))
        .or_else(|_| serde_json::from_slice(json))
        .map_err(Error::in_file("tokenizer.json"))
}

pub(super) fn files(folder: &Path) -> Option<&'static [&'static str]> {
    FILE_SETS.into_iter().find(|files| files.iter().all(|file| folder.join(file).is_file()))
}

pub(super) fn json(folder: &Path, model: &str) -> Result<Vec<u8>> {
    let path = |file: &str| folder.join(file).display().to_string();
    let settings: Settings = match std::fs::read(path("tokenizer_config.json")) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(Error::in_file("tokenizer_config.json"))?,
        Err(_) => Settings::default(),
    };
    let is_known = |class: &String| CLASSES.contains(&class.trim_end_matches("Fast").trim_end_matches("Tokenizer"));
    let mut tokenizer = match (files(folder), settings.tokenizer_class.as_ref().filter(|class| !is_known(class))) {
        (Some([file @ "tokenizer.json"]), _) => parse(&std::fs::read(path(file)).map_err(Error::in_file(file))?)?,
        (_, Some(class)) => {
            return Err(Error::Unsupported { model: model.to_owned(), reason: format!("it needs a {class}") });
        }
        (Some([vocabulary]), _) => {
            let mut tokenizer = Tokenizer::new(WordPiece::from_file(&path(vocabulary)).build()?);
            tokenizer.with_normalizer(Some(BertNormalizer::default())).with_pre_tokenizer(Some(BertPreTokenizer));
            tokenizer
        }
        (Some([vocabulary, merges]), _) => {
            let bytes = ByteLevel::default().add_prefix_space(false);
            let mut tokenizer = Tokenizer::new(BPE::from_file(&path(vocabulary), &path(merges)).build()?);
            tokenizer.with_pre_tokenizer(Some(bytes)).with_post_processor(Some(bytes));
            tokenizer
        }
        _ => return Err(Error::compute("it has no tokenizer.json, vocab.txt, or vocab.json with merges.txt")),
    };

    // As in transformers, the settings override what `tokenizer.json` says.
    if let Some(&NormalizerWrapper::BertNormalizer(mut bert)) = tokenizer.get_normalizer() {
        bert.lowercase = settings.do_lower_case.unwrap_or(bert.lowercase);
        bert.handle_chinese_chars = settings.tokenize_chinese_chars.unwrap_or(bert.handle_chinese_chars);
        bert.strip_accents = settings.strip_accents.or(bert.strip_accents);
        tokenizer.with_normalizer(Some(bert));
    }
    if let (Some(&PreTokenizerWrapper::ByteLevel(bytes)), Some(add)) =
        (tokenizer.get_pre_tokenizer(), settings.add_prefix_space)
    {
        tokenizer.with_pre_tokenizer(Some(bytes.add_prefix_space(add)));
    }
    Ok(tokenizer.to_string(false)?.into_bytes())
}
