//! The openings in which a job could start at one time, held against its need as that time moves on.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use sluice_model::Timestamp;

use super::need::{Need, Supply};
use super::{Opening, Place};

/// For each node, its openings that are present, each with its last start. It is kept between searches, empty.
#[derive(Debug)]
pub(super) struct Attendance(Vec<Vec<(Timestamp, Supply)>>);

pub(super) struct Muster<'a> {
    need: &'a Need,
    spare: Option<usize>,
    attendance: &'a mut Attendance,
    time: Timestamp,
    /// In order, each with its last start.
    admitted: Vec<(Place, Timestamp)>,
    departures: BinaryHeap<Reverse<(Timestamp, u32)>>,
    nodes: usize,
    tasks: u64,
    gpus: u64,
    /// How many nodes hold each number of tasks. Empty unless the job is limited in its nodes.
    by_tasks: Vec<u32>,
    /// How many nodes there were when they became enough.
    enough: Option<usize>,
}

impl Attendance {
    pub fn new(nodes: usize) -> Self {
        Self(vec![Vec::new(); nodes])
    }
}

impl<'a> Muster<'a> {
    pub fn new(need: &'a Need, spare: Option<usize>, attendance: &'a mut Attendance) -> Self {
        let is_limited = need.extent.most_nodes < u32::MAX;
        Self {
            need,
            spare,
            attendance,
            time: Timestamp::default(),
            admitted: Vec::new(),
            departures: BinaryHeap::new(),
            nodes: 0,
            tasks: 0,
            gpus: 0,
            by_tasks: if is_limited { vec![0; need.footprint.most_tasks as usize + 1] } else { Vec::new() },
            enough: None,
        }
    }

    /// Moves on to this time, unless it is there already, as it has to be once there is enough.
    pub fn admit(&mut self, opening: &Opening, time: Timestamp) {
        self.time = time;
        while let Some(&Reverse((_, node))) = self.departures.peek().filter(|Reverse((last, _))| *last < time) {
            self.departures.pop();
            self.change(node, |present| present.retain(|(last, _)| *last >= time));
        }
        let (last, supply) = (opening.end.minus(self.need.extent.length), self.need.supply(opening));
        self.admitted.push((opening.place, last));
        self.departures.push(Reverse((last, opening.place.node)));
        self.change(opening.place.node, |present| present.push((last, supply)));
        if self.enough.is_none() && self.meets_need() {
            self.enough = Some(self.nodes);
        }
    }

    pub fn is_enough(&self) -> bool {
        self.enough.is_some()
    }

    /// Those that were present earlier are too few by themselves, so twice what is enough has enough of the latest.
    pub fn has_plenty(&self) -> bool {
        self.enough.zip(self.spare).is_some_and(|(enough, spare)| self.nodes >= 2 * enough + spare)
    }

    pub fn admitted(&self) -> u64 {
        self.admitted.len() as u64
    }

    /// In order.
    pub fn present(&self) -> impl Iterator<Item = Place> {
        self.admitted.iter().filter(|(_, last)| *last >= self.time).map(|(place, _)| *place)
    }

    pub fn first_of_each_node(&self, before: Place) -> Vec<Place> {
        let mut places: Vec<Place> = self.present().take_while(|place| *place < before).collect();
        places.sort_by_key(|place| place.node);
        places.dedup_by_key(|place| place.node);
        places
    }

    /// A node counts once, with the best of its openings.
    fn change(&mut self, node: u32, change: impl FnOnce(&mut Vec<(Timestamp, Supply)>)) {
        let best = |present: &[(Timestamp, Supply)]| {
            let supplies = present.iter().map(|(_, supply)| *supply);
            supplies.reduce(|one, other| Supply { tasks: one.tasks.max(other.tasks), gpus: one.gpus.max(other.gpus) })
        };
        let present = &mut self.attendance.0[node as usize];
        if let Some(Supply { tasks, gpus }) = best(present) {
            (self.nodes, self.tasks, self.gpus) = (self.nodes - 1, self.tasks - u64::from(tasks), self.gpus - gpus);
            self.by_tasks.get_mut(tasks as usize).into_iter().for_each(|count| *count -= 1);
        }
        change(present);
        if let Some(Supply { tasks, gpus }) = best(present) {
            (self.nodes, self.tasks, self.gpus) = (self.nodes + 1, self.tasks + u64::from(tasks), self.gpus + gpus);
            self.by_tasks.get_mut(tasks as usize).into_iter().for_each(|count| *count += 1);
        }
    }

    fn meets_need(&self) -> bool {
        let extent = &self.need.extent;
        self.nodes >= extent.nodes as usize
            && self.gpus >= extent.gpus
            && self.tasks >= extent.tasks.into()
            && (self.nodes <= extent.most_nodes as usize || self.tasks_on_roomiest() >= extent.tasks.into())
    }

    fn tasks_on_roomiest(&self) -> u64 {
        let mut left = self.need.extent.most_nodes;
        let on_some = |(tasks, count): (usize, &u32)| {
            let taken = left.min(*count);
            left -= taken;
            tasks as u64 * u64::from(taken)
        };
        self.by_tasks.iter().enumerate().rev().map(on_some).sum()
    }
}

impl Drop for Muster<'_> {
    fn drop(&mut self) {
        self.departures.iter().for_each(|Reverse((_, node))| self.attendance.0[*node as usize].clear());
    }
}
