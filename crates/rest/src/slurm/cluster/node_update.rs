//! Changing nodes.

use std::time::Duration;

use http::Method;
use sluice_model::grammar::HostList;
use sluice_model::message::{Change, NodeEdit};
use sluice_model::{Cause, GresUnit, Name, Support, Text};

use super::joined;
use super::node_state::{self, StateWord};
use super::scope::NodeName;
use crate::Version::V43;
use crate::shape::{Amount, Csv, Table, object};
use crate::slurm::Done;
use crate::{Call, NoParameters, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes.add_with_body((Method::POST, "nodes/"), "post_nodes", "Change several nodes", update_several);
    routes.add_with_body((Method::POST, "node/{node_name}"), "post_node", "Change a node", update_one);
    routes.add((Method::DELETE, "node/{node_name}"), "delete_node", "Remove a dynamic node", delete);
}

fn update_several(call: &mut Call, _: NoParameters, update: Update) -> Result<Done, Problem> {
    let names = update.names.ok_or_else(|| Cause::InvalidNodeName.because("the field name has to list the nodes"))?;
    send(call, names, update.edits)
}

fn update_one(call: &mut Call, NodeName(scope): NodeName, update: Update) -> Result<Done, Problem> {
    if update.names.is_some_and(|names| names != scope.name) {
        call.warn("name: the path says which node is meant, so this is ignored");
    }
    send(call, scope.name, update.edits)
}

fn send(call: &mut Call, names: Name, edits: Vec<NodeEdit>) -> Result<Done, Problem> {
    call.clients.controller.change(Change::UpdateNodes(names, edits))?;
    Ok(Done)
}

fn delete(call: &mut Call, NodeName(scope): NodeName) -> Result<Done, Problem> {
    call.clients.controller.change(Change::DeleteNodes(scope.name))?;
    Ok(Done)
}

#[derive(Default)]
struct Update {
    names: Option<Name>,
    edits: Vec<NodeEdit>,
}

impl Update {
    fn add_hosts(&mut self, Csv(hosts): Csv<String>, edit: fn(HostList) -> NodeEdit) -> Result<(), Problem> {
        if !hosts.is_empty() {
            self.edits.push(edit(hosts.join(",").parse().map_err(Problem::unreadable)?));
        }
        Ok(())
    }
}

fn features(given: Vec<String>) -> Option<Vec<Name>> {
    Some(joined(given)?.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Name::from).collect())
}

fn unless_empty(text: Text) -> Option<Text> {
    (!text.is_empty()).then_some(text)
}

object!(takes Update, "update_node_msg", "What is to change. An empty string clears its field.", fields);

fn fields(t: &mut Table<(), Update>) {
    t.takes("comment", "A note", |it, text| it.edits.push(NodeEdit::Comment(unless_empty(text))));
    t.declares::<u32>("cpu_bind", "How tasks are bound by default").and_ignores(Support::Refused);
    t.takes("extra", "Any text", |it, text| it.edits.push(NodeEdit::Extra(unless_empty(text))));
    t.takes("features", "The features that can be active", |it, given| {
        it.edits.extend(features(given).map(NodeEdit::AvailableFeatures));
    });
    t.takes("features_act", "The features that count now", |it, given| {
        it.edits.extend(features(given).map(NodeEdit::ActiveFeatures));
    });
    t.parses("gres", "The generic resources", |it, text: String| {
        let units = GresUnit::parse_list(&text).map_err(|error| Cause::InvalidGres.because(error.to_string()))?;
        it.edits.push(NodeEdit::Gres(units));
        Ok(())
    });
    t.parses("address", "An address for each node", |it, hosts| it.add_hosts(hosts, NodeEdit::Addresses));
    t.parses("hostname", "A host name for each node", |it, hosts| it.add_hosts(hosts, NodeEdit::HostNames));
    t.takes("name", "The nodes, unless the path names one", |it, names| it.names = joined(names));
    t.parses("state", "The change of state, as one word", |it, Csv::<StateWord>(words)| {
        it.edits.extend(node_state::edit_of(&words)?.map(NodeEdit::State));
        Ok(())
    });
    t.takes("reason", "Why it is out of service", |it, text| it.edits.push(NodeEdit::Reason(text)));
    t.declares::<String>("reason_uid", "No effect: a reason is the caller's")
        .and_ignores(Support::Moot("a reason is the caller's"));
    t.takes("resume_after", "Seconds until it is back in service", |it, delay: Amount<u32>| {
        if delay != Amount::Unset {
            it.edits.push(NodeEdit::ResumeAfter(delay.number().map(|seconds| Duration::from_secs(seconds.into()))));
        }
    });
    t.takes("topology_str", "Its places: TOPOLOGY:BLOCK,TOPOLOGY:SWITCH", |it, places| {
        it.edits.push(NodeEdit::Topology(places));
    })
    .since(V43);
    t.takes("weight", "Lighter nodes are used first", |it, weight: Amount<u32>| {
        if weight != Amount::Unset {
            it.edits.push(NodeEdit::Weight(weight.number().unwrap_or(u32::MAX)));
        }
    });
}
