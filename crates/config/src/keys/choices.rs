//! The plugins, flags and options that keys may name. Flags stand in the order in which Slurm prints them.

use sluice_model::Support;

use super::Choice;

type Choices = &'static [Choice];

pub const fn acts(spellings: &'static str) -> Choice {
    Choice { spellings, support: Support::Acts }
}

pub const fn unbuilt(spellings: &'static str) -> Choice {
    Choice { spellings, support: Support::Unbuilt }
}

pub const fn refused(spellings: &'static str) -> Choice {
    Choice { spellings, support: Support::Refused }
}

pub const fn moot(spellings: &'static str, why: &'static str) -> Choice {
    Choice { spellings, support: Support::Moot(why) }
}

pub const REMOVED: &str = "Slurm has dropped it too";
pub const OWN_PROTOCOL: &str = "it tunes Slurm's wire protocol, and Sluice has its own";
pub const NO_PLUGINS: &str = "Sluice loads none of Slurm's internal plugins";
const ALWAYS_SO: &str = "Sluice always behaves so";
const ONLY_DELAYS: &str = "it only adds delay to spare Slurm's controller";
const WHOLE_QUEUE: &str = "the scheduler sees the whole queue, and no request waits for it";
const NO_PORT: &str = "sackd calls the controller, and listens on no port";
const OWN_GRANTS: &str = "the controller signs its own grants";

/// For a kind of plugin of which none is built.
pub const NO_PLUGIN: Choices = &[acts("none")];

// Accounting

#[rustfmt::skip]
pub const ACCOUNTING_ENFORCE: Choices = &[
    acts("none|0|no"), acts("all"), acts("associations|association|1"), acts("limits|limit|2"),
    acts("nojobs"), acts("nosteps"), acts("qos"), acts("safe"), acts("wckeys|wckey"),
];
#[rustfmt::skip]
pub const ACCOUNTING_STORAGE: Choices = &[
    acts("accounting_storage/none"), acts("accounting_storage/slurmdbd"),
    moot("accounting_storage/filetxt", REMOVED), moot("accounting_storage/mysql", REMOVED),
];
const NO_DATABASE: &str = "only slurmdbd connects to the database, with its own StorageParameters";
#[rustfmt::skip]
pub const ACCOUNTING_PARAMETERS: Choices = &[
    acts("max_step_records"), moot("SSL_CA", NO_DATABASE), moot("SSL_CAPATH", NO_DATABASE),
    moot("SSL_CERT", NO_DATABASE), moot("SSL_CIPHER", NO_DATABASE), moot("SSL_KEY", NO_DATABASE),
];
pub const ACCOUNTING_STORE_FLAGS: Choices =
    &[acts("job_comment"), acts("job_env"), acts("job_extra"), acts("job_script"), acts("no_stdio")];
#[rustfmt::skip]
pub const GATHER_ENERGY: Choices = &[
    acts("acct_gather_energy/none"), acts("acct_gather_energy/gpu"), unbuilt("acct_gather_energy/ipmi"),
    unbuilt("acct_gather_energy/pm_counters"), acts("acct_gather_energy/rapl"), unbuilt("acct_gather_energy/xcc"),
];
pub const GATHER_FILESYSTEM: Choices = &[acts("acct_gather_filesystem/none"), unbuilt("acct_gather_filesystem/lustre")];
#[rustfmt::skip]
pub const GATHER_INTERCONNECT: Choices = &[
    acts("acct_gather_interconnect/none|acct_gather_infiniband/none"),
    unbuilt("acct_gather_interconnect/ofed|acct_gather_infiniband/ofed"), unbuilt("acct_gather_interconnect/sysfs"),
];
pub const GATHER_PROFILE: Choices =
    &[acts("acct_gather_profile/none"), unbuilt("acct_gather_profile/hdf5"), acts("acct_gather_profile/influxdb")];
