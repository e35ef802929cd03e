//! `--tres-bind`: which of its step's devices each task gets. Whatever is asked for, they are among the step's.

use std::path::Path;

use sluice_model::grammar::{GresBindKind, TaskSet, TresBind, mask_digits};
use sluice_model::message::binding::BindRequest;
use sluice_model::{Device, Environment, GresHold, is_gpu_share};

use super::Devices;

pub struct Plan<'a> {
    devices: &'a Devices,
    step: &'a [GresHold],
    /// By local id. Empty if the tasks are not bound.
    tasks: Vec<Task>,
    /// `--gres-flags=allow-task-sharing`.
    is_shared: bool,
}

#[derive(Clone, Default)]
struct Task {
    holds: Vec<GresHold>,
    /// Lines for its standard error.
    remarks: String,
}

/// Deals out the step's devices of one name, task by task.
struct Dealer<'a> {
    /// Each with what the step holds of it.
    held: Vec<(&'a Device, u64)>,
    /// How much of each the tasks so far were given.
    dealt: Vec<u64>,
    are_hidden: bool,
}

impl Devices {
    /// `cpus` has the CPUs of each task, by the controller's numbers. It is only read if a binding is asked for.
    pub fn plan<'a>(
        &'a self,
        request: &BindRequest,
        step: &'a [GresHold],
        cpus: impl Iterator<Item = TaskSet>,
    ) -> Plan<'a> {
        let mut plan = Plan { devices: self, step, tasks: Vec::new(), is_shared: request.shares_devices };
        let Some(bindings) = request.devices.as_ref().filter(|_| !step.is_empty()) else { return plan };
        let bindings: &TresBind = bindings;
        let cores: Vec<TaskSet> = cpus.map(|cpus| cpus.iter().map(|cpu| cpu / self.cpus_per_core).collect()).collect();
        plan.tasks = vec![Task { holds: step.into(), ..Task::default() }; cores.len()];
        let typed = bindings.to_string();
        for (name, binding) in bindings.items() {
            let held: Vec<_> = self.held(step).filter(|(device, _)| device.unit.name == *name).collect();
            let mut dealer = Dealer { dealt: vec![0; held.len()], held, are_hidden: self.are_hidden };
            if dealer.held.is_empty() {
                continue;
            }
            for (local_id, (task, cores)) in plan.tasks.iter_mut().zip(&cores).enumerate() {
                let holds = dealer.deal(&binding.kind, local_id, cores).unwrap_or_else(|| {
                    task.remarks += &format!(
                        "slurmstepd: error: Bind request {typed:.1024} does not specify any devices within the allocation \
                         for task {local_id}. Binding to the first device in the allocation instead.\n"
                    );
                    dealer.whole([0])
                });
                if binding.verbose {
                    task.remarks += &dealer.report(name, &holds);
                }
                task.holds.retain(|hold| hold.name != *name);
                task.holds.extend(holds);
            }
        }
        plan
    }
}

impl Plan<'_> {
    /// What the task may open, if that is less than its step may.
    fn confined(&self, local_id: usize) -> Option<&[GresHold]> {
        let holds = &self.tasks.get(local_id)?.holds;
        (!self.is_shared && holds.len() < self.step.len()).then_some(holds)
    }

    /// The files that the task must not open, if they are more than its step's.
    pub fn denied(&self, local_id: usize) -> Vec<&Path> {
        self.confined(local_id).map(|holds| self.devices.denied(holds)).unwrap_or_default()
    }

    /// Follows `describe_step`. Returns what the task has to say on its standard error.
    pub fn describe(&self, local_id: usize, environment: &mut Environment) -> &str {
        let Some(task) = self.tasks.get(local_id) else { return "" };
        self.devices.describe_task(&task.holds, self.confined(local_id).unwrap_or(self.step), environment);
        &task.remarks
    }
}

impl Dealer<'_> {
    /// `None` if the binding leaves the task none of the step's devices.
    fn deal(&mut self, kind: &GresBindKind, local_id: usize, cores: &TaskSet) -> Option<Vec<GresHold>> {
        let is_near = |at: &usize| {
            let near = &self.held[*at].0.unit.cores;
            near.is_empty() || !near.intersection(cores).is_empty()
        };
        let (near, far): (Vec<usize>, Vec<usize>) = (0..self.held.len()).partition(is_near);
        let holds = match kind {
            GresBindKind::Closest if !near.is_empty() => self.whole(near),
            GresBindKind::None | GresBindKind::Closest | GresBindKind::PerTask(0) => self.whole(0..self.held.len()),
            GresBindKind::Listed(list) => self.listed(list.places().nth(local_id)?),
            GresBindKind::PerTask(count) => self.take(*count, [near, far].concat()),
            GresBindKind::Single(tasks) => {
                // Once every device has its tasks, another round begins.
                let round = |at: &usize| self.dealt[*at] / u64::from(tasks.get());
                let chosen = near.into_iter().chain(far).min_by_key(round)?;
                self.dealt[chosen] += 1;
                self.whole([chosen])
            }
        };
        (!holds.is_empty()).then_some(holds)
    }

    fn whole(&self, positions: impl IntoIterator<Item = usize>) -> Vec<GresHold> {
        positions.into_iter().map(|at| self.held[at]).map(|(device, count)| GresHold::of(&device.unit, count)).collect()
    }

    fn listed(&self, named: &TaskSet) -> Vec<GresHold> {
        let number = |at: usize| if self.are_hidden { Some(at as u32) } else { self.held[at].0.unit.index };
        self.whole((0..self.held.len()).filter(|at| number(*at).is_some_and(|id| named.contains(id))))
    }

    /// So many that no task has yet, in this order, and shares from one GPU if they can.
    fn take(&mut self, mut wanted: u64, mut order: Vec<usize>) -> Vec<GresHold> {
        let left = |dealer: &Self, at: usize| dealer.held[at].1.saturating_sub(dealer.dealt[at]);
        if is_gpu_share(&self.held[0].0.unit.name) {
            order.sort_by_key(|at| left(self, *at) < wanted);
        }
        let mut holds = Vec::new();
        for at in order {
            let count = left(self, at).min(wanted);
            (self.dealt[at], wanted) = (self.dealt[at] + count, wanted - count);
            holds.extend((count > 0).then(|| GresHold::of(&self.held[at].0.unit, count)));
        }
        holds
    }

    fn report(&self, name: &str, holds: &[GresHold]) -> String {
        let own: TaskSet = holds.iter().filter_map(|hold| hold.index).collect();
        let steps: TaskSet = self.held.iter().filter_map(|(device, _)| device.unit.index).collect();
        let list = |numbers: TaskSet| numbers.iter().map(|number| number.to_string()).collect::<Vec<_>>().join(",");
        let (own_mask, steps_mask) = (mask_digits(&own, 1).to_uppercase(), mask_digits(&steps, 1).to_uppercase());
        let local = list(if self.are_hidden { (0..holds.len() as u32).collect() } else { own.clone() });
        format!(
            "{name}-bind: usable_gres=0x{own_mask}; bit_alloc=0x{steps_mask}; local_inx=0; global_list={}; \
             local_list={local}\n",
            list(own)
        )
    }
}
