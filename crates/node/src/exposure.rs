//! Whether a user could change what root finds at a path.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
use sluice_model::Uid;

pub const STICKY: u32 = 0o1000;
/// A user namespace shows it as the owner of whatever is outside, such as `/`.
const NOBODY: u32 = 65_534;

pub fn is_trusted_owner(found: &Metadata, slurm_user: Option<Uid>) -> bool {
    [Some(Uid::ROOT), Some(Uid(geteuid().as_raw())), slurm_user].contains(&Some(Uid(found.uid())))
}

/// Whether others than its owner and root's group can rewrite the file, or replace what is in the folder.
pub fn is_open_to_others(found: &Metadata) -> bool {
    let others_write = if found.gid() == 0 { 0o002 } else { 0o022 };
    found.mode() & others_write != 0 && (found.is_file() || (found.is_dir() && found.mode() & STICKY == 0))
}

/// The file itself, or a folder or link on the way to it, if a user can change that. For a warning.
pub fn weak_point(path: &Path, slurm_user: Option<Uid>) -> Option<PathBuf> {
    let real = path.ancestors().find_map(|place| place.canonicalize().ok())?;
    let is_weak =
        |found: Metadata| is_open_to_others(&found) || (!is_trusted_owner(&found, slurm_user) && found.uid() != NOBODY);
    let mut places = path.ancestors().chain(real.ancestors());
    places.find(|place| place.symlink_metadata().is_ok_and(is_weak)).map(Into::into)
}

/// Whether it leads where root has meant it to. It looks from the top down, so what it has passed cannot change.
pub fn is_fixed(path: &Path) -> bool {
    let is_firm = |found: Metadata| is_trusted_owner(&found, None) && !is_open_to_others(&found);
    path.parent().is_none_or(is_fixed) && path.symlink_metadata().is_ok_and(is_firm)
}
