//! The replies to changes, kept for clients that may not have got them, or that chose a key in order to ask again.

use std::time::Duration;

use imbl::{OrdMap, OrdSet, Vector};
use sluice_model::message::Reply;
use sluice_model::{Cause, Fingerprint, Keeping, ReceiptId, Record, Shared, Timestamp, Uid};

use crate::Cluster;

/// Far longer than a client goes on retrying. It counts anew from each start of the controller.
const RECEIPT_LIFE: Duration = Duration::from_mins(15);
/// Of a receipt under a key that the user chose.
pub(crate) const KEPT_RECEIPT_LIFE: Duration = Duration::from_hours(24);
/// Past this, each of a user's new keys ends the oldest.
const MOST_KEPT_PER_USER: usize = 100_000;
/// Of the refused jobs in a reply, and of the ranges of tasks in each.
const MOST_REMEMBERED: usize = 16;

/// A small request can be refused for every job there is, and its receipt must stay small.
fn abridged(reply: Reply) -> Reply {
    let Reply::Controlled(refused) = reply else { return reply };
    let first = refused.iter().take(MOST_REMEMBERED).cloned().map(|(mut job, refusal)| {
        job.tasks.take_if(|tasks| tasks.ranges().nth(MOST_REMEMBERED).is_some());
        (job, refusal)
    });
    Reply::Controlled(first.collect())
}

#[derive(Debug)]
struct Receipt {
    reply: Reply,
    keeping: Option<Keeping>,
    end: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Receipts {
    replies: OrdMap<ReceiptId, Shared<Receipt>>,
    by_end: OrdSet<(Timestamp, ReceiptId)>,
    /// Each user's kept receipts, the oldest first.
    kept: OrdMap<Uid, OrdSet<(Timestamp, ReceiptId)>>,
    /// Still in the store. Deleting them is not worth a commit, so it waits for one.
    discarded: Vector<ReceiptId>,
}

impl Receipts {
    pub fn record(&self, id: ReceiptId) -> Option<Record> {
        self.replies.get(&id).map(|receipt| Record::Receipt(id, receipt.reply.clone(), receipt.keeping))
    }

    pub fn ids(&self) -> impl Iterator<Item = ReceiptId> {
        self.replies.keys().copied()
    }

    pub fn next_end(&self) -> Option<Timestamp> {
        self.by_end.get_min().map(|(end, _)| *end)
    }

    pub fn discard_ended(&mut self, now: Timestamp) {
        while let Some(&(end, id)) = self.by_end.get_min().filter(|(end, _)| *end <= now) {
            self.by_end.remove(&(end, id));
            self.discard(id);
        }
    }

    fn discard(&mut self, id: ReceiptId) {
        let Some(receipt) = self.replies.remove(&id) else { return };
        self.by_end.remove(&(receipt.end, id));
        self.discarded.push_back(id);
        if let Some((keeping, kept)) = receipt.keeping.zip(self.kept.get_mut(&id.0)) {
            kept.remove(&(keeping.until, id));
        }
    }

    pub fn take_discarded(&mut self) -> impl Iterator<Item = ReceiptId> + use<> {
        std::mem::take(&mut self.discarded).into_iter()
    }

    /// The one that has to go before this user can have another.
    fn surplus_of(&self, user: Uid) -> Option<ReceiptId> {
        self.kept.get(&user).filter(|kept| kept.len() >= MOST_KEPT_PER_USER)?.get_min().map(|(_, id)| *id)
    }
}

impl Cluster {
    /// The reply to a change that has been made under this key, or a refusal if that was another change.
    pub fn receipt(&self, id: ReceiptId, change: Option<Fingerprint>) -> Option<Reply> {
        let Receipt { reply, keeping, .. } = &**self.receipts.replies.get(&id)?;
        let is_same = keeping.map(|keeping| keeping.change) == change;
        Some(if is_same { reply.clone() } else { Reply::Refused(Cause::KeyReused.into()) })
    }

    /// The client has its reply, and sent no other copy of the request. A kept receipt stays.
    pub fn discard_receipt(&mut self, id: ReceiptId) {
        if self.receipts.replies.get(&id).is_some_and(|receipt| receipt.keeping.is_none()) {
            self.receipts.discard(id);
        }
    }

    pub(crate) fn keep_receipt(&mut self, id: ReceiptId, reply: Reply, keeping: Option<Keeping>) {
        if let Some(keeping) = keeping {
            self.receipts.surplus_of(id.0).into_iter().for_each(|oldest| self.receipts.discard(oldest));
            self.receipts.kept.entry(id.0).or_default().insert((keeping.until, id));
        }
        let end = keeping.map_or(self.now + RECEIPT_LIFE, |keeping| keeping.until);
        self.receipts.replies.insert(id, Receipt { reply: abridged(reply), keeping, end }.into());
        self.receipts.by_end.insert((end, id));
    }
}
