//! The leader's store: commits go to the log, and reads to the image.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use sluice_model::accounting::HistoryEntry;
use sluice_model::{BlobId, Record, Text, Timestamp, Write};

use super::fence::Fence;
use super::standby::{Claim, Standby};
use super::stream::Batch;
use super::upkeep::{self, Committed};
use crate::image::{Bytes, Edit, Identity};
use crate::store::{Backend, next_epoch};
use crate::tenure::End;
use crate::{Fault, OnDamage, Outbox, Store, StoredEntry, lock, outbox};

struct Leader {
    fence: Fence,
    committed: Arc<Mutex<Committed>>,
    /// A batch that etcd may or may not have. It is carried through before any other starts.
    unconfirmed: Option<Unconfirmed>,
    /// The numbers of history entries go on from here, or from the image's last if that is higher.
    first_outbox: Outbox,
    /// What accounting has, and the log does not say yet. Shipping an entry again does no harm, so it can wait.
    newly_shipped: Option<u64>,
}

struct Unconfirmed {
    edits: Vec<Edit>,
    pieces: VecDeque<Vec<u8>>,
    /// Where the first of those pieces goes.
    position: u64,
}

pub fn take_over(
    standby: &mut Standby,
    cluster: &str,
    own_name: &str,
    new_secret: [u8; 32],
    now: Timestamp,
) -> Result<Store, Fault> {
    let Claim { fence, status, image } = standby.claim(own_name, |last| next_epoch(last, now))?;
    let secret = image.identity.as_ref().map(|identity| identity.secret);
    let mut leader = Leader {
        fence: fence.clone(),
        committed: Arc::new(Mutex::new(Committed { image, head: status.head })),
        unconfirmed: None,
        first_outbox: Outbox::default().taken_over(now),
        newly_shipped: None,
    };
    fence.start_heartbeats()?;
    if secret.is_none() {
        leader.append(vec![Edit::Begin(Identity { cluster: cluster.into(), secret: new_secret })])?;
    }
    upkeep::start(fence.clone(), leader.committed.clone(), status.base)?;
    Ok(Store {
        backend: Box::new(leader),
        place: standby.place.clone(),
        epoch: fence.reign.epoch,
        secret: secret.unwrap_or(new_secret),
        version: status.version,
        tenure: fence.tenure,
    })
}

impl Leader {
    fn append(&mut self, mut edits: Vec<Edit>) -> Result<(), Fault> {
        if self.unconfirmed.is_some() {
            return Err(if self.fence.tenure.is_lost() { Fault::Deposed } else { Fault::InDoubt });
        }
        edits.extend(self.newly_shipped.take().map(Edit::Shipped));
        let mut batch = Batch::default();
        edits.iter().try_for_each(|edit| batch.push(edit))?;
        let position = lock(&self.committed).head;
        self.unconfirmed = Some(Unconfirmed { edits, pieces: batch.pieces().collect(), position });
        self.carry_through().inspect_err(|_| self.fence.tenure.doubt())
    }

    fn carry_through(&mut self) -> Result<(), Fault> {
        while let Some(Unconfirmed { pieces, position, .. }) = &mut self.unconfirmed
            && let Some(piece) = pieces.front()
        {
            *position = self.fence.append(*position, piece.clone(), Vec::new())?;
            pieces.pop_front();
        }
        if let Some(Unconfirmed { edits, position, .. }) = self.unconfirmed.take() {
            let mut committed = lock(&self.committed);
            edits.into_iter().for_each(|edit| committed.image.apply(edit));
            committed.head = position;
        }
        Ok(())
    }
}

impl Backend for Leader {
    fn load(&self, on_damage: OnDamage) -> Result<Vec<Record>, Fault> {
        let image = lock(&self.committed).image.clone();
        image.load(on_damage)
    }

    fn blob(&self, id: BlobId) -> Result<Option<Text>, Fault> {
        Ok(lock(&self.committed).image.blobs.get(&id).map(|content| content.to_vec().into()))
    }

    fn commit(&mut self, writes: &[Write], history: &[HistoryEntry]) -> Result<(), Fault> {
        let history =
            self.outbox().numbered(history).map(|(number, entry)| Ok(Edit::History(number, Bytes::of(entry)?)));
        self.append(writes.iter().map(Edit::of).chain(history).collect::<Result<_, Fault>>()?)
    }

    fn probe(&mut self) -> Result<(), Fault> {
        if self.unconfirmed.is_some() {
            self.carry_through()?
        } else {
            self.append(Vec::new())?
        }
        self.fence.tenure.settle();
        Ok(())
    }

    fn clear(&mut self) -> Result<(), Fault> {
        self.append(vec![Edit::clear()?])
    }

    fn outbox(&self) -> Outbox {
        let image = &lock(&self.committed).image;
        Outbox {
            length: image.outbox.len() as u64,
            last_number: image.last_number().max(self.first_outbox.last_number),
        }
    }

    fn oldest_entries(&self, most_bytes: usize) -> Result<Vec<StoredEntry>, Fault> {
        let entries = lock(&self.committed).image.outbox.clone();
        let stored = entries.iter().map(|(number, bytes)| Ok(StoredEntry { number: *number, bytes: bytes.clone() }));
        outbox::oldest(stored, most_bytes)
    }

    fn shipped(&mut self, through: u64) -> Result<(), Fault> {
        let image = &mut lock(&self.committed).image;
        // Never past the last entry, so that it cannot cover those of the batch that it is logged with.
        let through = through.min(image.last_number());
        if through > image.shipped {
            image.apply(Edit::Shipped(through));
            self.newly_shipped = Some(through);
        }
        Ok(())
    }

    fn resign(self: Box<Self>) {
        self.fence.resign();
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        self.fence.tenure.end(End::Left);
    }
}
