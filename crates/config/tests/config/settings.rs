use std::path::Path;
use std::time::Duration;

use sluice_config::{AllocationUnit, AuthType, Daemon, EnforcePartLimits, LogLevel, Severity};
use sluice_model::grammar::Megabytes;
use sluice_model::{JobId, MemoryRule, OverTimeLimit};

use crate::{faults, notices, parse};

pub fn shown(text: &str, key: &str) -> Option<String> {
    parse(text).effective().into_iter().find(|(name, _)| name == key).map(|(_, value)| value)
}

#[test]
fn an_empty_file_has_slurms_defaults_and_nothing_to_say() {
    let config = parse("");
    let settings = &config.settings;
    assert_eq!((settings.slurmctld_port, settings.slurmd_port), (6817, 6818));
    assert_eq!((settings.first_job_id, settings.max_job_id), (JobId(1), JobId(67_043_328)));
    assert_eq!((settings.max_job_count, settings.max_array_size, settings.max_array_tasks), (10_000, 1001, 1001));
    assert_eq!((settings.kill_wait, settings.min_job_age), (Duration::from_secs(30), Some(Duration::from_secs(300))));
    assert_eq!((settings.allocation_unit, settings.memory_is_consumed), (AllocationUnit::Core, true));
    assert_eq!((settings.auth, settings.over_time_limit), (AuthType::Munge, OverTimeLimit::Minutes(0)));
    assert_eq!(settings.propagated_limits.len(), 10);
    assert!(settings.job_requeue && !settings.disable_root_jobs && settings.slurmctld_log_file.is_none());
    assert_eq!(config.notices, []);
}

#[test]
fn values_take_every_spelling_that_slurm_takes() {
    let settings = parse(
        "clustername = TeSt\nSlurmdDebug=5\nEnforcePartLimits=yes\nMaxMemPerCPU=2k\nOverTimeLimit=infinite\n\
         MailDomain=\"a\\#b c\" # comment\nAuthInfo=/run/munge.2\nSlurmctldPort=7000-7003\nRequeueExit=1-3,9\n\
         SlurmdSpoolDir=/spool/%h/%n\nPropagateResourceLimitsExcept=memlock\nMinJobAge=0",
    )
    .settings;
    assert_eq!(settings.cluster_name.as_str(), "test");
    assert_eq!((settings.slurmd_debug, settings.enforce_part_limits), (LogLevel::Debug, EnforcePartLimits::Any));
    assert_eq!(settings.max_memory, Some(MemoryRule::PerCpu(Megabytes(2048))));
    assert_eq!((settings.over_time_limit, settings.min_job_age), (OverTimeLimit::Unlimited, None));
    assert_eq!(settings.mail_domain.as_deref(), Some("a#b c"));
    assert_eq!(settings.munge_socket.as_deref(), Some(Path::new("/run/munge.2")));
    assert_eq!(settings.slurmctld_port, 7000);
    assert_eq!([3, 4, 9].map(|code| settings.requeue_exit.contains(code)), [true, false, true]);
    assert_eq!(settings.slurmd_spool_dir.for_node("n1", "host"), Path::new("/spool/host/n1"));
    assert!(
        settings.propagated_limits.len() == 9
            && !settings.propagated_limits.contains(&sluice_model::ProcessLimit::LockedMemory)
    );
}

#[test]
fn keys_of_earlier_releases_keep_their_meaning() {
    let config = parse(
        "ControlMachine=head\nControlAddr=127.0.0.1\nFastSchedule=2\nSelectType=select/cons_res\nCacheGroups=0\n\
         SchedulerParameters=kill_invalid_depend,max_depend_depth=3",
    );
    let settings = &config.settings;
    assert_eq!(settings.controllers[0].host.as_str(), "head");
    assert_eq!(settings.controllers[0].reach_at().as_str(), "127.0.0.1");
    assert!(settings.config_overrides && settings.kill_invalid_depend);
    assert_eq!(config.notices.iter().map(|notice| notice.severity).collect::<Vec<_>>(), [Severity::Note; 2]);
}

#[test]
fn the_select_keys_choose_the_unit_and_whether_memory_counts() {
    for (text, unit, memory) in [
        ("SelectTypeParameters=CR_CPU", AllocationUnit::Cpu, false),
        ("SelectTypeParameters=cr_lln,cr_socket_memory", AllocationUnit::Socket, true),
        ("SelectType=select/linear", AllocationUnit::Node, false),
        ("SelectType=select/linear\nSelectTypeParameters=CR_Memory", AllocationUnit::Node, true),
    ] {
        let settings = parse(text).settings;
        assert_eq!((settings.allocation_unit, settings.memory_is_consumed), (unit, memory), "{text}");
    }
}

