//! Encoding into a vector, on the paths that every job takes.

use std::convert::Infallible;

use minicbor::{Encode, encode};

/// minicbor's own writer for a vector is not inlined, and so calls `memcpy` for each byte.
struct Appender<'a>(&'a mut Vec<u8>);

impl encode::Write for Appender<'_> {
    type Error = Infallible;

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> Result<(), Infallible> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

pub fn append_encoded(value: &impl Encode<()>, bytes: &mut Vec<u8>) -> Result<(), encode::Error<Infallible>> {
    minicbor::encode(value, Appender(bytes))
}
