//! The files that the page uploads. Each lives in a folder of its own, under an id that only its uploader knows.

mod job;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Semaphore;

use crate::{Error, Server, State};
use job::{Choices, Job, Progress, Reading};

pub(crate) const UPLOAD: &str = "/files";
const MOST_FILES: usize = 16;
/// Files that are being read or labelled at once.
const MOST_AT_WORK: usize = 4;
/// A file is deleted this long after the page last asked about it.
const LIFETIME: Duration = Duration::from_secs(30 * 60);

pub(crate) struct Files {
    uploads: Mutex<HashMap<String, Arc<Upload>>>,
    places: Arc<Semaphore>,
    at_work: Arc<Semaphore>,
}

struct Upload {
    /// As the user knows it. It is never part of a path or a header.
    name: String,
    folder: TempDir,
    asked_at: Mutex<Instant>,
    job: Mutex<Option<Arc<Job>>>,
    _place: tokio::sync::OwnedSemaphorePermit,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics with the lock")
}

impl Files {
    pub fn new() -> Self {
        let [places, at_work] = [MOST_FILES, MOST_AT_WORK].map(|count| Arc::new(Semaphore::new(count)));
        Self { uploads: Mutex::default(), places, at_work }
    }

    fn get(&self, id: &str) -> Result<Arc<Upload>, Error> {
        let upload = lock(&self.uploads).get(id).cloned();
        let upload =
            upload.ok_or_else(|| Error::Invalid("that file is no longer on the server. Choose it again".into()))?;
        *lock(&upload.asked_at) = Instant::now();
        Ok(upload)
    }

    fn remove(&self, is_gone: impl Fn(&str, &Upload) -> bool) {
        for (_, upload) in lock(&self.uploads).extract_if(|id, upload| is_gone(id, upload)) {
            lock(&upload.job).take().inspect(|job| job.cancel());
            // Its job may hold it a moment longer, and the process may end before that.
            let _ = fs::remove_dir_all(upload.folder.path());
        }
    }

    pub fn remove_all(&self) {
        self.remove(|_, _| true);
    }

    /// Runs `work` on a thread of its own.
    fn spawn(&self, work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        let permit = self.at_work.clone().try_acquire_owned().map_err(|_| Error::Overloaded)?;
        crate::queue::pool_of_one()?.spawn(move || {
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            drop(permit);
        });
        Ok(())
    }
}

pub(crate) async fn expire(server: Arc<Server>) {
    loop {
        tokio::time::sleep(LIFETIME / 30).await;
        server.files.remove(|_, upload| lock(&upload.asked_at).elapsed() > LIFETIME);
    }
}

pub(crate) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route(UPLOAD, post(upload))
        .route(
            "/files/{id}",
            delete(async |server: State, Path(id): Path<String>| server.files.remove(|it, _| it == id)),
        )
        .route("/files/{id}/columns", post(columns))
        .route("/files/{id}/job", post(start).get(progress))
        .route("/files/{id}/labelled", get(async |server, id| download(server, id, job::LABELLED).await))
        .route("/files/{id}/report", get(async |server, id| download(server, id, job::REPORT).await))
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

async fn upload(
    server: State,
    named: Result<Query<Named>, QueryRejection>,
    mut body: Body,
) -> Result<Json<Value>, Error> {
    let name = named.map_err(|rejection| Error::Malformed(rejection.body_text()))?.0.name;
    if server.files.places.available_permits() == 0 {
        server.files.remove(|_, upload| lock(&upload.asked_at).elapsed() > job::ABANDONED_AFTER);
    }
    let is_full =
        |_| Error::Invalid(format!("{MOST_FILES} files are in use on this server. Try again in a few minutes"));
    let place = server.files.places.clone().try_acquire_owned().map_err(is_full)?;
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix("connote-").tempdir()?;

    let (mut file, mut size) = (File::create(folder.path().join(job::INPUT))?, 0);
    while let Some(frame) =
        tokio::time::timeout(server.config.timeout, body.frame()).await.map_err(|_| Error::TimedOut)?
    {
        let bytes = frame.map_err(|cause| Error::Malformed(cause.to_string()))?.into_data().unwrap_or_default();
        size += bytes.len();
        if size > server.config.max_file_bytes {
            return Err(Error::body_too_large());
        }
        file.write_all(&bytes)?;
    }
    let (id, asked_at) = (format!("{:032x}", rand::random::<u128>()), Mutex::new(Instant::now()));
    let upload = Upload { name, folder, asked_at, job: Mutex::default(), _place: place };
    lock(&server.files.uploads).insert(id.clone(), Arc::new(upload));
    Ok(Json(json!({ "id": id })))
}

/// The columns and the obvious text among them, or only the sheets if one must be chosen first.
async fn columns(
    server: State,
    Path(id): Path<String>,
    reading: Result<Json<Reading>, JsonRejection>,
) -> Result<Json<Value>, Error> {
    let (upload, reading, (reply, replied)) = (server.files.get(&id)?, reading?.0, tokio::sync::oneshot::channel());
    server.files.spawn(move || {
        let _ = reply.send(match upload.open(&reading) {
            Ok(table) => {
                let (text, (sheet, sheets)) = (table.text_column(), table.sheets().cloned().unwrap_or_default());
                Ok(json!({
                    "sheet": sheet,
                    "sheets": sheets,
                    "columns": table.columns(),
                    "may_have_no_header": matches!(text, Err(connote_tables::Error::DoubtfulHeader { .. })),
                    "text": text.ok(),
                    "notes": table.notes(),
                }))
            }
            Err(connote_tables::Error::Sheet { sheets, .. }) if !sheets.is_empty() => Ok(json!({ "sheets": sheets })),
            Err(error) => Err(Error::Invalid(error.to_string())),
        });
    })?;
    replied.await.map_err(|_| Error::Invalid("the file could not be read".into()))?.map(Json)
}

async fn start(
    server: State,
    Path(id): Path<String>,
    choices: Result<Json<Choices>, JsonRejection>,
) -> Result<Json<Progress>, Error> {
    let (upload, choices, shared) = (server.files.get(&id)?, choices?.0, server.0.clone());
    let job = Arc::new(Job::new(&upload)?);
    let (running, its_upload) = (job.clone(), upload.clone());
    server.files.spawn(move || running.run(&shared, &its_upload, &choices))?;
    lock(&upload.job).replace(job.clone()).inspect(|earlier| earlier.cancel());
    Ok(Json(job.progress()))
}

fn job_of(server: &Server, id: &str) -> Result<Arc<Job>, Error> {
    lock(&server.files.get(id)?.job).clone().ok_or(Error::NotFound)
}

async fn progress(server: State, Path(id): Path<String>) -> Result<Json<Progress>, Error> {
    Ok(Json(job_of(&server, &id)?.progress()))
}

async fn download(server: State, Path(id): Path<String>, part: &'static str) -> Result<impl IntoResponse, Error> {
    let path = job_of(&server, &id)?.result(part).ok_or(Error::NotFound)?;
    let file = File::open(path)?;
    let blocks = std::iter::from_fn(move || {
        let mut block = Vec::new();
        (&file).take(1 << 18).read_to_end(&mut block).map(|count| (count > 0).then_some(block)).transpose()
    });
    let body = Body::from_stream(futures_util::stream::iter(blocks));
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, "attachment")], body))
}
