//! How much a search may name, unless it is an operator's. Each record is held against each value, and each cluster is
//! searched by itself.

use sluice_model::accounting::admin::Criterion;
use sluice_model::accounting::{HistoryRequest, JobSearch, ReportRequest};
use sluice_model::message::accounting::Request;
use sluice_model::{Cause, Refusal};

const MOST_CLUSTERS: usize = 256;
const MOST_VALUES: usize = 100_000;
/// With many more, all of the history between them would be read while the controller waits to write.
const MOST_JOBS_TO_AMEND: usize = 1000;

fn limit(count: usize, most: usize, what: &str) -> Result<(), Refusal> {
    if count > most {
        return Err(Cause::InvalidArgument.because(format!("A request can name {most} {what} at most")));
    }
    Ok(())
}

fn check_search(search: &JobSearch) -> Result<(), Refusal> {
    let JobSearch { states, jobs, users, groups, associations, names, reservation_ids, nodes, .. } = search;
    let JobSearch { accounts, qos, wckeys, partitions, constraints, reasons, reservations, .. } = search;
    let of_names = [accounts, qos, wckeys, partitions, constraints, reasons, reservations].map(Vec::len);
    let others = [states.len(), jobs.len(), users.len(), groups.len(), associations.len(), reservation_ids.len()];
    let values = of_names.iter().chain(&others).sum::<usize>() + names.len() + nodes.as_ref().map_or(0, |it| it.len());
    limit(values, MOST_VALUES, "jobs, nodes and other values")?;
    limit(search.period.clusters.len(), MOST_CLUSTERS, "clusters")
}

pub(super) fn check(request: &Request) -> Result<(), Refusal> {
    use {HistoryRequest as H, ReportRequest as R};
    match request {
        Request::History(H::Jobs(search)) | Request::Report(R::JobSizes(search)) => check_search(search),
        Request::History(H::Amend(search, _)) => {
            check_search(search).and(limit(search.jobs.len(), MOST_JOBS_TO_AMEND, "jobs to change"))
        }
        Request::History(H::Events(period) | H::Reservations(period))
        | Request::Report(R::Utilization(period) | R::Charges(period) | R::Reservations(period)) => {
            limit(period.clusters.len(), MOST_CLUSTERS, "clusters")
        }
        Request::List(_, selection) => limit(selection.values(Criterion::Cluster).len(), MOST_CLUSTERS, "clusters"),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use sluice_model::JobId;

    use super::*;

    #[test]
    fn a_search_past_a_limit_is_refused() {
        let find = |search: JobSearch| check(&Request::History(HistoryRequest::Jobs(search.into())));
        let jobs = JobSearch { jobs: vec![JobId(1).into(); 1001], ..JobSearch::default() };
        assert!(find(jobs.clone()).is_ok());
        assert!(check(&Request::History(HistoryRequest::Amend(jobs.into(), Default::default()))).is_err());
        assert!(find(JobSearch { nodes: "n[0-100000]".parse().ok(), ..JobSearch::default() }).is_err());
        let mut everywhere = JobSearch::default();
        everywhere.period.clusters = vec!["one".into(); 257];
        assert!(find(everywhere).is_err());
    }
}
