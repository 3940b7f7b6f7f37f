//! The page at `/`, whose files are part of the binary.

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::get;

use crate::Server;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 4] = [
    ("/page/style.css", "text/css; charset=utf-8", include_str!("style.css")),
    ("/page/server.js", SCRIPT, include_str!("server.js")),
    ("/page/text.js", SCRIPT, include_str!("text.js")),
    ("/page/file.js", SCRIPT, include_str!("file.js")),
];

/// The page, for people
#[utoipa::path(get, path = "/", operation_id = "page", security(()),
    responses((status = 200, description = "The page", body = String, content_type = "text/html")))]
pub(crate) async fn index() -> Html<&'static str> {
    Html(include_str!("index.html"))
}

pub(crate) fn routes() -> Router<Arc<Server>> {
    let add =
        |router: Router<_>, (path, kind, body)| router.route(path, get(async move || ([(CONTENT_TYPE, kind)], body)));
    FILES.into_iter().fold(Router::new().route("/", get(index)), add)
}
