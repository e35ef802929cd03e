//! Internal to Sluice: slurmd, the step supervisor and the launcher.
//!
//! ```text
//! controller --orders--> slurmd --channel--> supervisor --launcher--> script or tasks
//!       srun <--relay---/   \------journal------/
//! ```

pub mod adoption;
mod binding;
pub mod broadcast;
mod channel;
pub mod containment;
mod exposure;
pub mod gres;
pub mod hardware;
pub mod inspect;
mod journal;
mod launcher;
mod processes;
pub mod relay;
pub mod sackd;
mod scripts;
pub mod slurmd;
pub mod supervisor;
mod system;
mod usage;
pub mod x11;

pub use binding::UNSATISFIED;
/// For `fuzz/`.
#[doc(hidden)]
pub use journal::read as read_journal;
pub use launcher::open_output;
pub use system::window_size;
