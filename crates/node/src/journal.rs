//! A step's file in the spool: all that a new `slurmd` knows of the step.
//!
//! `slurmd` creates it under a name that is never used again. The supervisor locks it, notes that it has started
//! before it launches anything, and unlocks it only after noting the outcome. A journal that is neither locked nor
//! started is removed under the lock, and a supervisor that finds its journal removed launches nothing. So a step
//! that the node does not hold has never run.
//!
//! That must not follow from damage. So each entry has a checksum, and the file's mode also says that it has started.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use minicbor::{Decode, Encode};
use sluice_model::message::StepOutcome;
use sluice_model::{Name, Nonce, StepId, Text, Uid};
use sluice_protocol::frame::{Inbox, Outbox};
use sluice_protocol::{Error, key_from_text};

use crate::channel::Aftermath;
use crate::processes::ProcessId;

const ASSIGNED_MODE: u32 = 0o600;
const STARTED_MODE: u32 = 0o700;

#[derive(Clone, Debug, Encode, Decode)]
#[cbor(map)]
pub struct Heading {
    #[n(0)]
    pub version: u32,
    #[n(1)]
    pub step: StepId,
    #[n(2)]
    pub owner: Uid,
    /// The name of the supervisor's folder.
    #[n(3)]
    pub supervisor: Name,
}

