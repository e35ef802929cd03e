//! Runs `SuspendProgram`, `ResumeProgram`, `ResumeFailProgram` and, for `reboot_from_controller`, `RebootProgram`.
//!
//! Nothing waits for them or ends them. They have the controller's environment, and may call the commands.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sluice_config::Settings;
use sluice_core::{PowerCall, PowerProgram};
use sluice_model::describe;
use sluice_model::grammar::HostList;
use sluice_model::message::JobView;
use tempfile::NamedTempFile;

/// For a program that leaves its work to one in the background.
const LEAST_FILE_LIFE: Duration = Duration::from_secs(10);

pub(crate) fn run(call: Box<PowerCall>, settings: &Settings) {
    let (power, nodes) = (&settings.power, call.nodes.to_string());
    let (key, command) = match call.program {
        PowerProgram::Suspend => ("SuspendProgram", power.suspend_program.as_ref().map(Command::new)),
        PowerProgram::Resume => ("ResumeProgram", power.resume_program.as_ref().map(Command::new)),
        PowerProgram::ResumeFail => ("ResumeFailProgram", power.resume_fail_program.as_ref().map(Command::new)),
        PowerProgram::Reboot => ("RebootProgram", power.reboot_program.as_deref().map(command_line)),
    };
    let Some(mut command) = command else { return };
    match call.program {
        PowerProgram::Reboot => command.arg(call.nodes.iter().collect::<Vec<_>>().join(",")),
        _ => command.arg(&nodes),
    };
    command.env("SLURM_CONF", &settings.path).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    tracing::info!("running {key} for {nodes}");
    let work = move || {
        let began = Instant::now();
        let file = (call.program == PowerProgram::Resume).then(|| resume_file(&call)).and_then(|file| {
            file.inspect_err(|error| tracing::error!("cannot write SLURM_RESUME_FILE: {}", describe(error))).ok()
        });
        command.envs(file.iter().map(|file| ("SLURM_RESUME_FILE", file.path())));
        match command.status() {
            Ok(status) if status.success() => {}
            Ok(status) => tracing::error!("{key} for {nodes} failed: {status}"),
            Err(error) => tracing::error!("cannot run {key} {}: {}", command.get_program().display(), describe(&error)),
        }
        if let Some(_open) = file.map(NamedTempFile::into_temp_path) {
            thread::sleep(LEAST_FILE_LIFE.saturating_sub(began.elapsed()));
        }
    };
    if let Err(error) = thread::Builder::new().name("script".into()).spawn(work) {
        tracing::error!("cannot run {key}: {}", describe(&error));
    }
}

/// The nodes follow as an argument of their own, which the shell does not read as a command.
fn command_line(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{line} \"$@\""), "sh"]);
    command
}

fn resume_file(call: &PowerCall) -> io::Result<NamedTempFile> {
    let jobs: Vec<Value> = call.jobs.iter().map(|(view, nodes)| describe_job(view, nodes)).collect();
    let mut file = NamedTempFile::with_prefix("slurm-resume-")?;
    file.write_all(json!({"all_nodes_resume": call.nodes.to_string(), "jobs": jobs}).to_string().as_bytes())?;
    Ok(file)
}

fn describe_job(view: &JobView, resumed: &HostList) -> Value {
    let run = view.job.run();
    json!({
        "extra": view.job.request().extra.as_ref().map(|text| String::from_utf8_lossy(text.as_bytes())),
        "features": view.features().map(ToString::to_string),
        "job_id": view.job.id.0,
        "nodes_alloc": run.map(|run| run.allocation.host_list().to_string()),
        "nodes_resume": resumed.to_string(),
        "oversubscribe": view.over_subscribe(),
        "partition": run.map(|run| run.partition.as_str()),
        "reservation": run.and_then(|run| run.reservation.as_deref()),
    })
}
