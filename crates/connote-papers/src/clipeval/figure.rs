//! Figure 2: where MTL and MPMTL put their attention in one test sentence, as a page.

use maud::{DOCTYPE, html};

use super::data::{Corpus, LABELS};
use super::runs::Run;

const STYLE: &str = "body{font:16px system-ui;margin:2em} td,th{padding:.5em;text-align:center} div{overflow-x:auto}";

/// The test row that the paper shows, or else the first.
pub(super) fn sentence(corpus: &Corpus) -> usize {
    corpus.test.iter().position(|sentence| sentence.text.contains("guardian angels")).unwrap_or(0)
}

pub(super) fn page(corpus: &Corpus, models: [(&str, &[Run]); 2]) -> String {
    let (row, words) = (sentence(corpus), &models[0].1[0].attention);
    let truth = corpus.test[row].labels;
    let mean =
        |runs: &[Run], word: usize| runs.iter().map(|run| run.attention[word].1).sum::<f32>() / runs.len() as f32;
    let weights = models.map(|(_, runs)| (0..words.len()).map(|word| mean(runs, word)).collect::<Vec<_>>());
    let largest = weights.iter().flatten().copied().fold(0.0, f32::max);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { meta charset="utf-8"; title { "Attention in MTL and MPMTL" } style { (STYLE) } }
            body {
                h1 { "Figure 2: attention in MTL and MPMTL" }
                p {
                    "Each word's weight in equation 3, as the mean over seeds. The true labels are "
                    (LABELS[0][truth[0]]) " and " (LABELS[1][truth[1]]) "."
                }
                div { table {
                    tr { td {} @for (word, _) in words { th scope="col" { (word) } } th scope="col" { "Seeds with both right" } }
                    @for ((name, runs), weights) in models.iter().zip(&weights) {
                        tr {
                            th scope="row" { (name) }
                            @for weight in weights {
                                td style=(format!("background:rgb(240 120 30/{:.2})", weight / largest)) { (format!("{weight:.2}")) }
                            }
                            td { (runs.iter().filter(|run| run.predicted[row] == truth).count()) " of " (runs.len()) }
                        }
                    }
                } }
            }
        }
    };
    page.into_string()
}
