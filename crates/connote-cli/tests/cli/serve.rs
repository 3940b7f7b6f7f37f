//! `connote serve`: its answers, its limits and its guards. The page and other people's clients are tested in `tests/`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, fixture, rows};
use crate::server::{Response, Server};

const PREDICT: &str = "POST /v1/predict";
const ONE: &str = r#"{"texts": ["a secret"]}"#;

/// Some seconds of work.
fn heavy(texts: usize, words: usize) -> String {
    json!({ "texts": vec![(0..words).map(|n| format!("{n} ")).collect::<String>(); texts] }).to_string()
}

#[test]
fn scores_and_evidence_are_the_command_lines() {
    let awkward = rows(&std::fs::read_to_string(fixture("inputs/awkward-cells.csv")).unwrap());
    for model in ["fast", "$F/saved/format-2-words", "$F/checkpoints/xlm-roberta"] {
        let server = Server::start("", &format!("--model {model}"));
        let served = server.post("/v1/predict", json!({ "texts": column(&awkward, "text"), "explain": true })).json();
        let predict =
            format!("connote predict -m {model} -i $F/inputs/awkward-cells.csv --scores --explain --format jsonl");
        let lines = server.sandbox.succeeds(&predict);
        assert_eq!(served["predictions"].as_array().unwrap().len(), 10);
        for (line, served) in lines.lines().zip(served["predictions"].as_array().unwrap()) {
            let row: Value = serde_json::from_str(line).unwrap();
            assert_eq!(served["status"], row["pred_status"]);
            assert_eq!(served.as_object().unwrap().len() > 1, served["status"] == "ok");
            for (head, answer) in served.as_object().unwrap().iter().filter(|(key, _)| *key != "status") {
                let cell = |part: &str| &row[format!("pred_{head}{part}")];
                assert_eq!(["label", "labels", "value"].iter().find_map(|key| answer.get(key)), Some(cell("")));
                assert_eq!([&answer["confidence"], &answer["evidence"]], [cell("_confidence"), cell("_evidence")]);
                answer["scores"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .for_each(|(label, score)| assert_eq!(score, cell(&format!("_{label}"))));
            }
        }
    }
}

#[test]
fn one_bad_text_never_fails_its_batch() {
    let body = format!(r#"{{"texts": [null, "cut \ud83d", "{}", "fine"]}}"#, "a".repeat(100_001));
    let served = Server::start("", "").ask(PREDICT, &[], &body).json();
    let statuses = served["predictions"].as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap());
    assert!(served["model"] == "fast" && statuses.eq(["empty", "ok", "too_long", "ok"]));
    let served = Server::start("", "").ask(PREDICT, &[], r#"{"texts": ["\ud83d awful"], "explain": true}"#).json();
    assert_eq!(served["predictions"][0]["polarity"]["evidence"], json!([{ "word": "awful", "start": 2, "end": 7 }]));
}

#[test]
fn predict_has_the_shape_of_text_embeddings_inference() {
    let server = Server::start("CONNOTE_HEAD=Polarity", "");
    let ask = |inputs: Value| server.post("/predict", json!({ "inputs": inputs, "truncate": true }));
    let [good, bad] = ["I love it", "I hate it"].map(|text| ask(json!(text)).json());
    assert!(good[0]["label"] == "positive" && bad[0]["label"] == "negative" && bad.as_array().unwrap().len() == 3);
    assert!(bad[0]["score"].as_f64() > bad[1]["score"].as_f64() && bad[1]["score"].as_f64() > bad[2]["score"].as_f64());
    assert_eq!(ask(json!(["I love it"])).json(), good);
    assert_eq!(ask(json!([["I love it"], ["I hate it"]])).json(), json!([good, bad]));
    ask(json!(["a", "b"])).is_error(422, "sentence pair");
    ask(json!([["a", "b"]])).is_error(422, "sentence pair");
    ask(json!([["a"], [""]])).is_error(422, "input 1 has no scores, as it is empty");
}

#[test]
fn what_is_malformed_or_past_a_limit_is_named() {
    let server = Server::start("CONNOTE_MAX_TEXTS=2 CONNOTE_MAX_BODY=1", "--max-file 0");
    server.ask(PREDICT, &[], "{").is_error(400, "EOF");
    server.ask(PREDICT, &[], r#"{"text": "a"}"#).is_error(422, "expected `texts`");
    server.ask(PREDICT, &["Content-Type: text/plain"], ONE).is_error(415, "application/json");
    server.ask(PREDICT, &[], &heavy(3, 1)).is_error(413, "the limit for one request is 2");
    server.ask(PREDICT, &[], &" ".repeat((1 << 20) + 1)).is_error(413, "over the limit");
    server.ask("POST /files?name=a.csv", &[], "text").is_error(413, "over the limit");
    server.ask("GET /v1/predict", &[], "").is_error(405, "method");
    server.ask("GET /nothing", &[], "").is_error(404, "openapi");
    assert_eq!(server.ask("GET /info", &[], "").json()["limits"]["body_bytes"], 1 << 20);
    Server::start("", "--timeout 0.05").ask(PREDICT, &[], &heavy(1000, 100)).is_error(504, "time limit");
}

#[test]
fn other_sites_cannot_use_a_local_server() {
    let server = Server::start("", "--allow-host tools.example");
    let own = format!("Origin: http://{}", server.address);
    for headers in [&[&*own][..], &["Host: localhost:1"], &["Host: tools.example", "Origin: https://tools.example"]] {
        server.ask(PREDICT, headers, ONE).json();
    }
    for headers in [
        &["Origin: https://other.example"][..],
        &["Origin: null"],
        &["Origin: http://tools.example:9999"],
        &["Origin: http://127.0.0.1:1"],
        &["Host: other.example", "Origin: http://other.example"],
        &["Host: localhost.other.example"],
    ] {
        for request in [PREDICT, "GET /info", "POST /files?name=a", "OPTIONS /v1/predict"] {
            server.ask(request, headers, "").is_error(403, "other sites");
        }
    }
}

#[test]
fn a_key_guards_all_but_the_probes_and_the_page() {
    let server = Server::start("CONNOTE_API_KEY=sesame", "");
    for request in
        [PREDICT, "POST /predict", "POST /", "GET /info", "GET /metrics", "POST /files?name=a", "GET /files/a/job"]
    {
        for headers in [&[][..], &["Authorization: Bearer sesam"], &["Authorization: sesame"]] {
            server.ask(request, headers, "").is_error(401, "API key");
        }
    }
    server.ask(PREDICT, &["Authorization: Bearer sesame", "Host: api.example"], ONE).json();
    assert_eq!(["/health", "/ready", "/"].map(|path| server.ask(&format!("GET {path}"), &[], "").status), [200; 3]);
}

#[test]
fn a_server_that_would_be_open_or_useless_does_not_start() {
    let sandbox = Sandbox::new();
    sandbox.fails("connote serve --host 0.0.0.0", "Set a key");
    sandbox.fails("CONNOTE_NO_AUTH=0 CONNOTE_HOST=:: connote serve", "Set a key");
    sandbox.fails("connote serve --api-key ' '", "not empty");
    sandbox.fails("CONNOTE_PORT=tcp://10.0.0.1:80 connote serve --host 0.0.0.0", "Set a key");
    sandbox.fails("connote serve --port 0 --head mood", "Its heads are: emotion");
    let help = sandbox.succeeds("CONNOTE_API_KEY=sesame connote serve --help");
    let is_flag = |line: &&str| line.find("--").is_some_and(|at| at == 6) && !line.contains("--help");
    assert_eq!(help.lines().filter(is_flag).count(), help.matches("[env:").count());
    assert!(help.contains("CONNOTE_MAX_WAIT") && !help.contains("sesame"));
}

#[test]
fn a_large_request_holds_up_no_small_one_and_is_dropped_with_its_client() {
    for (texts, words) in [(1000, 300), (20, 15_000)] {
        let server = Server::start("", "--threads 1");
        let large = server.send(PREDICT, &[], &heavy(texts, words));
        server.wait_for("queued_requests", 1.0);
        server.ask(PREDICT, &[], &heavy(1, 400)).json();
        let metrics = server.ask("GET /metrics", &[], "").body;
        assert!(metrics.contains("connote_queued_requests 1\n"), "{metrics}");
        drop(large);
        server.wait_for("abandoned_requests_total", 1.0);
    }
}

#[test]
fn a_full_queue_answers_429_and_a_stop_loses_nothing_that_was_accepted() {
    let mut server = Server::start("", "--threads 1 --max-wait 0.5");
    let sent: Vec<_> = (0..60).map(|_| server.send(PREDICT, &[], &heavy(20, 40).replace("39", "secret"))).collect();
    server.wait_for("requests_total{route=\"/v1/predict\",status=\"429\"}", 1.0);
    server.ask("POST /files?name=secret.csv", &[], "text\nsecret").json();
    assert_eq!(server.ask("GET /health", &[], "").status, 200);
    let mut stalled = std::net::TcpStream::connect(&server.address).unwrap();
    std::io::Write::write_all(&mut stalled, b"GET /heal").unwrap();
    server.terminate();
    let (served, refused): (Vec<_>, Vec<_>) = sent.into_iter().map(Response::read).partition(|it| it.status == 200);
    assert!(served.len() > 1 && served.iter().all(|it| it.json()["predictions"].as_array().unwrap().len() == 20));
    assert!(refused.iter().all(|it| it.status == 429 && it.head.contains("retry-after: 1")));
    assert_eq!((server.log(), server.sandbox.names()), ("stopped\n".to_owned(), Vec::new()));
}