#[test]
fn all_faults_are_reported_at_once_with_their_cure() {
    assert_eq!(
        faults(
            "KilWait=3\nKillWait=soon\nMaxTime=10\nMailDomain=a b\nPrologFlags=\nSlurmUser=\"slurm\n\
             NodeName=n1 RealMemroy=4\nSelectTypeParameters=CR_CPU,CR_Core\nFirstJobId=9\nMaxJobId=8\nNodeName= CPUs=2"
        ),
        [
            "slurm.conf:1: unknown key \"KilWait\"; did you mean KillWait?",
            "slurm.conf:2: KillWait=soon: expected a whole number from 0 to 65535",
            "slurm.conf:3: unknown key \"MaxTime\"; it belongs on a PartitionName line, which a final \\ continues",
            "slurm.conf:4: expected Key=value, found \"b\"; a value with spaces needs double quotes",
            "slurm.conf:5: PrologFlags has no value; give it one, or remove it",
            "slurm.conf:6: the value of SlurmUser has no closing quote; a # within it must be written \\#",
            "slurm.conf:7: a NodeName line has no key \"RealMemroy\"; did you mean RealMemory?",
            "slurm.conf:8: SelectTypeParameters=CR_CPU,CR_CORE: choose either CR_CPU or CR_CORE",
            "slurm.conf:9: FirstJobId=9: it must not exceed MaxJobId, which is 8",
            "slurm.conf:11: NodeName has no value; give it one, or remove it",
        ]
    );
}

#[test]
fn each_option_of_a_list_is_judged_by_itself() {
    assert_eq!(
        notices("SchedulerParameters=enable_user_top,bf_topopt_enable,defer,bf_topopt_iterations=6,bf_contineu"),
        [
            "slurm.conf:1: SchedulerParameters has no option \"bf_contineu\", so it is ignored; did you mean bf_continue?",
            "slurm.conf:1: SchedulerParameters=bf_topopt_enable,bf_topopt_iterations is not built yet, so it is ignored",
            "slurm.conf:1: SchedulerParameters=defer has no effect: it only adds delay to spare Slurm's controller",
        ]
    );
}

#[test]
fn an_unbuilt_limit_stops_the_daemon_that_would_enforce_it() {
    let stops = |text| [Daemon::Slurmctld, Daemon::Slurmd].map(|d| parse(text).notices.iter().any(|n| n.stops(d)));
    assert_eq!(stops("JobSubmitPlugins=throttle"), [true, false]);
    assert_eq!(stops("JobSubmitPlugins=our_own"), [true, false]);
    assert_eq!(stops("TaskPlugin=affinity,our_own"), [false, true]);
    assert_eq!(stops("VSizeFactor=110"), [false, true]);
    assert_eq!(stops("ProctrackType=proctrack/cgroup\nTaskPlugin=task/affinity"), [false, false]);
}

#[test]
fn a_feature_that_is_turned_off_needs_no_notice() {
    let text = "UsePAM=0\nVSizeFactor=0\nSuspendTime=-1\nJobCompType=jobcomp/none\nMpiDefault=none\nPreemptMode=off";
    assert_eq!(notices(text), [""; 0]);
}

#[test]
fn effective_values_are_spelt_as_slurm_prints_them() {
    for (text, key, value) in [
        ("", "KillWait", Some("30 sec")),
        ("", "SlurmUser", Some("root(0)")),
        ("", "DefMemPerNode", Some("UNLIMITED")),
        ("", "DefMemPerCPU", None),
        ("", "MailDomain", Some("(null)")),
        ("DefMemPerCPU=100", "DefMemPerNode", None),
        ("SlurmctldHost=head(127.0.0.1)", "SlurmctldHost[0]", Some("head(127.0.0.1)")),
        ("Prolog=/a\nProlog=/b", "Prolog[1]", Some("/b")),
        ("PreemptMode=suspend,gang", "PreemptMode", Some("GANG,SUSPEND")),
        ("DebugFlags=steps,backfill", "DebugFlags", Some("Backfill,Steps")),
        ("PrologFlags=x11", "PrologFlags", Some("Alloc,Contain,X11")),
        ("OverTimeLimit=INFINITE", "OverTimeLimit", Some("UNLIMITED")),
        ("PriorityMaxAge=14-0", "PriorityMaxAge", Some("14-00:00:00")),
        ("PriorityType=priority/basic", "PriorityMaxAge", None),
        ("TaskPlugin=task/none", "TaskPlugin", Some("(null)")),
        ("AuthType=auth/slurm", "CredType", Some("cred/slurm")),
        ("NodeName=n[1-4]", "MaxNodeCount", Some("4")),
        ("CryptoType=crypto/munge", "CryptoType", None),
        ("AccountingStoragePass=secret", "AccountingStoragePass", None),
    ] {
        assert_eq!(shown(text, key).as_deref(), value, "{key} of {text:?}");
    }
}
