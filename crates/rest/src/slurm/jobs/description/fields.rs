//! Each field of a job's description, with what it does.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use sluice_model::Support::{Moot, Refused, Unbuilt};
use sluice_model::grammar::{GresList, MailTypes, Megabytes, SamplingIntervals, TimeLimit};
use sluice_model::message::{Adjustment, JobEdit};
use sluice_model::{
    Cause, CoreBinding, Gid, GresEdit, JobRequest, MemoryRule, Name, OpenMode, ProcessLimit, ResourceRequest, SetAside,
    Sharing, Text,
};

use super::super::words::{ExclusiveWord, JobFlag, KillFlag, MailWord, Profile, SharedWord};
use super::super::{names, user};
use super::spelt::{BareMoment, Moment, Size};
use super::{CpuBindWord, Description, MemoryBindWord, Variables};
use crate::Problem;
use crate::Version::{V40, V41, V42};
use crate::people::find_group;
use crate::shape::{Amount, Csv, Table, words};

type Fields = Table<(), Description>;
type Applied = Result<(), Problem>;

words!(OpenWord: APPEND, TRUNCATE);
words!(X11Word: FORWARD_ALL_NODES, BATCH_NODE, FIRST_NODE, LAST_NODE);
words!(CronWord: WILD_MINUTE, WILD_HOUR, WILD_DAY_OF_MONTH, WILD_MONTH, WILD_DAY_OF_WEEK);

pub fn all(t: &mut Fields) {
    labels(t);
    times(t);
    counts(t);
    places(t);
    generic_resources(t);
    launch(t);
    limits(t);
    lacking(t);
}

fn text(value: Text) -> Option<Text> {
    (!value.is_empty()).then_some(value)
}

fn name(value: Name) -> Option<Name> {
    (!value.is_empty()).then_some(value)
}

fn count(number: u32) -> Option<u32> {
    (number > 0).then_some(number)
}

fn time_limit(minutes: Amount<u32>) -> Option<TimeLimit> {
    if minutes == Amount::Infinite { Some(TimeLimit::Unlimited) } else { minutes.number().map(TimeLimit::minutes) }
}

/// A value that Slurm's controller judges, so a bad one gets that refusal. An empty one is none.
fn judged<T: FromStr>(text: &str, cause: Cause) -> Result<Option<T>, Problem> {
    (!text.is_empty()).then(|| text.parse().map_err(|_| cause.into())).transpose()
}

fn parsed<T: FromStr<Err: std::fmt::Display>>(text: &str) -> Result<Option<T>, Problem> {
    (!text.is_empty()).then(|| text.parse().map_err(Problem::unreadable)).transpose()
}

fn unbuilt(what: &str) -> Problem {
    Problem::invalid_query(format_args!("{what} is not built yet"))
}

impl Description {
    fn edit(&mut self, edit: impl Into<Option<JobEdit>>) {
        self.edits.extend(edit.into());
    }

    fn asked(&mut self) -> &mut ResourceRequest {
        self.request.resources.make_mut()
    }

    fn set_limit(&mut self, limit: ProcessLimit, amount: Amount<u64>) {
        if amount != Amount::Unset {
            self.request.launch.inherited.make_mut().limits.push((limit, amount.number()));
        }
    }

    fn set_gres(&mut self, list: &str, edit: fn(GresList) -> GresEdit) -> Applied {
        self.edit(JobEdit::Gres(edit(judged(list, Cause::InvalidTres)?.unwrap_or_default())));
        Ok(())
    }

    fn set_tres_per_task(&mut self, list: String) -> Applied {
        let mut gres = Vec::new();
        for item in names(&list) {
            match item.split_once(['=', ':']) {
                Some(("cpu", cpus)) => {
                    self.edit(judged(cpus, Cause::InvalidTres)?.and_then(count).map(JobEdit::CpusPerTask))
                }
                _ => gres.push(item.clone()),
            }
        }
        self.set_gres(&gres.join(","), GresEdit::PerTask)
    }

