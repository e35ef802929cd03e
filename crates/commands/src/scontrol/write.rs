//! `write batch_script` and `write config`.

use std::ffi::OsString;
use std::path::Path;

use sluice_model::grammar::{HostList, TimeFormat};
use sluice_model::message::{Query, Reply, Visibility};
use sluice_model::{Cause, MemoryRule, Name, NodeSpec, Partition, Timestamp};
use sluice_protocol::ClientError;

use super::session::{Session, one_job};
use super::show;
use super::words::abbreviates;
use crate::console::Failure;
use crate::getopt::Value;

pub fn run(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let miscounted = |how| Err(Failure::plain(format_args!("too {how} arguments for keyword:write")));
    match args {
        [what, job, file @ ..] if abbreviates(what, "batch_script", 5) => batch_script(session, job, file.first()),
        [what] if abbreviates(what, "batch_script", 5) => miscounted("few"),
        [what, _, _] if abbreviates(what, "config", 6) => miscounted("many"),
        [what, file @ ..] if abbreviates(what, "config", 6) => config(session, file.first()),
        [what, ..] => Err(Failure::plain(format_args!("invalid write argument:{what}"))),
        [] => miscounted("few"),
    }
}

fn save(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    std::fs::write(path, bytes).map_err(|error| {
        Failure::plain(format_args!("failed to open file `{}`: {}", path.display(), sluice_model::describe(&error)))
    })
}

fn batch_script(session: &mut Session, id: &Value, file: Option<&Value>) -> Result<(), Failure> {
    let pick = |reply| if let Reply::Script(script) = reply { Some(script.to_vec()) } else { None };
    let answer = match one_job(id) {
        Some(job) => session.collect(Query::BatchScript(job), pick)?,
        None => Err(ClientError::Refused(Cause::InvalidJobId.into())),
    };
    let script = answer.map_err(|error| session.failed("job script retrieval failed", &error))?.concat();
    let file = file.cloned().unwrap_or_else(|| OsString::from(format!("slurm-{id}.sh")).into());
    if &*file == "-" {
        return session.out.bytes(&script);
    }
    save(file.as_os_str().as_ref(), &script)?;
    session.remark(format_args!("batch script for job {id} written to {file}"))
}

/// What the controller goes by now, as a file that it would read to the same effect.
fn config(session: &mut Session, file: Option<&Value>) -> Result<(), Failure> {
    let stamp = TimeFormat::standard().format(Timestamp::now());
    let mut text = format!("# Written by scontrol at {stamp}.\n");
    text.extend(show::settings(session)?.iter().filter_map(|(key, value)| setting_line(key, value)));
    let nodes =
        session.nodes(None, Visibility::All)?.map_err(|error| session.failed("slurm_load_node error", &error))?;
    let usual_port = session.cluster()?.0.slurmd_port;
    let lines: Vec<_> = nodes.iter().map(|node| (&node.spec.name, node_keys(&node.spec, usual_port))).collect();
    for alike in lines.chunk_by(|left, right| left.1 == right.1) {
        let names: HostList = alike.iter().map(|(name, _)| name).collect();
        text.extend(alike.first().map(|(_, keys)| format!("NodeName={names}{keys}\n")));
    }
    for view in show::partitions(session, Visibility::All)? {
        text += &format!("PartitionName={}{}\n", view.partition.name, partition_keys(&view.partition));
    }

    let chosen = file.map(|file| file.as_os_str().into()).or_else(|| std::env::var_os("SLURM_CONF_OUT"));
    let mut path = chosen.unwrap_or(session.cluster()?.0.path.clone().into());
    path.push(format!(".{stamp}"));
    save(path.as_ref(), text.as_bytes())?;
    session.remark(format_args!("Slurm config saved to {}", path.display()))
}

fn quoted(value: &str) -> String {
    let value = value.replace('#', "\\#");
    if value.contains(char::is_whitespace) { format!("\"{value}\"") } else { value }
}

