//! How a step stands, and what `srun` says and does when a task ends, a node is lost or a signal comes.

use std::io::{self, ErrorKind};
use std::time::Duration;

use nix::sys::signal::Signal as Known;
use sluice_model::grammar::{Signal, TaskSet};
use sluice_model::message::Event;
use sluice_model::message::launch::{Inlet, PROLOG_FAILED, Stream, TaskEnd, TaskEvent, WindowSize};
use sluice_model::{EndCause, Exit, StepId};
use sluice_mpi::{Abort, Action, Hub};
use sluice_node::UNSATISFIED;
use tokio::time::Instant;

use super::link::Errand;
use super::output::{Chore, Chores};
use super::part::Part;
use super::standing::{ComponentTasks, NodeTasks, status, tasks};
use super::{Interrupt, News, StepPlan};
use crate::console;
use crate::x11::Tunnels;

/// Two signals this close together belong together.
const SIGNAL_PAIR: Duration = Duration::from_secs(1);
/// How long the tasks have to act on Ctrl-C before they are terminated.
const INTERRUPT_GRACE: Duration = Duration::from_millis(250);
/// How much longer than `KillWait` an ended step may take.
const END_MARGIN: Duration = Duration::from_secs(2);

/// Slurm's, for a step that waited for a prolog that failed.
const PROLOG_EXIT: Exit = Exit::Code(182);

fn launch_failure(step: StepId, node: &str, cause: &str) -> String {
    format!("Task launch for StepId={step} failed on node {node}: {cause}\nApplication launch failed: {cause}")
}

pub struct Progress {
    components: Vec<ComponentTasks>,
    nodes: Vec<NodeTasks>,
    open_links: usize,
    chores: Chores,
    hub: Option<Hub>,
    tunnels: Option<Tunnels>,
    kills_on_bad_exit: bool,
    kills_on_oom: bool,
    survives_nodes: bool,
    /// An end like the one before it is not reported.
    reduces_complaints: bool,
    wait: Option<Duration>,
    end_patience: Duration,
    interrupt: Interrupt,
    is_quiet: bool,
    is_verbose: bool,

    last_end: Option<TaskEnd>,
    worst: Option<Exit>,
    /// What a task that aborted its MPI job wants `srun` to exit with.
    chosen_exit: Option<Exit>,
    last_interrupt: Option<Instant>,
    last_continue: Option<Instant>,
    /// When `-W` ends the remaining tasks.
    wait_ends_at: Option<Instant>,
    /// When Ctrl-C does.
    interrupt_ends_at: Option<Instant>,
    give_up_at: Option<Instant>,
    is_ending: bool,
    is_forced: bool,
    is_abort_announced: bool,
    is_over: bool,
}

impl Progress {
    pub fn new(plan: &StepPlan, parts: &[Part], nodes: Vec<NodeTasks>, chores: Chores) -> Self {
        let (options, settings) = (&plan.options, &plan.settings);
        let layouts = parts.iter().map(|part| &*part.grant.layout);
        let reduction = std::env::var("SLURM_SRUN_REDUCE_TASK_EXIT_MSG").ok().and_then(|it| it.parse::<i64>().ok());
        let tunnels = options.x11.clone().map(|forwarding| {
            let links: Vec<_> = nodes.iter().map(|node| node.link.clone()).collect();
            forwarding.start(move |node, piece| {
                drop(links.get(node as usize).map(|link| link.send(Errand::bytes(Inlet::X11, piece))))
            })
        });
        let mut progress = Self {
            tunnels,
            components: parts.iter().map(|part| ComponentTasks::new(part.grant.step)).collect(),
            open_links: nodes.len(),
            is_over: nodes.is_empty(),
            nodes,
            chores,
            hub: options.mpi.zip(parts.first()).map(|(protocol, first)| Hub::new(protocol, first.grant.step, layouts)),
            kills_on_bad_exit: plan.kills_on_bad_exit(),
            kills_on_oom: plan.kills_on_oom(),
            survives_nodes: options.no_kill,
            reduces_complaints: reduction.is_some_and(|value| value != 0),
            wait: options.wait.or(settings.wait_time).filter(|wait| !wait.is_zero()),
            end_patience: settings.kill_wait.saturating_add(END_MARGIN),
            interrupt: options.interrupt,
            is_quiet: options.quiet,
            is_verbose: options.verbose,
            last_end: None,
            chosen_exit: None,
            worst: None,
            last_interrupt: None,
            last_continue: None,
            wait_ends_at: None,
            interrupt_ends_at: None,
            give_up_at: None,
            is_ending: false,
            is_forced: false,
            is_abort_announced: false,
        };
        progress.with_hub(|_| {});
        progress
    }

