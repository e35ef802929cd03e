//! Whom a job is charged to, and what a run of it costs.

use minicbor::{Decode, Encode};

use crate::{AssociationId, Name, QosId, Tres};

/// What the controller made of a job's account, QOS and wckey. It is empty without `slurmdbd`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct Charge {
    #[n(0)]
    pub association: Option<AssociationId>,
    /// Those that it may run under, the highest priority first.
    #[n(1)]
    pub qos: Vec<QosId>,
    /// The user named none.
    #[n(2)]
    pub is_default_qos: bool,
    #[n(3)]
    pub wckey: Option<u32>,
    #[n(4)]
    pub waivers: Waivers,
}

bitflags::bitflags! {
    /// What an operator has set, and no limit therefore applies to. The bits are the stored format.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Waivers: u32 {
        const QOS = 1 << 0;
        const TIME = 1 << 1;
        const SIZE = 1 << 2;
        /// For a forecast.
        const EVERY_LIMIT = 1 << 3;
        /// Without it, a priority that is set outright is only a ceiling.
        const PRIORITY = 1 << 4;
    }
}
stored_as_bits!(Waivers);

/// It is drawn up at the start, so that a later change of weights or factors leaves a run's cost as it was.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Bill {
    /// What is allocated of the kinds that are tracked.
    #[n(0)]
    pub tres: Tres,
    /// What rounding took off the billing in `tres`. It counts for fair-share.
    #[n(1)]
    pub billing_fraction: Option<f64>,
    #[n(2)]
    pub qos: Option<(QosId, Name)>,
    #[n(3)]
    pub partition_qos: Option<QosId>,
    #[n(4)]
    pub usage_factor: Option<f64>,
}
