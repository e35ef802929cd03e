//! What a job takes from the process that asks for it: its place, umask, niceness and limits.

use std::ffi::OsString;

use nix::sys::resource::{RLIM_INFINITY, getrlimit};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{gethostname, getsid};
use sluice_config::Settings;
use sluice_model::{Environment, Inherited, JobRequest, Origin, ProcessLimit, Text, describe};

use super::{Command, JobOptions};
use crate::console::Failure;
use crate::getopt::Applied;

/// With this, an MPI library's own launcher starts its daemons through `srun`, outside the job's CPU accounting.
const EXTERNAL_LAUNCHER: &str = "--external-launcher";
/// The variable that chooses the launcher's way to the nodes, and the one with the arguments for it.
const HYDRA_VARIABLES: [(&str, &str); 2] = [
    ("HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS"),
    ("I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"),
];
const OPEN_MPI_VARIABLES: [&str; 2] = ["OMPI_MCA_plm_slurm_args", "PRTE_MCA_plm_slurm_args"];

impl JobOptions {
    /// Checks the request against the settings, and fills in its origin, directory, niceness and limits.
    pub fn describe_process(&self, request: &mut JobRequest, settings: &Settings) -> Applied {
        if let Some(amount) = request.resources.set_aside.filter(|_| !settings.jobs_set_cores_aside) {
            let option = if matches!(amount, sluice_model::SetAside::Cores(_)) { "-S" } else { "--thread-spec" };
            crate::console::error(format_args!(
                "Ignoring {option} since it's not allowed by configuration (AllowSpecResourcesUsage = No)"
            ));
        }
        self.check_gres(&request.resources, settings)?;
        let here = std::env::current_dir()
            .map_err(|error| Failure::error(format_args!("getcwd failed: {}", describe(&error))))?;
        request.launch.work_dir = self.directory.as_ref().map_or(here.clone(), |path| here.join(path.as_path())).into();
        request.origin = Origin {
            host: gethostname().unwrap_or_default().to_string_lossy().into_owned().into(),
            session: getsid(None).map_or(0, |leader| leader.as_raw().unsigned_abs()),
            pid: std::process::id(),
            directory: here.into(),
            command_line: Some(command_line()),
        };
        let named_umask = || {
            u32::from_str_radix(&std::env::var("SLURM_UMASK").ok().filter(|_| self.command == Command::Srun)?, 8).ok()
        };
        let chosen = self.propagate.as_ref().unwrap_or(&settings.propagated_limits).clone();
        let inherited = Inherited {
            umask: Some(self.batch.umask.or_else(named_umask).unwrap_or_else(own_umask) & 0o777),
            niceness: rustix::process::getpriority_process(None).ok(),
            limits: chosen.iter().filter_map(|&limit| Some((limit, soft_limit(limit).ok()?))).collect(),
        };
        request.launch.inherited = inherited.into();
        Ok(())
    }

    /// `None`: slurm.conf decides.
    pub fn oom_kill_step(&self) -> Option<bool> {
        self.request.launch.oom_kill_step
    }

    pub fn describe_oom_kill_step(&self, environment: &mut Environment, settings: &Settings) {
        let is_on = self.oom_kill_step().unwrap_or(settings.launching.oom_kill_step);
        environment.set("SLURM_OOM_KILL_STEP", u8::from(is_on));
    }

    /// Sets the variables through which a job's options reach its steps, beyond those that the job's record has.
    pub fn pass_on(&self, environment: &mut Environment, settings: &Settings) {
        if let Some(Some(hint)) = self.given.get("hint").filter(|_| self.command != Command::Srun) {
            environment.set_text("SLURM_HINT", hint.text());
        }
        if let Some(binding) = self.memory_bind.as_ref().filter(|_| self.command != Command::Srun) {
            environment.set("SLURM_MEM_BIND", binding);
            environment.set("SLURM_MEM_BIND_VERBOSE", if binding.verbose { "verbose" } else { "quiet" });
        }
        if self.oom_kill_step().is_some() {
            self.describe_oom_kill_step(environment, settings);
        }
        if let Some(profile) = self.request.extras().profile.filter(|_| self.command != Command::Srun) {
            environment.set("SLURM_PROFILE", profile);
        }
        if let Some(Some(intervals)) = self.given.get("acctg-freq").filter(|_| self.command != Command::Srun) {
            environment.set_text("SLURM_ACCTG_FREQ", intervals.text());
        }
        for (bootstrap, arguments) in HYDRA_VARIABLES {
            if settings.launching.hydra_bootstrap {
                environment.set_default(bootstrap, "slurm");
            }
            if environment.get(bootstrap) == Some(&"slurm".into()) {
                environment.set_default(arguments, EXTERNAL_LAUNCHER);
            }
        }
        OPEN_MPI_VARIABLES.iter().for_each(|arguments| environment.set_default(arguments, EXTERNAL_LAUNCHER));
    }
}

fn command_line() -> Text {
    std::env::args_os().map(OsString::into_encoded_bytes).collect::<Vec<_>>().join(&b' ').into()
}

/// The only way to read it is to set it. No other thread runs yet.
fn own_umask() -> u32 {
    let mask = umask(Mode::empty());
    umask(mask);
    mask.bits()
}

fn soft_limit(limit: ProcessLimit) -> nix::Result<Option<u64>> {
    getrlimit(limit.resource()).map(|(soft, _)| Some(soft).filter(|&soft| soft != RLIM_INFINITY))
}
