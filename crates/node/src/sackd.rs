//! `sackd`, for a host where users run commands but no `slurmd` runs. It vouches for them under `auth/slurm`, and
//! keeps a copy of the controller's configuration.

use std::error::Error;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use nix::unistd::geteuid;
use sluice_config::{CACHE_FOLDER, LogLevel, Settings};
use sluice_daemon::{Daemon, LogOptions, Mode, Signal, Signals};
use sluice_model::Uid;
use sluice_model::message::{Edition, Query, Reply};
use sluice_protocol::configless::{Bundle, FetchOptions, Fetcher, Source};
use sluice_protocol::{Authenticator, Client};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

const PROGRAM: &str = "sackd";
/// How often it asks, on a kept connection, whether the controller has read its files again.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

type Fatal = Box<dyn Error + Send + Sync>;

#[derive(Clone, Default)]
pub struct Options {
    pub mode: Mode,
    pub config_file: Option<PathBuf>,
    pub fetching: FetchOptions,
    /// Only `SIGHUP` makes it fetch again.
    pub ignores_reconfiguration: bool,
    pub verbosity: usize,
}

/// The fetched files.
#[derive(Clone)]
struct Cache {
    fetcher: Fetcher,
    folder: PathBuf,
    edition: Edition,
}

/// Call it while the process has one thread.
pub fn run(options: Options) -> ExitCode {
    start(&options).map_or_else(|cause| sluice_daemon::fatal(PROGRAM, cause), |()| ExitCode::SUCCESS)
}

fn start(options: &Options) -> Result<(), Fatal> {
    let folder = cache_folder();
    let has_folder = make_public(folder.parent().unwrap_or(&folder));
    let (file, cache) = match Source::for_daemon(options.config_file.as_deref(), &options.fetching) {
        Source::File(file) => (file, None),
        Source::Controller(fetcher) => {
            has_folder.map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
            let bundle = fetcher.fetch_patiently(|error| sluice_daemon::complain_early(PROGRAM, error))?;
            (install(&bundle, &folder)?, Some(Cache { fetcher, folder: folder.clone(), edition: bundle.edition }))
        }
    };
    let settings = load(&file, options)?;
    let (log, pid_file) = (log_options(&settings, options), folder.with_file_name("sackd.pid"));
    let mut daemon = Daemon::start(sluice_daemon::Options { program: PROGRAM, mode: options.mode, log, pid_file })?;
    let authenticator = Authenticator::for_daemon(&settings)?;
    daemon.become_user(user_to_be(&settings)?)?;
    if options.mode == Mode::Background {
        std::env::set_current_dir("/")?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve(&mut daemon, authenticator, settings, cache, options));
    runtime.shutdown_background();
    served
}

async fn serve(
    daemon: &mut Daemon,
    authenticator: Authenticator,
    mut settings: Settings,
    mut cache: Option<Cache>,
    options: &Options,
) -> Result<(), Fatal> {
    let mut signals = Signals::new()?;
    tokio::spawn(authenticator.clone().vouch());
    tracing::info!("{PROGRAM} started on cluster {}", settings.cluster_name);
    daemon.ready();
    let mut pause = POLL_INTERVAL;
    loop {
        let followed = cache.as_ref().map(|cache| cache.edition).filter(|_| !options.ignores_reconfiguration);
        tokio::select! {
            signal = signals.next() => match signal {
                Signal::Terminate => break,
                Signal::Reconfigure => {}
                Signal::ReopenLog => continue,
            },
            Some(()) = await_other_edition(&settings, followed, pause) => {}
        }
        authenticator.reload();
        let refreshed = match cache.as_mut() {
            Some(cache) => refresh(cache, &authenticator).await,
            None => Ok(()),
        };
        match refreshed.and_then(|()| load(&settings.path, options)) {
            Ok(new) => {
                (settings, pause) = (new, POLL_INTERVAL);
                tracing::info!("read the configuration again");
            }
            Err(error) => {
                pause = PAUSE_AFTER_FAILURE;
                tracing::error!("keeping the configuration as it was: {error}");
            }
        }
    }
    daemon.stopping();
    Ok(())
}

/// `None` if there is nothing to follow.
async fn await_other_edition(settings: &Settings, known: Option<Edition>, mut pause: Duration) -> Option<()> {
    let known = known?;
    let mut client = Client::new(settings);
    client.present(None);
    loop {
        sleep(std::mem::replace(&mut pause, POLL_INTERVAL)).await;
        let ask = move || {
            let pick = |reply| if let Reply::Edition(edition) = reply { Some(edition) } else { None };
            let answer: Result<Vec<_>, _> = client.collect(Query::Edition, pick);
            (client, answer)
        };
        let answer;
        (client, answer) = spawn_blocking(ask).await.ok()?;
        match answer {
            Ok(editions) if editions != [known] => return Some(()),
            Ok(_) => {}
            Err(error) => tracing::debug!("cannot ask for news of the configuration: {error}"),
        }
    }
}

async fn refresh(cache: &mut Cache, authenticator: &Authenticator) -> Result<(), Fatal> {
    let (fetcher, authenticator) = (cache.fetcher.clone(), authenticator.clone());
    let bundle = spawn_blocking(move || fetcher.fetch_again(&authenticator)).await??;
    install(&bundle, &cache.folder)?;
    cache.edition = bundle.edition;
    Ok(())
}

/// Files that this host's commands could not read replace nothing.
fn install(bundle: &Bundle, folder: &Path) -> Result<PathBuf, Fatal> {
    let owner = user_to_be(&bundle.read(Settings::load)?)?;
    // A slurmd has left it.
    if folder.is_symlink() {
        fs::remove_file(folder)?;
    }
    Ok(bundle.install(folder, owner)?)
}

fn load(file: &Path, options: &Options) -> Result<Settings, Fatal> {
    let mut settings = Settings::load(file)?;
    settings.key_files = options.fetching.key_files.clone();
    Ok(settings)
}

fn user_to_be(settings: &Settings) -> Result<Uid, Fatal> {
    Ok(if geteuid().is_root() { settings.slurm_uid()? } else { Uid(geteuid().as_raw()) })
}

fn cache_folder() -> PathBuf {
    let runtime = std::env::var_os("RUNTIME_DIRECTORY").and_then(|folder| path::absolute(folder).ok());
    runtime.map_or_else(|| CACHE_FOLDER.into(), |folder| folder.join("conf"))
}

fn make_public(folder: &Path) -> std::io::Result<()> {
    if folder.exists() {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

fn log_options(settings: &Settings, options: &Options) -> LogOptions {
    let level = |variable| std::env::var(variable).ok().as_deref().and_then(LogLevel::named);
    let (syslog_level, stderr_level) = (level("SACKD_SYSLOG_DEBUG"), level("SACKD_STDERR_DEBUG"));
    LogOptions {
        level: stderr_level.or(level("SACKD_DEBUG")).unwrap_or(LogLevel::Info),
        syslog_level: syslog_level.or(level("SACKD_DEBUG")),
        file: None,
        verbosity: options.verbosity,
        ..LogOptions::for_controller(settings)
    }
}
