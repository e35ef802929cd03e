//! Reservations as the commands show them, and what they add to nodes and licences.

use sluice_model::{Name, ReservationFlags, ReservationView, Timestamp};
use sluice_scheduler::{NodeIndex, Reserved};

use super::room::Cores;
use crate::{Caller, Cluster};

impl Cluster {
    /// In order of creation.
    pub fn list_reservations(&self, caller: &Caller) -> impl Iterator<Item = ReservationView> + use<'_> {
        self.shown_reservations(caller).map(|reserved| self.reservation_view(reserved))
    }

    /// Those that the caller may see, and that are on or begin before that time.
    pub(crate) fn reservations_before(&self, caller: &Caller, end: Timestamp) -> impl Iterator<Item = &Reserved> {
        self.shown_reservations(caller)
            .filter(move |it| it.occurrence(self.now, self.now).is_some_and(|time| time.start < end))
    }

    pub(crate) fn shown_reservations(&self, caller: &Caller) -> std::vec::IntoIter<&Reserved> {
        let sees_all = caller.is_operator() || !self.settings().private_data.reservations;
        let shown = self.calendar.iter().filter(|reserved| {
            sees_all || reserved.reservation.admits(&caller.user, &self.accounts_of_user(&caller.user.name))
        });
        let mut shown: Vec<&Reserved> = shown.collect();
        shown.sort_by_key(|reserved| reserved.reservation.number);
        shown.into_iter()
    }

    fn reservation_view(&self, reserved: &Reserved) -> ReservationView {
        let inventory = &self.nodes.inventory;
        let span = reserved.reservation.schedule.span(self.now);
        let mut view = ReservationView {
            reservation: reserved.reservation.clone(),
            span,
            is_active: span.contains(self.now),
            nodes: inventory.host_list(&reserved.nodes),
            cores: 0,
            cpus: 0,
            core_ids: Vec::new(),
        };
        for node in reserved.nodes.ones() {
            let spec = &inventory.specs()[node];
            let (cores, cpus) = match reserved.parts.get(&node) {
                Some(part) => {
                    let ids = Cores::of(spec).under(&part.cpus);
                    view.core_ids.push((spec.name.clone(), ids.clone()));
                    (ids.len(), part.cpus.len())
                }
                None => (spec.cores().into(), spec.cpus.into()),
            };
            view.cores += cores;
            view.cpus += cpus;
        }
        view
    }

    /// The newest of the active reservations that have the node, and whether any of them is for maintenance.
    pub(crate) fn reservation_on(&self, node: NodeIndex) -> (Option<Name>, bool) {
        let active =
            self.calendar.iter().filter(|reserved| reserved.nodes.contains(node) && reserved.is_active(self.now));
        let active: Vec<_> = active.map(|reserved| &reserved.reservation).collect();
        let newest = active.iter().max_by_key(|reservation| reservation.number);
        let is_maintenance = active.iter().any(|reservation| reservation.flags.contains(ReservationFlags::MAINT));
        (newest.map(|reservation| reservation.name.clone()), is_maintenance)
    }

    pub(crate) fn licences_reserved_now(&self, name: &Name, layer: Option<u32>) -> u32 {
        let active = self.calendar.iter().filter(|reserved| reserved.is_active(self.now));
        active.map(|reserved| reserved.licences_of(name, layer)).sum::<u64>().try_into().unwrap_or(u32::MAX)
    }
}
