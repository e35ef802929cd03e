//! The stages of a commit, as `slurmctld` goes through them, and a crash between any two.

use std::mem::take;

use sluice_core::{Cluster, Output, Recovery};
use sluice_model::{RecordKey, Timestamp, Write};

use super::checks::store;
use super::clients::Answer;
use super::coverage::PURGED;
use super::{Check, Fault, Simulation};

#[derive(Default)]
pub(super) enum Commit {
    #[default]
    None,
    /// The batch is closed, and not on the disk. Further inputs go into the next one.
    Begun(Box<Batch>),
    /// Its effects and these answers wait to be released.
    Written(Vec<Answer>),
}

pub(super) struct Batch {
    output: Output,
    snapshot: Cluster,
    closed: Timestamp,
    answers: Vec<Answer>,
}

const FAILURES: [Fault; 7] = [
    Fault::CrashBeforeCommit,
    Fault::CrashAfterCommit,
    Fault::CrashAmidEffects,
    Fault::CrashAmidReplies,
    Fault::FailedCommitLost,
    Fault::FailedCommitKept,
    Fault::DeposedLeader,
];

impl Simulation {
    /// Takes the commit one stage further.
    pub(super) fn advance_commit(&mut self) -> Check {
        self.commit = match take(&mut self.commit) {
            Commit::None => {
                let (output, answers) = (self.world.hand_over(), take(&mut self.clients.answers));
                let snapshot = self.world.cluster().clone();
                Commit::Begun(Batch { output, snapshot, closed: self.world.now(), answers }.into())
            }
            Commit::Begun(batch) => Commit::Written(self.write(*batch)?),
            Commit::Written(answers) => {
                self.log(format_args!("the effects are released"));
                self.world.release();
                answers.into_iter().try_for_each(|answer| self.answer(answer))?;
                Commit::None
            }
        };
        Ok(())
    }

    /// Finishes the commit that is under way, or else makes a whole one.
    pub(super) fn commit(&mut self) -> Check {
        self.advance_commit_to(|commit| matches!(commit, Commit::Written(_)))?;
        self.advance_commit()
    }

    fn advance_commit_to(&mut self, is_there: fn(&Commit) -> bool) -> Check {
        while !is_there(&self.commit) {
            self.advance_commit()?;
        }
        Ok(())
    }

    fn write(&mut self, Batch { output, snapshot, closed, answers }: Batch) -> Result<Vec<Answer>, String> {
        for write in &output.writes {
            match write {
                Write::Put(RecordKey::Job(id), _) => {
                    snapshot.all_jobs().filter(|job| job.id == *id).for_each(|job| self.coverage.note_job(job));
                }
                Write::Delete(RecordKey::Job(_)) => self.coverage.count(PURGED),
                _ => {}
            }
        }
        let has_writes = !output.writes.is_empty();
        self.world.write(output);
        store::check_launches(&self.world)?;
        if has_writes {
            self.check_store(&snapshot, closed)?;
        }
        Ok(answers)
    }

    pub(super) fn fail_controller(&mut self) -> Check {
        let fault = self.draw.pick(&FAILURES);
        // So that there is something to lose.
        self.commit()?;
        self.ask()?;
        self.deliver()?;
        if self.interrupt_commit(fault)? {
            self.note(fault);
        }
        (self.commit, self.clients.answers) = Default::default();
        let is_restart = !matches!(fault, Fault::FailedCommitLost | Fault::FailedCommitKept | Fault::DeposedLeader);
        let recovery = if is_restart && self.draw.one_in(2) { Recovery::Jobs } else { Recovery::Everything };
        self.log(format_args!("a new controller after {fault:?}, with {recovery:?}"));
        match fault {
            Fault::DeposedLeader => self.world.replace_controller(recovery),
            _ => self.world.crash_controller(recovery),
        }
        self.world.cluster.set_registry(self.registry.clone());
        Ok(())
    }

    /// Goes as far as the controller gets. Returns whether that leaves anything undone.
    fn interrupt_commit(&mut self, fault: Fault) -> Result<bool, String> {
        self.advance_commit_to(|commit| matches!(commit, Commit::Begun(_)))?;
        let has_writes = matches!(&self.commit, Commit::Begun(batch) if !batch.output.writes.is_empty());
        if matches!(fault, Fault::CrashBeforeCommit | Fault::FailedCommitLost) {
            return Ok(has_writes);
        }
        self.advance_commit()?;
        let effects = self.world.effects.len() as u32;
        Ok(match (fault, take(&mut self.commit)) {
            (Fault::CrashAmidEffects, _) if effects > 1 => {
                self.world.release_first(self.draw.number(1..=effects - 1) as usize);
                self.deliver()?;
                true
            }
            (Fault::CrashAmidReplies, Commit::Written(mut answers)) => {
                self.world.release();
                let is_any_lost = answers.pop().is_some();
                answers.into_iter().try_for_each(|answer| self.answer(answer))?;
                self.deliver()?;
                is_any_lost
            }
            // What it takes on after this commit, the store refuses.
            (Fault::DeposedLeader, written) => {
                self.commit = written;
                self.advance_commit()?;
                self.ask()?;
                true
            }
            _ => has_writes && fault != Fault::CrashAmidEffects,
        })
    }
}
