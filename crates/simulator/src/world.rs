//! A controller, its store and its nodes, moved one small step at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use sluice_config::Config;
use sluice_core::{Caller, Cluster, ControllerScript, Effect, Mail, PowerCall, PowerProgram, Recovery, Role};
use sluice_model::grammar::Signal;
use sluice_model::message::{BatchLaunch, BatchProgram, Change, Joining, Order, Reply, Report, Request};
use sluice_model::{
    Gid, GresUnit, InitialNodeState, JobId, JobKind, Name, Nonce, ReceiptId, Refusal, Shared, Timestamp, Uid, User,
};

use crate::disk::Disk;
use crate::node::Node;
use crate::{History, SiteScripts};

pub struct World {
    config: Shared<Config>,
    now: Timestamp,
    cluster: Cluster,
    pub(crate) disk: Disk,
    pub history: History,
    pub(crate) nodes: BTreeMap<Name, Node>,
    pub controller_scripts: SiteScripts,
    /// Each `ResvProlog` and `ResvEpilog` that was run, with its argument.
    pub reservation_scripts: Vec<String>,
    /// Each call of a power saving program, and each order to reboot: `Resume n[1-2]`.
    pub power_calls: Vec<String>,
    /// They connect only after `boot`.
    pub(crate) switched_off: BTreeSet<Name>,
    /// A machine boots when it is told to, and only has to be connected.
    pub(crate) machines_obey: bool,
    /// Committed, and not yet acted on.
    effects: Vec<Effect>,
    mail: Vec<Mail>,
    keys_used: u128,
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
            reservation_scripts: Vec::new(),
            effects: Vec::new(),
            mail: Vec::new(),
            keys_used: 0,
        };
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
        let reply = self.send(caller, key, change);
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
            let next = exits.chain(self.cluster.next_due()).fold(end.min(self.now + heartbeat), Timestamp::min);
            self.set_clock(next.max(self.now));
            self.quiesce();
        }
    }

    /// `kill -9`, and a new controller. No node is connected to it yet.
    pub fn crash_controller(&mut self, recovery: Recovery) {
        self.effects.clear();
        self.controller_scripts.kill_all();
        self.nodes.values_mut().for_each(|node| node.wire = None);
        let records = self.disk.records.values().cloned().collect();
        self.cluster = Cluster::recover(self.config.clone(), records, recovery, self.now);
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
        if self.nodes.get_mut(name).and_then(|node| node.wire.take()).is_some() {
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

    pub(crate) fn new_key(&mut self) -> Nonce {
        self.keys_used += 1;
        Nonce(self.keys_used.to_be_bytes())
    }

    /// The reply counts only once `commit` has run.
    pub(crate) fn send(&mut self, caller: &Caller, key: Nonce, change: Change) -> Reply {
        let caller = &self.cluster.promoted(caller.clone());
        match caller.may_send(&Request::Change(key, change.clone())) {
            Ok(()) => self.cluster.change(ReceiptId(caller.uid(), key), caller, change),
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
        !ended.is_empty()
    }

    pub(crate) fn connect(&mut self, name: &str) {
        if self.nodes.get(name).is_none_or(|node| node.wire.is_some()) {
            return;
        }
        // Orders for the connection before this one went nowhere.
        self.commit();
        self.release();
        if let Some(node) = self.nodes.get_mut(name).filter(|_| !self.switched_off.contains(name)) {
            let registration = node.connect();
            let is_admitted = self.cluster.admit(&[&registration]).iter().all(Result::is_ok);
            if !is_admitted || self.cluster.register(registration).is_err() {
                node.wire = None;
            }
        }
    }

    pub(crate) fn commit(&mut self) {
        self.cluster.settle();
        let output = self.cluster.take_output();
        self.disk.commit(output.writes);
        self.history.apply(output.history);
        self.effects.extend(output.effects);
        if self.machines_obey {
            self.forget_runs_of_nodes_not_up();
        }
    }

    /// Such a node owes no epilog.
    fn forget_runs_of_nodes_not_up(&mut self) {
        let views = self.cluster.list_nodes(&caller(0), None, Default::default()).into_iter().flatten();
        for view in views.filter(|view| !view.status.is_up()) {
            self.nodes.get_mut(&view.spec.name).into_iter().for_each(|node| node.begun.clear());
        }
    }

    pub(crate) fn release(&mut self) {
        for effect in std::mem::take(&mut self.effects) {
            match effect {
                Effect::Power(call) => self.switch(&call),
                Effect::Order(node, Order::Reboot(_)) => {
                    self.power_calls.push(format!("Order {node}"));
                    self.tell_to_boot(&node);
                }
                Effect::Order(node, order) => self.put_on_wire(&node, order),
                Effect::Launch(node, launch) => self.put_on_wire(&node, self.launch_order(launch)),
                Effect::Disconnect(node) => self.disconnect(&node),
                Effect::RunScript(script, _) => self.controller_scripts.start(script.run, script.kind, self.now),
                Effect::KillScript(script) => self.controller_scripts.kill(script.run, script.kind),
                Effect::Mail(mail) => self.mail.push(*mail),
                Effect::ReservationScript(program, name) => {
                    self.reservation_scripts.push(format!("{} {name}", program.display()))
                }
                Effect::SettingsChanged(_) => {}
                Effect::Welcome(_) | Effect::Tell(..) | Effect::Log(_) | Effect::Shutdown(_) => {}
            }
        }
    }

    fn launch_order(&self, launch: BatchLaunch) -> Order {
        let JobKind::Batch { script, environment } = launch.job.spec.kind else {
            unreachable!("only scripts are launched")
        };
        let stored = |id| self.disk.blobs.get(&id).expect("a job's blobs are stored as long as it is").clone();
        let user = launch.job.spec.owner.clone();
        Order::Launch(launch, BatchProgram { script: stored(script), environment: stored(environment), user })
    }

    fn put_on_wire(&mut self, node: &Name, order: Order) {
        if let Some(wire) = self.nodes.get_mut(node).and_then(|node| node.wire.as_mut()) {
            wire.orders.push_back(order);
        }
    }

    /// Delivers the next order and the next report, so many times each. Returns whether there was either.
    pub(crate) fn deliver(&mut self, name: &Name, copies: usize) -> bool {
        let Some(node) = self.nodes.get_mut(name) else { return false };
        let Some(wire) = &mut node.wire else { return false };
        let (order, report) = (wire.orders.pop_front(), wire.reports.pop_front());
        for _ in 0..copies {
            order.iter().for_each(|order| node.obey(order.clone(), self.now));
            report.iter().for_each(|report| self.cluster.report(name, report.clone()));
        }
        node.advance(self.now);
        order.is_some() || report.is_some()
    }

    pub fn quiesce(&mut self) {
        let names: Vec<Name> = self.nodes.keys().cloned().collect();
        loop {
            self.commit();
            self.release();
            let mut is_quiet = self.cluster.next_due().is_none_or(|due| due > self.now);
            self.cluster.advance(self.now);
            is_quiet &= !self.end_controller_scripts();
            for name in &names {
                while self.deliver(name, 1) {
                    is_quiet = false;
                }
            }
            if is_quiet {
                return;
            }
        }
    }
}
