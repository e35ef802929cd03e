//! Connections to the controller, made as any command makes them.

use sluice_config::Settings;
use sluice_model::message::{Query, Reply, Request};
use sluice_protocol::{Authenticator, ClientError, Endpoint, Error, Receiver, Sender};

#[derive(Clone)]
pub struct Dialler {
    endpoint: Endpoint,
    authenticator: Authenticator,
}

impl Dialler {
    pub fn new(settings: &Settings) -> Self {
        Self { endpoint: Endpoint::controller(settings), authenticator: Authenticator::for_command(settings) }
    }

    pub async fn connect(&self) -> Result<(Receiver, Sender), Error> {
        let (_, receiver, sender) = sluice_protocol::connect(&self.endpoint, &self.authenticator).await?;
        Ok((receiver, sender))
    }

    /// Asks on a new connection, and returns how many replies came.
    pub async fn ask(&self, query: Query, mut take: impl FnMut(Reply)) -> Result<u64, ClientError> {
        let (mut receiver, mut sender) = self.connect().await?;
        sender.send(&Request::Query(query)).await?;
        let mut count = 0;
        loop {
            match next_reply(&mut receiver).await? {
                Reply::End => return Ok(count),
                reply => take(reply),
            }
            count += 1;
        }
    }
}

pub async fn next_reply(receiver: &mut Receiver) -> Result<Reply, ClientError> {
    match receiver.receive().await?.ok_or(Error::Closed)? {
        Reply::Refused(refusal) => Err(ClientError::Refused(refusal)),
        reply => Ok(reply),
    }
}
