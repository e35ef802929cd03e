//! `slurmrestd`. The first connections get a thread each, and one thread moves the bytes of all others.
//!
//! It holds no key and grants nothing: it passes a request's token on, and the daemons verify it.

mod body;
mod connection;
mod credentials;
mod exchange;
mod listen;
mod media;
mod privileges;
pub(crate) mod reply;
mod router;
pub(crate) mod service;
mod tls;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use sluice_config::{LogLevel, Settings};
use sluice_daemon::{Daemon, LogOptions, Mode, Signal, Signals};
use tokio::sync::watch;

pub use self::credentials::Authentication;
pub(crate) use self::credentials::{TOKEN_HEADER, USER_HEADER};
use self::listen::{Listener, Standard};
pub use self::privileges::{Privileges, UserCheck};
use self::service::Service;
use crate::{Offer, Style};

const PROGRAM: &str = "slurmrestd";
/// How long the requests in progress get to finish after `SIGTERM`.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

type Fatal = Box<dyn std::error::Error>;

#[derive(Default)]
pub struct Options {
    pub conf: Option<PathBuf>,
    /// With none, it serves its standard input.
    pub addresses: Vec<String>,
    pub offer: Offer,
    /// `None`: all of them.
    pub authentications: Option<Vec<Authentication>>,
    pub privileges: Privileges,
    pub max_requests: Option<NonZeroUsize>,
    pub threads: Option<NonZeroUsize>,
    /// `/metrics` needs no token.
    pub has_public_metrics: bool,
    pub json_style: Style,
    pub yaml_style: Style,
    pub log_level: Option<LogLevel>,
    pub verbosity: usize,
    pub log_file: Option<PathBuf>,
    /// With one, it goes into the background.
    pub pid_file: Option<PathBuf>,
}

pub fn run(options: Options) -> ExitCode {
    start(options).map_or_else(|cause| sluice_daemon::fatal(PROGRAM, cause), |()| ExitCode::SUCCESS)
}

fn start(options: Options) -> Result<(), Fatal> {
    let settings =
        sluice_protocol::configless::settings(options.conf.as_deref()).map_err(|faults| faults.to_string())?;
    let standard = options.addresses.is_empty().then(Standard::inspect).transpose()?;
    let mut daemon = start_daemon(&options, &settings)?;
    let mut listeners = Vec::new();
    for address in &options.addresses {
        let bound = Listener::bind(address, options.privileges.user);
        listeners.extend(bound.map_err(|error| format!("cannot listen on {address}: {error}"))?);
    }
    let tls = tls::acceptor(&settings)?;
    options.privileges.give_up(&settings, standard.as_ref().and_then(Standard::peer))?;

    let service = Arc::new(Service::new(options, settings, tls));
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().max_blocking_threads(service.max_requests).build()?;
    let served = runtime.block_on(async {
        match standard {
            Some(Standard::Client(client)) => return Ok(client.serve(service).await?),
            Some(Standard::Listener(listener)) => listeners.push(listener),
            None => {}
        }
        serve(listeners, service, &mut daemon).await
    });
    // A route may still be waiting for a daemon.
    runtime.shutdown_background();
    served
}

fn start_daemon(options: &Options, settings: &Settings) -> Result<Daemon, sluice_daemon::Error> {
    let log = LogOptions {
        file: options.log_file.clone(),
        level: options.log_level.filter(|_| options.verbosity == 0).unwrap_or(LogLevel::Info),
        verbosity: options.verbosity,
        syslog_level: None,
        time_format: settings.log_time_format,
    };
    match options.pid_file.clone() {
        Some(pid_file) => {
            Daemon::start(sluice_daemon::Options { program: PROGRAM, mode: Mode::Background, log, pid_file })
        }
        None => Ok(Daemon::without_pid_file(PROGRAM, Standard::log_mode(), log)),
    }
}

async fn serve(listeners: Vec<Listener>, service: Arc<Service>, daemon: &mut Daemon) -> Result<(), Fatal> {
    let mut signals = Signals::new()?;
    // Each listener and each connection holds a receiver.
    let stop = watch::Sender::new(());
    for listener in listeners {
        listener.start(service.clone(), &stop)?;
    }
    daemon.ready();
    loop {
        match signals.next().await {
            Signal::Terminate => break,
            Signal::ReopenLog => daemon.reopen_log(None),
            Signal::Reconfigure => {
                daemon.reopen_log(None);
                tracing::info!("SIGHUP only reopens the log: restart slurmrestd to read slurm.conf again");
            }
        }
    }
    daemon.stopping();
    stop.send_replace(());
    _ = tokio::time::timeout(STOP_PATIENCE, stop.closed()).await;
    Ok(())
}
