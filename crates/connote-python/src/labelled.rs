//! Training and scoring, on columns of labels.

use std::path::PathBuf;

use connote::train::{Dataset, Options, Recipe};
use connote::{Annotation, HeadKind, LabelledText};
use connote_cli::Display;
use pyo3::prelude::*;

use crate::errors::{bad_data, raised};
use crate::model::{Model, Running};
use crate::texts::for_each_chunk;

#[derive(FromPyObject)]
pub enum Cell {
    /// Read as a table's cell is.
    Text(String),
    Labels(Vec<String>),
}

/// A head's name, its kind as the manifest spells it, and a cell for each text.
type Column = (String, String, Vec<Cell>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    recipe: String,
    base: Option<String>,
    start_from: Option<String>,
    seed: u64,
    output: Option<PathBuf>,
    overwrite: bool,
    progress: bool,
}

/// Calls `warn` with each thing that whoever labelled the rows should know, before training starts.
#[pyfunction]
pub fn train(
    texts: &Bound<PyAny>,
    columns: Vec<Column>,
    settings: Settings,
    running: Running,
    warn: &Bound<PyAny>,
) -> PyResult<Model> {
    let Settings { recipe, base, start_from, seed, output, overwrite, progress } = settings;
    let recipe = Recipe::load(&recipe).map_err(raised)?;
    let recipe = Recipe { base: base.unwrap_or(recipe.base), from: start_from.or(recipe.from), ..recipe };
    output.iter().try_for_each(|folder| connote::check_destination(folder, overwrite)).map_err(raised)?;
    let head =
        |(name, kind, _): &Column| Ok((name.clone(), serde_json::from_value(kind.clone().into()).map_err(bad_data)?));
    let heads: Vec<(String, HeadKind)> = columns.iter().map(head).collect::<PyResult<_>>()?;
    let data = Dataset::new(&heads, rows(texts, &heads, &columns)?).map_err(raised)?;
    connote_jobs::label::check_names(data.heads()).map_err(bad_data)?;
    data.notes().iter().try_for_each(|remark| warn.call1((remark,)).map(drop))?;

    Model::new(texts.py(), "that was trained".into(), running, move |stop, device| {
        let mut display = progress.then(Display::default);
        let mut show = |step| display.iter_mut().zip([step]).for_each(|(display, step)| display.show(step));
        let options = Options { seed, stop, device: device.clone(), ..Options::default() };
        let trained = connote::train::train(&data, &recipe, &options, &mut show)?;
        output.iter().try_for_each(|folder| trained.files.save(folder, overwrite))?;
        Ok(trained.files)
    })
}

/// The scores as `connote eval --json` gives them.
#[pyfunction]
pub fn evaluate(model: &Model, texts: &Bound<PyAny>, columns: Vec<Column>) -> PyResult<String> {
    let all = model.model.heads();
    let heads: Vec<(String, HeadKind)> = all.iter().map(|head| (head.name.clone(), head.kind)).collect();
    let mut rows = rows(texts, &heads, &columns)?;
    rows.retain(|row| row.annotations.iter().any(Option::is_some));
    let (labelled, mut predictions) = (rows.iter().map(|row| &row.text).collect::<Vec<_>>(), Vec::new());
    model.label(&labelled.into_pyobject(texts.py())?, false, |_, some| {
        predictions.extend(some);
        Ok(())
    })?;
    let scores = texts.py().detach(|| connote::evaluate::evaluate(all, &rows, &predictions)).map_err(raised)?;
    serde_json::to_string(&scores).map_err(bad_data)
}

/// With an annotation for each of `heads`, from the column of its name if there is one.
fn rows(texts: &Bound<PyAny>, heads: &[(String, HeadKind)], columns: &[Column]) -> PyResult<Vec<LabelledText>> {
    let mut rows = Vec::new();
    for_each_chunk(texts, |chunk| {
        let row = |text: &str| LabelledText { text: text.to_owned(), annotations: vec![None; heads.len()] };
        rows.extend(chunk.texts().into_iter().map(row));
        Ok(())
    })?;
    for (name, _, cells) in columns {
        let fix = format!("Pair one with a column, as in label={{{:?}: {name:?}}}", heads[0].0);
        let head = connote::find_head(heads.iter().map(|head| &head.0), name, &fix).map_err(raised)?;
        if cells.len() != rows.len() {
            return Err(bad_data(format!("there are {} texts, and {} labels for {name}", rows.len(), cells.len())));
        }
        for (at, (row, cell)) in rows.iter_mut().zip(cells).enumerate() {
            row.annotations[head] = match cell {
                Cell::Labels(labels) => Some(Annotation::Labels(labels.clone())),
                Cell::Text(text) => Annotation::parse(text, heads[head].1)
                    .map_err(|cause| bad_data(format!("row {at}, {name}: {cause}")))?,
            };
        }
    }
    Ok(rows)
}
