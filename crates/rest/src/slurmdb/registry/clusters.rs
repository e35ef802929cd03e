//! `clusters/` and `cluster/{cluster_name}`.

use std::collections::HashMap;

use http::Method;
use sluice_model::accounting::admin::{Criterion, Edit, Entity, Listing, Put, Row, Scope, Subject};
use sluice_model::accounting::{ClusterRecord, HistoryItem, HistoryRequest, NodeEvent, Period, Window};
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Name, Shared, Support, Text, Timestamp, Tres};
use sluice_protocol::AccountingClient;

use super::Query;
use super::associations::Brief;
use super::edits::{self, Posted, required, some_removed};
use super::kinds::Kinds;
use super::listings::{all_rows, found, listing, removal};
use super::query::{parameters, unused_format};
use crate::shape::{Csv, Table, object, words};
use crate::slurmdb::tres::TresCount;
use crate::{Call, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    let (all, one) = ("clusters/", "cluster/{cluster_name}");
    routes.add((Method::GET, all), "get_clusters", "List clusters", |call, Search(it)| list(call, it)).paged();
    routes.add_with_body(
        (Method::POST, all),
        "post_clusters",
        "Add clusters",
        |call, _: Search, body: GivenClusters| edits::post(call, body.items()?),
    );
    routes.add((Method::GET, one), "get_cluster", "Show a cluster", |call, One(it)| list(call, it));
    routes.add((Method::DELETE, one), "delete_cluster", "Delete a cluster, with its associations", delete);
}

parameters!(Search, |t| {
    t.declares::<String>("update_time", "It earns a warning, and as in Slurm the answer is whole")
        .and_ignores(Support::Unbuilt);
});

words!(Class:
    UNCLASSIFIED, CAPABILITY, CAPACITY, Both = "CAPAPACITY (both CAPABILITY and CAPACITY)" until V41, CAPAPACITY since V42,
);

parameters!(One, one);

fn one(t: &mut Table<(), One>) {
    fn keep(it: &mut One, is_kept: impl Fn(&Name) -> bool) {
        it.0.selection.criteria.entry(Criterion::Cluster).or_default().retain(is_kept);
    }
    t.takes("cluster_name", "The cluster", |it, v: Name| it.0.select_one(Criterion::Cluster, v));
    t.takes("classification", "Only if it is of this class", |it, v| match v {
        Class::UNCLASSIFIED => {}
        Class::CAPABILITY => it.0.select_one(Criterion::Classification, "capability"),
        Class::CAPACITY => it.0.select_one(Criterion::Classification, "capacity"),
        Class::Both | Class::CAPAPACITY => it.0.select_one(Criterion::Classification, "capapacity"),
    });
    t.takes("cluster", "Only if it is one of these", |it, Csv(names): Csv<Name>| {
        keep(it, |own| names.iter().any(|name| name.eq_ignore_ascii_case(own)));
    });
    t.takes("federation", "Only if it is in one of these, which no cluster is", |it, Csv(names): Csv<Name>| {
        keep(it, |_| names.is_empty());
    });
    t.takes("flags", "DELETED is the same as with_deleted. No cluster has the others.", |it, v| match v {
        Flag::DELETED => it.0.widen(Scope::DELETED, true),
        _ => keep(it, |_| false),
    });
    unused_format(t);
    t.takes("rpc_version", "Only with these versions of the protocol", |it, v| it.0.select(Criterion::Protocol, v));
    t.takes("with_deleted", "Even if it was deleted", |it, v| it.0.widen(Scope::DELETED, v));
    for name in ["usage_end", "usage_start", "with_usage"] {
        t.declares::<String>(name, "Has no effect: a cluster has no field for its usage");
    }
}

listing!(Clusters(ClusterItem), GivenClusters(GivenCluster), "openapi_clusters_resp", "clusters", "Clusters");
removal!(Removed, "openapi_clusters_removed_resp", "deleted_clusters", "The clusters that were deleted");

