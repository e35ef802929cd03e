//! Internal to Sluice: framing, authentication and connections.
//!
//! No caller ever gets a connection whose other end is unknown. A server learns its client's identity, and a client
//! sends nothing but its proof until the server has shown itself to be root, `SlurmUser` or `SlurmdUser`, or to
//! hold a pinned key.

mod accounting;
mod auth;
mod back_off;
mod client;
pub mod configless;
mod connect;
mod connection;
mod controllers;
mod crypto;
mod endpoint;
mod error;
pub mod frame;
#[doc(hidden)]
pub mod fuzzing;
mod greeting;
mod halves;
mod limits;
mod listener;
mod local_stream;
mod retry;
mod search;
mod socket;
#[cfg(test)]
mod tests;
mod tls;
mod token;

pub use accounting::{AccountingClient, AccountingError, AccountingReplies, CATCH_UP_PATIENCE};
pub use auth::Authenticator;
pub use client::{CHANGE_PATIENCE, Client, ClientError, Events, Replies};
pub use connect::connect;
pub use connection::Connection;
pub use controllers::{Controllers, Lead, PULSE_INTERVAL};
pub use crypto::{GrantSigner, check_grant, key_from_text, random_nonce};
pub use endpoint::Endpoint;
pub use error::Error;
pub use halves::{Receiver, Sender};
pub use listener::Listener;
pub use local_stream::LocalStream;
pub use sluice_model::message::Token;
pub use token::{Asker, Tokens, server_pin};
