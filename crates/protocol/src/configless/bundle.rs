//! Fetched files, and the one way in which they reach the disk: each by a plain name, in one folder.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use nix::libc::{O_DIRECTORY, O_NOFOLLOW};
use nix::unistd::geteuid;
use sluice_config::{Faults, HOST_FOLDER_LINK, Shipment};
use sluice_model::Uid;
use sluice_model::message::{ConfigFile, Edition};

use super::FetchError;
use crate::Error;

/// With names and contents.
const MAX_BYTES: usize = 256 << 20;
const PUBLIC: u32 = 0o755;
const PRIVATE: u32 = 0o700;

pub struct Bundle {
    pub edition: Edition,
    host_folder: PathBuf,
    files: Vec<ConfigFile>,
    bytes: usize,
}

impl Bundle {
    pub(crate) fn new(edition: Edition, host_file: &Path) -> Self {
        Self { edition, host_folder: host_file.parent().unwrap_or(host_file).into(), files: Vec::new(), bytes: 0 }
    }

    pub(crate) fn add(&mut self, file: ConfigFile) -> Result<(), Error> {
        self.bytes += file.name.len() + file.content.len();
        if self.bytes > MAX_BYTES {
            return Err(Error::TooLarge { size: self.bytes, limit: MAX_BYTES });
        } else if !ConfigFile::is_plain_name(&file.name) {
            return Err(Error::Malformed(format!("{:?} is no name for a configuration file", file.name)));
        }
        self.files.push(file);
        Ok(())
    }

    /// Reads a copy in a private folder, which is gone afterwards.
    pub fn read<T>(&self, load: fn(&Path) -> Result<T, Faults>) -> Result<T, FetchError> {
        let folder = tempfile::Builder::new().prefix("fetched-").permissions(Permissions::from_mode(PRIVATE)).tempdir();
        let written = folder.and_then(|folder| self.write(folder.path()).map(|()| folder));
        let folder = written.map_err(|error| FetchError::Cache(std::env::temp_dir(), error))?;
        Ok(load(&folder.path().join(Shipment::MAIN_FILE))?)
    }

    /// Makes `folder` hold these files and no others, and returns the main one. A reader finds each file whole.
    /// `owner` is whom the daemon will run as.
    pub fn install(&self, folder: &Path, owner: Uid) -> Result<PathBuf, FetchError> {
        let installed = claim(folder, owner).and_then(|claimed| {
            // Whoever owns the folder above may put a link in its place at any moment.
            let place = PathBuf::from(format!("/proc/self/fd/{}", claimed.as_raw_fd()));
            self.write(&place).and_then(|()| self.sweep(&place))
        });
        installed.map_err(|error| FetchError::Cache(folder.into(), error))?;
        Ok(folder.join(Shipment::MAIN_FILE))
    }

    fn write(&self, folder: &Path) -> io::Result<()> {
        let link = tempfile::Builder::new().make_in(folder, |draft| symlink(&self.host_folder, draft))?;
        link.persist(folder.join(HOST_FOLDER_LINK)).map_err(|failure| failure.error)?;
        // The main file comes last, when all that it includes is there.
        let (main, others): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|file| file.name.as_str() == Shipment::MAIN_FILE);
        for file in others.into_iter().chain(main) {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&file.content)?;
            let mode = file.mode & if file.is_public() { PUBLIC } else { PRIVATE };
            draft.as_file().set_permissions(Permissions::from_mode(mode))?;
            // Closed first, as a script that is open for writing cannot be run.
            draft.into_temp_path().persist(folder.join(file.name.as_str())).map_err(|failure| failure.error)?;
        }
        Ok(())
    }

    /// Hidden files stay: they may be the drafts of another daemon that shares the folder.
    fn sweep(&self, folder: &Path) -> io::Result<()> {
        let sent: HashSet<_> = self.files.iter().map(|file| file.name.as_str()).collect();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(|name| ConfigFile::is_plain_name(name) && !sent.contains(name)) {
                _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

fn claim(folder: &Path, owner: Uid) -> io::Result<File> {
    match DirBuilder::new().mode(PUBLIC).create(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let is_ours = |opened: &File| opened.metadata().is_ok_and(|it| [geteuid().as_raw(), owner.0].contains(&it.uid()));
    let opened = File::options().read(true).custom_flags(O_DIRECTORY | O_NOFOLLOW).open(folder).ok().filter(is_ours);
    let opened = opened.ok_or_else(|| io::Error::other("it is a link, a file or another user's folder; remove it"))?;
    if geteuid().is_root() {
        fchown(&opened, Some(owner.0), None)?;
    }
    opened.set_permissions(Permissions::from_mode(PUBLIC)).map(|()| opened)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_the_folder() {
        let mut bundle = Bundle::new(Edition(1), Path::new("/etc/slurm/slurm.conf"));
        let mut takes = |name: &str| bundle.add(ConfigFile { name: name.into(), content: "".into(), mode: 0 }).is_ok();
        assert!(takes("gres.conf"));
        for name in ["", ".", "..", "../x", "/x", "a/b", "a\0b", HOST_FOLDER_LINK] {
            assert!(!takes(name), "{name}");
        }
    }
}
