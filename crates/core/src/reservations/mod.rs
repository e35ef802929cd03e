//! Reservations, from `scontrol create` to their end. The scheduler keeps jobs in and out of them.
//!
//! - `verbs` create, update and delete, with `terms`, `rolls` and `extent` for the parts of a request.
//! - `survey` finds what is free for a reservation's time, and `choose` takes enough of it.
//! - `course` and `replace` are what then happens by itself.
//! - `members` are the jobs that name a reservation or run in one.

mod choose;
mod course;
mod extent;
mod members;
mod read;
mod replace;
mod rolls;
mod room;
mod survey;
mod terms;
pub(crate) mod verbs;

use std::time::Duration;

use imbl::{OrdMap, OrdSet};
use sluice_config::DebugFlag;
use sluice_model::{JobId, Name, RecordKey, Reservation, Shared, Timestamp};
use sluice_scheduler::Reserved;

use crate::Cluster;
use crate::cluster::site;
use crate::state::Timer;

/// What follows from the reservations and the jobs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bookings {
    /// The pending jobs that name each reservation, and the running ones that are in it.
    members: OrdSet<(Name, JobId)>,
    /// For those with `PURGE_COMP` that have begun and have no job.
    idle_since: OrdMap<Name, Timestamp>,
    /// A reservation has a node for which no replacement was free.
    is_short: bool,
}

impl Cluster {
    /// Takes in a stored record.
    pub(crate) fn restore_reservation(&mut self, reservation: Shared<Reservation>) {
        let zone = self.config.zone.clone();
        self.calendar.insert(Reserved::new(reservation, &self.nodes.inventory, zone));
        self.review_reservations_in(Duration::ZERO);
    }

    fn all_reservations(&self) -> Vec<Shared<Reservation>> {
        self.calendar.iter().map(|reserved| reserved.reservation.clone()).collect()
    }

    /// The one way in which a reservation is made or changed.
    fn keep_reservation(&mut self, reservation: Shared<Reservation>) {
        self.changed(RecordKey::Reservation(reservation.name.clone()));
        self.trace(DebugFlag::Reservation, format_args!("{} has {} nodes", reservation.name, reservation.nodes.len()));
        self.note_reservation(&reservation.name, Some(&reservation));
        self.restore_reservation(reservation);
        self.queue.reconfigure(&site!(self));
    }

    fn remove_reservation(&mut self, reservation: &Reservation) {
        self.trace(DebugFlag::Reservation, format_args!("{} is removed", reservation.name));
        self.note_reservation(&reservation.name, None);
        self.calendar.remove(&reservation.name);
        self.bookings.idle_since.remove(&reservation.name);
        self.changed(RecordKey::Reservation(reservation.name.clone()));
        self.dismiss_members(reservation);
        self.queue.reconfigure(&site!(self));
        self.review_reservations_in(Duration::ZERO);
    }

    /// Or sooner, if a review is due anyway.
    pub(crate) fn review_reservations_in(&mut self, delay: Duration) {
        if !self.calendar.is_empty() {
            let due = self.timers.due(Timer::Reservations).into_iter().chain([self.now + delay]).min();
            self.timers.set(Timer::Reservations, due);
        }
    }

    /// Does what has fallen due for each reservation, and sets the timer for what is next.
    pub(crate) fn review_reservations(&mut self) {
        let due = self.all_reservations().into_iter().filter_map(|reservation| self.run_course(reservation)).min();
        self.bookings.is_short = false;
        for reservation in self.all_reservations() {
            self.mend_nodes(reservation);
        }
        self.timers.set(Timer::Reservations, due);
    }
}
