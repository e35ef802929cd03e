//! Measures what a step's tasks use.
//!
//! Times, faults and bytes come from the kernel's account of each process as it is reaped, so they are exact however
//! short the step is. Only the peak of what several processes hold together needs samples, unless a cgroup counts it.

mod energy;
mod gpus;
mod power;
mod process;
mod profile;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use procfs::process::Stat;
use sluice_model::grammar::Megabytes;
use sluice_model::{EnergySource, Gathering, Measure, MemoryMeasure, Name, Reading, Usage, UsageSource, User};

use self::energy::Rapl;
use self::gpus::GpuProbe;
pub use self::power::PowerMeter;
pub use self::process::{Spent, reap};
use self::process::{Totals, cpu_frequency, memory_of};
pub use self::profile::Recorder;
use crate::containment::Cgroup;

/// The first samples come sooner than the interval has them, each after twice the pause before it.
const FIRST_PAUSE: Duration = Duration::from_secs(1);

/// What a step has asked for and been given.
pub struct Allowance {
    pub memory: Megabytes,
    pub has_gpus: bool,
    /// `--acctg-freq`.
    pub interval_seconds: Option<u32>,
    pub profile: Option<sluice_model::grammar::Profile>,
}

pub struct Meter {
    tasks: Vec<Task>,
    /// For each process of the last sample and each task's first process, the position of its task.
    owners: HashMap<i32, usize>,
    memory: MemoryMeasure,
    /// In bytes.
    memory_limit: Option<u64>,
    /// `None`: no samples.
    interval: Option<Duration>,
    pause: Duration,
    sample_at: Option<Instant>,
    started: Instant,
    rapl: Option<Rapl>,
    gpus: Option<GpuProbe>,
    pub recorder: Option<Recorder>,
}

#[derive(Default)]
struct Task {
    rank: u32,
    pid: i32,
    cgroup: Option<Cgroup>,
    /// Of the processes that the supervisor has reaped, and all that those had reaped.
    reaped: Totals,
    /// The most that was ever seen: a parent that ignores `SIGCHLD` is told nothing of its children.
    totals: Totals,
    peak: Holdings,
    /// The sum of the readings, and their number.
    frequency: (u64, u64),
}

#[derive(Clone, Copy, Default)]
struct Holdings {
    memory: u64,
    virtual_memory: u64,
    gpu_memory: u64,
    gpu_utilisation: u64,
}

