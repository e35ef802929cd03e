//! What `sacctmgr` has set up: users 0 to 2 in the accounts `art` and `bio`, and the QOS `normal` and `fast`.

use sluice_model::accounting::{
    Account, Association, CountLimit, Limits, Qos, QosChoice, QosFlags, Registry, RegistryEntry, TresLimit,
};
use sluice_model::{AssociationId, QosId, TresKind};

use super::{Check, Draw, Simulation};

const NORMAL: QosId = QosId(1);
const FAST: QosId = QosId(2);

const COUNTS: [(CountLimit, u64); 7] = [
    (CountLimit::GroupJobs, 3),
    (CountLimit::GroupSubmitted, 30),
    (CountLimit::GroupWall, 20),
    (CountLimit::JobsPerUser, 2),
    (CountLimit::AccruingPerUser, 1),
    (CountLimit::SubmittedPerUser, 15),
    (CountLimit::WallPerJob, 2),
];
/// In CPUs.
const AMOUNTS: [(TresLimit, u64); 5] = [
    (TresLimit::Group, 8),
    (TresLimit::GroupMinutes, 40),
    (TresLimit::GroupRunMinutes, 30),
    (TresLimit::PerJob, 6),
    (TresLimit::MinutesPerJob, 4),
];

fn invent_limits(draw: &mut Draw) -> Limits {
    let (count, amount) = (draw.sometimes(4, |draw| draw.pick(&COUNTS)), draw.sometimes(5, |draw| draw.pick(&AMOUNTS)));
    let tres = amount.map(|(limit, cpus)| (limit, [(TresKind::Cpu, cpus)].into_iter().collect()));
    Limits { counts: count.into_iter().collect(), tres: tres.into_iter().collect() }
}

/// Now and then a user's association or a QOS is missing.
pub(super) fn invent(draw: &mut Draw) -> Registry {
    let vary = |entry: RegistryEntry| match entry {
        RegistryEntry::Association(it) if it.user.is_some() && draw.one_in(15) => None,
        RegistryEntry::Qos(it) if it.id == FAST && draw.one_in(10) => None,
        RegistryEntry::Association(mut it) => {
            (it.make_mut().limits, it.make_mut().usage_resets) = (invent_limits(draw), draw.one_in(8).into());
            Some(RegistryEntry::Association(it))
        }
        RegistryEntry::Qos(mut it) => {
            let qos = it.make_mut();
            (qos.limits, qos.grace_seconds) = (invent_limits(draw), draw.pick(&[0, 20]));
            qos.flags.set(QosFlags::DENY_ON_LIMIT, draw.one_in(4));
            Some(RegistryEntry::Qos(it))
        }
        entry => Some(entry),
    };
    without_limits().entries().cloned().filter_map(vary).collect()
}

pub(super) fn without_limits() -> Registry {
    let normal = Qos { id: NORMAL, name: "normal".into(), ..Qos::default() };
    let fast = Qos { id: FAST, name: "fast".into(), priority: 9, preempts: [NORMAL].into(), ..Qos::default() };
    let mut entries = Vec::from([normal, fast].map(|qos| RegistryEntry::Qos(qos.into())));
    let root = AssociationId(1);
    for (id, name) in [(root, "root"), (AssociationId(10), "art"), (AssociationId(20), "bio")] {
        let own = Association {
            id,
            cluster: "cluster".into(),
            account: name.into(),
            parent: (id != root).then_some(root),
            qos: QosChoice { replaces_inherited: true, added: [NORMAL, FAST].into(), ..QosChoice::default() },
            ..Association::default()
        };
        let of_user = |uid: u32| Association {
            id: AssociationId(id.0 + 1 + uid),
            user: Some(format!("user{uid}").into()),
            parent: Some(id),
            is_default: name == "art",
            ..own.clone()
        };
        let associations = (0..3).filter(|_| id != root).map(of_user).chain([own.clone()]);
        entries.extend(associations.map(|it| RegistryEntry::Association(it.into())));
        entries.push(RegistryEntry::Account(Account { name: name.into(), ..Account::default() }.into()));
    }
    entries.into_iter().collect()
}

impl Simulation {
    pub(super) fn edit_registry(&mut self) -> Check {
        let earlier = std::mem::replace(&mut self.registry, invent(&mut self.draw));
        self.log(format_args!("the registry changes"));
        self.world.cluster.change_registry(earlier.changes_to(&self.registry));
        Ok(())
    }
}
