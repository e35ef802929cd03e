//! Users and their groups. A site's directory can be slow, so look-ups are cached and never run on the engine's thread.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nix::unistd;
use sluice_model::{Gid, Name, Shared, Uid, User};

use crate::context::lock;

/// When the cache has this many users it starts afresh.
const MOST_CACHED: usize = 100_000;

/// How long a uid without an account stays so. The account may be on its way.
const STRANGER_MAX_AGE: Duration = Duration::from_secs(2);

type Key = (Uid, Option<Gid>);

pub(crate) struct Directory {
    /// `GroupUpdateTime`.
    max_age: Mutex<Option<Duration>>,
    cache: Mutex<HashMap<Key, Cached>>,
}

#[derive(Clone)]
struct Cached {
    user: Shared<User>,
    expires: Option<Instant>,
}

impl Directory {
    pub fn new(max_age: Option<Duration>) -> Self {
        Self { max_age: max_age.into(), cache: Mutex::default() }
    }

    pub fn start_afresh(&self, max_age: Option<Duration>) {
        *lock(&self.max_age) = max_age;
        lock(&self.cache).clear();
    }

    /// Without a group, the user's own. If the directory fails, its last answer stands, and then there may be none.
    pub async fn user(&self, uid: Uid, gid: Option<Gid>) -> Option<Shared<User>> {
        let cached = lock(&self.cache).get(&(uid, gid)).cloned();
        if let Some(Cached { user, expires }) = &cached
            && expires.is_none_or(|expires| Instant::now() < expires)
        {
            return Some(user.clone());
        }
        let (user, max_age) = match tokio::task::spawn_blocking(move || look_up(uid, gid)).await.ok()? {
            Ok(Some(user)) => (Shared::from(user), *lock(&self.max_age)),
            Ok(None) => (stranger(uid, gid?).await.into(), Some(STRANGER_MAX_AGE)),
            Err(error) => {
                tracing::error!("cannot look up uid {uid}: {error}");
                return cached.map(|cached| cached.user);
            }
        };
        // Jobs that share their owner's record take less memory.
        let user = cached.map(|cached| cached.user).filter(|earlier| *earlier == user).unwrap_or(user);
        let mut cache = lock(&self.cache);
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        let expires = max_age.and_then(|max_age| Instant::now().checked_add(max_age));
        cache.insert((uid, gid), Cached { user: user.clone(), expires });
        Some(user)
    }
}

pub(crate) fn nameless(uid: Uid, gid: Gid) -> User {
    User { uid, gid, name: uid.to_string().into(), group_name: gid.to_string().into(), groups: Vec::new() }
}

/// Associations and `AdminLevel` go by name, so a uid that is somebody's name must not serve as one.
async fn stranger(uid: Uid, gid: Gid) -> User {
    let namesake = tokio::task::spawn_blocking(move || unistd::User::from_name(&uid.to_string())).await;
    match namesake {
        Ok(Ok(None)) => nameless(uid, gid),
        _ => User { name: format!("#{uid}").into(), ..nameless(uid, gid) },
    }
}

fn look_up(uid: Uid, gid: Option<Gid>) -> nix::Result<Option<User>> {
    let Some(entry) = unistd::User::from_uid(uid.0.into())? else { return Ok(None) };
    let gid = gid.unwrap_or(Gid(entry.gid.as_raw()));
    let name = CString::new(entry.name.as_str()).map_err(|_| nix::Error::EINVAL)?;
    let groups = unistd::getgrouplist(&name, entry.gid)?.into_iter().map(|group| Gid(group.as_raw()));
    let groups = groups.map(|group| Ok((group, group_name(group)?))).collect::<nix::Result<_>>()?;
    Ok(Some(User { uid, gid, name: entry.name.into(), group_name: group_name(gid)?, groups }))
}

fn group_name(gid: Gid) -> nix::Result<Name> {
    Ok(unistd::Group::from_gid(gid.0.into())?.map_or_else(|| gid.to_string(), |group| group.name).into())
}
