//! A loaded model, with the files that it can be saved or pickled as.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use connote::{Device, Error, HeadKind, ModelFiles, OwnLabels, Precision, Prediction};
use connote_jobs::label::{Cache, Settings};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rayon::prelude::*;

use crate::columns::Columns;
use crate::errors::{bad_data, raised};
use crate::pool;
use crate::texts::{Chunk, for_each_chunk};

/// Texts between looks at whether to stop. With fewer, part-filled batches cost some per cent.
const PIECE: usize = 128;

#[pyclass(frozen, module = "connote._native")]
pub struct Model {
    pub model: Arc<connote::Model>,
    files: ModelFiles,
    threads: usize,
}

#[derive(FromPyObject)]
pub struct Running {
    any_language: bool,
    #[pyo3(attribute("thread_count"))]
    threads: usize,
    device: String,
}

impl Model {
    /// `make` runs on threads of its own.
    pub fn new(
        py: Python,
        name: String,
        Running { any_language, threads, device }: Running,
        make: impl FnOnce(pool::Stop, &Device) -> connote::Result<ModelFiles> + Send + 'static,
    ) -> PyResult<Self> {
        pool::run(py, &pool::own(threads)?, move |stop| {
            let device = device.parse()?;
            let files = make(stop, &device)?.on(&device);
            let model = connote::Model::from_files(&files, &name)?;
            Ok(Self { model: Arc::new(if any_language { model.for_any_language() } else { model }), files, threads })
        })
    }

    /// Gives `take` each chunk of `source`'s texts with its predictions. A repeated text is scored once.
    pub fn label(
        &self,
        source: &Bound<PyAny>,
        explain: bool,
        mut take: impl FnMut(&[&str], Vec<Prediction>) -> PyResult<()>,
    ) -> PyResult<()> {
        let (py, mut kept, mut done) = (source.py(), Cache::default(), None);
        let mut hand_over =
            |done: Option<(Chunk, _)>| done.map_or(Ok(()), |(chunk, found)| take(&chunk.texts(), found));
        for_each_chunk(source, |chunk: Chunk| {
            let (model, mut cache) = (self.model.clone(), std::mem::take(&mut kept));
            let work = move |stop: pool::Stop| {
                let piece = |texts: &[&str]| match (stop.load(Ordering::Relaxed), explain) {
                    (true, _) => Err(Error::Stopped),
                    (_, true) => model.explain(texts),
                    (_, false) => model.predict(texts),
                };
                let predictions = cache.predictions(&chunk.texts(), |new| {
                    let pieces = new.par_chunks(PIECE).map(piece).collect::<connote::Result<Vec<_>>>()?;
                    Ok(pieces.into_iter().flatten().collect())
                })?;
                Ok((chunk, predictions, cache))
            };
            // Making Python's objects takes one thread, so it is done while the others label the next chunk.
            let (chunk, predictions, cache) =
                pool::run_beside(py, &*pool::shared(py, self.threads)?, work, || hand_over(done.take()))?;
            (kept, done) = (cache, Some((chunk, predictions)));
            Ok(())
        })?;
        hand_over(done)
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn open(py: Python, name: String, running: Running) -> PyResult<Self> {
        Self::new(py, name.clone(), running, move |_, _| ModelFiles::stored(&name, Precision::Int8))
    }

    #[staticmethod]
    fn for_labels(
        py: Python,
        labels: Vec<(String, Vec<String>)>,
        base: Option<String>,
        template: Option<String>,
        running: Running,
    ) -> PyResult<Self> {
        let usual = OwnLabels::new(labels);
        let own = OwnLabels { base: base.unwrap_or(usual.base), template: template.unwrap_or(usual.template), ..usual };
        Self::new(py, own.base.clone(), running, move |_, _| ModelFiles::for_labels(&own, Precision::Int8))
    }

    #[staticmethod]
    fn deserialize(py: Python, files: Vec<(String, Bound<PyBytes>)>, running: Running) -> PyResult<Self> {
        let files: Vec<(&str, &[u8])> = files.iter().map(|(name, bytes)| (&**name, bytes.as_bytes())).collect();
        let files = py.detach(|| ModelFiles::deserialize(&files));
        Self::new(py, "that was pickled".into(), running, |_, _| files)
    }

    fn serialize(&self, py: Python) -> PyResult<Vec<(String, Vec<u8>)>> {
        py.detach(|| self.files.serialize()).map_err(raised)
    }

    fn save(&self, py: Python, folder: PathBuf, overwrite: bool) -> PyResult<()> {
        py.detach(|| self.files.save(&folder, overwrite)).map_err(raised)
    }

    fn hash(&self) -> &str {
        self.model.hash()
    }

    /// Each head's name, kind and labels.
    fn heads(&self) -> Vec<(&str, &str, Vec<String>)> {
        let kind = |kind| match kind {
            HeadKind::SingleLabel => "single_label",
            HeadKind::MultiLabel => "multi_label",
            HeadKind::Numeric => "numeric",
        };
        self.model.heads().iter().map(|head| (&*head.name, kind(head.kind), head.labels.clone())).collect()
    }

    /// Calls `take` with each chunk's texts, and its predictions as the server's JSON.
    fn predict(&self, source: &Bound<PyAny>, explain: bool, take: &Bound<PyAny>) -> PyResult<()> {
        self.label(source, explain, |texts, predictions| {
            let described = (texts.iter().zip(&predictions)).map(|(text, prediction)| {
                connote_server::describe(self.model.heads(), prediction, explain.then_some(text))
            });
            take.call1((texts, serde_json::to_string(&described.collect::<Vec<_>>()).map_err(bad_data)?)).map(drop)
        })
    }

    /// `existing` names the columns that the new ones will stand beside.
    fn columns(
        &self,
        source: &Bound<PyAny>,
        existing: Vec<String>,
        prefix: String,
        scores: bool,
        explain: bool,
    ) -> PyResult<Columns> {
        let heads = self.model.heads();
        let mut columns = Columns::new(&existing, heads, &Settings { prefix, scores, explain, ..Settings::default() })?;
        self.label(source, explain, |texts, predictions| columns.add(heads, texts, &predictions).map_err(bad_data))?;
        Ok(columns)
    }
}
