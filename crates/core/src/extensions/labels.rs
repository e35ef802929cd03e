//! MCS: which label a job gets, and who may see what has one.

use sluice_config::{Mcs, McsLabels};
use sluice_model::{Cause, JobRequest, Name, Refusal, User};

use crate::{Caller, Cluster};

impl Cluster {
    /// For a request whose account is settled.
    pub(crate) fn vet_label(&self, user: &User, request: &mut JobRequest) -> Result<(), Refusal> {
        let asked = request.resources.mcs_label.clone();
        let Some(mcs) = &self.settings().hooks.mcs else {
            return asked.map_or(Ok(()), |_| Err(Cause::InvalidMcsLabel.because("this cluster has no MCSPlugin")));
        };
        let is_needed = mcs.is_enforced || request.resources.sharing == Some(sluice_model::Sharing::ExclusiveMcs);
        let own = || match &mcs.labels {
            McsLabels::Accounts => request.account.clone(),
            McsLabels::Groups(listed) if listed.is_empty() => Some(user.group_name.clone()),
            McsLabels::Groups(listed) => listed.iter().find(|group| user.is_in_group(group)).cloned(),
            McsLabels::Users => Some(user.name.clone()),
            McsLabels::Any => None,
        };
        let label = asked.clone().or_else(|| is_needed.then(own)?);
        let is_valid = match &label {
            None => !mcs.is_enforced,
            Some(_) if mcs.labels == McsLabels::Accounts => label == request.account,
            Some(label) => self.has_label(mcs, user, label),
        };
        if !is_valid {
            return Err(Cause::InvalidMcsLabel.into());
        }
        if label != asked {
            request.resources.make_mut().mcs_label = label;
        }
        Ok(())
    }

    fn has_label(&self, mcs: &Mcs, user: &User, label: &Name) -> bool {
        match &mcs.labels {
            McsLabels::Accounts => {
                self.registry.associations_of(&self.settings().cluster_name, &user.name).any(|it| it.account == *label)
            }
            McsLabels::Groups(listed) => (listed.is_empty() || listed.contains(label)) && user.is_in_group(label),
            McsLabels::Users => user.name == *label,
            McsLabels::Any => true,
        }
    }

    /// `MCSParameters=privatedata`
    pub(crate) fn labels_reveal(&self) -> bool {
        self.settings().hooks.mcs.as_ref().is_some_and(|mcs| mcs.is_private)
    }

    /// Whether the label shows the caller what `PrivateData` would hide.
    pub(crate) fn is_revealed_by(&self, caller: &Caller, label: Option<&Name>) -> bool {
        let mcs = self.settings().hooks.mcs.as_ref().filter(|mcs| mcs.is_private);
        mcs.zip(label).is_some_and(|(mcs, label)| self.has_label(mcs, &caller.user, label))
    }
}