pub const GATHER_JOB: Choices =
    &[acts("jobacct_gather/none"), acts("jobacct_gather/cgroup"), acts("jobacct_gather/linux")];
#[rustfmt::skip]
pub const GATHER_JOB_OPTIONS: Choices = &[
    acts("DisableGPUAcct"), moot("NoOverMemoryKill", REMOVED), acts("NoShared"), acts("OverMemoryKill"),
    acts("UsePss"), acts("no_file_cache"),
];
#[rustfmt::skip]
pub const JOB_COMPLETION: Choices = &[
    acts("jobcomp/none"), acts("jobcomp/elasticsearch"), acts("jobcomp/filetxt"), acts("jobcomp/kafka"),
    acts("jobcomp/lua"), unbuilt("jobcomp/mysql"), acts("jobcomp/script"),
];
const KEPT_UNTIL_TAKEN: &str = "a record is kept until Kafka has taken it";
#[rustfmt::skip]
pub const JOB_COMPLETION_OPTIONS: Choices = &[
    acts("enable_job_start"), moot("flush_timeout", KEPT_UNTIL_TAKEN), moot("poll_interval", KEPT_UNTIL_TAKEN),
    moot("requeue_on_msg_timeout", KEPT_UNTIL_TAKEN), acts("topic"), acts("topic_job_start"),
];

// Authentication and connections

#[rustfmt::skip]
pub const AUTH: Choices = &[
    acts("auth/munge"), acts("auth/slurm"), acts("auth/local"),
    moot("auth/none", "Sluice never runs unauthenticated, and uses MUNGE instead"),
];
pub const AUTH_ALT: Choices = &[acts("auth/jwt"), unbuilt("auth/munge"), unbuilt("auth/slurm")];
#[rustfmt::skip]
pub const AUTH_ALT_PARAMETERS: Choices = &[
    acts("disable_token_creation"), acts("jwks"), acts("jwt_key"), acts("max_token_lifespan"), acts("server_key"),
    acts("server_pin"), acts("userclaimfield"),
];
#[rustfmt::skip]
pub const AUTH_INFO: Choices = &[
    acts("socket"), moot("cred_expire", "a grant lasts as long as its run, and a requeued job need not wait it out"),
    moot("ttl", "a proof is bound to its connection, so it cannot be replayed"), unbuilt("use_client_ids"),
];
pub const CREDENTIALS: Choices =
    &[moot("cred/munge", OWN_GRANTS), moot("cred/slurm", OWN_GRANTS), moot("cred/none", OWN_GRANTS)];
pub const TLS: Choices = &[acts("tls/none"), acts("tls/s2n")];
#[rustfmt::skip]
pub const TLS_PARAMETERS: Choices = &[
    acts("restd_cert_file"), acts("restd_cert_key_file"), acts("ca_cert_file"),
    acts("ctld_cert_file"), acts("ctld_cert_key_file"), acts("dbd_cert_file"),
    acts("dbd_cert_key_file"), moot("sackd_cert_file", NO_PORT), moot("sackd_cert_key_file", NO_PORT),
    acts("slurmd_cert_file"), acts("slurmd_cert_key_file"),
    acts("load_system_certificates"), unbuilt("security_policy_version"),
];
#[rustfmt::skip]
pub const COMMUNICATION: Choices = &[
    moot("block_null_hash", OWN_PROTOCOL), moot("CheckGhalQuiesce", REMOVED), acts("DisableIPv4"),
    acts("EnableIPv6"), moot("getnameinfo_cache_timeout", OWN_PROTOCOL),
    moot("host_unreach_retry_count", OWN_PROTOCOL), acts("keepaliveinterval"), acts("keepaliveprobes"),
    acts("keepalivetime"), moot("NoAddrCache", REMOVED), acts("NoCtldInAddrAny"), acts("NoInAddrAny"),
];
/// The unbuilt kinds hide records that Sluice does not keep yet.
#[rustfmt::skip]
pub const PRIVATE_DATA: Choices = &[
    acts("none"), acts("all"), unbuilt("accounts|account"), moot("cloud", REMOVED), unbuilt("events|event"),
    acts("jobs|job"), acts("nodes|node"), acts("partitions|partition"), acts("reservations|reservation"),
    acts("usage"), acts("users|user"),
];
pub const MCS: Choices =
    &[acts("mcs/none"), acts("mcs/account"), acts("mcs/group"), acts("mcs/label"), acts("mcs/user")];

