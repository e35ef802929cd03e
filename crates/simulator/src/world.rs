//! A controller, its store and its nodes, moved one small step at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::{self, Write};
use std::time::Duration;

use sluice_config::Config;
use sluice_core::{Caller, Cluster, ControllerScript, Effect, Mail, Output, PowerCall, PowerProgram, Recovery, Role};
use sluice_model::grammar::Signal;
use sluice_model::message::{BatchLaunch, BatchProgram, Change, JobVerb, Joining, Order, Reply, Report, Request};
use sluice_model::{
    Epoch, Fingerprint, Gid, GresUnit, InitialNodeState, JobId, JobKind, Name, Nonce, ReceiptId, RecordKey, Refusal,
    Shared, Timestamp, Uid, User,
};

use crate::disk::Disk;
use crate::node::{FarEnd, Node};
use crate::{Extensions, History, SiteScripts};

/// Of commits and deliveries at one moment. More mean that the controller and the nodes go round in circles.
const MOST_ROUNDS: usize = 100_000;

pub struct World {
    config: Shared<Config>,
    now: Timestamp,
    pub(crate) cluster: Cluster,
    pub(crate) disk: Disk,
    pub history: History,
    pub(crate) nodes: BTreeMap<Name, Node>,
    pub controller_scripts: SiteScripts,
    pub extensions: Extensions,
    /// Each `ResvProlog` and `ResvEpilog` that was run, with its argument.
    pub reservation_scripts: Vec<String>,
    /// Each call of a power saving program, and each order to reboot: `Resume n[1-2]`.
    pub power_calls: Vec<String>,
    /// They connect only after `boot`.
    pub(crate) switched_off: BTreeSet<Name>,
    /// A machine boots when it is told to, and only has to be connected.
    pub(crate) machines_obey: bool,
    /// Committed, and not yet acted on.
    pub(crate) effects: VecDeque<Effect>,
    /// The number of the connection that each `Effect::Welcome` to come is for.
    welcomes: VecDeque<u64>,
    connections: u64,
    mail: Vec<Mail>,
    keys_used: u128,
    /// All that has happened, if that is wanted.
    pub(crate) trace: Option<String>,
}

/// Uid 0 is the operator. A user is in one group, named `groupN` after the uid.
pub fn caller(uid: u32) -> Caller {
    let (name, group_name) = (format!("user{uid}").into(), format!("group{uid}").into());
    let user = User { uid: Uid(uid), gid: Gid(uid), name, group_name, groups: Vec::new() };
    Caller { user: user.into(), role: if uid == 0 { Role::Root } else { Role::User } }
}

