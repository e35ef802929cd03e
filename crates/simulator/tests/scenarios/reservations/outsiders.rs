//! Nothing that is reserved goes to an outsider, whatever the reservations and the queue.

use fastrand::Rng;
use sluice_model::message::{JobFilter, JobView, NodeStateEdit};
use sluice_model::{GresHold, NodeShare, Reservation, ReservationFlags, Run};

use crate::scenario::{Scenario, seconds};

const SEEDS: u64 = 20;
const SEATS: u32 = 6;
const SLOTS: u64 = 4;
const NAMES: [&str; 3] = ["a", "b", "c"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn churn(cluster: &mut Scenario, random: &mut Rng) {
    let (name, node) = (pick(random, &NAMES), pick(random, &["n1", "n2", "n3"]));
    match random.u8(..20) {
        0..3 => {
            let sizes =
                ["count=1", "nodes=n[2-3]", "cores=3", "tres=cpu=2,gres/gpu=1", "count=2 each=cpu=1,gres/slot=2"];
            let (size, seats) = (pick(random, &sizes), pick(random, &["", "", "licences=seat:2"]));
            let flags = pick(random, &["", "", "flags=HOURLY", "flags=MAGNETIC", "flags=FLEX", "flags=REPLACE"]);
            let times = format!("start={} for={}", random.u8(..3) * 5, random.u8(10..40));
            _ = cluster.try_reserve(name, &format!("{size} {seats} {flags} {times}"));
        }
        3 => _ = cluster.amend(name, pick(random, &["for+=5", "for-=5", "count=2", "start=1", "skip"])),
        4 => _ = cluster.set_nodes(node, if random.bool() { NodeStateEdit::Drain } else { NodeStateEdit::Resume }),
        5 if random.bool() => cluster.restart(),
        5..16 => {
            let side = if random.bool() { format!("reservation={name}") } else { String::new() };
            let size = pick(random, &["", "", "tasks=3", "nodes=2", "exclusive", "time-min=1"]);
            let extra = pick(random, &["", "gres=gpu:1", "gres=slot:1", "gres=slot:2"]);
            let seats = pick(random, &["", "", "licences=seat:2"]);
            let times = format!("time={} runs={}", random.u8(1..30), random.u32(1..1800));
            _ = cluster.acting_as(random.u32(1..=2)).try_submit(&format!("{side} {size} {extra} {seats} {times}"));
            cluster.acting_as(0);
        }
        _ => cluster.pass(seconds(random.u64(1..400))),
    }
}

fn slots(holds: &[GresHold]) -> u64 {
    holds.iter().filter(|hold| &*hold.name == "slot").map(|hold| hold.count).sum()
}

/// Returns how many shares of other jobs were on its nodes.
fn check(reservation: &Reservation, outsiders: &[&Run], seed: u64) -> usize {
    let mut neighbours = 0;
    for held in &reservation.nodes {
        let shares = outsiders.iter().flat_map(|run| &run.allocation.nodes);
        let shares: Vec<&NodeShare> = shares.filter(|share| share.node == held.node).collect();
        neighbours += shares.len();
        let Some(part) = &held.part else {
            assert!(shares.is_empty(), "seed {seed}");
            continue;
        };
        for share in &shares {
            assert!(share.cpus.intersection(&part.cpus).is_empty(), "seed {seed}");
            assert!(share.gres.iter().all(|hold| hold.index.is_none() || !part.gres.contains(hold)), "seed {seed}");
        }
        assert!(shares.iter().map(|share| slots(&share.gres)).sum::<u64>() + slots(&part.gres) <= SLOTS, "seed {seed}");
    }
    neighbours
}

fn seats_outside(cluster: &Scenario, name: &str) -> u32 {
    let jobs = running(cluster);
    let runs = jobs.iter().filter_map(|view| view.job.run()).filter(|run| run.reservation.as_deref() != Some(name));
    runs.flat_map(|run| &run.allocation.licences).map(|(_, count)| count).sum()
}

fn running(cluster: &Scenario) -> Vec<JobView> {
    let jobs = cluster.world.cluster().list_jobs(&cluster.caller, &JobFilter::default()).unwrap().collect::<Vec<_>>();
    jobs.into_iter().filter(|view| view.job.state().name() == "RUNNING").collect()
}

#[test]
fn nothing_reserved_goes_to_an_outsider() {
    let nodes = format!("GresTypes=gpu,slot\nLicenses=seat:{SEATS}\nNodeName=n[1-3] CPUs=6 RealMemory=8000");
    let gres_conf = format!("Name=gpu File=/dev/gpu[0-1]\nName=slot Count={SLOTS}");
    let (mut neighbours, mut insiders) = (0, 0);
    for seed in 0..SEEDS {
        let mut cluster =
            Scenario::with_files(&format!("{nodes} Gres=gpu:2,slot:{SLOTS}"), &[("gres.conf", &gres_conf)]);
        let mut random = Rng::with_seed(seed);
        for _ in 0..100 {
            let before = cluster.reservations();
            let seats_before = NAMES.map(|name| seats_outside(&cluster, name));
            churn(&mut cluster, &mut random);
            let jobs = running(&cluster);
            for view in cluster.reservations().iter().filter(|view| view.is_active) {
                let reservation = &view.reservation;
                let is_inside = |run: &&Run| run.reservation.as_ref() == Some(&reservation.name);
                let (inside, outside): (Vec<_>, Vec<_>) =
                    jobs.iter().filter_map(|it| it.job.run()).partition(is_inside);
                neighbours += check(reservation, &outside, seed);
                insiders += inside.len();
                if reservation.is_of_parts() && !reservation.flags.contains(ReservationFlags::FLEX) {
                    let cpus = |run: &&Run| run.allocation.nodes.iter().map(|it| it.cpus.len()).sum::<u64>();
                    assert!(inside.iter().all(|run| cpus(run) <= view.cpus), "seed {seed}");
                }
                // Licences are not taken back from jobs that had them first, but no more are given out.
                let had = seats_before[NAMES.iter().position(|name| **name == *reservation.name).unwrap()];
                let left = SEATS - reservation.licences.iter().map(|it| it.count).sum::<u32>();
                let is_new = !before.iter().any(|it| it.is_active && it.reservation.number == reservation.number);
                assert!(is_new || seats_outside(&cluster, &reservation.name) <= left.max(had), "seed {seed}");
            }
        }
    }
    assert!(neighbours > 100 && insiders > 100, "{neighbours} {insiders}");
}

#[test]
fn a_job_that_reservations_kept_out_takes_a_node_that_returns() {
    use sluice_model::message::NodeStateEdit::{Drain, Resume};

    let mut cluster = Scenario::with_nodes_and(2, "SchedulerType=sched/builtin");
    cluster.reserve("a", "nodes=n1");
    cluster.set_nodes("n2", Drain).unwrap();
    let job = cluster.submit_as(2, "");
    assert_eq!(cluster.state(job), "ReqNodeNotAvail, May be reserved for other job");
    cluster.acting_as(0).set_nodes("n2", Resume).unwrap();
    assert_eq!(cluster.state(job), "RUNNING");
}
