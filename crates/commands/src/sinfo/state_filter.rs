//! `--states`: `idle,mix` is either, `idle+drain` or `idle&drain` is both, and `~down` is the opposite.

use std::str::FromStr;

use sluice_model::derived::{BaseState, NodeFlags, NodeState};

use crate::console::Failure;

type Test = fn(NodeState) -> bool;

/// For the states of features that are not built.
const NO_NODE: Test = |_| false;

/// A state's names, the usual one first. An abbreviation means the first state that it fits.
const STATES: &[(&str, Test)] = &[
    ("unknown", |state| state.base == BaseState::Unknown),
    ("down", |state| state.base == BaseState::Down),
    ("idle", |state| state.base == BaseState::Idle),
    ("allocated", |state| matches!(state.base, BaseState::Allocated | BaseState::Mixed)),
    ("mixed", |state| state.base == BaseState::Mixed),
    ("future futr", |state| state.base == BaseState::Future),
    ("drain", |state| state.flags.contains(NodeFlags::DRAIN)),
    ("drained", NodeState::is_drained),
    ("draining drng", NodeState::is_draining),
    ("no_respond not_responding", |state| state.flags.contains(NodeFlags::NOT_RESPONDING)),
    ("reserved resv", |state| state.flags.contains(NodeFlags::RESERVED)),
    ("planned plnd", |state| state.flags.contains(NodeFlags::PLANNED)),
    ("blocked", |state| state.flags.contains(NodeFlags::BLOCKED)),
    ("cloud", |state| state.flags.contains(NodeFlags::CLOUD)),
    ("completing", |state| state.flags.contains(NodeFlags::COMPLETING)),
    ("powering_down", |state| state.flags.contains(NodeFlags::POWERING_DOWN)),
    ("powered_down", |state| state.flags.contains(NodeFlags::POWERED_DOWN)),
    ("power_down pow_dn", |state| state.flags.contains(NodeFlags::POWER_DOWN)),
    ("powering_up power_up pow_up", |state| state.flags.contains(NodeFlags::POWERING_UP)),
    ("fail", |state| state.flags.contains(NodeFlags::FAIL)),
    ("maint", |state| state.flags.contains(NodeFlags::MAINTENANCE)),
    ("reboot reboot_requested", |state| state.flags.contains(NodeFlags::REBOOT_REQUESTED)),
    ("reboot^ reboot_issued", |state| state.flags.contains(NodeFlags::REBOOT_ISSUED)),
    ("perfctrs npc", NO_NODE),
    ("invalid_reg", |state| state.flags.contains(NodeFlags::INVALID_REG)),
];

pub fn state_names(separator: &str) -> String {
    STATES.iter().filter_map(|(names, _)| names.split(' ').next()).collect::<Vec<_>>().join(separator)
}

pub struct StateFilter {
    /// Each test with the answer that it has to give.
    terms: Vec<(Test, bool)>,
    needs_all: bool,
}

impl StateFilter {
    pub fn admits(&self, state: NodeState) -> bool {
        let holds = |(test, answer): &(Test, bool)| test(state) == *answer;
        if self.needs_all { self.terms.iter().all(holds) } else { self.terms.iter().any(holds) }
    }
}

fn find(word: &str) -> Option<Test> {
    let word = word.to_ascii_lowercase();
    let names = STATES.iter().flat_map(|&(names, test)| names.split(' ').map(move |name| (name, test)));
    let everything: (&str, Test) = ("all", |_| true);
    let fitting = names.chain([everything]).filter(|(name, _)| !word.is_empty() && name.starts_with(&word));
    fitting.min_by_key(|(name, _)| *name != word).map(|(_, test)| test)
}

impl FromStr for StateFilter {
    type Err = Failure;

    /// As in Slurm, one `+` joins all of the states, even those between commas.
    fn from_str(text: &str) -> Result<Self, Failure> {
        let term = |item: &str| {
            let opposite = item.strip_prefix('~');
            let invalid =
                || Failure::error(format_args!("Bad state string: \"{item}\"\nvalid states: {}", state_names(",")));
            Ok((find(opposite.unwrap_or(item)).ok_or_else(invalid)?, opposite.is_none()))
        };
        let items = text.split([',', '+', '&']).map(str::trim).filter(|item| !item.is_empty());
        Ok(Self { terms: items.map(term).collect::<Result<_, Failure>>()?, needs_all: text.contains(['+', '&']) })
    }
}
