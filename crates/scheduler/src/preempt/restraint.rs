//! A job can fail to get the room that was made for it, and its victims then start again. Each further attempt at
//! them waits twice as long, so that they are not killed without end.

use std::time::Duration;

use imbl::{OrdMap, OrdSet};
use sluice_model::{JobId, Timestamp};

const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

/// The attempts of each job that has preempted others and has not started since.
#[derive(Clone, Debug, Default)]
pub(crate) struct Restraint(OrdMap<JobId, Attempts>);

#[derive(Clone, Debug, Default)]
struct Attempts {
    /// An array stands for its tasks.
    victims: OrdSet<JobId>,
    /// How many had a victim of an earlier one.
    repeats: u32,
    last: Timestamp,
}

impl Restraint {
    /// Notes an attempt, or says when the job may make it.
    pub fn attempt(&mut self, job: JobId, victims: Vec<JobId>, now: Timestamp) -> Result<(), Timestamp> {
        let attempts = self.0.entry(job).or_default();
        if victims.iter().any(|victim| attempts.victims.contains(victim)) {
            let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(attempts.repeats)).min(LONGEST_PAUSE);
            if (attempts.last..attempts.last + pause).contains(&now) {
                return Err(attempts.last + pause);
            }
            attempts.repeats = attempts.repeats.saturating_add(1);
        }
        attempts.victims.extend(victims);
        attempts.last = now;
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
    fn pauses_double_for_the_same_victims_until_the_job_starts() {
        let (mut restraint, job, at) = (Restraint::default(), JobId(1), Timestamp::from_seconds);
        let attempts = [(2, 0), (3, 0), (2, 0), (2, 10), (3, 29), (3, 30)];
        let answers = attempts.map(|(victim, second)| restraint.attempt(job, vec![JobId(victim)], at(second)));
        assert_eq!(answers, [Ok(()), Ok(()), Err(at(10)), Ok(()), Err(at(30)), Ok(())]);
        restraint.forget(job);
        assert_eq!(restraint.attempt(job, vec![JobId(2)], at(30)), Ok(()));
    }
}
