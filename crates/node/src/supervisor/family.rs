//! The processes of a step: every descendant of the supervisor, which adopts those whose parents exit.
//!
//! The leaders are the script or the tasks. When the last of them has ended, whatever is left is soon killed, unless the
//! step waits for it. `/proc` is read only if there is something to signal.

use std::collections::{HashMap, HashSet};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::killpg;
use nix::unistd::Pid;
use procfs::process::Stat;
use sluice_model::Exit;
use sluice_model::grammar::Signal;
use sluice_model::message::launch::{TaskEnd, TaskLife};

use crate::containment::{Cell, Cgroup};
use crate::launcher::{Failure, Launched};
use crate::processes::{self, ProcessId};
use crate::system::{self, Reaped};
use crate::usage::{self, Spent};

/// Between one round of `SIGKILL` and the next, which catches what was forked meanwhile. It doubles each time.
const FIRST_SWEEP_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_SWEEP_PAUSE: Duration = Duration::from_secs(5);
/// How long what the leaders leave behind may go on, so that a filter on their output can write its last lines.
const LEFTOVER_GRACE: Duration = Duration::from_secs(1);
/// Between `SIGTSTP`, which lets a launcher stop what it started elsewhere, and the freezer or `SIGSTOP`.
const STOP_DELAY: Duration = Duration::from_secs(1);
/// How often to look again for processes that were forked while their parents were being stopped.
const STOP_ROUNDS: usize = 8;
/// How long a task's epilog may run in a step that is being killed.
const EPILOG_GRACE: Duration = Duration::from_secs(10);

pub type LeaderEnd = Result<TaskEnd, Failure>;

pub struct Family {
    pub life: TaskLife,
    /// Leaders that have ended and whose tasks have not: their process groups, their ranks and their ends.
    outlived: Vec<(i32, u32, LeaderEnd)>,
    /// By pid, with their ranks.
    leaders: HashMap<i32, (u32, Launched)>,
    /// Helpers that write the leaders' output or serve their MPI library. They are left to finish, until the step's time to end is over.
    scribes: HashSet<i32>,
    /// The process groups of the tasks' epilogs, with their starts. No signal for the step reaches them.
    epilogs: HashMap<i32, Instant>,
    pub failed_epilogs: Vec<i32>,
    /// What the processes that were reaped have used. `None`: nobody asks.
    accounts: Option<Vec<Spent>>,
    /// When each process that the last sweep found had its first `SIGKILL`.
    killed: HashMap<ProcessId, Instant>,
    cgroup: Option<Cgroup>,
    spares_children: bool,
    has_children: bool,
    is_abandoned: bool,
    is_suspended: bool,
    stop_at: Option<Instant>,
    kill_at: Option<Instant>,
    sweep_at: Option<Instant>,
    sweep_pause: Duration,
}

impl Family {
    pub fn new(cell: &Cell) -> Self {
        Self {
            life: TaskLife::FirstProcess,
            outlived: Vec::new(),
            leaders: HashMap::new(),
            scribes: HashSet::new(),
            epilogs: HashMap::new(),
            failed_epilogs: Vec::new(),
            accounts: None,
            killed: HashMap::new(),
            cgroup: cell.cgroup().cloned(),
            spares_children: cell.spares_children(),
            has_children: false,
            is_abandoned: false,
            is_suspended: false,
            stop_at: None,
            kill_at: None,
            sweep_at: None,
            sweep_pause: FIRST_SWEEP_PAUSE,
        }
    }

    pub fn add_leader(&mut self, rank: u32, leader: Launched) {
        self.has_children = true;
        self.leaders.insert(leader.pid, (rank, leader));
    }

    pub fn add_scribe(&mut self, scribe: &Launched) {
        self.has_children = true;
        self.scribes.insert(scribe.pid);
    }

    pub fn add_epilog(&mut self, epilog: &Launched) {
        self.has_children = true;
        self.epilogs.insert(epilog.pid, Instant::now());
    }

    pub fn keep_accounts(&mut self) {
        self.accounts.get_or_insert_default();
    }

    pub fn take_accounts(&mut self) -> impl Iterator<Item = Spent> {
        self.accounts.iter_mut().flat_map(|accounts| accounts.drain(..))
    }

    /// When a process will have outlived `SIGKILL` for so long.
    pub fn loses_patience_at(&mut self, patience: Duration, now: Instant) -> Option<Instant> {
        self.killed.retain(|process, since| now < *since + patience || process.is_alive());
        self.killed.values().min().filter(|_| !self.is_gone()).map(|since| *since + patience)
    }

