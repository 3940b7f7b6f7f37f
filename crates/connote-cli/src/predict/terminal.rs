//! Predictions as a table for people to read.

use std::io::{self, Write};

use connote::{Head, HeadKind, Prediction, Status};
use connote_tables::Cell;
use console::{Alignment, measure_text_width, pad_str};

use super::columns::Column;
use crate::messages::printable;

const NARROWEST_TEXT: usize = 20;

/// Each line shows one text. Widths are fixed by the labels and the first texts, so that rows can stream.
pub struct Terminal<'a> {
    out: io::BufWriter<&'a mut dyn Write>,
    heads: &'a [Head],
    /// Each with its title and width.
    columns: Vec<(Column, String, usize)>,
    text_width: Option<usize>,
    /// Scores are too many for columns, and get a line for each head under the text.
    with_scores: bool,
}

impl<'a> Terminal<'a> {
    pub fn new(out: &'a mut dyn Write, heads: &'a [Head], columns: &[Column]) -> Self {
        let describe = |&column: &Column| {
            let (title, content) = match column {
                Column::Verdict(head) => {
                    let widths = heads[head].labels.iter().map(|label| measure_text_width(label));
                    let shown = if heads[head].kind == HeadKind::MultiLabel { 2 } else { 1 };
                    (heads[head].name.clone(), shown * (widths.max().unwrap_or(8) + 1) - 1)
                }
                Column::Confidence(_) => ("conf".to_owned(), 4),
                Column::Score(..) | Column::Status => return None,
            };
            Some((column, printable(&title), content.max(measure_text_width(&title))))
        };
        Self {
            out: io::BufWriter::new(out),
            heads,
            columns: columns.iter().filter_map(describe).collect(),
            text_width: None,
            with_scores: columns.iter().any(|column| matches!(column, Column::Score(..))),
        }
    }

    pub fn write(&mut self, texts: &[String], predictions: &[Prediction]) -> io::Result<()> {
        let texts: Vec<String> =
            texts.iter().map(|text| printable(&text.chars().take(400).collect::<String>())).collect();
        if self.text_width.is_none() {
            let screen = console::Term::stdout().size_checked().map_or(160, |(_, columns)| usize::from(columns));
            let room =
                screen.saturating_sub(self.columns.iter().map(|(.., width)| width + 2).sum()).max(NARROWEST_TEXT);
            self.text_width = Some(texts.iter().map(|text| measure_text_width(text)).max().unwrap_or(0).clamp(4, room));
            self.line("text", self.columns.iter().map(|(_, title, _)| title.clone()).collect())?;
        }
        for (text, prediction) in texts.iter().zip(predictions) {
            let shown = |(column, ..): &(Column, String, usize)| match column.cell(self.heads, prediction) {
                Cell::Number(number) => format!("{number:.2}"),
                other => printable(&other.text()),
            };
            let cells = match prediction.status {
                Status::Ok => self.columns.iter().map(shown).collect(),
                refused => vec![format!("({})", refused.as_str())],
            };
            self.line(text, cells)?;
            for (head, answer) in self.heads.iter().zip(&prediction.answers).filter(|_| self.with_scores) {
                let scores =
                    head.labels.iter().zip(&answer.scores).map(|(label, score)| format!("  {label} {score:.2}"));
                writeln!(self.out, "{}", printable(&format!("    {}:{}", head.name, scores.collect::<String>())))?;
            }
        }
        self.out.flush()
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
