//! The controller's life: it stands by until it has the state, leads until it stops or loses that, and stands by again.
//!
//! Only the store decides who leads. What the controllers say to each other just hastens or delays a try.
//! Each spell has a runtime of its own, so no connection or task outlives it.

mod door;
mod note;
mod standby;
mod term;

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use sluice_config::{Config, Settings};
use sluice_core::stranded_runs;
use sluice_daemon::{Daemon, Signals, is_own_address, is_own_name};
use sluice_model::message::Rank;
use sluice_model::{Shared, describe};
use sluice_protocol::{Authenticator, Tokens};
use sluice_store::Store;
use tokio::runtime::Builder;

use self::note::Note;
pub(crate) use self::term::{Ending, Term, answer};
use crate::context::Context;
use crate::engine::Input;
use crate::serve::{self, Fatal, Options};

/// How long the end of a spell waits for calls that cannot be cancelled, such as name look-ups.
const STRAGGLERS: Duration = Duration::from_millis(500);
/// How long the end of a term waits for the threads that use the store.
const LAST_USE: Duration = Duration::from_secs(10);
/// How long a site's program may hold up a change of leader.
const PROGRAM_PATIENCE: Duration = Duration::from_secs(30);
const LOOK_INTERVAL: Duration = Duration::from_millis(2);

/// What lasts from one spell to the next.
pub(crate) struct Life<'a> {
    pub daemon: Daemon,
    pub signals: Signals,
    pub config: Shared<Config>,
    pub authenticator: Authenticator,
    pub options: &'a Options,
    pub rank: Rank,
    pub accession: Accession,
    is_ready: bool,
}

/// How the next term, or the present one, comes about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Accession {
    /// The primary's first. It has any other leader give way, and `-c` and `-R` apply.
    Start,
    /// The state goes on as the last leader had it.
    Takeover,
}

pub(crate) fn own_rank(settings: &Settings) -> Result<Rank, Fatal> {
    let by_name = settings.controllers.iter().position(|it| it.hosts().any(is_own_name));
    match by_name.or_else(|| settings.controllers.iter().position(|it| is_own_address(it.reach_at()))) {
        Some(rank) => Ok(Rank(rank)),
        None => {
            let own_name = nix::unistd::gethostname()?.to_string_lossy().into_owned();
            Err(format!("This host ({own_name}) not a valid controller: SlurmctldHost names another").into())
        }
    }
}

pub(crate) fn live(
    daemon: Daemon,
    config: Shared<Config>,
    authenticator: Authenticator,
    options: &Options,
) -> Result<(), Fatal> {
    // Whichever runtime there is later delivers them.
    let signals = Builder::new_current_thread().enable_io().build()?.block_on(async { Signals::new() })?;
    let rank = own_rank(&config.settings)?;
    let accession = if rank == Rank::PRIMARY { Accession::Start } else { Accession::Takeover };
    let mut life = Life { daemon, signals, config, authenticator, options, rank, accession, is_ready: false };
    if accession == Accession::Takeover {
        run_program(life.config.settings.failover.off_program.as_deref());
    }
    while let Some(store) = standby::stand_by(&mut life)? {
        if life.is_ready {
            life.reread(Some(&store));
        }
        if life.lead(store)? == Ending::Stop {
            break;
        }
        life.accession = Accession::Takeover;
    }
    Ok(())
}

impl Life<'_> {
    pub fn be_ready(&mut self) {
        if !std::mem::replace(&mut self.is_ready, true) {
            self.daemon.ready();
        }
    }

    /// A standby has no store, and so no jobs to check the files against.
    fn reread(&mut self, store: Option<&Store>) {
        self.authenticator.reload();
        let read = serve::reread(&self.config).and_then(|config| self.check_runs(config, store));
        match read.and_then(|config| Ok((Tokens::configured(&config.settings)?, config))) {
            Ok((tokens, config)) => {
                self.authenticator.replace_tokens(tokens);
                crate::reconfigure::follow_log(&self.config.settings, &config.settings);
                self.config = config;
            }
            Err(error) => tracing::error!("the configuration stays as it was: {error}"),
        }
    }

    /// The last leader would have refused such a file too.
    fn check_runs(&self, config: Shared<Config>, store: Option<&Store>) -> Result<Shared<Config>, Fatal> {
        if let Some(store) = store
            && self.config.nodes.iter().any(|node| config.node(&node.name).is_none())
        {
            let records = store.load(self.options.on_damage())?;
            if stranded_runs(&config, &records) > stranded_runs(&self.config, &records) {
                return Err("it would remove a node on which a job runs".into());
            }
        }
        Ok(config)
    }

    fn lead(&mut self, store: Store) -> Result<Ending, Fatal> {
        let runtime = Builder::new_multi_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        let _inside = handle.enter();
        Note::Serving.leave(&self.config.settings);
        run_program(self.config.settings.failover.on_program.as_deref());
        let (context, stopped) = serve::start_engine(self, store)
            .inspect_err(|_| run_program(self.config.settings.failover.off_program.as_deref()))?;
        let ending = runtime.block_on(serve::serve(self, &context, stopped));
        context.term.close();
        runtime.shutdown_timeout(STRAGGLERS);

        self.config = context.snapshot().files();
        if matches!(ending, Ok(Ending::Stop)) {
            // Freeing millions of jobs would hold up the exit for seconds.
            std::mem::forget(context.snapshot());
        }
        run_program(self.config.settings.failover.off_program.as_deref());
        if ending.is_ok() {
            Note::Stopped.leave(&self.config.settings);
        }
        _ = context.inputs.blocking_send(Input::Stop);
        if let Some(store) = recover_store(context) {
            store.resign();
        }
        ending
    }
}

fn recover_store(mut context: Arc<Context>) -> Option<Store> {
    let since = Instant::now();
    while since.elapsed() < LAST_USE {
        match Arc::try_unwrap(context) {
            Ok(context) => return context.store.into_inner().ok(),
            Err(shared) => context = shared,
        }
        std::thread::sleep(LOOK_INTERVAL);
    }
    tracing::warn!("the state is still in use, and is let go when that ends");
    None
}

/// It is waited for, so that an address has moved before anything else happens.
fn run_program(program: Option<&Path>) {
    let Some(program) = program else { return };
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let (ended, ending) = mpsc::channel();
    let waiter = std::thread::Builder::new().name("script".into()).spawn(move || _ = ended.send(command.status()));
    match waiter.and_then(|_| ending.recv_timeout(PROGRAM_PATIENCE).ok().transpose()) {
        Ok(Some(status)) if status.success() => {}
        Ok(Some(status)) => tracing::error!("{} failed: {status}", program.display()),
        Ok(None) => tracing::error!("{} still runs after {PROGRAM_PATIENCE:?}; going on", program.display()),
        Err(error) => tracing::error!("cannot run {}: {}", program.display(), describe(&error)),
    }
}