impl World {
    /// With every node connected, but for those in the cloud.
    pub fn new(config: Config) -> Self {
        let (config, now) = (Shared::from(config), Timestamp::from_seconds(1_700_000_000));
        let mut world = Self {
            cluster: Cluster::recover(config.clone(), Vec::new(), Recovery::Jobs, now),
            nodes: config
                .nodes
                .iter()
                .map(|spec| (spec.name.clone(), Node::new(spec.clone(), &config.gres, now)))
                .collect(),
            power_calls: Vec::new(),
            machines_obey: false,
            switched_off: config
                .nodes
                .iter()
                .filter(|spec| spec.initial_state == InitialNodeState::Cloud)
                .map(|spec| spec.name.clone())
                .collect(),
            config,
            now,
            disk: Disk::default(),
            history: History::default(),
            controller_scripts: SiteScripts::default(),
            extensions: Extensions::default(),
            reservation_scripts: Vec::new(),
            effects: VecDeque::new(),
            welcomes: VecDeque::new(),
            connections: 0,
            mail: Vec::new(),
            keys_used: 0,
            trace: None,
        };
        world.extensions.meet_controller(&mut world.cluster);
        world.connect_all();
        world
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn set_history_backlog(&mut self, entries: u64) {
        self.cluster.set_history_backlog(entries);
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn mail(&self) -> &[Mail] {
        &self.mail
    }

    pub fn signals_to(&self, job: JobId) -> Vec<Signal> {
        let signals = self.nodes.values().flat_map(|node| &node.signals);
        signals.filter(|(run, _)| run.job == job).map(|(_, signal)| *signal).collect()
    }

    pub fn scripts_of(&mut self, node: &str) -> &mut SiteScripts {
        &mut self.nodes.get_mut(node).expect("the node is in the configuration").scripts
    }

    /// What the node will report when it next registers.
    pub fn gres_of(&mut self, node: &str) -> &mut Vec<GresUnit> {
        &mut self.nodes.get_mut(node).expect("the node is in the configuration").gres
    }

    pub fn health_checks_of(&self, node: &str) -> usize {
        self.nodes.get(node).map_or(0, |node| node.health_checks)
    }

    /// Has the node say what its emulation would not, and lets all that follows at once happen.
    pub fn report(&mut self, node: &str, report: Report) {
        if let Some(node) = self.nodes.get_mut(node) {
            if let Report::Unkillable(process) = report {
                node.unkillable = process;
            }
            node.report(report);
        }
        self.quiesce();
    }

    /// How many records and blobs the store holds.
    pub fn stored(&self) -> (usize, usize) {
        (self.disk.records.len(), self.disk.blobs.len())
    }

    /// Makes a change, and lets all that follows from it at once happen.
    pub fn change(&mut self, caller: &Caller, change: Change) -> Reply {
        let key = self.new_key();
        let reply = self.send(caller, key, None, change);
        self.cluster.discard_receipt(ReceiptId(caller.uid(), key));
        self.quiesce();
        reply
    }

    /// As `slurmdbd` would send them, with all that follows at once.
    pub fn change_registry(&mut self, changes: Vec<sluice_model::accounting::RegistryChange>) {
        self.cluster.change_registry(changes);
        self.quiesce();
    }

    /// As on a new connection to `slurmdbd`.
    pub fn set_registry(&mut self, registry: sluice_model::accounting::Registry) {
        self.cluster.set_registry(registry);
        self.quiesce();
    }

    /// Lets time pass, with connected nodes sending their heartbeats.
    pub fn pass(&mut self, duration: Duration) {
        let end = self.now + duration;
        let heartbeat = self.config.settings.slurmd_timeout.map_or(duration, |timeout| timeout / 3);
        while self.now < end {
            let exits = self.nodes.values().filter_map(Node::next_exit).chain(self.controller_scripts.next_exit());
            let exits = exits.chain(self.extensions.next_exit());
            let next = exits.chain(self.cluster.next_due()).fold(end.min(self.now + heartbeat), Timestamp::min);
            self.set_clock(next.max(self.now));
            self.quiesce();
        }
    }

    /// `kill -9`, and a new controller. No node is connected to it yet.
    pub fn crash_controller(&mut self, recovery: Recovery) {
        self.nodes.values_mut().for_each(|node| node.wire = None);
        self.replace_controller(recovery);
    }

    /// The nodes have not noticed, and still get the orders that are on their way.
    pub(crate) fn replace_controller(&mut self, recovery: Recovery) {
        self.effects.clear();
        self.welcomes.clear();
        self.controller_scripts.kill_all();
        self.nodes.values_mut().flat_map(|node| &mut node.wire).for_each(|wire| wire.far_end = FarEnd::Deposed);
        let records = self.disk.records.values().cloned().collect();
        self.cluster = Cluster::recover(self.config.clone(), records, recovery, self.now);
        self.extensions.meet_controller(&mut self.cluster);
    }

    /// The machines of new nodes are there, and have yet to connect. Those of removed nodes stay, and are refused.
    pub fn reconfigure(&mut self, files: Config) -> Result<(), Refusal> {
        self.cluster.reconfigure(files.into())?;
        self.config = self.cluster.files();
        for spec in &self.config.nodes {
            self.nodes.entry(spec.name.clone()).or_insert_with(|| Node::new(spec.clone(), &self.config.gres, self.now));
        }
        Ok(())
    }

    /// A `slurmd -Z` that has yet to connect.
    pub fn add_dynamic_node(&mut self, line: &str) {
        for spec in self.config.define_nodes(line).expect("the line is sound").0 {
            let mut node = Node::new(spec.clone(), &self.config.gres, self.now);
            node.joining = Some(Joining::Defined(line.into()));
            self.nodes.insert(spec.name, node);
        }
    }

    pub fn connect_all(&mut self) {
        self.nodes.keys().cloned().collect::<Vec<_>>().iter().for_each(|name| self.connect(name));
        self.quiesce();
    }

    pub fn disconnect(&mut self, name: &str) {
        let wire = self.nodes.get_mut(name).and_then(|node| node.wire.take());
        if wire.is_some_and(|wire| wire.far_end != FarEnd::Deposed) {
            self.cluster.disconnected(name);
        }
    }

    pub fn reboot(&mut self, name: &str) {
        self.disconnect(name);
        self.nodes.get_mut(name).into_iter().for_each(|node| node.reboot(self.now));
    }

    /// The machine starts afresh, and its daemon registers.
    pub fn boot(&mut self, name: &str) {
        self.switched_off.remove(name);
        self.reboot(name);
        self.connect(name);
        self.quiesce();
    }

    fn switch(&mut self, call: &PowerCall) {
        self.power_calls.push(format!("{:?} {}", call.program, call.nodes));
        for name in call.nodes.iter() {
            match call.program {
                PowerProgram::Suspend => {
                    self.reboot(&name);
                    self.switched_off.insert(name.into());
                }
                PowerProgram::Resume | PowerProgram::Reboot => self.tell_to_boot(&name),
                PowerProgram::ResumeFail => {}
            }
        }
    }

    fn tell_to_boot(&mut self, name: &str) {
        if self.machines_obey {
            self.switched_off.remove(name);
            self.reboot(name);
        }
    }

    pub(crate) fn log(&mut self, line: fmt::Arguments) {
        if let Some(trace) = &mut self.trace {
            _ = writeln!(trace, "{} {line}", self.now.seconds());
        }
    }

    pub(crate) fn new_key(&mut self) -> Nonce {
        self.keys_used += 1;
        Nonce(self.keys_used.to_be_bytes())
    }

    /// The reply counts only once `commit` has run.
    pub(crate) fn send(&mut self, caller: &Caller, key: Nonce, kept: Option<Fingerprint>, change: Change) -> Reply {
        let caller = &self.cluster.promoted(caller.clone());
        // The controller adds a ruling after it has checked the request.
        let as_sent = match &change {
            Change::Control(jobs, JobVerb::RuledUpdate(edits, _)) => {
                Change::Control(jobs.clone(), JobVerb::Update(edits.clone()))
            }
            change => change.clone(),
        };
        match caller.may_send(&Request::Change(key, as_sent)) {
            Ok(()) => self.cluster.change_and_keep(ReceiptId(caller.uid(), key), kept, caller, change),
            Err(cause) => Reply::Refused(cause.into()),
        }
    }

    pub(crate) fn set_clock(&mut self, now: Timestamp) {
        self.now = now;
        self.cluster.advance(now);
        self.end_controller_scripts();
        for node in self.nodes.values_mut() {
            node.advance(now);
            node.report(Report::Heartbeat(Default::default()));
        }
    }

    /// Returns whether any has ended.
    fn end_controller_scripts(&mut self) -> bool {
        let ended = self.controller_scripts.advance(self.now);
        for &(run, kind, exit) in &ended {
            self.cluster.controller_script_ended(ControllerScript { run, kind }, exit);
        }
        let is_committed = |serial| self.disk.records.contains_key(&RecordKey::Completion(serial));
        let has_taken = self.extensions.take_completions(&mut self.cluster, is_committed);
        self.extensions.end_stages(&mut self.cluster, self.now) || has_taken || !ended.is_empty()
    }

    fn connect(&mut self, name: &str) {
        if self.nodes.get(name).is_some_and(|node| !node.is_connected()) {
            self.commit();
            self.release();
            self.register(name);
        }
    }

    /// The node gives up the connection that it had.
    pub(crate) fn register(&mut self, name: &str) {
        self.forget_runs_of_nodes_not_up();
        let Some(node) = self.nodes.get_mut(name).filter(|_| !self.switched_off.contains(name)) else { return };
        let registration = node.registration();
        let held = registration.steps.clone();
        let is_admitted = self.cluster.admit(&[&registration]).iter().all(Result::is_ok);
        node.wire = None;
        if is_admitted && self.cluster.register(registration).is_ok() {
            self.connections += 1;
            self.welcomes.push_back(self.connections);
            let wire = node.wire.get_or_insert_default();
            (wire.far_end, wire.registered) = (FarEnd::Registering(self.connections), held);
        }
    }

    fn commit(&mut self) {
        let output = self.hand_over();
        self.write(output);
    }

    /// Closes a batch. The next one builds while this is written.
    pub(crate) fn hand_over(&mut self) -> Output {
        self.cluster.settle();
        self.forget_runs_of_nodes_not_up();
        self.cluster.take_output()
    }

    pub(crate) fn write(&mut self, output: Output) {
        output.writes.iter().for_each(|write| self.log(format_args!("write {write:?}")));
        let brief = output.effects.iter().filter(|effect| !matches!(effect, Effect::SettingsChanged(_)));
        brief.for_each(|effect| self.log(format_args!("effect {effect:?}")));
        self.disk.commit(output.writes);
        self.history.apply(output.history);
        self.effects.extend(output.effects);
    }

    /// Such a node owes no epilog.
    fn forget_runs_of_nodes_not_up(&mut self) {
        let can_be_away = self.machines_obey || !self.config.helpers.helpers.is_empty();
        if !can_be_away || !self.cluster.settings().scripts.epilog.are_set() {
            return;
        }
        let views = self.cluster.list_nodes(&caller(0), None, Default::default()).into_iter().flatten();
        for view in views.filter(|view| !view.status.is_up()) {
            self.nodes.get_mut(&view.spec.name).into_iter().for_each(|node| node.begun.clear());
        }
    }

    pub(crate) fn release(&mut self) {
        self.release_first(usize::MAX);
    }

    pub(crate) fn release_first(&mut self, count: usize) {
        for _ in 0..count {
            let Some(effect) = self.effects.pop_front() else { return };
            self.carry_out(effect);
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Power(call) => self.switch(&call),
            Effect::Order(node, Order::Reboot(_)) => {
                self.power_calls.push(format!("Order {node}"));
                self.tell_to_boot(&node);
            }
            Effect::Order(node, Order::SwitchFeatures(switch)) => {
                self.power_calls.push(format!("Switch {node} {}", switch.features.join(",")));
                self.nodes.get_mut(&node).into_iter().for_each(|node| node.features = switch.features.clone());
                if switch.reboots { self.tell_to_boot(&node) } else { self.disconnect(&node) }
            }
            Effect::Order(node, order) => self.put_on_wire(&node, order),
            Effect::Launch(node, launch) => {
                self.launch_order(launch).into_iter().for_each(|order| self.put_on_wire(&node, order));
            }
            Effect::Welcome(node) => self.welcome(&node),
            Effect::Disconnect(node) if self.nodes.get(&node).is_some_and(Node::takes_orders) => self.disconnect(&node),
            Effect::RunScript(script, _) => self.controller_scripts.start(script.run, script.kind, self.now),
            Effect::KillScript(script) => self.controller_scripts.kill(script.run, script.kind),
            Effect::Mail(mail) => self.mail.push(*mail),
            Effect::ReservationScript(program, name) => {
                self.reservation_scripts.push(format!("{} {name}", program.display()))
            }
            Effect::StageBuffer(view) => self.extensions.start_stage(&view.job, self.now),
            Effect::RunTrigger(call) => {
                self.extensions.trigger_calls.push(format!("{} {}", call.program, call.argument.unwrap_or_default()));
            }
            Effect::DeliverCompletions | Effect::Disconnect(_) | Effect::SettingsChanged(_) => {}
            Effect::Tell(..) | Effect::Log(_) | Effect::Shutdown(_) => {}
        }
    }

    fn welcome(&mut self, node: &Name) {
        let awaited = self.welcomes.pop_front().map(FarEnd::Registering);
        let wire = self.nodes.get_mut(node).and_then(|node| node.wire.as_mut());
        if let Some(wire) = wire.filter(|wire| Some(wire.far_end) == awaited) {
            wire.far_end = FarEnd::Leader;
            wire.orders.push_back(Order::Welcome { epoch: Epoch::default(), grant_key: Vec::new() });
        }
    }

    /// `None` if the job has left the list since.
    fn launch_order(&self, launch: BatchLaunch) -> Option<Order> {
        let JobKind::Batch { script, environment } = *launch.job.spec.kind else {
            unreachable!("only scripts are launched")
        };
        let stored = |id| self.disk.blobs.get(&id).cloned();
        let user = launch.job.spec.owner.clone();
        Some(Order::Launch(launch, BatchProgram { script: stored(script)?, environment: stored(environment)?, user }))
    }

    fn put_on_wire(&mut self, node: &Name, order: Order) {
        if let Some(wire) = self.nodes.get_mut(node).filter(|it| it.takes_orders()).and_then(|it| it.wire.as_mut()) {
            wire.orders.push_back(order);
        }
    }

    /// Delivers the next order and the next report. Returns whether there was either.
    fn deliver(&mut self, name: &Name) -> bool {
        let Some(node) = self.nodes.get_mut(name) else { return false };
        node.advance(self.now);
        let (order, report) = (node.next_order(), node.next_report());
        let has_any = order.is_some() || report.is_some();
        order.into_iter().for_each(|order| node.obey(order, self.now));
        report.into_iter().for_each(|report| self.cluster.report(name, report));
        has_any
    }

    pub fn quiesce(&mut self) {
        let names: Vec<Name> = self.nodes.keys().cloned().collect();
        for _ in 0..MOST_ROUNDS {
            self.commit();
            self.release();
            let mut is_quiet = self.cluster.next_due().is_none_or(|due| due > self.now);
            self.cluster.advance(self.now);
            is_quiet &= !self.end_controller_scripts();
            for name in &names {
                while self.deliver(name) {
                    is_quiet = false;
                }
            }
            if is_quiet {
                return;
            }
        }
        panic!("the cluster does not come to rest");
    }
}
