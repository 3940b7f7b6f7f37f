//! The files that the page uploads. Each lives in a folder of its own, under an id that only its uploader knows.

mod job;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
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
use job::{Choices, Job, Progress};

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
    /// The name on disk, which keeps the extension where that names a format.
    stored_as: String,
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
    let place = server.files.places.clone().try_acquire_owned().map_err(|_| Error::Overloaded)?;
    let has = |extension: &&str| name.to_lowercase().split('.').skip(1).any(|part| part == *extension);
    let stored_as =
        format!("input.{}", ["csv", "tsv", "tab", "jsonl", "ndjson"].into_iter().find(has).unwrap_or("txt"));
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix("connote-").tempdir()?;

    let (mut file, mut size) = (File::create(folder.path().join(&stored_as))?, 0);
    while let Some(frame) =
        tokio::time::timeout(server.config.timeout, body.frame()).await.map_err(|_| Error::TimedOut)?
    {
        let bytes = frame.map_err(|cause| Error::Malformed(cause.to_string()))?.into_data().unwrap_or_default();
        size += bytes.len();
        if size > server.config.max_file_bytes {
            return Err(Error::TooLarge("the file is over the limit that /info gives".into()));
        }
        file.write_all(&bytes)?;
    }
    let (id, asked_at) = (format!("{:032x}", rand::random::<u128>()), Mutex::new(Instant::now()));
    let upload = Upload { name, folder, stored_as, asked_at, job: Mutex::default(), _place: place };
    lock(&server.files.uploads).insert(id.clone(), Arc::new(upload));
    Ok(Json(json!({ "id": id })))
}

#[derive(Deserialize)]
struct Sheet {
    sheet: Option<String>,
}

/// The columns and the obvious text among them, or else the sheets if one must be chosen first.
async fn columns(
    server: State,
    Path(id): Path<String>,
    sheet: Result<Json<Sheet>, JsonRejection>,
) -> Result<Json<Value>, Error> {
    let (upload, sheet, (reply, replied)) = (server.files.get(&id)?, sheet?.0.sheet, tokio::sync::oneshot::channel());
    server.files.spawn(move || {
        let _ = reply.send(match upload.open(sheet) {
            Ok(table) => {
                let (columns, text) = (table.columns(), table.text_column().ok());
                Ok(json!({ "sheets": [], "columns": columns, "text": text, "notes": table.notes() }))
            }
            Err(connote_tables::Error::Sheet { sheets, .. }) => Ok(json!({ "sheets": sheets })),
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
    lock(&upload.job).replace(job.clone()).inspect(|earlier| earlier.cancel());
    let progress = job.progress();
    server.files.spawn(move || job.run(&shared, &upload, &choices))?;
    Ok(Json(progress))
}

fn job_of(server: &Server, id: &str) -> Result<Arc<Job>, Error> {
    lock(&server.files.get(id)?.job).clone().ok_or(Error::NotFound)
}

async fn progress(server: State, Path(id): Path<String>) -> Result<Json<Progress>, Error> {
    Ok(Json(job_of(&server, &id)?.progress()))
}

async fn download(server: State, Path(id): Path<String>, part: &'static str) -> Result<impl IntoResponse, Error> {
    let path = job_of(&server, &id)?.result(part).ok_or(Error::NotFound)?;
    let bytes = tokio::task::spawn_blocking(|| fs::read(path)).await.map_err(io::Error::other)??;
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, "attachment")], bytes))
}
