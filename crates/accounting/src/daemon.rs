//! The life of `slurmdbd`: start, serve, stop.

use std::error::Error;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use sluice_config::DbdConfig;
use sluice_daemon::{Daemon, LogOptions, Mode, Signal, Signals};
use sluice_model::{Cause, Uid};
use sluice_protocol::{Authenticator, Tokens};
use tokio::runtime::Builder;
use tokio::sync::mpsc;

use crate::Service;
use crate::database::{self, Database};
use crate::duty::{self, Duty};
use crate::service::Command;

const PROGRAM: &str = "slurmdbd";
/// How soon a change that another process made reaches the controllers, and an outage the log.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// How long a shutdown waits for the reply to its own request to leave.
const LAST_WORDS: Duration = Duration::from_millis(100);
const FALLBACK_FOLDER: &str = "/var/tmp";

type Fatal = Box<dyn Error + Send + Sync>;

#[derive(Default)]
pub struct Options {
    pub mode: Mode,
    pub verbosity: usize,
    pub niceness: Option<i32>,
    /// Work in the folder of the log file.
    pub change_folder: bool,
}

pub fn run(options: &Options) -> ExitCode {
    start(options).map_or_else(|cause| sluice_daemon::fatal(PROGRAM, cause), |()| ExitCode::SUCCESS)
}

/// `slurmdbd -u`.
pub fn database_version() -> Result<i64, Fatal> {
    let database = Database::new(load(&config_file())?.storage);
    match Builder::new_current_thread().enable_all().build()?.block_on(database.version())? {
        newer if newer > database::VERSION => Err(database::Error::Newer(newer).into()),
        version => Ok(version),
    }
}

fn config_file() -> PathBuf {
    sluice_config::locate(None).with_file_name(DbdConfig::FILE_NAME)
}

/// The file holds a password.
fn load(path: &Path) -> Result<DbdConfig, Fatal> {
    let config = DbdConfig::load(path)?;
    let (metadata, file) = (std::fs::metadata(path)?, path.display());
    let (mode, owner, slurm_uid) = (metadata.mode() & 0o777, Uid(metadata.uid()), config.common.slurm_uid()?);
    if mode & 0o037 != 0 {
        return Err(
            format!("slurmdbd.conf file {file} should be 600 is {mode:o} accessible for group or others").into()
        );
    }
    if owner != slurm_uid && owner != Uid::ROOT {
        return Err(format!("slurmdbd.conf not owned by SlurmUser {owner}!={slurm_uid}").into());
    }
    Ok(config)
}

fn log_options(config: &DbdConfig, options: &Options) -> LogOptions {
    LogOptions {
        file: config.log_file.clone(),
        level: config.log_level,
        verbosity: options.verbosity,
        syslog_level: config.syslog_level,
        time_format: config.common.log_time_format,
    }
}

fn start(options: &Options) -> Result<(), Fatal> {
    let config = load(&config_file())?;
    let (log, pid_file) = (log_options(&config, options), config.pid_file.clone());
    let daemon = Daemon::start(sluice_daemon::Options { program: PROGRAM, mode: options.mode, log, pid_file })?;
    sluice_daemon::heed_notices(&config.notices, sluice_config::Daemon::Slurmdbd)?;
    if duty::own_rank(&config).is_none() {
        return Err("This host not configured to run SlurmDBD: DbdHost and DbdBackupHost name others".into());
    }
    options.niceness.map_or(Ok(()), sluice_daemon::set_niceness)?;
    let slurm_uid = config.common.slurm_uid()?;
    let authenticator = Authenticator::for_daemon(&config.common)?;
    authenticator.show_certificate_of(sluice_config::Daemon::Slurmdbd)?;
    daemon.become_user(slurm_uid)?;
    authenticator.accept_tokens()?;
    if options.change_folder || options.mode == Mode::Background {
        let beside_log = config.log_file.as_deref().and_then(Path::parent).filter(|folder| folder.is_absolute());
        if beside_log.is_none_or(|folder| std::env::set_current_dir(folder).is_err()) {
            _ = std::env::set_current_dir(FALLBACK_FOLDER);
        }
    }
    let (commands, commanded) = mpsc::channel(1);
    let service = Arc::new(Service::new(config, slurm_uid, Some(commands)));
    Builder::new_multi_thread().enable_all().build()?.block_on(serve(
        daemon,
        service,
        commanded,
        authenticator,
        options,
    ))
}

async fn serve(
    mut daemon: Daemon,
    service: Arc<Service>,
    mut commands: mpsc::Receiver<Command>,
    authenticator: Authenticator,
    options: &Options,
) -> Result<(), Fatal> {
    let mut signals = Signals::new()?;
    if let Err(error @ (database::Error::Newer(_) | database::Error::Unsound { .. })) = service.furnish().await {
        return Err(error.into());
    }
    let mut duty = Duty::start(service.clone(), authenticator.clone())?;
    tracing::info!("{PROGRAM} version {} started", sluice_model::SLURM_VERSION);
    daemon.ready();
    loop {
        tokio::select! {
            error = duty.perform() => return Err(error.into()),
            signal = signals.next() => match signal {
                Signal::Terminate => break,
                Signal::Reconfigure => _ = reconfigure(&mut daemon, &service, &authenticator, options),
                Signal::ReopenLog => {
                    daemon.reopen_log(load(&service.config().common.path).ok().map(|it| log_options(&it, options)));
                }
            },
            Some(command) = commands.recv() => match command {
                Command::Reconfigure(done) => {
                    let outcome = reconfigure(&mut daemon, &service, &authenticator, options);
                    _ = done.send(outcome.map_err(|error| Cause::InvalidArgument.because(error.to_string())));
                }
                Command::Shutdown => {
                    duty.stop_listening();
                    tokio::time::sleep(LAST_WORDS).await;
                    break;
                }
            },
        }
    }
    daemon.stopping();
    tracing::info!("{PROGRAM} stopped");
    Ok(())
}

/// A file with a fault changes nothing.
fn reconfigure(
    daemon: &mut Daemon,
    service: &Service,
    authenticator: &Authenticator,
    options: &Options,
) -> Result<(), Fatal> {
    authenticator.reload();
    daemon.reopen_log(None);
    let earlier = service.config();
    let loaded = load(&earlier.common.path).and_then(|config| {
        sluice_daemon::heed_notices(&config.notices, sluice_config::Daemon::Slurmdbd)?;
        authenticator.replace_tokens(Tokens::configured(&config.common)?);
        Ok(config)
    });
    let config = loaded.inspect_err(|error| tracing::error!("the configuration stays as it was: {error}"))?;
    daemon.reopen_log(Some(log_options(&config, options)));
    for key in config.changes_that_need_a_restart(&earlier) {
        tracing::warn!("the change of {key} takes effect when {PROGRAM} is restarted");
    }
    service.reconfigure(config);
    Ok(())
}

/// Says once when the database goes, and once when it is back.
pub(crate) async fn watch_database(service: Arc<Service>) {
    let mut complaint = None;
    loop {
        let now = service.furnish().await.err().map(|error| error.to_string());
        match &now {
            _ if now == complaint => {}
            Some(error) => tracing::error!("{error}; the controllers keep their records until it is back"),
            None => tracing::info!("the database is back"),
        }
        complaint = now;
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}
