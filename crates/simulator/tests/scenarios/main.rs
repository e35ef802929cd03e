//! The core's behaviour, as short stories on a virtual clock.

#![allow(clippy::unwrap_used)]

mod access;
mod accounts;
mod arrays;
mod backfill;
mod buffers;
mod components;
mod control;
mod dependencies;
mod devices;
mod extensions;
mod fair_share;
mod history;
mod life_cycle;
mod limit_properties;
mod limits;
mod listings;
mod mixed_policies;
mod node_failure;
mod nodes;
mod placement;
mod policy_properties;
mod power;
mod preemption;
mod priority;
mod queueing;
mod receipts;
mod reconfiguration;
mod registry;
mod replay;
mod reservations;
mod scale;
mod scenario;
mod scripts;
mod steps;
mod topology;
mod why;
