//! Every way that a request can fail, with its status and its body.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Malformed(String),
    #[error("this server needs its API key, as the header `Authorization: Bearer KEY`")]
    NoKey,
    #[error("pages of other sites cannot use this server. If this is its own name, start it with --allow-host NAME")]
    OtherOrigin,
    #[error("there is nothing here. /openapi.json lists what there is")]
    NotFound,
    #[error("this path does not take that method")]
    WrongMethod,
    #[error("{0}")]
    TooLarge(String),
    #[error("the body must be JSON, with the header `Content-Type: application/json`")]
    NotJson,
    #[error("{0}")]
    Invalid(String),
    #[error("the server is busy. Try again shortly")]
    Overloaded,
    #[error("the request was not answered within the server's time limit")]
    TimedOut,
    #[error("{0}")]
    Failed(String),
}

/// The shape of text-embeddings-inference's errors.
#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    error: String,
    #[schema(example = "Validation")]
    error_type: &'static str,
}

impl Error {
    pub fn body_too_large() -> Self {
        Self::TooLarge("it is over the limit of size that /info gives".into())
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, error_type) = match self {
            Self::Malformed(_) => (StatusCode::BAD_REQUEST, "Validation"),
            Self::NoKey => (StatusCode::UNAUTHORIZED, "Unauthorized"),
            Self::OtherOrigin => (StatusCode::FORBIDDEN, "Forbidden"),
            Self::NotFound => (StatusCode::NOT_FOUND, "NotFound"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "Validation"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "Validation"),
            Self::NotJson => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "Validation"),
            Self::Invalid(_) => (StatusCode::UNPROCESSABLE_ENTITY, "Validation"),
            Self::Overloaded => (StatusCode::TOO_MANY_REQUESTS, "Overloaded"),
            Self::Failed(_) => (StatusCode::INTERNAL_SERVER_ERROR, "Backend"),
            Self::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "Timeout"),
        };
        let mut response = (status, Json(ErrorBody { error: self.to_string(), error_type })).into_response();
        response.headers_mut().extend(match self {
            Self::Overloaded => Some((header::RETRY_AFTER, HeaderValue::from_static("1"))),
            Self::NoKey => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            _ => None,
        });
        response
    }
}

impl From<JsonRejection> for Error {
    fn from(rejection: JsonRejection) -> Self {
        match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Self::body_too_large(),
            StatusCode::UNSUPPORTED_MEDIA_TYPE => Self::NotJson,
            StatusCode::UNPROCESSABLE_ENTITY => Self::Invalid(rejection.body_text()),
            _ => Self::Malformed(rejection.body_text()),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Failed(cause.to_string())
    }
}
