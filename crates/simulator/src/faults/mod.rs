//! The seeded fault simulation. Users submit and control jobs while the controller crashes around its commits,
//! connections break, messages come late or twice, replies are lost, nodes reboot, prologs and epilogs are
//! slow or fail, the cluster is reconfigured, and the clock jumps.
//! The invariants are checked after every step, and what users were promised is checked once all has healed.

mod history;
mod promises;
mod reshaping;
mod scripts;
mod workload;

use std::time::Duration;

use fastrand::Rng;
use sluice_config::Config;
use sluice_core::{Caller, Recovery};
use sluice_model::Nonce;
use sluice_model::message::{Change, JobFilter, JobVerb, NodeEdit, NodeStateEdit, Reply};

use crate::{World, caller};
use promises::Promises;

const CLUSTER: &str = "
    SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=100
    MinJobAge=0
    SlurmdTimeout=120
    ReturnToService=2
    RequeueExitHold=9
    Licenses=solver:2
    DependencyParameters=kill_invalid_depend
    NodeName=n[1-3] Sockets=1 CoresPerSocket=4 RealMemory=1000
    NodeName=n4 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=2000 Features=big
    PartitionName=main Nodes=ALL Default=YES
    PartitionName=side Nodes=n[3-4] PriorityTier=2
";

/// For every third cluster.
const POWER_SAVING: &str = "
    SuspendProgram=/suspend
    ResumeProgram=/resume
    RebootProgram=/reboot
    SuspendTime=40
    SuspendTimeout=10
    ResumeTimeout=200
    ResumeRate=3
";

/// A change whose sender has no answer yet.
struct Asking {
    caller: Caller,
    key: Nonce,
    change: Change,
    /// Given by the present controller, and not yet committed.
    reply: Option<Reply>,
}

struct Simulation {
    settings: String,
    world: World,
    chance: Rng,
    asking: Vec<Asking>,
    promises: Promises,
}

/// The error says which invariant or promise was broken.
pub fn simulate_faults(seed: u64, steps: usize) -> Result<(), String> {
    let mut chance = Rng::with_seed(seed);
    let power = if seed.is_multiple_of(3) { POWER_SAVING } else { "" };
    let settings = format!("{}\n{power}\n{CLUSTER}", scripts::invent_settings(&mut chance));
    let whole = Config::parse(&reshaping::whole(&settings)).map_err(|faults| faults.to_string())?;
    let mut world = World::new(whole.clone());
    world.machines_obey = !power.is_empty();
    world.add_dynamic_node(reshaping::DYNAMIC_NODE);
    let mut simulation = Simulation { settings, world, chance, asking: Vec::new(), promises: Promises::default() };
    for step in 0..steps {
        simulation.step();
        simulation.promises.check_invariants(&simulation.world).map_err(|fault| format!("step {step}: {fault}"))?;
    }
    simulation.world.reconfigure(whole).map_err(|refusal| refusal.to_string())?;
    simulation.heal();
    simulation.promises.check_kept(&simulation.world)
}

impl Simulation {
    fn step(&mut self) {
        let node = self.chance.choice(self.world.nodes.keys()).cloned().unwrap_or_default();
        scripts::vary(self.world.scripts_of(&node), &mut self.chance);
        scripts::vary(&mut self.world.controller_scripts, &mut self.chance);
        match self.chance.u8(..100) {
            0..15 => {
                let (caller, change) = workload::invent(&mut self.chance, &self.promises, self.world.now());
                self.asking.push(Asking { caller, key: self.world.new_key(), change, reply: None });
                self.ask();
            }
            15..38 => self.commit(),
            38..40 => reshaping::reshape(&mut self.world, &self.settings, &mut self.chance),
            40..75 => {
                for _ in 0..self.chance.u8(1..8) {
                    self.world.deliver(&node, if self.chance.u8(..10) == 0 { 2 } else { 1 });
                }
            }
            75..84 => self.world.set_clock(self.world.now() + Duration::from_secs(self.chance.u64(..20))),
            84..94 => self.world.connect(&node),
            94..96 => self.world.disconnect(&node),
            96 => self.crash(),
            97 => {
                self.world.commit();
                self.crash();
            }
            98 if self.chance.bool() => self.world.reboot(&node),
            98 => self.world.set_clock(self.world.now() + Duration::from_secs(self.chance.u64(..400))),
            _ => self.world.set_clock(self.world.now().minus(Duration::from_secs(self.chance.u64(..60)))),
        }
    }

    /// Everyone without an answer sends their change, again if need be.
    fn ask(&mut self) {
        for asking in &mut self.asking {
            asking.reply = Some(self.world.send(&asking.caller, asking.key, asking.change.clone()));
        }
    }

    fn commit(&mut self) {
        self.world.commit();
        self.world.release();
        self.asking.retain_mut(|asking| match asking.reply.take().filter(|_| self.chance.u8(..10) > 0) {
            Some(reply) => {
                self.promises.note(&asking.change, &reply);
                false
            }
            None => true,
        });
    }

    fn crash(&mut self) {
        self.asking.iter_mut().for_each(|asking| asking.reply = None);
        self.world.crash_controller(Recovery::Jobs);
    }

    fn heal(&mut self) {
        let of_nodes = self.world.nodes.values_mut().map(|node| &mut node.scripts);
        for scripts in of_nodes.chain([&mut self.world.controller_scripts]) {
            (scripts.prolog, scripts.epilog) = Default::default();
        }
        while !self.asking.is_empty() {
            self.ask();
            self.commit();
        }
        let (operator, all) = (caller(0), JobFilter::default());
        // A job that ends with RequeueExitHold's code is held again each time, so those are cancelled in the end.
        // That frees their dependants, which may do the same.
        let held = JobFilter { states: vec![sluice_model::JobState::SpecialExit], ..JobFilter::default() };
        let has_held =
            |world: &World| world.cluster().list_jobs(&operator, &held).is_ok_and(|mut jobs| jobs.next().is_some());
        for round in 1..=20 {
            self.world.connect_all();
            self.world.change(&operator, Change::UpdateNodes("ALL".into(), vec![NodeEdit::State(NodeStateEdit::Idle)]));
            self.world.change(&operator, Change::Control(all.clone(), JobVerb::Resume));
            self.world.change(&operator, Change::Control(all.clone(), JobVerb::Release));
            self.pass_in_peace(Duration::from_hours(1));
            if round >= 3 && !has_held(&self.world) {
                break;
            }
            self.world.change(&operator, Change::Control(held.clone(), JobVerb::Cancel));
        }
        self.pass_in_peace(Duration::from_hours(2));
    }

    /// Nodes that are told to boot do so in time.
    fn pass_in_peace(&mut self, time: Duration) {
        if !self.world.machines_obey {
            return self.world.pass(time);
        }
        let end = self.world.now() + time;
        while self.world.now() < end {
            self.world.pass(Duration::from_mins(2));
            self.world.connect_all();
        }
    }
}
