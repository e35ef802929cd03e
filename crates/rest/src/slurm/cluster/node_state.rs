//! A node's state as a list of words, and the change of state that such a list asks for.

use sluice_model::Cause;
use sluice_model::derived::NodeState;
use sluice_model::message::NodeStateEdit;

use crate::Problem;
use crate::shape::{Vocabulary, words};

words!(pub StateWord:
    INVALID, UNKNOWN, DOWN, IDLE, ALLOCATED, ERROR, MIXED, FUTURE, RESERVED, UNDRAIN, CLOUD, RESUME, DRAIN, COMPLETING,
    NOT_RESPONDING, POWERED_DOWN, FAIL, POWERING_UP, MAINTENANCE, REBOOT_REQUESTED, REBOOT_CANCELED, POWERING_DOWN,
    DYNAMIC_FUTURE, REBOOT_ISSUED, PLANNED, INVALID_REG, POWER_DOWN, POWER_UP, POWER_DRAIN, DYNAMIC_NORM,
);

/// The base state first. The API has no word for `BLOCKED`.
pub fn words_of(state: NodeState) -> Vec<StateWord> {
    let holds = |name: &str| name == state.base.name() || state.flags.iter_names().any(|(flag, _)| flag == name);
    StateWord::WORDS.iter().filter(|(_, name, _)| holds(name)).map(|(word, ..)| *word).collect()
}

/// `INVALID` if no reboot is asked for, or none with a next state.
pub fn after_reboot(reboot: Option<sluice_model::Reboot>) -> StateWord {
    let next = reboot.and_then(|reboot| reboot.next_state());
    StateWord::WORDS.iter().find(|(_, name, _)| Some(*name) == next).map_or(StateWord::INVALID, |(word, ..)| *word)
}

pub fn edit_of(words: &[StateWord]) -> Result<Option<NodeStateEdit>, Problem> {
    use StateWord::*;
    Ok(Some(match words {
        [] | [INVALID] => return Ok(None),
        [DOWN] => NodeStateEdit::Down,
        [DRAIN] => NodeStateEdit::Drain,
        [FAIL] => NodeStateEdit::Fail,
        [FUTURE] => NodeStateEdit::Future,
        [IDLE] => NodeStateEdit::Idle,
        [NOT_RESPONDING] => NodeStateEdit::NotResponding,
        [RESUME] => NodeStateEdit::Resume,
        [UNDRAIN] => NodeStateEdit::Undrain,
        [REBOOT_CANCELED] => NodeStateEdit::CancelReboot,
        [POWER_UP] => NodeStateEdit::PowerUp,
        [POWER_DOWN] => NodeStateEdit::PowerDown,
        [POWER_DRAIN] | [POWER_DOWN, POWER_DRAIN] | [POWER_DRAIN, POWER_DOWN] => NodeStateEdit::PowerDownAsap,
        [POWER_DOWN, POWERED_DOWN] | [POWERED_DOWN, POWER_DOWN] => NodeStateEdit::PowerDownForce,
        _ => {
            let choices =
                "give one of DOWN, DRAIN, FAIL, FUTURE, IDLE, NOT_RESPONDING, POWER_DOWN, POWER_UP, RESUME and UNDRAIN";
            return Err(Cause::InvalidNodeState.because(choices).into());
        }
    }))
}
