//! Building an image from the checkpoint and the log, a page at a time.

use std::time::Duration;

use super::api::Op;
use super::client::Client;
use super::layout::{Base, Keys, Status, position_of};
use super::stream::{Assembler, position_after};
use crate::Fault;
use crate::image::Image;

/// With one more piece, it is within the 4 MiB of a gRPC message.
const PAGE_BYTES: u64 = 2 << 20;

pub struct Replica {
    pub image: Image,
    base: Base,
    /// How far the checkpoint has been read.
    checkpoint_position: u64,
    log_position: u64,
    assembler: Assembler,
}

impl Replica {
    pub fn new(base: Base) -> Self {
        let (image, assembler) = Default::default();
        Self { image, base, checkpoint_position: 0, log_position: base.log_position, assembler }
    }

    pub fn has_reached(&self, head: u64) -> bool {
        self.checkpoint_position >= self.base.length && self.log_position >= head
    }

    pub fn read_page(&mut self, client: &Client, keys: &Keys, status: &Status, wait: Duration) -> Result<(), Fault> {
        let base = self.base;
        let is_in_checkpoint = self.checkpoint_position < base.length;
        let key = |position| if is_in_checkpoint { keys.checkpoint(base, position) } else { keys.log(position) };
        let (position, end) = match is_in_checkpoint {
            true => (&mut self.checkpoint_position, base.length),
            false => (&mut self.log_position, status.head),
        };
        let end = end.min(*position + PAGE_BYTES);
        let page = client.read(vec![Op::get_range(key(*position), key(end)), Op::get(keys.base())], wait)?;
        for pair in page.pairs() {
            if pair.key == keys.base() || position_of(&pair.key) != Some(*position) {
                break;
            }
            self.assembler.take(&pair.value)?.into_iter().for_each(|edit| self.image.apply(edit));
            *position = position_after(*position, &pair.value);
        }
        if *position < end {
            // Only what a later checkpoint replaces is ever collected.
            if page.shows(&keys.base(), &base.value()) {
                return Err(Fault::NotState);
            }
            *self = Self::new(status.base);
        }
        Ok(())
    }
}
