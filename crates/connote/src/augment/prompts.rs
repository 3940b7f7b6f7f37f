//! Translates by asking flan-T5 to.

use std::collections::BTreeMap;

use rayon::prelude::*;
use tokenizers::Tokenizer;

use super::t5::{MOST_TOKENS, Request, T5};
use super::{one_line, t5_weights};
use crate::encoder::{add_smoothing_by, quantize_linear, round_words};
use crate::pretrained::{locate, plain_tokenizer, prepared};
use crate::{Error, Precision, Result};

const LANGUAGES: [(&str, &str); 4] = [("en", "English"), ("de", "German"), ("es", "Spanish"), ("fr", "French")];

/// Requests to measure the model's activations on, before rounding it to int8.
const SMOOTHING_SAMPLE: [(&str, &str, &str); 6] = [
    ("en", "de", "I paid the fine, but my brother had already left for the station."),
    ("en", "es", "We walked for 3 hours and saw nothing at all."),
    ("en", "fr", "\"Why did nobody call me?\" she asked the doctor."),
    ("de", "en", "Ich habe gestern mit Anna über das neue Haus gesprochen."),
    ("es", "en", "Mañana vamos a comprar un coche, aunque no tenemos dinero."),
    ("fr", "en", "Je n'ai pas dormi depuis lundi, et j'ai mal au dos."),
];
const SMOOTHING_STEPS: usize = 12;

pub(super) fn language(code: &str) -> Result<&'static str> {
    let known = LANGUAGES.iter().find(|(known, _)| *known == code).map(|(_, name)| *name);
    known.ok_or_else(|| {
        Error::Data(format!("flan-T5 has en, de, es and fr, and not {code:?}. For others, use --translator"))
    })
}

pub(super) struct Prompted {
    tokenizer: Tokenizer,
    model: T5,
}

impl Prompted {
    pub fn open(name: &str, precision: Precision) -> Result<Self> {
        Self::load(name, precision).map_err(|error| error.in_model(name))
    }

    fn load(name: &str, precision: Precision) -> Result<Self> {
        let (base, folder) = locate(name, None, |folder| t5_weights::config(folder, name).map(drop))?;
        let config = t5_weights::config(&folder, name)?;
        let tokenizer = || {
            plain_tokenizer(&std::fs::read(folder.join("tokenizer.json")).map_err(Error::in_file("tokenizer.json"))?)
        };
        let rounded = || {
            let mut weights = t5_weights::import(&folder, &config)?;
            let exact = Self { tokenizer: tokenizer()?, model: T5::new(config, &weights)? };
            let request = |(from, to, text): &(&str, &str, &str)| {
                Ok(Request { most: SMOOTHING_STEPS, ..exact.request(text, from, to)? })
            };
            let sample = SMOOTHING_SAMPLE.iter().map(request).collect::<Result<Vec<_>>>()?;
            for name in add_smoothing_by(&mut weights, |probe| exact.model.generate(&sample, probe).map(drop))? {
                quantize_linear(&mut weights, &name)?;
            }
            round_words(&mut weights)?;
            Ok(((), weights))
        };
        let weights = || match precision {
            Precision::F32 => t5_weights::import(&folder, &config),
            Precision::Int8 => Ok(prepared(&base, "translator", &(), rounded)?.1),
        };
        let (model, tokenizer) = rayon::join(|| T5::new(config, &weights()?), tokenizer);
        Ok(Self { model: model?, tokenizer: tokenizer? })
    }

    fn request(&self, text: &str, from: &str, to: &str) -> Result<Request> {
        let prompt = format!("translate {} to {}: {text}", language(from)?, language(to)?);
        let mut ids = self.tokenizer.encode(prompt, true)?.get_ids().to_vec();
        ids.drain((MOST_TOKENS - 1).min(ids.len() - 1)..ids.len() - 1);
        // The limit stops a model that has begun to repeat itself. Other languages take up to twice English's tokens.
        Ok(Request { most: MOST_TOKENS.min(2 * ids.len()), ids })
    }

    /// Each thread takes every so many texts, the longest first, so that all end at about the same time.
    pub fn translate(&self, texts: &[String], from: &str, to: &str) -> Result<Vec<String>> {
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(texts[at].len()));
        let threads = rayon::current_num_threads().min(texts.len().div_ceil(16));
        let share = |thread: usize| {
            let places = order.iter().copied().skip(thread).step_by(threads);
            let requests = places.clone().map(|at| self.request(&texts[at], from, to)).collect::<Result<Vec<_>>>()?;
            let decode = |(at, ids): (usize, Vec<u32>)| Ok((at, one_line(&self.tokenizer.decode(&ids, true)?)));
            places.zip(self.model.generate(&requests, &|_, _| Ok(()))?).map(decode).collect::<Result<Vec<_>>>()
        };
        let shares = (0..threads).into_par_iter().map(share).collect::<Result<Vec<_>>>()?;
        Ok(shares.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values().collect())
    }
}
