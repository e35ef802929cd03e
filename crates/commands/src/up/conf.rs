//! The text of a private cluster's configuration.

use std::path::Path;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::{Pid, getuid};
use sluice_model::{Machine, Uid};
use sluice_node::hardware;

use super::Accounting;
use crate::console::{Failure, user_name};

pub const LOCAL_CONF: &str = "\
# Your own additions to slurm.conf, such as Licenses= or more PartitionName= lines.
# They take effect at `sluice down` and `sluice up`, which never change this file.
";

/// Where the controller looks by default. `slurmdbd` finds it from its working folder, whose path may have a comma.
pub const TOKEN_KEY: &str = "state/jwt_hs256.key";

/// What slurm.conf cannot hold in a path, even within quotes, or would take for a pattern.
const RESERVED: [&str; 5] = ["\"", "#", "\\", "%n", "%h"];

/// A host list. A single node has the machine's name, so that tools that connect to a job's node by name work.
pub fn node_names(count: u32) -> String {
    if count > 1 {
        return format!("n[1-{count}]");
    }
    let host = hardware::short_host_name();
    if is_plain_word(&host) { host.to_string() } else { "localhost".into() }
}

/// This machine, less the CPUs that this process may not run on.
pub fn usable_machine() -> Machine {
    let machine = hardware::machine(&std::env::temp_dir());
    let count = |mask: CpuSet| (0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu) == Ok(true)).count() as u32;
    match sched_getaffinity(Pid::from_raw(0)).map(count) {
        Ok(cpus) if cpus < machine.cpus => {
            Machine { cpus, sockets: 1, cores_per_socket: cpus, threads_per_core: 1, ..machine }
        }
        _ => machine,
    }
}

fn is_plain_word(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn gres_conf(detection: &str) -> String {
    format!("# `sluice up` writes this file anew each time that it finds GPUs.\nAutoDetect={detection}\n")
}

/// `token` makes the names of the cluster's sockets unique on this machine.
pub fn slurm_conf(
    folder: &Path,
    token: &str,
    nodes: u32,
    machine: &Machine,
    gres: Option<&str>,
    accounting: Accounting,
) -> Result<String, Failure> {
    let (folder, user) = (nameable(folder)?, own_user());
    let storage = match accounting {
        Accounting::History => "",
        Accounting::All => "AccountingStorageType=accounting_storage/slurmdbd\n",
    };
    let Machine { cpus, sockets, cores_per_socket, threads_per_core, .. } = *machine;
    let memory = machine.memory.0;
    let memory_per_cpu = (memory / u64::from(cpus.max(1))).max(1);
    let names = node_names(nodes);
    let (types, gres) = gres.map(|gres| ("GresTypes=gpu\n", format!(" Gres={gres}"))).unwrap_or_default();
    Ok(format!(
        r#"# `sluice up` writes this file anew each time. Put your own settings in local.conf.
ClusterName=sluice
SlurmctldHost=localhost
AuthType=auth/local
AuthInfo=socket={token}
AuthAltTypes=auth/jwt
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation="{folder}/state"
SlurmdSpoolDir="{folder}/spool/%n"
SlurmctldPidFile="{folder}/slurmctld.pid"
SlurmdPidFile="{folder}/run/%n.pid"
SlurmctldLogFile="{folder}/logs/slurmctld.log"
SlurmdLogFile="{folder}/logs/slurmd-%n.log"
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU={memory_per_cpu}
MaxArraySize=4000001
MaxJobCount=10000000
{storage}{types}NodeName={names} NodeAddr=127.0.0.1 CPUs={cpus} Sockets={sockets} CoresPerSocket={cores_per_socket} ThreadsPerCore={threads_per_core} RealMemory={memory}{gres}
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
Include local.conf
"#
    ))
}

/// It takes over the controller's own history, so that nothing is lost when accounting is turned on or off.
pub fn slurmdbd_conf(folder: &Path, token: &str) -> Result<String, Failure> {
    let (folder, user) = (nameable(folder)?, own_user());
    Ok(format!(
        r#"# `sluice up --accounting` writes this file anew each time.
DbdHost=localhost
AuthType=auth/local
AuthInfo=socket={token}
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key={TOKEN_KEY}
SlurmUser={user}
PidFile="{folder}/slurmdbd.pid"
LogFile="{folder}/logs/slurmdbd.log"
StorageType=accounting_storage/sqlite
StorageLoc="{folder}/state/history.db"
"#
    ))
}

pub fn nameable(folder: &Path) -> Result<&str, Failure> {
    let is_usable = |path: &&str| !path.contains(char::is_control) && !RESERVED.iter().any(|text| path.contains(text));
    folder.to_str().filter(is_usable).ok_or_else(|| {
        Failure::error(format_args!(
            "slurm.conf cannot name the folder {folder:?}: its path must be UTF-8, without control characters or any of {}",
            RESERVED.join(" ")
        ))
    })
}

pub fn own_user() -> String {
    let uid = Uid(getuid().as_raw());
    user_name(uid).filter(|name| is_plain_word(name)).map_or_else(|| uid.to_string(), |name| name.to_string())
}
