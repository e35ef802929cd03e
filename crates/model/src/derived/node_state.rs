//! A node's state as Slurm tells it: a base state and flags, in the spellings of `sinfo` and `scontrol`.

use std::fmt;

use bitflags::bitflags;

use crate::message::NodeView;
use crate::{Drain, InitialNodeState, PowerRequest, PowerState};

/// In the order in which `sinfo` sorts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BaseState {
    Unknown,
    Down,
    Idle,
    Allocated,
    Mixed,
    Future,
}

bitflags! {
    /// They are printed in the order of their declaration, and `sinfo` sorts by their values.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct NodeFlags: u32 {
        const BLOCKED = 1 << 21;
        const CLOUD = 1 << 1;
        const COMPLETING = 1 << 3;
        const DRAIN = 1 << 2;
        const DYNAMIC_FUTURE = 1 << 28;
        const DYNAMIC_NORM = 1 << 29;
        const INVALID_REG = 1 << 7;
        const FAIL = 1 << 5;
        const MAINTENANCE = 1 << 6;
        const POWER_DOWN = 1 << 23;
        const POWER_UP = 1 << 24;
        const POWERED_DOWN = 1 << 12;
        const REBOOT_REQUESTED = 1 << 15;
        const REBOOT_ISSUED = 1 << 16;
        const RESERVED = 1 << 0;
        const NOT_RESPONDING = 1 << 4;
        const PLANNED = 1 << 20;
        const POWERING_UP = 1 << 13;
        const POWERING_DOWN = 1 << 14;
    }
}

const POWER_FLAGS: NodeFlags =
    NodeFlags::POWER_DOWN.union(NodeFlags::POWERING_DOWN).union(NodeFlags::POWERED_DOWN).union(NodeFlags::POWERING_UP);

/// Ordered as `sinfo` sorts. `Display` gives the spelling of `scontrol`: `MIXED+DRAIN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeState {
    pub flags: NodeFlags,
    pub base: BaseState,
}

impl BaseState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "UNKNOWN",
            Self::Down => "DOWN",
            Self::Idle => "IDLE",
            Self::Allocated => "ALLOCATED",
            Self::Mixed => "MIXED",
            Self::Future => "FUTURE",
        }
    }
}

impl NodeState {
    /// Whether a job is on the node, if only to be cleared away.
    pub fn is_busy(self) -> bool {
        matches!(self.base, BaseState::Allocated | BaseState::Mixed) || self.flags.contains(NodeFlags::COMPLETING)
    }

    pub fn is_draining(self) -> bool {
        self.flags.contains(NodeFlags::DRAIN) && self.is_busy()
    }

    pub fn is_drained(self) -> bool {
        self.flags.contains(NodeFlags::DRAIN) && !self.is_busy()
    }

    /// `drng*`
    pub fn short(self) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{}{}", self.words().0, self.suffix()))
    }

    /// `draining*`
    pub fn long(self) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{}{}", self.words().1, self.suffix()))
    }

    /// `mixed+drain+not_responding`
    pub fn complete(self) -> String {
        self.to_string().to_ascii_lowercase()
    }

    fn words(self) -> (&'static str, &'static str) {
        let has = |flag| self.flags.contains(flag);
        let is_completing = has(NodeFlags::COMPLETING);
        match self.base {
            _ if has(NodeFlags::INVALID_REG) => ("inval", "inval"),
            BaseState::Idle | BaseState::Unknown | BaseState::Future
                if has(NodeFlags::MAINTENANCE) && !has(NodeFlags::DRAIN) && !is_completing =>
            {
                ("maint", "maint")
            }
            BaseState::Idle | BaseState::Unknown | BaseState::Down
                if has(NodeFlags::REBOOT_ISSUED) || (has(NodeFlags::REBOOT_REQUESTED) && !is_completing) =>
            {
                ("boot", "reboot")
            }
            _ if self.is_draining() => ("drng", "draining"),
            _ if self.is_drained() => ("drain", "drained"),
            base if has(NodeFlags::FAIL) && (is_completing || base == BaseState::Allocated) => ("failg", "failing"),
            _ if has(NodeFlags::FAIL) => ("fail", "fail"),
            BaseState::Down => ("down", "down"),
            BaseState::Allocated => ("alloc", "allocated"),
            _ if is_completing => ("comp", "completing"),
            BaseState::Idle if self.flags.intersects(POWER_FLAGS) => ("idle", "idle"),
            BaseState::Idle if has(NodeFlags::RESERVED) && !has(NodeFlags::NOT_RESPONDING) => ("resv", "reserved"),
            BaseState::Idle if has(NodeFlags::BLOCKED) => ("block", "blocked"),
            BaseState::Idle if has(NodeFlags::PLANNED) => ("plnd", "planned"),
            BaseState::Idle => ("idle", "idle"),
            BaseState::Mixed => ("mix", "mixed"),
            BaseState::Future => ("futr", "future"),
            BaseState::Unknown => ("unk", "unknown"),
        }
    }

    fn suffix(self) -> &'static str {
        match self.words().0 {
            "inval" => "",
            word if word != "maint" && self.flags.contains(NodeFlags::MAINTENANCE) => "$",
            word if word != "boot" && self.flags.contains(NodeFlags::REBOOT_REQUESTED) => "@",
            _ if self.flags.contains(NodeFlags::REBOOT_ISSUED) => "^",
            _ if self.flags.contains(NodeFlags::POWERING_UP) => "#",
            _ if self.flags.contains(NodeFlags::POWERING_DOWN) => "%",
            _ if self.flags.contains(NodeFlags::POWERED_DOWN) => "~",
            _ if self.flags.contains(NodeFlags::POWER_DOWN) => "!",
            _ if self.flags.contains(NodeFlags::NOT_RESPONDING) => "*",
            "alloc" if self.flags.contains(NodeFlags::COMPLETING) => "+",
            "mix" if self.flags.contains(NodeFlags::PLANNED) => "-",
            _ => "",
        }
    }
}