// Daemons

#[rustfmt::skip]
pub const LOG_LEVEL: Choices = &[
    acts("quiet|0"), acts("fatal|1"), acts("error|2"), acts("info|3"), acts("verbose|4"), acts("debug|5|debug1"),
    acts("debug2|6"), acts("debug3|7"), acts("debug4|8"), acts("debug5|9"),
];
#[rustfmt::skip]
pub const LOG_TIME_FORMAT: Choices = &[
    acts("iso8601"), acts("iso8601_ms"), acts("rfc5424"), acts("rfc5424_ms"), acts("rfc3339"), acts("clock"),
    acts("short"), acts("thread_id"), moot("format_stderr", REMOVED),
];
#[rustfmt::skip]
pub const DEBUG_FLAGS: Choices = &[
    acts("Accrue"), acts("Agent"), acts("AuditRPCs"), unbuilt("AuditTLS"), acts("Backfill"),
    unbuilt("BackfillMap"), unbuilt("BurstBuffer"), unbuilt("Cgroup"), unbuilt("ConMgr"), unbuilt("CPU_Bind"),
    unbuilt("CpuFrequency"), unbuilt("Data"), unbuilt("DBD_Agent"), acts("Dependency"), unbuilt("Elasticsearch"),
    unbuilt("Energy"), unbuilt("Federation"), moot("FrontEnd", REMOVED), acts("Gang"), unbuilt("GLOB_SILENCE"),
    acts("Gres"), acts("Hetjob"), unbuilt("Interconnect"), unbuilt("JobAccountGather|JAG"), unbuilt("JobComp"),
    unbuilt("JobContainer"), acts("License"), unbuilt("MPI"), unbuilt("Network"), unbuilt("NetworkRaw"),
    unbuilt("NodeFeatures"), moot("NO_CONF_HASH", "daemons do not compare their files"), acts("Power"),
    unbuilt("Priority"), unbuilt("Profile"), unbuilt("Protocol"), acts("Reservation"), unbuilt("Route"),
    unbuilt("Sack"), unbuilt("Script"), acts("SelectType"), acts("Steps"), unbuilt("Switch"), unbuilt("TLS"),
    acts("TraceJobs"), unbuilt("Triggers"),
];
pub const RECONFIG_FLAGS: Choices = &[acts("KeepPartInfo"), acts("KeepPartState"), acts("KeepPowerSaveSettings")];
#[rustfmt::skip]
pub const SLURMCTLD: Choices = &[
    acts("allow_user_triggers"), acts("cloud_dns"), moot("cloud_reg_addrs", ALWAYS_SO),
    moot("conmgr_connect_timeout", OWN_PROTOCOL), moot("conmgr_max_connections", OWN_PROTOCOL),
    moot("conmgr_quiesce_timeout", OWN_PROTOCOL), moot("conmgr_read_timeout", OWN_PROTOCOL),
    moot("conmgr_threads", OWN_PROTOCOL), moot("conmgr_use_poll", OWN_PROTOCOL),
    moot("conmgr_wait_write_delay", OWN_PROTOCOL), moot("conmgr_write_timeout", OWN_PROTOCOL),
    acts("disable_triggers"), acts("enable_configless"), moot("enable_job_state_cache", WHOLE_QUEUE),
    moot("enable_rpc_queue", OWN_PROTOCOL), acts("enable_stepmgr"), acts("idle_on_node_suspend"),
    unbuilt("max_dbd_msg_action"), acts("max_powered_nodes"), moot("no_quick_restart", OWN_PROTOCOL),
    acts("node_reg_mem_percent"), acts("periodic_check_interval"), acts("power_save_interval"),
    acts("power_save_min_interval"), unbuilt("preempt_send_user_signal"), acts("reboot_from_controller"),
    acts("rl_bucket_size"), acts("rl_enable"), acts("rl_log_freq"), acts("rl_refill_period"),
    acts("rl_refill_rate"), acts("rl_table_size"), acts("user_resv_delete"),
    moot("validate_nodeaddr_threads", "nodes connect to the controller, which looks up none of their addresses"),
];
#[rustfmt::skip]
pub const SLURMD: Choices = &[
    unbuilt("allow_ecores"), acts("config_overrides"), moot("conmgr_connect_timeout", OWN_PROTOCOL),
    moot("conmgr_max_connections", OWN_PROTOCOL), moot("conmgr_quiesce_timeout", OWN_PROTOCOL),
    moot("conmgr_read_timeout", OWN_PROTOCOL), moot("conmgr_threads", OWN_PROTOCOL),
    moot("conmgr_use_poll", OWN_PROTOCOL), moot("conmgr_wait_write_delay", OWN_PROTOCOL),
    moot("conmgr_write_timeout", OWN_PROTOCOL), moot("contain_spank", "a supervisor is always in its step's namespace"), unbuilt("l3cache_as_socket"),
    unbuilt("numa_node_as_socket"), acts("shutdown_on_reboot"),
];
/// 2 is what `config_overrides` is now.
pub const FAST_SCHEDULE: Choices = &[moot("0", REMOVED), moot("1", ALWAYS_SO), acts("2")];

