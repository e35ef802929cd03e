//! Reading and writing a whole state in etcd.

use sluice_config::EtcdLocation;
use sluice_model::Epoch;

use super::api::{Compare, Op, Txn};
use super::client::PATIENCE;
use super::fence::Fence;
use super::layout::Status;
use super::standby::{Claim, Standby};
use super::stream::Batch;
use crate::{Existing, Fault, State, WriteVersion};

/// The name under which it leads while it writes.
const WRITER: &str = "sluice state";

pub fn read(location: &EtcdLocation) -> Result<State, Fault> {
    let mut standby = Standby::new(location, None)?;
    let view = standby.catch_up()?;
    State::new(view.status.version, view.status.epoch(), view.replica.image.clone())
}

pub fn write(location: &EtcdLocation, state: &State, existing: Existing) -> Result<(), Fault> {
    let mut standby = Standby::new(location, Some(state.cluster()))?;
    if standby.vacancy()?.replica.image.identity.is_some() && existing == Existing::Keep {
        return Err(Fault::Exists);
    }
    let Claim { fence, status, .. } = standby.claim(WRITER, |last| Epoch(last.max(state.epoch).0.saturating_add(1)))?;
    let written = fence.start_heartbeats().and_then(|()| append_whole(&fence, status.head, state));
    fence.resign();
    written
}

/// As one batch, so that the earlier state stands until the last piece lands.
fn append_whole(fence: &Fence, mut head: u64, state: &State) -> Result<(), Fault> {
    let mut batch = Batch::default();
    state.image.edits().try_for_each(|edit| batch.push(&edit))?;
    let mut pieces = batch.pieces().peekable();
    while let Some(piece) = pieces.next() {
        let version = pieces.peek().is_none().then(|| Op::put(fence.keys.version(), state.version.to_string().into()));
        head = fence.append(head, piece, version.into_iter().collect())?;
    }
    Ok(())
}

pub fn raise_version(location: &EtcdLocation) -> Result<WriteVersion, Fault> {
    let Standby { client, keys, .. } = &Standby::new(location, None)?;
    let before = Status::read(client, keys, PATIENCE)?;
    before.reign.ok_or(Fault::Missing)?;
    let compare = vec![Compare::holds(keys.version(), before.version.to_string().into())];
    let success = vec![Op::put(keys.version(), WriteVersion::LATEST.to_string().into())];
    client.txn(Txn { compare, success, failure: Vec::new() }, PATIENCE)?;
    Ok(before.version)
}
