//! What the site's own scripts may read, whatever `PrivateData` says.

use sluice_model::message::{JobView, PartitionView, Visibility};
use sluice_model::{JobRequest, Name, ReservationView, Text, User};

use crate::{Caller, Cluster, Role};

/// What `job_submit.lua` is told of a user's association.
#[derive(Default)]
pub struct Standing {
    pub default_account: Option<Name>,
    pub default_qos: Option<Name>,
    pub qos: Vec<Name>,
    pub comment: Option<Text>,
}

fn site() -> Caller {
    let (name, group_name, groups) = Default::default();
    let user = User { uid: sluice_model::Uid::ROOT, gid: sluice_model::Gid(0), name, group_name, groups };
    Caller { user: user.into(), role: Role::Root }
}

impl Cluster {
    pub fn job_views(&self) -> impl Iterator<Item = JobView> {
        self.jobs.all().map(|job| self.job_view(job.clone()))
    }

    pub fn reservation_views(&self) -> impl Iterator<Item = ReservationView> {
        self.list_reservations(&site()).collect::<Vec<_>>().into_iter()
    }

    /// Those that the user's groups are let into.
    pub fn partitions_open_to(&self, user: &User) -> Vec<PartitionView> {
        let mut all = self.list_partitions(&site(), Visibility::All).unwrap_or_default();
        all.retain(|view| {
            view.partition.admits_groups_of(user) && (!view.partition.root_only || user.uid == sluice_model::Uid::ROOT)
        });
        all
    }

    pub fn qos_priority(&self, name: &str) -> Option<u32> {
        self.registry.qos_named(name).map(|qos| qos.priority)
    }

    /// With the request's account, or else the default.
    pub fn standing_of(&self, user: &User, request: &JobRequest) -> Standing {
        let own = || self.registry.associations_of(&self.settings().cluster_name, &user.name);
        let default_account = own().find(|it| it.is_default).map(|it| it.account.clone());
        let account = request.account.as_ref().or(default_account.as_ref());
        let fits = |partition: &Option<Name>| partition.as_ref() == request.partitions.first();
        let found = own()
            .filter(|it| Some(&it.account) == account)
            .max_by_key(|it| (fits(&it.partition), it.partition.is_none()));
        let Some(association) = found else { return Standing { default_account, ..Standing::default() } };
        let name = |id| self.registry.qos(id).map(|qos| qos.name.clone());
        Standing {
            default_qos: self.registry.inherited(association, |it| it.default_qos).and_then(name),
            qos: self.registry.allowed_qos(association).into_iter().filter_map(name).collect(),
            comment: association.comment.clone(),
            default_account,
        }
    }
}
