//! The nodes and their connections. A connection keeps its messages in order for any length of time, and loses them
//! only when it breaks.

use std::collections::BTreeMap;

use sluice_model::message::{Report, StepOutcome, Unkillable};
use sluice_model::{Exit, GresUnit, Name};

use super::checks::scripts;
use super::{Check, Fault, Simulation};
use crate::node::{FarEnd, Node};

#[derive(Default)]
pub(super) struct Network {
    /// `CutBothWays`, `CutOrders` or `CutReports`.
    pub cuts: BTreeMap<Name, Fault>,
    /// What nodes have said of runs. It may come again at any time.
    heard: Vec<(Name, Report)>,
    /// What these nodes had before they lost a device.
    pub devices: BTreeMap<Name, Vec<GresUnit>>,
}

impl Simulation {
    pub(super) fn node_names(&self) -> Vec<Name> {
        self.world.nodes.keys().cloned().collect()
    }

    pub(super) fn node(&mut self, name: &str) -> &mut Node {
        self.world.nodes.get_mut(name).expect("no machine is ever taken away")
    }

    fn any_node(&mut self) -> Name {
        let names = self.node_names();
        self.draw.pick(&names)
    }

    pub(super) fn vary_scripts(&mut self) {
        let name = self.any_node();
        scripts::vary(self.world.scripts_of(&name), &mut self.draw.rng);
        scripts::vary(&mut self.world.controller_scripts, &mut self.draw.rng);
        self.world.extensions.stage =
            crate::Script { seconds: self.draw.pick(&[0, 0, 3, 40]), exit_code: self.draw.one_in(10).into() };
        self.world.extensions.refuses_completions = self.draw.one_in(2);
    }

    /// Some of the messages of some of the nodes.
    pub(super) fn deliver(&mut self) -> Check {
        for name in self.node_names() {
            let cut = self.network.cuts.get(&name).copied();
            for _ in 0..self.draw.pick(&[0, 0, 1, 2, 5, 20]) {
                if cut.is_none_or(|cut| cut == Fault::CutReports) {
                    self.deliver_order(&name);
                }
                if cut.is_none_or(|cut| cut == Fault::CutOrders) {
                    self.deliver_report(&name);
                }
            }
        }
        Ok(())
    }

    fn deliver_order(&mut self, name: &Name) {
        let (now, node) = (self.world.now(), self.node(name));
        let Some(order) = node.next_order() else { return };
        if node.wire.as_ref().is_some_and(|wire| wire.far_end == FarEnd::Deposed) {
            self.note(Fault::OrderOfDeposedLeader);
        }
        self.log(format_args!("{name} gets {order:?}"));
        if self.draw.one_in(10) {
            self.note(Fault::DoubledOrder);
            self.node(name).obey(order.clone(), now);
        }
        self.node(name).obey(order, now);
        self.node(name).advance(now);
    }

    fn deliver_report(&mut self, name: &Name) {
        let Some(report) = self.node(name).next_report() else { return };
        self.log(format_args!("{name} reports {report:?}"));
        self.coverage.note(&report);
        if let Report::StepEnded(_, outcome, _) = &report {
            self.coverage.note(outcome);
        }
        if self.draw.one_in(10) {
            self.note(Fault::DoubledReport);
            self.world.cluster.report(name, report.clone());
        }
        if matches!(report, Report::StepEnded(..) | Report::Cleared(_)) {
            self.network.heard.push((name.clone(), report.clone()));
        }
        self.world.cluster.report(name, report);
        if self.draw.one_in(10) {
            self.repeat_old_report();
        }
    }

    fn repeat_old_report(&mut self) {
        let Some((name, report)) = self.draw.choose(&self.network.heard) else { return };
        if self.node(&name).takes_orders() {
            self.note(Fault::StaleReport);
            self.log(format_args!("{name} repeats {report:?}"));
            self.world.cluster.report(&name, report);
        }
    }

    pub(super) fn reconnect(&mut self) -> Check {
        self.network.cuts.retain(|_, _| !self.draw.one_in(3));
        for name in self.node_names() {
            if !self.node(&name).is_connected() && !self.network.cuts.contains_key(&name) && !self.draw.one_in(4) {
                self.log(format_args!("{name} registers"));
                self.world.register(&name);
            }
        }
        Ok(())
    }

    pub(super) fn fail_network(&mut self) -> Check {
        let name = self.any_node();
        let Some(wire) = &self.node(&name).wire else { return Ok(()) };
        let losses = [(Fault::LostOrder, wire.orders.len()), (Fault::LostReport, wire.reports.len())];
        self.log(format_args!("the connection of {name} fails"));
        if self.draw.one_in(2) {
            let cut = self.draw.pick(&[Fault::CutBothWays, Fault::CutOrders, Fault::CutReports]);
            self.note(cut);
            self.network.cuts.insert(name, cut);
        } else {
            losses.into_iter().filter(|(_, count)| *count > 0).for_each(|(fault, _)| self.note(fault));
            self.break_connection(&name);
        }
        Ok(())
    }

    /// The controller does not always notice.
    fn break_connection(&mut self, name: &Name) {
        if self.node(name).is_connected() && self.draw.one_in(3) {
            self.note(Fault::HalfOpenConnection);
            self.node(name).wire = None;
        }
        self.world.disconnect(name);
    }

    pub(super) fn fail_node(&mut self) -> Check {
        let (name, now) = (self.any_node(), self.world.now());
        self.log(format_args!("trouble on {name}"));
        match self.draw.number(0..=9) {
            0 | 1 => {
                self.note(Fault::DaemonRestart);
                self.break_connection(&name);
                self.node(&name).restart_daemon(now);
            }
            2 | 3 => {
                self.note(Fault::Reboot);
                self.break_connection(&name);
                self.node(&name).reboot(now);
                self.vary_devices(&name);
            }
            4 => {
                let node = self.node(&name);
                let step = node.steps.keys().next().copied().filter(|_| node.unkillable.is_none());
                node.unkillable = step.map(|step| Unkillable { step, pid: 99 });
                node.report(Report::Unkillable(node.unkillable));
            }
            5 => self.node(&name).report(Report::HealthCheckDue),
            _ => {
                let [requeue, requeue_and_hold, out_of_memory] =
                    [Exit::Code(8), Exit::Code(9), Exit::OUT_OF_MEMORY].map(StepOutcome::Exited);
                let (no_login, fault) = (StepOutcome::NoLoginEnvironment, StepOutcome::NodeFault("no spool".into()));
                let mishap = self.draw.pick(&[requeue, requeue_and_hold, out_of_memory, no_login, fault]);
                self.node(&name).mishap = Some(mishap);
            }
        }
        Ok(())
    }

    /// With a boot, a device can go or come back.
    fn vary_devices(&mut self, name: &Name) {
        let devices = self.node(name).gres.clone();
        if let Some(all) = self.network.devices.remove(name) {
            self.node(name).gres = all;
        } else if !devices.is_empty() && self.draw.one_in(2) {
            self.note(Fault::LostDevice);
            self.node(name).gres.remove(0);
            self.network.devices.insert(name.clone(), devices);
        }
    }
}
