//! A model's tokenizer, held to one rule: nothing in a user's text becomes a control token.

use std::sync::Arc;

use tokenizers::Tokenizer;

use super::Token;
use crate::pretrained::plain_tokenizer;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Vocabulary {
    tokenizer: Arc<Tokenizer>,
    pub start: u32,
    pub end: u32,
    pub mask: u32,
    padding: Option<u32>,
}

impl Vocabulary {
    pub fn from_json(json: &[u8]) -> Result<Self> {
        let tokenizer = Arc::new(plain_tokenizer(json)?);
        let find = |names: [&str; 2]| {
            let id = names.iter().find_map(|name| tokenizer.token_to_id(name));
            id.ok_or_else(|| Error::compute(format!("the tokenizer has neither {} nor {}", names[0], names[1])))
        };
        let (start, end) = (find(["[CLS]", "<s>"])?, find(["[SEP]", "</s>"])?);
        let (mask, padding) = (find(["[MASK]", "<mask>"])?, find(["[PAD]", "<pad>"]).ok());
        Ok(Self { tokenizer, start, end, mask, padding })
    }

    /// Appends the tokens of `text`, with their spans moved on by `offset`.
    pub fn push_tokens(&self, text: &str, offset: usize, tokens: &mut Vec<Token>) -> Result<()> {
        let encoding = self.tokenizer.encode(text, false)?;
        for (&id, &(start, end)) in encoding.get_ids().iter().zip(encoding.get_offsets()) {
            if ![self.start, self.end, self.mask].contains(&id) && Some(id) != self.padding {
                tokens.push(Token { id, span: offset + start..offset + end });
                continue;
            }
            // A Unigram vocabulary lists its control tokens as ordinary pieces, so their spelling is cut in two.
            let piece = text.get(start..end).unwrap_or_default();
            if let Some((last, _)) = piece.char_indices().next_back().filter(|&(last, _)| last > 0) {
                self.push_tokens(&piece[..last], offset + start, tokens)?;
                self.push_tokens(&piece[last..], offset + start + last, tokens)?;
            }
        }
        Ok(())
    }

    pub fn ids(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        self.push_tokens(text, 0, &mut tokens)?;
        Ok(tokens.into_iter().map(|token| token.id).collect())
    }

    /// WordPiece vocabularies turn every emoji into the same unknown token.
    pub fn tells_emoji_apart(&self) -> Result<bool> {
        Ok(self.ids("😀")? != self.ids("😡")?)
    }
}
