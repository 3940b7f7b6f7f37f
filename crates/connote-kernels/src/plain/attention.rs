//! Attention as batched matrix products, for which texts of like length are padded to one length.

use std::collections::BTreeMap;
use std::ops::Range;

use candle_core::{D, DType, Device, Result, Tensor};

use super::less_the_largest;
use crate::Span;

pub(crate) struct Padded {
    groups: Vec<Group>,
    /// Each query's row among those of all the groups.
    places: Tensor,
}

/// Texts whose lengths are within a factor of two, so that one long text does not pad a batch of short ones.
struct Group {
    /// Rows, text by text.
    queries: Tensor,
    keys: Tensor,
    /// `[texts, 1, queries, keys]`, added to the scores.
    mask: Tensor,
}

impl Padded {
    pub fn new(spans: &[Span], device: &Device) -> Result<Self> {
        let mut by_length = BTreeMap::<_, Vec<&Span>>::new();
        for span in spans {
            by_length
                .entry([&span.queries, &span.keys].map(|rows| rows.len().next_power_of_two()))
                .or_default()
                .push(span);
        }
        let (mut places, mut next) = (vec![0; spans.last().map_or(0, |span| span.queries.end)], 0);
        let group = |spans: Vec<&Span>| {
            let longest =
                |rows: fn(&Span) -> &Range<usize>| spans.iter().fold(1, |most, span| most.max(rows(span).len()));
            let (queries, keys) = (longest(|span| &span.queries), longest(|span| &span.keys));
            let mut mask = vec![0f32; spans.len() * queries * keys];
            for (span, mask) in spans.iter().zip(mask.chunks_mut(queries * keys)) {
                mask.chunks_mut(keys).for_each(|row| row[span.keys.len()..].fill(f32::MIN));
                for (row, hidden) in mask[..span.queries.len() * keys].rchunks_mut(keys).zip(span.hidden.iter().rev()) {
                    row[hidden.clone()].fill(f32::MIN);
                }
                places[span.queries.clone()].iter_mut().zip(next..).for_each(|(place, row)| *place = row);
                next += queries as u32;
            }
            let padded = |rows: &Range<usize>, length| rows.clone().cycle().take(length).map(|row| row as u32);
            Ok(Group {
                queries: Tensor::from_iter(spans.iter().flat_map(|span| padded(&span.queries, queries)), device)?,
                keys: Tensor::from_iter(spans.iter().flat_map(|span| padded(&span.keys, keys)), device)?,
                mask: Tensor::from_vec(mask, (spans.len(), 1, queries, keys), device)?,
            })
        };
        let groups = by_length.into_values().map(group).collect::<Result<_>>()?;
        Ok(Self { groups, places: Tensor::new(places, device)? })
    }
}

pub(crate) fn attention(query: &Tensor, key_value: &Tensor, padded: &Padded, heads: usize) -> Result<Tensor> {
    let (width, head_width) = (query.dim(1)?, query.dim(1)? / heads);
    let group = |Group { queries, keys, mask }: &Group| {
        let (texts, _, query_count, key_count) = mask.dims4()?;
        // [texts, heads, rows, head width]
        let by_head = |x: Tensor, rows| x.reshape((texts, rows, (), head_width))?.transpose(1, 2)?.contiguous();
        let halves = key_value.index_select(keys, 0)?.chunk(2, 1)?;
        let (keys, values) = (by_head(halves[0].clone(), key_count)?, by_head(halves[1].clone(), key_count)?);
        // Heads that share keys are one head with more queries.
        let stacked = |x: Tensor| x.reshape((texts, keys.dim(1)?, (), x.dim(3)?));
        let apart = |x: Tensor| x.reshape((texts, heads, query_count, ()));
        let queries = (by_head(query.index_select(queries, 0)?, query_count)? / (head_width as f64).sqrt())?;
        let scores = apart(stacked(queries)?.matmul(&keys.t()?)?)?.to_dtype(DType::F32)?.broadcast_add(mask)?;
        let odds = less_the_largest(&scores)?.exp()?;
        let weights = odds.broadcast_div(&odds.sum_keepdim(D::Minus1)?)?.to_dtype(query.dtype())?;
        apart(stacked(weights)?.matmul(&values)?)?.transpose(1, 2)?.reshape(((), width))
    };
    Tensor::cat(&padded.groups.iter().map(group).collect::<Result<Vec<_>>>()?, 0)?.index_select(&padded.places, 0)
}
