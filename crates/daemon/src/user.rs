//! Giving up root, and opening files safely until then.

use std::ffi::CString;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, lchown};
use std::path::{Path, PathBuf};

use nix::libc::O_NOFOLLOW;
use nix::unistd::{Uid, User, geteuid, initgroups, setresgid, setresuid};

/// A folder that is there already stays as it is.
pub fn create_folder_for(owner: sluice_model::Uid, folder: &Path) -> io::Result<()> {
    if folder.exists() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    // Its owner may have put a link there by now, which a last slash would have followed too.
    lchown(folder.components().as_path(), Some(owner.0), None)
}

/// For a log or a pid file, whose folder is often `SlurmUser`'s. Root follows only a link of its own in that place.
pub(crate) fn open_own(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    match path.symlink_metadata().ok().filter(|found| found.is_symlink()).map(|link| link.uid()) {
        Some(owner) if owner != 0 && geteuid().is_root() => {
            Err(io::Error::other(format!("it is a link that uid {owner} has made")))
        }
        Some(_) => options.open(path),
        None => options.custom_flags(O_NOFOLLOW).open(path),
    }
}

pub(crate) fn become_user<'a>(uid: sluice_model::Uid, files: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
    let uid = Uid::from_raw(uid.0);
    if geteuid() == uid {
        return Ok(());
    }
    let user = User::from_uid(uid)?.ok_or_else(|| io::Error::other("this machine has no such user"))?;
    initgroups(&CString::new(user.name)?, user.gid)?;
    // Only regular files: the log may be /dev/stdout or /dev/null.
    for file in files.filter(|file| file.symlink_metadata().is_ok_and(|found| found.is_file())) {
        if let Err(error) = lchown(file, Some(uid.as_raw()), Some(user.gid.as_raw())) {
            tracing::warn!("cannot give {} to uid {uid}: {error}", file.display());
        }
    }
    setresgid(user.gid, user.gid, user.gid)?;
    Ok(setresuid(uid, uid, uid)?)
}