    /// The worst exit, once there is nothing left to wait for.
    pub fn result(&self) -> Option<Exit> {
        self.is_over.then(|| self.chosen_exit.or(self.worst).unwrap_or(Exit::SUCCESS))
    }

    /// When `on_time` has to be called.
    pub fn due(&self) -> Option<Instant> {
        [self.wait_ends_at, self.interrupt_ends_at, self.give_up_at].into_iter().flatten().min()
    }

    pub fn on_news(&mut self, news: News) {
        match news {
            News::Event { node, count, event } => {
                self.on_event(node, event);
                self.chores.add(Chore::Acknowledge(node, count));
            }
            News::Closed(node, loss) => self.close(node, loss),
            News::Controller(component, event) => self.on_controller(component, event),
            News::WriteFailed(error) => self.on_write_failure(&error),
            News::Written => self.is_over = true,
        }
    }

    fn on_event(&mut self, node: usize, event: TaskEvent) {
        self.nodes[node].was_heard = true;
        let component = self.nodes[node].component;
        match event {
            TaskEvent::Output(rank, stream, bytes) => {
                self.chores.add(Chore::Write(component, stream, Some(rank), bytes))
            }
            TaskEvent::Remark(line) => self.chores.add(Chore::Write(component, Stream::Error, None, line)),
            TaskEvent::Ended(ranks, end) => self.on_end(node, &ranks, &end),
            TaskEvent::Aborted => {
                self.is_ending = true;
                self.announce_abort();
            }
            TaskEvent::Mpi(bytes) => self.with_hub(|hub| hub.receive(node as u32, &bytes)),
            TaskEvent::X11(bytes) => self.tunnels.iter_mut().for_each(|tunnels| tunnels.receive(node as u32, &bytes)),
            TaskEvent::Finished => self.with_hub(|hub| hub.part_ended(node as u32)),
        }
    }

    /// Tells the MPI hub something, and does what it then asks for.
    fn with_hub(&mut self, tell: impl FnOnce(&mut Hub)) {
        let Some(hub) = &mut self.hub else { return };
        tell(hub);
        for action in hub.actions() {
            match action {
                Action::Send(node, piece) => {
                    let _ = self.nodes.get(node as usize).map(|node| node.link.send(Errand::bytes(Inlet::Mpi, piece)));
                }
                Action::Abort(_) if self.is_ending => {}
                Action::Abort(Abort { message, code }) => {
                    self.chores.add(Chore::Error(message));
                    self.chosen_exit = code.map(Exit::Code);
                    self.announce_abort();
                    self.end(EndCause::Killed);
                }
            }
        }
    }

    fn on_end(&mut self, node: usize, ranks: &TaskSet, end: &TaskEnd) {
        let NodeTasks { name: node, component, running, .. } = &mut self.nodes[node];
        *running = running.difference(ranks);
        let (component, tasks) = (&mut self.components[*component], tasks(ranks));
        if self.is_verbose && end.exit() == Exit::SUCCESS {
            self.chores.add(Chore::Info(format!("{node}: {tasks}: Completed")));
        }
        let complaint = match end {
            TaskEnd::Exited(Exit::SUCCESS) => None,
            TaskEnd::Exited(Exit::Signal(Signal::INT)) if self.is_forced => None,
            _ if self.reduces_complaints && self.last_end.as_ref() == Some(end) => None,
            TaskEnd::Exited(Exit::OUT_OF_MEMORY) => Some(format!("{node}: {tasks}: Out Of Memory")),
            TaskEnd::Exited(Exit::Code(code)) => Some(format!("{node}: {tasks}: Exited with exit code {code}")),
            TaskEnd::Exited(Exit::Signal(signal)) => Some(format!("{node}: {tasks}: {}", signal.description())),
            TaskEnd::DumpedCore(signal) => Some(format!("{node}: {tasks}: {} (core dumped)", signal.description())),
            TaskEnd::NotLaunched(cause) => Some(format!("{tasks} launch failed: {cause}")),
            TaskEnd::Unbindable(cause) => {
                Some(format!("{cause}\n{}", launch_failure(component.step, node, UNSATISFIED)))
            }
        };
        complaint.into_iter().for_each(|complaint| self.chores.add(Chore::Error(complaint)));
        if self.last_end.replace(end.clone()).is_none() {
            self.wait_ends_at = self.wait.and_then(|wait| Instant::now().checked_add(wait));
        }
        self.worst = self.worst.max(Some(end.exit()));
        let is_bad = end.exit() != Exit::SUCCESS;
        let ended = if is_bad { &mut component.failed } else { &mut component.exited };
        *ended = ended.union(ranks);
        if matches!(end, TaskEnd::Unbindable(_)) && !self.is_ending {
            self.info("Job step aborted".into());
        }
        let is_fatal_oom = self.kills_on_oom && end.exit() == Exit::OUT_OF_MEMORY;
        if is_fatal_oom || matches!(end, TaskEnd::NotLaunched(_) | TaskEnd::Unbindable(_)) {
            self.end(EndCause::Killed);
        } else if is_bad && self.kills_on_bad_exit && !self.is_ending {
            self.announce_termination();
            self.end(EndCause::Finished);
        }
    }

