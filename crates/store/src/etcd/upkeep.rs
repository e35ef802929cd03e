//! The leader's thread that keeps etcd small: it folds the log into a checkpoint, deletes what that replaces, and has
//! etcd forget the old revisions. Commits go on meanwhile.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::api::{Compare, Op, Txn};
use super::client::PATIENCE;
use super::fence::Fence;
use super::layout::{Base, Status, position_of};
use super::stream::{Batch, PIECE_BYTES, position_after};
use crate::image::Image;
use crate::{Fault, lock};

const TICK: Duration = Duration::from_millis(250);
/// The log may always grow to this, and otherwise to the checkpoint's size. So folding at most doubles what is written.
const SHORT_LOG: u64 = 8 << 20;
/// Lets standbys read the end of the log before it goes, which spares them the checkpoint.
const GRACE: Duration = Duration::from_secs(2);
/// Of the log, in one request. While etcd deletes, it commits nothing else.
const DELETION_BYTES: u64 = 512 << 10;
/// Heartbeats leave revisions behind even when nothing is committed.
const TIDY_INTERVAL: Duration = Duration::from_secs(300);

/// The state as the log has it up to `head`.
#[derive(Clone)]
pub struct Committed {
    pub image: Image,
    pub head: u64,
}

struct Upkeep {
    fence: Fence,
    committed: Arc<Mutex<Committed>>,
    base: Base,
    /// The head at the last try to fold. Each try needs its own, as that names the checkpoint.
    last_try: u64,
    tidied: Instant,
}

/// It goes on until the tenure ends.
pub fn start(fence: Fence, committed: Arc<Mutex<Committed>>, base: Base) -> Result<(), Fault> {
    let mut upkeep = Upkeep { fence, committed, base, last_try: 0, tidied: Instant::now() };
    std::thread::Builder::new().name("checkpoints".into()).spawn(move || {
        while !upkeep.fence.tenure.has_ended() {
            sleep(TICK);
            match upkeep.turn() {
                Ok(()) | Err(Fault::Deposed) => {}
                Err(fault) => tracing::warn!("cannot tidy the state in etcd: {fault}"),
            }
        }
    })?;
    Ok(())
}

impl Upkeep {
    fn turn(&mut self) -> Result<(), Fault> {
        let head = lock(&self.committed).head;
        if head.saturating_sub(self.base.log_position) > SHORT_LOG.max(self.base.length) && head > self.last_try {
            self.fold()?;
            sleep(GRACE);
        } else if self.tidied.elapsed() < TIDY_INTERVAL {
            return Ok(());
        }
        self.tidied = Instant::now();
        self.collect()
    }

    fn fold(&mut self) -> Result<(), Fault> {
        let Committed { image, head } = lock(&self.committed).clone();
        self.last_try = head;
        let Fence { keys, reign, .. } = &self.fence;
        let draft = Base { epoch: reign.epoch.0, log_position: head, length: 0 };
        self.announce(draft)?;
        let mut base = draft;
        let mut edits = image.edits().peekable();
        while edits.peek().is_some() {
            let mut batch = Batch::default();
            while batch.size() < PIECE_BYTES / 2
                && let Some(edit) = edits.next()
            {
                batch.push(&edit)?;
            }
            for piece in batch.pieces() {
                let key = keys.checkpoint(base, base.length);
                base.length = position_after(base.length, &piece);
                self.fence.write(vec![Op::put(key, piece)])?;
            }
        }
        let compare = vec![Compare::holds(keys.draft(), draft.value())];
        let success = vec![Op::put(keys.base(), base.value())];
        let outcome = self.fence.txn(Txn { compare, success, failure: Vec::new() }, PATIENCE)?;
        if !outcome.succeeded {
            return Err(Fault::NotState);
        }
        self.base = base;
        Ok(())
    }

    /// From here on no earlier try can become the base, however late its request arrives. What they left is dropped.
    fn announce(&self, draft: Base) -> Result<(), Fault> {
        let Fence { client, keys, .. } = &self.fence;
        let compare = vec![Compare::holds_less(keys.draft(), draft.value())];
        let success = vec![Op::put(keys.draft(), draft.value())];
        self.fence.txn(Txn { compare, success, failure: Vec::new() }, PATIENCE)?;
        // A try that seemed to fail may have set it.
        let base = Status::read(client, keys, PATIENCE)?.base;
        self.fence.write(vec![Op::delete_range(keys.checkpoint(base, u64::MAX), keys.checkpoint(draft, 0))]).map(drop)
    }

    fn collect(&self) -> Result<(), Fault> {
        let (Fence { client, keys, .. }, base) = (&self.fence, self.base);
        let oldest = client.read(vec![Op::get_first(keys.log(0), keys.log(u64::MAX))], PATIENCE)?;
        let mut position = oldest.pairs().next().and_then(|pair| position_of(&pair.key)).unwrap_or(u64::MAX);
        while position < base.log_position {
            let end = base.log_position.min(position + DELETION_BYTES);
            self.fence.write(vec![Op::delete_range(keys.log(position), keys.log(end))])?;
            position = end;
        }
        let earlier = Op::delete_range(keys.checkpoint(Base::default(), 0), keys.checkpoint(base, 0));
        client.compact(self.fence.write(vec![earlier])?.revision())
    }
}