    /// Stops waiting for the processes that are left, and gives them. Leaders among them count as killed.
    pub fn abandon(&mut self) -> (Vec<ProcessId>, Vec<(u32, LeaderEnd)>) {
        let mut remains: Vec<_> = self.killed.drain().filter(|(process, _)| process.is_alive()).collect();
        remains.sort_by_key(|&(process, since)| (since, process.pid));
        let killed = self.leaders.drain().map(|(_, (rank, _))| (rank, Ok(TaskEnd::Exited(Exit::Signal(Signal::KILL)))));
        let ends = killed.chain(self.outlived.drain(..).map(|(_, rank, end)| (rank, end))).collect();
        self.is_abandoned = true;
        (remains.into_iter().map(|(process, _)| process).collect(), ends)
    }

    /// Whether a leader runs, or something that the step waits for.
    pub fn is_at_work(&self) -> bool {
        !self.leaders.is_empty() || !self.outlived.is_empty()
    }

    pub fn is_gone(&self) -> bool {
        !self.has_children || self.is_abandoned
    }

    /// Gives the rank and the end of each script or task that has ended since the last call.
    pub fn reap(&mut self) -> Vec<(u32, LeaderEnd)> {
        let mut ended = Vec::new();
        self.has_children = loop {
            let (reaped, spent) = if self.accounts.is_some() { usage::reap() } else { (system::reap(), None) };
            match reaped {
                Reaped::Child(pid, status) => {
                    if self.epilogs.remove(&pid).is_some() {
                        self.failed_epilogs.extend(status.code().filter(|code| *code != 0));
                        // What it has left behind is not to wait for the next sweep.
                        (self.sweep_at, self.sweep_pause) = (None, FIRST_SWEEP_PAUSE);
                    } else if !self.scribes.remove(&pid) {
                        self.accounts.iter_mut().zip(spent).for_each(|(accounts, spent)| accounts.push(spent));
                    }
                    let Some((rank, leader)) = self.leaders.remove(&pid) else { continue };
                    match (self.life, status.success()) {
                        (TaskLife::FirstProcess, _) | (TaskLife::AllUnlessFailed, false) => {
                            ended.push((rank, end_of(leader, status)))
                        }
                        _ => self.outlived.push((pid, rank, end_of(leader, status))),
                    }
                }
                Reaped::AllAlive => break true,
                Reaped::NoChildren => break false,
            }
        };
        // A process that has left its group could be any task's, so it holds back the last of them.
        let is_over = |group: i32| !self.has_children || killpg(Pid::from_raw(group), None) == Err(Errno::ESRCH);
        let spared = usize::from(self.has_children && self.leaders.is_empty()).min(self.outlived.len());
        self.outlived.sort_by_cached_key(|(group, ..)| is_over(*group));
        let over = self.outlived.extract_if(spared.., |(group, ..)| is_over(*group));
        ended.extend(over.map(|(_, rank, end)| (rank, end)));
        ended
    }

    pub fn signal_leaders(&self, signal: Signal) {
        self.leaders.keys().for_each(|&pid| system::signal_child(pid, signal));
    }

    /// One signal after the other, to every process.
    pub fn signal_all(&self, signals: &[Signal]) {
        let members = self.members();
        for &signal in signals {
            members.iter().for_each(|member| system::signal_process(member.into(), signal));
        }
        // Under cgroup v1, a frozen process does not even die.
        if signals.contains(&Signal::KILL) {
            self.thaw();
        }
    }

    /// To every process, or only to the leaders where the site has it so. No process is left stopped by that.
    pub fn signal(&self, signal: Signal) {
        match self.spares_children && ![Signal::KILL, Signal::CONT].contains(&signal) && !self.leaders.is_empty() {
            true => self.signal_leaders(signal),
            false => self.signal_all(&[signal]),
        }
    }

    fn thaw(&self) {
        self.cgroup.iter().filter(|_| self.is_suspended).for_each(Cgroup::thaw);
    }

    pub fn suspend(&mut self) {
        if !self.is_suspended && self.kill_at.is_none() {
            self.is_suspended = true;
            self.signal(Signal::TSTP);
            self.stop_at = Some(Instant::now() + STOP_DELAY);
        }
    }

    pub fn resume(&mut self) {
        self.thaw();
        if std::mem::take(&mut self.is_suspended) {
            self.stop_at = None;
            self.signal_all(&[Signal::CONT]);
        }
    }

