//! Scripts and environments. They live in the store, and the latest are also kept in memory.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use sluice_model::{BlobId, Text};
use sluice_store::Fault;

use crate::context::{Context, lock};

const CACHE_BYTES: usize = 16 << 20;
/// What an entry costs beyond its content, roughly.
const ENTRY_BYTES: usize = 128;

#[derive(Default)]
pub(crate) struct BlobCache {
    contents: HashMap<BlobId, Text>,
    oldest_first: VecDeque<BlobId>,
    bytes: usize,
}

impl BlobCache {
    pub fn insert(&mut self, id: BlobId, content: Text) {
        let size = content.len() + ENTRY_BYTES;
        if self.contents.insert(id, content).is_some() {
            return;
        }
        self.oldest_first.push_back(id);
        self.bytes += size;
        while self.bytes > CACHE_BYTES
            && let Some(oldest) = self.oldest_first.pop_front().and_then(|id| self.contents.remove(&id))
        {
            self.bytes -= oldest.len() + ENTRY_BYTES;
        }
    }
}

pub(crate) enum Unfetched {
    /// Its jobs have left the list meanwhile, or it is damaged.
    Lost,
    /// The store has failed, and may give it later.
    ForNow,
}

pub(crate) async fn fetch(context: &Arc<Context>, id: BlobId) -> Result<Text, Unfetched> {
    if let Some(content) = lock(&context.blobs).contents.get(&id) {
        return Ok(content.clone());
    }
    let context = context.clone();
    let read = tokio::task::spawn_blocking(move || {
        let found = lock(&context.store).blob(id).map_err(|error| {
            tracing::error!("cannot read a job's script: {error}");
            if matches!(error.fault, Fault::Damaged(_) | Fault::NotState) { Unfetched::Lost } else { Unfetched::ForNow }
        });
        let content = found?.ok_or(Unfetched::Lost)?;
        lock(&context.blobs).insert(id, content.clone());
        Ok(content)
    });
    read.await.unwrap_or(Err(Unfetched::ForNow))
}
