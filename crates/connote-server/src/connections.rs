//! Accepts connections, and at a signal lets them finish.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::Server;

/// A connection that sends no request for this long is closed. It is longer than load balancers keep one idle.
const IDLE: Duration = Duration::from_secs(120);
/// After a signal, requests that were already on their way still arrive for this long.
const IN_TRANSIT: Duration = Duration::from_millis(250);
/// Once no request is being answered, the time that clients have to take their last bytes.
const LAST_BYTES: Duration = Duration::from_secs(3);

pub(crate) async fn serve(
    server: &Arc<Server>,
    mut listener: TcpListener,
    routes: Router,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let (mut signals, (closing, _)) = (Signals::new()?, watch::channel(()));
    let start = |stream| drop(tokio::spawn(connection(stream, routes.clone(), closing.subscribe())));
    ready();
    loop {
        tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => start(stream),
            () = signals.next() => break,
        }
    }
    server.is_stopping.store(true, Relaxed);
    server.files.remove_all();
    let accept_the_last = async {
        loop {
            start(Listener::accept(&mut listener).await.0);
        }
    };
    let _ = timeout(IN_TRANSIT, accept_the_last).await;
    drop(listener);
    sleep(IN_TRANSIT).await;
    closing.send_replace(());

    let all_answered = async {
        while server.metrics.in_flight.get() > 0 {
            sleep(IN_TRANSIT).await;
        }
        sleep(LAST_BYTES).await;
    };
    // A connection that is open even then never sent a whole request.
    tokio::select! {
        () = closing.closed() => {}
        _ = timeout(server.config.timeout + LAST_BYTES, all_answered) => {}
        () = signals.next() => {}
    }
    Ok(())
}

async fn connection(stream: TcpStream, routes: Router, mut closing: watch::Receiver<()>) {
    let (_, mut http) = (stream.set_nodelay(true), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(IDLE);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = closing.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

#[cfg(unix)]
struct Signals(Vec<tokio::signal::unix::Signal>);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // Closing the terminal stops it too, unless it was started apart from one, as by `nohup`.
        let hangup = io::IsTerminal::is_terminal(&io::stderr()).then(SignalKind::hangup);
        [SignalKind::terminate(), SignalKind::interrupt()]
            .into_iter()
            .chain(hangup)
            .map(signal)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
