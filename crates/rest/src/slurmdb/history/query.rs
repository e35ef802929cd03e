//! The filters of a search for jobs.

use sluice_config::Settings;
use sluice_model::accounting::{Attachment, Components, JobSearch, SchedulingFlags, Window};
use sluice_model::grammar::{JobRef, Signal, TimeFormat, TimeLimit, local_zone, parse_moment_of_today};
use sluice_model::{AssociationId, Exit, JobId, JobState, Name, Support, Text, Timestamp};

use super::Times;
use crate::Problem;
use crate::Version::V40;
use crate::people;
use crate::shape::{Csv, Table, object};

/// `sacct`'s defaults: all time for jobs that are named, this moment for states, and otherwise today.
pub fn job_window(
    search: &JobSearch,
    start: Option<Timestamp>,
    end: Option<Timestamp>,
    now: Timestamp,
) -> Result<Window, Problem> {
    let is_instant = !search.states.is_empty() && !search.by_submission;
    let from = match start {
        Some(start) => start,
        None if !search.jobs.is_empty() => Timestamp::default(),
        None if is_instant => now,
        None => parse_moment_of_today("midnight", now, local_zone()).map_err(Problem::invalid_query)?,
    };
    let until = end.or(start.filter(|_| is_instant)).unwrap_or(now);
    if from.seconds() > until.seconds() {
        let [from, until] = [from, until].map(|time| TimeFormat::standard().format(time));
        return Err(Problem::invalid_query(format_args!("Start time ({from}) requested is after end time ({until}).")));
    }
    Ok(Window { from, until })
}

/// Seconds since 1970, or a time as `sacct` takes it, whose `MMDD` and `MMDDYY` come first.
pub(crate) fn moment(text: &str) -> Result<Timestamp, Problem> {
    let is_date = matches!(text.len(), 4 | 6);
    match text.strip_prefix("uts").unwrap_or(text).parse::<u32>() {
        Ok(seconds) if !is_date => Ok(Timestamp::from_seconds(seconds.into())),
        _ => parse_moment_of_today(text, Timestamp::now(), local_zone()).map_err(Problem::invalid_query),
    }
}

pub(super) fn lowercase(Csv(names): Csv<Name>) -> Vec<Name> {
    names.iter().map(|name| name.to_lowercase().into()).collect()
}

#[derive(Default)]
pub struct JobQuery {
    search: JobSearch,
    pub times: Times,
    start: Option<Timestamp>,
    end: Option<Timestamp>,
    skips_steps: bool,
    wants_script: bool,
}

impl JobQuery {
    pub fn into_search(self, settings: &Settings) -> Result<JobSearch, Problem> {
        let mut search = self.search;
        search.period.window = job_window(&search, self.start, self.end, Timestamp::now())?;
        let clusters = &mut search.period.clusters;
        if clusters.is_empty() {
            clusters.push(settings.cluster_name.clone());
        } else if clusters.iter().any(|name| name.as_str() == "all") {
            clusters.clear();
        }
        search.attachment = match (self.skips_steps, self.wants_script) {
            (false, false) => Some(Attachment::Steps),
            (false, true) => Some(Attachment::StepsAndScript),
            (true, true) => Some(Attachment::Script),
            (true, false) => None,
        };
        Ok(search)
    }

    fn name_jobs(&mut self, list: &str) -> Result<(), Problem> {
        self.search.jobs = JobRef::parse_list(list).map_err(Problem::invalid_query)?;
        Ok(())
    }
}

#[derive(Default)]
pub struct JobPath(pub JobQuery);

object!(takes JobPath, "", "", path_fields);

fn path_fields(t: &mut Table<(), JobPath>) {
    t.parses("job_id", "A job, task or step, as in 7, 7_3 or 7.batch", |JobPath(query), id: String| {
        query.name_jobs(&id)?;
        let names_one = matches!(&query.search.jobs[..], [one] if one.id != JobId(0));
        if names_one { Ok(()) } else { Err(Problem::invalid_query("expected one job id")) }
    });
}

fn each<T>(Csv(words): Csv<String>, what: &str, find: fn(&str) -> Option<T>) -> Result<Vec<T>, Problem> {
    let unknown = |word: &str| Problem::invalid_query(format_args!("there is no {what} {word}"));
    words.iter().map(|word| find(word).ok_or_else(|| unknown(word))).collect()
}

/// A code or, above 255, a status as `wait` gives it.
fn exit(status: u16) -> Exit {
    match status.to_be_bytes() {
        [0, code] | [code, 0] => Exit::Code(code),
        [_, signal] => Exit::Signal(Signal(signal.into())),
    }
}

object!(takes JobQuery, "", "", fields);

