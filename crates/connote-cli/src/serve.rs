//! `connote serve`: the HTTP API and the web page.

use std::net::{TcpListener, ToSocketAddrs};
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction};
use connote_server::Config;

use crate::model;

/// Serve predictions over HTTP, with a page for people who don't use a terminal
#[derive(clap::Args)]
#[command(after_help = "Examples:
  connote serve
  CONNOTE_API_KEY=... connote serve --host 0.0.0.0 --model my-model")]
pub struct Args {
    /// The address to listen on. Any but loopback needs --api-key or --no-auth
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// With 0, any that is free
    #[arg(short, long, default_value_t = 8080)]
    port: u16,
    /// The key that clients must send as a bearer token
    #[arg(long, value_name = "KEY", hide_env_values = true)]
    api_key: Option<String>,
    /// Listen beyond loopback with no key, as behind a gateway that checks callers
    #[arg(long)]
    no_auth: bool,
    /// A name that browsers reach the server by, with its port if that is not 80 or 443. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// The head that /predict answers for [default: the first]
    #[arg(long, value_name = "NAME")]
    head: Option<String>,
    /// The most texts in one request
    #[arg(long, default_value = "1024", value_name = "N", help_heading = "Limits")]
    max_texts: NonZeroU32,
    /// The largest request
    #[arg(long, default_value = "2", value_name = "MB", help_heading = "Limits")]
    max_body: NonZeroU32,
    /// The largest file that the page may upload
    #[arg(long, default_value = "200", value_name = "MB", help_heading = "Limits")]
    max_file: u32,
    /// Answer 429 once the queue holds this much work
    #[arg(long, default_value = "2", value_name = "SECONDS", value_parser = seconds, help_heading = "Limits")]
    max_wait: Duration,
    /// Answer 504 to a request that takes longer
    #[arg(long, default_value = "60", value_name = "SECONDS", value_parser = seconds, help_heading = "Limits")]
    timeout: Duration,
    #[command(flatten)]
    model: model::RunArgs,
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse()?;
    ensure!((0.001..=86_400.0).contains(&seconds), "expected from 0.001 to 86400");
    Ok(Duration::from_secs_f64(seconds))
}

/// Lets `CONNOTE_MAX_BODY` stand for `--max-body`.
pub fn with_variable(flag: Arg) -> Arg {
    let name = format!("CONNOTE_{}", flag.get_long().unwrap_or_default().to_uppercase().replace('-', "_"));
    // Kubernetes sets CONNOTE_PORT to such an address wherever there is a service named connote.
    if std::env::var(&name).is_ok_and(|value| value.starts_with("tcp://")) {
        return flag;
    }
    let is_switch = matches!(flag.get_action(), ArgAction::SetTrue);
    if is_switch { flag.value_parser(BoolishValueParser::new()).env(name) } else { flag.env(name) }
}

pub fn run(args: Args) -> Result<()> {
    let api_key = args.api_key.map(|key| key.trim().to_owned());
    let is_usable = |key: &String| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(api_key.iter().all(is_usable), "the API key must be visible ASCII characters, and not empty");
    if let Some(url) = args.allow_host.iter().find(|name| name.contains('/')) {
        bail!("--allow-host takes a name such as tools.example or tools.example:8443, not {url}");
    }
    let (host, port) = (args.host.trim_matches(['[', ']']), args.port);
    let cannot_listen = || format!("cannot listen on {host}, port {port}");
    let addresses: Vec<_> = (host, port).to_socket_addrs().with_context(cannot_listen)?.collect();
    ensure!(
        api_key.is_some() || args.no_auth || addresses.iter().all(|address| address.ip().is_loopback()),
        "other machines can reach {host}. Set a key with --api-key or CONNOTE_API_KEY, or pass --no-auth"
    );
    let listener = TcpListener::bind(&addresses[..]).with_context(cannot_listen)?;

    let (model, address) = (args.model.load()?, listener.local_addr()?);
    let config = Config {
        model_name: args.model.choice.public_name(),
        head: args.head.map_or(Ok(0), |name| model::find_head(&model, &name, "Pass one with --head"))?,
        api_key,
        allowed_hosts: args.allow_host,
        workers: rayon::current_num_threads(),
        max_body_bytes: (args.max_body.get() as usize) << 20,
        max_file_bytes: (args.max_file as usize) << 20,
        max_texts: args.max_texts.get() as usize,
        max_wait: args.max_wait,
        timeout: args.timeout,
    };
    let name = config.model_name.clone();
    connote_server::serve(listener, model, config, || note!("serving {name} at http://{address}"))?;
    note!("stopped");
    Ok(())
}
