//! From the cluster-wide keys to `Settings`: defaults, earlier spellings, and the rules between keys.

use std::path::PathBuf;
use std::time::Duration;

use sluice_model::grammar::{Licences, Megabytes};
use sluice_model::{CoreOrder, JobId, MemoryRule, Name, OverTimeLimit, ProcessLimit};

use crate::given::Given;
use crate::keys::ClusterKey::{self, *};
use crate::keys::{KeyName, LAST_JOB_ID};
use crate::report::Report;
use crate::settings::{self, AllocationUnit, Controller, ExitCodes, LogLevel, NodePath, Settings};
use crate::{GresSettings, launching, scheduling, scripts, syntax, usage, value};

/// Slurm's bound on a script and on a command line.
const LARGEST_REQUEST_PART: u32 = 512 << 20;
const SHORTEST_JOB_AGE: Duration = Duration::from_secs(2);

type Keys = Given<ClusterKey>;

pub fn settings(path: PathBuf, keys: &Keys, report: &mut Report) -> Settings {
    let accounting = crate::AccountingSettings::new(keys, report);
    let seconds = |key| Duration::from_secs(keys.number(key));
    let unless_zero = |key| Some(seconds(key)).filter(|duration| !duration.is_zero());
    let is_on = |key| !matches!(keys.text(key), "0" | "no");
    let name = |key| keys.entry(key).map(|entry| Name::from(entry.value.as_str()));
    let (first_job_id, max_job_id) = job_ids(keys, report);
    let state_location = crate::StateLocation::new(keys, report);
    let max_array_size = keys.number(MaxArraySize);
    let (allocation_unit, memory_is_consumed) = allocation(keys, report);
    let scheduler_size = |option, report: &mut Report| {
        option_number(keys, SchedulerParameters, option, LARGEST_REQUEST_PART, report).map(|size| size as usize)
    };
    Settings {
        scripts: scripts::resolve(&path, keys, report),
        hooks: crate::hooks::resolve(&path, keys, report),
        completion: crate::CompletionTarget::resolve(keys, report),
        usage: usage::resolve(keys, report),
        power: crate::power::resolve(keys, report),
        periodic_check_interval: crate::power::periodic_check_interval(keys, report),
        history: crate::history::resolve(keys, report),
        path,
        cluster_name: keys.text(ClusterName).to_lowercase().into(),
        controllers: controllers(keys, report),
        failover: crate::FailoverSettings::new(keys),
        slurmctld_port: keys.text(SlurmctldPort).split('-').find_map(|port| port.parse().ok()).unwrap_or_default(),
        slurmd_port: keys.number(SlurmdPort),
        slurm_user: keys.text(SlurmUser).into(),
        slurmd_user: keys.text(SlurmdUser).into(),
        auth: match keys.text(AuthType) {
            "auth/slurm" => settings::AuthType::Slurm,
            "auth/local" => settings::AuthType::Local,
            _ => settings::AuthType::Munge,
        },
        munge_socket: keys.option(AuthInfo, "socket").filter(|path| !path.is_empty()).map(Into::into),
        key_files: crate::KeyFiles::default(),
        tokens: crate::TokenSettings::new(keys, state_location.local_folder(), report),
        site_tls: crate::SiteTls::new(keys),
        communication: crate::Communication::new(keys, report),
        rate_limit: crate::RateLimit::new(keys, report),
        message_timeout: seconds(MessageTimeout),

        state_location,
        slurmctld_pid_file: keys.text(SlurmctldPidFile).into(),
        slurmctld_log_file: keys.get(SlurmctldLogFile),
        slurmd_spool_dir: NodePath(keys.text(SlurmdSpoolDir).into()),
        slurmd_pid_file: NodePath(keys.text(SlurmdPidFile).into()),
        slurmd_log_file: keys.get(SlurmdLogFile).map(NodePath),
        slurmctld_debug: log_level(keys.text(SlurmctldDebug)).unwrap_or(LogLevel::Info),
        slurmd_debug: log_level(keys.text(SlurmdDebug)).unwrap_or(LogLevel::Info),
        slurmctld_syslog_debug: log_level(keys.text(SlurmctldSyslogDebug)),
        slurmd_syslog_debug: log_level(keys.text(SlurmdSyslogDebug)),
        log_time_format: log_time_format(keys),
        debugging: crate::Debugging::new(keys),
        kept_of_partitions: crate::KeptOfPartitions::new(keys),

        slurmd_timeout: unless_zero(SlurmdTimeout),
        return_to_service: match keys.number::<u8>(ReturnToService) {
            0 => settings::ReturnToService::Never,
            1 => settings::ReturnToService::IfUnresponsive,
            _ => settings::ReturnToService::Always,
        },
        least_memory_percent: least_memory_percent(keys, report),
        departures: crate::Departures {
            complete_wait: unless_zero(CompleteWait),
            waits_only_nearby: keys.has(SchedulerParameters, "reduce_completing_frag"),
            inactive_limit: unless_zero(InactiveLimit),
        },
        config_overrides: keys.has(SlurmdParameters, "config_overrides") || keys.has(FastSchedule, "2"),
        tmp_fs: NodePath(keys.text(TmpFS).into()),
        launching: launching::resolve(keys, report),
        propagated_limits: propagated_limits(keys, report),
        propagate_priority: match keys.number::<u8>(PropagatePrioProcess) {
            0 => settings::PropagatePriority::No,
            1 => settings::PropagatePriority::Yes,
            _ => settings::PropagatePriority::BelowDaemon,
        },

        kill_wait: seconds(KillWait),
        kill_on_bad_exit: is_on(KillOnBadExit),
        wait_time: unless_zero(WaitTime),
        over_time_limit: keys.get(ClusterKey::OverTimeLimit).map_or(OverTimeLimit::Unlimited, OverTimeLimit::Minutes),
        min_job_age: unless_zero(MinJobAge).map(|age| age.max(SHORTEST_JOB_AGE)),
        job_requeue: is_on(JobRequeue),
        job_file_append: is_on(JobFileAppend),
        requeue_exit: exit_codes(keys, RequeueExit, report),
        requeue_exit_hold: exit_codes(keys, RequeueExitHold, report),
        max_batch_requeue: keys.number(MaxBatchRequeue),

        first_job_id,
        max_job_id,
        max_job_count: keys.number(MaxJobCount),
        max_node_count: keys.number(MaxNodeCount),
        max_array_size,
        max_array_tasks: option_number(keys, SchedulerParameters, "max_array_tasks", u32::MAX, report)
            .unwrap_or(max_array_size),
        max_step_count: keys.number(MaxStepCount),
        max_tasks_per_node: keys.number(MaxTasksPerNode),
        max_script_size: scheduler_size("max_script_size", report).unwrap_or(4 << 20),
        max_submit_line_size: scheduler_size("max_submit_line_size", report).unwrap_or(1 << 20),
        enforce_part_limits: match keys.text(EnforcePartLimits) {
            "ALL" => settings::EnforcePartLimits::All,
            "ANY" => settings::EnforcePartLimits::Any,
            _ => settings::EnforcePartLimits::No,
        },
        disable_root_jobs: is_on(DisableRootJobs),
        default_memory: memory_rule(keys, DefMemPerNode, DefMemPerCPU, report),
        max_memory: memory_rule(keys, MaxMemPerNode, MaxMemPerCPU, report),

        allocation_unit,
        memory_is_consumed,
        only_memory_is_consumed: allocation_unit == AllocationUnit::Cpu && keys.has(SelectTypeParameters, "CR_MEMORY"),
        fills_sockets: keys.has(SelectTypeParameters, "CR_CORE_DEFAULT_DIST_BLOCK"),
        lln: keys.has(SelectTypeParameters, "CR_LLN"),
        one_task_per_core: keys.has(SelectTypeParameters, "CR_ONE_TASK_PER_CORE"),
        specialisation_order: match keys.has(SchedulerParameters, "spec_cores_first") {
            true => CoreOrder::FirstFirst,
            false => CoreOrder::LastFirst,
        },
        jobs_set_cores_aside: is_on(ClusterKey::AllowSpecResourcesUsage),
        packs_nodes: keys.has(SelectTypeParameters, "CR_PACK_NODES"),
        licences: licences(keys, report),
        gres: GresSettings::new(keys, report),
        backfill: scheduling::backfill(keys, report),
        multifactor: scheduling::multifactor(keys, report),
        preemption: scheduling::preemption(keys, report),
        allows_missing_licences: keys.has(SchedulerParameters, "allow_zero_lic"),
        kill_invalid_depend: DEPENDENCY_KEYS.iter().any(|&key| keys.has(key, "kill_invalid_depend")),
        enable_user_top: keys.has(SchedulerParameters, "enable_user_top"),

        topology: crate::TopologySettings::new(keys, report),
        reservations: crate::ReservationSettings::new(keys),

        enforcement: crate::Enforcement::new(keys, report),
        tres: crate::TresSettings::new(keys, &accounting.tres),
        accounting,
        fair_share: crate::FairShareSettings::new(keys),
        private_data: private_data(keys),
        restd_certificate: keys.option(TLSParameters, "restd_cert_file").map(Into::into),
        restd_key: keys.option(TLSParameters, "restd_cert_key_file").map(Into::into),
        mail_prog: keys.text(MailProg).into(),
        mail_domain: name(MailDomain),
        group_update_time: unless_zero(GroupUpdateTime),
    }
}