/// What each cluster consists of now, if the caller may know.
pub fn hardware(client: &mut AccountingClient) -> HashMap<Name, NodeEvent> {
    let now = Timestamp::now();
    let period = Period { clusters: Vec::new(), window: Window { from: now, until: now } };
    let replies: Vec<_> = client.collect(&Request::History(HistoryRequest::Events(period)), Some).unwrap_or_default();
    let own = |reply: Reply| match reply {
        Reply::History(HistoryItem::Event(cluster, event)) if event.node.is_none() => Some((cluster, event)),
        _ => None,
    };
    replies.into_iter().filter_map(own).collect()
}

pub fn list(call: &mut Call, query: Query) -> Result<Clusters, Problem> {
    let (kinds, mut hardware) = (Kinds::fetch(call)?, hardware(&mut call.clients.accounting));
    let items = all_rows(call, Listing::Clusters, query.selection)?.into_iter().map(move |row| {
        let Row { cluster, association, is_deleted, .. } = row;
        let (record, root) = (cluster.unwrap_or_default(), Brief(association.unwrap_or_default().association));
        let (nodes, tres): (Text, Tres) =
            hardware.remove(&record.name).map(|event| (event.cluster_nodes, event.tres)).unwrap_or_default();
        Ok(ClusterItem { record, root, nodes, tres: kinds.all_counts(&tres), is_deleted })
    });
    found(call, "clusters", items).map(Clusters)
}

fn delete(call: &mut Call, One(query): One) -> Result<Removed, Problem> {
    let name = |subject: &Subject| if let Subject::Cluster(name) = subject { Some(name.to_string()) } else { None };
    some_removed(edits::remove(call, Edit::Remove(Entity::Cluster, query.selection), name)?).map(Removed)
}

words!(Flag: DELETED since V43, REGISTERING, MULTIPLE_SLURMD, FEDERATION, EXTERNAL);

pub(super) struct ClusterItem {
    record: Shared<ClusterRecord>,
    root: Brief,
    nodes: Text,
    tres: Vec<TresCount>,
    is_deleted: bool,
}

#[derive(Default)]
pub(super) struct GivenCluster {
    name: Name,
    flags: Vec<Flag>,
}

impl Posted for GivenCluster {
    fn add_to(self, entries: &mut Vec<Put>) -> Result<(), Problem> {
        if self.flags.iter().any(|flag| matches!(flag, Flag::FEDERATION | Flag::EXTERNAL)) {
            return Err(Problem::invalid_query("federations and external clusters are not built yet"));
        }
        let cluster = Put::Cluster(required(self.name, "name")?);
        entries.extend((!self.flags.contains(&Flag::DELETED)).then_some(cluster));
        Ok(())
    }
}

object!(shows ClusterItem, takes GivenCluster, "cluster_rec", "A cluster. Its controller reports all but its name.", fields);

fn fields(t: &mut Table<ClusterItem, GivenCluster>) {
    t.shows("controller/host", "Its controller's address", |it| it.record.controller.clone().map(|(host, _)| host));
    t.shows("controller/port", "Its controller's port", |it| it.record.controller.as_ref().map(|(_, port)| *port));
    t.shows("flags", "Whether it is deleted", |it| Vec::from_iter(it.is_deleted.then_some(Flag::DELETED)))
        .and_takes(|it, v| it.flags = v);
    t.shows_part("name", "Its name", |it| &it.record.name).and_takes(|it, v| it.name = v);
    t.shows_part("nodes", "Its nodes, as a host list", |it| &it.nodes);
    t.shows_blank::<String>("select_plugin", "Always empty");
    t.shows_part("associations/root", "The top of its tree", |it| &it.root);
    t.shows("rpc_version", "The number of the Slurm protocol that it stands in for", |it| it.record.protocol());
    t.shows_part("tres", "All that its nodes have", |it| &it.tres);
}
