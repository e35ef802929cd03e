//! Frames: a length in four big-endian bytes, then one CBOR value.
//!
//! A reader's memory follows the bytes that have arrived, never the length that a frame claims.
//! [`Inbox`] and [`Outbox`] own no stream, so they serve blocking, polled and async code alike.

use std::io::{self, ErrorKind, Read, Write};

use minicbor::{Decode, Encode};
use sluice_model::append_encoded;

use crate::Error;

/// The largest message, in bytes.
pub const MAX_FRAME: usize = 64 << 20;
const HEADER: usize = size_of::<u32>();
const SMALLEST_READ: usize = 4 << 10;
/// A buffer grows up to this while reads fill it, so that a stream of messages takes few of them.
const LARGEST_READ: usize = 64 << 10;
/// An emptied buffer that has grown beyond this is freed.
const LARGEST_IDLE_BUFFER: usize = 256 << 10;

/// A message that borrows nothing from the bytes it was read from.
pub trait Owned: for<'bytes> Decode<'bytes, ()> {}

impl<T: for<'bytes> Decode<'bytes, ()>> Owned for T {}

/// Bytes that were received and are not decoded yet.
#[derive(Default)]
pub struct Inbox {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
}

impl Inbox {
    /// The next message, if all of it has arrived.
    pub fn take<T: Owned>(&mut self) -> Result<Option<T>, Error> {
        self.take_within(MAX_FRAME)
    }

    pub(crate) fn take_within<T: Owned>(&mut self, limit: usize) -> Result<Option<T>, Error> {
        let Some((header, rest)) = self.buffer[self.start..self.end].split_first_chunk() else { return Ok(None) };
        let size = u32::from_be_bytes(*header) as usize;
        if size > limit {
            return Err(Error::TooLarge { size, limit });
        }
        let Some(body) = rest.get(..size) else { return Ok(None) };
        let message = minicbor::decode(body).map_err(|error| Error::Malformed(error.to_string()));
        self.start += HEADER + size;
        if self.is_empty() && self.buffer.len() > LARGEST_IDLE_BUFFER {
            *self = Self::default();
        }
        message.map(Some)
    }

    /// Reads once, and returns how many bytes came. Zero is the end of the stream.
    pub fn read_from(&mut self, stream: &mut impl Read) -> io::Result<usize> {
        let count = stream.read(self.spare())?;
        self.advance(count);
        Ok(count)
    }

    /// Blocks for the next message. `None`: the stream ended between two messages.
    pub fn receive<T: Owned>(&mut self, stream: &mut impl Read) -> Result<Option<T>, Error> {
        self.receive_within(stream, MAX_FRAME)
    }

