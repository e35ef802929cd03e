//! Internal to Sluice: slurm.conf as a typed, validated configuration.
//!
//! `reader` turns files into keys, which it checks against the table in `keys`. From those, `resolve` makes the
//! `Settings`, and `nodes`, `selection` and `partitions` the rest of the `Config`.

mod accounting;
mod beside;
mod buffers;
mod completion;
mod connections;
mod containment;
mod dbd;
mod debugging;
mod departures;
mod dynamic;
mod effective;
mod enforcement;
mod failover;
mod given;
mod gres;
mod helpers;
mod history;
mod hooks;
mod keys;
mod launching;
mod load;
mod locate;
mod mpi;
mod nodes;
mod oci;
mod partition_edit;
mod partitions;
mod plugstack;
mod power;
mod profiles;
mod reader;
mod reconfiguring;
mod report;
mod reservations;
mod resolve;
mod resources;
mod scheduling;
mod scripts;
mod selection;
mod settings;
mod shipment;
mod state;
mod syntax;
mod tokens;
mod topology;
mod usage;
mod value;
mod yaml;

pub use accounting::{AccountingPrivacy, AccountingSettings, AccountingStorage};
pub use buffers::BufferSettings;
pub use completion::{CompletionTarget, KafkaProperties, KafkaTarget};
pub use connections::{Communication, IpFamilies, KeepAlive, KeyFiles, RateLimit, SiteTls};
pub use containment::{
    CgroupSettings, CgroupVersion, ContainerSettings, Containers, Containment, DaemonPlace, MemoryLimits, MemoryPolicy,
    SystemdUse,
};
pub use dbd::{DbdConfig, Storage, StorageKind};
pub use debugging::{DebugFlag, DebugFlags, Debugging};
pub use departures::Departures;
pub use dynamic::dynamic_node_line;
pub use enforcement::{BillingRule, Enforcement, FairShareAlgorithm, FairShareSettings, TresSettings, UsageReset};
pub use failover::FailoverSettings;
pub use gres::{Detection, GresConf, GresSettings, Merged};
pub use helpers::{FeatureHelper, Helpers};
pub use history::HistorySettings;
pub use hooks::{CommandFilter, Hooks, Mcs, McsLabels, McsSelection, SubmitFilter};
pub use keys::{COMPANION_KEYS, Choice, Key, SECTIONS, Section};
pub use launching::{Broadcast, Compression, DefaultMpi, Launching};
pub use load::Config;
pub use locate::{
    CACHE_FOLDER, HOST_FOLDER_LINK, cached_file, local_file, locate, private_cluster_folder, private_cluster_is_running,
};
pub use mpi::MpiSettings;
pub use oci::OciSettings;
pub use partition_edit::{EditError, check_partition_edit};
pub use plugstack::{PluginLine, read_plugstack};
pub use power::{PowerSettings, check_spared_states, spared_nodes, spared_states};
pub use profiles::InfluxSettings;
pub use reconfiguring::KeptOfPartitions;
pub use report::{Daemon, Fault, Faults, Notice, Place, Severity};
pub use reservations::ReservationSettings;
pub use resources::{HierarchicalResource, ResourceLayer, ResourceMode};
pub use scheduling::{Backfill, Multifactor, Pace, PreemptionPolicy};
pub use scripts::{CheckedStates, HealthCheck, Programs, ScriptFlags, Scripts};
pub use selection::{NodeSet, NodesError};
pub use settings::*;
pub use shipment::Shipment;
pub use state::{EtcdLocation, EtcdTls, StateLocation};
pub use tokens::TokenSettings;
pub use topology::TopologySettings;
pub use usage::UsageSettings;
