//! The stream of jobs' changes of state.

use std::fmt;
use std::str::FromStr;

use minicbor::{Decode, Encode};

use crate::grammar::{JobRef, TaskSet};
use crate::{AssociationId, Exit, Job, JobId, JobState, Name, Text, Timestamp, Uid};

/// A job has to match each list that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct FeedRequest {
    #[n(0)]
    pub jobs: Vec<JobRef>,
    #[n(1)]
    pub users: Vec<Uid>,
    /// Without it, the stream starts with the present state of each listed job.
    #[n(2)]
    pub after: Option<Cursor>,
    /// Leaves out that start.
    #[n(3)]
    pub only_news: bool,
}

/// A position in the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Cursor {
    /// Another whenever the controller has lost its changes, as at a restart.
    #[n(0)]
    pub stream: u64,
    /// How many changes came before.
    #[n(1)]
    pub count: u64,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:x}-{}", self.stream, self.count)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (stream, count) = text.trim().split_once('-').unwrap_or_default();
        let parts = u64::from_str_radix(stream, 16).ok().zip(count.parse().ok());
        parts.map(|(stream, count)| Self { stream, count }).ok_or("expected the id of an earlier event")
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum FeedItem {
    /// With no cursor, it tells the present state rather than a change.
    #[n(0)]
    Job(#[n(0)] Box<Transition>, #[n(1)] Option<Cursor>),
    /// All has been told up to here. It follows the present states, and is repeated when nothing happens.
    #[n(1)]
    Synced(#[n(0)] Cursor),
    /// The changes since the cursor are no longer known, so the present states follow.
    #[n(2)]
    Reset,
}

impl FeedItem {
    pub fn cursor(&self) -> Option<Cursor> {
        match self {
            Self::Job(_, cursor) => *cursor,
            Self::Synced(cursor) => Some(*cursor),
            Self::Reset => None,
        }
    }
}

/// It keeps little of the job, as many are held long after their jobs have gone.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Transition {
    #[n(0)]
    pub id: JobId,
    /// As its submitter knows it: by its array or its first component.
    #[n(1)]
    pub job: JobRef,
    #[n(2)]
    pub state: JobState,
    #[n(3)]
    pub has_ended: bool,
    #[n(4)]
    pub exit: Option<Exit>,
    #[n(5)]
    pub at: Timestamp,
    #[n(6)]
    pub uid: Uid,
    #[n(7)]
    pub user: Name,
    #[n(8)]
    pub name: Text,
    #[n(9)]
    pub restarts: u32,
    #[n(10)]
    pub association: Option<AssociationId>,
}

impl Transition {
    pub fn of(job: &Job, at: Timestamp) -> Self {
        Self {
            id: job.id,
            job: job.reference(),
            state: job.state(),
            has_ended: job.has_ended(),
            exit: job.ending().and_then(|ending| ending.exit),
            at,
            uid: job.owner().uid,
            user: job.owner().name.clone(),
            name: job.request().name.clone(),
            restarts: job.restarts,
            association: job.request().charge.association,
        }
    }

    /// Those of its tasks that the reference means. A component counts as a task, and any other job as task 0.
    pub fn parts_named_by(&self, named: &JobRef) -> TaskSet {
        let own = || self.job.tasks.clone().unwrap_or_else(|| TaskSet::single(self.job.component.unwrap_or(0)));
        match (&named.tasks, named.component) {
            (None, None) if named.id == self.job.id || named.id == self.id => own(),
            _ if named.id != self.job.id => TaskSet::default(),
            (Some(tasks), _) if self.job.tasks.is_some() => own().intersection(tasks),
            (None, offset) if offset == self.job.component => own(),
            _ => TaskSet::default(),
        }
    }
}