    fn set_flags(&mut self, Csv(flags): Csv<JobFlag>) -> Applied {
        for flag in flags {
            match flag {
                JobFlag::KILL_INVALID_DEPENDENCY => self.request.kill_on_invalid_dependency = Some(true),
                JobFlag::NO_KILL_INVALID_DEPENDENCY => self.request.kill_on_invalid_dependency = Some(false),
                JobFlag::GRES_BINDING_ENFORCED => self.asked().gres.core_binding = Some(CoreBinding::Enforced),
                JobFlag::GRES_BINDING_DISABLED => self.asked().gres.core_binding = Some(CoreBinding::Disabled),
                JobFlag::GRES_ONE_TASK_PER_SHARING => self.asked().gres.one_task_per_sharing = Some(true),
                JobFlag::GRES_MULTIPLE_TASKS_PER_SHARING => self.asked().gres.one_task_per_sharing = Some(false),
                JobFlag::SPREAD_JOB => self.asked().spread = true,
                JobFlag::PREFER_MINIMUM_NODE_COUNT => self.asked().use_min_nodes = true,
                JobFlag::STEPMGR_ENABLED => self.request.step_manager = true,
                JobFlag::JOB_ACCRUE_TIME_RESET => self.edit(JobEdit::ResetAccrueTime),
                JobFlag::EXTERNAL_JOB => return Err(unbuilt("an external job")),
                JobFlag::CRON_JOB => return Err(unbuilt("scrontab")),
                // The others are the controller's own notes, which a client may send back as it got them.
                _ => {}
            }
        }
        Ok(())
    }

    fn set_sharing(&mut self, word: Option<SharedWord>) -> Applied {
        let Some(word) = word else { return Ok(()) };
        self.edit(JobEdit::Sharing(match word {
            SharedWord::Nothing => Sharing::Exclusive,
            SharedWord::Oversubscribe => Sharing::Oversubscribe,
            SharedWord::User => Sharing::ExclusiveUser,
            SharedWord::Topo => Sharing::ExclusiveTopo,
            SharedWord::Mcs => Sharing::ExclusiveMcs,
        }));
        Ok(())
    }
}

fn labels(t: &mut Fields) {
    t.takes("name", "The job's name", |it, value| it.edit(text(value).map(JobEdit::Name)));
    t.takes("account", "The account to charge", |it, value| it.edit(JobEdit::Account(name(value))));
    t.takes("qos", "The quality of service", |it, value| it.edit(JobEdit::Qos(name(value))));
    t.takes("mcs_label", "The security label", |it, value| it.edit(JobEdit::McsLabel(name(value))));
    t.takes("container", "The absolute path of an OCI bundle", |it, value| {
        text(value).into_iter().for_each(|bundle| it.request.extras_mut().container = Some(bundle));
    });
    t.takes("container_id", "The container's name", |it, value| {
        text(value).into_iter().for_each(|id| it.request.extras_mut().container_id = Some(id));
    });
    t.takes("burst_buffer", "Directives for a burst buffer", |it, value| {
        let request = text(value).map(|directives| sluice_model::BufferRequest { directives, ..Default::default() });
        request.into_iter().for_each(|request| it.request.extras_mut().burst_buffer = Some(request));
    });
    t.takes("wckey", "The workload key", |it, value| it.edit(JobEdit::Wckey(name(value))));
    t.takes("comment", "The owner's note", |it, value| it.edit(JobEdit::Comment(text(value))));
    t.takes("admin_comment", "An administrator's note", |it, value| it.edit(JobEdit::AdminComment(text(value))));
    t.takes("extra", "More text to keep with the job", |it, value| it.edit(JobEdit::Extra(text(value))));
    t.takes("network", "Kept with the job, and set as SLURM_NETWORK", |it, value| it.request.network = text(value));
    t.takes("mail_user", "Who gets the mail", |it, value| it.edit(JobEdit::MailUser(text(value))));
    t.takes("mail_type", "The events to send mail on", |it, words: Csv<MailWord>| {
        it.edit(JobEdit::MailTypes(words.0.into_iter().fold(MailTypes::NONE, |all, word| all | word.meaning())));
    });
    t.parses("user_id", "The owner, by name or number. Only root may name another", |it, value: String| {
        user(&value).map(|uid| it.user = uid)
    });
    t.parses("group_id", "The group, by name or number. Only root may name another", |it, value: String| {
        if !value.is_empty() {
            it.group = Some(value.parse().ok().map(Gid).or_else(|| find_group(&value)).ok_or(Cause::InvalidGroup)?);
        }
        Ok(())
    });
    t.takes("job_id", "A submission cannot choose it, and a change has it in its path", |it, id: u32| {
        it.has_id = id > 0
    });
    t.parses("array", "The indices, as 1-9:2%3", |it, value: String| {
        judged(&value, Cause::InvalidArray).map(|array| it.request.array = array.map(Box::new))
    });
    t.parses("flags", "Options that have no field", Description::set_flags);
}

