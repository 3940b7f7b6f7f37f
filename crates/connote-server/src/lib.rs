//! connote over HTTP: an API, and a page for people who don't use a terminal.
//!
//! A request passes `guard`, is read by `api`, `tei` or `files`, and waits in `queue` for a worker to run the model.
//! Nothing here writes a user's text to a log.

mod api;
mod connections;
mod error;
mod files;
mod guard;
mod metrics;
mod openapi;
mod page;
mod queue;
mod status;
mod tei;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use connote::Model;

use error::Error;
use queue::Queue;

pub use api::describe;

pub struct Config {
    /// What the model is called in responses.
    pub model_name: String,
    /// The head that the text-embeddings-inference endpoint answers for.
    pub head: usize,
    pub api_key: Option<String>,
    /// Names that browsers may reach the server by, besides `localhost` and addresses.
    pub allowed_hosts: Vec<String>,
    pub workers: usize,
    pub max_body_bytes: usize,
    pub max_file_bytes: usize,
    pub max_texts: usize,
    /// A request is turned away if the queue already holds this much work.
    pub max_wait: Duration,
    pub timeout: Duration,
}

struct Server {
    config: Config,
    is_on_loopback: bool,
    is_stopping: AtomicBool,
    queue: Arc<Queue>,
    metrics: Arc<metrics::Metrics>,
    files: files::Files,
}

type State = axum::extract::State<Arc<Server>>;

/// Serves until SIGTERM or Ctrl-C, and then answers the requests that it has accepted. `ready` is called once a signal
/// would be handled so.
pub fn serve(listener: TcpListener, model: Model, config: Config, ready: impl FnOnce()) -> io::Result<()> {
    let metrics = Arc::new(metrics::Metrics::new());
    let queue = Queue::start(model, &config, metrics.clone())?;
    let is_on_loopback = listener.local_addr()?.ip().to_canonical().is_loopback();
    let server = Arc::new(Server {
        config,
        is_on_loopback,
        is_stopping: false.into(),
        queue,
        metrics,
        files: files::Files::new(),
    });
    // Each waiting request holds a connection, and the usual limit of 1,024 would be met before the queue is full.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    listener.set_nonblocking(true)?;
    // The model takes all the time, so one thread is enough for the rest.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        tokio::spawn(files::expire(server.clone()));
        connections::serve(&server, tokio::net::TcpListener::from_std(listener)?, routes(&server), ready).await
    });
    server.files.remove_all();
    served
}

fn routes(server: &Arc<Server>) -> Router {
    let keyed = Router::new()
        .route("/v1/predict", post(api::predict))
        .route("/predict", post(tei::predict))
        .route("/", post(tei::predict_as_hub))
        .route("/info", get(status::info))
        .route("/metrics", get(status::metrics))
        .merge(files::routes())
        .route_layer(middleware::from_fn_with_state(server.clone(), guard::require_key));
    let open = Router::new()
        .route("/health", get(status::health))
        .route("/ready", get(status::ready))
        .route("/openapi.json", get(openapi::document))
        .merge(page::routes());
    (keyed.merge(open))
        .fallback(async || Error::NotFound)
        .method_not_allowed_fallback(async || Error::WrongMethod)
        .layer(DefaultBodyLimit::max(server.config.max_body_bytes))
        .layer(middleware::from_fn_with_state(server.clone(), guard::watch))
        .with_state(server.clone())
}
