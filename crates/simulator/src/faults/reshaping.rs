//! Reconfigurations, and a dynamic node that comes and goes. The names sort first, so that every index shifts.

use fastrand::Rng;
use sluice_config::Config;
use sluice_model::message::Change;

use crate::{World, caller};

pub(super) const DYNAMIC_NODE: &str = "NodeName=d1 CPUs=4 RealMemory=1000";
const EXTRA_NODE: &str = "NodeName=m1 CPUs=4 RealMemory=1000";
const VARIATIONS: [&str; 4] =
    ["PriorityWeightAge=1000", "PriorityFlags=ACCRUE_ALWAYS", "SchedulerType=sched/builtin", "NodeSet=big Feature=big"];

/// The text with every node.
pub(super) fn whole(settings: &str) -> String {
    format!("{settings}\nMaxNodeCount=6\n{EXTRA_NODE}")
}

/// It is often refused, as a job runs on what would go.
pub(super) fn reshape(world: &mut World, settings: &str, chance: &mut Rng) {
    // A node that is removed is let off the epilogs that it owes, and the promises know nothing of that.
    let may_remove = !world.cluster().settings().scripts.epilog.are_set();
    if may_remove && chance.u8(..3) == 0 {
        let key = world.new_key();
        world.send(&caller(0), key, Change::DeleteNodes("d1".into()));
        return;
    }
    let mut text = whole(settings);
    if may_remove && chance.bool() {
        text = text.replace(EXTRA_NODE, "");
    }
    VARIATIONS.iter().filter(|_| chance.u8(..3) == 0).for_each(|line| text += &format!("\n{line}"));
    _ = world.reconfigure(Config::parse(&text).expect("every variation is sound"));
}