fn times(t: &mut Fields) {
    t.takes("time_limit", "In minutes", |it, value| {
        it.edit(time_limit(value).map(Adjustment::Set).map(JobEdit::TimeLimit))
    });
    t.takes("time_minimum", "The shortest limit that will do, in minutes", |it, value: Amount<u32>| {
        it.edit(time_limit(value).filter(|_| value != Amount::Is(0)).map(JobEdit::TimeMin));
    });
    t.takes("begin_time", "The earliest start, in seconds since 1970", |it, Moment(at)| {
        it.edit(at.map(JobEdit::Begin));
    });
    t.takes("deadline", "When it has to be over, in seconds since 1970", |it, BareMoment(at)| {
        it.edit(at.map(JobEdit::Deadline))
    });
    t.takes("end_time", "When a running job's time is up", |it, BareMoment(at)| it.edit(at.map(JobEdit::EndTime)));
    t.parses("dependency", "What it waits for, as afterok:7", |it, value: String| {
        judged(&value, Cause::Dependency).map(|terms| it.edit(JobEdit::Dependencies(terms.unwrap_or_default())))
    });
    t.takes("priority", "A fixed priority; 0 holds the job, and infinite releases it", |it, value: Amount<u32>| {
        match value {
            Amount::Is(priority) => it.edit(JobEdit::Priority(priority)),
            Amount::Infinite => it.hold = Some(false),
            Amount::Unset => {}
        }
    });
    t.takes("hold", "Hold the job, or release it", |it, value| it.hold = Some(value));
    t.parses("nice", "What to take off the priority", |it, nice: i32| {
        let nice = Some(nice).filter(|nice| nice.unsigned_abs() <= JobRequest::MAX_NICE).ok_or(Cause::InvalidNice)?;
        it.edit(JobEdit::Nice(nice));
        Ok(())
    });
    t.takes("site_factor", "What an operator adds to the priority", |it, value| it.edit(JobEdit::SiteFactor(value)));
    t.takes("kill_on_node_fail", "False: it goes on with the nodes that are left", |it, ends: bool| {
        it.edit(JobEdit::OutlivesNodes(!ends))
    });
    t.takes("requeue", "Whether it may be run again", |it, value| it.edit(JobEdit::Requeue(value)));
    t.takes("immediate", "Refuse the job unless it starts at once", |it, value| it.immediate = value);
    t.parses("kill_warning_signal", "A signal to send before the time limit", |it, value: String| {
        parsed(&value).map(|signal| it.warning_signal = signal)
    });
    t.takes("kill_warning_delay", "How many seconds before", |it, value: Amount<u16>| it.warning_lead = value.number());
    t.takes(
        "kill_warning_flags",
        "BATCH_JOB and RESERVATION_JOB are B: and R: of --signal",
        |it, flags: Csv<KillFlag>| {
            it.warning_flags = flags.0;
        },
    );
}

