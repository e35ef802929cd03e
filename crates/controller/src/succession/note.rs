//! What the last leader left in a shared folder. Once its lock is free, this tells a crash from a stop.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use sluice_config::{Settings, StateLocation};

const FILE_NAME: &str = "leader";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Note {
    Serving,
    Stopped,
}

impl Note {
    /// Of one length, so that one overwrites the other on a full disk too.
    fn text(self) -> &'static str {
        match self {
            Self::Serving => "serving\n",
            Self::Stopped => "stopped\n",
        }
    }

    pub fn leave(self, settings: &Settings) {
        let Some(path) = path(settings) else { return };
        let file = fs::File::options().write(true).create(true).truncate(false).open(&path);
        if let Err(error) = file.and_then(|mut file| file.write_all(self.text().as_bytes()).and(file.sync_data())) {
            tracing::warn!("cannot write {}, so a backup may take over late: {error}", path.display());
        }
    }

    /// `None`: no controller has led from this folder.
    pub fn read(settings: &Settings) -> Option<Self> {
        let text = fs::read(path(settings)?).ok()?;
        Some(if text == Self::Serving.text().as_bytes() { Self::Serving } else { Self::Stopped })
    }
}

fn path(settings: &Settings) -> Option<PathBuf> {
    match &settings.state_location {
        StateLocation::Folder(folder) => Some(folder.join(FILE_NAME)),
        StateLocation::Etcd(..) => None,
    }
}
