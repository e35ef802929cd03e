//! The quick set of seeds. `sluice faults FIRST LAST` runs others.

use std::thread;

use sluice_simulator::{Coverage, Tracing, simulate_faults};

const QUICK_SEEDS: u64 = 20;
/// If the quick set misses something rare, the next seeds make up for it.
const MOST_SEEDS: u64 = 200;
const AT_ONCE: u64 = 4;

#[test]
fn the_invariants_hold_under_every_kind_of_change_and_fault() {
    let mut coverage = Coverage::default();
    for first in (0..MOST_SEEDS).step_by(AT_ONCE as usize) {
        let start = |seed| (seed, thread::spawn(move || simulate_faults(seed, Tracing::Off)));
        for (seed, thread) in (first..first + AT_ONCE).map(start).collect::<Vec<_>>() {
            let verdict = thread.join().unwrap();
            if let Some(fault) = verdict.fault {
                panic!("seed {seed}, {fault}");
            }
            coverage.add(&verdict.coverage);
        }
        if first + AT_ONCE >= QUICK_SEEDS && coverage.gaps().is_empty() {
            return;
        }
    }
    panic!("these never took effect: {:?}", coverage.gaps());
}

#[test]
fn a_seed_goes_the_same_way_each_time() {
    let [first, second] = [(); 2].map(|()| simulate_faults(0, Tracing::On).trace);
    assert!(!first.is_empty());
    assert_eq!(first.lines().zip(second.lines()).find(|(first, second)| first != second), None);
}
