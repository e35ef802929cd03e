//! A file of keys is believed only if nobody but the cluster's own users can have written it.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sluice_model::Uid;

pub(crate) const MAX_BYTES: usize = 1 << 20;
const OTHERS_READ_OR_WRITE: u32 = 0o006;
const OTHERS_WRITE: u32 = 0o002;

/// The file must belong to root or one of `owners`.
pub(crate) fn read_secret(path: &Path, owners: &[Uid], size: RangeInclusive<usize>) -> Result<Vec<u8>, Box<dyn Error>> {
    let secret = read(path, owners, OTHERS_READ_OR_WRITE, "other users can read or write it; run chmod 600 on it")?;
    if !size.contains(&secret.len()) {
        return Err(format!("it must hold {} to {} random bytes", size.start(), size.end()).into());
    }
    Ok(secret)
}

pub(crate) fn read_public(path: &Path, owners: &[Uid]) -> Result<Vec<u8>, Box<dyn Error>> {
    let keys = read(path, owners, OTHERS_WRITE, "other users can write it; run chmod o-w on it")?;
    if keys.len() > MAX_BYTES {
        return Err(format!("it is larger than {MAX_BYTES} bytes").into());
    }
    Ok(keys)
}

fn read(path: &Path, owners: &[Uid], forbidden_mode: u32, complaint: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let owner = Uid(metadata.uid());
    if owner != Uid::ROOT && !owners.contains(&owner) {
        return Err(format!("it belongs to uid {owner}; give it to SlurmUser").into());
    }
    if metadata.mode() & forbidden_mode != 0 {
        return Err(complaint.into());
    }
    let mut content = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut content)?;
    Ok(content)
}
