//! What one request may cost. A few bytes can stand for a million tasks or hosts, and an edit is made to each job.

use sluice_model::grammar::{HostList, JobRef, MAX_HOSTS, TaskSet};
use sluice_model::message::{JobEdit, JobFilter};
use sluice_model::{Cause, JobRequest, Refusal, ResourceRequest, Run};

use crate::life::array::MOST_SPLIT_SINGLY;
use crate::read::distinct;
use crate::{Caller, Cluster};

/// Ranges of tasks and steps of jobs, beyond the number of jobs that there are.
const MOST_NAMED: u64 = 1_000_000;
const MOST_EDITS: usize = 256;
/// An update of this size can be made to any number of jobs.
const SMALL_UPDATE: u64 = 1 << 10;
/// An update's size times the number of its jobs: as much as one message can hold.
const LARGEST_UPDATE: u64 = 64 << 20;
/// What each name in a host list counts for.
const HOST_BYTES: usize = 4;
const MOST_HOSTS_OF_A_JOB: usize = 4 * MAX_HOSTS;
/// A step's lists may name so many hosts that are neither the cluster's nor a task's.
const SPARE_HOSTS: usize = 1024;

pub(crate) fn encoded_size(value: &impl minicbor::Encode<()>) -> usize {
    minicbor::to_vec(value).map_or(usize::MAX, |bytes| bytes.len())
}

fn hosts_in(resources: &ResourceRequest) -> usize {
    resources.required_nodes.iter().chain(&resources.excluded_nodes).map(HostList::len).sum()
}

/// The components of one job.
pub(crate) fn check_hosts<'a>(requests: impl Iterator<Item = &'a JobRequest>) -> Result<(), Refusal> {
    if requests.map(|request| hosts_in(&request.resources)).sum::<usize>() > MOST_HOSTS_OF_A_JOB {
        return Err(Cause::InvalidNodeName.because(format!("A job can name {MOST_HOSTS_OF_A_JOB} hosts at most")));
    }
    Ok(())
}

impl Cluster {
    /// Ranges with strides are merged task by task, and a step is looked for in each task or component.
    pub(crate) fn check_references(&self, named: &[JobRef]) -> Result<(), Refusal> {
        let most = self.jobs.count() + MOST_NAMED;
        let ranges = named.iter().filter_map(|it| it.tasks.as_ref()).flat_map(TaskSet::ranges);
        let mut count = ranges.take(most as usize + 1).count() as u64;
        if count <= most && named.iter().any(|it| it.step.is_some()) {
            count += distinct(named).iter().filter(|it| it.step.is_some()).map(|it| self.reach_of(it)).sum::<u64>();
        }
        if count > most {
            return Err(Cause::InvalidArgument.because(format!("A request can name {most} tasks and steps at most")));
        }
        Ok(())
    }

    /// The most records that are looked at to find it.
    fn reach_of(&self, named: &JobRef) -> u64 {
        let Some(array) = self.arrays.get(&named.id) else {
            return self.jobs.get(named.id).and_then(|job| job.component).map_or(1, |it| it.count.into());
        };
        let span = named.tasks.as_ref().and_then(|tasks| Some(u64::from(tasks.last()? - tasks.first()?) + 1));
        span.unwrap_or(u64::MAX).min(array.count.into())
    }

    pub(crate) fn check_update(&self, caller: &Caller, filter: &JobFilter, edits: &[JobEdit]) -> Result<(), Refusal> {
        if edits.len() > MOST_EDITS {
            return Err(Cause::InvalidArgument.because(format!("An update can have {MOST_EDITS} keys at most")));
        }
        let hosts = |edit: &JobEdit| match edit {
            JobEdit::RequiredNodes(Some(hosts)) | JobEdit::ExcludedNodes(Some(hosts)) | JobEdit::NodeList(hosts) => {
                hosts.len()
            }
            _ => 0,
        };
        let size = encoded_size(&edits).saturating_add(edits.iter().map(hosts).sum::<usize>() * HOST_BYTES) as u64;
        if size <= SMALL_UPDATE || caller.is_operator() {
            return Ok(());
        }
        let records: u64 = if filter.jobs.is_empty() {
            self.pick_unfinished(self.selector(caller, filter)?).count() as u64
        } else {
            let named = distinct(&filter.jobs);
            let picks = named.iter().flat_map(|named| self.pick_named(named));
            picks.map(|pick| pick.tasks.map_or(1, |tasks| tasks.len().min(MOST_SPLIT_SINGLY))).sum()
        };
        let most = LARGEST_UPDATE / size;
        if records > most {
            return Err(
                Cause::InvalidArgument.because(format!("So large an update can be made to {most} jobs at once"))
            );
        }
        Ok(())
    }

    pub(crate) fn check_hosts_of_step(&self, resources: &ResourceRequest, run: &Run) -> Result<(), Cause> {
        let tasks = run.allocation.nodes.len().saturating_mul(self.settings().max_tasks_per_node as usize);
        let most = tasks.saturating_add(self.nodes.inventory.specs().len() + SPARE_HOSTS);
        if hosts_in(resources) > most { Err(Cause::InvalidNodeName) } else { Ok(()) }
    }
}