// Submission

#[rustfmt::skip]
pub const JOB_SUBMIT: Choices = &[
    acts("job_submit/none"), acts("job_submit/all_partitions"), unbuilt("job_submit/defaults"),
    unbuilt("job_submit/logging"), acts("job_submit/lua"), unbuilt("job_submit/partition"),
    unbuilt("job_submit/pbs"), acts("job_submit/require_timelimit"), refused("job_submit/throttle"),
];
#[rustfmt::skip]
pub const CLI_FILTER: Choices = &[
    acts("cli_filter/none"), acts("cli_filter/lua"), unbuilt("cli_filter/syslog"),
    acts("cli_filter/user_defaults"),
];
pub const BURST_BUFFER: Choices =
    &[acts("burst_buffer/none"), unbuilt("burst_buffer/datawarp"), acts("burst_buffer/lua")];
pub const SCRON: Choices = &[acts("enable"), acts("explicit_scancel")];
pub const ENFORCE_PART_LIMITS: Choices = &[acts("NO|down|false|0"), acts("ANY|yes|up|true|1"), acts("ALL|2")];
pub const DEPENDENCY: Choices = &[
    unbuilt("disable_remote_singleton"),
    acts("kill_invalid_depend"),
    moot("max_depend_depth", "a circle of any length is found"),
];

// Scheduling

const EXACT_PLAN: &str = "plans keep exact times";
const FEWEST_VICTIMS: &str = "the fewest victims are always sought";

