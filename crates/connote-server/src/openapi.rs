//! The API's description, made from its handlers and types.

use axum::Json;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use crate::error::ErrorBody;
use crate::{State, api, page, status, tei};

#[derive(OpenApi)]
#[openapi(
    info(title = "connote", description = "Finds the feeling a text implies but never states."),
    paths(
        api::predict,
        tei::predict,
        tei::predict_as_hub,
        status::info,
        status::health,
        status::ready,
        status::metrics,
        page::index
    ),
    components(schemas(ErrorBody))
)]
struct Api;

const ANY_ERRORS: [(&str, &str); 2] =
    [("401", "The API key is missing or wrong"), ("403", "It came from another site's page")];
const POST_ERRORS: [(&str, &str); 7] = [
    ("400", "The body is not JSON"),
    ("413", "The body is too large, or has too many texts"),
    ("415", "The content type is not application/json"),
    ("422", "The JSON is not what is expected, or cannot be scored"),
    ("429", "The queue is full. `Retry-After` says when to try again"),
    ("500", "The model failed"),
    ("504", "The time limit passed"),
];

pub(crate) async fn document(server: State) -> Json<utoipa::openapi::OpenApi> {
    let mut api = Api::openapi();
    for path in api.paths.paths.values_mut() {
        for (operation, more) in [(&mut path.get, &[][..]), (&mut path.post, &POST_ERRORS)] {
            let Some(operation) = operation else { continue };
            for &(status, description) in ANY_ERRORS.iter().chain(more) {
                let body = Content::new(Some(Ref::from_schema_name("ErrorBody")));
                let response = ResponseBuilder::new().description(description).content("application/json", body);
                operation.responses.responses.insert(status.to_owned(), response.build().into());
            }
        }
    }
    if let Some(components) = api.components.as_mut().filter(|_| server.config.api_key.is_some()) {
        components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
        api.security = Some(vec![SecurityRequirement::new("key", [""; 0])]);
    }
    Json(api)
}
