//! A job can fail to get the room that was made for it, and its victims then start again. Each further attempt waits
//! twice as long, so that they are not killed without end.

use std::time::Duration;

use imbl::OrdMap;
use sluice_model::{JobId, Timestamp};

/// The first attempt to fail has often just lost its room to a higher job.
const FREE_ATTEMPTS: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

/// The attempts of each job that has preempted others and has not started since.
#[derive(Clone, Debug, Default)]
pub(crate) struct Restraint(OrdMap<JobId, Attempts>);

#[derive(Clone, Copy, Debug, Default)]
struct Attempts {
    count: u32,
    last: Timestamp,
}

impl Restraint {
    /// Counts an attempt, or says when the job may make one.
    pub fn attempt(&mut self, job: JobId, now: Timestamp) -> Result<(), Timestamp> {
        let attempts = self.0.entry(job).or_default();
        if let Some(doublings) = attempts.count.checked_sub(FREE_ATTEMPTS) {
            let due = attempts.last + FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_PAUSE);
            if (attempts.last..due).contains(&now) {
                return Err(due);
            }
        }
        *attempts = Attempts { count: attempts.count.saturating_add(1), last: now };
        Ok(())
    }

    pub fn forget(&mut self, job: JobId) {
        self.0.remove(&job);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_from_the_third_attempt_until_the_job_starts() {
        let (mut restraint, job, at) = (Restraint::default(), JobId(1), Timestamp::from_seconds);
        let answers = [0, 0, 0, 10, 29, 30].map(|second| restraint.attempt(job, at(second)));
        assert_eq!(answers, [Ok(()), Ok(()), Err(at(10)), Ok(()), Err(at(30)), Ok(())]);
        restraint.forget(job);
        assert_eq!(restraint.attempt(job, at(30)), Ok(()));
    }
}