fn counts(t: &mut Fields) {
    t.parses("nodes", "The number of nodes, as 2, 2-4 or 1-15:4", |it, value: String| {
        parsed(&value).map(|nodes| it.nodes = nodes)
    });
    t.takes("minimum_nodes", "The fewest nodes", |it, value| it.fewest_nodes = count(value));
    t.takes("maximum_nodes", "The most nodes", |it, value| it.most_nodes = count(value));
    t.takes("tasks", "The number of tasks", |it, value| it.edit(count(value).map(JobEdit::Tasks)));
    t.takes("cpus_per_task", "CPUs for each task", |it, value| it.edit(count(value).map(JobEdit::CpusPerTask)));
    t.takes("minimum_cpus", "The fewest CPUs in all", |it, value| it.cpus = count(value));
    t.takes("minimum_cpus_per_node", "The fewest CPUs on a node", |it, value| {
        it.edit(count(value).map(JobEdit::MinCpusPerNode))
    });
    t.takes("tasks_per_node", "Tasks on each node", |it, value| it.edit(count(value).map(JobEdit::TasksPerNode)));
    t.takes("tasks_per_socket", "The most tasks on a socket", |it, value| it.asked().tasks_per_socket = count(value));
    t.takes("tasks_per_core", "The most tasks on a core", |it, value| it.asked().tasks_per_core = count(value));
    t.takes("sockets_per_node", "The fewest sockets on a node", |it, value| {
        it.edit(count(value).map(JobEdit::SocketsPerNode))
    });
    t.takes("cores_per_socket", "The fewest cores in a socket", |it, value| {
        it.edit(count(value).map(JobEdit::CoresPerSocket))
    })
    .until(V40);
    t.takes("threads_per_core", "The threads to use of a core", |it, value| {
        it.edit(count(value).map(JobEdit::ThreadsPerCore))
    });
    t.takes("overcommit", "Allow more tasks than CPUs", |it, value| it.asked().overcommit = value);
    t.takes("memory_per_node", "In megabytes; 0 or infinite is all of it", |it, Size(value)| {
        let size = if value == Amount::Infinite { Some(0) } else { value.number() };
        it.edit(size.map(|size| JobEdit::Memory(MemoryRule::PerNode(Megabytes(size)))));
    });
    t.takes("memory_per_cpu", "In megabytes", |it, Size(value)| {
        it.edit(
            value.number().filter(|size| *size > 0).map(|size| JobEdit::Memory(MemoryRule::PerCpu(Megabytes(size)))),
        );
    });
    t.takes("temporary_disk_per_node", "In megabytes", |it, size: u32| {
        it.edit(JobEdit::TmpDisk(Megabytes(size.into())))
    });
    t.takes("core_specification", "Cores of each node to leave to the system", |it, value| {
        it.edit(JobEdit::SetAside(Some(SetAside::Cores(value))));
    });
    t.takes("thread_specification", "Threads of each node to leave to the system", |it, value| {
        it.edit(count(value).map(|threads| JobEdit::SetAside(Some(SetAside::Threads(threads)))));
    });
    t.parses("distribution", "How tasks are dealt out, as block:cyclic", |it, value: String| {
        // A plane's size has a field of its own.
        parsed(if value.eq_ignore_ascii_case("plane") { "plane=1" } else { &value })
            .map(|order| it.asked().distribution = order)
    });
    const PLANE: &str = "Deal so many tasks to each node in turn";
    t.takes("distribution_plane_size", PLANE, |it, size| it.plane_size = NonZeroU32::new(size)).until(V40);
    t.takes("distribution_plane_size", PLANE, |it, size: Amount<u16>| {
        it.plane_size = size.number().and_then(|size| NonZeroU32::new(size.into()));
    })
    .since(V41);
}

