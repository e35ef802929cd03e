//! Whether a record is among those that a search asks for. The database only narrows down the candidates.

use std::collections::HashSet;

use sluice_model::accounting::{JobRecord, JobSearch, NamedJobs, SchedulingFlags};
use sluice_model::grammar::{Constraint, HostList};
use sluice_model::{Exit, JobState, Name, Text, TresKind};

pub(super) struct Filter<'a> {
    search: &'a JobSearch,
    pub named: NamedJobs,
    nodes: Option<HashSet<String>>,
}

fn any_of<T>(wanted: &[T], holds: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(holds)
}

fn is_among(wanted: &[Name], name: Option<&str>) -> bool {
    any_of(wanted, |it| name.is_some_and(|name| it.eq_ignore_ascii_case(name)))
}

fn is_within<T: PartialOrd>(range: Option<(T, T)>, value: Option<T>) -> bool {
    range.is_none_or(|(least, most)| value.is_some_and(|value| (least..=most).contains(&value)))
}

fn parsed<T: std::str::FromStr>(text: &Text) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Whether a job can be in it for a time, and not only end in it.
pub(super) fn lasts(state: JobState) -> bool {
    matches!(state, JobState::Pending | JobState::Running | JobState::Suspended)
}

impl<'a> Filter<'a> {
    pub fn new(search: &'a JobSearch) -> Self {
        Self { search, named: NamedJobs::new(search), nodes: search.nodes.as_ref().map(|it| it.iter().collect()) }
    }

    pub fn admits(&self, job: &JobRecord) -> bool {
        let (search, run) = (self.search, job.run.as_ref());
        let allocated = |kind| run.map(|run| run.allocated.get(&kind).unwrap_or(0));
        let flags = run.map_or(SchedulingFlags::START_RECEIVED, |run| run.flags);
        let reservation = run.and_then(|run| run.reservation.as_ref());
        let reason = job.reason.as_deref().unwrap_or(b"None");
        self.is_in_window(job)
            && (search.jobs.is_empty() || self.named.naming(job).next().is_some())
            && any_of(&search.users, |uid| *uid == job.uid)
            && any_of(&search.groups, |gid| *gid == job.gid)
            && any_of(&search.associations, |id| *id == job.association.unwrap_or_default())
            && is_among(&search.accounts, job.account.as_deref())
            && is_among(&search.qos, job.qos.as_ref().map(|(_, name)| name.as_str()))
            && is_among(&search.wckeys, job.wckey.as_ref().map(|(_, name)| name.trim_start_matches('*')))
            && any_of(&search.names, |name| name.eq_ignore_ascii_case(&job.name))
            && any_of(&search.partitions, |name| job.partitions.contains(name))
            && any_of(&search.reasons, |it| it.as_bytes().eq_ignore_ascii_case(reason))
            && (search.flags.is_empty() || search.flags.intersects(flags))
            && (!search.only_unscheduled || run.is_none())
            && search.exit.is_none_or(|exit| job.end.is_some_and(|end| end.exit.unwrap_or(Exit::SUCCESS) == exit))
            && is_among(&search.reservations, reservation.map(|(_, name)| name.as_str()))
            && any_of(&search.reservation_ids, |wanted| reservation.is_some_and(|(id, _)| id == wanted))
            && is_within(search.node_count, allocated(TresKind::Node))
            && is_within(search.cpu_count, allocated(TresKind::Cpu))
            && is_within(search.time_limit, job.time_limit)
            && self.has_features(job)
            && self.nodes.as_ref().is_none_or(|wanted| {
                let nodes = run.and_then(|run| parsed::<HostList>(&run.nodes));
                nodes.is_some_and(|nodes| nodes.iter().any(|node| wanted.contains(&node)))
            })
    }

    fn has_features(&self, job: &JobRecord) -> bool {
        let wanted = &self.search.constraints;
        let has_all = |asked: Constraint| wanted.iter().all(|it| asked.features().any(|feature| feature == it));
        wanted.is_empty() || job.constraint.as_ref().and_then(parsed).is_some_and(has_all)
    }

    fn is_in_window(&self, job: &JobRecord) -> bool {
        let JobSearch { period, states, jobs, only_unfinished, by_submission, .. } = self.search;
        let (window, end) = (period.window, job.end.map(|end| end.at));
        let was_in = |state: &JobState| match (*state, &job.run) {
            // A job that has started within the window's first second waits no longer.
            (JobState::Pending, run) => job.eligible.is_some_and(|eligible| {
                let left = run.as_ref().map(|run| run.started).or(end);
                window.meets(eligible, left) && left.is_none_or(|left| left.seconds() > window.from.seconds())
            }),
            (JobState::Running, Some(run)) => {
                let is_instant = window.from.seconds() == window.until.seconds();
                window.meets(run.started, end) && !(is_instant && end.is_some_and(|end| end <= window.until))
            }
            (JobState::Suspended, Some(run)) => {
                run.suspensions.iter().any(|(start, resumed)| window.meets(*start, resumed.or(end)))
            }
            (state, _) => job.end.is_some_and(|end| end.state == state && window.meets(end.at, Some(end.at))),
        };
        match (&states[..], &jobs[..]) {
            _ if *only_unfinished => job.end.is_none() && any_of(states, |state| *state == job.state()),
            _ if *by_submission => {
                window.meets(job.submitted, Some(job.submitted)) && any_of(states, |state| *state == job.state())
            }
            ([], []) => job.eligible.is_some_and(|eligible| window.meets(eligible, end)),
            ([], _) => window.meets(job.submitted, end),
            (states, _) => states.iter().any(was_in),
        }
    }

    /// Of records with one id, only the latest shows. A resized job shows whole, and an array's tasks are told apart.
    pub fn replaces(&self, later: &JobRecord, earlier: &JobRecord) -> bool {
        let are_other_tasks = later.array.is_some()
            && later.array == earlier.array
            && later.tasks.intersection(&earlier.tasks).is_empty();
        !self.search.duplicates && later.key > earlier.key && earlier.state() != JobState::Resizing && !are_other_tasks
    }
}
