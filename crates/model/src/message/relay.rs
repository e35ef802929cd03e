//! Many nodes on one connection, after `Request::Relay`. Each channel stands for a node's own connection.

use minicbor::{Decode, Encode};

use super::{Order, Registration, Report};

/// The relay chooses the number, and uses it only once on a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Channel(#[n(0)] pub u64);

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum FromRelay {
    #[n(0)]
    Open(#[n(0)] Channel, #[n(1)] Box<Registration>),
    #[n(1)]
    Report(#[n(0)] Channel, #[n(1)] Report),
    /// Also the answer to `ToRelay::Close`.
    #[n(2)]
    Close(#[n(0)] Channel),
}

/// The controller ends the connection when it has closed every channel.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum ToRelay {
    #[n(0)]
    Order(#[n(0)] Channel, #[n(1)] Order),
    #[n(1)]
    Close(#[n(0)] Channel),
    /// `Order::Pulse`, for all channels.
    #[n(2)]
    Pulse,
}