/// The options about dependencies used to be among the scheduler's.
const DEPENDENCY_KEYS: [ClusterKey; 2] = [DependencyParameters, SchedulerParameters];

pub fn option_number(keys: &Keys, key: ClusterKey, option: &str, max: u32, report: &mut Report) -> Option<u32> {
    let number = value::number(keys.option(key, option)?, 0, max.into());
    number.map_err(|cause| keys.fault(key, format!("for {option}, {cause}"), report)).ok()?.try_into().ok()
}

fn least_memory_percent(keys: &Keys, report: &mut Report) -> Option<f64> {
    let typed = keys.option(SlurmctldParameters, "node_reg_mem_percent")?;
    let percent = typed.parse::<f64>().ok().filter(|percent| (0.0..=100.0).contains(percent));
    if percent.is_none() {
        keys.fault(SlurmctldParameters, "for node_reg_mem_percent, expected a number from 0 to 100", report);
    }
    percent
}

fn controllers(keys: &Keys, report: &mut Report) -> Vec<Controller> {
    let mut lines: Vec<_> = keys.all(SlurmctldHost).iter().map(|entry| (entry.value.clone(), &entry.place)).collect();
    let superseded = !lines.is_empty();
    for (host_key, address_key) in [(ControlMachine, ControlAddr), (BackupController, BackupAddr)] {
        let Some(host) = keys.entry(host_key) else { continue };
        if superseded {
            report.warn(&host.place, format!("{} is ignored, because SlurmctldHost is given", host_key.key().name));
        } else {
            let address = keys.entry(address_key).map(|address| format!("({})", address.value)).unwrap_or_default();
            lines.push((format!("{}{address}", host.value), &host.place));
        }
    }
    let mut controllers = Vec::new();
    for (line, place) in lines {
        let (hosts, address) = match line.strip_suffix(')').and_then(|line| line.split_once('(')) {
            Some((hosts, address)) => (hosts, Some(address)),
            None => (line.as_str(), None),
        };
        let is_malformed = |part: &str| syntax::items(part).next().is_none() || part.contains(['(', ')', ' ']);
        if is_malformed(hosts) || address.is_some_and(is_malformed) {
            report.fault(place, "expected the controller as HOST or HOST(ADDRESS)");
        }
        match address {
            Some(address) => controllers.push(Controller { host: hosts.into(), address: Some(address.into()) }),
            None => {
                controllers.extend(syntax::items(hosts).map(|host| Controller { host: host.into(), address: None }))
            }
        }
    }
    controllers
}

