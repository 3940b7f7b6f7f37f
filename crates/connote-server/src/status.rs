//! What the server says about itself.

use std::sync::atomic::Ordering;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use connote::{HeadKind, MAX_CHARACTERS};
use serde::Serialize;
use utoipa::ToSchema;

use crate::State;

#[derive(Serialize, ToSchema)]
pub(crate) struct Info {
    version: &'static str,
    model: String,
    model_sha256: String,
    heads: Vec<HeadInfo>,
    /// The head that `/predict` answers for.
    predict_head: String,
    threads: usize,
    limits: Limits,
}

#[derive(Serialize, ToSchema)]
struct HeadInfo {
    name: String,
    #[schema(value_type = String, example = "single_label")]
    kind: HeadKind,
    labels: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Limits {
    body_bytes: usize,
    file_bytes: usize,
    texts: usize,
    characters: usize,
    wait_seconds: f64,
    timeout_seconds: f64,
}

/// The model, its heads and the limits
#[utoipa::path(get, path = "/info", responses((status = 200, description = "The server's settings", body = Info)))]
pub(crate) async fn info(server: State) -> Json<Info> {
    let (config, model) = (&server.config, &server.queue.model);
    let heads =
        model.heads().iter().map(|it| HeadInfo { name: it.name.clone(), kind: it.kind, labels: it.labels.clone() });
    Json(Info {
        version: env!("CARGO_PKG_VERSION"),
        model: config.model_name.clone(),
        model_sha256: model.hash().to_owned(),
        heads: heads.collect(),
        predict_head: model.heads()[config.head].name.clone(),
        threads: config.workers,
        limits: Limits {
            body_bytes: config.max_body_bytes,
            file_bytes: config.max_file_bytes,
            texts: config.max_texts,
            characters: MAX_CHARACTERS,
            wait_seconds: config.max_wait.as_secs_f64(),
            timeout_seconds: config.timeout.as_secs_f64(),
        },
    })
}

/// Whether the process answers, however busy it is
#[utoipa::path(get, path = "/health", security(()), responses((status = 200, description = "It does", body = String)))]
pub(crate) async fn health() -> &'static str {
    "ok\n"
}

/// Whether it takes requests. It answers only once the model has run
#[utoipa::path(get, path = "/ready", security(()), responses(
    (status = 200, description = "It does", body = String), (status = 503, description = "It is stopping", body = String)))]
pub(crate) async fn ready(server: State) -> (StatusCode, &'static str) {
    match server.is_stopping.load(Ordering::Relaxed) {
        true => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        false => (StatusCode::OK, "ok\n"),
    }
}

/// Counters for Prometheus
#[utoipa::path(get, path = "/metrics",
    responses((status = 200, description = "OpenMetrics text", body = String, content_type = "application/openmetrics-text")))]
pub(crate) async fn metrics(server: State) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], server.metrics.text())
}
