//! Most jobs of a long queue are much like an earlier one. A listing gives only how they differ.

use minicbor::{Decode, Encode};

use super::JobView;
use crate::grammar::HostList;
use crate::{Job, JobKind, JobRequest, JobSpec, LaunchRequest, Origin, Reason, Text, Timestamp};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Sibling {
    /// The listing's `Reply::Job` that it is like, counted from zero.
    #[n(0)]
    pub elder: u32,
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

/// The parts of a spec that no decision rests on. `None` is as the elder's.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Particulars {
    #[n(0)]
    name: Option<Text>,
    #[n(1)]
    kind: Option<JobKind>,
    #[n(2)]
    launch: Option<LaunchRequest>,
    #[n(3)]
    origin: Option<Origin>,
    #[n(4)]
    comment: Option<Text>,
}

impl Particulars {
    /// `None` if the two differ in more.
    pub fn between(elder: &JobSpec, spec: &JobSpec) -> Option<Self> {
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
        (particulars.clone().laid_over(elder) == *spec).then_some(particulars)
    }

    fn laid_over(self, elder: &JobSpec) -> JobSpec {
        let theirs = elder.request.clone();
        let request = JobRequest {
            name: self.name.unwrap_or(theirs.name),
            launch: self.launch.unwrap_or(theirs.launch),
            origin: self.origin.unwrap_or(theirs.origin),
            comment: self.comment.or(theirs.comment),
            ..theirs
        };
        JobSpec { owner: elder.owner.clone(), kind: self.kind.unwrap_or(elder.kind), request }
    }
}

impl Sibling {
    pub fn view(self, elder: &JobView) -> JobView {
        let Self { elder: _, job, reason, priority, expected_start, expected_nodes } = self;
        let job = job.map_spec(|particulars| particulars.laid_over(&elder.job.spec).into()).into();
        JobView { job, reason, priority, expected_start, expected_nodes, ..elder.clone() }
    }
}
