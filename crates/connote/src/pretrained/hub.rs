//! Finds a hub model in the cache that connote shares with transformers, and downloads it if it is not there.
//!
//! The `hf-hub` crate would do this, but before 1.0 it fails on mirrors that give a file's commit only to HEAD
//! requests, and 1.0 brings over a hundred crates into every user's build.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::tokenizer::{self, FILE_SETS};
use super::{CONFIG, WEIGHT_FILES, weights_file};
use crate::{Error, Result};

/// The folder that holds the model's files, which is named after their commit.
pub(super) fn snapshot(id: &str, commit: Option<&str>, check_config: impl Fn(&Path) -> Result<()>) -> Result<PathBuf> {
    let missing = |reason| Error::NoSuchModel { name: id.to_owned(), reason };
    if !id.splitn(2, '/').all(is_name) || !commit.is_none_or(is_name) {
        return Err(missing("it is not a folder, and not a hub id like owner/name"));
    }
    let repository = repository(id)?;
    if let Some(folder) = cached(&repository, commit) {
        return Ok(folder);
    }
    if setting("HF_HUB_OFFLINE").is_some_and(|value| !["0", "false"].contains(&&*value.to_lowercase())) {
        return Err(missing("it is not a folder or in the cache, and HF_HUB_OFFLINE is set"));
    }

    let hub = Hub::new(id);
    let found = hub.commit(commit.unwrap_or("main"))?;
    let found = found
        .ok_or_else(|| missing("it is not built in or a folder, and the model hub offers nothing of that name"))?;
    let folder = repository.join("snapshots").join(&found);
    let fetch = |file: &str| Ok::<_, Error>(folder.join(file).is_file() || hub.download(&found, file, &folder)?);
    fetch(CONFIG)?;
    check_config(&folder)?;
    fetch("tokenizer_config.json")?;
    for files in FILE_SETS {
        if files.iter().try_fold(true, |all, file| Ok::<_, Error>(all && fetch(file)?))? {
            break;
        }
    }
    let lacks =
        |what: &str| Err(Error::Unsupported { model: id.to_owned(), reason: format!("the hub has no {what} for it") });
    if !has_tokenizer(&folder) {
        return lacks("tokenizer.json, vocab.txt or vocab.json");
    }
    // The weights come last, so that an interrupted download never looks complete.
    if !WEIGHT_FILES.iter().try_fold(false, |any, file| Ok::<_, Error>(any || fetch(file)?))? {
        return lacks(&WEIGHT_FILES.join(" or "));
    }
    if commit.is_none() {
        let main = repository.join("refs/main");
        let written = fs::create_dir_all(repository.join("refs")).and_then(|()| fs::write(&main, found));
        written.map_err(Error::io("write", &main))?;
    }
    Ok(folder)
}

/// Whether `name` is neither a folder nor a hub model that is in the cache.
pub fn needs_download(name: &str) -> bool {
    !Path::new(name).is_dir() && repository(name).is_ok_and(|repository| cached(&repository, None).is_none())
}

pub(super) fn repository(id: &str) -> Result<PathBuf> {
    Ok(cache()?.join(format!("models--{}", id.replace('/', "--"))))
}

fn cached(repository: &Path, commit: Option<&str>) -> Option<PathBuf> {
    let commit = commit.map(String::from).or_else(|| fs::read_to_string(repository.join("refs/main")).ok())?;
    Some(repository.join("snapshots").join(commit.trim())).filter(|folder| is_complete(folder))
}

/// Safe as one part of a path or a URL.
fn is_name(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_complete(folder: &Path) -> bool {
    folder.join(CONFIG).is_file() && weights_file(folder).is_ok() && has_tokenizer(folder)
}

fn has_tokenizer(folder: &Path) -> bool {
    tokenizer::files(folder).is_some()
}

fn setting(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|value| !value.is_empty())
}

fn cache() -> Result<PathBuf> {
    let user_cache =
        || setting("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let home = || setting("HF_HOME").map(PathBuf::from).or_else(|| Some(user_cache()?.join("huggingface")));
    let cache = setting("HF_HUB_CACHE").map(PathBuf::from).or_else(|| Some(home()?.join("hub")));
    cache.ok_or_else(|| Error::Data("there is no home folder to keep hub models in. Set HF_HOME".into()))
}

struct Hub<'a> {
    id: &'a str,
    agent: Agent,
}

impl<'a> Hub<'a> {
    fn new(id: &'a str) -> Self {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_body(Some(Duration::from_secs(4 * 3600)))
            .timeout_recv_response(Some(Duration::from_secs(300)));
        Self { id, agent: config.build().into() }
    }

    fn failed(&self, reason: impl ToString) -> Error {
        Error::Download { id: self.id.to_owned(), reason: reason.to_string() }
    }

    /// `None` if there is no such file.
    fn request(&self, method: Method, revision: &str, file: &str) -> Result<Option<Response<Body>>> {
        let endpoint = setting("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let url = format!("{}/{}/resolve/{revision}/{file}", endpoint.trim_end_matches('/'), self.id);
        let mut request = Request::builder().method(method).uri(url);
        if let Some(token) = setting("HF_TOKEN") {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        match self.agent.run(request.body(()).map_err(|error| self.failed(error))?) {
            // The hub answers 401 or 403 for what does not exist, so as not to reveal private models.
            Err(ureq::Error::StatusCode(401 | 403 | 404)) => Ok(None),
            response => response.map(Some).map_err(|error| self.failed(error)),
        }
    }

    fn commit(&self, revision: &str) -> Result<Option<String>> {
        let Some(response) = self.request(Method::HEAD, revision, CONFIG)? else { return Ok(None) };
        let commit = response
            .headers()
            .get("x-repo-commit")
            .and_then(|commit| commit.to_str().ok())
            .filter(|commit| is_name(commit));
        commit.map(|commit| Some(commit.to_owned())).ok_or_else(|| self.failed("the hub did not name its commit"))
    }

    /// Whether there is such a file.
    fn download(&self, commit: &str, file: &str, folder: &Path) -> Result<bool> {
        let Some(response) = self.request(Method::GET, commit, file)? else { return Ok(false) };
        let body = response.into_body();
        let style = ProgressStyle::with_template("downloading {msg}  {bar:30} {bytes} of {total_bytes}")
            .expect("a valid template");
        let bar = ProgressBar::new(body.content_length().unwrap_or(0))
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        let mut body = bar.with_message(self.id.to_owned()).wrap_read(body.into_reader());
        let saved = write_whole(&folder.join(file), |file| io::copy(&mut body, file).map(drop));
        saved.map(|()| true).map_err(|error| self.failed(format!("{file}: {error}")))
    }
}

/// The file gets its name only once it is whole.
pub(super) fn write_whole(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    write(partial.as_file_mut())?;
    partial.as_file().sync_all()?;
    Ok(partial.persist(path).map(drop)?)
}