#[rustfmt::skip]
fn fields(t: &mut Table<(), JobQuery>) {
    use SchedulingFlags as Flags;
    t.takes("account", "Only jobs of these accounts", |q, v| q.search.accounts = lowercase(v));
    t.takes("association", "Only jobs of the associations with these ids", |q, Csv::<u32>(ids)| {
        q.search.associations = ids.into_iter().map(AssociationId).collect();
    });
    t.takes("cluster", "The jobs of these clusters, or of all. By default, of this one", |q, v| q.search.period.clusters = lowercase(v));
    t.takes("constraints", "Only jobs that asked for all of these features", |q, Csv(names)| q.search.constraints = names);
    t.takes("scheduler_unset", "Only jobs that have not started", |q, on| q.search.only_unscheduled = on);
    t.takes("scheduled_on_submit", "Only jobs that started as they were submitted", |q, on| q.search.flags.set(Flags::AT_SUBMISSION, on));
    t.takes("scheduled_by_main", "Only jobs that started in their turn", |q, on| q.search.flags.set(Flags::IN_ORDER, on));
    t.takes("scheduled_by_backfill", "Only jobs that backfill started", |q, on| q.search.flags.set(Flags::BY_BACKFILL, on));
    t.takes("job_started", "Only jobs with the flag START_RECEIVED", |q, on| q.search.flags.set(Flags::START_RECEIVED, on));
    t.takes("exit_code", "Only jobs that ended with this code", |q, status| q.search.exit = Some(exit(status)));
    t.takes("show_duplicates", "Also a job's earlier runs, and earlier jobs with its id", |q, on| q.search.duplicates = on);
    t.takes("skip_steps", "Leave out the steps", |q, on| q.skips_steps = on);
    t.takes("disable_truncate_usage_time", "Do not cut the times to the window", |q, on: bool| if on { q.times = Times::Whole });
    t.takes("whole_hetjob", "A component in step stands for all of its job", |q, on: bool| if on { q.search.components = Components::AllOfAny });
    t.takes("disable_whole_hetjob", "A leader in step stands only for itself", |q, on: bool| if on { q.search.components = Components::OnlyNamed });
    t.declares::<bool>("disable_wait_for_result", "Has no effect").and_ignores(Support::Moot("the result is the answer"));
    t.takes("usage_time_as_submit_time", "Go by when jobs were submitted, and by their present state", |q, on| q.search.by_submission = on);
    t.takes("show_batch_script", "Include the scripts. All but operators then get only their own jobs", |q, on| q.wants_script = on);
    t.declares::<bool>("show_job_environment", "Has no effect").and_ignores(Support::Moot("a job has no field for it"));
    t.declares::<String>("format", "Has no effect").and_ignores(Support::Moot("every field is shown"));
    t.parses("groups", "Only jobs of these groups", |q, v| each(v, "group", people::find_group).map(|ids| q.search.groups = ids));
    t.takes("job_name", "Only jobs with these names", |q, Csv::<Text>(names)| q.search.names = names);
    t.takes("partition", "Only jobs in these partitions", |q, Csv(names)| q.search.partitions = names);
    t.takes("qos", "Only jobs with one of these QOS", |q, v| q.search.qos = lowercase(v));
    t.takes("reason", "Only jobs that last waited for one of these reasons", |q, Csv(names)| q.search.reasons = names);
    t.takes("reservation", "Only jobs that ran in these reservations", |q, Csv(names)| q.search.reservations = names);
    t.takes("reservation_id", "The same, by their ids", |q, Csv(ids)| q.search.reservation_ids = ids);
    t.parses("state", "Only jobs that were in one of these states within the window", |q, v| {
        each(v, "state", JobState::named).map(|states| q.search.states = states)
    });
    t.parses("step", "Only these jobs, tasks or steps", |q, list: String| q.name_jobs(&list));
    t.parses("end_time", "The end of the window, as for sacct -E", |q, v: String| moment(&v).map(|time| q.end = Some(time)));
    t.parses("start_time", "The start of the window, as for sacct -S", |q, v: String| moment(&v).map(|time| q.start = Some(time)));
    t.parses("node", "Only jobs that ran on one of these nodes", |q, list: String| {
        list.parse().map(|nodes| q.search.nodes = Some(nodes)).map_err(Problem::invalid_query)
    });
    t.parses("users", "Only these users' jobs", |q, v| each(v, "user", people::find_user).map(|ids| q.search.users = ids));
    t.takes("wckey", "Only jobs with these wckeys", |q, Csv(names)| q.search.wckeys = names);
    oldest_fields(t);
}

#[rustfmt::skip]
fn oldest_fields(t: &mut Table<(), JobQuery>) {
    const ANY_COUNT: (u64, u64) = (0, u64::MAX);
    fn limits(query: &mut JobQuery) -> &mut (TimeLimit, TimeLimit) {
        query.search.time_limit.get_or_insert((TimeLimit::minutes(1), TimeLimit::Unlimited))
    }
    t.takes("cpus_max", "Only jobs that ran on at most so many CPUs", |q, n| q.search.cpu_count.get_or_insert(ANY_COUNT).1 = n).until(V40);
    t.takes("cpus_min", "Only jobs that ran on at least so many CPUs", |q, n| q.search.cpu_count.get_or_insert(ANY_COUNT).0 = n).until(V40);
    t.takes("nodes_max", "Only jobs that ran on at most so many nodes", |q, n| q.search.node_count.get_or_insert(ANY_COUNT).1 = n).until(V40);
    t.takes("nodes_min", "Only jobs that ran on at least so many nodes", |q, n| q.search.node_count.get_or_insert(ANY_COUNT).0 = n).until(V40);
    t.takes("timelimit_max", "Only jobs with a limit of at most so many minutes", |q, n| limits(q).1 = TimeLimit::minutes(n)).until(V40);
    t.takes("timelimit_min", "Only jobs with a limit of at least so many minutes", |q, n: u32| limits(q).0 = TimeLimit::minutes(n.max(1))).until(V40);
    t.parses("submit_time", "Only jobs that were submitted from this time on", |q, v: String| {
        moment(&v).map(|time| (q.start, q.search.by_submission) = (Some(time), true))
    }).until(V40);
}
