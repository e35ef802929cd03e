//! From the user name in a token to an identity. `slurmrestd` changes tokens at every request, so answers are cached.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::unistd::User;
use sluice_model::{Gid, Identity, Uid};

use crate::auth::own_identity;

const MAX_AGE: Duration = Duration::from_secs(60);
/// When the cache has this many names it starts afresh.
const MOST_CACHED: usize = 100_000;

#[derive(Default)]
pub(super) struct Names(Mutex<HashMap<String, (Instant, Identity)>>);

impl Names {
    pub async fn identity_of(&self, name: &str) -> Result<Identity, String> {
        let cached = self.cache().get(name).copied();
        if let Some((_, identity)) = cached.filter(|(since, _)| since.elapsed() < MAX_AGE) {
            return Ok(identity);
        }
        let wanted = name.to_owned();
        let found = tokio::task::spawn_blocking(move || look_up(&wanted)).await.map_err(|error| error.to_string())?;
        let identity = found
            .map_err(|error| format!("cannot look up user {name:?}: {error}"))?
            .ok_or_else(|| format!("there is no user {name:?}"))?;
        let mut cache = self.cache();
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        cache.insert(name.into(), (Instant::now(), identity));
        Ok(identity)
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<String, (Instant, Identity)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A number is a name like any other, or an issuer that lets people choose theirs would hand out root as `0`. The one
/// exception is a daemon's own user when it has no name, as in a container.
fn look_up(name: &str) -> nix::Result<Option<Identity>> {
    if let Some(user) = User::from_name(name)? {
        return Ok(Some(Identity { uid: Uid(user.uid.as_raw()), gid: Gid(user.gid.as_raw()) }));
    }
    let own = own_identity();
    Ok((name == own.uid.to_string() && User::from_uid(own.uid.0.into())?.is_none()).then_some(own))
}
