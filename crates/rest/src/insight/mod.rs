//! What `sluice why`, `watch` and `efficiency` say, for the commands and for Sluice's own routes. The fields of these
//! types are their JSON. Times are seconds since the epoch.

mod efficiency;
mod ended;
mod events;
mod footprint;
mod why;

use sluice_model::accounting::{Attachment, JobSearch, Period, Window};
use sluice_model::grammar::JobRef;
use sluice_protocol::AccountingError;

pub use self::efficiency::{Efficiency, Group, Suggestion, Use, Uses};
pub use self::events::Event;
pub use self::footprint::Footprint;
pub use self::why::{JobWhy, NodeWhy, why_job, why_node};
use crate::Clients;
use crate::slurmdb::history::{FoundJob, find_jobs};

/// The latest record of each job or task that is named.
pub fn history_of(
    clients: &mut Clients,
    cluster: &sluice_model::Name,
    named: &[JobRef],
    attachment: Option<Attachment>,
) -> Result<impl Iterator<Item = Result<FoundJob, AccountingError>> + use<>, AccountingError> {
    let search = JobSearch {
        period: Period { clusters: vec![cluster.clone()], window: Window::default() },
        jobs: named.into(),
        attachment,
        ..JobSearch::default()
    };
    find_jobs(&mut clients.accounting, &search)
}

/// As its submitter knows it.
pub fn reference(job: &sluice_model::accounting::JobRecord) -> JobRef {
    let (tasks, component) = (job.array.map(|_| job.tasks.clone()), job.component.map(|it| it.offset));
    JobRef { tasks, component, ..job.family().into() }
}

/// The exit code and the signal, of which a process has one.
pub fn code_and_signal(exit: Option<sluice_model::Exit>) -> (Option<u8>, Option<i32>) {
    match exit.filter(|exit| *exit != sluice_model::Exit::OUT_OF_MEMORY) {
        Some(sluice_model::Exit::Code(code)) => (Some(code), None),
        Some(sluice_model::Exit::Signal(signal)) => (None, Some(signal.0)),
        None => (None, None),
    }
}
