//! An async connection to a daemon, for other daemons and `srun`.

use std::io::{self, ErrorKind};
use std::time::Duration;

use sluice_model::Identity;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::auth::Role;
use crate::endpoint::TcpAddress;
use crate::greeting::{Greeting, MAX_GREETING, Verdict};
use crate::halves::split;
use crate::socket::tune_tcp;
use crate::tls::{self, Binding};
use crate::{Authenticator, Endpoint, Error, Receiver, Sender};

/// Makes one attempt, whose stages each take at most `MessageTimeout`. The identity is the server's: root,
/// `SlurmUser` or `SlurmdUser`.
pub async fn connect(
    endpoint: &Endpoint,
    authenticator: &Authenticator,
) -> Result<(Identity, Receiver, Sender), Error> {
    let local =
        endpoint.local.connect_async().and_then(|socket| Ok((authenticator.check_local_server(&socket)?, socket)));
    let (server, mut receiver, mut sender) = match (local, &endpoint.tcp) {
        (Ok((server, socket)), _) => {
            let (receiver, mut sender) = split(socket);
            sender.queue(&Greeting::new(None))?;
            (server, receiver, sender)
        }
        (Err(cause), None) => return Err(endpoint.unreachable(cause)),
        (Err(_), Some(address)) => {
            let socket = connect_tcp(address, endpoint.timeout).await.map_err(|cause| endpoint.unreachable(cause))?;
            timeout(endpoint.timeout, secure(socket, authenticator)).await.map_err(|_| Error::TimedOut)??
        }
    };
    // A server that has hung up may have said why, so the verdict comes before an error in sending.
    let sent = sender.flush().await;
    let verdict = timeout(endpoint.timeout, receiver.receive::<Verdict>()).await.map_err(|_| Error::TimedOut)?;
    verdict?.ok_or(Error::Closed)?.into_result().and(sent)?;
    Ok((server, receiver, sender))
}

async fn connect_tcp(address: &TcpAddress, patience: Duration) -> io::Result<TcpStream> {
    let (address, keep_alive) = (address.clone(), address.communication.keep_alive);
    let mut first_error = None;
    for address in tokio::task::spawn_blocking(move || address.resolve()).await?? {
        match timeout(patience, TcpStream::connect(address)).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(socket) => return tune_tcp(&socket, keep_alive).map(|()| socket),
            Err(error) => first_error.get_or_insert(error),
        };
    }
    Err(first_error.unwrap_or_else(|| ErrorKind::AddrNotAvailable.into()))
}

async fn secure(socket: TcpStream, authenticator: &Authenticator) -> Result<(Identity, Receiver, Sender), Error> {
    let name = socket.peer_addr()?.ip().into();
    let stream = TlsConnector::from(tls::client_config()?).connect(name, socket).await?;
    authenticator.check_certificate(stream.get_ref().1.peer_certificates())?;
    let binding = Binding::of(stream.get_ref().1)?;
    let (mut receiver, mut sender) = split(stream);
    let own = authenticator.off_thread(move |auth| auth.prove(Role::Client, binding)).await?;
    sender.send(&Greeting::new(Some(own))).await?;
    let proof = receiver.receive_within::<Greeting>(MAX_GREETING).await?.ok_or(Error::Closed)?.into_proof()?;
    let server = authenticator.off_thread(move |auth| auth.check_server(auth.verify(Role::Server, binding, &proof)?));
    Ok((server.await?, receiver, sender))
}
