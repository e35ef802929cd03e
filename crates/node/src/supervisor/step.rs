//! The loop in which a step's processes run: it obeys `slurmd`, carries the traffic and collects the exits.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::libc::{O_NOCTTY, O_NONBLOCK};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signalfd::SignalFd;
use sluice_model::grammar::TimeFormat;
use sluice_model::message::launch::{TaskEnd, TaskEvent, ToTasks};
use sluice_model::{EndCause, Environment, Exit, Inherited, StepId, StepNumber, Text, Timestamp, User};

use super::extensions::Extensions;
use super::family::{Family, LeaderEnd};
use super::helpers::Helpers;
use super::oom::OomWatch;
use super::pace::Pace;
use super::task_scripts::Epilogs;
use super::traffic::{Traffic, task_end};
use super::uplink::Uplink;
use crate::channel::{Assignment, Command, Site, Work};
use crate::containment::Cell;
use crate::journal::{Entry, Journal};
use crate::launcher::{ERROR_PREFIX, Launch};
use crate::processes::ProcessId;
use crate::usage::Meter;

/// How long the writing of a remark may delay the signals that it announces.
const REMARK_PATIENCE_MS: u8 = 250;

/// Where the supervisor's own lines go.
pub enum Remarks {
    Nowhere,
    /// The script's or a task's standard error, once that process has created it.
    File(PathBuf),
    Client,
}

pub struct Step<'a> {
    pub id: StepId,
    pub site: &'a Site,
    pub work: &'a Work,
    pub user: &'a User,
    pub uplink: &'a mut Uplink,
    pub cell: &'a mut Cell,
    /// The supervisor's own.
    pub folder: &'a Path,
    pub extensions: Extensions,
    pub family: Family,
    pub oom: OomWatch,
    /// `None` for a script.
    pub traffic: Option<Traffic>,
    pub helpers: Helpers,
    /// Ranks and pids, in the order of their local ids, once they are launched.
    pub tasks: Vec<(u32, i32)>,
    pub epilogs: Option<Epilogs>,
    pub meter: Option<Meter>,
    /// The processes that it has given up on.
    pub unkillable: Vec<ProcessId>,
    pub remarks: Remarks,
    /// Set once the step has been told to end.
    pub is_ending: bool,
    /// Whether it has yet to say why it ends.
    pub owes_explanation: bool,
    pace: Pace,
    children: &'a SignalFd,
    journal: &'a mut Journal,
}

impl<'a> Step<'a> {
    pub fn new(
        assignment: &'a Assignment,
        cell: &'a mut Cell,
        uplink: &'a mut Uplink,
        children: &'a SignalFd,
        journal: &'a mut Journal,
        folder: &'a Path,
    ) -> Self {
        Self {
            id: assignment.step,
            site: &assignment.site,
            work: &assignment.work,
            user: match &*assignment.work {
                Work::Script(_, program) => &program.user,
                Work::Tasks(grant, ..) => &grant.user,
                Work::SiteScripts(scripts) => &scripts.user,
            },
            uplink,
            family: Family::new(cell),
            oom: OomWatch::default(),
            cell,
            folder,
            extensions: Extensions::default(),
            traffic: None,
            helpers: Helpers::default(),
            tasks: Vec::new(),
            epilogs: None,
            meter: None,
            unkillable: Vec::new(),
            remarks: Remarks::Nowhere,
            is_ending: false,
            owes_explanation: true,
            pace: Pace::default(),
            children,
            journal,
        }
    }