fn job_ids(keys: &Keys, report: &mut Report) -> (JobId, JobId) {
    let (first, max) = (keys.number::<u32>(FirstJobId), keys.number::<u32>(MaxJobId));
    if let Some(entry) = keys.entry(MaxJobId).filter(|_| max > LAST_JOB_ID) {
        report.warn(&entry.place, format!("MaxJobId is lowered to {LAST_JOB_ID}, the greatest job id"));
    }
    if first > max {
        keys.fault(FirstJobId, format!("it must not exceed MaxJobId, which is {max}"), report);
    }
    (JobId(first), JobId(max.min(LAST_JOB_ID)))
}

/// The unit, and whether memory is consumed.
fn allocation(keys: &Keys, report: &mut Report) -> (AllocationUnit, bool) {
    const UNITS: [(&str, AllocationUnit, bool); 7] = [
        ("CR_CPU", AllocationUnit::Cpu, false),
        ("CR_CPU_MEMORY", AllocationUnit::Cpu, true),
        ("CR_CORE", AllocationUnit::Core, false),
        ("CR_CORE_MEMORY", AllocationUnit::Core, true),
        ("CR_SOCKET", AllocationUnit::Socket, false),
        ("CR_SOCKET_MEMORY", AllocationUnit::Socket, true),
        ("CR_MEMORY", AllocationUnit::Cpu, true),
    ];
    let entry = keys.entry(SelectTypeParameters);
    let mut chosen = UNITS.iter().filter(|(name, ..)| entry.is_some() && keys.has(SelectTypeParameters, name));
    let first = chosen.next();
    if let Some(((first, ..), (second, ..))) = first.zip(chosen.next()) {
        keys.fault(SelectTypeParameters, format!("choose either {first} or {second}"), report);
    }
    if keys.text(SelectType) == "select/linear" {
        return (AllocationUnit::Node, first.is_some_and(|&(.., memory)| memory));
    }
    first.map_or((AllocationUnit::Core, true), |&(_, unit, memory)| (unit, memory))
}

