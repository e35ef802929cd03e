//! Finds the association, QOS and wckey that a request is charged to, and refuses those that its owner may not use.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sluice_model::accounting::{Association, Bill, Qos, QosFlags, Waivers};
use sluice_model::message::JobEdit;
use sluice_model::{Cause, Job, JobRequest, Name, Phase, Shared, User};
use sluice_scheduler::Pool;

use crate::{Caller, Cluster};

const MAX_NAMED_QOS: usize = 64;
/// In front of a wckey that the user did not name.
const DEFAULT_MARK: char = '*';

/// By an operator's edit.
fn granted_by(edit: &JobEdit) -> Waivers {
    match edit {
        JobEdit::Qos(_) => Waivers::QOS,
        JobEdit::TimeLimit(_) | JobEdit::EndTime(_) => Waivers::TIME,
        JobEdit::Nodes(_) | JobEdit::Tasks(_) | JobEdit::Cpus(_) | JobEdit::Memory(_) => Waivers::SIZE,
        _ => Waivers::empty(),
    }
}

/// By anyone else's. What an operator has let pass is not theirs to enlarge, or to take under other limits.
fn forfeited_by(edit: &JobEdit) -> Waivers {
    use JobEdit::*;
    match edit {
        Name(_) | Comment(_) | Extra(_) | Nice(_) | Priority(_) | Requeue(_) | MailTypes(_) | MailUser(_)
        | Begin(_) | Dependencies(_) | ArrayThrottle(_) | ResetAccrueTime | WorkDir(_) | Stdin(_) | Stdout(_)
        | Stderr(_) => Waivers::empty(),
        TimeLimit(_) | TimeMin(_) => Waivers::TIME,
        Qos(_) | Account(_) => Waivers::QOS | Waivers::TIME | Waivers::SIZE,
        _ => Waivers::TIME | Waivers::SIZE,
    }
}

impl Cluster {
    /// It comes first, as reservations go by it. Unless associations are enforced, the default stands in for an
    /// account that is not the user's.
    pub(crate) fn choose_account(&self, owner: &User, request: &mut JobRequest) {
        let named: Option<Name> = request.account.as_ref().map(|account| account.to_lowercase().into());
        let settings = self.settings();
        let own = || self.registry.associations_of(&settings.cluster_name, &owner.name);
        let stands = |name: &Name| settings.enforcement.associations || own().any(|it| it.account == *name);
        let default = || own().find(|it| it.is_default).map(|it| it.account.clone());
        request.account = named.clone().filter(stands).or_else(default).or(named);
    }

    pub(crate) fn charge(&self, owner: &User, request: &mut JobRequest, pools: &[&Pool]) -> Result<(), Cause> {
        if !self.settings().enforcement.has_registry {
            return Ok(());
        }
        let association = self.association_for(owner, request, pools)?;
        request.charge.make_mut().association = association.map(|it| it.id);
        self.choose_qos(association, request)?;
        self.choose_wckey(owner, request)
    }

    /// For an edit that has just been made. A running job with other nodes or licences has another bill from now on.
    pub(crate) fn follow_edit_of_charge(&self, caller: &Caller, job: &mut Job, edit: &JobEdit) -> Result<(), Cause> {
        if let (Phase::Running(run), JobEdit::Nodes(_) | JobEdit::NodeList(_) | JobEdit::Licences(_)) =
            (&mut job.phase, edit)
        {
            let Bill { tres, billing_fraction, .. } = self.site().bill_for(&run.allocation, &run.partition);
            run.bill = Bill { tres, billing_fraction, ..Bill::clone(&run.bill) }.into();
            return Ok(());
        }
        if !self.settings().enforcement.has_registry {
            return Ok(());
        }
        let is_pending = job.is_pending();
        let spec = job.spec.make_mut();
        if matches!(edit, JobEdit::Wckey(_)) {
            return self.choose_wckey(&spec.owner, &mut spec.request);
        }
        let charge = spec.request.charge.make_mut();
        if caller.is_operator() {
            charge.waivers |= granted_by(edit);
        } else if is_pending {
            charge.waivers -= forfeited_by(edit);
        }
        charge.is_default_qos &= !matches!(edit, JobEdit::Qos(_));
        Ok(())
    }

