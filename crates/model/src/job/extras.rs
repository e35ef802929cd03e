//! The parts of a request that only a site's extensions give a meaning, and that few jobs have.

use std::sync::LazyLock;

use minicbor::{Decode, Encode};

use super::{Environment, JobRequest};
use crate::grammar::Profile;
use crate::{BufferRequest, CronEntry, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct Extras {
    #[n(0)]
    pub burst_buffer: Option<BufferRequest>,
    /// The absolute path of an OCI bundle.
    #[n(1)]
    pub container: Option<Text>,
    #[n(2)]
    pub container_id: Option<Text>,
    /// Only `scrontab`'s own change can set it.
    #[n(3)]
    pub cron: Option<CronEntry>,
    /// What SPANK plugins hand to the prologs and epilogs, which get each name after `CONTROL_PREFIX`.
    #[cbor(n(4), default)]
    pub control_variables: Environment,
    #[n(5)]
    pub profile: Option<Profile>,
}

impl Extras {
    pub const CONTROL_PREFIX: &str = "SPANK_";
}

impl JobRequest {
    pub fn extras(&self) -> &Extras {
        static NONE: LazyLock<Extras> = LazyLock::new(Extras::default);
        self.extras.as_deref().unwrap_or(&NONE)
    }

    pub fn extras_mut(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default().make_mut()
    }
}
