//! Most jobs of a long queue are much like an earlier one. A listing gives only how they differ.

use minicbor::{Decode, Encode};

use super::JobView;
use crate::grammar::HostList;
use crate::{Job, JobKind, JobSpec, LaunchRequest, Origin, Reason, Shared, Text, Timestamp};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Sibling {
    /// Each `Reply::Job` of the listing starts one. They count from zero.
    #[n(0)]
    pub family: u32,
    #[n(1)]
    pub job: Job<Particulars>,
    #[n(2)]
    pub reason: Reason,
    #[n(3)]
    pub priority: u32,
    #[n(4)]
    pub expected_start: Option<Timestamp>,
    #[n(5)]
    pub expected_nodes: Option<HostList>,
}

/// The parts of a spec that no decision rests on. `None` is as in the job before it in its family.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Particulars {
    #[n(0)]
    name: Option<Text>,
    #[n(1)]
    kind: Option<Shared<JobKind>>,
    #[n(2)]
    launch: Option<LaunchRequest>,
    #[n(3)]
    origin: Option<Origin>,
    #[n(4)]
    comment: Option<Text>,
}

impl Particulars {
    /// Makes `elder` equal to `spec`, and says how. `None` if the two differ in more.
    pub fn follow(elder: &mut JobSpec, spec: &JobSpec) -> Option<Self> {
        fn own<T: Clone + PartialEq>(elder: &T, own: &T) -> Option<T> {
            (elder != own).then(|| own.clone())
        }
        let (theirs, request) = (&elder.request, &spec.request);
        let particulars = Self {
            name: own(&theirs.name, &request.name),
            kind: own(&elder.kind, &spec.kind),
            launch: own(&theirs.launch, &request.launch),
            origin: own(&theirs.origin, &request.origin),
            comment: own(&theirs.comment, &request.comment).flatten(),
        };
        particulars.clone().lay_over(elder);
        (elder == spec).then_some(particulars)
    }

    fn lay_over(self, JobSpec { kind, request, .. }: &mut JobSpec) {
        fn set<T>(place: &mut T, own: Option<T>) {
            own.into_iter().for_each(|own| *place = own);
        }
        set(&mut request.name, self.name);
        set(kind, self.kind);
        set(&mut request.launch, self.launch);
        set(&mut request.origin, self.origin);
        set(&mut request.comment, self.comment.map(Some));
    }
}

impl Sibling {
    /// `elder` is the latest view of its family.
    pub fn view(self, elder: &JobView) -> JobView {
        let Self { family: _, job, reason, priority, expected_start, expected_nodes } = self;
        let mut spec = JobSpec::clone(&elder.job.spec);
        let job = job.map_spec(|particulars| {
            particulars.lay_over(&mut spec);
            spec.into()
        });
        JobView { job: job.into(), reason, priority, expected_start, expected_nodes, ..elder.clone() }
    }
}
