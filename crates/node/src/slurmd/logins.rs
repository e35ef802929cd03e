//! Which job a login joins.

use sluice_model::message::launch::{Adoption, Login};
use sluice_model::{StepId, StepNumber};
use tokio::task::spawn_blocking;

use super::enclosures::Applicant;
use super::node::Node;
use crate::containment::step_name;

pub async fn adopt(node: &Node, login: &Login) -> Adoption {
    let own: Vec<_> = {
        let state = node.state.borrow();
        let begun =
            state.open.iter().filter(|(_, open)| open.owner == Some(login.user.uid) && open.held_back.is_none());
        begun.map(|(run, _)| *run).collect()
    };
    let Some(&run) = own.iter().max_by_key(|run| run.serial) else { return Adoption::NoJob };
    if own.len() > 1 && !login.takes_newest {
        return Adoption::SeveralJobs;
    }
    let (step, pid) = (StepId { run, number: StepNumber::Extern }, login.pid);
    let joined = async {
        let job = node.share_to_fence(step).ok_or_else(|| std::io::Error::other("this node has no cgroups"))?;
        let fence = node.admit(Applicant { run, user: &login.user, job: &job, step: None }).await?;
        spawn_blocking(move || fence.adopt(&step_name(step), pid)).await?
    };
    joined.await.map_or_else(
        |error| Adoption::Failed(error.to_string().into()),
        |namespace| Adoption::Adopted(run.job, namespace),
    )
}
