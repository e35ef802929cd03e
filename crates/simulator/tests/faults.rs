//! The quick set of seeds. `sluice faults FIRST LAST` runs others.

use sluice_simulator::{Coverage, Tracing, simulate_faults};

const QUICK_SEEDS: u64 = 20;
/// If a change of the core lets the quick set miss something rare, the next seeds make up for it.
const MOST_SEEDS: u64 = 200;

#[test]
fn the_invariants_hold_under_every_kind_of_change_and_fault() {
    let mut coverage = Coverage::default();
    for seed in 0..MOST_SEEDS {
        let verdict = simulate_faults(seed, Tracing::Off);
        if let Some(fault) = verdict.fault {
            panic!("seed {seed}, {fault}");
        }
        coverage.add(&verdict.coverage);
        if seed + 1 >= QUICK_SEEDS && coverage.gaps().is_empty() {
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
