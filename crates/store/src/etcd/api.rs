//! The messages of etcd's `Txn` and `Compact` calls, with the fields that are used here.

use prost::{Message, Oneof};

pub const TXN: &str = "/etcdserverpb.KV/Txn";
pub const COMPACT: &str = "/etcdserverpb.KV/Compact";

/// One that only reads is linearizable too.
#[derive(Clone, PartialEq, Message)]
pub struct Txn {
    #[prost(message, repeated, tag = "1")]
    pub compare: Vec<Compare>,
    #[prost(message, repeated, tag = "2")]
    pub success: Vec<Op>,
    #[prost(message, repeated, tag = "3")]
    pub failure: Vec<Op>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Compare {
    #[prost(int32, tag = "1")]
    result: i32,
    #[prost(int32, tag = "2")]
    target: i32,
    #[prost(bytes = "vec", tag = "3")]
    key: Vec<u8>,
    #[prost(int64, optional, tag = "6")]
    mod_revision: Option<i64>,
    #[prost(bytes = "vec", optional, tag = "7")]
    value: Option<Vec<u8>>,
}

impl Compare {
    const EQUAL: i32 = 0;
    const LESS: i32 = 2;
    const MOD_REVISION: i32 = 2;
    const VALUE: i32 = 3;

    /// A key that does not exist has revision 0.
    pub fn unchanged(key: Vec<u8>, revision: i64) -> Self {
        Self { result: Self::EQUAL, target: Self::MOD_REVISION, key, mod_revision: Some(revision), value: None }
    }

    pub fn holds(key: Vec<u8>, value: Vec<u8>) -> Self {
        Self { result: Self::EQUAL, target: Self::VALUE, key, mod_revision: None, value: Some(value) }
    }

    /// Byte by byte.
    pub fn holds_less(key: Vec<u8>, value: Vec<u8>) -> Self {
        Self { result: Self::LESS, ..Self::holds(key, value) }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Op {
    #[prost(oneof = "Request", tags = "1, 2, 3")]
    request: Option<Request>,
}

#[derive(Clone, PartialEq, Oneof)]
enum Request {
    #[prost(message, tag = "1")]
    Get(Range),
    #[prost(message, tag = "2")]
    Put(Put),
    #[prost(message, tag = "3")]
    Delete(Range),
}

#[derive(Clone, PartialEq, Message)]
struct Range {
    #[prost(bytes = "vec", tag = "1")]
    key: Vec<u8>,
    /// Not included.
    #[prost(bytes = "vec", tag = "2")]
    end: Vec<u8>,
    /// It must be 0 in a deletion, where the field means something else.
    #[prost(int64, tag = "3")]
    limit: i64,
}

#[derive(Clone, PartialEq, Message)]
struct Put {
    #[prost(bytes = "vec", tag = "1")]
    key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

impl Op {
    pub fn get(key: Vec<u8>) -> Self {
        Self::get_range(key, Vec::new())
    }

    pub fn get_range(key: Vec<u8>, end: Vec<u8>) -> Self {
        Self { request: Some(Request::Get(Range { key, end, limit: 0 })) }
    }

    pub fn get_first(key: Vec<u8>, end: Vec<u8>) -> Self {
        Self { request: Some(Request::Get(Range { key, end, limit: 1 })) }
    }

    pub fn put(key: Vec<u8>, value: Vec<u8>) -> Self {
        Self { request: Some(Request::Put(Put { key, value })) }
    }

    pub fn delete_range(key: Vec<u8>, end: Vec<u8>) -> Self {
        Self { request: Some(Request::Delete(Range { key, end, limit: 0 })) }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Outcome {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(bool, tag = "2")]
    pub succeeded: bool,
    #[prost(message, repeated, tag = "3")]
    responses: Vec<Response>,
}

#[derive(Clone, PartialEq, Message)]
struct Header {
    #[prost(int64, tag = "3")]
    revision: i64,
}

#[derive(Clone, PartialEq, Message)]
struct Response {
    #[prost(message, optional, tag = "1")]
    range: Option<Found>,
}

#[derive(Clone, PartialEq, Message)]
struct Found {
    #[prost(message, repeated, tag = "2")]
    pairs: Vec<Pair>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Pair {
    #[prost(bytes = "vec", tag = "1")]
    pub key: Vec<u8>,
    #[prost(int64, tag = "3")]
    pub mod_revision: i64,
    #[prost(bytes = "vec", tag = "5")]
    pub value: Vec<u8>,
}

impl Outcome {
    /// All that was read, in order.
    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.responses.iter().filter_map(|response| response.range.as_ref()).flat_map(|found| &found.pairs)
    }

    pub fn pair(&self, key: &[u8]) -> Option<&Pair> {
        self.pairs().find(|pair| pair.key == key)
    }

    pub fn shows(&self, key: &[u8], value: &[u8]) -> bool {
        self.pair(key).is_some_and(|pair| pair.value == value)
    }

    pub fn revision(&self) -> i64 {
        self.header.as_ref().map_or(0, |header| header.revision)
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Compact {
    #[prost(int64, tag = "1")]
    pub revision: i64,
}