    fn close(&mut self, index: usize, loss: Option<String>) {
        let Some(node) = self.nodes.get_mut(index).filter(|node| node.is_open) else { return };
        node.is_open = false;
        self.tunnels.iter_mut().for_each(|tunnels| tunnels.part_ended(index as u32));
        let (lost, component) = (std::mem::take(&mut node.running), &mut self.components[node.component]);
        let is_prolog = loss.as_deref() == Some(PROLOG_FAILED);
        if let Some(loss) = loss {
            let (node, step) = (&node.name, component.step);
            self.chores.add(Chore::Error(match lost.is_empty() {
                _ if is_prolog => launch_failure(step, node, &loss),
                true => format!("{node}: output of StepId={step} may be missing: {loss}"),
                false => format!("{node}: {} of StepId={step} failed: {loss}", tasks(&lost)),
            }));
        }
        if !lost.is_empty() {
            component.failed = component.failed.union(&lost);
            self.worst = self.worst.max(Some(if is_prolog { PROLOG_EXIT } else { Exit::Code(1) }));
            if !self.is_ending && !self.survives_nodes {
                self.end(EndCause::Killed);
            }
            self.with_hub(|hub| hub.part_ended(index as u32));
        }
        self.open_links -= 1;
        if self.open_links == 0 {
            self.chores.add(Chore::Finish);
        }
    }

    fn on_controller(&mut self, component: Option<usize>, event: Event) {
        match event {
            Event::Notice(text) => self.chores.add(Chore::Info(text.to_string())),
            Event::NodeFailed(name) => {
                let is_it = |node: &NodeTasks| node.name == name && component.is_none_or(|it| it == node.component);
                let Some(index) = self.nodes.iter().position(is_it) else { return };
                // It may have been relaying for others, and its silence would never end.
                self.nodes[index].trunk.iter().for_each(|trunk| trunk.abort());
                if self.nodes[index].is_open {
                    // Or the input that it never takes would hold back that of the others.
                    self.nodes[index].task.abort();
                    self.chores.add(Chore::Error(format!("Node failure on {name}")));
                    self.close(index, None);
                }
            }
            Event::Ended(..) => {
                component.into_iter().for_each(|index| self.end_component(index));
                if component.is_none() || self.components.iter().all(|component| component.is_over) {
                    self.limit_patience();
                }
            }
            Event::Queued(_) | Event::Started(_) | Event::Feed(_) => {}
        }
    }

    /// A node that ran tasks has been heard before the controller lets the step go, so no other is worth waiting for.
    fn end_component(&mut self, component: usize) {
        self.components[component].is_over = true;
        for index in 0..self.nodes.len() {
            if self.nodes[index].component == component && !self.nodes[index].was_heard {
                self.close(index, Some("the step ended before the node was reached".into()));
            }
        }
    }

    /// The terminal is that of the first component's rank 0.
    pub fn resize(&self, size: WindowSize) {
        let holder = self.nodes.iter().find(|node| node.component == 0 && node.running.contains(0));
        let _ = holder.map(|node| node.link.send(Errand::Resize(size)));
    }

