//! The latest changes of jobs' states, and the clients that follow them. They are kept in memory only: a client that
//! has missed some is told the present states instead.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sluice_core::{Caller, Cluster, Interest};
use sluice_model::message::{Cursor, Event, FeedItem, FeedRequest, Reply, Transition};
use sluice_protocol::{Error, Receiver, Sender, random_nonce};
use tokio::sync::watch;
use tokio::time::{Instant, interval, sleep};

use crate::connection::{flush, send};
use crate::context::{Context, lock};

const MOST_KEPT: usize = 100_000;
/// How many are read at a time, so that the committer never waits long for the lock.
const BATCH: usize = 1000;
/// Changes gather for so long, so that a busy cluster does not wake each client at each commit.
const PAUSE: Duration = Duration::from_millis(10);
const SYNC_INTERVAL: Duration = Duration::from_secs(15);
/// The client then connects again and goes on, which checks its token and its rights anew.
const LONGEST_CONNECTION: Duration = Duration::from_mins(5);

pub(crate) struct Feed {
    recent: Mutex<Recent>,
    news: watch::Sender<()>,
}

struct Recent {
    end: Cursor,
    changes: VecDeque<Transition>,
}

impl Recent {
    fn new() -> Self {
        let stream = u128::from_be_bytes(random_nonce().0) as u64;
        Self { end: Cursor { stream, count: 0 }, changes: VecDeque::new() }
    }

    /// `None` if some are no longer known.
    fn after(&self, cursor: Cursor) -> Option<impl Iterator<Item = &Transition>> {
        let missed = self.end.count.checked_sub(cursor.count).filter(|_| cursor.stream == self.end.stream)?;
        Some(self.changes.range(self.changes.len().checked_sub(missed.try_into().ok()?)?..))
    }
}

impl Feed {
    pub fn new() -> Self {
        Self { recent: Recent::new().into(), news: watch::Sender::new(()) }
    }
}

impl Context {
    /// A snapshot and its changes become known together. With `None`, the changes that led to it are unknown.
    /// Returns the snapshot before, which takes time to free.
    pub fn publish(&self, snapshot: Arc<Cluster>, changes: Option<Vec<Transition>>) -> Arc<Cluster> {
        let mut recent = lock(&self.feed.recent);
        let is_news = changes.as_ref().is_none_or(|changes| !changes.is_empty());
        match changes {
            Some(changes) => {
                recent.end.count += changes.len() as u64;
                for change in changes {
                    if recent.changes.len() == MOST_KEPT {
                        recent.changes.pop_front();
                    }
                    recent.changes.push_back(change);
                }
            }
            None => *recent = Recent::new(),
        }
        if is_news {
            self.feed.news.send_replace(());
        }
        std::mem::replace(&mut *lock(&self.snapshot), snapshot)
    }
}

struct Follower<'a> {
    context: &'a Context,
    caller: &'a Caller,
    interest: Interest,
    sender: &'a mut Sender,
}

pub(crate) async fn serve(
    context: &Context,
    caller: &Caller,
    request: &FeedRequest,
    receiver: &mut Receiver,
    sender: &mut Sender,
) -> Result<(), Error> {
    let interest = match context.snapshot().interest(request) {
        Ok(interest) => interest,
        Err(refusal) => return send(sender, &Reply::Refused(refusal)).await,
    };
    let mut news = context.feed.news.subscribe();
    let mut follower = Follower { context, caller, interest, sender };
    let mut cursor = match request.after {
        Some(cursor) => cursor,
        None if request.only_news => lock(&context.feed.recent).end,
        None => follower.tell_present().await?,
    };
    let (began, mut syncs) = (Instant::now(), interval(SYNC_INTERVAL));
    while began.elapsed() < LONGEST_CONNECTION {
        cursor = follower.catch_up(cursor).await?;
        tokio::select! {
            biased;
            _ = syncs.tick() => send(follower.sender, &reply(FeedItem::Synced(cursor))).await?,
            request = receiver.receive() => crate::watch::heed(context, request?, follower.sender).await?,
            _ = news.changed() => sleep(PAUSE).await,
        }
    }
    Err(Error::Closed)
}

fn reply(item: FeedItem) -> Reply {
    Reply::Event(Event::Feed(item))
}

impl Follower<'_> {
    async fn tell_present(&mut self) -> Result<Cursor, Error> {
        let (cursor, cluster) = {
            let recent = lock(&self.context.feed.recent);
            (recent.end, self.context.snapshot())
        };
        for (count, state) in (1_usize..).zip(cluster.present_states(&self.interest)) {
            if cluster.tells(self.caller, &self.interest, &state) {
                self.sender.queue(&reply(FeedItem::Job(state.into(), None)))?;
            }
            if count.is_multiple_of(BATCH) {
                flush(self.sender).await?;
                tokio::task::yield_now().await;
            }
        }
        send(self.sender, &reply(FeedItem::Synced(cursor))).await.map(|()| cursor)
    }

    async fn catch_up(&mut self, mut cursor: Cursor) -> Result<Cursor, Error> {
        loop {
            let Some((told, read)) = self.next_batch(cursor) else {
                self.sender.queue(&reply(FeedItem::Reset))?;
                cursor = self.tell_present().await?;
                continue;
            };
            cursor.count += read as u64;
            told.into_iter().try_for_each(|item| self.sender.queue(&reply(item)))?;
            flush(self.sender).await?;
            if read < BATCH {
                return Ok(cursor);
            }
            tokio::task::yield_now().await;
        }
    }

    /// With how many changes it has read.
    fn next_batch(&self, cursor: Cursor) -> Option<(Vec<FeedItem>, usize)> {
        let changes: Vec<Transition> = lock(&self.context.feed.recent).after(cursor)?.take(BATCH).cloned().collect();
        let (cluster, read) = (self.context.snapshot(), changes.len());
        let told = (cursor.count + 1..).zip(changes).filter(|(_, it)| cluster.tells(self.caller, &self.interest, it));
        Some((
            told.map(|(count, change)| FeedItem::Job(change.into(), Some(Cursor { count, ..cursor }))).collect(),
            read,
        ))
    }
}
