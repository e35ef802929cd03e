//! `sluice link`: makes Slurm's names point at this program. It replaces no other program.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find this program's own path: {0}")]
    OwnPath(io::Error),
    #[error("cannot create {}: {}", .0.display(), .1)]
    Create(PathBuf, io::Error),
    #[error("{} is another program; remove it, or choose another folder", .0.display())]
    Taken(PathBuf),
}

/// Links `sluice` and every command in `folder`. If one of the names is taken, it makes none.
pub fn link(folder: &Path) -> Result<(), Error> {
    let program = std::env::current_exe().map_err(Error::OwnPath)?;
    fs::create_dir_all(folder).map_err(|cause| Error::Create(folder.into(), cause))?;
    let names = crate::COMMANDS.iter().map(|(name, _)| *name).chain(["sluice"]);
    let missing: Vec<_> = names
        .map(|name| folder.join(name))
        .filter(|path| !fs::canonicalize(path).is_ok_and(|target| target == program))
        .collect();
    if let Some(taken) = missing.iter().find(|path| is_another_program(path)) {
        return Err(Error::Taken(taken.clone()));
    }
    missing.into_iter().try_for_each(|path| replace(&program, &path).map_err(|cause| Error::Create(path, cause)))
}

/// `slurm/spank.h` and the PAM module. Not every site needs them, so a failure is only a warning.
pub fn add_companions(folder: &Path) {
    let prefix = folder.join("..");
    let files = [
        ("include/slurm/spank.h", sluice_spank::HEADER.as_bytes(), "Sluice's header"),
        ("lib/security/pam_slurm_adopt.so", sluice_node::adoption::PAM_MODULE, "/usr/local/bin/sluice"),
    ];
    for (name, content, mark) in files {
        if let Err(error) = install(&prefix.join(name), content, mark) {
            crate::console::warning(format_args!("{} is not written: {error}", prefix.join(name).display()));
        }
    }
}

/// Only a file that has the mark is ours to replace. A running `sshd` keeps the one that it has loaded.
fn install(path: &Path, content: &[u8], mark: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|found| !bstr::ByteSlice::contains_str(&found[..], mark)) {
        return Err(io::Error::other("another program's is there"));
    }
    let draft = path.with_extension("new");
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(&draft, content).and_then(|()| fs::rename(&draft, path))
}

/// A link to another build of Sluice, or to nothing, is ours to replace.
fn is_another_program(path: &Path) -> bool {
    path.exists() && !fs::read_link(path).is_ok_and(|target| target.ends_with("sluice"))
}

fn replace(program: &Path, link: &Path) -> io::Result<()> {
    match symlink(program, link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            fs::remove_file(link)?;
            symlink(program, link)
        }
        result => result,
    }
}
