//! Models from the hub, against a stand-in on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::sandbox::{Sandbox, column, fixture, rows};

#[derive(Default)]
struct State {
    requests: Vec<String>,
    /// The checkpoint that `main` points to in `test/moving`.
    main: &'static str,
    /// The connection drops after this many bytes of a file.
    cut_after: Option<usize>,
}

/// Serves `fixtures/checkpoints/NAME` as `test/NAME`, at a commit also called `NAME`, and a stand-in for each
/// model that connote asks for by default.
pub struct Hub {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Hub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { main: "masked-lm", ..State::default() }));
        let hub = Self { port: listener.local_addr().unwrap().port(), state: state.clone() };
        std::thread::spawn(move || {
            listener.incoming().for_each(|stream| answer(stream.unwrap(), &mut state.lock().unwrap()))
        });
        hub
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    pub fn move_main_to(&self, checkpoint: &'static str) {
        self.state.lock().unwrap().main = checkpoint;
    }
}

fn answer(mut stream: TcpStream, state: &mut State) {
    let head: Vec<String> =
        BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let path = head[0].split(' ').nth(1).unwrap();
    state.requests.push(path.to_owned());
    let (commit, file) = match path.split('/').collect::<Vec<_>>()[..] {
        ["", "test", "moving", "resolve", "main", file] => (state.main, file),
        ["", "test", commit, "resolve", "main", file] | ["", "test", _, "resolve", commit, file] => (commit, file),
        ["", "FacebookAI", _, "resolve", _, file] => ("masked-lm", file),
        ["", "google-bert" | "sentence-transformers", _, "resolve", _, file] => ("bert", file),
        ["", "google", _, "resolve", _, file] => ("t5", file),
        _ => ("", ""),
    };
    let (status, body) =
        std::fs::read(fixture(&format!("checkpoints/{commit}/{file}"))).map_or((404, Vec::new()), |body| (200, body));
    let fields = format!("X-Repo-Commit: {commit}\r\nContent-Length: {}\r\nConnection: close", body.len());
    let sent = if head[0].starts_with("HEAD") { 0 } else { body.len().min(state.cut_after.unwrap_or(usize::MAX)) };
    let _ = stream.write_all(&[format!("HTTP/1.1 {status} X\r\n{fields}\r\n\r\n").as_bytes(), &body[..sent]].concat());
}

#[test]
fn a_download_that_was_cut_short_is_an_error_and_is_not_kept() {
    let sandbox = Sandbox::new();
    sandbox.hub.state.lock().unwrap().cut_after = Some(20_000);
    sandbox.fails(
        "connote predict --model test/bert a",
        "cannot download test/bert from the model hub: model.safetensors",
    );
    sandbox.hub.state.lock().unwrap().cut_after = None;
    sandbox.fails("HF_HUB_OFFLINE=1 connote predict --model test/bert a", "HF_HUB_OFFLINE");
    sandbox.succeeds("connote predict --model test/bert a");
}

#[test]
fn a_hub_classifier_keeps_its_labels_and_is_fetched_once() {
    let sandbox = Sandbox::new();
    for name in ["bert", "roberta", "xlm-roberta"] {
        let first = sandbox.succeeds(&format!("connote predict --model test/{name} --scores 'We won!'"));
        assert!(!sandbox.hub.requests().is_empty());
        assert_eq!(sandbox.succeeds(&format!("connote predict --model test/{name} --scores 'We won!'")), first);
        assert_eq!(
            sandbox.succeeds(&format!("connote predict --model $F/checkpoints/{name} --scores 'We won!'")),
            first
        );
        assert_eq!(sandbox.hub.requests(), [""; 0]);
    }
    let multi_label = sandbox.succeeds("connote predict --model test/roberta --scores a");
    assert!(multi_label.starts_with("text,pred_label,pred_label_calm,pred_label_cross,pred_label_glad,pred_status\n"));
}

#[test]
fn rounded_weights_are_kept_and_never_change_an_answer() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", "We won the cup\nThe soup was cold\n");
    for (command, kept) in [
        ("predict --scores -m test/bert", "test--bert/connote/classifier"),
        ("predict --scores -m test/masked-lm --labels won,cold", "test--masked-lm/connote/label"),
        ("lm score -m test/llama", "test--llama/connote/decoder"),
        ("augment --via de --keep-all", "google--flan-t5-base/connote/translator"),
    ] {
        let (run, kept) = (
            format!("connote {command} -i in.txt -o out.csv; cat out.csv; rm out.csv*"),
            format!("hub-cache/hub/models--{kept}"),
        );
        let (first, written) = (sandbox.succeeds(&run), || sandbox.succeeds(&format!("stat -c '%i %y' {kept}")));
        let before = written();
        assert_eq!((sandbox.succeeds(&run), written()), (first.clone(), before), "{command}");
        for damage in [format!("truncate -s -9 {kept}"), format!(": > {kept}"), format!("rm {kept}; mkdir {kept}")] {
            assert_eq!(sandbox.succeeds(&format!("{damage}; {run}")), first, "{damage}");
        }
    }
}

#[test]
fn what_was_kept_for_other_settings_or_weights_is_not_used() {
    let sandbox = Sandbox::new();
    let predict =
        |model: &str, options: &str| sandbox.succeeds(&format!("connote predict --scores -m {model} {options} a"));
    for options in ["won,cold", "read,cold", "won,cold --template 'So <mask>.'", "won,cold --f32", "won,cold"] {
        let options = format!("--labels {options}");
        assert_eq!(predict("test/masked-lm", &options), predict("$F/checkpoints/masked-lm", &options), "{options}");
    }
    let (before, folder) = (predict("test/bert", ""), "hub-cache/hub/models--test--bert/snapshots/bert");
    let weights = sandbox.path(&format!("{folder}/model.safetensors"));
    let mut bytes = std::fs::read(&weights).unwrap();
    let half = bytes.len() / 2;
    bytes[half..].fill(0);
    std::fs::write(weights, bytes).unwrap();
    assert!(predict("test/bert", "") == predict(folder, "") && predict(folder, "") != before);
}

#[test]
fn the_built_in_model_needs_no_hub() {
    let sandbox = Sandbox::new();
    assert_eq!(column(&rows(&sandbox.succeeds("connote predict hello")), "pred_status"), ["ok"]);
    assert!(sandbox.hub.requests().is_empty() && sandbox.names().is_empty());
}

#[test]
fn a_model_that_cannot_classify_is_refused_before_its_weights_are_fetched() {
    let sandbox = Sandbox::new();
    sandbox.fails("connote predict --model test/masked-lm a", "not a text classifier");
    assert!(sandbox.hub.requests().iter().all(|path| path.ends_with("/config.json")));
}

#[test]
fn best_announces_its_download_and_refuses_a_base_that_is_not_its_own() {
    let sandbox = Sandbox::new();
    sandbox.fails("connote predict -m best hello 2> >(tee notes >&2)", "are not the ones it was trained on");
    assert!(sandbox.read("notes").contains("`best` needs FacebookAI/roberta-large (1.4 GB)"));
    assert!(sandbox.succeeds("cp -r $F/saved/format-1-full best; connote predict -m best a").contains("pred_mood"));
}
