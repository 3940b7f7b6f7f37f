//! Predictions as a table for people to read.

use std::io::{self, Write};

use connote::{Head, HeadKind, Prediction, Status};
use connote_jobs::label::{Added, Settings};
use connote_tables::{Cell, Format};
use console::{Alignment, measure_text_width, pad_str, style};

use crate::messages::printable;

const NARROWEST_TEXT: usize = 20;
/// Bytes, and more than any screen is wide.
const LONGEST_SHOWN: usize = 1000;

/// Each line shows one text. Widths are fixed by the labels and the first texts, so that rows can stream.
pub struct Terminal<'a> {
    out: io::BufWriter<&'a mut dyn Write>,
    heads: &'a [Head],
    /// Each with its title and width.
    columns: Vec<(Added, String, usize)>,
    text_width: Option<usize>,
    /// Scores are too many for columns, and get a line for each head under the text.
    with_scores: bool,
    has_colour: bool,
}

impl<'a> Terminal<'a> {
    pub fn new(out: &'a mut dyn Write, heads: &'a [Head], settings: &Settings, is_stdout: bool) -> Self {
        let describe = |&column: &Added| {
            let (title, content) = match column {
                Added::Verdict(head) => {
                    let widths = heads[head].labels.iter().map(|label| measure_text_width(label));
                    let shown = if heads[head].kind == HeadKind::MultiLabel { 2 } else { 1 };
                    (heads[head].name.clone(), shown * (widths.max().unwrap_or(8) + 1) - 1)
                }
                Added::Confidence(_) => ("conf".to_owned(), 4),
                Added::Score(..) | Added::Evidence(_) | Added::Status => return None,
            };
            Some((column, printable(&title), content.max(measure_text_width(&title))))
        };
        Self {
            out: io::BufWriter::new(out),
            heads,
            columns: Added::all(heads, settings).iter().filter_map(describe).collect(),
            text_width: None,
            with_scores: settings.scores,
            has_colour: is_stdout && console::colors_enabled(),
        }
    }

    pub fn write(&mut self, texts: &[String], predictions: &[Prediction]) -> io::Result<()> {
        let shown: Vec<String> = texts.iter().zip(predictions).map(|(text, it)| self.highlighted(text, it)).collect();
        if self.text_width.is_none() {
            let screen = console::Term::stdout().size_checked().map_or(160, |(_, columns)| usize::from(columns));
            let room =
                screen.saturating_sub(self.columns.iter().map(|(.., width)| width + 2).sum()).max(NARROWEST_TEXT);
            self.text_width = Some(shown.iter().map(|text| measure_text_width(text)).max().unwrap_or(0).clamp(4, room));
            self.line("text", self.columns.iter().map(|(_, title, _)| title.clone()).collect())?;
        }
        for ((text, shown), prediction) in texts.iter().zip(&shown).zip(predictions) {
            let cell =
                |(column, ..): &(Added, String, usize)| match column.cell(self.heads, text, prediction, Format::Text) {
                    Cell::Number(number) => format!("{number:.2}"),
                    other => printable(&other.text()),
                };
            let cells = match prediction.status {
                Status::Ok => self.columns.iter().map(cell).collect(),
                refused => vec![format!("({})", refused.as_str())],
            };
            self.line(shown, cells)?;
            for (head, evidence) in self.heads.iter().zip(&prediction.evidence).filter(|(_, words)| !words.is_empty()) {
                let words: Vec<String> = evidence.iter().map(|word| self.marked(&text[word.span.clone()])).collect();
                writeln!(self.out, "    {} from: {}", printable(&head.name), words.join(", "))?;
            }
            for (head, answer) in self.heads.iter().zip(&prediction.answers).filter(|_| self.with_scores) {
                let scores =
                    head.labels.iter().zip(&answer.scores).map(|(label, score)| format!("  {label} {score:.2}"));
                writeln!(self.out, "{}", printable(&format!("    {}:{}", head.name, scores.collect::<String>())))?;
            }
        }
        self.out.flush()
    }

    /// The start of `text`, with the words that decided any head marked.
    fn highlighted(&self, text: &str, prediction: &Prediction) -> String {
        let mut spans: Vec<_> = prediction.evidence.iter().flatten().map(|word| word.span.clone()).collect();
        spans.sort_by_key(|span| span.start);
        let (end, mut at, mut shown) = (text.ceil_char_boundary(LONGEST_SHOWN), 0, String::new());
        for span in spans.into_iter().filter(|span| span.end <= end) {
            if span.start >= at {
                shown += &(printable(&text[at..span.start]) + &self.marked(&text[span.clone()]));
                at = span.end;
            }
        }
        shown + &printable(&text[at..end])
    }

    fn marked(&self, word: &str) -> String {
        style(printable(word)).bold().underlined().force_styling(self.has_colour).to_string()
    }

    fn line(&mut self, text: &str, cells: Vec<String>) -> io::Result<()> {
        let width = self.text_width.unwrap_or_default();
        let cut = (measure_text_width(text) > width).then_some("…");
        let mut line = pad_str(text, width, Alignment::Left, cut).into_owned();
        for (cell, (.., width)) in cells.iter().zip(&self.columns) {
            line = line + "  " + &pad_str(cell, *width, Alignment::Left, None);
        }
        writeln!(self.out, "{}", line.trim_end())
    }
}
