//! Labels an uploaded file and makes its report, with the code that the command line uses.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use connote_jobs::label::{Labeller, Layout, Record, Settings};
use connote_jobs::report::{self, Summary};
use connote_jobs::{Error, Input, Result};
use connote_tables::{Format, ReadOptions, Table, WriteOptions};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Upload, lock};
use crate::Server;

pub(super) const INPUT: &str = "input";
pub(super) const LABELLED: &str = "labelled";
pub(super) const REPORT: &str = "report";
/// A job stops if nobody has asked after it for this long. A tab in the background asks once a minute.
pub(super) const ABANDONED_AFTER: Duration = Duration::from_secs(180);

#[derive(Deserialize)]
pub(super) struct Reading {
    sheet: Option<String>,
    has_no_header: bool,
}

#[derive(Deserialize)]
pub(super) struct Choices {
    reading: Reading,
    /// Columns, from 0.
    text: usize,
    by: Option<usize>,
    format: OutputFormat,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OutputFormat {
    Csv,
    Xlsx,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Progress {
    rows: usize,
    share: f64,
    is_done: bool,
    error: Option<String>,
    /// The labelled file is whole even so.
    report_error: Option<String>,
}

pub(super) struct Job {
    folder: TempDir,
    progress: Mutex<Progress>,
    is_cancelled: AtomicBool,
}

impl Upload {
    pub(super) fn open(&self, reading: &Reading) -> connote_tables::Result<Table> {
        let open = |columns| {
            let (sheet, format) = (reading.sheet.clone(), Format::of(self.name.as_ref()));
            let options = ReadOptions { sheet, format, columns, ..ReadOptions::default() };
            Table::open_as(&self.folder.path().join(INPUT), &self.name, &options)
        };
        let table = open(None)?;
        let numbered = (1..=table.columns().len()).map(|number| format!("column {number}"));
        if reading.has_no_header && table.header_was_guessed() { open(Some(numbered.collect())) } else { Ok(table) }
    }
}

impl Job {
    pub fn new(upload: &Upload) -> std::io::Result<Self> {
        Ok(Self { folder: TempDir::new_in(&upload.folder)?, progress: Mutex::default(), is_cancelled: false.into() })
    }

    pub fn progress(&self) -> Progress {
        lock(&self.progress).clone()
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Where a part of the result is, once it is whole.
    pub fn result(&self, part: &str) -> Option<PathBuf> {
        let Progress { is_done, error, .. } = self.progress();
        Some(self.folder.path().join(part)).filter(|path| is_done && error.is_none() && path.exists())
    }

    pub fn run(&self, server: &Server, upload: &Upload, choices: &Choices) {
        let work = || self.label(server, upload, choices).map(|settings| self.report(server, upload, settings).err());
        let outcome =
            catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Unsuitable("labelling failed".into())));
        let mut progress = lock(&self.progress);
        match outcome {
            Ok(report_error) => progress.report_error = report_error.map(|error| error.to_string()),
            Err(error) => progress.error = Some(error.to_string()),
        }
        progress.is_done = true;
    }

    /// Returns the settings for the report.
    fn label(&self, server: &Server, upload: &Upload, choices: &Choices) -> Result<report::Settings> {
        let (table, model) = (upload.open(&choices.reading)?, &server.queue.model);
        let name = |column: usize| {
            let mut names =
                table.columns().get(column).cloned().into_iter().chain([format!("#{}", column.wrapping_add(1))]);
            let name = names.find(|name| matches!(table.find_field(name), Ok(Some(field)) if field.column == column));
            name.ok_or_else(|| Error::Unsuitable("that column shares its name with another. Rename one".into()))
        };
        // The obvious column goes unnamed, so that it is read just as the command line reads it by default.
        let text = Some(choices.text).filter(|&column| table.text_column().ok() != Some(column));
        let (text, by) = (text.map(name).transpose()?, choices.by.map(name).transpose()?);
        // A file that was labelled before keeps its old labels beside the new.
        let is_free = |prefix: &String| table.columns().iter().all(|name| !name.starts_with(prefix));
        let prefix = [connote_jobs::label::PREFIX.to_owned()]
            .into_iter()
            .chain((2..).map(|n| format!("pred{n}_")))
            .find(is_free)
            .expect("endless");
        let settings = Settings { text: Vec::from_iter(text.clone()), prefix: prefix.clone(), ..Settings::default() };
        let format = match choices.format {
            OutputFormat::Csv => Format::Csv,
            OutputFormat::Xlsx => Format::Workbook,
        };

        let mut inputs = [Input::new(table, &settings.text)?];
        let layout = Layout::new(&mut inputs, model.heads(), &settings, format)?;
        let record = Record::new(
            &server.config.model_name,
            model,
            &settings,
            serde_json::json!({ "sheet": choices.reading.sheet }),
            &inputs,
        )?;
        // The page's users open CSV in Excel, which takes it for UTF-8 only if it is marked.
        let options = WriteOptions { record: Some(record.to_json()), byte_order_mark: true, ..WriteOptions::default() };
        let out = File::create(self.folder.path().join(LABELLED)).map_err(connote_tables::Error::Write)?;
        let (mut writer, [mut input]) = (layout.writer(out, options)?, inputs);
        let predict = |texts: &[&str]| {
            let predictions = server.queue.predict_blocking(texts.iter().map(|&text| text.to_owned()).collect());
            predictions.map_err(|error| connote::Error::Compute(error.to_string()))
        };
        let mut labeller = Labeller::new(&predict, settings.shard, None);
        while let Some(chunk) = labeller.next_chunk(&mut input)? {
            if self.is_cancelled.load(Relaxed) || lock(&upload.asked_at).elapsed() > ABANDONED_AFTER {
                return Err(Error::Unsuitable("labelling was stopped, since the page had gone. Start it again".into()));
            }
            let (rows, (read, size)) = (chunk.rows.len(), input.table.progress().unwrap_or_default());
            layout.rows(0, chunk).into_iter().try_for_each(|row| writer.write(row))?;
            let mut progress = lock(&self.progress);
            (progress.rows, progress.share) = (progress.rows + rows, read as f64 / size.max(1) as f64);
        }
        writer.finish()?;
        let (title, by) = (upload.name.clone(), Vec::from_iter(by));
        Ok(report::Settings { title, text, prefix, by, ..Default::default() })
    }

    fn report(&self, server: &Server, upload: &Upload, settings: report::Settings) -> Result<()> {
        let options = ReadOptions {
            wanted: vec![format!("{}status", settings.prefix)],
            format: Some(Format::Csv),
            ..Default::default()
        };
        let mut summary = Summary::new(settings, &[]);
        summary.add(Table::open_as(&self.folder.path().join(LABELLED), &upload.name, &options)?)?;
        let html = summary.html(Some(&server.queue.model), None)?;
        Ok(std::fs::write(self.folder.path().join(REPORT), html).map_err(connote_tables::Error::Write)?)
    }
}