fn places(t: &mut Fields) {
    t.takes("partition", "The partitions to run in, with commas between them", |it, list: String| {
        it.edit(Some(names(&list)).filter(|names| !names.is_empty()).map(JobEdit::Partitions));
    });
    t.takes("clusters", "The clusters that may run it, of which this has to be one", |it, list: String| {
        it.clusters = names(&list)
    });
    t.takes("reservation", "The reservations to run in", |it, list: String| {
        it.edit(JobEdit::Reservations(names(&list)))
    });
    t.parses("required_nodes", "Nodes to include", |it, hosts: Vec<String>| {
        judged(&hosts.join(","), Cause::InvalidNodeName).map(|hosts| it.edit(JobEdit::RequiredNodes(hosts)))
    });
    t.parses("excluded_nodes", "Nodes to keep off", |it, hosts: Vec<String>| {
        judged(&hosts.join(","), Cause::InvalidNodeName).map(|hosts| it.edit(JobEdit::ExcludedNodes(hosts)))
    });
    t.parses("constraints", "Features that the nodes have to have", |it, value: String| {
        judged(&value, Cause::InvalidFeature).map(|features| it.edit(JobEdit::Constraint(features)))
    });
    t.parses("prefer", "Features to try first", |it, value: String| {
        judged(&value, Cause::InvalidPreference).map(|features| it.edit(JobEdit::Prefer(features)))
    });
    t.parses("licenses", "The licences, as matlab:2", |it, value: String| {
        judged(&value, Cause::InvalidLicences).map(|licences| it.edit(JobEdit::Licences(licences)))
    });
    t.takes("reboot", "Whether its nodes reboot first", |it, value| it.edit(JobEdit::Reboot(value)));
    t.takes("wait_all_nodes", "Whether it starts only when every node is up", |it, value| {
        it.edit(JobEdit::WaitAllNodes(value))
    });
    t.takes("contiguous", "Only nodes that follow one another", |it, value| it.edit(JobEdit::Contiguous(value)));
    t.takes("required_switches", "The most leaf switches", |it, value: Amount<u32>| {
        it.edit(value.number().map(|leaves| JobEdit::Switches(leaves, None)));
    });
    t.takes("wait_for_switch", "How many seconds to wait for so few", |it, value| {
        it.edit(count(value).map(|seconds| JobEdit::SwitchWait(Duration::from_secs(seconds.into()))));
    });
    t.takes("segment_size", "Nodes in each segment of a block topology", |it, size: Amount<u16>| {
        it.asked().segment = size.number().and_then(|size| NonZeroU32::new(size.into()));
    })
    .since(V41);
    t.parses("oversubscribe", "The same as shared: oversubscribe, or else none", |it, is_shared: bool| {
        it.set_sharing(Some(if is_shared { SharedWord::Oversubscribe } else { SharedWord::Nothing }))
    })
    .until(V41);
    t.parses("exclusive", "The same as shared, in older words", |it, words: Vec<ExclusiveWord>| {
        it.set_sharing(words.last().map(|word| match word {
            ExclusiveWord::Yes => SharedWord::Nothing,
            ExclusiveWord::No => SharedWord::Oversubscribe,
            ExclusiveWord::User => SharedWord::User,
            ExclusiveWord::Mcs => SharedWord::Mcs,
            ExclusiveWord::Topo => SharedWord::Topo,
        }))
    })
    .until(V41);
    t.parses("shared", "Whom to share the nodes with", |it, words: Vec<SharedWord>| {
        it.set_sharing(words.last().copied())
    });
}

