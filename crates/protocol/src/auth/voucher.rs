//! Under `auth/slurm`, a daemon on the same host uses the key on behalf of users, who cannot read it.
//!
//! It proves only the identity that the kernel gives for the asker, and only in the client's role.

use std::time::Duration;

use minicbor::{Decode, Encode};
use sluice_model::Identity;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Authenticator, Key, Proof, Role};
use crate::endpoint::local_name;
use crate::greeting::MAX_GREETING;
use crate::limits::Limits;
use crate::retry::Retry;
use crate::tls::Binding;
use crate::{Connection, Error, Listener, Receiver, Sender};

const SERVICE: &str = "voucher";
/// How long either end waits for the other's one message.
const DEADLINE: Duration = Duration::from_secs(10);
/// How often a daemon tries to take over the name that another holds.
const TAKEOVER_INTERVAL: Duration = Duration::from_millis(250);
/// How long an asker waits for some daemon to hold the name.
const TAKEOVER_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Encode, Decode)]
enum Question {
    #[n(0)]
    ProveClient(#[n(0)] Binding),
    #[n(1)]
    VerifyServer(#[n(0)] Binding, #[n(1)] Proof),
}

#[derive(Encode, Decode)]
enum Answer {
    #[n(0)]
    Proof(#[n(0)] Proof),
    #[n(1)]
    Server(#[n(0)] Identity),
    #[n(2)]
    Refused(#[n(0)] String),
}

pub(super) fn prove_client(authenticator: &Authenticator, binding: Binding) -> Result<Proof, Error> {
    match ask(authenticator, &Question::ProveClient(binding))? {
        Answer::Proof(proof) => Ok(proof),
        other => Err(other.into_error()),
    }
}

pub(super) fn verify_server(authenticator: &Authenticator, binding: Binding, proof: &Proof) -> Result<Identity, Error> {
    match ask(authenticator, &Question::VerifyServer(binding, proof.clone()))? {
        Answer::Server(identity) => Ok(identity),
        other => Err(other.into_error()),
    }
}

impl Answer {
    fn into_error(self) -> Error {
        match self {
            Self::Refused(cause) => Error::Authentication(cause),
            Self::Proof(_) | Self::Server(_) => Error::Malformed("the answer to another question".into()),
        }
    }
}

fn ask(authenticator: &Authenticator, question: &Question) -> Result<Answer, Error> {
    let name = local_name(authenticator.settings(), SERVICE);
    Retry::within(TAKEOVER_PATIENCE).run(|| {
        let mut connection = Connection::local(&name, authenticator, DEADLINE, DEADLINE).map_err(|cause| {
            let place =
                "a sackd, slurmd or slurmctld on this machine, which auth/slurm needs to vouch for users".into();
            Error::Unreachable { place, cause }
        })?;
        connection.send(question)?;
        connection.receive()
    })
}

/// Vouches for as long as it runs. Of several daemons on a host one holds the name, and the others stand by.
pub(crate) async fn serve(authenticator: Authenticator, key: Key, limits: Limits) {
    let name = local_name(authenticator.settings(), SERVICE);
    let mut warned = false;
    let socket = loop {
        if let Ok(socket) = name.listen() {
            break socket;
        }
        if !warned && name.connect_async().is_ok_and(|holder| authenticator.check_local_server(&holder).is_err()) {
            tracing::error!("another user holds the socket @{}, so auth/slurm cannot vouch for users here", name.0);
            warned = true;
        }
        sleep(TAKEOVER_INTERVAL).await;
    };
    let mut listener = Listener::local_only(socket, authenticator, limits);
    let mut answers = JoinSet::new();
    loop {
        let (asker, receiver, sender) = listener.accept().await;
        while answers.try_join_next().is_some() {}
        answers.spawn(timeout(DEADLINE, answer(key.clone(), asker, receiver, sender)));
    }
}

async fn answer(key: Key, asker: Identity, mut receiver: Receiver, mut sender: Sender) -> Result<(), Error> {
    let answer = match receiver.receive_within(MAX_GREETING).await?.ok_or(Error::Closed)? {
        Question::ProveClient(binding) => key.prove(asker, &Role::Client.statement(binding)).map(Answer::Proof),
        Question::VerifyServer(binding, proof) => {
            key.verify(&Role::Server.statement(binding), &proof).map(Answer::Server)
        }
    };
    match answer {
        Err(Error::Authentication(cause)) => sender.send(&Answer::Refused(cause)).await,
        answer => sender.send(&answer?).await,
    }
}
