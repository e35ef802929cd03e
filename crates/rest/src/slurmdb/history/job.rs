//! A recorded job.

use std::time::Duration;

use sluice_model::accounting::{Association, JobRecord, RecordedRun, SchedulingFlags};
use sluice_model::{Exit, JobState, MemoryRule, Name, Text, Timestamp, TresKind, Usage};

use super::Entry;
use super::step::StepView;
use crate::Version::{V41, V42, V43};
use crate::outcome::{ExitView, StateWord};
use crate::people;
use crate::shape::{Amount, Stream, Table, Vocabulary, object, words};
use crate::slurmdb::registry::associations::Brief;
use crate::slurmdb::registry::kinds::Kinds;

pub struct JobView {
    pub entry: Entry,
    pub kinds: Kinds,
}

words!(JobFlag: NONE, CLEAR_SCHEDULING, NOT_SET, STARTED_ON_SUBMIT, STARTED_ON_SCHEDULE, STARTED_ON_BACKFILL, START_RECEIVED);

const FLAGS: [(SchedulingFlags, JobFlag); 4] = [
    (SchedulingFlags::AT_SUBMISSION, JobFlag::STARTED_ON_SUBMIT),
    (SchedulingFlags::IN_ORDER, JobFlag::STARTED_ON_SCHEDULE),
    (SchedulingFlags::BY_BACKFILL, JobFlag::STARTED_ON_BACKFILL),
    (SchedulingFlags::START_RECEIVED, JobFlag::START_RECEIVED),
];

/// For the fields that the schema has as 32 bits.
pub(super) fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

pub(super) fn total_time(usage: &Usage) -> Duration {
    usage.user_time.saturating_add(usage.system_time)
}

/// What jobs and steps show alike.
impl Entry {
    pub(super) fn state_words(&self) -> Vec<StateWord> {
        StateWord::named(self.state().name()).into_iter().collect()
    }

    pub(super) fn exit_view(&self) -> ExitView {
        ExitView(Some(self.end().and_then(|end| end.exit).unwrap_or(Exit::SUCCESS)))
    }

    pub(super) fn canceller(&self) -> Option<Name> {
        let uid = self.end()?.cancelled_by?;
        if uid == self.job().uid { Some(self.job().user.clone()) } else { people::user_name(uid) }
    }

    pub(super) fn limit_in_minutes(&self) -> Option<Amount<u32>> {
        self.time_limit().map(|limit| Amount::or_infinite(limit.duration().map(|it| narrow(it.as_secs() / 60))))
    }
}

impl JobView {
    fn job(&self) -> &JobRecord {
        self.entry.job()
    }

    fn run(&self) -> Option<&RecordedRun> {
        self.job().run.as_ref()
    }

    fn association(&self) -> Brief {
        let job = self.job();
        let association = Association {
            id: job.association.unwrap_or_default(),
            cluster: self.entry.found.cluster.clone(),
            account: job.account.clone().unwrap_or_default(),
            user: Some(job.user.clone()),
            partition: job.association_partition.clone(),
            ..Association::default()
        };
        Brief(association.into())
    }

    fn reservation(&self) -> Option<&(u32, Name)> {
        self.run()?.reservation.as_ref()
    }
}

object!(shows JobView, "job", "A job, from its submission or its last requeue or resizing.", fields);