fn generic_resources(t: &mut Fields) {
    t.parses("tres_per_job", "In all, as gres/gpu:2", |it, list: String| it.set_gres(&list, GresEdit::PerJob));
    t.parses("tres_per_node", "On each node", |it, list: String| it.set_gres(&list, GresEdit::PerNode));
    t.parses("tres_per_socket", "On each socket", |it, list: String| it.set_gres(&list, GresEdit::PerSocket));
    t.parses("tres_per_task", "For each task, as cpu=2,gres/gpu=1", Description::set_tres_per_task);
    t.takes("ntasks_per_tres", "Tasks for each GPU", |it, value| it.asked().gres.tasks_per_gpu = count(value));
    t.parses("cpus_per_tres", "CPUs for each GPU, as gres/gpu:4", |it, value: String| {
        it.edit(JobEdit::Gres(GresEdit::CpusPerGpu(GresEdit::parse_per_gpu(&value)?)));
        Ok(())
    });
    t.parses("memory_per_tres", "Megabytes for each GPU, as gres/gpu:500", |it, value: String| {
        it.edit(JobEdit::Gres(GresEdit::MemoryPerGpu(GresEdit::parse_per_gpu(&value)?)));
        Ok(())
    });
    t.parses("tres_bind", "How tasks are bound to devices", |it, value: String| {
        judged(&value, Cause::InvalidTres).map(|binding| it.edit(JobEdit::Gres(GresEdit::Binding(binding))))
    });
    t.parses("tres_freq", "The GPUs' clocks, as gpu:high", |it, value: String| {
        it.edit(JobEdit::Gres(GresEdit::parse_clocks(&value)?));
        Ok(())
    });
}

fn launch(t: &mut Fields) {
    t.takes("script", "The script. Its #SBATCH lines are not read", |it, value| it.script = text(value));
    t.takes("argv", "The script's name, and then its arguments", |it, words: Vec<Text>| {
        let mut words = words.into_iter();
        (it.request.launch.command, it.request.launch.arguments) = (words.next(), words.collect());
    });
    t.takes(
        "environment",
        "All of its variables, as NAME=value. A batch job needs one at least",
        |it, given: Variables| {
            it.environment = Some(given.0).filter(|variables| variables.iter().next().is_some());
        },
    );
    t.takes("current_working_directory", "Where it starts. A submission needs it", |it, value| {
        it.edit(text(value).map(JobEdit::WorkDir));
    });
    t.takes("standard_input", "The file of input", |it, value| it.edit(JobEdit::Stdin(text(value))));
    t.takes("standard_output", "The file for output; %j is the job's id", |it, value| {
        it.edit(JobEdit::Stdout(text(value)))
    });
    t.takes("standard_error", "The file for errors", |it, value| it.edit(JobEdit::Stderr(text(value))));
    t.takes("open_mode", "What becomes of an existing output file", |it, words: Vec<OpenWord>| {
        let mode = |word: &OpenWord| if *word == OpenWord::APPEND { OpenMode::Append } else { OpenMode::Truncate };
        it.request.launch.open_mode = words.last().map(mode);
    });
    t.takes("oom_kill_step", "1 kills a whole step when one of its processes is out of memory", |it, value: u16| {
        it.request.launch.oom_kill_step = Some(value > 0);
    })
    .since(V42);
    t.parses("account_gather_frequency", "How often usage is sampled, as task=30", |it, value: String| {
        let intervals: Option<SamplingIntervals> = parsed(&value)?;
        (it.request.launch.sampling_interval, it.sampling) =
            (intervals.and_then(|it| it.task), intervals.map(|_| value));
        Ok(())
    });
    t.takes("cpu_binding", "The list for a map or a mask", |it, list| it.cpu_binding.list = list);
    t.takes("cpu_binding_flags", "How its steps bind tasks to CPUs", |it, words: Csv<CpuBindWord>| {
        if words.0.contains(&CpuBindWord::CPU_BIND_ONE_THREAD_PER_CORE) {
            it.edit(JobEdit::ThreadsPerCore(1));
        }
        it.cpu_binding.words = words.0.into_iter().filter_map(CpuBindWord::option).collect();
    });
    t.takes("memory_binding", "The list for a map or a mask", |it, list| it.memory_binding.list = list);
    t.takes("memory_binding_type", "How its steps bind tasks to memory", |it, words: Csv<MemoryBindWord>| {
        it.memory_binding.words = words.0.into_iter().map(MemoryBindWord::option).collect();
    });
}

