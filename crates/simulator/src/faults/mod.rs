//! The seeded fault simulation. A seed makes a cluster, and then takes steps at random: users and operators ask for
//! something, a message or a commit gets a little further, or something fails. Then everything heals.
//!
//! - `site` and `registry` make the cluster, and `workload` what is asked of it.
//! - `controller`, `network`, `clients` and `sruns` are the parties, each with its faults.
//! - `checks` are what must hold, and `healing` ends a simulation.
//! - `coverage` counts what has taken effect.

mod checks;
mod clients;
mod controller;
mod coverage;
mod draw;
mod healing;
mod network;
mod registry;
mod site;
mod sruns;
mod workload;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use sluice_model::accounting::Registry;

use crate::World;
use checks::{Check, Promises, Tenancies};
pub use coverage::Coverage;
use coverage::Fault;
use draw::Draw;

const STEPS: usize = 400;

type Action = fn(&mut Simulation) -> Check;

/// Each with its weight, which a seed may halve or double.
const ACTIONS: [(u32, Action); 16] = [
    (70, Simulation::ask),
    (8, Simulation::ask_again),
    (45, Simulation::commit),
    (20, Simulation::advance_commit),
    (60, Simulation::deliver),
    (18, Simulation::reconnect),
    (18, Simulation::move_sruns),
    (26, Simulation::tick),
    (3, Simulation::read),
    (3, Simulation::reconfigure),
    (3, Simulation::edit_registry),
    (7, Simulation::fail_controller),
    (8, Simulation::fail_network),
    (7, Simulation::fail_node),
    (3, Simulation::jump_clock),
    (1, Simulation::calm),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracing {
    On,
    Off,
}

pub struct Verdict {
    /// When which invariant or promise was broken.
    pub fault: Option<String>,
    pub coverage: Coverage,
    pub trace: String,
}

struct Simulation {
    world: World,
    draw: Draw,
    site: site::Site,
    /// As `slurmdbd` has it.
    registry: Registry,
    commit: controller::Commit,
    network: network::Network,
    clients: clients::Clients,
    sruns: Vec<sruns::Srun>,
    promises: Promises,
    tenancies: Tenancies,
    coverage: Coverage,
    steps_taken: usize,
}

pub fn simulate_faults(seed: u64, tracing: Tracing) -> Verdict {
    let mut simulation = Simulation::new(seed, tracing);
    let outcome = catch_unwind(AssertUnwindSafe(|| simulation.run())).unwrap_or_else(|_| Err("a panic".into()));
    let moment =
        if simulation.steps_taken < STEPS { format!("step {}", simulation.steps_taken) } else { "healing".into() };
    Verdict {
        fault: outcome.err().map(|fault| format!("{moment}: {fault}")),
        coverage: simulation.coverage,
        trace: simulation.world.trace.unwrap_or_default(),
    }
}

impl Simulation {
    fn new(seed: u64, tracing: Tracing) -> Self {
        let (mut draw, mut coverage) = (Draw::new(seed), Coverage::default());
        draw.favourites = workload::favourites(&mut draw);
        let site = site::Site::invent(&mut draw, &mut coverage);
        let (mut world, registry) = (site.world(), registry::invent(&mut draw));
        world.set_registry(registry.clone());
        world.trace = (tracing == Tracing::On).then(|| format!("{}\n", site.text));
        let (commit, network, clients, sruns, promises, tenancies, steps_taken) = Default::default();
        Self {
            world,
            draw,
            site,
            registry,
            commit,
            network,
            clients,
            sruns,
            promises,
            tenancies,
            coverage,
            steps_taken,
        }
    }

    fn run(&mut self) -> Check {
        let weights = ACTIONS.map(|(weight, action)| (weight * self.draw.pick(&[1, 2, 2, 4]), action));
        let actions: Vec<Action> = weights.into_iter().flat_map(|(weight, it)| (0..weight).map(move |_| it)).collect();
        while self.steps_taken < STEPS {
            self.draw.now = self.world.now();
            self.vary_scripts();
            self.draw.pick(&actions)(self)?;
            self.check_invariants()?;
            self.steps_taken += 1;
        }
        self.heal()
    }

    fn log(&mut self, line: fmt::Arguments) {
        self.world.log(format_args!("step {}: {line}", self.steps_taken));
    }

    /// The fault has struck, and not in vain.
    fn note(&mut self, fault: Fault) {
        self.log(format_args!("{fault:?}"));
        self.coverage.note(&fault);
    }

    fn tick(&mut self) -> Check {
        let time = Duration::from_millis(self.draw.number(0..=30_000).into());
        self.move_on(time);
        Ok(())
    }

    fn move_on(&mut self, time: Duration) {
        self.wear_out_clients(time);
        self.world.set_clock(self.world.now() + time);
    }

    fn jump_clock(&mut self) -> Check {
        let time = self.draw.seconds(6..=400);
        let fault = self.draw.pick(&[Fault::ClockSetBack, Fault::ClockSetForward, Fault::LongSilence]);
        self.note(fault);
        match fault {
            Fault::ClockSetBack => self.world.set_clock(self.world.now().minus(time)),
            Fault::ClockSetForward => {
                self.world.cluster.resume_at(self.draw.now + time);
                self.move_on(time);
            }
            _ => self.move_on(time),
        }
        Ok(())
    }
}
