//! `update NodeName=...`: its keys and states.

use std::time::Duration;

use sluice_model::grammar::HostList;
use sluice_model::message::{Change, NodeEdit, NodeStateEdit};
use sluice_model::{GresUnit, Text};

use super::{aborted, names, no_changes, optional_text, plain_value, unsupported};
use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::Session;
use crate::scontrol::words::{self, Assignment, Keyword};

#[derive(Clone, Copy)]
pub enum Key {
    /// `None` for a value that the key does not take.
    Value(fn(&Value) -> Option<NodeEdit>),
    Features,
    State,
}

type Words = &'static str;

const fn key(name: Words, shortest: usize, help: Words, edit: fn(&Value) -> Option<NodeEdit>) -> Keyword<Key> {
    Keyword::acts(name, shortest, help, Key::Value(edit))
}

pub const NODE_KEYS: &[Keyword<Key>] = &[
    key("ActiveFeatures", 3, "The features that count now", |v| Some(NodeEdit::ActiveFeatures(names(v)))),
    key("AvailableFeatures", 3, "The features that can be active", |v| Some(NodeEdit::AvailableFeatures(names(v)))),
    key("Comment", 1, "A note", |v| Some(NodeEdit::Comment(optional_text(v)))),
    Keyword::refused("CpuBind", 2, "How tasks are bound by default"),
    key("Extra", 1, "Any text", |v| Some(NodeEdit::Extra(optional_text(v)))),
    Keyword::acts("Features", 1, "Both the available and the active features", Key::Features),
    key("Gres", 1, "The generic resources; of devices, all or none", |v| {
        GresUnit::parse_list(v).ok().map(NodeEdit::Gres)
    }),
    key("InstanceId", 9, "The cloud's name for the machine", |v| Some(NodeEdit::InstanceId(optional_text(v)))),
    key("InstanceType", 9, "The cloud's kind of machine", |v| Some(NodeEdit::InstanceType(optional_text(v)))),
    key("NodeAddr", 5, "An address for each node", |v| hosts(v).map(NodeEdit::Addresses)),
    key("NodeHostname", 5, "A host name for each node", |v| hosts(v).map(NodeEdit::HostNames)),
    key("Reason", 1, "Why the node is out of service", |v| Some(NodeEdit::Reason(unquoted(v)))),
    key("ResumeAfter", 3, "Seconds until it is back in service; -1 for never", |v| match v.trim() {
        "-1" => Some(NodeEdit::ResumeAfter(None)),
        seconds => Some(NodeEdit::ResumeAfter(Some(Duration::from_secs(seconds.parse::<u32>().ok()?.into())))),
    }),
    Keyword::acts("State", 1, "One of the states below", Key::State),
    key("Topology", 1, "The node's places: TOPOLOGY:BLOCK,TOPOLOGY:SWITCH", |v| Some(NodeEdit::Topology((**v).into()))),
    key("Weight", 1, "Lighter nodes are used first", |v| v.trim().parse().ok().map(NodeEdit::Weight)),
];

pub const NODE_STATES: &[Keyword<NodeStateEdit>] = &[
    Keyword::acts("CANCEL_REBOOT", 3, "Call off a reboot", NodeStateEdit::CancelReboot),
    Keyword::acts("DOWN", 3, "End the node's jobs and start no more", NodeStateEdit::Down),
    Keyword::acts("DRAIN", 3, "Start no more jobs", NodeStateEdit::Drain),
    Keyword::acts("FAIL", 3, "Start no more jobs, because the node is about to fail", NodeStateEdit::Fail),
    Keyword::acts("FUTURE", 3, "Take the node out of the cluster until it is resumed", NodeStateEdit::Future),
    Keyword::acts("IDLE", 3, "Clear DOWN, DRAIN and FAIL", NodeStateEdit::Idle),
    Keyword::acts("NoResp", 3, "Count the node as not responding", NodeStateEdit::NotResponding),
    Keyword::acts("POWER_DOWN", 7, "Switch the node off", NodeStateEdit::PowerDown),
    Keyword::acts("POWER_DOWN_ASAP", 12, "Drain the node, then switch it off", NodeStateEdit::PowerDownAsap),
    Keyword::acts("POWER_DOWN_FORCE", 12, "End the node's jobs and switch it off", NodeStateEdit::PowerDownForce),
    Keyword::acts("POWER_UP", 7, "Switch the node on", NodeStateEdit::PowerUp),
    Keyword::acts("RESUME", 3, "Put the node back in service", NodeStateEdit::Resume),
    Keyword::acts("UNDRAIN", 3, "Clear DRAIN, but not DOWN", NodeStateEdit::Undrain),
];

