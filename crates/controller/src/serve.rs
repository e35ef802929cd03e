//! The daemon's start, and what it does while it leads.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sluice_config::Config;
use sluice_core::{Cluster, Recovery};
use sluice_daemon::{Daemon, LogOptions, Mode, Signal};
use sluice_model::{Shared, Timestamp, TriggerEvents as Events, Uid};
use sluice_protocol::{Authenticator, Endpoint, GrantSigner, Listener};
use sluice_store::{OnDamage, Store};
use tokio::runtime::Builder;
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::accounting::{self, Accounting};
use crate::committer::Committer;
use crate::connection;
use crate::context::Context;
use crate::directory::Directory;
use crate::engine::{Engine, Input, WAITING_INPUTS};
use crate::mail::Postbox;
use crate::scripts::Scripts;
use crate::succession::{self, Accession, Ending, Life, Term};

const PROGRAM: &str = "slurmctld";
/// How long a shutdown waits for committed replies and orders to be sent.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// How long a start waits for the registry and the last job id.
const ACCOUNTING_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) type Fatal = Box<dyn Error + Send + Sync>;
/// Hears when the engine and the committer have both ended.
type Stopped = oneshot::Receiver<Result<(), Fatal>>;

#[derive(Default)]
pub struct Options {
    pub config_file: Option<PathBuf>,
    pub log_file: Option<PathBuf>,
    pub mode: Mode,
    pub verbosity: usize,
    pub niceness: Option<i32>,
    /// Work in the folder of the log file.
    pub change_folder: bool,
    pub saved_state: SavedState,
    pub skips_damage: bool,
}

impl Options {
    pub(crate) fn on_damage(&self) -> OnDamage {
        if self.skips_damage { OnDamage::Skip } else { OnDamage::Refuse }
    }
}

/// How much of the saved state to take up.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SavedState {
    Nothing,
    #[default]
    Jobs,
    /// Also what `scontrol` changed of partitions and nodes.
    Everything,
}

pub fn run(options: Options) -> ExitCode {
    start(&options).map_or_else(|cause| sluice_daemon::fatal(PROGRAM, cause), |()| ExitCode::SUCCESS)
}

fn start(options: &Options) -> Result<(), Fatal> {
    let config = Shared::from(Config::load(&sluice_config::locate(options.config_file.as_deref()))?);
    let settings = &config.settings;
    let mut log = LogOptions { verbosity: options.verbosity, ..LogOptions::for_controller(settings) };
    log.file = options.log_file.clone().or(log.file);
    let work_folder = log.file.as_deref().and_then(Path::parent).unwrap_or(settings.local_state_folder()).to_owned();
    let pid_file = settings.slurmctld_pid_file.clone();
    let daemon = Daemon::start(sluice_daemon::Options { program: PROGRAM, mode: options.mode, log, pid_file })?;
    sluice_daemon::heed_notices(&config.notices, sluice_config::Daemon::Slurmctld)?;
    succession::own_rank(settings)?;
    options.niceness.map_or(Ok(()), sluice_daemon::set_niceness)?;

    let slurm_uid = settings.slurm_uid()?;
    let authenticator = Authenticator::for_daemon(settings)?;
    authenticator.show_certificate_of(sluice_config::Daemon::Slurmctld)?;
    create_state_folder(settings.local_state_folder(), slurm_uid)?;
    daemon.become_user(slurm_uid)?;
    authenticator.accept_tokens()?;
    // In the background it must not keep the folder that it was started in from being unmounted.
    let has_relative_paths = work_folder.is_relative() || settings.local_state_folder().is_relative();
    if options.mode == Mode::Background && !options.change_folder && !has_relative_paths {
        std::env::set_current_dir(settings.local_state_folder())?;
    }
    if options.change_folder {
        std::env::set_current_dir(&work_folder).map_err(|error| format!("{}: {error}", work_folder.display()))?;
    }
    succession::live(daemon, config, authenticator, options)
}

/// For a standby.
pub(crate) fn reread(earlier: &Config) -> Result<Shared<Config>, Fatal> {
    let config = Config::load(&earlier.settings.path)?;
    sluice_daemon::heed_notices(&config.notices, sluice_config::Daemon::Slurmctld)?;
    let (old, new) = (&earlier.settings, &config.settings);
    let is_same_cluster = (&old.cluster_name, &old.state_location) == (&new.cluster_name, &new.state_location);
    if !is_same_cluster || succession::own_rank(old)? != succession::own_rank(new)? {
        return Err("a change of ClusterName, StateSaveLocation or this host's rank needs a restart".into());
    }
    Ok(config.into())
}

fn create_state_folder(folder: &Path, owner: Uid) -> Result<(), Fatal> {
    let created = sluice_daemon::create_folder_for(owner, folder);
    Ok(created.map_err(|error| format!("cannot create StateSaveLocation {}: {error}", folder.display()))?)
}

