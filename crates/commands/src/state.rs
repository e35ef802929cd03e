//! `sluice state`: shows, backs up, restores and moves the controller's state.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use nix::unistd::{User, getegid, geteuid, getgroups, initgroups, setegid, seteuid, setgroups};
use sluice_config::{Settings, StateLocation, locate};
use sluice_model::{Record, Uid};
use sluice_store::{Existing, Leadership, Place, State, WriteVersion};

use crate::console::{Failure, Output};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print who leads, the write version, and what the state holds
    Show {
        /// A folder, a backup, or etcd://HOST:PORT,.../NAME [default: StateSaveLocation]
        location: Option<StateLocation>,
    },
    /// Copy the state in StateSaveLocation to a file; the controller may be running
    Backup {
        file: PathBuf,
        #[command(flatten)]
        overwriting: Overwriting,
    },
    /// Put a backup in StateSaveLocation; the controllers must be stopped
    Restore {
        file: PathBuf,
        #[command(flatten)]
        overwriting: Overwriting,
    },
    /// Copy a state between folders and etcd; the controllers must be stopped
    Copy {
        /// A folder, or etcd://HOST:PORT,.../NAME
        from: StateLocation,
        to: StateLocation,
        #[command(flatten)]
        overwriting: Overwriting,
    },
    /// Raise the write version to this release's; earlier releases then refuse the state
    Raise,
}

#[derive(Args)]
struct Overwriting {
    /// Overwrite the state of this cluster that is there already
    #[arg(long)]
    replace: bool,
}

impl From<Overwriting> for Existing {
    fn from(overwriting: Overwriting) -> Self {
        if overwriting.replace { Self::Replace } else { Self::Keep }
    }
}

pub fn state(Arguments { action }: Arguments, out: &mut Output) -> Result<(), Failure> {
    let configured = || settings().map(|settings| Place::of(&settings.state_location));
    match action {
        Action::Show { location } => show(&location.as_ref().map_or_else(configured, |it| Ok(source(it)))?, out),
        Action::Backup { file, overwriting } => {
            Place::File(file).write(&read(&configured()?)?, overwriting.into()).map_err(Failure::error)
        }
        Action::Restore { file, overwriting } => {
            let (settings, place) = (settings()?, Place::File(file));
            let state = read(&place)?;
            if state.cluster() != &*settings.cluster_name {
                return Err(Failure::error(format_args!("{place}: it is the state of cluster {}", state.cluster())));
            }
            install(&state, &settings.state_location, overwriting.into())
        }
        Action::Copy { from, to, overwriting } => {
            let from = source(&from);
            match as_owner(&from, Place::leadership)? {
                Leadership::Vacant => install(&read(&from)?, &to, overwriting.into()),
                Leadership::Held { by } => Err(Failure::error(format_args!(
                    "{from}: {by} is using it, so a copy would miss what comes next; stop the controllers first"
                ))),
            }
        }
        Action::Raise => raise(&configured()?, out),
    }
}

fn settings() -> Result<Settings, Failure> {
    Settings::load(&locate(None)).map_err(Failure::error)
}

fn source(location: &StateLocation) -> Place {
    match location {
        StateLocation::Folder(path) if !path.is_dir() => Place::File(path.clone()),
        _ => Place::of(location),
    }
}

fn read(place: &Place) -> Result<State, Failure> {
    as_owner(place, Place::read)
}

/// Root must not follow what another user has put in a state's folder.
fn as_owner<T>(place: &Place, work: impl FnOnce(&Place) -> Result<T, sluice_store::Error>) -> Result<T, Failure> {
    let owner = match place {
        Place::File(file) => file.symlink_metadata().ok().or_else(|| file.parent()?.metadata().ok()),
        Place::Etcd(_) => None,
    };
    as_user(owner.map(|found| Uid(found.uid())), || work(place))
}

fn as_user<T>(user: Option<Uid>, work: impl FnOnce() -> Result<T, sluice_store::Error>) -> Result<T, Failure> {
    let (own, own_group) = (geteuid(), getegid());
    let Some(user) = user.filter(|&user| own.is_root() && user != Uid::ROOT) else {
        return work().map_err(Failure::error);
    };
    let own_groups = getgroups().map_err(Failure::error)?;
    take_groups_of(user).and_then(|()| seteuid(user.0.into())).map_err(Failure::error)?;
    let outcome = work();
    seteuid(own).and_then(|()| setegid(own_group)).and_then(|()| setgroups(&own_groups)).map_err(Failure::error)?;
    outcome.map_err(Failure::error)
}

fn take_groups_of(user: Uid) -> nix::Result<()> {
    const NO_GROUP: u32 = 65_534;
    match User::from_uid(user.0.into())? {
        Some(account) => {
            initgroups(&CString::new(account.name).unwrap_or_default(), account.gid)?;
            setegid(account.gid)
        }
        None => setgroups(&[]).and_then(|()| setegid(NO_GROUP.into())),
    }
}

/// Where a controller is to find it. That runs as SlurmUser, who must therefore own the files.
fn install(state: &State, location: &StateLocation, existing: Existing) -> Result<(), Failure> {
    let mut owner = None;
    if let StateLocation::Folder(folder) = location {
        let own = geteuid();
        let user = if own.is_root() { settings()?.slurm_uid().map_err(Failure::error)? } else { Uid(own.as_raw()) };
        sluice_daemon::create_folder_for(user, folder)
            .map_err(|error| Failure::error(format_args!("{}: {error}", folder.display())))?;
        owner = Some(user);
    }
    as_user(owner, || Place::of(location).write(state, existing))
}

fn raise(place: &Place, out: &mut Output) -> Result<(), Failure> {
    let latest = WriteVersion::LATEST;
    if read(place)?.version == latest {
        return writeln!(out, "The write version is {latest} already.");
    }
    let before = as_owner(place, Place::raise_version)?;
    writeln!(out, "The write version went from {before} to {latest}. It applies from the next start of a leader.")
}

fn show(place: &Place, out: &mut Output) -> Result<(), Failure> {
    let state = read(place)?;
    let leader = match as_owner(place, Place::leadership)? {
        Leadership::Held { by } => by,
        Leadership::Vacant => "none".into(),
    };
    let mut counts = BTreeMap::new();
    state.records().for_each(|record| *counts.entry(record.as_ref().map_or("Damaged", kind)).or_insert(0_u64) += 1);
    let mut line = |name: &str, value: &dyn std::fmt::Display| writeln!(out, "{:<15}{value}", format!("{name}:"));
    line("Location", place)?;
    line("Cluster", &state.cluster())?;
    line("Leader", &leader)?;
    line("Epoch", &state.epoch.0)?;
    line("Write version", &format_args!("{} (this release: {})", state.version, WriteVersion::LATEST))?;
    counts.iter().try_for_each(|(kind, count)| line(kind, count))?;
    line("Blobs", &state.blobs().count())?;
    line("Outbox", &state.outbox().count())
}

fn kind(record: &Record) -> &'static str {
    match record {
        Record::Job(_) => "Jobs",
        Record::Array(_) => "Arrays",
        Record::Step(_) => "Steps",
        Record::Node(_) => "Nodes",
        Record::Reservation(_) => "Reservations",
        Record::Registry(_) => "Registry",
        _ => "Other records",
    }
}