fn hosts(value: &Value) -> Option<HostList> {
    value.parse().ok().filter(|hosts: &HostList| !hosts.is_empty())
}

/// Health checks pass their reason in double quotes that no shell takes off.
fn unquoted(value: &Value) -> Text {
    let text = value.text();
    text.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(&text).into()
}

fn state(given: &Assignment, value: &Value) -> Result<NodeStateEdit, Failure> {
    let invalid = || {
        aborted(format_args!("Invalid input: {}", given.word))
            .then(Failure::plain("Valid states are: NoResp DRAIN FAIL FUTURE RESUME POWER_DOWN POWER_UP UNDRAIN"))
            .then(Failure::plain("Not all states are valid given a node's prior state"))
    };
    words::find(NODE_STATES, value).ok_or_else(invalid)?.action()
}

pub fn parse(assignments: &[Assignment]) -> Result<Vec<NodeEdit>, Failure> {
    let mut edits = Vec::new();
    for given in assignments {
        let value = plain_value(given)?;
        let row = words::find(NODE_KEYS, &given.key).ok_or_else(|| unsupported(given))?;
        let invalid = || Failure::error(format_args!("Invalid value {} for {}", given.word, row.name));
        match row.action()? {
            Key::Value(edit) => edits.push(edit(value).ok_or_else(invalid)?),
            Key::Features => {
                edits.extend([NodeEdit::AvailableFeatures(names(value)), NodeEdit::ActiveFeatures(names(value))]);
            }
            Key::State => edits.push(NodeEdit::State(state(given, value)?)),
        }
    }
    let has = |is_it: fn(&NodeEdit) -> bool| edits.iter().any(is_it);
    let leaves_service =
        has(|edit| matches!(edit, NodeEdit::State(NodeStateEdit::Down | NodeStateEdit::Drain | NodeStateEdit::Fail)));
    if leaves_service && !has(|edit| matches!(edit, NodeEdit::Reason(reason) if !reason.is_empty())) {
        return Err(Failure::plain("You must specify a reason when DOWNING or DRAINING a node. Request denied"));
    }
    if !leaves_service && has(|edit| matches!(edit, NodeEdit::ResumeAfter(Some(_)))) {
        return Err(Failure::plain(
            "You can only specify a resume time when DOWNING or DRAINING a node. Request denied",
        ));
    }
    if edits.is_empty() { Err(no_changes()) } else { Ok(edits) }
}

pub fn update(session: &mut Session, nodes: &Value, assignments: &[Assignment]) -> Result<(), Failure> {
    session.demand(Change::UpdateNodes((**nodes).into(), parse(assignments)?), "slurm_update error")
}

/// The arguments are the keys of a line of slurm.conf.
pub fn create(session: &mut Session, nodes: &Value, assignments: &[Assignment]) -> Result<(), Failure> {
    let mut line = format!("NodeName={nodes}");
    for given in assignments {
        let value = unquoted(plain_value(given)?).to_string().replace('\\', "\\\\").replace('#', "\\#");
        line += &format!(" {}=\"{value}\"", given.key);
    }
    session.demand(Change::CreateNodes(line.into()), "Error creating node(s)")
}

pub fn delete(session: &mut Session, nodes: &Value, typed: &str) -> Result<(), Failure> {
    session.demand(Change::DeleteNodes((**nodes).into()), format_args!("delete_node {typed}"))
}
