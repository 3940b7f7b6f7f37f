//! Draws a summary of predictions.

use connote::evaluate::Estimate;
use connote::{HeadKind, Model};
use maud::{Markup, html};

use super::charts::{self, Plot, Z, bars, count, grid, plot, scale, share, spaced};
use super::correction::{Part, corrected};
use super::quotes::Place;
use super::summary::{Counts, Summary};
use super::{Evaluated, time};
use crate::{Error, Result};

/// Past these, the smallest groups are shown as one and the rarest labels get no chart of their own.
const GROUPS_SHOWN: usize = 20;
const LABELS_CHARTED: usize = 12;
const QUOTES_SHOWN: usize = 2;

impl Summary {
    /// The page. `model` marks the evidence in quotes that came without it, and must be the one that
    /// [`is_from`](Self::is_from) confirms. `sample` corrects the shares.
    pub fn html(&self, model: Option<&Model>, sample: Option<&Evaluated>) -> Result<String> {
        if self.all.rows == 0 {
            return Err(Error::Unsuitable("no row has a prediction, so there is nothing to report".into()));
        }
        sample.map_or(Ok(()), Evaluated::check_labels)?;
        let settings = &self.settings;
        let periods =
            settings.time.as_ref().map(|field| self.timeline.periods(field, settings.date_order)).transpose()?;
        let refused: Vec<String> =
            self.refused.iter().map(|(status, rows)| format!("{} {}", count(*rows), spaced(status))).collect();
        let body = html! {
            p {
                (count(self.all.rows)) " texts, labelled by a model."
                @if !refused.is_empty() { " Left out, with no label: " (refused.join(", ")) "." }
            }
            p.note {
                "Lines, bands and small figures are 95% intervals for sampling error only. They do not cover who chose to answer, "
                @if sample.is_some() { "and only the corrected shares allow for the model’s mistakes." }
                @else { "or the model’s mistakes." }
            }
            h2 { "Overall" }
            div.panels.wide { @for head in 0..self.heads.len() { div { (self.overall(head, sample)) } } }
            (self.crossing())
            (self.typical_quotes(model)?)
            @for split in 0..self.splits.len() { (self.split(split, model)?) }
            @if let Some(periods) = &periods { (self.over_time(periods)) }
            @if let Some(sample) = sample { (sample.sections(false)?) }
        };
        Ok(charts::page(&settings.title, body))
    }

    /// A head's labels, the commonest first. A numeric head has one, its mean.
    fn labels(&self, head: usize) -> Vec<(usize, String)> {
        if self.heads[head].kind == Some(HeadKind::Numeric) {
            return vec![(0, "mean".to_owned())];
        }
        let mut labels: Vec<_> = self.heads[head].labels.iter().map(|label| spaced(label)).enumerate().collect();
        labels.sort_by(|a, b| self.all.sum(head, b.0).total_cmp(&self.all.sum(head, a.0)).then(a.1.cmp(&b.1)));
        labels
    }

    fn estimate(&self, counts: &Counts, head: usize, label: usize) -> Estimate {
        if self.heads[head].kind != Some(HeadKind::Numeric) {
            return share(counts.sum(head, label), counts.rows);
        }
        let (rows, mean) = (counts.rows as f64, counts.sum(head, 0) / counts.rows as f64);
        let margin = Z * ((counts.sum(head, 1) / rows - mean * mean).max(0.0) / (rows - 1.0).max(1.0)).sqrt();
        Estimate { value: mean, low: mean - margin, high: mean + margin }
    }

