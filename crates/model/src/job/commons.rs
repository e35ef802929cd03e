//! What jobs have in common is held once. Most differ from earlier ones in little but their names and arguments.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

use super::{Inherited, JobKind, JobSpec, ResourceRequest, User};
use crate::accounting::Charge;
use crate::shared::Unowned;
use crate::{List, Name, Shared, Text};

/// Of each kind of value, so many recent ones can be found again.
const MOST_VALUES: usize = 14_000;
/// A longer text or list is not looked for, so that little memory stays behind when its jobs are gone.
const MOST_BYTES: usize = 512;

/// It changes where values are in memory, and never what they are. So a clone can start empty.
#[derive(Debug, Default)]
pub struct Commons {
    users: Recent<Unowned<User>>,
    kinds: Recent<Unowned<JobKind>>,
    resources: Recent<Unowned<ResourceRequest>>,
    inherited: Recent<Unowned<Inherited>>,
    charges: Recent<Unowned<Charge>>,
    texts: Recent<Text>,
    names: Recent<Name>,
    lists: Recent<List<Name>>,
}

impl Clone for Commons {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Commons {
    pub fn share(&mut self, spec: &mut JobSpec) {
        let request = &mut spec.request;
        self.users.share(&mut spec.owner);
        self.kinds.share(&mut spec.kind);
        self.resources.share(&mut request.resources);
        self.inherited.share(&mut request.launch.inherited);
        self.charges.share(&mut request.charge);

        let (launch, origin) = (&mut request.launch, &mut request.origin);
        let paths = [&mut launch.command, &mut launch.stdin, &mut launch.stdout, &mut launch.stderr];
        let others = [&mut origin.command_line, &mut request.comment, &mut request.mail_user];
        let texts = [&mut request.name, &mut launch.work_dir, &mut origin.directory];
        for text in texts.into_iter().chain(paths.into_iter().chain(others).flatten()) {
            self.texts.share_small(text.len(), text);
        }
        let labels = [&mut request.account, &mut request.qos, &mut request.wckey];
        for name in labels.into_iter().flatten().chain([&mut origin.host]) {
            self.names.share_small(name.len(), name);
        }
        for list in [&mut request.partitions, &mut request.reservations] {
            self.lists.share_small(list.iter().map(|name| name.len() + size_of::<Name>()).sum(), list);
        }
    }
}

/// Recent values, by their hashes.
#[derive(Debug)]
struct Recent<T>(HashMap<u64, T, FixedState>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Recent<T> {
    fn add(&mut self, hash: u64, value: T) {
        if self.0.len() >= MOST_VALUES {
            self.0.clear();
        }
        self.0.insert(hash, value);
    }
}

impl<T: Clone + Eq + Hash> Recent<T> {
    fn share_small(&mut self, bytes: usize, value: &mut T) {
        if (1..=MOST_BYTES).contains(&bytes) {
            let hash = FixedState::default().hash_one(&*value);
            match self.0.get(&hash) {
                Some(known) if known == value => value.clone_from(known),
                _ => self.add(hash, value.clone()),
            }
        }
    }
}

impl<T: Eq + Hash> Recent<Unowned<T>> {
    fn share(&mut self, value: &mut Shared<T>) {
        let hash = FixedState::default().hash_one(&*value);
        match self.0.get(&hash).and_then(Unowned::get) {
            Some(known) if known == *value => *value = known,
            _ => self.add(hash, value.unowned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gid, Job, JobRequest, Uid};

    fn spec(name: &str, tasks: u32) -> JobSpec {
        let owner = User { uid: Uid(1), gid: Gid(1), name: "ann".into(), group_name: "lab".into(), groups: Vec::new() };
        let resources = ResourceRequest { tasks: Some(tasks), ..ResourceRequest::default() }.into();
        let mut request = JobRequest { name: name.into(), resources, ..JobRequest::default() };
        request.launch.work_dir = "/home/ann".into();
        JobSpec { owner: owner.into(), kind: JobKind::Unattended.into(), request }
    }

    #[test]
    fn equal_parts_are_held_once_and_nothing_changes_its_value() {
        let (mut commons, mut specs) = (Commons::default(), [spec("a", 1), spec("b", 1), spec("c", 2)]);
        specs.iter_mut().for_each(|spec| commons.share(spec));
        assert_eq!(specs, [spec("a", 1), spec("b", 1), spec("c", 2)]);
        let [first, second, third] = specs.map(|spec| spec.request);
        assert!(first.resources.is(&second.resources));
        assert_eq!(first.launch.work_dir.as_ptr(), third.launch.work_dir.as_ptr());
    }

    /// A million jobs pay a megabyte for each byte here. A field that few jobs set belongs behind a pointer.
    #[test]
    fn the_records_of_a_job_stay_small() {
        assert!(size_of::<JobSpec>() <= 376, "{}", size_of::<JobSpec>());
        assert!(size_of::<Job>() <= 216, "{}", size_of::<Job>());
    }
}