#[rustfmt::skip]
fn fields(t: &mut Table<JobView>) {
    t.shows_part("account", "The account that pays", |it| &it.job().account);
    t.shows_part("comment/administrator", "An administrator's comment", |it| &it.job().admin_comment);
    t.shows_part("comment/job", "The owner's comment", |it| &it.job().comment);
    t.shows_part("comment/system", "The system's comment", |it| &it.job().system_comment);
    t.shows("allocation_nodes", "How many nodes it was given", |it| narrow(it.entry.allocated(&TresKind::Node)));
    t.shows("array/job_id", "The id of its array, or 0", |it| it.job().array.map(|id| id.0));
    t.shows("array/limits/max/running/tasks", "How many tasks may run at once, or 0", |it| it.job().throttle);
    t.shows("array/task_id", "Its index, if it is one task", |it| {
        Amount::<u32>::from(it.job().tasks.first().filter(|_| it.job().array.is_some() && !it.job().is_range))
    });
    t.shows("array/task", "The indices of the tasks that share this record", |it| it.job().is_range.then(|| it.job().tasks.to_string()));
    t.shows("association", "The association that pays", JobView::association);
    t.shows_blank::<String>("block", "Always empty");
    t.shows_part("cluster", "The cluster", |it| &it.entry.found.cluster);
    t.shows_part("constraints", "The features that it asked for", |it| &it.job().constraint);
    t.shows_part("container", "Its OCI bundle", |it| &it.job().container);
    t.shows("derived_exit_code", "The worst of its steps' endings", |it| ExitView(it.job().derived_exit.or(Some(Exit::SUCCESS))));
    time_fields(t);
    t.shows("exit_code", "How it ended", |it| it.entry.exit_view());
    t.shows_part("extra", "The text of --extra", |it| &it.job().extra);
    t.shows("failed_node", "The node whose failure ended it", |it| it.run().and_then(|run| run.failed_node.clone()));
    t.shows("flags", "How it came to start", |it| {
        FLAGS.iter().filter(|(flag, _)| it.entry.flags().contains(*flag)).map(|(_, word)| *word).collect::<Vec<_>>()
    });
    t.shows_part("group", "The owner's group", |it| &it.job().group);
    t.shows("het/job_id", "The id of its heterogeneous job, or 0", |it| it.job().component.map(|it| it.leader.0));
    t.shows("het/job_offset", "Its place among the components", |it| Amount::<u32>::from(it.job().component.map(|it| it.offset)));
    t.shows("job_id", "Its id", |it| it.job().id.0);
    t.shows_part("name", "Its name", |it| &it.job().name);
    t.shows_part("licenses", "The licences that it asked for", |it| &it.job().licences);
    t.shows_part("mcs/label", "Its security label", |it| &it.job().mcs_label);
    t.shows("nodes", "Its nodes, as a host list", |it| it.entry.nodes().cloned().unwrap_or_else(|| "None assigned".into()));
    t.shows("partition", "Its partition or, while it waits, all that it may use", |it| it.job().partitions.join(","));
    t.shows("hold", "Whether it is held", |it| it.job().priority == 0 && it.job().state() == JobState::Pending);
    t.shows("priority", "Its priority", |it| Amount::Is(it.job().priority));
    t.shows("qos", "Its quality of service", |it| it.job().qos.as_ref().map(|(_, name)| name.clone()));
    t.shows_part("qosreq", "Those that it asked for", |it| &it.job().requested_qos).since(V42);
    t.shows("required/CPUs", "The CPUs that it asked for", |it| narrow(it.entry.requested(&TresKind::Cpu)));
    t.shows("required/memory_per_cpu", "The megabytes that it asked for with each CPU", |it| match it.job().memory {
        Some(MemoryRule::PerCpu(size)) => Amount::Is(size.0),
        _ => Amount::Unset,
    });
    t.shows("required/memory_per_node", "The megabytes that it asked for on each node", |it| match it.job().memory {
        Some(MemoryRule::PerNode(size)) => Amount::Is(size.0),
        _ => Amount::Unset,
    });
    t.shows("kill_request_user", "Who cancelled it", |it| it.entry.canceller());
    t.shows("restart_cnt", "How often it was requeued before this record", |it| it.job().restarts).since(V42);
    t.shows("reservation/id", "The id of the reservation that it ran in, or 0", |it| it.reservation().map(|(id, _)| *id));
    t.shows("reservation/name", "The name of that reservation", |it| it.reservation().map(|(_, name)| name.clone()));
    t.shows("reservation/requested", "The reservations that it asked for", |it| it.job().requested_reservations.join(",")).since(V43);
    t.shows("script", "Its script, if that was asked for and is stored", |it| Text::from(it.entry.found.text.as_slice()));
    t.shows("segment_size", "The nodes in each segment, or 0", |it| it.job().segment_size).since(V43);
    t.shows("stdin_expanded", "The file of its input", |it| it.entry.expanded_stream(|it| &it.stdin)).since(V41);
    t.shows("stdout_expanded", "The file of its output", |it| it.entry.expanded_stream(|it| &it.stdout)).since(V41);
    t.shows("stderr_expanded", "The file of its errors", |it| it.entry.expanded_stream(|it| &it.stderr)).since(V41);
    t.shows_part("stdout", "The pattern for its output", |it| &it.job().streams.stdout).since(V41);
    t.shows_part("stderr", "The pattern for its errors", |it| &it.job().streams.stderr).since(V41);
    t.shows_part("stdin", "The pattern for its input", |it| &it.job().streams.stdin).since(V41);
    t.shows("state/current", "Its state", |it| it.entry.state_words());
    t.shows("state/reason", "Why it last waited", |it| it.job().reason.clone().unwrap_or_else(|| "None".into()));
    t.shows("steps", "Its steps", |it| {
        let kinds = it.kinds.clone();
        Stream::new(it.entry.steps().map(move |entry| Ok(StepView { entry, kinds: kinds.clone() }))).unwrap_or_default()
    });
    t.shows_part("submit_line", "The command that submitted it", |it| &it.job().submit_line);
    t.shows("tres/allocated", "What it was given", |it| it.entry.allocation().map(|tres| it.kinds.counts(tres)));
    t.shows("tres/requested", "What it asked for", |it| it.kinds.counts(&it.job().requested));
    t.shows_blank::<String>("used_gres", "Always empty");
    t.shows_part("user", "Its owner", |it| &it.job().user);
    t.shows("wckey", "Its workload characterization key", |it| WckeyTag(it.job().wckey.clone().unwrap_or_default().1));
    t.shows_part("working_directory", "The folder that it starts in", |it| &it.job().work_dir);
}

