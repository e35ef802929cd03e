//! The cloud machines that nodes have run on.

use std::collections::HashSet;
use std::time::Duration;

use sluice_config::Settings;
use sluice_model::accounting::{HistoryItem, HistoryRequest, Instance, NodeEvent, Period, Window};
use sluice_model::grammar::HostList;
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Name, Support, Text, Timestamp};

use super::query::{lowercase, moment};
use crate::shape::{Csv, Stream, Table, object};
use crate::{Call, Problem};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// An instance has to meet one item of each list that is not empty.
#[derive(Default)]
pub struct InstanceSearch {
    pub clusters: Vec<Name>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub nodes: HashSet<String>,
    pub ids: Vec<Name>,
    pub kinds: Vec<Name>,
    pub extras: Vec<Name>,
}

pub struct FoundInstance {
    pub cluster: Name,
    pub node: Name,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub instance: Instance,
}

impl InstanceSearch {
    /// Of this cluster and since the start of yesterday, unless it says otherwise.
    pub fn request(&self, settings: &Settings) -> Request {
        let from = self.start.or_else(|| Some(moment("midnight").ok()?.minus(DAY))).unwrap_or_default();
        let window = Window { from, until: self.end.unwrap_or_else(Timestamp::now) };
        let clusters =
            if self.clusters.is_empty() { vec![settings.cluster_name.clone()] } else { self.clusters.clone() };
        Request::History(HistoryRequest::Events(Period { clusters, window }))
    }

    /// Of the replies to `request`.
    pub fn pick(&self, reply: Reply) -> Option<FoundInstance> {
        let Reply::History(HistoryItem::Event(cluster, NodeEvent { node, started, ended, instance, .. })) = reply
        else {
            return None;
        };
        let (node, instance) = node.zip(instance)?;
        let is_among = |wanted: &[Name], text: &Text| {
            wanted.is_empty() || wanted.iter().any(|it| it.as_bytes() == text.as_bytes())
        };
        let is_wanted = (self.nodes.is_empty() || self.nodes.contains(node.as_str()))
            && is_among(&self.ids, &instance.id)
            && is_among(&self.kinds, &instance.kind)
            && is_among(&self.extras, &instance.extra);
        is_wanted.then_some(FoundInstance { cluster, node, started, ended, instance })
    }
}

object!(takes InstanceSearch, "", "", search_fields);

#[rustfmt::skip]
fn search_fields(t: &mut Table<(), InstanceSearch>) {
    t.takes("cluster", "Those of these clusters. By default, of this one", |q, v| q.clusters = lowercase(v));
    t.takes("extra", "Only those with one of these extra texts", |q, Csv(texts)| q.extras = texts);
    t.declares::<String>("format", "Has no effect").and_ignores(Support::Moot("every field is shown"));
    t.takes("instance_id", "Only those with these ids", |q, Csv(ids)| q.ids = ids);
    t.takes("instance_type", "Only those of these types", |q, Csv(kinds)| q.kinds = kinds);
    t.parses("node_list", "Only those of these nodes", |q, list: String| {
        list.parse::<HostList>().map(|nodes| q.nodes = nodes.iter().collect()).map_err(Problem::invalid_query)
    });
    t.parses("time_end", "The end of the window. By default, now", |q, v: String| moment(&v).map(|time| q.end = Some(time)));
    t.parses("time_start", "The start of the window. By default, that of yesterday", |q, v: String| {
        moment(&v).map(|time| q.start = Some(time))
    });
}

object!(shows FoundInstance, "instance", "A cloud machine that a node has run on.", instance_fields);

fn instance_fields(t: &mut Table<FoundInstance>) {
    t.shows_part("cluster", "The cluster", |it| &it.cluster);
    t.shows_part("extra", "The node's last extra text", |it| &it.instance.extra);
    t.shows_part("instance_id", "The provider's id for it", |it| &it.instance.id);
    t.shows_part("instance_type", "The provider's name for its kind", |it| &it.instance.kind);
    t.shows_part("node_name", "The node", |it| &it.node);
    t.shows("time/time_end", "When the node left it, or 0", |it| it.ended.map(Timestamp::seconds));
    t.shows("time/time_start", "When the node first named it", |it| it.started.seconds());
}

#[derive(Default)]
pub struct Instances(Stream<FoundInstance>);

object!(shows Instances, "openapi_instances_resp", "Cloud instances.", list_fields);

fn list_fields(t: &mut Table<Instances>) {
    t.shows_part("instances", "By cluster, then by start", |it| &it.0).required();
}

pub fn get(call: &mut Call, search: InstanceSearch) -> Result<Instances, Problem> {
    let replies = call.clients.accounting.ask(&search.request(call.settings))?.detach();
    let found = replies.filter_map(move |reply| reply.map(|it| search.pick(it)).map_err(Problem::from).transpose());
    crate::slurmdb::registry::found(call, "instances", found).map(Instances)
}