/// Zero is no rule.
fn memory_rule(keys: &Keys, per_node: ClusterKey, per_cpu: ClusterKey, report: &mut Report) -> Option<MemoryRule> {
    report_rival_memory_keys(keys, per_node, per_cpu, report);
    let amount = |key| keys.get(key).filter(|&megabytes| megabytes > 0).map(Megabytes);
    match keys.entry(per_node) {
        Some(_) => amount(per_node).map(MemoryRule::PerNode),
        None => amount(per_cpu).map(MemoryRule::PerCpu),
    }
}

pub fn report_rival_memory_keys<K: KeyName>(keys: &Given<K>, per_node: K, per_cpu: K, report: &mut Report) {
    if let Some(ignored) = keys.entry(per_node).and(keys.entry(per_cpu)) {
        let (per_cpu, per_node) = (per_cpu.key().name, per_node.key().name);
        report.warn(&ignored.place, format!("{per_cpu} is ignored, because {per_node} is given; keep one of them"));
    }
}

pub fn log_level(name: &str) -> Option<LogLevel> {
    Some(match name {
        "quiet" => LogLevel::Quiet,
        "fatal" => LogLevel::Fatal,
        "error" => LogLevel::Error,
        "info" => LogLevel::Info,
        "verbose" => LogLevel::Verbose,
        "debug" => LogLevel::Debug,
        "debug2" => LogLevel::Debug2,
        "debug3" => LogLevel::Debug3,
        "debug4" => LogLevel::Debug4,
        "debug5" => LogLevel::Debug5,
        _ => return None,
    })
}

fn log_time_format(keys: &Keys) -> settings::LogTimeFormat {
    use settings::LogTimeFormat::*;
    match syntax::items(keys.text(LogTimeFormat)).next() {
        Some("iso8601") => Iso8601,
        Some("rfc5424") => Rfc5424,
        Some("rfc5424_ms") => Rfc5424Ms,
        Some("rfc3339") => Rfc3339,
        Some("clock") => Clock,
        Some("short") => Short,
        Some("thread_id") => ThreadId,
        _ => Iso8601Ms,
    }
}

fn propagated_limits(keys: &Keys, report: &mut Report) -> Vec<ProcessLimit> {
    let lists = |key, limit| keys.has(key, limit) || keys.has(key, "ALL");
    let has_exceptions = keys.entry(PropagateResourceLimitsExcept).is_some();
    if let Some(ignored) = keys.entry(PropagateResourceLimits).filter(|_| has_exceptions) {
        let message = "PropagateResourceLimits is ignored, because PropagateResourceLimitsExcept is given";
        report.warn(&ignored.place, message.into());
    }
    let propagates = |limit| {
        if has_exceptions {
            !lists(PropagateResourceLimitsExcept, limit)
        } else {
            lists(PropagateResourceLimits, limit)
        }
    };
    ProcessLimit::ALL.into_iter().filter(|(_, name)| propagates(name)).map(|(limit, _)| limit).collect()
}

fn exit_codes(keys: &Keys, key: ClusterKey, report: &mut Report) -> ExitCodes {
    ExitCodes(syntax::ranges(keys.text(key)).unwrap_or_else(|| {
        keys.fault(key, "expected exit codes such as 1-9,18", report);
        Vec::new()
    }))
}

fn licences(keys: &Keys, report: &mut Report) -> Licences {
    if keys.text(Licenses).contains('|') {
        keys.fault(Licenses, "only a job may ask for one licence or another; part them with commas", report);
    }
    keys.text(Licenses).parse().map_err(|error| keys.fault(Licenses, error, report)).unwrap_or_default()
}

fn private_data(keys: &Keys) -> settings::PrivateData {
    let hides = |what| keys.has(PrivateData, what) || keys.has(PrivateData, "all");
    settings::PrivateData {
        jobs: hides("jobs"),
        usage: hides("usage"),
        users: hides("users"),
        nodes: hides("nodes"),
        partitions: hides("partitions"),
        reservations: hides("reservations"),
    }
}
