//! Asks the controller for the jobs or steps that match. It does the filtering, so only those travel.

use std::collections::HashMap;

use nix::unistd::gethostname;
use sluice_model::grammar::HostList;
use sluice_model::message::{JobFilter, JobView, Query, Reply, StepView, Visibility};
use sluice_model::{Cause, Name};
use sluice_protocol::{Client, ClientError};

use crate::console::Failure;

/// Each is boxed, so that it stays where it is as the list grows and is arranged.
pub type Views = Vec<Box<JobView>>;

pub fn jobs(client: &mut Client, filter: &mut JobFilter) -> Result<Views, Failure> {
    match (with_host_names(client, filter, views)?, filter.jobs.as_slice()) {
        // A task that does not exist is an error only if its job does not either.
        (Err(ClientError::Refused(refusal)), [job]) if refusal.cause == Cause::InvalidJobId && job.tasks.is_some() => {
            views(client, &JobFilter { jobs: vec![job.id.into()], ..filter.clone() }).map(|_| Vec::new())
        }
        (jobs, _) => jobs,
    }
    .map_err(load_failure)
}

fn views(client: &mut Client, filter: &JobFilter) -> Result<Views, ClientError> {
    let (mut views, mut elders) = (Views::new(), Vec::new());
    for reply in client.query(Query::AbridgedJobs(filter.clone()))? {
        match reply? {
            Reply::Job(view) => {
                elders.push(views.len());
                views.push(view);
            }
            Reply::Sibling(sibling) if let Some(elder) = elders.get_mut(sibling.family as usize) => {
                let elder = std::mem::replace(elder, views.len());
                views.push(sibling.view(&views[elder]).into());
            }
            _ => return Err(ClientError::unexpected_reply()),
        }
    }
    Ok(views)
}

/// A job that is unknown has no steps.
pub fn steps(client: &mut Client, filter: &mut JobFilter) -> Result<Vec<StepView>, Failure> {
    let pick = |reply| if let Reply::Step(step) = reply { Some(*step) } else { None };
    let ask = |client: &mut Client, filter: &JobFilter| client.collect(Query::Steps(filter.clone()), pick);
    match with_host_names(client, filter, ask)? {
        Err(ClientError::Refused(refusal)) if refusal.cause == Cause::InvalidJobId => Ok(Vec::new()),
        steps => steps.map_err(|error| Failure::plain(format_args!("slurm_get_job_steps error: {error}"))),
    }
}

/// Each partition's `PriorityTier`.
pub fn tiers(client: &mut Client) -> Result<HashMap<Name, u16>, Failure> {
    let pick = |reply| match reply {
        Reply::Partition(view) => Some((view.partition.name.clone(), view.partition.priority_tier)),
        _ => None,
    };
    client.collect(Query::Partitions(Visibility::All), pick).map_err(load_failure)
}

fn load_failure(error: ClientError) -> Failure {
    Failure::plain(format_args!("slurm_load_jobs error: {error}"))
}

/// `--nodelist` also takes host names, which are looked up only once the controller has refused a name.
fn with_host_names<T>(
    client: &mut Client,
    filter: &mut JobFilter,
    ask: impl Fn(&mut Client, &JobFilter) -> Result<T, ClientError>,
) -> Result<Result<T, ClientError>, Failure> {
    match (ask(client, filter), &filter.nodes) {
        (Err(ClientError::Refused(refusal)), Some(given)) if refusal.cause == Cause::InvalidNodeName => {
            filter.nodes = Some(node_names(client, given)?);
            Ok(ask(client, filter))
        }
        (answer, _) => Ok(answer),
    }
}

fn node_names(client: &mut Client, given: &HostList) -> Result<HostList, Failure> {
    let pick = |reply| if let Reply::Node(node) = reply { Some(node.spec) } else { None };
    let nodes: Vec<_> = client.collect(Query::Nodes(None, Visibility::All), pick).map_err(load_failure)?;
    let by_host = nodes.iter().rev().map(|node| (node.host_name.as_str(), &node.name));
    let known: HashMap<_, _> = by_host.chain(nodes.iter().map(|node| (node.name.as_str(), &node.name))).collect();
    let this_host = gethostname().unwrap_or_default().to_string_lossy().into_owned();
    let this_node = this_host.split('.').next().and_then(|short_name| known.get(short_name));
    let find = |name: String| {
        let node = known.get(name.as_str()).or(this_node.filter(|_| name == "localhost"));
        node.ok_or_else(|| Failure::error(format_args!("Invalid node name {name}")))
    };
    given.iter().map(find).collect()
}
