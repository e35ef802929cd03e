//! What a waiting client needs to know of one job or step.

use sluice_model::message::{Event, Grant, NodeAddress};
use sluice_model::{Cause, Exit, JobId, JobState, Phase, StepId, StepNumber, Uid};

use super::jobs::stand_in;
use crate::{Attended, Caller, Cluster};

impl Cluster {
    /// `Queued`, `Started`, or `Ended` once the outcome is decided. A job that is being requeued counts as queued.
    pub fn progress(&self, caller: &Caller, id: JobId) -> Result<Event, Cause> {
        let job = self.jobs.get(id).filter(|job| self.shows(caller, job)).ok_or(Cause::InvalidJobId)?;
        Ok(match (&job.phase, job.ending().map(|ending| (ending.outcome.state(), ending.exit))) {
            (Phase::Running(_), _) => Event::Started(self.job_view(job.clone()).into()),
            (_, None | Some((JobState::Requeued, _))) => Event::Queued(self.job_view(job.clone()).into()),
            (_, Some((state, exit))) => Event::Ended(state, exit),
        })
    }

    /// Whether `salloc` has to wait before it runs its command.
    pub fn awaits_prologs(&self, id: JobId) -> bool {
        let Some((job, run)) = self.jobs.get(id).and_then(|job| Some((job, job.run()?))) else { return false };
        run.prologs.as_ref().is_some_and(|prologs| prologs.await_controller())
            || (run.awaits_boot() && job.request().wait_all_nodes != Some(false))
            || (run.is_in_prolog() && !self.settings().scripts.flags.no_hold)
    }

    pub fn has_booting_nodes(&self, id: JobId) -> bool {
        self.jobs.get(id).and_then(|job| job.run()).is_some_and(|run| run.has_booting_nodes())
    }

    /// `Ended`, once the job or its whole array is over and its nodes are clear.
    pub fn ending(&self, caller: &Caller, id: JobId) -> Result<Option<Event>, Cause> {
        let named = id.into();
        let job =
            self.pick_named(&named).next().filter(|pick| self.shows(caller, &pick.job)).ok_or(Cause::InvalidJobId)?.job;
        let Some(array) = self.arrays.get(&id) else {
            return Ok(job
                .ending()
                .filter(|_| job.has_ended())
                .map(|ending| Event::Ended(ending.outcome.state(), ending.exit)));
        };
        let state = if array.failed.is_empty() { JobState::Completed } else { JobState::Failed };
        let exit =
            array.exits.map(|(_, highest)| highest).filter(|exit| *exit != Exit::SUCCESS || array.failed.is_empty());
        Ok(self.jobs.tally(id).is_over().then_some(Event::Ended(state, exit)))
    }

    /// Whether the allocation or step is still there. Only its owner or an operator may attend it.
    pub fn may_attend(&self, caller: &Caller, attended: Attended) -> Result<bool, Cause> {
        let job = self.jobs.get(attended.job).ok_or(Cause::InvalidJobId)?;
        if !caller.may_control(job) {
            return Err(Cause::AccessDenied);
        }
        Ok(match attended.step {
            Some(number) => job.run().is_some_and(|run| self.steps.contains_key(&StepId { run: run.id, number })),
            None => !job.has_ended(),
        })
    }

    /// The job's steps that run, each with the nodes that it has not ended on.
    pub fn steps_to_measure(&self, caller: &Caller, id: JobId) -> Result<Vec<(StepId, Vec<NodeAddress>)>, Cause> {
        let job = self.jobs.get(id).filter(|job| self.shows(caller, job)).ok_or(Cause::InvalidJobId)?;
        if !caller.may_control(job) {
            return Err(Cause::AccessDenied);
        }
        let Phase::Running(run) = &job.phase else { return Ok(Vec::new()) };
        let script = job.has_script().then(|| stand_in(run, StepNumber::Batch).into());
        let steps = script.into_iter().chain(self.steps_of(run.id).cloned());
        Ok(steps
            .map(|step| (step.id, step.unfinished().filter_map(|it| self.address_of(&it.node)).collect()))
            .collect())
    }

    fn address_of(&self, node: &str) -> Option<NodeAddress> {
        let spec = self.located_spec(self.nodes.inventory.find(node)?);
        Some(NodeAddress { node: spec.name.clone(), address: spec.address.clone(), port: spec.port })
    }

    /// What a step's owner needs to start it or attach to it, or, for the extern step, to send files to the job.
    /// The grant has the groups that the owner was in at submission.
    pub fn grant(&self, caller: &Caller, id: JobId, number: StepNumber) -> Result<(Grant, Vec<NodeAddress>), Cause> {
        let job = self.jobs.get(id).filter(|job| self.shows(caller, job)).ok_or(Cause::InvalidJobId)?;
        if caller.uid() != job.owner().uid && caller.uid() != Uid::ROOT {
            return Err(Cause::AccessDenied);
        }
        let run = match &job.phase {
            Phase::Pending => return Err(Cause::JobPending),
            Phase::Running(run) => run,
            Phase::Completing(..) | Phase::Ended(..) => return Err(Cause::AlreadyDone),
        };
        let step = StepId { run: run.id, number };
        let layout = match number {
            StepNumber::Extern => stand_in(run, number).layout,
            _ => self.steps.get(&step).ok_or(Cause::InvalidJobId)?.layout.clone(),
        };
        let addresses = layout.nodes.iter().filter_map(|share| self.address_of(&share.node)).collect();
        Ok((Grant { step, user: job.spec.owner.clone(), layout }, addresses))
    }
}
