//! A running `connote serve`, and plain HTTP to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::sandbox::Sandbox;

pub struct Server {
    process: Child,
    log: BufReader<ChildStderr>,
    pub address: String,
    pub sandbox: Sandbox,
}

pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Server {
    /// `variables` and `options` are parts of a shell command.
    pub fn start(variables: &str, options: &str) -> Self {
        let sandbox = Sandbox::new();
        let line = format!("TMPDIR=$PWD CONNOTE_PORT=0 {variables} exec connote serve {options}");
        let mut process = sandbox.command(&line).stderr(Stdio::piped()).spawn().unwrap();
        let (mut log, mut first) = (BufReader::new(process.stderr.take().unwrap()), String::new());
        log.read_line(&mut first).unwrap();
        let address = first.trim().split_once("http://").expect(&first).1.to_owned();
        Self { process, log, address, sandbox }
    }

    /// `headers` are lines that replace the usual ones.
    pub fn send(&self, request: &str, headers: &[&str], body: &str) -> TcpStream {
        let usual = [format!("Host: {}", self.address), "Content-Type: application/json".to_owned()];
        let is_kept = |line: &&str| headers.iter().all(|given| given.split(':').next() != line.split(':').next());
        let lines = usual.iter().map(String::as_str).filter(is_kept).chain(headers.iter().copied());
        let head: String = lines.map(|line| format!("{line}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let whole =
            format!("{request} HTTP/1.1\r\n{head}Connection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        // The server may refuse before it has read it all.
        let _ = stream.write_all(whole.as_bytes());
        stream
    }

    pub fn ask(&self, request: &str, headers: &[&str], body: &str) -> Response {
        Response::read(self.send(request, headers, body))
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.ask(&format!("POST {path}"), &[], &body.to_string())
    }

    /// Waits until the metric `name` is at least `least`.
    pub fn wait_for(&self, name: &str, least: f64) {
        let value = || {
            let metrics = self.ask("GET /metrics", &[], "").body;
            metrics.lines().find_map(|line| line.strip_prefix(&format!("connote_{name} "))?.parse::<f64>().ok())
        };
        assert!((0..6000).any(|_| (std::thread::sleep(Duration::from_millis(10)), value()).1 >= Some(least)), "{name}");
    }

    pub fn terminate(&self) {
        self.sandbox.succeeds(&format!("kill {}", self.process.id()));
    }

    /// The rest of its log, once it has exited well.
    pub fn log(&mut self) -> String {
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.process.wait().unwrap().success(), "{log}");
        log
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Response {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("a response");
        Self { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.to_owned() }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is_error(&self, status: u16, cause: &str) {
        let body: Value = serde_json::from_str(&self.body).expect(&self.body);
        let has_cause = body["error"].as_str().unwrap().contains(cause);
        assert!(self.status == status && has_cause && body["error_type"].is_string(), "{} {body}", self.status);
    }
}