    fn association_for(
        &self,
        owner: &User,
        request: &JobRequest,
        pools: &[&Pool],
    ) -> Result<Option<&Association>, Cause> {
        let settings = self.settings();
        let find = |partition: Option<&Name>| {
            self.registry.find(&settings.cluster_name, request.account.as_ref()?, Some(&owner.name), partition)
        };
        let in_partitions = pools.iter().find_map(|pool| find(Some(&pool.partition.name)));
        match in_partitions.or_else(|| find(None)) {
            Some(_) if in_partitions.is_some() && pools.len() > 1 && settings.enforcement.associations => {
                Err(Cause::PartitionAssociation)
            }
            None if settings.enforcement.associations => Err(Cause::InvalidAccount),
            found => Ok(found.map(|it| &**it)),
        }
    }

    fn choose_qos(&self, association: Option<&Association>, request: &mut JobRequest) -> Result<(), Cause> {
        let (registry, is_enforced) = (&self.registry, self.settings().enforcement.qos);
        let typed = request.qos.take().filter(|_| !request.charge.is_default_qos);
        let names: Vec<&str> = typed.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
        let mut found: Vec<&Shared<Qos>> =
            names.iter().filter_map(|it| registry.qos_named(&it.to_lowercase())).collect();
        if names.len() > MAX_NAMED_QOS || (is_enforced && found.len() < names.len()) {
            return Err(Cause::InvalidQos);
        }
        let default = if found.is_empty() { self.default_qos(association) } else { None };
        request.charge.make_mut().is_default_qos = default.is_some();
        found.extend(default);
        let allowed = association.filter(|_| is_enforced).map(|it| registry.allowed_qos(it));
        let is_waived = request.charge.waivers.contains(Waivers::QOS);
        let is_refused = |qos: &&Shared<Qos>| {
            let is_partitions = || self.pools.iter().any(|pool| pool.partition.qos.as_ref() == Some(&qos.name));
            allowed.as_ref().is_some_and(|allowed| !allowed.contains(&qos.id) && !is_waived)
                || (qos.flags.contains(QosFlags::REQUIRES_RESERVATION) && request.reservations.is_empty())
                || (qos.flags.contains(QosFlags::RELATIVE) && is_partitions())
        };
        if found.iter().any(is_refused) || (is_enforced && found.is_empty()) {
            return Err(Cause::InvalidQos);
        }
        let shown = found.iter().map(|qos| qos.name.as_str()).collect::<Vec<_>>().join(",");
        request.qos = Some(shown).filter(|shown| !shown.is_empty()).map(Name::from).or(typed.clone());
        found.sort_by_key(|qos| Reverse(qos.priority));
        let mut seen = BTreeSet::new();
        request.charge.make_mut().qos = found.iter().map(|qos| qos.id).filter(|id| seen.insert(*id)).collect();
        Ok(())
    }

    /// The association's default, or the only one that it has, or `normal`.
    fn default_qos(&self, association: Option<&Association>) -> Option<&Shared<Qos>> {
        let registry = &self.registry;
        let root = || registry.find(&self.settings().cluster_name, &"root".into(), None, None).map(|it| &**it);
        let own = association.or_else(root).and_then(|association| {
            registry.inherited(association, |it| it.default_qos).or_else(|| {
                let allowed = registry.allowed_qos(association);
                allowed.first().copied().filter(|_| allowed.len() == 1)
            })
        });
        own.and_then(|id| registry.qos(id)).or_else(|| registry.qos_named("normal"))
    }

    fn choose_wckey(&self, owner: &User, request: &mut JobRequest) -> Result<(), Cause> {
        let settings = self.settings();
        if !settings.enforcement.tracks_wckeys {
            return Ok(());
        }
        let named = request.wckey.take().filter(|key| !key.starts_with(DEFAULT_MARK)).map(|key| key.to_lowercase());
        let mut own = self.registry.wckeys_of(&settings.cluster_name, &owner.name);
        let found = own.find(|key| named.as_ref().map_or(key.is_default, |named| *named == *key.name));
        if found.is_none() && settings.enforcement.wckeys {
            return Err(Cause::InvalidWckey);
        }
        request.charge.make_mut().wckey = found.map(|key| key.id);
        let default = || format!("{DEFAULT_MARK}{}", found.map_or("", |key| key.name.as_str()));
        request.wckey = Some(named.unwrap_or_else(default).into());
        Ok(())
    }
}