    /// `SIGTERM` unless that was sent already, and `SIGKILL` after `grace` at the latest.
    pub fn terminate(&mut self, grace: Duration) {
        self.thaw();
        if self.kill_at.is_none() && !grace.is_zero() {
            self.signal(Signal::CONT);
            self.signal(Signal::TERM);
        }
        (self.is_suspended, self.stop_at, self.sweep_at) = (false, None, None);
        self.kill_at = self.kill_at.into_iter().chain(Instant::now().checked_add(grace)).min();
    }

    /// Does what is due, and says when it next has to be called.
    pub fn advance(&mut self, now: Instant) -> Option<Instant> {
        if self.is_gone() {
            return None;
        }
        if self.stop_at.take_if(|at| *at <= now).is_some() {
            self.stop();
        }
        let is_out_of_time = self.kill_at.is_some_and(|at| at <= now);
        if is_out_of_time {
            self.scribes.clear();
            self.epilogs.retain(|_, started| now < *started + EPILOG_GRACE);
        } else if self.is_at_work() || (self.kill_at.is_some() && self.has_srun()) {
            return self.stop_at.or(self.kill_at);
        }
        let grace = if self.kill_at.is_none() { LEFTOVER_GRACE } else { Duration::ZERO };
        if *self.sweep_at.get_or_insert(now + grace) <= now {
            self.sweep(now);
            self.sweep_at = Some(now + self.sweep_pause);
            self.sweep_pause = (self.sweep_pause * 2).min(LONGEST_SWEEP_PAUSE);
        }
        self.sweep_at
    }

    /// A script that is told to end may do so at once, while its `srun` still carries the tasks' last words.
    fn has_srun(&self) -> bool {
        self.members().iter().any(|member| member.comm == "srun" && member.state != 'Z')
    }

    /// Parents first.
    pub fn members(&self) -> Vec<Stat> {
        let mut members = if self.is_gone() { Vec::new() } else { processes::descendants(own_pid()) };
        members.retain(|member| !self.scribes.contains(&member.pid) && !self.is_of_epilog(member));
        members
    }

    /// An epilog makes its group only after the fork.
    fn is_of_epilog(&self, process: &Stat) -> bool {
        self.epilogs.contains_key(&process.pgrp) || self.epilogs.contains_key(&process.pid)
    }

    fn stop(&self) {
        if self.cgroup.as_ref().is_some_and(Cgroup::freeze) {
            return;
        }
        let mut stopped = HashSet::new();
        for _ in 0..STOP_ROUNDS {
            let known = stopped.len();
            for member in self.members().iter().map(ProcessId::from).filter(|&member| stopped.insert(member)) {
                system::signal_process(member, Signal::STOP);
            }
            if stopped.len() == known {
                break;
            }
        }
    }

    fn sweep(&mut self, now: Instant) {
        // A task that outlived its helper, even for a moment, could die of `SIGPIPE` instead.
        self.signal_leaders(Signal::KILL);
        self.thaw();
        self.cgroup.iter().filter(|_| self.scribes.is_empty() && self.epilogs.is_empty()).for_each(Cgroup::kill);
        let own_pid = own_pid();
        let (members, earlier) = (self.members(), std::mem::take(&mut self.killed));
        let alive = members.iter().filter(|member| processes::is_alive(member)).map(ProcessId::from);
        self.killed = alive.map(|process| (process, earlier.get(&process).copied().unwrap_or(now))).collect();
        for member in members {
            // A group is killed in one stroke, so no member of it escapes by forking faster than /proc is read.
            if member.ppid == own_pid && member.pgrp != own_pid && member.pgrp > 1 {
                system::signal_child(-member.pgrp, Signal::KILL);
            }
            system::signal_process((&member).into(), Signal::KILL);
        }
    }
}

fn own_pid() -> i32 {
    std::process::id().cast_signed()
}

fn end_of(leader: Launched, status: ExitStatus) -> LeaderEnd {
    match (status.signal().map(Signal), status.code().unwrap_or(1) as u8) {
        (Some(signal), _) if status.core_dumped() => Ok(TaskEnd::DumpedCore(signal)),
        (Some(signal), _) => Ok(TaskEnd::Exited(Exit::Signal(signal))),
        (None, 0) => Ok(TaskEnd::Exited(Exit::SUCCESS)),
        (None, code) => leader.failure().map_or(Ok(TaskEnd::Exited(Exit::Code(code))), Err),
    }
}
