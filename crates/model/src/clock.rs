//! Points in time. Only daemons and commands read the clock; the core is told the time.

use std::fmt;
use std::num::NonZeroU64;
use std::ops::Add;
use std::time::{Duration, SystemTime};

use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

/// Milliseconds since the Unix epoch. In memory they count from the earliest time, which leaves zero for `None`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(NonZeroU64);

impl Timestamp {
    pub fn now() -> Self {
        Self::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    #[inline]
    const fn from_milliseconds(milliseconds: i64) -> Self {
        Self(NonZeroU64::MIN.saturating_add(milliseconds.abs_diff(i64::MIN).saturating_sub(1)))
    }

    #[inline]
    const fn milliseconds(self) -> i64 {
        i64::MIN.wrapping_add_unsigned(self.0.get())
    }

    pub const fn from_seconds(seconds: i64) -> Self {
        Self::from_milliseconds(seconds.saturating_mul(1000))
    }

    pub const fn seconds(self) -> i64 {
        self.milliseconds().div_euclid(1000)
    }

    /// Zero if `earlier` is in fact later, as it can be after the clock was set back.
    #[inline]
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.milliseconds().saturating_sub(earlier.milliseconds()).try_into().unwrap_or(0))
    }

    #[inline]
    pub fn minus(self, duration: Duration) -> Self {
        Self::from_milliseconds(self.milliseconds().saturating_sub(milliseconds(duration)))
    }
}

impl Default for Timestamp {
    fn default() -> Self {
        Self::from_milliseconds(0)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Timestamp({})", self.milliseconds())
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self::from_milliseconds(self.milliseconds().saturating_add(milliseconds(duration)))
    }
}

impl<C> Encode<C> for Timestamp {
    fn encode<W: encode::Write>(&self, e: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        e.i64(self.milliseconds())?.ok()
    }
}

impl<C> Decode<'_, C> for Timestamp {
    fn decode(d: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        d.i64().map(Self::from_milliseconds)
    }
}

#[inline]
fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
