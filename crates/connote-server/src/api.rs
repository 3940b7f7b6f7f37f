//! `POST /v1/predict`: every head's answer for each text, and a status for each.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use connote::{Head, Prediction, Verdict};
use connote_jobs::label::{probability, value};
use connote_tables::Cell;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{Error, Server, State};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PredictRequest {
    /// `null` is a blank text.
    #[schema(value_type = Vec<Option<String>>, example = json!(["The parcel came a day early"]))]
    texts: Vec<Option<Text>>,
    /// Adds the words that decided each answer.
    #[serde(default)]
    explain: bool,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PredictResponse {
    model: String,
    /// One for each text, in order.
    predictions: Vec<TextPrediction>,
}

/// A status and, if that is `ok`, an answer under each head's name.
#[derive(Serialize, ToSchema)]
pub struct TextPrediction {
    #[schema(pattern = "^(ok|empty|unsupported_language|too_long)$", example = "ok")]
    status: &'static str,
    #[serde(flatten)]
    answers: IndexMap<String, Answer>,
}

#[derive(Default, Serialize, ToSchema)]
struct Answer {
    /// From a single-label head.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<f64>,
    /// From a multi-label head.
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
    /// From a numeric head.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<f64>,
    /// Each label's probability.
    scores: IndexMap<String, f64>,
    /// With `explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Vec<Word>>,
}

/// Offsets count Unicode characters of the text.
#[derive(Serialize, ToSchema)]
struct Word {
    word: String,
    start: usize,
    end: usize,
}

/// Label texts with every head
#[utoipa::path(post, path = "/v1/predict", operation_id = "predict", request_body = PredictRequest,
    responses((status = 200, description = "A prediction for each text", body = PredictResponse)))]
pub(crate) async fn predict(
    server: State,
    request: Result<Json<PredictRequest>, JsonRejection>,
) -> Result<Json<PredictResponse>, Error> {
    let PredictRequest { texts, explain } = request?.0;
    let texts: Vec<String> = texts.into_iter().map(|text| text.map_or(String::new(), |text| text.0)).collect();
    let originals = if explain { texts.clone() } else { Vec::new() };
    let predictions = server.predict(texts, explain).await?;
    let described = predictions
        .iter()
        .enumerate()
        .map(|(at, it)| describe(server.queue.model.heads(), it, originals.get(at).map(String::as_str)));
    Ok(Json(PredictResponse { model: server.config.model_name.clone(), predictions: described.collect() }))
}

impl Server {
    pub(crate) async fn predict(&self, texts: Vec<String>, explain: bool) -> Result<Vec<Prediction>, Error> {
        let (count, limit) = (texts.len(), self.config.max_texts);
        if count > limit {
            return Err(Error::TooLarge(format!("there are {count} texts, and the limit for one request is {limit}")));
        }
        self.queue.predict(texts, explain).await
    }
}

/// A prediction as the API gives it. `text` is given if it has evidence.
pub fn describe(heads: &[Head], prediction: &Prediction, text: Option<&str>) -> TextPrediction {
    let answer = |(index, (head, answer)): (usize, (&Head, &connote::Answer))| {
        let word = |connote::Word { word, start, end }| Word { word: word.to_owned(), start, end };
        let mut described = Answer {
            scores: head.labels.iter().cloned().zip(answer.scores.iter().copied().map(probability)).collect(),
            evidence: text.map(|text| prediction.evidence[index].iter().map(|it| word(it.in_text(text))).collect()),
            ..Answer::default()
        };
        match head.verdict(answer) {
            Verdict::Label { label, confidence } => {
                (described.label, described.confidence) = (Some(label.to_owned()), Some(probability(confidence)));
            }
            Verdict::Labels(labels) => described.labels = Some(labels.into_iter().map(String::from).collect()),
            Verdict::Value(number) => described.value = Some(value(number)),
        }
        (head.name.clone(), described)
    };
    let answers = heads.iter().zip(&prediction.answers).enumerate().map(answer).collect();
    TextPrediction { status: prediction.status.as_str(), answers }
}

/// A JSON string, which may have been cut in the middle of an emoji. That must not fail its whole batch.
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let text = json.get().starts_with('"').then(|| Self(Cell::Json(json).text().into_owned()));
        text.ok_or_else(|| de::Error::custom("expected a string or null"))
    }
}
