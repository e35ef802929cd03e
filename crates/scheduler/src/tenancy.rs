//! Which jobs may share a node: `--exclusive=user` and MCS labels.

use sluice_model::{Allocation, Name, Uid};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tenancy {
    pub user: Uid,
    pub label: Option<Name>,
    pub is_for_user_alone: bool,
    pub is_for_label_alone: bool,
}

impl Tenancy {
    pub fn of(user: Uid, allocation: &Allocation) -> Self {
        Self {
            user,
            label: allocation.mcs_label.clone(),
            is_for_user_alone: allocation.reserved_for_user,
            is_for_label_alone: allocation.reserved_for_label,
        }
    }

    pub fn is_exclusive(&self) -> bool {
        self.is_for_user_alone || self.is_for_label_alone
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        ((self.is_for_user_alone || other.is_for_user_alone) && self.user != other.user)
            || ((self.is_for_label_alone || other.is_for_label_alone) && self.label != other.label)
    }
}
