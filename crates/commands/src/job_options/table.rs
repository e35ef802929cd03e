//! Every option and input variable of `sbatch`, `salloc` and `srun`, with the commands that take it.

use std::num::NonZeroU32;
use std::time::Duration;

use sluice_model::Support::{self, Moot, Refused, Unbuilt};
use sluice_model::grammar::Export;
use sluice_model::message::x11::X11Nodes;
use sluice_model::{OpenMode, SetAside, Sharing};
use sluice_mpi::Protocol;

use super::Command::{self, Salloc, Sbatch, Srun};
use super::components::parse_groups;
use super::values::{
    count, descriptor, given, identity, invalid, job_reference, keyword, kill_signal, limits, moment, name, names,
    nice, node_count, number, parsed, priority, sampling_interval, seconds, text, tree_width, unless_among,
};
use super::{Bell, Destination, JobOptions};
use crate::console::{find_group, find_user};
use crate::getopt::Argument::{self, None as Bare, Optional, Required};
use crate::getopt::{Applied, Opt, Value, answer};
use crate::tasks::{Interrupt, Terminal};

type Words = &'static str;
type Commands = &'static [Command];

const ALL: Commands = &[Sbatch, Salloc, Srun];
const SBATCH: Commands = &[Sbatch];
const SALLOC: Commands = &[Salloc];
const SRUN: Commands = &[Srun];
const NOT_SBATCH: Commands = &[Salloc, Srun];
const NOT_SALLOC: Commands = &[Sbatch, Srun];
const NOT_SRUN: Commands = &[Sbatch, Salloc];

struct Row {
    commands: Commands,
    option: Opt<JobOptions>,
    /// Those of `sbatch`, `salloc` and `srun`.
    variables: [Words; 3],
}

impl Row {
    const fn new(commands: Commands, option: Opt<JobOptions>) -> Self {
        Self { commands, option, variables: [""; 3] }
    }

    const fn env(self, sbatch: Words, salloc: Words, srun: Words) -> Self {
        Self { variables: [sbatch, salloc, srun], ..self }
    }

    /// For a row of a single command.
    const fn var(self, variables: Words) -> Self {
        self.env(variables, variables, variables)
    }

    const fn support(self, support: Support) -> Self {
        Self { option: self.option.support(support), ..self }
    }
}

const fn flag(commands: Commands, names: Words, help: Words, apply: fn(&mut JobOptions)) -> Row {
    Row::new(commands, Opt::flag(names, help, apply))
}

type Apply = fn(&mut JobOptions, &Value) -> Applied;
type ApplyOptional = fn(&mut JobOptions, Option<&Value>) -> Applied;

const fn value(commands: Commands, names: Words, what: Words, help: Words, apply: Apply) -> Row {
    Row::new(commands, Opt::value(names, what, help, apply))
}

const fn optional(commands: Commands, names: Words, what: Words, help: Words, apply: ApplyOptional) -> Row {
    Row::new(commands, Opt::optional(names, what, help, apply))
}

const fn inert(support: Support, commands: Commands, names: Words, argument: Argument, help: Words) -> Row {
    Row::new(commands, Opt::inert(names, argument, help, support))
}

/// Makes an assignment the whole body of a row's action.
macro_rules! set {
    ($field:expr, $value:expr) => {{
        $field = $value;
        Ok(())
    }};
}

pub fn rows(command: Command) -> Vec<Opt<JobOptions>> {
    let taken = ROWS.iter().filter(|row| row.commands.contains(&command));
    taken.map(|row| row.option.env(row.variables[command as usize])).collect()
}

