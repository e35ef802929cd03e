//! A client's side of `rl_enable`.

use std::time::Duration;

use sluice_model::Cause;
use sluice_model::message::Reply;

use crate::Error;

/// About Slurm's second, and spread so that one user's commands do not all come back at once.
const PAUSE_MILLISECONDS: std::ops::Range<u64> = 750..1250;

/// For the first reply to a request.
pub(crate) fn heed(reply: Reply) -> Result<Reply, Error> {
    match reply {
        Reply::Refused(refusal) if refusal.cause == Cause::RateLimited => Err(Error::RateLimited),
        reply => Ok(reply),
    }
}

pub(crate) fn pause() {
    std::thread::sleep(Duration::from_millis(fastrand::u64(PAUSE_MILLISECONDS)));
}

/// Waits its turn for as long as that takes.
pub(crate) fn until_admitted<T>(mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    loop {
        match attempt() {
            Err(Error::RateLimited) => pause(),
            outcome => return outcome,
        }
    }
}