    fn scale<'a>(&self, head: usize, rows: impl IntoIterator<Item = &'a (String, Estimate)>) -> Option<f64> {
        (self.heads[head].kind != Some(HeadKind::Numeric)).then(|| scale(rows.into_iter().map(|(_, it)| it)))
    }

    fn overall(&self, head: usize, sample: Option<&Evaluated>) -> Markup {
        let about = &self.heads[head];
        let shares: Vec<_> =
            self.labels(head).into_iter().map(|(at, name)| (name, self.estimate(&self.all, head, at))).collect();
        let judged = sample.map_or(Vec::new(), |sample| sample.judged(&about.name));
        let parts = about.labels.iter().enumerate().flat_map(|(at, label)| {
            let sure = about.sure.get(&at).copied().unwrap_or(0) as f64;
            [(true, sure), (false, self.all.sum(head, at) - sure)].map(|(is_sure, rows)| Part { label, is_sure, rows })
        });
        let mut fixed =
            if judged.is_empty() { Vec::new() } else { corrected(&parts.collect::<Vec<_>>(), &judged, &self.copies) };
        fixed.iter_mut().for_each(|(name, _)| *name = spaced(name));
        fixed.sort_by_key(|(name, _)| shares.iter().position(|(other, _)| other == name).unwrap_or(usize::MAX));
        let scale = self.scale(head, shares.iter().chain(&fixed));
        html! {
            figure { figcaption { (spaced(&about.name)) } (bars(&shares, scale)) }
            @if !fixed.is_empty() {
                figure {
                    figcaption { (spaced(&about.name)) ", corrected " small { "from " (count(judged.len())) " labelled texts" } }
                    (bars(&fixed, scale))
                }
            }
        }
    }

    fn split(&self, split: usize, model: Option<&Model>) -> Result<Markup> {
        let name = |name: &String| if name.is_empty() { "(blank)".to_owned() } else { name.chars().take(60).collect() };
        let mut groups: Vec<_> = self.splits[split]
            .values()
            .enumerate()
            .map(|(at, (it, counts))| (Some(at), name(it), counts.clone()))
            .collect();
        groups.sort_by_key(|(.., counts)| std::cmp::Reverse(counts.rows));
        let rest = groups.split_off(if groups.len() > GROUPS_SHOWN { GROUPS_SHOWN - 1 } else { groups.len() });
        // Ratings and age bands go in the order of their numbers.
        let number =
            |name: &str| name.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse::<u64>().ok());
        groups.sort_by_key(|(_, name, _)| (number(name).unwrap_or(u64::MAX), name == "(blank)", name.to_lowercase()));
        if !rest.is_empty() {
            let mut merged = Counts::default();
            rest.iter().for_each(|(.., counts)| merged.merge(counts));
            groups.push((None, format!("{} others", rest.len()), merged));
        }

        let sizes: Vec<String> =
            groups.iter().map(|(_, name, counts)| format!("{name} ({})", count(counts.rows))).collect();
        let mut quoted = Vec::new();
        for (group, name, counts) in &groups {
            let commonest =
                self.labels(0).into_iter().rev().max_by(|a, b| counts.sum(0, a.0).total_cmp(&counts.sum(0, b.0)));
            let (Some(group), Some((label, label_name))) = (group, commonest) else { continue };
            quoted.extend(
                self.quoted((0, label, Some((split, *group))), 1, model)?.map(|quotes| (name, label_name, quotes)),
            );
        }
        Ok(html! {
            h2 { "By " (self.split_names[split]) }
            p.note { "Texts in each group: " (sizes.join(", ")) "." }
            @for (head, about) in self.heads.iter().enumerate() {
                @let of = |label| groups.iter().map(|(_, name, counts)| (name.clone(), self.estimate(counts, head, label))).collect::<Vec<_>>();
                @let panels: Vec<_> = self.labels(head).into_iter().take(LABELS_CHARTED).map(|(label, name)| (name, of(label))).collect();
                @let scale = self.scale(head, panels.iter().flat_map(|(_, rows)| rows));
                h3 { (spaced(&about.name)) }
                div.panels.wide { @for (name, rows) in &panels { figure { figcaption { (name) } (bars(rows, scale)) } } }
            }
            @if !quoted.is_empty() {
                h3 { "A text from each group, with its commonest " (spaced(&self.heads[0].name)) }
                div.panels { @for (name, label, quotes) in quoted { figure { figcaption { (name) " " small { (label) } } (quotes) } } }
            }
        })
    }

    fn over_time(&self, time::Periods { unit, counts, undated }: &time::Periods) -> Markup {
        let (first, last) = (&counts[0], &counts[counts.len() - 1]);
        let place =
            |day: chrono::NaiveDate| (day - first.0).num_days() as f64 / (last.0 - first.0).num_days().max(1) as f64;
        let points = |head, label| {
            let point = |(day, name, counts): &(chrono::NaiveDate, String, Counts)| {
                (place(*day), name.clone(), self.estimate(counts, head, label))
            };
            counts.iter().map(point).collect::<Vec<_>>()
        };
        html! {
            h2 { "Over time" }
            p.note {
                "The share of each " (unit) "’s texts."
                @if *undated > 0 { " Left out, with no date that could be read: " (count(*undated)) "." }
            }
            @for (head, about) in self.heads.iter().enumerate() {
                @let panels: Vec<_> = self.labels(head).into_iter().take(LABELS_CHARTED).map(|(label, name)| (name, points(head, label))).collect();
                @let scale = scale(panels.iter().flat_map(|(_, points)| points).map(|(.., it)| it));
                h3 { (spaced(&about.name)) }
                div.panels {
                    @for (title, points) in panels {
                        @if about.kind == Some(HeadKind::Numeric) {
                            (bars(&points.into_iter().map(|(_, name, it)| (name, it)).collect::<Vec<_>>(), None))
                        } @else {
                            (plot(Plot { title: &title, points, x_ends: [&first.1, &last.1], scale, with_diagonal: false }))
                        }
                    }
                }
            }
        }
    }

    fn crossing(&self) -> Markup {
        let Some((heads, counts)) = &self.crossed else { return html! {} };
        let [across, down] =
            heads.map(|head| self.labels(head).into_iter().take(2 * LABELS_CHARTED).unzip::<_, _, Vec<_>, Vec<_>>());
        let [first, second] = heads.map(|head| spaced(&self.heads[head].name));
        let cell = |row: usize, column: usize| counts.get(&[across.0[column], down.0[row]]).copied().unwrap_or(0);
        html! {
            h2 { (first) " against " (second) }
            p.note { "Numbers of texts. The deeper a cell’s shade, the more of its row it holds." }
            (grid(&second, &down.1, &across.1, cell))
        }
    }

    fn typical_quotes(&self, model: Option<&Model>) -> Result<Markup> {
        let Some(least) = self.settings.quote_from else { return Ok(html! {}) };
        Ok(html! {
            h2 { "Typical texts" }
            p.note {
                "Those that the model is surest of. Marked words decided the label. Nobody in a group of fewer than "
                (least) " texts is quoted."
            }
            @for (head, about) in self.heads.iter().enumerate().filter(|_| self.all.rows >= least) {
                @if about.kind == Some(HeadKind::SingleLabel) {
                    h3 { (spaced(&about.name)) }
                    div.panels {
                        @for (label, name) in self.labels(head).into_iter().take(LABELS_CHARTED) {
                            @if let Some(quotes) = self.quoted((head, label, None), QUOTES_SHOWN, model)? {
                                figure { figcaption { (name) } (quotes) }
                            }
                        }
                    }
                }
            }
        })
    }

    /// Every quote passes through here, so none can come from a group too small to hide its writer.
    fn quoted(&self, place: Place, most: usize, model: Option<&Model>) -> Result<Option<Markup>> {
        let least = self.settings.quote_from.unwrap_or(usize::MAX);
        let is_safe = |groups: &[usize]| {
            self.all.rows >= least
                && groups.iter().zip(&self.splits).all(|(&group, split)| split[group].1.rows >= least)
        };
        let quotes = self.quotes.best(place, is_safe).take(most).map(|quote| quote.explained(model, place.0));
        let quotes = quotes.collect::<Result<Vec<_>>>()?;
        Ok((!quotes.is_empty()).then(|| html! { @for quote in &quotes { blockquote { (quote.html()) } } }))
    }
}
