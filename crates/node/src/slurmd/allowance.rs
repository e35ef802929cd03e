//! How much of the daemon's memory one user's requests may take. None of it counts against a job's limit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use minicbor::data::Type;
use minicbor::{Decode, Decoder, decode};
use sluice_model::Uid;
use sluice_model::message::launch::NodeRequest;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_BYTES_PER_USER: u32 = 2 << 30;
const MAX_ITEMS: usize = 4 << 20;
/// What an item that came as one byte may take once it is decoded.
const ITEM_WEIGHT: usize = 64;

pub const TOO_MANY_ITEMS: &str = "the step has over 4,194,304 arguments, variables and characters of bindings";
const USED_UP: &str = "this user's steps, attachments and transfers hold 2 GiB of the node daemon's memory already";

/// A request with the memory that it takes, unless it has too many items to be decoded.
pub struct Weighed(pub Option<(NodeRequest, usize)>);

impl<C> Decode<'_, C> for Weighed {
    fn decode(input: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        let (mut scan, length, mut items) = (input.clone(), input.input().len(), 0);
        while scan.position() < length {
            items += 1;
            match scan.datatype()? {
                Type::Array | Type::ArrayIndef => _ = scan.array()?,
                Type::Map | Type::MapIndef => _ = scan.map()?,
                Type::Tag => _ = scan.tag()?,
                Type::Break => scan.set_position(scan.position() + 1),
                // It may be a list, which is parsed.
                Type::String => items += scan.str()?.len(),
                _ => scan.skip()?,
            }
            if items > MAX_ITEMS {
                return Ok(Self(None));
            }
        }
        Ok(Self(Some((input.decode()?, length + items * ITEM_WEIGHT))))
    }
}

#[derive(Default)]
pub struct Allowances(RefCell<HashMap<Uid, Arc<Semaphore>>>);

impl Allowances {
    /// Dropping the result gives the bytes back. Root relays for all users, each within their allowance at the relay.
    pub fn hold(&self, user: Uid, bytes: usize) -> Result<OwnedSemaphorePermit, &'static str> {
        let mut users = self.0.borrow_mut();
        let left = users.entry(user).or_insert_with(|| Semaphore::new(MAX_BYTES_PER_USER as usize).into());
        let bytes = if user == Uid::ROOT { 0 } else { bytes.try_into().or(Err(USED_UP))? };
        Arc::clone(left).try_acquire_many_owned(bytes).or(Err(USED_UP))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_who_has_used_theirs_up_hinders_nobody_else() {
        let allowances = Allowances::default();
        let all = allowances.hold(Uid(1), MAX_BYTES_PER_USER as usize).unwrap();
        assert_eq!([Uid(1), Uid(2), Uid::ROOT].map(|user| allowances.hold(user, 1).is_ok()), [false, true, true]);
        drop(all);
        assert!(allowances.hold(Uid(1), 1).is_ok());
    }
}
