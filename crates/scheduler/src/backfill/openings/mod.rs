//! An index of the room that a plan leaves, so that a search looks at a few nodes rather than at all.
//!
//! An opening is a stretch of time throughout which one node has so many CPUs, so much memory and so many GPUs free,
//! and which could be neither longer nor roomier. Whatever fits on a node lies within one of its openings. The reverse
//! need not hold, as they know nothing of licences, reservations or topology: only a placement proves a fit.

mod marks;
mod muster;
mod need;
mod skyline;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use sluice_model::Timestamp;

use self::marks::{Mark, Marks};
use self::muster::{Attendance, Muster};
pub(super) use self::need::Need;
pub(crate) use self::skyline::Amounts;
use self::skyline::Skyline;
use crate::ledger::Entry;
use crate::{NodeIndex, NodeSet, Site};

const NEVER: Timestamp = Timestamp::from_seconds(i64::MAX);
/// So many openings or steps can be passed over for the cost of a look at one node.
const GLANCES_PER_LOOK: u64 = 16;
/// Each search reads all of a mark's lasting openings, so it has twice the nodes that its job needs, and so many more.
const SPARE_LASTING: usize = 256;

/// They are in order of time, and then in the order in which jobs prefer nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Opening {
    place: Place,
    end: Timestamp,
    room: Amounts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    start: Timestamp,
    weight: u32,
    node: u32,
}

#[derive(Debug)]
pub(super) struct Openings {
    /// Of the plan. What is in use then counts as having been so for ever, as the clock can be set back.
    beginning: Timestamp,
    skylines: Vec<Skyline>,
    /// The nodes whose openings are out of date.
    changed: Vec<NodeIndex>,
    shelves: Shelves,
    marks: Marks,
    /// The marks say nothing of the time before it.
    last_asked: Timestamp,
    attendance: Attendance,
}

/// Jobs that need whole nodes are spared the many scraps.
#[derive(Debug, Default)]
struct Shelves {
    whole: BTreeSet<Opening>,
    partial: BTreeSet<Opening>,
}

/// A time at which the openings look enough for a job.
pub(super) struct Chance {
    pub time: Timestamp,
    pub nodes: NodeSet,
    /// Other nodes may have room then too.
    pub is_shortlist: bool,
}

/// What a search is after, besides the job's need.
pub(super) struct Query<'a> {
    pub nodes: &'a NodeSet,
    pub times: RangeInclusive<Timestamp>,
    /// It stops at twice the nodes that the job needs, and so many more. With `None` it finds all.
    pub spare: Option<usize>,
}

impl Shelves {
    fn for_room(&mut self, room: Amounts, capacity: Amounts) -> &mut BTreeSet<Opening> {
        if room.cpus == capacity.cpus { &mut self.whole } else { &mut self.partial }
    }

    /// In order, all that could be of use.
    fn onwards(&self, place: Place, need: &Need) -> impl Iterator<Item = &Opening> + use<'_> {
        let first = Opening { place, ..Opening::default() };
        let mut whole = self.whole.range(first..).peekable();
        let limit = if need.footprint.is_whole_node { 0 } else { usize::MAX };
        let mut partial = self.partial.range(first..).take(limit).peekable();
        std::iter::from_fn(move || match (whole.peek(), partial.peek()) {
            (Some(one), Some(other)) if other.place < one.place => partial.next(),
            (Some(_), _) => whole.next(),
            (None, _) => partial.next(),
        })
    }
}

impl Openings {
    pub fn new(site: &Site) -> Self {
        let specs = site.inventory.specs();
        Self {
            beginning: site.now,
            skylines: (0..).zip(specs).map(|(node, spec)| Skyline::new(node, spec, site.settings)).collect(),
            changed: (0..specs.len()).collect(),
            shelves: Shelves::default(),
            marks: Marks::default(),
            last_asked: site.now,
            attendance: Attendance::new(specs.len()),
        }
    }

    pub fn enter(&mut self, node: NodeIndex, window: &Range<Timestamp>, amounts: Amounts, entry: Entry) {
        if window.is_empty() {
            return;
        }
        if entry == Entry::Release {
            self.marks = Marks::default();
        }
        let skyline = &mut self.skylines[node];
        if !skyline.has_changed() {
            self.changed.push(node);
        }
        let start = if window.start <= self.beginning { Timestamp::default() } else { window.start };
        skyline.enter(start..window.end, amounts, entry);
    }

    /// The earliest that the query allows. No query may ask for a time before `now`.
    pub fn first_chance(&mut self, need: &Need, query: &Query, now: Timestamp, work: &mut u64) -> Option<Chance> {
        if std::mem::replace(&mut self.last_asked, now) > now {
            self.marks = Marks::default();
        }
        let marks = self.marks.of(query.nodes, need.footprint);
        let known = marks.best_for(&need.extent);
        let mut time = known.not_before.max(*query.times.start());
        if time > *query.times.end() {
            return None;
        }
        let skips_nothing = time <= known.not_before.max(now);
        for node in self.changed.drain(..) {
            *work += self.skylines[node].renew_openings(&mut self.shelves);
        }

        let mut muster = Muster::new(need, query.spare, &mut self.attendance);
        let mut glances = 0;
        let of_node = |first: &Place| self.skylines[first.node as usize].openings_within(*first..known.resume);
        let lasting = known.lasting.iter().flat_map(of_node).inspect(|_| glances += 1);
        let mut lasting: Vec<&Opening> = lasting.filter(|it| need.fits(it, time.max(it.place.start))).collect();
        lasting.sort_unstable();
        let mut ahead = lasting.into_iter().chain(self.shelves.onwards(known.resume, need));
        let unseen = loop {
            let Some(opening) = ahead.next() else { break None };
            glances += 1;
            let start = opening.place.start;
            if start > time && (start > *query.times.end() || muster.is_enough()) {
                break Some(opening.place);
            }
            if need.fits(opening, time.max(start)) && query.nodes.contains(opening.place.node as usize) {
                time = time.max(start);
                muster.admit(opening, time);
                if muster.has_plenty() {
                    break Some(opening.place);
                }
            }
        };
        *work += glances / GLANCES_PER_LOOK + muster.admitted();

        let is_enough = muster.is_enough();
        if skips_nothing {
            let unseen = unseen.unwrap_or(Place { start: NEVER, ..Place::default() });
            let not_before = if is_enough { time } else { unseen.start };
            let mark = match unseen < known.resume {
                true => Mark { not_before, ..known },
                false => {
                    let resume = muster.present().nth(2 * need.extent.nodes as usize + SPARE_LASTING).unwrap_or(unseen);
                    Mark { not_before, resume, lasting: muster.first_of_each_node(resume).into() }
                }
            };
            marks.add(need.extent, mark);
        }
        is_enough.then(|| {
            let mut nodes = NodeSet::with_capacity(self.skylines.len());
            nodes.extend(muster.present().map(|place| place.node as usize));
            Chance { time, nodes, is_shortlist: muster.has_plenty() }
        })
    }
}