#[rustfmt::skip]
fn time_fields(t: &mut Table<JobView>) {
    t.shows("time/elapsed", "The seconds that it has run", |it| narrow(it.entry.seconds_elapsed()));
    t.shows("time/eligible", "When it could first start, or 0", |it| it.job().eligible.map(Timestamp::seconds));
    t.shows("time/end", "When it ended, or 0", |it| it.entry.span().1.map(Timestamp::seconds));
    t.shows("time/planned", "The seconds from being eligible to the start", |it| Amount::<u64>::from(it.entry.seconds_planned())).since(V41);
    t.shows("time/start", "When it started, or 0", |it| it.entry.span().0.map(Timestamp::seconds));
    t.shows("time/submission", "When it was submitted", |it| it.job().submitted.seconds());
    t.shows("time/suspended", "The seconds that it was suspended", |it| narrow(it.entry.seconds_suspended()));
    t.shows("time/system/seconds", "Its steps' CPU time in the kernel", |it| it.entry.cpu_time(|it| it.system_time).as_secs());
    t.shows("time/system/microseconds", "The rest of that", |it| u64::from(it.entry.cpu_time(|it| it.system_time).subsec_micros()));
    t.shows("time/limit", "Its limit in minutes. Unset: the partition's", |it| it.entry.limit_in_minutes().unwrap_or_default());
    t.shows("time/total/seconds", "All of its steps' CPU time", |it| it.entry.cpu_time(total_time).as_secs());
    t.shows("time/total/microseconds", "The rest of that", |it| u64::from(it.entry.cpu_time(total_time).subsec_micros()));
    t.shows("time/user/seconds", "Its steps' CPU time outside the kernel", |it| it.entry.cpu_time(|it| it.user_time).as_secs());
    t.shows("time/user/microseconds", "The rest of that", |it| u64::from(it.entry.cpu_time(|it| it.user_time).subsec_micros()));
}

/// A default one has a `*` in front.
struct WckeyTag(Name);

words!(WckeyFlag: ASSIGNED_DEFAULT);

object!(shows WckeyTag, "wckey_tag_struct", "A job's workload characterization key.", wckey_fields);

fn wckey_fields(t: &mut Table<WckeyTag>) {
    t.shows("wckey", "Its name", |it| it.0.trim_start_matches('*').to_owned());
    t.shows("flags", "Whether the job got it without naming it", |it| {
        Vec::from_iter(it.0.starts_with('*').then_some(WckeyFlag::ASSIGNED_DEFAULT))
    });
}