pub const SCHEDULER: Choices = &[acts("sched/backfill"), acts("sched/builtin")];
#[rustfmt::skip]
pub const SCHEDULER_OPTIONS: Choices = &[
    acts("allow_zero_lic"), acts("assoc_limit_stop"), moot("batch_sched_delay", ONLY_DELAYS),
    acts("bb_array_stage_cnt"), moot("bf_allow_magnetic_slot", ALWAYS_SO), moot("bf_busy_nodes", ALWAYS_SO), moot("bf_continue", ALWAYS_SO),
    moot("bf_hetjob_immediate", ALWAYS_SO), unbuilt("bf_hetjob_prio"), acts("bf_interval"),
    acts("bf_job_part_count_reserve"), acts("bf_licenses"), acts("bf_max_job_array_resv"),
    acts("bf_max_job_assoc"), acts("bf_max_job_part"), moot("bf_max_job_start", ONLY_DELAYS), acts("bf_max_job_test"),
    acts("bf_max_job_user"), acts("bf_max_job_user_part"), moot("bf_max_time", WHOLE_QUEUE), acts("bf_min_age_reserve"),
    acts("bf_min_prio_reserve"), acts("bf_node_space_size"), acts("bf_one_resv_per_job"),
    moot("bf_resolution", EXACT_PLAN), moot("bf_running_job_reserve", ALWAYS_SO), unbuilt("bf_topopt_enable"),
    unbuilt("bf_topopt_iterations"), acts("bf_window"), moot("bf_window_linear", EXACT_PLAN),
    moot("bf_yield_interval", WHOLE_QUEUE), moot("bf_yield_rpc_cnt", WHOLE_QUEUE), moot("bf_yield_sleep", WHOLE_QUEUE),
    moot("build_queue_timeout", WHOLE_QUEUE), moot("correspond_after_task_cnt", WHOLE_QUEUE),
    moot("default_queue_depth", WHOLE_QUEUE), moot("defer", ONLY_DELAYS), moot("defer_batch", ONLY_DELAYS),
    unbuilt("delay_boot"), acts("disable_hetjob_steps"), unbuilt("disable_job_shrink"),
    moot("disable_user_top", "it is the default"), moot("enable_hetjob_steps", "it is the default"),
    moot("enable_job_state_cache", WHOLE_QUEUE), acts("enable_user_top"), unbuilt("extra_constraints"),
    unbuilt("ignore_constraint_validation"), unbuilt("Ignore_NUMA"), unbuilt("ignore_prefer_validation"),
    acts("kill_invalid_depend"), acts("max_array_tasks"), moot("max_depend_depth", "a circle of any length is found"), moot("max_rpc_cnt", ONLY_DELAYS),
    moot("max_sched_time", WHOLE_QUEUE), acts("max_script_size"), acts("max_submit_line_size"),
    acts("max_switch_wait"), acts("no_backup_scheduling"), moot("no_env_cache", REMOVED),
    acts("nohold_on_prolog_fail"), unbuilt("pack_serial_at_end"), moot("partition_job_depth", WHOLE_QUEUE),
    moot("preempt_reorder_count", FEWEST_VICTIMS), moot("preempt_strict_order", FEWEST_VICTIMS), acts("preempt_youngest_first"),
    acts("reduce_completing_frag"), acts("requeue_on_resume_failure"), moot("requeue_setup_env_fail", REMOVED),
    moot("salloc_wait_nodes", "it is the default"), acts("sbatch_wait_nodes"),
    moot("sched_interval", "a job is scheduled the moment that it may be"), moot("sched_max_job_start", ONLY_DELAYS),
    moot("sched_min_interval", ONLY_DELAYS), acts("spec_cores_first"), moot("step_retry_count", ONLY_DELAYS),
    moot("step_retry_time", ONLY_DELAYS), unbuilt("time_min_as_soft_limit"), unbuilt("whole_hetjob"),
];
pub const SELECT: Choices = &[acts("select/cons_tres|select/cons_res"), acts("select/linear")];
#[rustfmt::skip]
pub const SELECT_OPTIONS: Choices = &[
    acts("CR_CPU"), acts("CR_CPU_MEMORY"), acts("CR_CORE"), acts("CR_CORE_MEMORY"), acts("CR_SOCKET"),
    acts("CR_SOCKET_MEMORY"), acts("CR_MEMORY"), acts("CR_ONE_TASK_PER_CORE"), acts("CR_CORE_DEFAULT_DIST_BLOCK"),
    acts("CR_LLN"), acts("CR_PACK_NODES"), acts("LL_SHARED_GRES"), acts("MULTIPLE_SHARING_GRES_PJ"),
    acts("ENFORCE_BINDING_GRES"), acts("ONE_TASK_PER_SHARING_GRES"), moot("OTHER_CONS_RES", REMOVED),
    moot("OTHER_CONS_TRES", REMOVED), moot("CR_ALLOCATE_FULL_SOCKET", REMOVED),
];
pub const PRIORITY: Choices = &[acts("priority/basic"), acts("priority/multifactor")];
#[rustfmt::skip]
pub const PRIORITY_FLAGS: Choices = &[
    acts("ACCRUE_ALWAYS"), acts("SMALL_RELATIVE_TO_TIME"), acts("CALCULATE_RUNNING"),
    acts("DEPTH_OBLIVIOUS"), moot("FAIR_TREE", "it is the default"), acts("NO_FAIR_TREE"), unbuilt("INCR_ONLY"),
    acts("MAX_TRES"), acts("MAX_TRES_GRES"), acts("NO_NORMAL_ALL"), acts("NO_NORMAL_ASSOC"),
    acts("NO_NORMAL_PART"), acts("NO_NORMAL_QOS"), acts("NO_NORMAL_TRES"),
];
#[rustfmt::skip]
pub const USAGE_RESET: Choices = &[
    acts("NONE"), acts("NOW"), acts("DAILY"), acts("WEEKLY"), acts("MONTHLY"), acts("QUARTERLY"),
    acts("YEARLY"),
];
pub const PREEMPT: Choices = &[acts("preempt/none"), acts("preempt/partition_prio"), acts("preempt/qos")];
#[rustfmt::skip]
pub const PREEMPT_OPTIONS: Choices = &[
    acts("min_exempt_priority"), acts("reclaim_licenses"), moot("reorder_count", FEWEST_VICTIMS),
    acts("send_user_signal"), moot("strict_order", FEWEST_VICTIMS), unbuilt("suspend_grace_time"),
    acts("youngest_first"),
];
#[rustfmt::skip]
pub const PREEMPT_MODE: Choices = &[
    acts("OFF|cluster"), acts("GANG"), acts("WITHIN"), acts("PRIORITY"), acts("CANCEL"),
    moot("CHECKPOINT", REMOVED), acts("REQUEUE"), acts("SUSPEND|on"),
];
#[rustfmt::skip]
const NO_FORWARDING: &str = "the controller has a connection of its own to each node";