    /// With nobody to read them, the tasks end as they would behind a pipe of their own.
    fn on_write_failure(&mut self, error: &io::Error) {
        if error.kind() != ErrorKind::BrokenPipe {
            console::error(format_args!("cannot write the tasks' output: {}", sluice_model::describe(error)));
            self.worst = self.worst.max(Some(Exit::Code(1)));
        }
        self.tell(|| Errand::Signal(Signal(Known::SIGPIPE as i32)));
        self.end(EndCause::Finished);
    }

    pub fn on_signal(&mut self, signal: Known) {
        let is_recent = |then: Option<Instant>| then.is_some_and(|then| then.elapsed() < SIGNAL_PAIR);
        match signal {
            Known::SIGCONT => self.last_continue = Some(Instant::now()),
            Known::SIGTSTP | Known::SIGWINCH => {}
            Known::SIGTERM | Known::SIGHUP | Known::SIGQUIT => {
                // This pair is how a job is ended, and its tasks have the same time to go as its script has.
                let is_end_of_job = signal == Known::SIGTERM && is_recent(self.last_continue);
                self.force();
                self.end(if is_end_of_job { EndCause::Finished } else { EndCause::Killed });
            }
            Known::SIGINT if self.is_forced => self.give_up(),
            Known::SIGINT if self.interrupt == Interrupt::Status && !is_recent(self.last_interrupt) => {
                self.last_interrupt = Some(Instant::now());
                console::info("interrupt (one more within 1 sec to abort)");
                status(&self.components, &self.nodes).into_iter().for_each(console::info);
            }
            Known::SIGINT => {
                self.components
                    .iter()
                    .for_each(|it| console::info(format_args!("sending Ctrl-C to StepId={}", it.step)));
                self.tell(|| Errand::Signal(Signal::INT));
                if self.interrupt != Interrupt::Forward {
                    self.force();
                    self.interrupt_ends_at = Some(Instant::now() + INTERRUPT_GRACE);
                }
            }
            other => self.tell(|| Errand::Signal(Signal(other as i32))),
        }
    }

    pub fn on_time(&mut self, now: Instant) {
        if self.interrupt_ends_at.take_if(|at| *at <= now).is_some() {
            self.end(EndCause::Cancelled);
        }
        let has_tasks = self.nodes.iter().any(|node| !node.running.is_empty());
        if self.wait_ends_at.take_if(|at| *at <= now).is_some() && has_tasks && !self.is_ending {
            self.info(format!("First task exited {}s ago", self.wait.unwrap_or_default().as_secs()));
            status(&self.components, &self.nodes).into_iter().for_each(|line| self.info(line));
            self.announce_termination();
            self.announce_abort();
            self.end(EndCause::Killed);
        }
        // Unless the user wants out, output that has arrived is written however long that takes.
        if self.give_up_at.take_if(|at| *at <= now).is_some() && (has_tasks || self.is_forced) {
            console::error("Timed out waiting for job step to complete");
            self.give_up();
        }
    }

    fn force(&mut self) {
        if !std::mem::replace(&mut self.is_forced, true) {
            self.info("forcing job termination".into());
        }
        self.announce_abort();
        self.limit_patience();
        self.is_ending = true;
    }

    fn give_up(&mut self) {
        self.worst = self.worst.max(Some(Exit::Signal(Signal::KILL)));
        self.is_over = true;
    }

    fn limit_patience(&mut self) {
        self.give_up_at = self.give_up_at.or(Instant::now().checked_add(self.end_patience));
    }

    fn announce_abort(&mut self) {
        if !std::mem::replace(&mut self.is_abort_announced, true) {
            let seconds = self.end_patience.as_secs();
            self.info(format!("Job step aborted: Waiting up to {seconds} seconds for job step to finish."));
        }
    }

    fn end(&mut self, cause: EndCause) {
        self.is_ending = true;
        self.tell(|| Errand::End(cause));
    }

    fn announce_termination(&mut self) {
        let lines: Vec<_> = self.components.iter().map(|it| format!("Terminating StepId={}", it.step)).collect();
        lines.into_iter().for_each(|line| self.info(line));
    }

    fn tell(&self, errand: impl Fn() -> Errand) {
        self.nodes.iter().filter(|node| node.is_open).for_each(|node| drop(node.link.send(errand())));
    }

    fn info(&mut self, message: String) {
        if !self.is_quiet {
            self.chores.add(Chore::Info(message));
        }
    }
}
