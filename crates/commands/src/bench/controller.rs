//! The controller's process and its folder. Both go when it is dropped.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::statvfs::statvfs;
use nix::unistd::Pid;
use procfs::process::Process;
use sluice_config::{Config, Settings};
use sluice_model::GresUnit;
use tempfile::TempDir;
use tokio::time::sleep;

use super::fleet::{CPUS, MEMORY};
use super::{MAX_JOBS, Site, system_failure};
use crate::console::Failure;
use crate::up::{cannot, nameable, own_user};

const CONF: &str = "slurm.conf";
const LOG: &str = "slurmctld.log";
const STATE: &str = "state";
const HISTORY_FILES: &str = "history";
const EXIT_CHECK_INTERVAL: Duration = Duration::from_millis(5);

pub struct Controller {
    pub settings: Settings,
    /// Of each node.
    pub gres: Vec<GresUnit>,
    process: RefCell<Child>,
    pub started: Instant,
    folder: TempDir,
}

#[derive(Clone, Copy)]
pub struct Footprint {
    pub cpu_time: Duration,
    /// Resident, in bytes.
    pub memory: u64,
    pub peak_memory: u64,
    pub descriptors: u64,
}

/// In bytes.
#[derive(Clone, Copy, Default)]
pub struct Disk {
    pub state: u64,
    pub history: u64,
    pub free: u64,
}

impl Drop for Controller {
    fn drop(&mut self) {
        let process = self.process.get_mut();
        _ = process.kill();
        _ = process.wait();
    }
}

impl Controller {
    /// It does not answer yet.
    pub fn start(site: &Site, nodes: u64) -> Result<Self, Failure> {
        let parent = site.state.clone().unwrap_or_else(std::env::temp_dir);
        let mut builder = tempfile::Builder::new();
        builder.prefix("sluice-bench-").permissions(PermissionsExt::from_mode(0o700));
        let folder = fs::canonicalize(&parent).and_then(|parent| builder.tempdir_in(parent));
        let folder = folder.map_err(cannot("create a folder in", &parent))?;
        let conf = folder.path().join(CONF);
        fs::write(&conf, slurm_conf(nameable(folder.path())?, nodes, &site.set)).map_err(cannot("write", &conf))?;
        let Config { settings, nodes, .. } = Config::load(&conf).map_err(Failure::error)?;
        let gres = nodes.into_iter().next().map(|node| node.gres).unwrap_or_default();
        Ok(Self { settings, gres, started: Instant::now(), process: spawn(folder.path())?.into(), folder })
    }

    /// Returns how long the stop took. The new process does not answer yet.
    pub async fn restart(&mut self) -> Result<Duration, Failure> {
        let (process, asked) = (self.process.get_mut(), Instant::now());
        kill(Pid::from_raw(process.id().cast_signed()), Signal::SIGTERM).map_err(Failure::error)?;
        while process.try_wait().map_err(system_failure)?.is_none() {
            sleep(EXIT_CHECK_INTERVAL).await;
        }
        self.started = Instant::now();
        *process = spawn(self.folder.path())?;
        Ok(self.started - asked)
    }

    pub fn check_running(&self) -> Result<(), Failure> {
        let Some(status) = self.process.borrow_mut().try_wait().map_err(system_failure)? else { return Ok(()) };
        let log = fs::read_to_string(self.log()).unwrap_or_default();
        let last_words = log.lines().next_back().unwrap_or("it has logged nothing");
        Err(Failure::error(format_args!("the controller has ended ({status}): {last_words}")))
    }

    /// One of Slurm's commands, for this cluster.
    pub fn command(&self, name: &str) -> Result<Command, Failure> {
        command(self.folder.path(), name)
    }

    pub fn footprint(&self) -> Result<Footprint, Failure> {
        let process = Process::new(self.process.borrow().id().cast_signed()).map_err(Failure::error)?;
        let stat = process.stat().map_err(Failure::error)?;
        Ok(Footprint {
            cpu_time: Duration::from_secs_f64((stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64),
            memory: stat.rss * procfs::page_size(),
            peak_memory: process.status().map_err(Failure::error)?.vmhwm.unwrap_or(0) << 10,
            descriptors: process.fd_count().map_err(Failure::error)? as u64,
        })
    }

    pub fn disk(&self) -> Result<Disk, Failure> {
        let folder = self.folder.path().join(STATE);
        let space = statvfs(&folder).map_err(Failure::error)?;
        let mut disk = Disk { free: space.blocks_available() * space.fragment_size(), ..Disk::default() };
        for file in fs::read_dir(&folder).map_err(cannot("read", &folder))?.flatten() {
            let is_history = starts_with(&file.file_name(), HISTORY_FILES);
            *if is_history { &mut disk.history } else { &mut disk.state } += file.metadata().map_or(0, |it| it.len());
        }
        Ok(disk)
    }

    /// As a site's rotation of logs would.
    pub fn empty_log(&self) -> Result<(), Failure> {
        fs::write(self.log(), "").map_err(cannot("write", &self.log()))
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join(LOG)
    }
}

fn starts_with(name: &OsStr, prefix: &str) -> bool {
    name.as_encoded_bytes().starts_with(prefix.as_bytes())
}

fn command(folder: &Path, name: &str) -> Result<Command, Failure> {
    let is_foreign = |name: &OsStr| ["SLURM", "SBATCH_", "SQUEUE_", "NOTIFY_"].iter().any(|it| starts_with(name, it));
    let mut command = Command::new(std::env::current_exe().map_err(cannot("find", Path::new("this program")))?);
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| !is_foreign(name)));
    command.arg(name).env("SLURM_CONF", folder.join(CONF)).current_dir(folder).stdin(Stdio::null());
    Ok(command)
}

fn spawn(folder: &Path) -> Result<Child, Failure> {
    let mut command = command(folder, "slurmctld")?;
    command.arg("-D").stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map_err(cannot("run", Path::new("slurmctld")))
}

/// The site's lines replace those of the first kind. The others keep the cluster to itself.
fn slurm_conf(folder: &str, nodes: u64, own_lines: &[String]) -> String {
    let usual = [
        "SelectType=select/cons_tres".to_owned(),
        "SelectTypeParameters=CR_CPU_Memory".to_owned(),
        format!("DefMemPerCPU={}", MEMORY.0 / u64::from(CPUS)),
        format!("MaxJobCount={}", MAX_JOBS + MAX_JOBS / 10),
        "MinJobAge=2".to_owned(),
    ];
    let key = |line: &str| line.split('=').next().map(|key| key.trim().to_lowercase());
    let kept = usual.iter().filter(|line| !own_lines.iter().any(|own| key(own) == key(line)));
    let settings: Vec<&str> = kept.chain(own_lines).map(String::as_str).collect();
    let (settings, user, token) = (settings.join("\n"), own_user(), fastrand::u128(..));
    format!(
        r#"{settings}
ClusterName=bench
SlurmctldHost=localhost
AuthType=auth/local
AuthInfo=socket={token}
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation="{folder}/{STATE}"
SlurmctldPidFile="{folder}/slurmctld.pid"
SlurmctldLogFile="{folder}/{LOG}"
NodeName=n[1-{nodes}] CPUs={CPUS} Sockets=1 CoresPerSocket={CPUS} RealMemory={memory}
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"#,
        memory = MEMORY.0
    )
}
