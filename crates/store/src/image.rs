//! A whole state in memory, still encoded, and the edits that make one. A clone copies nothing.

use std::ops::Deref;
use std::sync::Arc;

use imbl::OrdMap;
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};
use sluice_model::{BlobId, Record, RecordKey, Write};

use crate::{Fault, OnDamage};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Image {
    /// `None`: there is no state yet.
    pub identity: Option<Identity>,
    pub records: OrdMap<Bytes, Bytes>,
    pub blobs: OrdMap<BlobId, Bytes>,
    pub outbox: OrdMap<u64, Bytes>,
    /// The last number that left the outbox.
    pub shipped: u64,
}

#[derive(Clone, PartialEq, Encode, Decode)]
#[cbor(map)]
pub(crate) struct Identity {
    #[n(0)]
    pub cluster: String,
    #[cbor(n(1), with = "minicbor::bytes")]
    pub secret: [u8; 32],
}

#[derive(Encode, Decode)]
pub(crate) enum Edit {
    /// Drops everything, and starts a state.
    #[n(0)]
    Begin(#[n(0)] Identity),
    #[n(1)]
    Put(#[n(0)] Bytes, #[n(1)] Bytes),
    #[n(2)]
    Delete(#[n(0)] Bytes),
    #[n(3)]
    PutBlob(#[n(0)] BlobId, #[n(1)] Bytes),
    #[n(4)]
    DeleteBlob(#[n(0)] BlobId),
    #[n(5)]
    History(#[n(0)] u64, #[n(1)] Bytes),
    #[n(6)]
    Shipped(#[n(0)] u64),
    /// Drops the blobs, and the records but for the one with this key.
    #[n(7)]
    KeepOnly(#[n(0)] Bytes),
}

impl Edit {
    pub fn of(write: &Write) -> Result<Self, Fault> {
        Ok(match write {
            Write::Put(key, record) => Self::Put(Bytes::of(key)?, Bytes::of(record)?),
            Write::Delete(key) => Self::Delete(Bytes::of(key)?),
            Write::PutBlob(id, content) => Self::PutBlob(*id, Bytes(content.as_bytes().into())),
            Write::DeleteBlob(id) => Self::DeleteBlob(*id),
        })
    }

    pub fn clear() -> Result<Self, Fault> {
        Ok(Self::KeepOnly(Bytes::of(&RecordKey::Counters)?))
    }
}

impl Identity {
    pub fn check(&self, cluster: &str) -> Result<(), Fault> {
        if self.cluster == cluster { Ok(()) } else { Err(Fault::OtherCluster(self.cluster.clone())) }
    }
}

impl Image {
    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Begin(identity) => *self = Self { identity: Some(identity), ..Self::default() },
            Edit::Put(key, record) => _ = self.records.insert(key, record),
            Edit::Delete(key) => _ = self.records.remove(&key),
            Edit::PutBlob(id, content) => _ = self.blobs.insert(id, content),
            Edit::DeleteBlob(id) => _ = self.blobs.remove(&id),
            Edit::History(number, entry) => _ = self.outbox.insert(number, entry),
            Edit::Shipped(through) => {
                while let Some(oldest) = self.outbox.get_min().map(|entry| entry.0).filter(|&it| it <= through) {
                    self.outbox.remove(&oldest);
                }
                self.shipped = self.shipped.max(through);
            }
            Edit::KeepOnly(key) => {
                self.records = self.records.get(&key).cloned().map(|record| (key, record)).into_iter().collect();
                self.blobs.clear();
            }
        }
    }

    /// Those that turn any image into this one.
    pub fn edits(&self) -> impl Iterator<Item = Edit> {
        let start = self.identity.clone().map(Edit::Begin).into_iter().chain([Edit::Shipped(self.shipped)]);
        start
            .chain(self.records.iter().map(|(key, record)| Edit::Put(key.clone(), record.clone())))
            .chain(self.blobs.iter().map(|(id, content)| Edit::PutBlob(*id, content.clone())))
            .chain(self.outbox.iter().map(|(number, entry)| Edit::History(*number, entry.clone())))
    }

    pub fn last_number(&self) -> u64 {
        self.outbox.get_max().map_or(0, |entry| entry.0).max(self.shipped)
    }

    pub fn load(&self, on_damage: OnDamage) -> Result<Vec<Record>, Fault> {
        crate::decoding::decode_all(on_damage, |take| self.records.values().try_for_each(|record| take(record)))
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bytes(pub Arc<[u8]>);

impl Bytes {
    pub fn of(value: &impl Encode<()>) -> Result<Self, Fault> {
        let mut bytes = Vec::new();
        sluice_model::append_encoded(value, &mut bytes)?;
        Ok(Self(bytes.into()))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<C> Encode<C> for Bytes {
    fn encode<W: encode::Write>(&self, encoder: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        encoder.bytes(&self.0)?.ok()
    }
}

impl<'b, C> Decode<'b, C> for Bytes {
    fn decode(decoder: &mut Decoder<'b>, _: &mut C) -> Result<Self, decode::Error> {
        Ok(Self(decoder.bytes()?.into()))
    }
}
