//! `sluice why`: what the controller says of a job or a node. The sentences name no time of day, as it does not know
//! the reader's zone.

use minicbor::{Decode, Encode};

use super::{JobVerb, JobView, NodeView};
use crate::Name;
use crate::grammar::JobRef;

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct JobExplanation {
    #[n(0)]
    pub view: JobView,
    /// How many of the jobs or tasks that were named have this state and reason.
    #[n(1)]
    pub alike: u64,
    /// The first is the cause. A job that has ended has none: the history knows more of it.
    #[n(2)]
    pub sentences: Vec<String>,
    #[n(3)]
    pub screenings: Vec<Screening>,
    #[n(4)]
    pub places: Vec<Place>,
    /// The smallest first.
    #[n(5)]
    pub remedies: Vec<Remedy>,
    /// `None` if no remedy was sought.
    #[n(6)]
    pub search: Option<Search>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Search {
    #[n(0)]
    Complete,
    /// There was no time to try every change.
    #[n(1)]
    CutShort,
    /// The scheduler's next pass starts the job as it is.
    #[n(2)]
    Needless,
}

/// A partition's nodes, each counted under the first filter that turns it away.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Screening {
    #[n(0)]
    pub partition: Name,
    #[n(1)]
    pub nodes: u64,
    #[n(2)]
    pub rejected: Vec<(Filter, u64)>,
    /// The fewest nodes that the job needs.
    #[n(3)]
    pub needed: u64,
    /// The offset, for a component of a heterogeneous job.
    #[n(4)]
    pub component: Option<u32>,
}

impl Screening {
    pub fn passed(&self) -> u64 {
        self.rejected.iter().fold(self.nodes, |left, (_, count)| left.saturating_sub(*count))
    }
}

macro_rules! filters {
    ($($tag:literal $filter:ident $key:literal $words:literal;)*) => {
        /// What can turn a node away from a job, in the order in which they are applied.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
        #[cbor(index_only)]
        pub enum Filter {
            $(#[n($tag)] $filter,)*
        }

        impl Filter {
            /// Its name in JSON.
            pub fn key(self) -> &'static str {
                match self { $(Self::$filter => $key,)* }
            }

            /// To follow a count of nodes.
            pub fn words(self) -> &'static str {
                match self { $(Self::$filter => $words,)* }
            }
        }
    };
}

filters! {
    0 Excluded "excluded" "excluded by the job";
    1 NotListed "not_listed" "not in the job's list of nodes";
    2 Features "features" "without the features";
    3 Cpus "cpus" "with too few CPUs";
    4 Memory "memory" "with too little memory";
    5 TmpDisk "tmp_disk" "with too little temporary disk";
    6 SocketsCoresThreads "geometry" "with too few sockets, cores or threads";
    7 Gres "gres" "without the GPUs or other generic resources";
    8 OutOfService "out_of_service" "down, drained or not responding";
    9 OutsideReservation "outside_reservation" "outside the job's reservation";
    10 Reserved "reserved" "reserved for others before the job would end";
    11 NotReady "not_ready" "changing power state or cleaning up";
    12 CpusInUse "cpus_in_use" "with their CPUs in use";
    13 GresInUse "gres_in_use" "with their GPUs or other generic resources in use";
    14 MemoryInUse "memory_in_use" "with their memory in use";
    15 Booked "booked" "free, but booked for a job ahead before this one would end";
}

/// A job's turn among those that the scheduler could start in one partition. An array counts once.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Place {
    #[n(0)]
    pub partition: Name,
    /// From 1.
    #[n(1)]
    pub position: u64,
    #[n(2)]
    pub of: u64,
}

/// Changes with which the scheduler started the job, on a copy of the cluster.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Remedy {
    #[n(0)]
    pub target: JobRef,
    /// As in "with --time=2:00:00".
    #[n(1)]
    pub words: String,
    /// The arguments of each call of `scontrol` that makes them.
    #[n(2)]
    pub commands: Vec<Vec<String>>,
    #[n(3)]
    pub verbs: Vec<JobVerb>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeExplanation {
    #[n(0)]
    pub view: NodeView,
    /// The first is the cause.
    #[n(1)]
    pub sentences: Vec<String>,
}