impl fmt::Display for NodeState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.base.name())?;
        self.flags.iter_names().try_for_each(|(name, _)| write!(f, "+{name}"))
    }
}

impl NodeView {
    pub fn state(&self) -> NodeState {
        let status = &self.status;
        let (power, is_rebooting) = (status.power, status.reboot_issued().is_some());
        let base = if status.future {
            BaseState::Future
        } else if status.down.is_some() || is_rebooting {
            BaseState::Down
        } else if status.incarnation.is_none() && power.state == PowerState::On {
            BaseState::Unknown
        } else if self.jobs <= self.completing_jobs || self.allocated_cpus == 0 {
            BaseState::Idle
        } else if self.allocated_cpus < self.spec.effective_cpus() {
            BaseState::Mixed
        } else {
            BaseState::Allocated
        };
        let flags = [
            (NodeFlags::BLOCKED, self.is_blocked && self.jobs == 0),
            (NodeFlags::CLOUD, self.spec.initial_state == InitialNodeState::Cloud),
            (NodeFlags::COMPLETING, self.completing_jobs > 0),
            (NodeFlags::DRAIN, matches!(status.drain, Some(Drain::Drain | Drain::UntilKilled))),
            (NodeFlags::DYNAMIC_FUTURE, status.claim.is_some()),
            (NodeFlags::DYNAMIC_NORM, status.definition.is_some()),
            (NodeFlags::FAIL, status.drain == Some(Drain::Fail)),
            (NodeFlags::INVALID_REG, status.invalid),
            (NodeFlags::MAINTENANCE, self.is_in_maintenance),
            (NodeFlags::RESERVED, self.reservation.is_some()),
            (NodeFlags::NOT_RESPONDING, !self.responding && !status.future && status.is_up()),
            (NodeFlags::POWER_DOWN, power.is_asked_down()),
            (NodeFlags::POWER_UP, power.request == Some(PowerRequest::Up)),
            (NodeFlags::POWERING_DOWN, power.state == PowerState::GoingDown),
            (NodeFlags::POWERED_DOWN, power.state == PowerState::Off),
            (NodeFlags::POWERING_UP | NodeFlags::NOT_RESPONDING, power.state == PowerState::GoingUp),
            (NodeFlags::REBOOT_REQUESTED, status.reboot.is_some() && !is_rebooting),
            (NodeFlags::REBOOT_ISSUED, is_rebooting),
            (NodeFlags::PLANNED, self.is_planned && matches!(base, BaseState::Idle | BaseState::Mixed)),
        ];
        NodeState { base, flags: flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::BaseState::*;
    use super::*;

    #[test]
    fn each_state_has_its_three_spellings() {
        let silent = NodeFlags::NOT_RESPONDING;
        for (base, flags, expected) in [
            (Mixed, NodeFlags::empty(), "mix mixed MIXED"),
            (Mixed, NodeFlags::DRAIN, "drng draining MIXED+DRAIN"),
            (Down, NodeFlags::DRAIN | silent, "drain* drained* DOWN+DRAIN+NOT_RESPONDING"),
            (Idle, NodeFlags::DRAIN | NodeFlags::COMPLETING, "drng draining IDLE+COMPLETING+DRAIN"),
            (Idle, NodeFlags::COMPLETING, "comp completing IDLE+COMPLETING"),
            (Allocated, NodeFlags::COMPLETING, "alloc+ allocated+ ALLOCATED+COMPLETING"),
            (Allocated, NodeFlags::FAIL, "failg failing ALLOCATED+FAIL"),
            (Idle, NodeFlags::DRAIN | NodeFlags::INVALID_REG, "inval inval IDLE+DRAIN+INVALID_REG"),
            (Idle, NodeFlags::RESERVED, "resv reserved IDLE+RESERVED"),
            (Idle, NodeFlags::MAINTENANCE | silent, "maint* maint* IDLE+MAINTENANCE+NOT_RESPONDING"),
            (Down, NodeFlags::MAINTENANCE | NodeFlags::RESERVED, "down$ down$ DOWN+MAINTENANCE+RESERVED"),
            (Unknown, silent, "unk* unknown* UNKNOWN+NOT_RESPONDING"),
        ] {
            let state = NodeState { base, flags };
            assert_eq!(format!("{} {} {state}", state.short(), state.long()), expected);
        }
    }
}
