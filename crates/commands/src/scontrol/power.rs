//! `power`, `reboot`, `cancel_reboot`, and `update` of the `SuspendExc` lists.

use sluice_model::message::{Change, NodeEdit, NodeStateEdit};
use sluice_model::{AfterReboot, RebootRequest, SparedList, Text};
use sluice_protocol::ClientError;

use super::session::Session;
use super::words::Assignment;
use crate::console::Failure;
use crate::getopt::Value;

/// The value, if the argument is `KEY=VALUE` with this key in any case.
fn value_of(key: &str, word: &Value) -> Option<Value> {
    let given = Assignment::parse(word);
    given.value.filter(|_| given.key.eq_ignore_ascii_case(key))
}

/// For these two commands, Slurm puts no space before the cause.
fn demand(session: &mut Session, change: Change, function: &str) -> Result<(), Failure> {
    session.change(change)?.map(drop).map_err(|error| {
        let detail = if let ClientError::Refused(refusal) = &error { refusal.detail.as_ref() } else { None };
        let detail = detail.map_or(Failure::silent(1), Failure::error);
        session.unless_quiet(detail.then(Failure::plain(format_args!("{function} error:{error}"))))
    })
}

pub fn power(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let reason: Option<Text> = args.iter().find_map(|word| value_of("Reason", word)).map(|value| value.text());
    let words: Vec<&Value> = args.iter().filter(|word| value_of("Reason", word).is_none()).collect();
    let (direction, manner, nodes) = match words[..] {
        [direction, nodes] => (direction, None, nodes),
        [direction, manner, nodes] => (direction, Some(manner), nodes),
        [] | [_] => return Err(Failure::plain("too few arguments for keyword:power")),
        _ => return Err(Failure::plain("too many arguments for keyword:power")),
    };
    let unexpected = |word: &Value| Err(Failure::plain(format_args!("unexpected argument: {word}")));
    let state = match (direction.to_ascii_lowercase().as_str(), manner) {
        ("up", None) => NodeStateEdit::PowerUp,
        ("up", Some(manner)) => {
            return Err(Failure::plain(format_args!("The '{manner}' argument is not valid for power up requests")));
        }
        ("down", None) => NodeStateEdit::PowerDown,
        ("down", Some(manner)) if manner.eq_ignore_ascii_case("asap") => NodeStateEdit::PowerDownAsap,
        ("down", Some(manner)) if manner.eq_ignore_ascii_case("force") => NodeStateEdit::PowerDownForce,
        ("down", Some(manner)) => return unexpected(manner),
        _ => return unexpected(direction),
    };
    let edits = [NodeEdit::State(state)].into_iter().chain(reason.map(NodeEdit::Reason)).collect();
    demand(session, Change::UpdateNodes((**nodes).into(), edits), "scontrol_power_nodes")
}

pub fn reboot(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let (mut request, mut nodes) = (RebootRequest::default(), None);
    for word in args {
        if word.eq_ignore_ascii_case("asap") {
            request.is_asap = true;
        } else if let Some(reason) = value_of("Reason", word) {
            request.reason = Some(reason.text()).filter(|text| !text.is_empty());
        } else if let Some(state) = value_of("NextState", word) {
            request.next = Some(match state.to_ascii_uppercase().as_str() {
                "RESUME" => AfterReboot::Resume,
                "DOWN" => AfterReboot::Down,
                _ => return Err(Failure::plain(format_args!("Invalid state: {state}\nValid states: DOWN, RESUME"))),
            });
        } else if nodes.replace(word).is_some() {
            return Err(Failure::plain("too many arguments for keyword:reboot"));
        }
    }
    let nodes = nodes.ok_or_else(|| Failure::plain("Missing node list. Specify ALL|<NodeList>"))?;
    demand(session, Change::RebootNodes((**nodes).into(), request), "scontrol_reboot_nodes")
}

pub fn cancel_reboot(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    args.iter().try_for_each(|nodes| {
        let edits = vec![NodeEdit::State(NodeStateEdit::CancelReboot)];
        session.demand(Change::UpdateNodes((**nodes).into(), edits), "slurm_update error")
    })
}

/// Every argument names one of the lists.
pub fn update_spared(session: &mut Session, assignments: &[Assignment]) -> Result<(), Failure> {
    let change = |given: &Assignment| {
        let key = given.key.to_ascii_lowercase();
        let mut named = SparedList::ALL.into_iter().filter(|list| list.key().to_ascii_lowercase().starts_with(&key));
        match (named.next(), named.next(), &given.value) {
            (Some(list), None, Some(value)) => Ok(Change::UpdateSpared(list, given.operator, (**value).into())),
            _ => Err(Failure::plain(format_args!("Invalid input: {}\nRequest aborted", given.word))),
        }
    };
    let changes: Vec<Change> = assignments.iter().map(change).collect::<Result<_, _>>()?;
    changes.into_iter().try_for_each(|change| session.demand(change, "slurm_update error"))
}