pub(crate) async fn serve(life: &mut Life<'_>, context: &Arc<Context>, mut stopped: Stopped) -> Result<Ending, Fatal> {
    let (config, authenticator) = (life.config.clone(), life.authenticator.clone());
    tokio::spawn(accounting::keep_linked(context.clone(), authenticator.for_slurmdbd()));
    // After a takeover the state has both, and `slurmdbd` may have gone down with the leader.
    if life.accession == Accession::Start {
        load_scripts(context).await?;
        context.accounting.catch_up(ACCOUNTING_PATIENCE).await;
    }
    tokio::spawn(crate::buffers::keep_reading_pools(context.clone()));
    tokio::spawn(crate::completion::keep_delivering(context.clone()));
    _ = context.inputs.send(Input::Happened(accession_events(life))).await;
    let mut listener = Listener::bind(&Endpoint::ranked_controller(&config.settings, life.rank), authenticator)?;
    tracing::info!("{PROGRAM} started on cluster {}", config.settings.cluster_name);
    life.be_ready();
    let Life { daemon, signals, .. } = life;
    let mut end_of_term = std::pin::pin!(context.term.ending());
    let ending = loop {
        tokio::select! {
            (asker, receiver, sender) = listener.accept_asker() => {
                tokio::spawn(connection::serve(context.clone(), asker, receiver, sender));
            }
            signal = signals.next() => match signal {
                Signal::Terminate => break Ending::Stop,
                Signal::Reconfigure => crate::reconfigure::begin(context.clone()),
                Signal::ReopenLog => daemon.reopen_log(None),
            },
            () = context.shutdown.notified() => break Ending::Stop,
            ending = &mut end_of_term => break ending,
            outcome = &mut stopped => return outcome?.map(|()| Ending::Stop),
        }
    };
    drop(listener);
    if ending == Ending::Stop {
        daemon.stopping();
    }
    if ending == Ending::Deposed {
        tracing::error!("another controller has taken over, or etcd cannot confirm that none has");
    } else {
        tokio::select! {
            outcome = wind_up(context, stopped) => outcome?,
            () = context.term.loss() => {}
        }
    }
    tracing::info!("{PROGRAM} {}", if ending == Ending::Stop { "stopped" } else { "no longer leads" });
    Ok(ending)
}

/// A script that does not load would refuse every job.
async fn load_scripts(context: &Context) -> Result<(), Fatal> {
    let cluster = context.snapshot();
    let filters = cluster.settings().hooks.submit_filters.contains(&sluice_config::SubmitFilter::Lua);
    let scripts =
        [(filters, &context.submit_script.script), (cluster.config().buffers.is_some(), &context.buffer_script)];
    for (_, script) in scripts.into_iter().filter(|(is_used, _)| *is_used) {
        script.source(&mut crate::lua::ScriptHost::new(cluster.clone())).await?;
    }
    Ok(())
}

fn accession_events(life: &Life) -> Events {
    match life.rank == sluice_model::message::Rank::PRIMARY {
        true => {
            Events::PRIMARY_SLURMCTLD_RESUMED_OPERATION | Events::PRIMARY_SLURMCTLD_RESUMED_CONTROL | Events::RECONFIG
        }
        false => Events::PRIMARY_SLURMCTLD_FAILURE | Events::BACKUP_SLURMCTLD_ASSUMED_CONTROL,
    }
}

async fn wind_up(context: &Context, stopped: Stopped) -> Result<(), Fatal> {
    _ = context.inputs.send(Input::Stop).await;
    stopped.await??;
    _ = tokio::join!(
        tokio::time::timeout(LAST_WORDS, context.sending.write()),
        context.accounting.catch_up(LAST_WORDS)
    );
    Ok(())
}

/// Call it inside the runtime.
pub(crate) fn start_engine(life: &Life, mut store: Store) -> Result<(Arc<Context>, Stopped), Fatal> {
    let Life { config, authenticator, options, .. } = life;
    let (settings, now) = (&config.settings, Timestamp::now());
    let saved_state = if life.accession == Accession::Start { options.saved_state } else { SavedState::Everything };
    if saved_state == SavedState::Nothing {
        store.clear()?;
    }
    let on_damage = options.on_damage();
    let recovery = if saved_state == SavedState::Everything { Recovery::Everything } else { Recovery::Jobs };
    let cluster = Cluster::recover(config.clone(), store.load(on_damage)?, recovery, now);

    let (inputs, waiting) = mpsc::channel(WAITING_INPUTS);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let context = Arc::new(Context {
        heartbeats: crate::heartbeats::gather_for(inputs.clone()),
        inputs,
        snapshot: Mutex::new(Arc::new(cluster)),
        authenticator: authenticator.clone(),
        signer: GrantSigner::new(store.secret()),
        epoch: store.epoch(),
        term: Term::new(settings, life.rank, store.tenure()),
        accounting: Accounting::new(settings, settings.slurm_uid()?, store.outbox()),
        store: Mutex::new(store),
        blobs: Mutex::default(),
        topics: Default::default(),
        long_reads: Semaphore::new(cores.div_ceil(2)),
        trials: crate::trials::Trials::new(cores.div_ceil(4)),
        measurements: Semaphore::new(crate::measure::MOST_AT_ONCE).into(),
        feed: crate::feed::Feed::new(),
        vitals: crate::vitals::Vitals::new(),
        tickets: Default::default(),
        freshness: crate::freshness::Freshness::new(),
        buckets: Default::default(),
        statistics: Default::default(),
        submit_script: crate::submit_filter::SubmitScript::new(),
        buffer_script: crate::buffers::script(),
        has_completions: Default::default(),
        directory: Directory::new(settings.group_update_time),
        slurm_uid: settings.slurm_uid()?,
        slurmd_uid: settings.slurmd_uid()?,
        started: now,
        shutdown: Default::default(),
        sending: Default::default(),
    });
    let scripts = Scripts::new(settings, context.inputs.clone());
    let (committer, committing) = Committer::spawn(context.clone(), Postbox::new(settings.clone()), scripts)?;
    let engine = Engine::new(context.clone(), config.clone(), on_damage, waiting, committer);
    let runtime = Builder::new_current_thread().enable_time().build()?;
    let (done, stopped) = oneshot::channel();
    std::thread::Builder::new().name("engine".into()).spawn(move || {
        let outcome = runtime.block_on(engine.run());
        _ = committing.join();
        _ = done.send(outcome.map_err(Fatal::from));
    })?;
    Ok((context, stopped))
}
