//! Batches of edits as pieces that etcd takes, for the log and checkpoints alike.
//!
//! A piece is a byte of flags and a part of its batch. A batch counts once its last piece is there, and one that was
//! left unfinished is dropped when the next begins. A piece's key is its position, counted in bytes, so a range of keys
//! has a known size.

use crate::Fault;
use crate::image::Edit;

/// A third of what etcd takes by default, so that heartbeats do not wait long behind one.
pub const PIECE_BYTES: usize = 512 << 10;
/// About what etcd spends on a key. Counting it bounds the keys in a range too.
const KEY_BYTES: u64 = 256;

const FIRST: u8 = 1;
const LAST: u8 = 2;

pub fn position_after(position: u64, piece: &[u8]) -> u64 {
    position + piece.len() as u64 + KEY_BYTES
}

#[derive(Default)]
pub struct Batch(Vec<u8>);

impl Batch {
    pub fn push(&mut self, edit: &Edit) -> Result<(), Fault> {
        Ok(sluice_model::append_encoded(edit, &mut self.0)?)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// There is always at least one.
    pub fn pieces(&self) -> impl Iterator<Item = Vec<u8>> {
        let count = self.size().div_ceil(PIECE_BYTES).max(1);
        (0..count).map(move |index| {
            let flags = if index == 0 { FIRST } else { 0 } | if index + 1 == count { LAST } else { 0 };
            [&[flags][..], &self.0[index * PIECE_BYTES..self.size().min((index + 1) * PIECE_BYTES)]].concat()
        })
    }
}

#[derive(Default)]
pub struct Assembler(Option<Vec<u8>>);

impl Assembler {
    /// The edits of the batch that this piece completes, if it does.
    pub fn take(&mut self, piece: &[u8]) -> Result<Vec<Edit>, Fault> {
        let (flags, part) = piece.split_first().ok_or(Fault::NotState)?;
        if flags & FIRST != 0 {
            self.0 = Some(Vec::new());
        }
        self.0.as_mut().ok_or(Fault::NotState)?.extend_from_slice(part);
        let batch = self.0.take_if(|_| flags & LAST != 0).unwrap_or_default();
        let (mut decoder, mut edits) = (minicbor::Decoder::new(&batch), Vec::new());
        while decoder.position() < batch.len() {
            edits.push(decoder.decode().map_err(|_| Fault::NotState)?);
        }
        Ok(edits)
    }
}

#[cfg(test)]
mod tests {
    use sluice_model::BlobId;

    use super::*;
    use crate::image::Bytes;

    #[test]
    fn only_a_batch_with_all_its_pieces_counts() {
        let mut batch = Batch::default();
        batch.push(&Edit::Shipped(1)).unwrap();
        batch.push(&Edit::PutBlob(BlobId::default(), Bytes(vec![7; 2 * PIECE_BYTES].into()))).unwrap();
        let mut assembler = Assembler::default();
        let pieces = batch.pieces().take(2).chain(Batch::default().pieces().collect::<Vec<_>>()).chain(batch.pieces());
        let counts: Vec<_> = pieces.map(|piece| assembler.take(&piece).unwrap().len()).collect();
        assert_eq!(counts, [0, 0, 0, 0, 0, 2]);
        assert!(assembler.take(&batch.pieces().last().unwrap()).is_err());
    }
}
