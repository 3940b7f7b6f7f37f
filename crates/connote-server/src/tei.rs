//! `POST /predict`: one head, in the shape of Hugging Face's text-embeddings-inference.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use connote::{HeadKind, Status};
use connote_jobs::label::{probability, value};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Server, State};

/// Other fields, such as `truncate`, are accepted and have no effect: a long text is read to its end.
#[derive(Deserialize, ToSchema)]
pub(crate) struct TeiRequest {
    inputs: Inputs,
    /// Must be false.
    raw_scores: Option<bool>,
    parameters: Option<Parameters>,
}

/// One text, or a list of texts that are each in a list of their own. Two texts in one list are a sentence pair.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "a text, or a list of texts as in [[\"a\"], [\"b\"]]")]
enum Inputs {
    #[schema(example = "The parcel came a day early")]
    Text(String),
    Batch(Vec<Vec<String>>),
    Sequence(Vec<String>),
}

#[derive(Deserialize, ToSchema)]
struct Parameters {
    /// Gives only the highest scores.
    top_k: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Score {
    label: String,
    score: f64,
}

/// The highest score first.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(crate) enum TeiResponse {
    Text(Vec<Score>),
    Batch(Vec<Vec<Score>>),
}

/// Score one head's labels, as text-embeddings-inference does
#[utoipa::path(post, path = "/predict", operation_id = "predict_tei", request_body = TeiRequest,
    responses((status = 200, description = "Scores for the text, or a list of them for a list", body = TeiResponse)))]
pub(crate) async fn predict(
    server: State,
    request: Result<Json<TeiRequest>, JsonRejection>,
) -> Result<Json<TeiResponse>, Error> {
    let request = request?.0;
    let is_batch = matches!(request.inputs, Inputs::Batch(_));
    let mut scores = scores(&server, request).await?;
    Ok(Json(if is_batch { TeiResponse::Batch(scores) } else { TeiResponse::Text(scores.remove(0)) }))
}

/// The same, with a list for each text even if there is one, as `huggingface_hub` expects
#[utoipa::path(post, path = "/", operation_id = "predict_hub", request_body = TeiRequest,
    responses((status = 200, description = "Scores for each text", body = Vec<Vec<Score>>)))]
pub(crate) async fn predict_as_hub(
    server: State,
    request: Result<Json<TeiRequest>, JsonRejection>,
) -> Result<Json<Vec<Vec<Score>>>, Error> {
    scores(&server, request?.0).await.map(Json)
}

async fn scores(
    server: &Server,
    TeiRequest { inputs, raw_scores, parameters }: TeiRequest,
) -> Result<Vec<Vec<Score>>, Error> {
    let sequences = match inputs {
        Inputs::Text(text) => vec![vec![text]],
        Inputs::Sequence(sequence) => vec![sequence],
        Inputs::Batch(sequences) => sequences,
    };
    if sequences.is_empty() || sequences.iter().any(|sequence| sequence.len() != 1) {
        let problem = r#"a list such as ["a", "b"] is a sentence pair, and this model reads single texts"#;
        return Err(Error::Invalid(format!(r#"{problem}. For several texts, send [["a"], ["b"]]"#)));
    } else if raw_scores == Some(true) {
        return Err(Error::Invalid("raw_scores is not offered: scores are calibrated probabilities".into()));
    }
    let (head, predictions) =
        (&server.queue.model.heads()[server.config.head], server.predict(sequences.concat(), false).await?);
    let scores = predictions.iter().enumerate().map(|(at, prediction)| {
        if prediction.status != Status::Ok {
            let (status, fix) = (prediction.status.as_str(), "/v1/predict gives each text a status of its own");
            return Err(Error::Invalid(format!("input {at} has no scores, as it is {status}. {fix}")));
        }
        let numbers = &prediction.answers[server.config.head].scores;
        let mut scores: Vec<Score> = match head.kind {
            HeadKind::Numeric => vec![Score { label: head.name.clone(), score: value(numbers[0]) }],
            _ => head
                .labels
                .iter()
                .zip(numbers)
                .map(|(it, &score)| Score { label: it.clone(), score: probability(score) })
                .collect(),
        };
        scores.sort_by(|a, b| b.score.total_cmp(&a.score));
        scores.truncate(parameters.as_ref().and_then(|it| it.top_k).unwrap_or(usize::MAX));
        Ok(scores)
    });
    scores.collect()
}
