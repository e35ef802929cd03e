//! The programs of `strigger`. A slow one delays only other triggers.

use std::os::unix::process::CommandExt;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bstr::ByteSlice;
use sluice_config::Settings;
use sluice_core::TriggerCall;
use sluice_daemon::script;
use sluice_model::{Environment, Text};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

const TIME_LIMIT: Duration = Duration::from_mins(5);

pub(crate) fn run(runtime: &Handle, call: Box<TriggerCall>, settings: &Settings) {
    static TURNS: Semaphore = Semaphore::const_new(64);
    let variables = [("PATH", Text::from(script::SEARCH_PATH)), ("SLURM_CONF", settings.path.clone().into())];
    let mut variables = Environment::from_iter(variables);
    variables.set_both(["USER", "LOGNAME"], &call.user.name);
    let mut words = call.program.fields_with(char::is_whitespace).map(Text::from);
    let mut command = script::command(words.next().unwrap_or_default().as_path(), &variables);
    command.args(words.map(|word| word.as_os_str().to_owned())).args(&call.argument).current_dir("/");
    if call.user.uid.0 != nix::unistd::geteuid().as_raw() {
        command.uid(call.user.uid.0).gid(call.user.gid.0);
    }
    runtime.spawn(async move {
        let _turn = TURNS.acquire().await;
        let ran =
            tokio::task::spawn_blocking(|| script::run_command(command, Some(TIME_LIMIT), &AtomicBool::new(false)));
        if let Ok(Err(failure)) = ran.await {
            tracing::error!("trigger {}: {failure}", call.id);
        }
    });
}
