//! Asking the history for jobs, as `sacct` and `seff` do.

use sluice_model::accounting::JobSearch;
use sluice_protocol::{AccountingClient, AccountingError};
pub use sluice_rest::slurmdb::history::FoundJob;

use crate::console::Failure;

pub fn failure(error: AccountingError) -> Failure {
    match &error {
        AccountingError::Disabled => Failure::plain(error),
        AccountingError::Refused(refusal) => Failure::error(
            refusal.detail.iter().map(|detail| format!("{detail}\n")).collect::<String>() + &error.to_string(),
        ),
        AccountingError::Connection(_) => Failure::error(error),
    }
}

pub fn find_jobs(
    client: &mut AccountingClient,
    search: &JobSearch,
) -> Result<impl Iterator<Item = Result<FoundJob, Failure>> + use<>, Failure> {
    let jobs = sluice_rest::slurmdb::history::find_jobs(client, search).map_err(failure)?;
    Ok(jobs.map(|found| found.map_err(failure)))
}