#[derive(Debug, Encode, Decode)]
pub enum Entry {
    #[n(0)]
    Assigned(#[n(0)] Heading),
    /// By this supervisor.
    #[n(1)]
    Started(#[n(0)] ProcessId),
    /// Ranks and pids.
    #[n(2)]
    Launched(#[n(0)] Vec<(u32, i32)>),
    #[n(3)]
    Ended(#[n(0)] StepOutcome, #[cbor(n(1), default)] Aftermath),
}

#[derive(Default)]
pub struct Contents {
    pub heading: Option<Heading>,
    pub supervisor: Option<ProcessId>,
    pub tasks: Vec<(u32, i32)>,
    pub outcome: Option<(StepOutcome, Aftermath)>,
}

pub enum Fate {
    Running,
    Ended(StepOutcome, Aftermath),
    /// This supervisor was killed while it had the step.
    Orphaned(ProcessId),
    /// The journal is gone, and the step can no longer start under it.
    NeverStarted,
}

pub fn create(path: &Path, heading: Heading) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(ASSIGNED_MODE).open(path)?;
    append(&mut file, &Entry::Assigned(heading)).map(drop)
}

/// Returns how many bytes that took.
fn append(file: &mut File, entry: &Entry) -> io::Result<u64> {
    let bytes = Text::from(minicbor::to_vec(entry).map_err(io::Error::other)?);
    let mut frame = Outbox::default();
    frame.queue(&(key_from_text(&bytes), bytes)).map_err(io::Error::other)?;
    file.write_all(frame.pending()).map(|()| frame.pending().len() as u64)
}

/// Damage is `ErrorKind::InvalidData`.
pub fn read(path: &Path) -> io::Result<Contents> {
    contents(&mut File::open(path)?)
}

/// An entry that was cut short counts as not written.
fn contents(file: &mut File) -> io::Result<Contents> {
    let damaged = || io::Error::new(ErrorKind::InvalidData, "it is damaged");
    // First, as the mode changes after the entry is written.
    let has_started = file.metadata()?.mode() & STARTED_MODE == STARTED_MODE;
    let (mut inbox, mut contents) = (Inbox::default(), Contents::default());
    loop {
        let entry = match inbox.receive::<(Nonce, Text)>(file) {
            Ok(Some((checksum, bytes))) if checksum == key_from_text(&bytes) => minicbor::decode(&bytes),
            Ok(None) | Err(Error::Closed) if !has_started || contents.supervisor.is_some() => return Ok(contents),
            Err(Error::Io(error)) => return Err(error),
            _ => return Err(damaged()),
        };
        match entry {
            Ok(Entry::Assigned(heading)) => contents.heading = Some(heading),
            Ok(Entry::Started(supervisor)) => contents.supervisor = Some(supervisor),
            Ok(Entry::Launched(tasks)) => contents.tasks = tasks,
            Ok(Entry::Ended(outcome, aftermath)) => contents.outcome = Some((outcome, aftermath)),
            // A later release wrote it.
            Err(_) => {}
        }
    }
}

pub fn has_supervisor(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}

pub fn examine(path: &Path) -> io::Result<Fate> {
    let mut file = File::open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(Fate::Running),
        locked => locked?,
    }
    Ok(match contents(&mut file)? {
        Contents { outcome: Some((outcome, aftermath)), .. } => Fate::Ended(outcome, aftermath),
        Contents { supervisor: Some(supervisor), .. } => Fate::Orphaned(supervisor),
        _ => fs::remove_file(path).map(|()| Fate::NeverStarted)?,
    })
}

/// The supervisor's hold on a journal.
pub struct Journal {
    file: File,
    length: u64,
}

impl Journal {
    pub fn start(path: &Path, supervisor: ProcessId) -> io::Result<Self> {
        let file = File::options().append(true).open(path)?;
        file.lock()?;
        let metadata = file.metadata()?;
        if metadata.nlink() == 0 {
            return Err(ErrorKind::NotFound.into());
        }
        let mut journal = Self { file, length: metadata.len() };
        journal.note(&Entry::Started(supervisor))?;
        journal.file.set_permissions(Permissions::from_mode(STARTED_MODE))?;
        Ok(journal)
    }

    /// On a full disk no part of the entry stays, as the next one would make it look damaged.
    pub fn note(&mut self, entry: &Entry) -> io::Result<()> {
        self.length += append(&mut self.file, entry).inspect_err(|_| _ = self.file.set_len(self.length))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use sluice_model::{Exit, JobId, RunId, StepNumber};

    use super::*;

    const SUPERVISOR: ProcessId = ProcessId { pid: 7, started: 8 };

    fn assigned() -> (tempfile::TempDir, std::path::PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let step = StepId { run: RunId { job: JobId(1), serial: 1 }, number: StepNumber::Batch };
        create(&path, Heading { version: 1, step, owner: Uid::ROOT, supervisor: "s".into() }).unwrap();
        (folder, path)
    }

    #[test]
    fn a_step_that_was_written_off_cannot_start() {
        let (_folder, path) = assigned();
        assert!(matches!(examine(&path), Ok(Fate::NeverStarted)));
        assert!(Journal::start(&path, SUPERVISOR).is_err());
    }

    #[test]
    fn a_started_step_runs_until_it_has_an_outcome_or_is_orphaned() {
        let (_folder, path) = assigned();
        let journal = Journal::start(&path, SUPERVISOR).unwrap();
        assert!(matches!(examine(&path), Ok(Fate::Running)));
        drop(journal);
        assert!(matches!(examine(&path), Ok(Fate::Orphaned(SUPERVISOR))));
        let outcome = StepOutcome::Exited(Exit::Code(3));
        Journal::start(&path, SUPERVISOR).unwrap().note(&Entry::Ended(outcome.clone(), Aftermath::default())).unwrap();
        assert!(matches!(examine(&path), Ok(Fate::Ended(found, _)) if found == outcome));
    }

    #[test]
    fn no_damage_unstarts_a_step_or_changes_its_outcome() {
        let (_folder, path) = assigned();
        let ended = Entry::Ended(StepOutcome::Exited(Exit::Code(3)), Aftermath::default());
        Journal::start(&path, SUPERVISOR).unwrap().note(&ended).unwrap();
        let whole = fs::read(&path).unwrap();
        let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
        let damages = (0..whole.len()).flat_map(|at| [whole[..at].to_vec(), flipped(at), vec![0; at]]);
        for damaged in damages {
            fs::write(&path, &damaged).unwrap();
            match examine(&path) {
                Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidData),
                Ok(Fate::Ended(outcome, _)) => assert_eq!(outcome, StepOutcome::Exited(Exit::Code(3))),
                Ok(fate) => assert!(matches!(fate, Fate::Orphaned(SUPERVISOR))),
            }
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
    }
}
