//! Why a node is as it is.

use sluice_model::message::{NodeExplanation, NodeView};
use sluice_model::prose::{listed, span};
use sluice_model::{Cause, DownCause, Drain, PartitionState, PowerState, Refusal, Run, Uid};
use sluice_scheduler::NodeIndex;

use crate::{Caller, Cluster};

impl Cluster {
    pub fn explain_node(&self, caller: &Caller, name: &str) -> Result<NodeExplanation, Refusal> {
        if !self.sees_nodes(caller) {
            return Err(Cause::AccessDenied.into());
        }
        let node = self.nodes.inventory.find(name).ok_or(Cause::InvalidNodeName)?;
        let view = self.node_view(node);
        let mut sentences = self.words_for_outage(node, &view);
        let is_out = !sentences.is_empty();
        sentences.extend(self.words_for_tenants(caller, node, &view));
        if !is_out && view.allocated_cpus < view.spec.effective_cpus() {
            sentences.extend(self.words_for_room(caller, node, &view));
        }
        let reservations =
            self.reservations_before(caller, self.now + Run::UNLIMITED).filter(|it| it.nodes.contains(node));
        let words = |it| (self.words_for_times(it), it);
        sentences.extend(
            reservations.take(3).map(words).map(|(times, it)| format!("Reservation {} {times}.", it.reservation.name)),
        );
        Ok(NodeExplanation { view, sentences })
    }

    fn words_for_outage(&self, node: NodeIndex, view: &NodeView) -> Vec<String> {
        let status = &view.status;
        let silence = span(self.now.since(self.nodes.heartbeats[node].at));
        let causes = [
            status.future.then_some("It is a placeholder for a machine that has not joined (State=FUTURE)."),
            status
                .invalid
                .then_some("It registered with less than slurm.conf promises, and takes no jobs until that is mended."),
            status.down.map(|cause| match cause {
                DownCause::Operator => "An operator has set it down.",
                DownCause::NotResponding => "It was set down because its slurmd was silent for SlurmdTimeout.",
                DownCause::Rebooted => "It was set down because it rebooted unasked.",
                DownCause::BootFailed => "It was set down because it did not come up within ResumeTimeout.",
            }),
            status.drain.map(|drain| match drain {
                Drain::UntilKilled => "It takes no jobs while it has a process that cannot be killed.",
                Drain::Fail => "It is expected to fail, so it takes no new jobs.",
                Drain::Drain if view.jobs > 0 => "It is draining: its jobs go on, and it takes no new ones.",
                Drain::Drain => "It is drained: it takes no jobs.",
            }),
            status.reboot.map(|reboot| {
                if reboot.issued.is_some() { "It is rebooting." } else { "It will reboot once it is idle." }
            }),
            match status.power.state {
                PowerState::On => status.power.is_asked_down().then_some("It will be powered down once it is idle."),
                PowerState::GoingDown => Some("It is being powered down."),
                PowerState::Off => Some("It is powered down, and is started when a job is given to it."),
                PowerState::GoingUp => Some("It is being powered up, and its slurmd has not registered yet."),
            },
        ];
        let mut sentences: Vec<String> = causes.into_iter().flatten().map(String::from).collect();
        if !view.responding && !status.future && status.is_up() {
            sentences.push(format!("Its slurmd has had no connection to the controller for {silence}."));
        }
        if let Some(reason) = &status.reason {
            let by = if reason.by == Uid::ROOT { String::new() } else { format!(" by uid {}", reason.by) };
            sentences.push(format!("The reason, given {} ago{by}: {}", span(self.now.since(reason.at)), reason.text));
        }
        if let Some(time) = status.resume_at {
            sentences.push(format!("It returns to service by itself in {}.", span(time.since(self.now))));
        } else if (status.down.is_some() || status.drain.is_some_and(|it| it != Drain::UntilKilled)) && !status.invalid
        {
            sentences.push(format!("`scontrol update NodeName={} State=RESUME` returns it to service.", status.name));
        }
        sentences
    }

    fn words_for_tenants(&self, caller: &Caller, node: NodeIndex, view: &NodeView) -> Vec<String> {
        let jobs = self.nodes.jobs_on(node);
        if jobs.is_empty() {
            let since = view.last_busy.filter(|_| self.nodes.ready.contains(node) && view.status.is_up());
            let owes_epilog = view.completing_jobs > 0;
            let idle = since.map(|since| format!("It has been idle for {}.", span(self.now.since(since))));
            return idle
                .or(owes_epilog.then(|| "It runs the Epilog of a job that has left it.".into()))
                .into_iter()
                .collect();
        }
        let (used, all) = (self.ledger.usage(node).allocated(), self.nodes.inventory.capacity_of(node));
        let mut parts = vec![format!("{} of {} CPUs", used.cpus, all.cpus)];
        parts.extend(
            (view.allocated_memory.0 > 0)
                .then(|| format!("{} of {} of memory", view.allocated_memory, view.spec.memory)),
        );
        parts.extend((all.gpus > 0).then(|| format!("{} of {} GPUs", used.gpus, all.gpus)));
        let shown = jobs.iter().filter(|id| self.jobs.get(**id).is_some_and(|job| self.shows(caller, job)));
        let shown = Some(listed(shown.map(|id| self.mention(caller, *id)))).filter(|jobs| !jobs.is_empty());
        [format!("Jobs hold {}.", listed(parts))]
            .into_iter()
            .chain(shown.map(|jobs| format!("It runs {jobs}.")))
            .collect()
    }

    /// Why no job takes what is free.
    fn words_for_room(&self, caller: &Caller, node: NodeIndex, view: &NodeView) -> Option<String> {
        let bookings = self.queue.estimates().filter(|(_, estimate)| estimate.nodes.binary_search(&node).is_ok());
        let pools = || self.pools.iter().filter(|pool| pool.nodes.contains(node));
        let starts_jobs = |state| matches!(state, PartitionState::Up | PartitionState::Drain);
        Some(if view.is_blocked && view.jobs == 0 {
            "A job has its switch or block to itself (--exclusive=topo).".into()
        } else if view.owner.is_some() {
            "One user has it to themselves (--exclusive=user).".into()
        } else if !pools().any(|pool| starts_jobs(pool.partition.state)) {
            "It is in no partition that starts jobs.".into()
        } else if let Some((job, estimate)) = bookings.min_by_key(|(_, estimate)| estimate.start) {
            let (job, time) = (self.mention(caller, job), span(estimate.start.since(self.now)));
            format!("It is booked for {job} in {time}. Only a job that ends before then can use what is free.")
        } else if pools().all(|pool| self.jobs.tally_in(&pool.partition.name).pending == 0) {
            "No job waits in its partitions.".into()
        } else {
            "The jobs that wait in its partitions cannot use what is free; `sluice why JOB` says why.".into()
        })
    }
}
