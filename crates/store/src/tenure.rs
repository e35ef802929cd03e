//! Whether a leader can be sure that no other has started.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use crate::lock;

/// How long a standby must have missed the leader's heartbeat before it takes over.
pub const LEADER_SILENCE: Duration = Duration::from_secs(2);
/// How long a heartbeat lets the leader act. The rest of the silence is for clocks that differ in rate, and for an
/// answer to get out after its check.
pub(crate) const HOLD: Duration = Duration::from_millis(1500);

#[derive(Clone)]
pub struct Tenure(Option<Arc<Mutex<Standing>>>);

struct Standing {
    /// When the last confirmed heartbeat was sent.
    beat: Moment,
    is_in_doubt: bool,
    end: Option<End>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Left,
    Lost,
}

/// The monotonic clock stops while the machine is suspended, and the wall clock can be set back. So both are asked.
#[derive(Clone, Copy)]
pub(crate) struct Moment(Instant, SystemTime);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    pub fn age(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

impl Tenure {
    /// That of a file's lock.
    pub(crate) const PERMANENT: Self = Self(None);

    pub(crate) fn since(beat: Moment) -> Self {
        Self(Some(Arc::new(Mutex::new(Standing { beat, is_in_doubt: false, end: None }))))
    }

    /// Whether the controller may answer now. It can come back, unless it is lost.
    ///
    /// It is not held from a commit of unknown outcome until `Store::probe` succeeds, as any answer could be wrong.
    pub fn is_held(&self) -> bool {
        self.with(|it| it.end.is_none() && !it.is_in_doubt && it.beat.age() < HOLD).unwrap_or(true)
    }

    /// Whether another controller has the epoch.
    pub fn is_lost(&self) -> bool {
        self.with(|it| it.end == Some(End::Lost)).unwrap_or(false)
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.with(|it| it.end.is_some()).unwrap_or(false)
    }

    pub(crate) fn renew(&self, sent: Moment) {
        self.with(|it| it.beat = sent);
    }

    pub(crate) fn doubt(&self) {
        self.with(|it| it.is_in_doubt = true);
    }

    pub(crate) fn settle(&self) {
        self.with(|it| it.is_in_doubt = false);
    }

    pub(crate) fn end(&self, end: End) {
        self.with(|it| it.end = it.end.or(Some(end)));
    }

    fn with<T>(&self, work: impl FnOnce(&mut Standing) -> T) -> Option<T> {
        self.0.as_ref().map(|standing| work(&mut lock(standing)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heartbeat_ages_by_whichever_clock_has_gone_further() {
        let hour = Duration::from_secs(3600);
        let tenure = Tenure::since(Moment(Instant::now(), SystemTime::now() - hour));
        assert!(!tenure.is_held(), "after a suspension");
        tenure.renew(Moment(Instant::now() - HOLD, SystemTime::now() + hour));
        assert!(!tenure.is_held(), "after the clock was set back");
        tenure.renew(Moment(Instant::now() + hour, SystemTime::now() + hour));
        assert!(tenure.is_held());
    }
}
