//! Reading the files anew, and the parts of the controller outside the core that follow them.

use std::sync::Arc;

use sluice_config::{Config, Daemon, Settings};
use sluice_daemon::LogOptions;
use sluice_model::message::Reply;
use sluice_model::{Cause, Refusal};
use sluice_protocol::Tokens;
use tokio::sync::{Mutex, oneshot};

use crate::context::Context;
use crate::engine::Input;

/// For `SIGHUP`.
pub(crate) fn begin(context: Arc<Context>) {
    sluice_daemon::adjust_log(|_| {});
    tokio::spawn(async move { _ = run(&context).await });
}

/// Returns once the new configuration is in force. A refusal has changed nothing, and is in the log too.
pub(crate) async fn run(context: &Context) -> Result<(), Refusal> {
    attempt(context).await.inspect_err(|refusal| {
        let why = refusal.detail.as_ref().map_or_else(|| refusal.to_string(), ToString::to_string);
        why.lines().for_each(|line| tracing::error!("the configuration stays as it was: {line}"));
    })
}

async fn attempt(context: &Context) -> Result<(), Refusal> {
    // So that an earlier reading never replaces a later one.
    static TURN: Mutex<()> = Mutex::const_new(());
    let _turn = TURN.lock().await;
    // A key that is withdrawn must not wait for slurm.conf to be mended.
    context.authenticator.reload();
    let path = context.snapshot().settings().path.clone();
    let read = tokio::task::spawn_blocking(move || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
        let config = Config::load(&path)?;
        sluice_daemon::heed_notices(&config.notices, Daemon::Slurmctld)?;
        Ok((Tokens::configured(&config.settings)?, config))
    });
    let read = read.await.unwrap_or_else(|error| Err(error.into()));
    let (tokens, config) = read.map_err(|error| Cause::InvalidArgument.because(error.to_string()))?;
    let (answer, answered) = oneshot::channel();
    _ = context.inputs.send(Input::Reconfigure(config.into(), answer)).await;
    if let Reply::Refused(refusal) = answered.await.map_err(|_| Cause::CannotSave)? {
        return Err(refusal);
    }
    context.authenticator.replace_tokens(tokens);
    context.directory.start_afresh(context.snapshot().settings().group_update_time);
    Ok(())
}

pub(crate) fn open_scheduler_log(settings: &Settings) {
    let debugging = &settings.debugging;
    sluice_daemon::set_scheduler_log(debugging.scheduler_log.clone().filter(|_| debugging.logs_scheduling));
}

pub(crate) fn follow(context: &Context, earlier: &Settings, settings: &Settings) {
    follow_log(earlier, settings);
    open_scheduler_log(settings);
    context.accounting.reconfigure(earlier, settings);
    context.has_completions.notify_one();
}

pub(crate) fn follow_log(earlier: &Settings, settings: &Settings) {
    sluice_daemon::adjust_log(|log| {
        // If it is not the one that the settings named, `-L` has.
        let file = if log.file == earlier.slurmctld_log_file { &settings.slurmctld_log_file } else { &log.file };
        *log = LogOptions { file: file.clone(), verbosity: log.verbosity, ..LogOptions::for_controller(settings) };
    });
}
