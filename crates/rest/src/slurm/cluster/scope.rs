//! The parameters that the routes which show nodes, partitions and reservations have in common.

use sluice_model::message::{LastUpdate, NodeView, Visibility};
use sluice_model::{Name, Timestamp};

use crate::shape::{Csv, Table, object};
use crate::slurm::freshness::Freshness;
use crate::slurm::jobs::ShowFlag;
use crate::{Call, Problem, Status};

#[derive(Default)]
pub struct Scope {
    /// From the path, of a route that has one.
    pub name: Name,
    update_time: Option<u64>,
    flags: Option<Vec<ShowFlag>>,
}

impl Scope {
    /// A route with news goes on. As in Slurm, one without answers 304.
    pub fn check_news(&self, call: &mut Call, kind: fn(&LastUpdate) -> Timestamp) -> Result<Freshness, Problem> {
        let freshness = Freshness::ask(call)?;
        let words = "Data has not changed since time specified";
        let stale = || Problem::new(Status::NOT_MODIFIED, 1900, words, words);
        freshness.has_news(kind, self.update_time).then_some(freshness).ok_or_else(stale)
    }

    pub fn visibility_or(&self, usual: Visibility) -> Visibility {
        let chosen = |flags: &Vec<_>| if flags.contains(&ShowFlag::ALL) { Visibility::All } else { Visibility::Usual };
        self.flags.as_ref().map_or(usual, chosen)
    }

    pub fn admits(&self, node: &NodeView) -> bool {
        !node.status.future || self.flags.as_ref().is_some_and(|flags| flags.contains(&ShowFlag::FUTURE))
    }
}

/// Each route's parameters are a `Scope`, of which it takes some.
macro_rules! parameters {
    ($($type:ident: $($field:expr),+;)*) => {$(
        #[derive(Default)]
        pub struct $type(pub Scope);

        impl AsMut<Scope> for $type {
            fn as_mut(&mut self) -> &mut Scope {
                &mut self.0
            }
        }

        object!(takes $type, "", "", |t| {
            $($field(t);)+
        });
    )*};
}

parameters! {
    Since: update_time;
    Listing: update_time, flags;
    OneNode: node_name, update_time, flags;
    OnePartition: partition_name, update_time, flags;
    OneReservation: reservation_name, update_time;
    NodeName: node_name;
    ReservationName: reservation_name;
}

fn node_name<P: AsMut<Scope> + 'static>(t: &mut Table<(), P>) {
    t.takes("node_name", "The node", |it, name| it.as_mut().name = name).required();
}

fn partition_name<P: AsMut<Scope> + 'static>(t: &mut Table<(), P>) {
    t.takes("partition_name", "The partition", |it, name| it.as_mut().name = name).required();
}

fn reservation_name<P: AsMut<Scope> + 'static>(t: &mut Table<(), P>) {
    t.takes("reservation_name", "The reservation", |it, name| it.as_mut().name = name).required();
}

fn update_time<P: AsMut<Scope> + 'static>(t: &mut Table<(), P>) {
    t.declares::<String>("update_time", "Answer 304 unless there was a change since this time, in seconds since 1970")
        .and_takes(|it, time| it.as_mut().update_time = Some(time));
}

fn flags<P: AsMut<Scope> + 'static>(t: &mut Table<(), P>) {
    let about = "ALL includes hidden partitions and their nodes, and FUTURE future nodes. The others change nothing";
    t.declares::<ShowFlag>("flags", about).and_takes(|it, Csv(flags)| it.as_mut().flags = Some(flags));
}
