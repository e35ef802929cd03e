//! What a placement takes to be in its way: the jobs that run, those that are planned, and reservations.

use std::ops::Range;

use sluice_model::Timestamp;

use crate::access::Access;
use crate::backfill::{Gauge, Plan};
use crate::licences::LicenceKey;
use crate::offer::Offer;
use crate::tenancy::Tenancy;
use crate::usage::IDLE;
use crate::{Ledger, NodeIndex, Usage};

/// The default has nothing in the way, and so asks only what the hardware could do.
#[derive(Clone, Default)]
pub(crate) struct Outlook<'a> {
    /// For a start now, which takes exact CPUs and devices.
    pub ledger: Option<&'a Ledger>,
    /// It only counts amounts.
    pub plan: Option<&'a Plan>,
    pub access: Access<'a>,
    /// The time for which the job would run.
    pub window: Range<Timestamp>,
    /// Takes the place of the best fit: offers are taken lowest first.
    pub rank: Option<&'a dyn Fn(&Offer) -> Rank>,
}

pub(crate) type Rank = (i64, i64, i64);

impl<'a> Outlook<'a> {
    pub fn is_of_hardware(&self) -> bool {
        self.ledger.is_none() && self.plan.is_none()
    }

    pub fn usage(&self, node: NodeIndex) -> &'a Usage {
        self.ledger.map_or(&IDLE, |ledger| ledger.usage(node))
    }

    /// The most that the plan has in use at any time in the window, of the part of the node that the job may use.
    pub fn planned(&self, node: NodeIndex, gauge: &Gauge) -> u64 {
        let is_reserved = |_: &_| !matches!(gauge, Gauge::Gres(name, _) if !self.access.is_reserved(name));
        let part = || self.access.own_part_name(node).filter(is_reserved);
        self.plan.map_or(0, |plan| plan.peak(node, gauge, part(), &self.window))
    }

    /// Whether the plan lets a job onto the node beside those that are booked there.
    pub fn admits(&self, node: NodeIndex, tenancy: &Tenancy) -> bool {
        self.plan.is_none_or(|plan| plan.admits(node, tenancy, &self.window))
    }

    pub fn licences_used(&self, key: &LicenceKey) -> u64 {
        let planned = self.plan.map_or(0, |plan| plan.licence_peak(key, &self.window));
        self.ledger.map_or(0, |ledger| ledger.licences_used(key)).max(planned)
    }
}
