//! What every request passes through: who may ask, and for how long.

use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use crate::{Error, Server, State, files};

/// The report is shown in a frame, and brings its style with it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) async fn watch(server: State, request: Request, next: Next) -> Response {
    let (started, route) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let is_probe = request.method() == Method::GET && ["/health", "/ready"].contains(&route);
    let _answering = server.metrics.answering();
    let limit = if route == files::UPLOAD { server.config.max_file_bytes } else { server.config.max_body_bytes };
    let mut response = if !is_probe && is_from_another_site(&server, request.headers()) {
        Error::OtherOrigin.into_response()
    } else if request.headers().contains_key(header::EXPECT) && request.body().size_hint().lower() > limit as u64 {
        // It is waiting to be told to send. One that is sending already would miss an answer that came this early.
        Error::body_too_large().into_response()
    } else if route == files::UPLOAD {
        // A large file may take longer, as long as it keeps coming.
        next.run(request).await
    } else {
        let answered = tokio::time::timeout(server.config.timeout, next.run(request)).await;
        answered.unwrap_or_else(|_| Error::TimedOut.into_response())
    };
    let fixed = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    if server.is_stopping.load(Relaxed) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    server.metrics.answered(route, response.status(), started.elapsed());
    response
}

/// A browser names the page that a request comes from. A site can also point its own name at this machine, and so pass
/// for this server's page: with no key to stop that, only names that nobody else can hold are answered.
fn is_from_another_site(server: &Server, headers: &HeaderMap) -> bool {
    let value = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let (host, origin) = (value(header::HOST).unwrap_or("localhost"), value(header::ORIGIN));
    let name = |authority: &str| authority.parse::<Authority>().map_or(String::new(), |it| it.host().to_lowercase());
    let is_allowed = |authority| server.config.allowed_hosts.iter().any(|allowed| name(allowed) == name(authority));
    let origin_host = origin.map(|origin| origin.split_once("://").map_or("null", |(_, authority)| authority));
    let mut own_origins = server.config.allowed_hosts.iter().map(String::as_str).chain([host]);
    if origin_host.is_some_and(|origin| !own_origins.any(|own| own.eq_ignore_ascii_case(origin))) {
        return true;
    }
    let is_own = name(host) == "localhost" || name(host).trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    server.config.api_key.is_none() && (server.is_on_loopback || origin.is_some()) && !is_own && !is_allowed(host)
}

pub(crate) async fn require_key(server: State, request: Request, next: Next) -> Result<Response, Error> {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim());
    match &server.config.api_key {
        // Hashes are compared, so the time taken says nothing about the key.
        Some(key) if given.map(Sha256::digest) != Some(Sha256::digest(key)) => Err(Error::NoKey),
        _ => Ok(next.run(request).await),
    }
}