/// Takes off what `show config` adds to a key and its value. Keys in capitals are facts, not settings.
fn setting_line(key: &str, value: &str) -> Option<String> {
    let key = key.split('[').next().filter(|key| key.contains(char::is_lowercase))?;
    if key == "JobDefaults" {
        return Some(value.split(',').filter(|item| item.contains('=')).map(|item| format!("{item}\n")).collect());
    }
    let value = match (key, value.split_once(' ')) {
        ("SlurmUser" | "SlurmdUser", _) => value.split('(').next()?,
        (_, Some((number, _unit))) if number.parse::<u64>().is_ok() => number,
        _ => value,
    };
    let is_unset = value.is_empty() || value.starts_with("(null") || UNSET.contains(&(key, value));
    Some(if is_unset { format!("#{key}=\n") } else { format!("{key}={}\n", quoted(value)) })
}

/// Words that `show config` has for no value, and that the file does not take.
const UNSET: &[(&str, &str)] = &[
    ("AccountingStorageEnforce", "none"),
    ("CpuFreqDef", "Unknown"),
    ("DefMemPerNode", "UNLIMITED"),
    ("MaxMemPerNode", "UNLIMITED"),
    ("PrivateData", "none"),
    ("SrunPortRange", "0-0"),
];

fn spell(keys: impl IntoIterator<Item = (&'static str, Option<String>)>) -> String {
    keys.into_iter().filter_map(|(key, value)| Some(format!(" {key}={}", quoted(&value?)))).collect()
}

fn set(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

fn list(names: &[Name]) -> Option<String> {
    (!names.is_empty()).then(|| names.join(","))
}

fn node_keys(node: &NodeSpec, usual_port: u16) -> String {
    spell([
        ("NodeHostname", set(&node.host_name).filter(|_| node.host_name != node.name)),
        ("NodeAddr", set(&node.address).filter(|_| node.address != node.host_name)),
        ("Port", set(node.port).filter(|_| node.port != usual_port)),
        ("CPUs", set(node.cpus)),
        ("Boards", set(node.boards)),
        ("SocketsPerBoard", node.sockets.checked_div(node.boards).and_then(set)),
        ("CoresPerSocket", set(node.cores_per_socket)),
        ("ThreadsPerCore", set(node.threads_per_core)),
        ("RealMemory", set(node.memory.0)),
        ("CpuSpecList", set(node.specialised_list()).filter(|_| !node.specialised_cpus.is_empty())),
        ("MemSpecLimit", set(node.specialised_memory.0).filter(|_| node.specialised_memory.0 > 0)),
        ("TmpDisk", set(node.tmp_disk.0)),
        ("Weight", set(node.weight)),
        ("Features", list(&node.features)),
        ("Gres", node.gres_setting()),
        (
            "State",
            match node.initial_state {
                sluice_model::InitialNodeState::Future => Some("FUTURE".into()),
                sluice_model::InitialNodeState::Cloud => Some("CLOUD".into()),
                _ => None,
            },
        ),
    ])
}

fn partition_keys(partition: &Partition) -> String {
    let yes = |flag: &bool| flag.then(|| "YES".into());
    let hosts = |names: &[Name]| set(names.iter().collect::<HostList>()).filter(|_| !names.is_empty());
    let memory = |rule, per_node, per_cpu| match rule {
        Some(MemoryRule::PerNode(size)) => (per_node, set(size.0)),
        Some(MemoryRule::PerCpu(size)) => (per_cpu, set(size.0)),
        None => (per_node, None),
    };
    spell([
        ("Nodes", hosts(&partition.nodes)),
        ("Default", yes(&partition.is_default)),
        ("State", set(partition.state)),
        ("Hidden", yes(&partition.hidden)),
        ("RootOnly", yes(&partition.root_only)),
        ("DisableRootJobs", yes(&partition.disable_root_jobs)),
        ("MaxTime", set(partition.max_time.padded())),
        ("DefaultTime", partition.default_time.and_then(|limit| set(limit.padded()))),
        ("MinNodes", set(partition.min_nodes)),
        ("MaxNodes", partition.max_nodes.and_then(set)),
        ("MaxCPUsPerNode", partition.max_cpus_per_node.and_then(set)),
        ("MaxCPUsPerSocket", partition.max_cpus_per_socket.and_then(set)),
        memory(partition.default_memory, "DefMemPerNode", "DefMemPerCPU"),
        memory(partition.max_memory, "MaxMemPerNode", "MaxMemPerCPU"),
        ("AllowGroups", list(&partition.allow_groups)),
        ("AllowAccounts", list(&partition.accounts.allow)),
        ("DenyAccounts", list(&partition.accounts.deny)),
        ("AllowQos", list(&partition.qos_access.allow)),
        ("DenyQos", list(&partition.qos_access.deny)),
        ("AllocNodes", hosts(&partition.alloc_nodes)),
        ("Alternate", partition.alternate.as_ref().and_then(set)),
        ("PriorityJobFactor", set(partition.priority_job_factor)),
        ("PriorityTier", set(partition.priority_tier)),
        ("OverSubscribe", set(partition.over_subscribe)),
        ("OverTimeLimit", partition.over_time_limit.and_then(set)),
        ("LLN", yes(&partition.lln)),
        ("ExclusiveUser", yes(&partition.exclusive_user)),
        ("ExclusiveTopo", yes(&partition.exclusive_topo)),
        ("ReqResv", yes(&partition.requires_reservation)),
        ("PowerDownOnIdle", yes(&partition.power_down_on_idle)),
        ("QOS", partition.qos.as_ref().and_then(set)),
        ("GraceTime", set(partition.grace_seconds).filter(|_| partition.grace_seconds > 0)),
        ("PreemptMode", partition.preempt_mode.as_ref().and_then(set)),
        ("SelectTypeParameters", partition.select_parameters.as_ref().and_then(set)),
        ("CpuBind", partition.cpu_bind.as_ref().and_then(set)),
        ("DefCpuPerGPU", partition.default_cpus_per_gpu.and_then(set)),
        ("DefMemPerGPU", partition.default_memory_per_gpu.and_then(|size| set(size.0))),
        ("TRESBillingWeights", partition.billing_weights.as_ref().and_then(set)),
        ("ResumeTimeout", partition.resume_timeout.and_then(set)),
        ("SuspendTimeout", partition.suspend_timeout.and_then(set)),
        ("SuspendTime", partition.suspend_time.and_then(set)),
        ("Topology", partition.topology.as_ref().and_then(set)),
    ])
}

#[cfg(test)]
mod tests {
    use sluice_config::{Config, Severity};

    use super::*;

    #[test]
    fn a_written_configuration_reads_back_the_same() {
        let original = Config::parse(
            "ClusterName=c\nSlurmctldHost=head(10.0.0.1)\nKillWait=7\nDefMemPerCPU=100\nLicenses=solver:2\n\
             NodeName=a1 NodeAddr=10.0.0.2 Port=7 Sockets=2 CoresPerSocket=4 RealMemory=9 CoreSpecCount=3 MemSpecLimit=2 Features=x,y\n\
             NodeName=b1 CPUs=3 State=FUTURE\n\
             PartitionName=p Nodes=a1 Default=YES MaxTime=1-0 MaxMemPerCPU=5 DenyAccounts=z OverTimeLimit=3\n\
             PartitionName=empty State=DOWN Hidden=YES\n",
        )
        .expect("the original is valid");
        let mut text: String =
            original.effective().iter().filter_map(|(key, value)| setting_line(key, value)).collect();
        for node in &original.nodes {
            text += &format!("NodeName={}{}\n", node.name, node_keys(node, original.settings.slurmd_port));
        }
        for partition in &original.partitions {
            text += &format!("PartitionName={}{}\n", partition.name, partition_keys(partition));
        }
        let copy = Config::parse(&text).expect("the copy is valid");
        assert_eq!((&copy.nodes, &copy.partitions), (&original.nodes, &original.partitions));
        assert_eq!(copy.effective(), original.effective());
        let refused: Vec<_> = copy.notices.iter().filter(|n| matches!(n.severity, Severity::Refusal(_))).collect();
        assert!(refused.is_empty(), "{refused:#?}");
    }
}