    /// For a process that is to be within the step's limits.
    pub fn launch(&self) -> Launch<'a> {
        Launch { entrance: self.cell.entrance(), ..Launch::new(self.user) }
    }

    /// Sets the variables that scripts and tasks have in common.
    pub fn describe_node(&self, environment: &mut Environment, inherited: &Inherited) {
        environment.set("SLURMD_NODENAME", &self.site.node);
        environment.set("SLURM_TOPOLOGY_ADDR", &self.site.address.path);
        environment.set("SLURM_TOPOLOGY_ADDR_PATTERN", &self.site.address.pattern);
        environment.set("SLURM_PRIO_PROCESS", inherited.niceness.unwrap_or(0));
        environment.set_text("SLURM_CONF", self.site.config_file.clone());
        if let Some(commands) = &self.site.commands {
            let path = environment.get("PATH").map_or(super::login::DEFAULT_PATH.as_bytes(), Text::as_bytes);
            if path.split(|&byte| byte == b':').next() != Some(commands) {
                environment.set_text("PATH", [commands, &b":"[..], path].concat().into());
            }
        }
    }

    pub fn niceness(&self, inherited: &Inherited) -> Option<i32> {
        Some(inherited.niceness?.max(self.site.least_niceness?))
    }

    pub fn note_launched(&mut self, tasks: Vec<(u32, i32)>) {
        if let Err(error) = self.journal.note(&Entry::Launched(tasks.clone())) {
            self.uplink.complain(format_args!("cannot note the step's pids: {error}"));
        }
        self.tasks = tasks;
        if self.site.gathering.is_some() {
            self.start_meter();
        }
    }

    /// Returns the leaders' ends, once no process is left and the output is delivered. What still runs at `deadline`
    /// is killed.
    pub fn watch(&mut self, mut deadline: Option<Instant>) -> Vec<LeaderEnd> {
        let mut ends = Vec::new();
        loop {
            while let Some(command) = self.uplink.command() {
                if Pace::governs(&command) { self.obey_in_pace(command) } else { self.obey(command) }
            }
            let now = Instant::now();
            if deadline.take_if(|at| *at <= now).is_some() || self.oom.strikes(self.cell, now) {
                self.family.terminate(Duration::ZERO);
            }
            if !self.family.is_at_work() {
                self.helpers.finish();
            }
            let sample_due = self.sample_if_due(now);
            let family_due = self.family.advance(now);
            let give_up_at = self.family.loses_patience_at(self.site.kill_patience, now);
            if give_up_at.is_some_and(|at| at <= now) {
                ends.extend(self.give_up());
            }
            let traffic_due = self.traffic.as_mut().and_then(|traffic| traffic.advance(now, &self.family, self.uplink));
            if self.family.is_gone() && self.traffic.as_ref().is_none_or(Traffic::is_over) {
                return ends;
            }
            self.uplink.flush();
            let ready = self.wait(
                [deadline, self.oom.due(), sample_due, family_due, give_up_at, traffic_due].into_iter().flatten().min(),
            );
            let mut ready = ready.into_iter();
            let (has_ended, has_word) = (ready.next() == Some(true), ready.next() == Some(true));
            if let Some(traffic) = &mut self.traffic {
                traffic.transfer(ready);
            }
            if has_word {
                self.uplink.exchange();
            }
            if has_ended {
                let _ = self.children.read_signal();
                for (rank, end) in self.family.reap() {
                    let end = self.unless_out_of_memory(rank, end);
                    let local_id = self.tasks.binary_search_by_key(&rank, |(rank, _)| *rank).ok();
                    local_id.into_iter().for_each(|local_id| self.note_task_exit(local_id, task_end(&end).exit()));
                    self.traffic.iter_mut().for_each(|traffic| traffic.note_end(rank, &end));
                    ends.push(end);
                    local_id.into_iter().for_each(|local_id| self.start_epilogs(local_id));
                }
                for code in std::mem::take(&mut self.family.failed_epilogs) {
                    self.remark(format!("TaskEpilog failed status={code}").as_bytes());
                }
            }
        }
    }

    fn start_epilogs(&mut self, local_id: usize) {
        let ((rank, pid), container) = (self.tasks[local_id], &self.extensions.container);
        if self.epilogs.is_none() && container.is_none() {
            return;
        }
        let work = || {
            container.iter().for_each(|container| container.clean_up(rank));
            self.epilogs.as_ref().map_or(0, |epilogs| epilogs.run(rank, local_id, pid))
        };
        match self.launch().start(work) {
            Ok(epilog) => self.family.add_epilog(&epilog),
            Err(error) => self.uplink.complain(format_args!("cannot start TaskEpilog: {error}")),
        }
    }

    /// Ends the step without the processes that do not die.
    fn give_up(&mut self) -> Vec<LeaderEnd> {
        let (what, node, time) = (self.title(), &self.site.node, TimeFormat::standard().format(Timestamp::now()));
        self.remark(
            format!("*** {what} STEPD TERMINATED ON {node} AT {time} DUE TO JOB NOT ENDING WITH SIGNALS ***")
                .as_bytes(),
        );
        let (unkillable, ends) = self.family.abandon();
        self.unkillable.extend(unkillable);
        if let Some(traffic) = &mut self.traffic {
            ends.iter().for_each(|(rank, end)| traffic.note_end(*rank, end));
        }
        ends.into_iter().map(|(_, end)| end).collect()
    }

    fn title(&self) -> String {
        match self.id.number {
            StepNumber::Batch => format!("JOB {}", self.id.run.job),
            _ => format!("STEP {}", self.id),
        }
    }

    fn unless_out_of_memory(&mut self, rank: u32, end: LeaderEnd) -> LeaderEnd {
        if !OomWatch::has_hit(self.cell, rank) {
            return end;
        }
        if let Some(news) = self.oom.news(self.cell, self.id) {
            self.remark(news.as_bytes());
        }
        Ok(TaskEnd::Exited(Exit::OUT_OF_MEMORY))
    }

    /// Says which are ready: the children, the uplink, and each of the traffic's interests.
    fn wait(&self, until: Option<Instant>) -> Vec<bool> {
        let mut interests = vec![PollFd::new(self.children.as_fd(), PollFlags::POLLIN)];
        interests.extend(self.uplink.interest());
        interests.extend(self.traffic.iter().flat_map(Traffic::interests));
        // Rounded up, or the last millisecond would be spent spinning.
        let left = |until: Instant| until.saturating_duration_since(Instant::now()) + Duration::from_micros(999);
        let timeout = until.map(|until| PollTimeout::try_from(left(until)).unwrap_or(PollTimeout::MAX));
        let _ = poll(&mut interests, timeout.unwrap_or(PollTimeout::NONE));
        interests.iter().map(|interest| interest.any().unwrap_or(true)).collect()
    }

    fn obey_in_pace(&mut self, command: Command) {
        let start = Instant::now();
        if self.pace.has_time(start) {
            self.obey(command);
            self.pace.note_work_since(start);
        } else if self.pace.note_drop() {
            self.uplink.complain("signals or notices come faster than they can be delivered, so some are dropped");
        }
    }

    fn obey(&mut self, command: Command) {
        match (command, &mut self.traffic) {
            (Command::SignalAll(signal), None) => self.family.signal_all(&[signal]),
            (Command::SignalAll(signal) | Command::FromClient(ToTasks::Signal(signal)), _) => {
                self.family.signal(signal)
            }
            (Command::SignalLeaders(signal), _) => self.family.signal_leaders(signal),
            (Command::Measure, _) => self.tell_usage(),
            (Command::Suspend, _) => self.family.suspend(),
            (Command::Resume, _) => self.family.resume(),
            (Command::Notify(text), _) if self.family.is_at_work() => self.remark(&text),
            (Command::Notify(_), _) => {}
            (Command::End(cause), traffic) => {
                traffic.iter_mut().for_each(|traffic| traffic.abort(&self.family));
                self.end(cause);
            }
            (Command::FromClient(ToTasks::End(cause)), _) => self.end(cause),
            (Command::Attach(received), Some(traffic)) => traffic.attach(received),
            (Command::Detach, Some(traffic)) => traffic.detach(),
            (Command::FromClient(ToTasks::Acknowledge(count)), Some(traffic)) => traffic.acknowledge(count),
            (Command::FromClient(ToTasks::Input(inlet, number, piece)), Some(traffic)) => {
                traffic.feed(inlet).accept(number, piece)
            }
            (Command::FromClient(ToTasks::Resize(size)), Some(traffic)) => traffic.resize(size),
            (Command::Join(guest), Some(traffic)) => traffic.join(guest, self.uplink),
            (Command::Leave(guest), Some(traffic)) => traffic.guests.dismiss(guest),
            (Command::FromGuest(guest, input), Some(traffic)) => traffic.accept_from_guest(guest, input),
            (Command::Join(_) | Command::Leave(_) | Command::FromGuest(..), None) => {}
            (Command::Attach(_) | Command::Detach | Command::FromClient(_), None) => {}
            (Command::Settle(_) | Command::Assign(_) | Command::Run(_), _) => self.uplink.complain("got a second step"),
        }
    }

    pub(super) fn end(&mut self, cause: EndCause) {
        self.is_ending = true;
        if let Some(why) = explanation(cause).filter(|_| self.owes_explanation && self.family.is_at_work()) {
            self.owes_explanation = false;
            let (what, time) = (self.title(), TimeFormat::standard().format(Timestamp::now()));
            self.remark(format!("*** {what} ON {} CANCELLED AT {time} {why} ***", self.site.node).as_bytes());
        }
        // Even with no time to wait, a process gets its `SIGTERM` first.
        let grace = self.site.kill_wait.max(Duration::from_millis(1));
        self.family.terminate(if cause == EndCause::Killed { Duration::ZERO } else { grace });
    }

    pub(super) fn remark(&mut self, text: &[u8]) {
        let line = [ERROR_PREFIX.as_bytes(), text, b"\n"].concat();
        match (&self.remarks, &mut self.traffic) {
            (Remarks::Client, Some(traffic)) => traffic.emit(TaskEvent::Remark(line.into())),
            (Remarks::File(path), _) => {
                let append =
                    || File::options().append(true).custom_flags(O_NONBLOCK | O_NOCTTY).open(path)?.write_all(&line);
                match Launch::new(self.user).start(|| append().is_err().into()) {
                    Ok(helper) => {
                        self.family.add_scribe(&helper);
                        let _ = poll(&mut [PollFd::new(helper.as_fd(), PollFlags::POLLIN)], REMARK_PATIENCE_MS);
                    }
                    Err(error) => self.uplink.complain(format_args!("cannot write to the job's output: {error}")),
                }
            }
            _ => {}
        }
    }
}

fn explanation(cause: EndCause) -> Option<&'static str> {
    match cause {
        EndCause::Finished => None,
        EndCause::Cancelled => Some("DUE to SIGNAL Terminated"),
        EndCause::Killed => Some("DUE to SIGNAL Killed"),
        EndCause::TimeLimit => Some("DUE TO TIME LIMIT"),
        EndCause::Requeued => Some("DUE TO JOB REQUEUE"),
        EndCause::Preempted => Some("DUE TO PREEMPTION"),
        EndCause::NodeFailure => Some("DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS"),
    }
}