    pub(crate) fn receive_within<T: Owned>(
        &mut self,
        stream: &mut impl Read,
        limit: usize,
    ) -> Result<Option<T>, Error> {
        loop {
            if let Some(message) = self.take_within(limit)? {
                return Ok(Some(message));
            }
            match self.read_from(stream) {
                Ok(0) => return self.ended(),
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // TLS reports a peer that just exits this way. Frames detect truncation by themselves.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return self.ended(),
                Err(error) => return Err(error.into()),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub(crate) fn ended<T>(&self) -> Result<Option<T>, Error> {
        if self.is_empty() { Ok(None) } else { Err(Error::Closed) }
    }

    /// The bytes of memory held.
    pub(crate) fn size(&self) -> usize {
        self.buffer.len()
    }

    /// Room for the next read. It doubles only when bytes that have arrived fill the buffer.
    pub(crate) fn spare(&mut self) -> &mut [u8] {
        let was_filled = self.end == self.buffer.len();
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end == self.buffer.len() || was_filled && self.buffer.len() < LARGEST_READ {
            self.buffer.resize((self.buffer.len() * 2).max(SMALLEST_READ), 0);
        }
        &mut self.buffer[self.end..]
    }

    pub(crate) fn advance(&mut self, count: usize) {
        self.end += count;
    }
}

/// Messages that are encoded and not written yet.
#[derive(Default)]
pub struct Outbox {
    buffer: Vec<u8>,
    written: usize,
}

impl Outbox {
    /// Appends a message. One that is too large leaves no trace.
    pub fn queue(&mut self, message: &impl Encode<()>) -> Result<(), Error> {
        let start = self.buffer.len();
        self.buffer.extend([0; HEADER]);
        let encoded = append_encoded(message, &mut self.buffer);
        let size = self.buffer.len() - start - HEADER;
        let error = match encoded {
            Err(error) => Error::Malformed(error.to_string()),
            Ok(()) if size > MAX_FRAME => Error::TooLarge { size, limit: MAX_FRAME },
            Ok(()) => {
                self.buffer[start..start + HEADER].copy_from_slice(&(size as u32).to_be_bytes());
                return Ok(());
            }
        };
        self.buffer.truncate(start);
        Err(error)
    }

    /// The bytes that wait to be written.
    pub fn pending(&self) -> &[u8] {
        &self.buffer[self.written..]
    }

    /// Writes everything. After an error, `WouldBlock` included, the next call goes on where this one stopped.
    pub fn write_to(&mut self, stream: &mut impl Write) -> io::Result<()> {
        while !self.pending().is_empty() {
            match stream.write(self.pending()) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => self.advance(count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        stream.flush()
    }

    /// Forgets written bytes once they are the greater part, so that a queue that never empties stays bounded.
    pub(crate) fn advance(&mut self, count: usize) {
        self.written += count;
        if self.written >= self.pending().len() {
            self.buffer.drain(..self.written);
            self.written = 0;
        }
        if self.buffer.is_empty() {
            self.buffer.shrink_to(LARGEST_IDLE_BUFFER);
        }
    }
}

/// Writes one message to a blocking stream.
pub fn write(stream: &mut impl Write, message: &impl Encode<()>) -> Result<(), Error> {
    let mut outbox = Outbox::default();
    outbox.queue(message)?;
    Ok(outbox.write_to(stream)?)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use sluice_model::Text;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 64,
            ..ProptestConfig::default()
        })]

        #[test]
        fn messages_survive_being_cut_anywhere(sizes in vec(0..20_000usize, 0..8), cut in 1..9_000usize) {
            let sent: Vec<_> = sizes.iter().map(|&size| Text::from(vec![size as u8; size])).collect();
            let mut outbox = Outbox::default();
            sent.iter().for_each(|message| outbox.queue(message).unwrap());
            let (mut inbox, mut received) = (Inbox::default(), Vec::<Text>::new());
            for mut piece in outbox.pending().chunks(cut) {
                while inbox.read_from(&mut piece).unwrap() > 0 {
                    received.extend(std::iter::from_fn(|| inbox.take::<Text>().unwrap()));
                }
            }
            prop_assert_eq!(received, sent);
        }

        #[test]
        fn garbage_costs_little_memory(size in 0..64u32, garbage in vec(any::<u8>(), 0..200)) {
            let mut inbox = Inbox::default();
            let bytes = [&size.to_be_bytes()[..], &garbage].concat();
            let mut stream = bytes.as_slice();
            while let Ok(Some(_)) = inbox.receive::<Vec<Text>>(&mut stream) {}
            prop_assert!(inbox.size() <= SMALLEST_READ);
        }
    }

    #[test]
    fn a_claimed_length_reserves_nothing() {
        let mut inbox = Inbox::default();
        let result = inbox.receive::<Text>(&mut &(MAX_FRAME as u32).to_be_bytes()[..]);
        assert!(matches!(result, Err(Error::Closed)));
        assert_eq!(inbox.size(), SMALLEST_READ);
    }

    #[test]
    fn both_ends_refuse_an_oversized_frame() {
        let result = Inbox::default().receive::<Text>(&mut &(MAX_FRAME as u32 + 1).to_be_bytes()[..]);
        assert!(matches!(result, Err(Error::TooLarge { .. })));
        let mut outbox = Outbox::default();
        assert!(matches!(outbox.queue(&Text::from(vec![0; MAX_FRAME])), Err(Error::TooLarge { .. })));
        assert!(outbox.pending().is_empty());
    }
}
