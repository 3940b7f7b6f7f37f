//! What the server counts, for Prometheus.

use std::time::Duration;

use axum::http::StatusCode;
use connote::Prediction;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const COUNT: usize> = [(&'static str, String); COUNT];

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    texts: Family<Labels<1>, Counter>,
    batch_sizes: Histogram,
    pub in_flight: Gauge,
    pub queued: Gauge,
    pub abandoned: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let mut it = Self {
            registry: Registry::with_prefix("connote"),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 2.0, 17))),
            texts: Family::default(),
            batch_sizes: Histogram::new(exponential_buckets(1.0, 2.0, 8)),
            in_flight: Gauge::default(),
            queued: Gauge::default(),
            abandoned: Counter::default(),
        };
        it.registry.register("requests", "Requests answered", it.requests.clone());
        it.registry.register("request_duration_seconds", "Time to answer", it.durations.clone());
        it.registry.register("texts", "Texts given to the model", it.texts.clone());
        it.registry.register("batch_texts", "Texts in a batch", it.batch_sizes.clone());
        it.registry.register("requests_in_flight", "Requests that are being answered", it.in_flight.clone());
        it.registry.register("queued_requests", "Requests that are waiting", it.queued.clone());
        it.registry.register("abandoned_requests", "Requests dropped as their clients had gone", it.abandoned.clone());
        it
    }

    /// Counts a request as in flight until the result is dropped, which it also is if the client leaves.
    pub fn answering(&self) -> impl Drop {
        struct InFlight<'a>(&'a Gauge);
        impl Drop for InFlight<'_> {
            fn drop(&mut self) {
                self.0.dec();
            }
        }
        self.in_flight.inc();
        InFlight(&self.in_flight)
    }

    pub fn answered(&self, route: &str, status: StatusCode, time: Duration) {
        let route = ("route", route.to_owned());
        self.requests.get_or_create(&[route.clone(), ("status", status.as_str().to_owned())]).inc();
        self.durations.get_or_create(&[route]).observe(time.as_secs_f64());
    }

    pub fn predicted(&self, batch: &[Prediction]) {
        self.batch_sizes.observe(batch.len() as f64);
        for prediction in batch {
            self.texts.get_or_create(&[("status", prediction.status.as_str().to_owned())]).inc();
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}