pub const TOPOLOGY_PARAMETERS: Choices = &[
    acts("BlockAsNodeRank"),
    acts("Dragonfly"),
    moot("RoutePart", NO_FORWARDING),
    moot("RouteTree", NO_FORWARDING),
    acts("SwitchAsNodeRank"),
    acts("TopoMaxSizeUnroll"),
    acts("TopoOptional"),
];

pub const TOPOLOGY: Choices = &[
    acts("topology/flat|topology/default|topology/none"),
    unbuilt("topology/3d_torus"),
    acts("topology/block"),
    acts("topology/tree"),
];

// Launching

#[rustfmt::skip]
pub const PROCTRACK: Choices = &[
    acts("proctrack/cgroup"), acts("proctrack/linuxproc"),
    moot("proctrack/pgid", "every descendant of a step is tracked, whatever its process group"),
];
pub const TASK: Choices = &[acts("task/none"), acts("task/cgroup"), acts("task/affinity")];
#[rustfmt::skip]
pub const TASK_OPTIONS: Choices = &[
    acts("SlurmdOffSpec"), acts("OOMKillStep"), acts("SlurmdSpecOverride"),
    acts("verbose"), acts("threads"), acts("cores"), acts("sockets"),
    acts("none"), acts("autobind"), moot("boards", REMOVED), moot("cpusets", REMOVED), moot("sched", REMOVED),
];
pub const JOB_CONTAINER: Choices = &[acts("job_container/none"), acts("job_container/tmpfs")];
#[rustfmt::skip]
pub const MPI: Choices = &[
    acts("mpi/none"), unbuilt("mpi/cray_shasta"), unbuilt("mpi/pmix_v2"), acts("mpi/pmi2"),
    acts("mpi/pmix|mpi/pmix_v3|mpi/pmix_v4|mpi/pmix_v5|mpi/pmix_v6"),
];
pub const MPI_OPTIONS: Choices =
    &[moot("ports", "only Cray's own PMI uses them"), acts("disable_slurm_hydra_bootstrap")];
