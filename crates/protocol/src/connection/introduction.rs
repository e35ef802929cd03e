//! A connection to a daemon of which only the address is known, and perhaps not the `AuthType`.

use std::time::Duration;

use super::{Connection, connect_tcp, handshake};
use crate::auth::{Proof, Role};
use crate::endpoint::TcpAddress;
use crate::greeting::{Greeting, MAX_GREETING};
use crate::tls::Binding;
use crate::{Authenticator, Error};

impl Connection {
    /// Hears the server's proof first, so that `choose` can go by its kind.
    pub(crate) fn introduce(
        address: &TcpAddress,
        timeout: Duration,
        choose: impl FnOnce(&Proof) -> Result<Authenticator, Error>,
    ) -> Result<Self, Error> {
        let place = format!("slurmctld at {}:{}", address.host, address.port);
        let socket = connect_tcp(address, timeout).map_err(|cause| Error::Unreachable { place, cause })?;
        let stream = handshake(socket, timeout)?;
        let binding = Binding::of(&stream.conn)?;
        let chain = stream.conn.peer_certificates().map(<[_]>::to_vec);
        let mut this = Self::new(stream, timeout)?;
        let greeting: Greeting = this.inbox.receive_within(&mut this.stream, MAX_GREETING)?.ok_or(Error::Closed)?;
        let proof = greeting.into_proof()?;
        let authenticator = choose(&proof)?;
        authenticator.check_certificate(chain.as_deref())?;
        authenticator.check_server(authenticator.verify(Role::Server, binding, &proof)?)?;
        this.queue(&Greeting::new(Some(authenticator.prove(Role::Client, binding)?)))?;
        Ok(this)
    }
}
