//! `slurmd`: takes the controller's orders and `srun`'s launches, and hands each step to a supervisor.
//!
//! Everything that matters about a step is in its journal, so the daemon can be stopped or killed at any moment.

mod allowance;
mod clients;
mod configless;
mod controller;
mod dynamic;
mod enclosures;
mod escort;
mod features;
mod guests;
mod logins;
mod node;
mod pool;
mod power;
mod profiles;
mod scripts;
mod setup;
mod spool;
mod tree;
mod tuning;
mod unkillable;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use nix::sys::mman::{MlockAllFlags, mlockall};
use sluice_daemon::{Daemon, Mode, Signal, Signals, fatal};
use sluice_model::Machine;
use sluice_protocol::{Authenticator, Endpoint, Listener};
use sluice_spank::{Context, Hook, Level};

pub use self::dynamic::Dynamic;
use self::node::Node;
pub use self::setup::Options;
use self::setup::Setup;
pub use self::spool::Boot;
use self::spool::Spool;
use crate::usage::PowerMeter;

const PROGRAM: &str = "slurmd";

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Config(#[from] sluice_config::Faults),
    #[error(transparent)]
    UnknownUser(#[from] sluice_config::UnknownUser),
    #[error(transparent)]
    UnknownNode(#[from] crate::inspect::UnknownNode),
    #[error(transparent)]
    Daemon(#[from] sluice_daemon::Error),
    #[error(transparent)]
    Protocol(#[from] sluice_protocol::Error),
    #[error(transparent)]
    Fetch(#[from] sluice_protocol::configless::FetchError),
    #[error("{0}")]
    Plugin(String),
    #[error("cannot be a dynamic node: {0}")]
    Dynamic(String),
    #[error("SlurmdSpoolDir {}: {cause}", folder.display())]
    Spool { folder: PathBuf, cause: io::Error },
    #[error(transparent)]
    System(#[from] io::Error),
}

/// Call it while the process has one thread.
pub fn run(options: Options) -> ExitCode {
    let ended = configless::prepare(options).and_then(|options| start(&options.anchored()));
    ended.map_or_else(|error| fatal(PROGRAM, error), |()| ExitCode::SUCCESS)
}

fn start(options: &Options) -> Result<(), Error> {
    options.niceness.map_or(Ok(()), sluice_daemon::set_niceness)?;
    let mut options = options.clone();
    dynamic::identify(&mut options)?;
    let options = &options;
    let mut setup = Setup::load(options, crate::gres::FILE_PATIENCE)?;
    if options.boot == Boot::Pretended {
        setup.machine.booted = setup.machine.daemon_started;
    }
    let (mode, log, pid_file) = (options.mode, setup.log.clone(), setup.pid_file());
    let mut daemon = Daemon::start(sluice_daemon::Options { program: PROGRAM, mode, log, pid_file })?;
    setup.heed_notices()?;
    crate::containment::oom_score::adjust_daemon();
    if options.lock_memory
        && let Err(error) = mlockall(MlockAllFlags::MCL_CURRENT | MlockAllFlags::MCL_FUTURE)
    {
        tracing::error!("cannot lock the daemon's pages into memory: {error}");
    }
    let authenticator = Authenticator::for_daemon(&setup.settings)?;
    authenticator.show_certificate_of(sluice_config::Daemon::Slurmd)?;
    daemon.become_user(setup.settings.slurmd_uid()?)?;
    sluice_spank::scene().listener = Some(log_for_plugin);
    let plugins = setup.site.plugstack.load(Context::Slurmd).map_err(Error::Plugin)?;
    plugins.iter().try_for_each(|plugins| plugins.call(Hook::Init)).map_err(Error::Plugin)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = tokio::task::LocalSet::new().block_on(&runtime, serve(options, setup, &mut daemon, &authenticator));
    // A look-up that hangs must not keep the daemon from ending.
    runtime.shutdown_background();
    served.and(plugins.iter().try_for_each(|plugins| plugins.call(Hook::SlurmdExit)).map_err(Error::Plugin))
}

fn log_for_plugin(level: Level, line: &str) {
    match level {
        Level::Error => tracing::error!("{line}"),
        Level::Notice | Level::Info => tracing::info!("{line}"),
        Level::Verbose | Level::Debug => tracing::debug!("{line}"),
    }
}

async fn serve(
    options: &Options,
    setup: Setup,
    daemon: &mut Daemon,
    authenticator: &Authenticator,
) -> Result<(), Error> {
    let signals = Signals::new()?;
    let (folder, spec) = (setup.spool_dir(), setup.spec.clone());
    let in_spool = |cause| Error::Spool { folder: folder.clone(), cause };
    let spool =
        Spool::open(&folder, &spec.name, options.boot, |uid| authenticator.is_daemon_user(uid)).map_err(in_spool)?;
    let endpoint = Endpoint::node(&setup.settings, &spec.name, &spec.address, spec.port);
    let listener = Listener::bind(&endpoint, authenticator.clone())?;
    if options.change_folder || options.mode == Mode::Background {
        let log_folder = setup.log.file.as_deref().filter(|file| file.is_absolute()).and_then(Path::parent);
        let candidates = log_folder.into_iter().chain([&folder, Path::new("/var/tmp")]);
        candidates.map(std::env::set_current_dir).find(Result::is_ok);
    }
    let keeper = setup.keeper(&spool, None)?;
    let node = Node::start(spool, setup, keeper).map_err(in_spool)?;
    tracing::info!("{PROGRAM} started as node {}, with {} steps", spec.name, node.state.borrow().steps.len());
    daemon.ready();
    tokio::select! {
        () = attend(&node, authenticator) => {}
        () = obey_signals(signals, options, &node, daemon, authenticator) => {}
        never = clients::serve(&node, listener, authenticator) => never,
        never = profiles::keep_sending(&node) => never,
        never = node.watch_unkillables() => never,
        error = node.pool.tend() => return Err(error.into()),
    }
    daemon.stopping();
    node.enclosures.keeper().retire();
    tracing::info!("{PROGRAM} is shutting down; running steps go on");
    Ok(())
}

/// A node that is sick can drain itself before the controller gives it a job.
async fn attend(node: &Rc<Node>, authenticator: &Authenticator) {
    scripts::check_health(node).await;
    tokio::select! {
        () = controller::serve(node, authenticator) => {}
        never = scripts::keep_checking_health(node) => never,
    }
}

/// Returns when the daemon is to end. The node's name, port, spool and authentication change only with a restart.
async fn obey_signals(
    mut signals: Signals,
    options: &Options,
    node: &Node,
    daemon: &mut Daemon,
    authenticator: &Authenticator,
) {
    let options = Options { node: Some(node.setup().spec.name.to_string()), ..options.clone() };
    loop {
        let signal = tokio::select! {
            signal = signals.next() => signal,
            () = node.reload_wanted.notified() => Signal::Reconfigure,
        };
        if signal == Signal::Terminate {
            return;
        }
        if signal == Signal::Reconfigure {
            configless::refresh(&options, authenticator).await;
        }
        let loaded = Setup::load(&options, Duration::ZERO);
        daemon.reopen_log(loaded.as_ref().ok().map(|setup| setup.log.clone()));
        let heeded = loaded.and_then(|setup| {
            setup.heed_notices()?;
            if signal == Signal::Reconfigure { reconfigure(node, setup) } else { Ok(()) }
        });
        if let Err(error) = heeded {
            tracing::error!("keeping the configuration as it was: {error}");
        }
        if signal == Signal::Reconfigure {
            node.reload_over.notify_waiters();
        }
    }
}

fn reconfigure(node: &Node, mut setup: Setup) -> Result<(), Error> {
    setup.machine = Machine { gres: std::mem::take(&mut setup.machine.gres), ..node.setup().machine.clone() };
    node.enclosures.replace_keeper(setup.keeper(&node.spool, Some(&node.enclosures.keeper()))?);
    node.power.replace(PowerMeter::start(&setup.settings.usage));
    if setup.machine.gres != node.setup().machine.gres {
        node.has_changed.notify_one();
    }
    let place = |setup: &Setup| (setup.spec.port, setup.spool_dir(), setup.pid_file());
    if place(&setup) != place(&node.setup()) {
        tracing::warn!(
            "a change of the port, SlurmdSpoolDir or SlurmdPidFile takes effect when {PROGRAM} is restarted"
        );
    }
    node.debug_flags.replace(setup.settings.debugging.flags.clone());
    node.state.borrow_mut().is_dismissed = false;
    node.setup.replace(Rc::new(setup));
    tracing::info!("read the configuration again");
    Ok(())
}