pub const SWITCH: Choices = &[acts("switch/none"), unbuilt("switch/hpe_slingshot"), unbuilt("switch/nvidia_imex")];
#[rustfmt::skip]
pub const LAUNCH: Choices = &[
    unbuilt("batch_step_set_cpu_freq"), moot("cray_net_exclusive", REMOVED), unbuilt("disable_send_gids"),
    unbuilt("enable_nss_slurm"), moot("lustre_no_flush", "Sluice never flushes Lustre's cache"),
    moot("mem_sort", "it needs a kernel module for Intel's discontinued Xeon Phi"), unbuilt("mpir_use_nodeaddr"),
    moot("send_gids", REMOVED), unbuilt("slurmstepd_memlock"), unbuilt("slurmstepd_memlock_all"), acts("test_exec"),
    unbuilt("ulimit_pam_adopt"), acts("use_interactive_step"),
];
pub const BROADCAST: Choices = &[acts("Compression"), acts("DestDir"), acts("send_libs")];
pub const X11_OPTIONS: Choices =
    &[unbuilt("home_xauthority"), moot("local_xauthority", ALWAYS_SO), moot("use_raw_hostname", REMOVED)];
#[rustfmt::skip]
pub const PROLOG_FLAGS: Choices = &[
    acts("Alloc"), acts("Contain"), acts("RunInJob"), acts("DeferBatch"), acts("NoHold"),
    acts("ForceRequeueOnFail"), acts("Serial"), acts("X11"),
];
#[rustfmt::skip]
pub const HEALTH_CHECK_STATES: Choices = &[
    acts("ANY"), acts("ALLOC"), acts("CYCLE"), acts("IDLE"), acts("MIXED"), acts("NONDRAINED_IDLE"),
];
#[rustfmt::skip]
pub const RESOURCE_LIMITS: Choices = &[
    acts("ALL"), acts("NONE"), acts("AS"), acts("CORE"), acts("CPU"), acts("DATA"), acts("FSIZE"), acts("MEMLOCK"),
    acts("NOFILE"), acts("NPROC"), acts("RSS"), acts("STACK"),
];

// Nodes and partitions

#[rustfmt::skip]
pub const NODE_STATE: Choices = &[
    acts("UNKNOWN|idle|up"), acts("DOWN"), acts("DRAIN|drained|draining"), acts("FAIL|failing"), acts("FUTURE"),
    acts("CLOUD"),
];
pub const NODE_FEATURES: Choices = &[acts("none"), acts("node_features/helpers"), unbuilt("node_features/knl_generic")];
pub const DOWN_NODE_STATE: Choices =
    &[acts("DOWN"), acts("DRAIN|drained|draining"), acts("FAIL|failing"), acts("FUTURE")];
#[rustfmt::skip]
pub const CPU_BIND: Choices = &[
    acts("off"), unbuilt("none|no"), unbuilt("sockets|socket"), unbuilt("ldoms|ldom"), unbuilt("cores|core"),
    unbuilt("threads|thread"), moot("boards|board", REMOVED),
];
pub const PARTITION_STATE: Choices = &[acts("UP"), acts("DOWN"), acts("DRAIN"), acts("INACTIVE")];
pub const OVER_SUBSCRIBE: Choices = &[acts("NO"), acts("EXCLUSIVE"), acts("YES"), acts("FORCE")];
pub const PARTITION_SELECT: Choices =
    &[acts("CR_CORE"), acts("CR_CORE_MEMORY"), acts("CR_SOCKET"), acts("CR_SOCKET_MEMORY")];