#[rustfmt::skip]
static ROWS: &[Row] = &[
    // Tasks, CPUs and memory.
    value(ALL, "-N --nodes", "MIN[-MAX]", "Number of nodes",
        |o, v| set!(o.nodes, o.sourced(node_count(v)?)))
        .env("", "", "SLURM_NNODES SLURM_JOB_NUM_NODES"),
    value(ALL, "-n --ntasks", "N", "Number of tasks",
        |o, v| set!(o.tasks, o.sourced(count(v, "--ntasks")?)))
        .env("", "", "SLURM_NPROCS SLURM_NTASKS"),
    value(ALL, "-c --cpus-per-task", "N", "CPUs for each task",
        |o, v| set!(o.cpus_per_task, o.sourced(count(v, "--cpus-per-task")?)))
        .env("", "", "SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK"),
    value(ALL, "--tres-per-task", "cpu=N,gres/NAME=N", "CPUs and generic resources for each task", JobOptions::set_tres_per_task)
        .env("SBATCH_TRES_PER_TASK", "SALLOC_TRES_PER_TASK", "SLURM_TRES_PER_TASK"),
    value(ALL, "--ntasks-per-node --tasks-per-node", "N", "Tasks on each node",
        |o, v| set!(o.tasks_per_node, o.sourced(count(v, "--ntasks-per-node")?)))
        .env("", "", "SLURM_NTASKS_PER_NODE"),
    value(ALL, "--ntasks-per-socket", "N", "The most tasks on a socket",
        |o, v| set!(o.resources.tasks_per_socket, Some(count(v, "--ntasks-per-socket")?)))
        .env("", "", "SLURM_NTASKS_PER_SOCKET"),
    value(ALL, "--ntasks-per-core", "N", "The most tasks on a core",
        |o, v| set!(o.tasks_per_core, o.sourced(count(v, "--ntasks-per-core")?)))
        .env("", "", "SLURM_NTASKS_PER_CORE"),
    value(ALL, "--mincpus", "N", "The fewest CPUs on each node",
        |o, v| set!(o.resources.min_cpus_per_node, Some(count(v, "--mincpus")?))),
    value(ALL, "--sockets-per-node", "N", "Only nodes with so many sockets",
        |o, v| set!(o.resources.sockets_per_node, Some(count(v, "--sockets-per-node")?))),
    value(ALL, "--cores-per-socket", "N", "Only nodes with so many cores in a socket",
        |o, v| set!(o.resources.cores_per_socket, Some(count(v, "--cores-per-socket")?))),
    value(ALL, "--threads-per-core", "N", "Use so many threads of each core",
        |o, v| set!(o.threads_per_core, o.sourced(count(v, "--threads-per-core")?)))
        .env("SBATCH_THREADS_PER_CORE", "SALLOC_THREADS_PER_CORE", "SLURM_THREADS_PER_CORE"),
    value(ALL, "-B --extra-node-info", "S[:C[:T]]", "The three options above in one", JobOptions::set_node_shape),
    value(ALL, "--hint", "KIND", "How to use cores and threads; see --hint=help", JobOptions::set_hint)
        .env("SBATCH_HINT SLURM_HINT", "SALLOC_HINT SLURM_HINT", "SLURM_HINT"),
    flag(ALL, "-O --overcommit", "Allow more tasks than CPUs", |o| o.resources.overcommit = true)
        .env("SBATCH_OVERCOMMIT", "SALLOC_OVERCOMMIT", "SLURM_OVERCOMMIT"),
    value(ALL, "-m --distribution", "ORDER", "Deal tasks out: block, cyclic, plane=N, arbitrary", JobOptions::set_distribution)
        .env("SBATCH_DISTRIBUTION", "", "SLURM_DISTRIBUTION"),
    value(ALL, "--mem", "SIZE", "Memory on each node; 0 is all of it",
        |o, v| set!(o.memory_per_node, o.sourced(parsed(v, "--mem")?)))
        .env("SBATCH_MEM_PER_NODE", "SALLOC_MEM_PER_NODE", "SLURM_MEM_PER_NODE"),
    value(ALL, "--mem-per-cpu", "SIZE", "Memory for each CPU",
        |o, v| set!(o.memory_per_cpu, o.sourced(parsed(v, "--mem-per-cpu")?)))
        .env("SBATCH_MEM_PER_CPU", "SALLOC_MEM_PER_CPU", "SLURM_MEM_PER_CPU"),
    value(ALL, "--tmp", "SIZE", "Only nodes with so much scratch disk",
        |o, v| set!(o.resources.tmp_disk, Some(parsed(v, "--tmp")?))),
    value(ALL, "-L --licenses", "NAME[:N],...", "Licences that the job holds",
        |o, v| set!(o.unparsed.licences, given(v))),

    // GPUs and other generic resources.
    value(ALL, "--gres", "NAME[:TYPE][:N],...", "Generic resources on each node, or none; see --gres=help", JobOptions::set_gres)
        .env("SBATCH_GRES", "SALLOC_GRES", "SLURM_GRES SLURM_STEP_GRES"),
    value(ALL, "-G --gpus", "[TYPE:]N", "GPUs in all", |o, v| set!(o.gres.gpus, o.sourced_text(v)))
        .env("SBATCH_GPUS", "SALLOC_GPUS", "SLURM_GPUS"),
    value(ALL, "--gpus-per-node", "[TYPE:]N,...", "GPUs on each node", |o, v| set!(o.gres.gpus_per_node, o.sourced_text(v)))
        .env("SBATCH_GPUS_PER_NODE", "SALLOC_GPUS_PER_NODE", "SLURM_GPUS_PER_NODE"),
    value(ALL, "--gpus-per-socket", "[TYPE:]N,...", "GPUs on each socket", |o, v| set!(o.gres.gpus_per_socket, o.sourced_text(v)))
        .env("SBATCH_GPUS_PER_SOCKET", "SALLOC_GPUS_PER_SOCKET", "SLURM_GPUS_PER_SOCKET"),
    value(ALL, "--gpus-per-task", "[TYPE:]N,...", "GPUs for each task", |o, v| set!(o.gres.gpus_per_task, o.sourced_text(v)))
        .env("SBATCH_GPUS_PER_TASK", "SALLOC_GPUS_PER_TASK", "SLURM_GPUS_PER_TASK"),
    value(ALL, "--cpus-per-gpu", "N", "CPUs for each GPU",
        |o, v| set!(o.gres.cpus_per_gpu, o.sourced(count(v, "--cpus-per-gpu")?)))
        .env("SBATCH_CPUS_PER_GPU", "SALLOC_CPUS_PER_GPU", "SLURM_CPUS_PER_GPU"),
    value(ALL, "--mem-per-gpu", "SIZE", "Memory for each GPU",
        |o, v| set!(o.gres.memory_per_gpu, o.sourced(parsed(v, "--mem-per-gpu")?)))
        .env("SBATCH_MEM_PER_GPU", "SALLOC_MEM_PER_GPU", "SLURM_MEM_PER_GPU"),
    value(ALL, "--ntasks-per-gpu --ntasks-per-tres", "N", "Tasks for each GPU",
        |o, v| set!(o.gres.tasks_per_gpu, o.sourced(count(v, "--ntasks-per-gpu")?)))
        .env("", "", "SLURM_NTASKS_PER_TRES SLURM_NTASKS_PER_GPU"),
    value(ALL, "--gres-flags", "FLAGS", "enforce-binding, disable-binding and others", JobOptions::set_gres_flags)
        .env("SBATCH_GRES_FLAGS", "SALLOC_GRES_FLAGS", "SLURM_GRES_FLAGS"),
    value(ALL, "--gpu-bind", "HOW", "Bind tasks to GPUs: closest, map_gpu:, mask_gpu:, none, per_task:, single:", JobOptions::set_gpu_bind)
        .env("SBATCH_GPU_BIND", "SALLOC_GPU_BIND", "SLURM_GPU_BIND"),
    value(ALL, "--tres-bind", "gres/NAME:HOW[+...]", "The same for any device", |o, v| set!(o.gres.tres_bind, o.sourced_text(v)))
        .env("SBATCH_TRES_BIND", "SALLOC_TRES_BIND", "SLURM_TRES_BIND"),
    value(ALL, "--gpu-freq", "[memory=]SPEED,...", "The GPUs' clocks: low, medium, highm1, high or MHz", JobOptions::set_gpu_clocks)
        .env("SBATCH_GPU_FREQ", "SALLOC_GPU_FREQ", "SLURM_GPU_FREQ"),
    value(SRUN, "--accel-bind", "[g][n][v]", "Bind tasks to the nearest GPUs or NICs", JobOptions::set_accel_bind),

    // Which nodes.
    value(ALL, "-p --partition", "LIST", "Run in whichever of these partitions is first free",
        |o, v| set!(o.request.partitions, names(v).into()))
        .env("SBATCH_PARTITION", "SALLOC_PARTITION", "SLURM_PARTITION"),
    value(ALL, "-w --nodelist", "HOSTS", "Nodes to include, or a path to a file of them",
        |o, v| set!((o.unparsed.node_list, o.unparsed.node_file), (given(v), None))),
    value(ALL, "-F --nodefile", "FILE", "A file of the nodes to include",
        |o, v| set!((o.unparsed.node_list, o.unparsed.node_file), (None, given(v)))),
    value(ALL, "-x --exclude", "HOSTS", "Nodes to avoid, or a path to a file of them",
        |o, v| set!(o.unparsed.exclude, given(v))),
    value(ALL, "-C --constraint", "FEATURES", "Features that the nodes must have",
        |o, v| set!(o.unparsed.constraint, given(v)))
        .env("SBATCH_CONSTRAINT", "SALLOC_CONSTRAINT", "SLURM_CONSTRAINT"),
    value(ALL, "--prefer", "FEATURES", "Features to try before --constraint", |o, v| set!(o.unparsed.prefer, given(v))),
    flag(ALL, "--contiguous", "Only nodes that follow one another", |o| o.resources.contiguous = true),
    value(ALL, "--switches", "N[@TIME]", "The most leaf switches, and how long to wait for that", JobOptions::set_switches)
        .env("SBATCH_REQ_SWITCH SBATCH_WAIT4SWITCH", "SALLOC_REQ_SWITCH SALLOC_WAIT4SWITCH", "SLURM_REQ_SWITCH SLURM_WAIT4SWITCH"),
    value(ALL, "--segment", "N", "Nodes in each segment of a block topology",
        |o, v| set!(o.resources.segment, NonZeroU32::new(parsed::<u16>(v, "--segment")?.into())))
        .env("SBATCH_SEGMENT_SIZE", "SALLOC_SEGMENT_SIZE", "SRUN_SEGMENT_SIZE"),
    value(ALL, "-S --core-spec", "N", "Cores of each node to leave to the system",
        |o, v| set!(o.core_spec, o.sourced(SetAside::Cores(number(v, "--core-spec")?))))
        .env("SBATCH_CORE_SPEC", "SALLOC_CORE_SPEC", "SLURM_CORE_SPEC"),
    value(ALL, "--thread-spec", "N", "Threads of each node to leave to the system",
        |o, v| set!(o.thread_spec, o.sourced(SetAside::Threads(count(v, "--thread-spec")?))))
        .env("SBATCH_THREAD_SPEC", "SALLOC_THREAD_SPEC", "SLURM_THREAD_SPEC"),
    flag(ALL, "--spread-job", "Use as many nodes as possible", |o| o.resources.spread = true)
        .env("SBATCH_SPREAD_JOB", "SALLOC_SPREAD_JOB", "SLURM_SPREAD_JOB"),
    flag(ALL, "--use-min-nodes", "Take the low end of a range of nodes", |o| o.resources.use_min_nodes = true)
        .env("SBATCH_USE_MIN_NODES", "SALLOC_USE_MIN_NODES", "SLURM_USE_MIN_NODES"),
    optional(ALL, "--exclusive", "user|mcs|topo", "Share no node with other jobs, users or labels", JobOptions::set_exclusive)
        .env("SBATCH_EXCLUSIVE", "SALLOC_EXCLUSIVE", "SLURM_EXCLUSIVE"),
    flag(ALL, "-s --oversubscribe", "Let other jobs use the same CPUs",
        |o| o.oversubscribe = o.sourced(Sharing::Oversubscribe)),
    value(ALL, "--reservation", "LIST", "Run in the first of these reservations that is free", |o, v| set!(o.request.reservations, names(v).into()))
        .env("SBATCH_RESERVATION", "SALLOC_RESERVATION", "SLURM_RESERVATION"),
    value(ALL, "-M --clusters --cluster", "LIST", "The cluster to use; only this one so far", |o, v| set!(o.clusters, given(v)))
        .env("SBATCH_CLUSTERS SLURM_CLUSTERS", "SALLOC_CLUSTERS SLURM_CLUSTERS", "SLURM_CLUSTERS"),

    // When, and for how long.
    value(ALL, "-t --time", "TIME", "Time limit, from MINUTES to DAYS-HH:MM:SS",
        |o, v| set!(o.request.time_limit, Some(parsed(v, "--time")?)))
        .env("SBATCH_TIMELIMIT", "SALLOC_TIMELIMIT", "SLURM_TIMELIMIT"),
    value(ALL, "--time-min", "TIME", "The shortest limit that will do",
        |o, v| set!(o.request.time_min, Some(parsed(v, "--time-min")?))),
    value(ALL, "-b --begin", "WHEN", "Start no earlier than this",
        |o, v| set!(o.request.begin, Some(moment(v, "--begin")?))),
    value(ALL, "--deadline", "WHEN", "Drop the job if it cannot end by then",
        |o, v| set!(o.request.deadline, Some(moment(v, "--deadline")?))),
    value(ALL, "--signal", "[B:]SIG[@SECONDS]", "Send a signal before the time limit", JobOptions::set_warning)
        .env("SBATCH_SIGNAL", "SALLOC_SIGNAL", "SLURM_SIGNAL"),
    value(ALL, "-d --dependency", "KIND:JOB,...", "Start only after other jobs",
        |o, v| set!(o.unparsed.dependencies, given(v)))
        .env("", "", "SLURM_DEPENDENCY"),
    value(SBATCH, "--kill-on-invalid-dep", "yes|no", "Cancel the job if a dependency can never be met",
        |o, v| set!(o.request.kill_on_invalid_dependency, Some(keyword(v, "--kill-on-invalid-dep", &[("yes", true), ("no", false)])?))),
    flag(ALL, "-H --hold", "Keep the job waiting until it is released", |o| o.request.hold = true),
    optional(ALL, "--nice", "N", "Lower the priority by N, or by 100", |o, v| set!(o.request.nice, Some(nice(v)?))),
    value(ALL, "--priority", "N|TOP", "Set the priority; dropped unless from root or SlurmUser", |o, v| set!(o.request.priority, Some(priority(v)?))),
    flag(SBATCH, "--requeue", "Allow the job to be run again", |o| o.request.requeue = Some(true)).var("SBATCH_REQUEUE"),
    flag(SBATCH, "--no-requeue", "Never run the job again", |o| o.request.requeue = Some(false)).var("SBATCH_NO_REQUEUE"),
    optional(ALL, "-k --no-kill", "off", "When a node fails, go on with those that are left", JobOptions::set_no_kill)
        .env("SBATCH_NO_KILL", "SALLOC_NO_KILL", "SLURM_NO_KILL"),
    optional(NOT_SBATCH, "-I --immediate", "SECONDS", "Give up unless resources are free by then",
        |o, v| set!(o.immediate, Some(v.map_or(Ok(Duration::from_secs(1)), |v| seconds(v, "immediate"))?).filter(|time| !time.is_zero())))
        .env("", "SALLOC_IMMEDIATE", "SLURM_IMMEDIATE"),
    flag(NOT_SALLOC, "--test-only", "Say when the job would start, and submit nothing", |o| o.test_only = true),

    // What the job is called, and who hears of it.
    value(ALL, "-J --job-name", "NAME", "The job's name", |o, v| set!(o.name, o.sourced(v.text())))
        .env("SBATCH_JOB_NAME", "", "SLURM_JOB_NAME"),
    value(ALL, "-A --account", "NAME", "The account to charge",
        |o, v| set!(o.request.account, name(v).map(|name| name.to_ascii_lowercase().into())))
        .env("SBATCH_ACCOUNT", "SALLOC_ACCOUNT", "SLURM_ACCOUNT"),
    value(ALL, "-q --qos", "NAME", "Quality of service", |o, v| set!(o.request.qos, name(v)))
        .env("SBATCH_QOS", "SALLOC_QOS", "SLURM_QOS"),
    value(ALL, "--wckey", "KEY", "Workload key, for accounting", |o, v| set!(o.request.wckey, name(v)))
        .env("SBATCH_WCKEY", "SALLOC_WCKEY", "SLURM_WCKEY"),
    value(ALL, "--comment", "TEXT", "A note to keep with the job", |o, v| set!(o.request.comment, Some(v.text()))),
    value(ALL, "--extra", "TEXT", "More text to keep with the job", |o, v| set!(o.request.extra, text(v))),
    value(ALL, "--network", "TEXT", "Kept with the job, and set as SLURM_NETWORK", |o, v| set!(o.request.network, text(v)))
        .env("SBATCH_NETWORK", "SALLOC_NETWORK", "SLURM_NETWORK"),
    value(ALL, "--mail-type", "EVENTS", "Send mail on BEGIN, END, FAIL, ALL and others", JobOptions::add_mail_types),
    value(ALL, "--mail-user", "ADDRESS", "Where the mail goes", |o, v| set!(o.request.mail_user, text(v))),
    flag(ALL, "-Q --quiet", "Print only errors", |o| o.quiet = true),
    Row::new(ALL, Opt::counter("-v --verbose", "Say more about what is done", |o| &mut o.verbosity))
        .env("SBATCH_DEBUG", "SALLOC_DEBUG", "SLURM_DEBUG"),

    // How its processes start.
    value(ALL, "-D --chdir", "DIRECTORY", "The working directory", |o, v| set!(o.directory, text(v)))
        .env("", "", "SLURM_REMOTE_CWD SLURM_WORKING_DIR"),
    value(NOT_SALLOC, "-i --input", "FILE", "Where standard input comes from", |o, v| set!(o.request.launch.stdin, text(v)))
        .env("SBATCH_INPUT", "", "SLURM_STDINMODE SRUN_INPUT"),
    value(NOT_SALLOC, "-o --output", "FILE", "Where standard output goes; %j is the job's id",
        |o, v| set!(o.request.launch.stdout, text(v)))
        .env("SBATCH_OUTPUT", "", "SLURM_STDOUTMODE SRUN_OUTPUT"),
    value(NOT_SALLOC, "-e --error", "FILE", "Where standard error goes", |o, v| set!(o.request.launch.stderr, text(v)))
        .env("SBATCH_ERROR", "", "SLURM_STDERRMODE SRUN_ERROR"),
    value(NOT_SALLOC, "--open-mode", "append|truncate", "What becomes of an existing output file",
        |o, v| set!(o.request.launch.open_mode, Some(match v.as_bytes().first().map(u8::to_ascii_lowercase) {
            Some(b'a') => OpenMode::Append,
            Some(b't') => OpenMode::Truncate,
            _ => return Err(invalid("--open-mode")),
        })))
        .env("SBATCH_OPEN_MODE", "", "SLURM_OPEN_MODE"),
    value(NOT_SALLOC, "--export", "ALL|NONE|NAME[=VALUE],...", "The variables to pass on",
        |o, v| set!(o.export, text(v).map(|list| Export::parse(&list)).transpose().map_err(|_| invalid("--export"))?))
        .env("SBATCH_EXPORT", "", "SLURM_EXPORT_ENV SRUN_EXPORT_ENV"),
    optional(NOT_SALLOC, "--propagate", "LIMITS", "The resource limits to pass on", |o, v| set!(o.propagate, Some(limits(v)?))),

    // Batch jobs.
    value(SBATCH, "-a --array", "INDICES[%N]", "One job for each index, N at a time", |o, v| set!(o.unparsed.array, given(v)))
        .var("SBATCH_ARRAY_INX"),
    value(SBATCH, "--wrap", "COMMAND", "Submit this shell command in place of a script", |o, v| set!(o.batch.wrap, Some(v.text()))),
    value(SBATCH, "--export-file", "FILE|FD", "Take the variables from here, zero bytes between them",
        |o, v| set!(o.batch.export_file, given(v))),
    optional(ALL, "--oom-kill-step", "0|1", "Kill a whole step when one of its processes is out of memory",
        |o, v| set!(o.request.launch.oom_kill_step, Some(match v.map_or("1", |v| v) {
            "0" => false,
            "1" => true,
            _ => return Err(invalid("--oom-kill-step")),
        })))
        .env("SLURM_OOMKILLSTEP", "SLURM_OOMKILLSTEP", "SLURM_OOMKILLSTEP SLURM_OOM_KILL_STEP"),
    optional(SBATCH, "--get-user-env", "SECONDS", "Start from the user's login environment", JobOptions::set_login_environment)
        .var("SBATCH_GET_USER_ENV"),
    flag(SBATCH, "--ignore-pbs", "Do not read #PBS and #BSUB lines", |o| o.batch.ignore_pbs = true).var("SBATCH_IGNORE_PBS"),
    flag(SBATCH, "--parsable", "Print the job's id alone", |o| o.batch.parsable = true),
    flag(SBATCH, "-W --wait", "Wait for the job, and exit as it did", |o| o.batch.wait = true).var("SBATCH_WAIT"),
    value(SBATCH, "--uid", "USER", "Submit as this user (root only)",
        |o, v| set!(o.batch.user, Some(identity(find_user(v), "--uid")?))),
    value(SBATCH, "--gid", "GROUP", "Submit with this group (root only)",
        |o, v| set!(o.batch.group, Some(identity(find_group(v), "--gid")?))),

    // Allocations with a command on this host.
    flag(SALLOC, "--no-shell", "Keep the nodes, and run nothing", |o| o.allocation.no_shell = true),
    flag(SALLOC, "--bell", "Ring when the nodes are ready", |o| o.allocation.bell = Bell::Always).var("SALLOC_BELL"),
    flag(SALLOC, "--no-bell", "Do not ring, even after a long wait", |o| o.allocation.bell = Bell::Never).var("SALLOC_NO_BELL"),
    optional(SALLOC, "-K --kill-command", "SIGNAL", "Signal the command when the job is revoked",
        |o, v| set!(o.allocation.kill_signal, Some(kill_signal(v)?)))
        .var("SALLOC_KILL_CMD"),

    // Steps.
    flag(ALL, "--stepmgr", "Name the job's first node as the manager of its steps", |o| o.request.step_manager = true),
    value(SRUN, "--jobid", "JOB", "Run as a step of this job",
        |o, v| set!(o.step.job, given(v).map(|id| job_reference(&id)).transpose()?))
        .var("SLURM_JOBID SLURM_JOB_ID"),
    flag(SRUN, "--exact", "Take only the CPUs that the tasks need", |o| o.step.exact = true).var("SLURM_EXACT"),
    flag(SRUN, "--whole", "Take all of the job's CPUs on each node", |o| o.step.whole = true).var("SLURM_WHOLE"),
    flag(SRUN, "--overlap", "Share CPUs and memory with other steps", |o| o.step.overlap = o.sourced(())).var("SLURM_OVERLAP"),
    value(SRUN, "-r --relative", "N", "Start on the job's node N, counted from 0",
        |o, v| set!(o.step.relative, Some(number(v, "--relative")?))),
    flag(SRUN, "-l --label", "Put the task's rank before each line", |o| o.step.label = true).var("SLURM_LABELIO"),
    flag(SRUN, "-u --unbuffered", "Pass output on without waiting for whole lines", |o| o.step.unbuffered = true)
        .var("SLURM_UNBUFFEREDIO"),
    flag(SRUN, "-E --preserve-env", "Leave the node and task counts in the environment as they are",
        |o| o.step.preserve_env = true),
    optional(SRUN, "-K --kill-on-bad-exit", "0|1", "End the step when a task fails",
        |o, v| set!(o.step.kill_on_bad_exit, Some(v.map_or(Ok(1), |v| number(v, "--kill-on-bad-exit"))? != 0)))
        .var("SLURM_KILL_BAD_EXIT"),
    value(SRUN, "-W --wait", "SECONDS", "End the step so long after its first task",
        |o, v| set!(o.step.wait, Some(seconds(v, "--wait")?)))
        .var("SLURM_WAIT"),
    flag(SRUN, "--wait-for-children", "A task lasts until all of its processes have ended", |o| o.step.wait_for_children = true),
    value(SRUN, "--het-group --pack-group", "LIST", "Components of a heterogeneous job to run in",
        |o, v| set!(o.step.groups, Some(parse_groups(v)?))),
    flag(SRUN, "--multi-prog", "PROGRAM is a file that gives each task's command", |o| o.step.multi_prog = true),
    optional(SRUN, "--pty", "FD", "Give the first task a terminal like this one",
        |o, v| set!(o.step.terminal, Some(v.map_or(Ok(Terminal::Standard), |v| descriptor(v).map(Terminal::Descriptor))?))),
    flag(SRUN, "--interactive", "Run as the job's interactive step", |o| o.step.interactive = true),
    flag(SRUN, "--external-launcher", "Start another launcher's daemons, beside any other step",
        |o| o.step.external_launcher = true),
    value(SRUN, "--mpi", "TYPE", "How MPI ranks find each other; see --mpi=list",
        |o, v| if &**v == "list" { Err(answer(&Protocol::listing())) } else { set!(o.step.mpi, given(v)) })
        .var("SLURM_MPI_TYPE"),
    value(SRUN, "--cpu-bind --cpu_bind", "HOW", "Bind tasks to CPUs; see --cpu-bind=help", JobOptions::set_cpu_bind).var("SLURM_CPU_BIND"),
    value(ALL, "--mem-bind", "HOW", "Bind tasks to memory; see --mem-bind=help", JobOptions::set_memory_bind)
        .env("SBATCH_MEM_BIND", "SALLOC_MEM_BIND", "SLURM_MEM_BIND"),
    optional(NOT_SBATCH, "--x11", "all|first|last", "Forward the X display to these nodes",
        |o, v| set!(o.x11, Some(v.map_or(Ok(X11Nodes::default()), |v| parsed(v, "--x11"))?))),
    optional(SRUN, "--bcast", "PATH", "Copy the program to the nodes, and run the copy",
        |o, v| set!(o.step.broadcast, Some(Destination(v.and_then(text)))))
        .var("SLURM_BCAST"),
    optional(SRUN, "--compress", "TYPE", "Compress what is copied", |o, v| o.step.wishes.set_compression(v)).var("SLURM_COMPRESS"),
    optional(SRUN, "--send-libs", "yes|no", "Copy the program's libraries too", |o, v| o.step.wishes.set_send_libraries(v))
        .var("SLURM_SEND_LIBS"),
    value(SRUN, "--bcast-exclude", "PATHS", "Libraries not to copy", |o, v| o.step.wishes.set_excluded(v)).var("SLURM_BCAST_EXCLUDE"),
    value(SRUN, "--prolog", "PROGRAM|none", "Run this here before the step", |o, v| set!(o.step.prolog, Some(v.text()))).var("SLURM_PROLOG"),
    value(SRUN, "--epilog", "PROGRAM|none", "Run this here after the step", |o, v| set!(o.step.epilog, Some(v.text()))).var("SLURM_EPILOG"),
    value(SRUN, "--task-prolog", "PROGRAM", "Run this before each task", |o, v| set!(o.step.task_scripts.prolog, text(v)))
        .var("SLURM_TASK_PROLOG"),
    value(SRUN, "--task-epilog", "PROGRAM", "Run this after each task", |o, v| set!(o.step.task_scripts.epilog, text(v)))
        .var("SLURM_TASK_EPILOG"),
    value(ALL, "--acctg-freq", "[task=]SECONDS", "How often usage is sampled",
        |o, v| set!(o.request.launch.sampling_interval, sampling_interval(v)?))
        .env("SBATCH_ACCTG_FREQ", "SALLOC_ACCTG_FREQ", "SLURM_ACCTG_FREQ"),
    value(SRUN, "--treewidth", "N|off", "Fan-out of a launch", |o, v| set!(o.step.tree_width, tree_width(v)?)),
    value(SRUN, "--msg-timeout", "SECONDS", "How long a daemon may take to answer",
        |o, v| set!(o.step.message_timeout, Some(seconds(v, "--msg-timeout")?).filter(|time| !time.is_zero()))),
    flag(SRUN, "-X --disable-status", "Send Ctrl-C to the tasks at once", |o| o.step.interrupt = Interrupt::Forward)
        .var("SLURM_DISABLE_STATUS"),
    flag(SRUN, "--quit-on-interrupt", "End the step on the first Ctrl-C", |o| o.step.interrupt = Interrupt::Quit),

    // Nodes that have to boot.
    value(NOT_SRUN, "--wait-all-nodes", "0|1", "Start only when every node is up", |o, v| match number(v, "--wait-all-nodes")? {
        given @ (0 | 1) => set!(o.request.wait_all_nodes, Some(given == 1)),
        _ => Err(invalid("--wait-all-nodes")),
    }).env("SBATCH_WAIT_ALL_NODES", "SALLOC_WAIT_ALL_NODES", ""),
    flag(ALL, "--reboot", "Reboot the nodes first; for administrators", |o| o.request.reboot = true),

    // No meaning here.
    inert(Moot("a launch is not limited by a pool of threads"), SRUN, "-T --threads", Required("N"), "Threads for the launch")
        .var("SLURM_THREADS"),

    // What a site has to switch on.
    value(ALL, "--profile", "all|task|none", "Record the tasks' usage over time", JobOptions::set_profile)
        .env("SBATCH_PROFILE", "SALLOC_PROFILE", "SLURM_PROFILE"),
    value(ALL, "--container", "BUNDLE", "Run in an OCI container", JobOptions::set_container)
        .env("SBATCH_CONTAINER", "SALLOC_CONTAINER", "SRUN_CONTAINER"),
    value(ALL, "--container-id", "ID", "The container's name", |o, v| set!(o.request.extras_mut().container_id, text(v)))
        .env("SBATCH_CONTAINER_ID", "SALLOC_CONTAINER_ID", "SRUN_CONTAINER_ID"),
    value(ALL, "--mcs-label", "LABEL", "The job's security category", |o, v| set!(o.resources.mcs_label, name(v))),
    value(ALL, "--bb", "DIRECTIVES", "Burst buffer", |o, v| o.set_buffer(text(v))).env("", "SALLOC_BURST_BUFFER", "SLURM_BURST_BUFFER"),
    value(ALL, "--bbf", "FILE", "Burst buffer, from a file", JobOptions::set_buffer_from_file),

    // Not built, and the job would get something else than it needs.
    inert(Refused, ALL, "--context", Required("LABEL"), "SELinux context"),
    inert(Refused, SRUN, "-Z --no-allocate", Bare, "Run on nodes without a job"),

    // Not built.
    inert(Unbuilt, ALL, "--cpu-freq", Required("SPEED"), "CPU clock or governor").env("", "", "SLURM_CPU_FREQ_REQ"),
    inert(Unbuilt, SBATCH, "--batch", Required("FEATURES"), "Features of the node that runs the script").var("SBATCH_BATCH"),
    inert(Unbuilt, ALL, "--delay-boot", Required("MINUTES"), "Wait so long before rebooting nodes for features")
        .env("SBATCH_DELAY_BOOT", "SALLOC_DELAY_BOOT", "SLURM_DELAY_BOOT"),
    inert(Unbuilt, ALL, "--cluster-constraint", Required("FEATURES"), "Features of a federation's cluster"),
    inert(Unbuilt, ALL, "--resv-ports", Optional("N"), "Ports to set aside for MPI").env("", "", "SLURM_RESV_PORTS"),
    value(SRUN, "--slurmd-debug", "LEVEL", "Copy the nodes' log to standard error; error passes",
        |_, v| unless_among(&["quiet", "fatal", "error", "0", "1", "2"], v, "--slurmd-debug", Unbuilt))
        .support(Unbuilt).var("SLURMD_DEBUG"),
];