impl Meter {
    /// `tasks` has the rank, the pid and the cgroup of each. Without `gathering`, it measures only when asked.
    pub fn new(
        gathering: Option<&Gathering>,
        allowance: &Allowance,
        user: &User,
        tasks: impl Iterator<Item = (u32, i32, Option<Cgroup>)>,
    ) -> Self {
        let uses_cgroups = gathering.is_some_and(|gathering| gathering.source == UsageSource::Cgroup);
        let task = |(rank, pid, cgroup): (_, _, Option<_>)| Task {
            rank,
            pid,
            cgroup: cgroup.filter(|_| uses_cgroups),
            ..Task::default()
        };
        let tasks: Vec<_> = tasks.map(task).collect();
        let rapl =
            gathering.filter(|gathering| gathering.energy.contains(&EnergySource::Rapl)).and_then(|_| Rapl::open());
        let interval = gathering.and_then(|gathering| sampling_interval(gathering, allowance.interval_seconds));
        let interval = interval.into_iter().chain(rapl.as_ref().map(|_| energy::LONGEST_GAP)).min();
        let (started, kills) = (Instant::now(), gathering.is_some_and(|gathering| gathering.kills_over_memory));
        Self {
            owners: tasks.iter().enumerate().map(|(position, task)| (task.pid, position)).collect(),
            tasks,
            memory: gathering.map_or(MemoryMeasure::Resident, |gathering| gathering.memory),
            memory_limit: Some(allowance.memory.0.saturating_mul(1 << 20)).filter(|limit| kills && *limit > 0),
            interval,
            pause: FIRST_PAUSE,
            sample_at: interval.map(|_| started + FIRST_PAUSE),
            started,
            rapl,
            recorder: None,
            gpus: gathering.filter(|_| allowance.has_gpus).and_then(|gathering| GpuProbe::new(user, gathering)),
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.sample_at
    }

    pub fn note_reaped(&mut self, spent: &Spent) {
        let owner = self.owners.remove(&spent.pid).or_else(|| self.leader_of(spent.group)).unwrap_or(0);
        let Some(task) = self.tasks.get_mut(owner) else { return };
        task.reaped = task.reaped.plus(spent.totals);
        task.totals = task.totals.most(task.reaped);
        // The kernel keeps only this kind of peak, so for the others it is the last resort.
        if matches!(self.memory, MemoryMeasure::Resident | MemoryMeasure::WithoutFileCache) || task.peak.memory == 0 {
            task.peak.memory = task.peak.memory.max(spent.peak_memory);
        }
    }

    fn leader_of(&self, group: i32) -> Option<usize> {
        self.tasks.iter().position(|task| task.pid == group)
    }

    /// Takes the sample that is due. Gives the bytes in use and the limit, if the step is to be killed for them.
    pub fn sample_on_time(&mut self, processes: &[Stat], now: Instant) -> Option<(u64, u64)> {
        self.sample_at = self.interval.map(|interval| now + self.pause.min(interval));
        self.pause = self.pause.saturating_mul(2);
        let used = self.sample(processes);
        self.memory_limit.take_if(|limit| used > *limit).map(|limit| (used, limit))
    }

    /// `processes` are all of the step's, parents first. Gives the memory that they hold.
    pub fn sample(&mut self, processes: &[Stat]) -> u64 {
        let on_gpus = self.gpus.as_mut().map(GpuProbe::processes).unwrap_or_default();
        let mut now: Vec<_> = self.tasks.iter().map(|task| (task.reaped, Holdings::default())).collect();
        let mut owners = HashMap::new();
        for process in processes {
            // One that has detached itself unseen could be any task's.
            let known = owners.get(&process.ppid).or_else(|| self.owners.get(&process.pid)).copied();
            let owner = known.or_else(|| self.leader_of(process.pgrp)).unwrap_or(0);
            let Some(((totals, held), task)) = now.get_mut(owner).zip(self.tasks.get_mut(owner)) else { continue };
            owners.insert(process.pid, owner);
            *totals = totals.plus(Totals::of(process));
            let (memory, own_peak) = memory_of(process.pid, self.memory);
            task.peak.memory = task.peak.memory.max(own_peak);
            held.memory += memory;
            held.virtual_memory = held.virtual_memory.saturating_add(process.vsize);
            if let Some(gpu) = on_gpus.get(&process.pid) {
                held.gpu_memory = held.gpu_memory.saturating_add(gpu.memory);
                held.gpu_utilisation = held.gpu_utilisation.saturating_add(gpu.utilisation);
            }
            if let Some(frequency) = (process.pid == task.pid).then(|| cpu_frequency(process)).flatten() {
                task.frequency = (task.frequency.0 + frequency, task.frequency.1 + 1);
            }
        }
        self.owners = owners;
        self.rapl.as_mut().map(Rapl::microjoules);
        for (task, (totals, held)) in self.tasks.iter_mut().zip(&now) {
            task.totals = task.totals.most(*totals);
            if let Some(recorder) = &mut self.recorder {
                recorder.note(
                    task.rank,
                    task.totals,
                    *held,
                    task.frequency.0.checked_div(task.frequency.1).unwrap_or(0),
                );
            }
            task.peak = Holdings {
                memory: task.peak.memory.max(held.memory),
                virtual_memory: task.peak.virtual_memory.max(held.virtual_memory),
                gpu_memory: task.peak.gpu_memory.max(held.gpu_memory),
                gpu_utilisation: task.peak.gpu_utilisation.max(held.gpu_utilisation),
            };
        }
        now.iter().map(|(_, held)| held.memory).sum()
    }

    /// As of the last sample, and of the processes reaped since.
    pub fn usage(&mut self, node: &Name) -> Usage {
        let mut usage = Usage { tasks: self.tasks.len() as u32, ..Usage::default() };
        let has_gpus = self.gpus.as_ref().is_some_and(GpuProbe::has_seen_processes);
        for task in &self.tasks {
            let counted = task.cgroup.as_ref().map(Cgroup::counters).unwrap_or_default();
            let user_time = counted.user_time.unwrap_or(task.totals.user_time);
            let system_time = counted.system_time.unwrap_or(task.totals.system_time);
            (usage.user_time, usage.system_time) = (usage.user_time + user_time, usage.system_time + system_time);
            let counted_peak = counted.peak_memory.filter(|_| self.memory != MemoryMeasure::WithoutFileCache);
            let readings = [
                (Measure::CpuTime, Some((user_time + system_time).as_millis() as u64)),
                (Measure::Memory, Some(counted_peak.unwrap_or(task.peak.memory))),
                (Measure::VirtualMemory, Some(task.peak.virtual_memory)),
                (Measure::Pages, Some(counted.major_faults.unwrap_or(task.totals.major_faults))),
                (Measure::Read, Some(task.totals.read)),
                (Measure::Written, Some(task.totals.written)),
                (Measure::GpuMemory, has_gpus.then_some(task.peak.gpu_memory)),
                (Measure::GpuUtilisation, has_gpus.then_some(task.peak.gpu_utilisation)),
                (Measure::CpuFrequency, task.frequency.0.checked_div(task.frequency.1)),
            ];
            for (measure, value) in readings.into_iter().filter_map(|(measure, value)| Some((measure, value?))) {
                usage.note(measure, Reading { value, task: Some(task.rank), node: node.clone() });
            }
        }
        let sources = [self.rapl.as_mut().map(Rapl::microjoules), self.gpus.as_mut().and_then(GpuProbe::microjoules)];
        if let Some(microjoules) = sources.into_iter().flatten().reduce(u64::saturating_add) {
            let watts = microjoules / (self.started.elapsed().as_micros() as u64).max(1);
            for (measure, value) in [(Measure::Energy, microjoules / 1_000_000), (Measure::Power, watts)] {
                usage.note(measure, Reading { value, task: None, node: node.clone() });
            }
        }
        usage
    }
}

/// Where samples enforce a limit, a user can only make them more frequent.
fn sampling_interval(gathering: &Gathering, asked: Option<u32>) -> Option<Duration> {
    let is_allowed = |asked: &u32| !gathering.kills_over_memory || (1..=gathering.interval_seconds).contains(asked);
    let seconds = asked.filter(is_allowed).unwrap_or(gathering.interval_seconds);
    (seconds > 0).then(|| Duration::from_secs(seconds.into()))
}
