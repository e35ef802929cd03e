//! What daemons decode, from the wire and from the store.

use minicbor::{Decoder, Encode};
use sluice_model::Record;
use sluice_model::accounting::HistoryEntry;
use sluice_model::message::launch::{FromTasks, NodeRequest, ToTasks};
use sluice_model::message::{Grant, Order, Reply, Report, Request, accounting};
use sluice_protocol::frame::{Inbox, Owned};
use sluice_simulator::caller;

use crate::cluster;

/// Requests, and reports of the first node. A number between them is the uid that sends the next ones.
pub fn to_core(input: &[u8]) {
    let (mut decoder, mut uid) = (Decoder::new(input), 0);
    cluster::afresh(|| {
        while decoder.position() < input.len() {
            if let Ok(request) = decoder.probe().decode::<Request>() {
                cluster::answer(&caller(uid), request);
            } else if let Ok(report) = decoder.probe().decode() {
                cluster::report("n1", report);
            }
            uid = decoder.probe().u32().unwrap_or(uid);
            if decoder.skip().is_err() {
                break;
            }
        }
    });
}

pub fn round_trips(input: &[u8]) {
    macro_rules! each {
        ($($message:ty),*) => { $(round_trip::<$message>(input);)* };
    }
    each!(Request, Reply, Report, Order, Grant, Record, HistoryEntry, accounting::Request, accounting::Reply);
    each!(NodeRequest, ToTasks, FromTasks, sluice_node::broadcast::Order);
    let (mut inbox, mut stream) = (Inbox::default(), input);
    while let Ok(Some(_)) = inbox.receive::<Report>(&mut stream) {}
}

/// What was taken from a client has to be readable from the store.
fn round_trip<T: Owned + Encode<()>>(input: &[u8]) {
    if let Ok(message) = minicbor::decode::<T>(input) {
        minicbor::decode::<T>(&minicbor::to_vec(message).unwrap()).unwrap();
    }
}
