//! Internal to Sluice: the core under a virtual clock, with traces, emulated nodes and injected faults.

mod disk;
mod extensions;
mod faults;
mod history;
mod node;
mod replay;
mod report;
mod site_scripts;
mod trace;
mod world;

pub use extensions::Extensions;
pub use faults::{Coverage, Tracing, Verdict, simulate_faults};
pub use history::History;
pub use node::Script;
pub use replay::{Schedule, one_core_nodes, replay, reserve_for_first};
pub use report::{Figures, Report};
pub use site_scripts::SiteScripts;
pub use trace::{Trace, TraceError};
pub use world::{World, caller};