fn limits(t: &mut Fields) {
    const BYTES: &str = "A soft limit, in bytes";
    t.takes("rlimits/cpu", "A soft limit, in seconds", |it, value| it.set_limit(ProcessLimit::Cpu, value));
    t.takes("rlimits/fsize", BYTES, |it, value| it.set_limit(ProcessLimit::FileSize, value));
    t.takes("rlimits/data", BYTES, |it, value| it.set_limit(ProcessLimit::Data, value));
    t.takes("rlimits/stack", BYTES, |it, value| it.set_limit(ProcessLimit::Stack, value));
    t.takes("rlimits/core", BYTES, |it, value| it.set_limit(ProcessLimit::Core, value));
    t.takes("rlimits/rss", BYTES, |it, value| it.set_limit(ProcessLimit::ResidentSet, value));
    t.takes("rlimits/nproc", "A soft limit on processes", |it, value| it.set_limit(ProcessLimit::Processes, value));
    t.takes("rlimits/nofile", "A soft limit on open files", |it, value| it.set_limit(ProcessLimit::OpenFiles, value));
    t.takes("rlimits/memlock", BYTES, |it, value| it.set_limit(ProcessLimit::LockedMemory, value));
    t.takes("rlimits/as", BYTES, |it, value| it.set_limit(ProcessLimit::AddressSpace, value));
}

fn lacking(t: &mut Fields) {
    const REFUSED: &str = "Not built: a job that gives it is refused";
    const UNBUILT: &str = "Not built: it earns a warning, and has no effect";
    let refused = "selinux_context x11_magic_cookie \
        x11_target_host crontab/minute crontab/hour crontab/day_of_month crontab/month crontab/day_of_week \
        crontab/specification crontab/command";
    for name in refused.split(' ') {
        t.declares::<String>(name, REFUSED).and_ignores(Refused);
    }
    for name in ["crontab/line/start", "crontab/line/end", "x11_target_port"] {
        t.declares::<u32>(name, REFUSED).and_ignores(Refused);
    }
    t.declares::<Vec<CronWord>>("crontab/flags", REFUSED).and_ignores(Refused);
    t.declares::<Vec<X11Word>>("x11", REFUSED).and_ignores(Refused);

    for name in ["batch_features", "cluster_constraint", "cpu_frequency"] {
        t.declares::<String>(name, UNBUILT).and_ignores(Unbuilt);
    }
    for name in
        ["delay_boot", "reserve_ports", "minimum_boards_per_node", "minimum_sockets_per_board", "tasks_per_board"]
    {
        t.declares::<u32>(name, UNBUILT).and_ignores(Unbuilt);
    }
    t.declares::<u32>("resv_mpi_ports", UNBUILT).and_ignores(Unbuilt).since(V41).until(V41);
    t.declares::<Vec<Profile>>("profile", UNBUILT).and_ignores(Unbuilt);
    t.declares::<Vec<String>>("spank_environment", UNBUILT).and_ignores(Unbuilt);

    t.declares::<u32>("maximum_cpus", "No meaning here").and_ignores(Moot("a job gets the fewest CPUs that will do"));
    t.declares::<u32>("hetjob_group", "No meaning here").and_ignores(Moot("a component's place is that in its list"));
    t.declares::<String>("allocation_node_list", "No meaning here").and_ignores(Moot("it is the server's host"));
    t.declares::<u32>("allocation_node_port", "No meaning here").and_ignores(Moot("the controller calls no client"));
    t.declares::<Vec<String>>("power_flags", "No meaning here").and_ignores(Moot("Slurm has dropped it"));
}
