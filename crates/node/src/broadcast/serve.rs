//! `slurmd`'s part: it starts a receiver and passes it one order at a time, for as long as the job runs here.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};
use sluice_model::message::Grant;
use sluice_model::{Identity, Name, RunId, Shared, Text, User};
use sluice_protocol::{Error, Receiver, Sender};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::message::{Appointment, Fault};
use super::receiver::RECEIVE_OPTION;
use crate::containment::Fence;
use crate::relay::Duplex;

/// How long a receiver may outlast its job.
const RUN_CHECK_PERIOD: Duration = Duration::from_secs(1);
/// How long a sender has to read why it is turned away, and to hang up.
const FAREWELL_PATIENCE: Duration = Duration::from_secs(10);

/// Whose files they are. The caller has checked that the sender may act for them.
pub enum Leave {
    Job(Grant, Shared<Fence>),
    Administrator(Identity),
}

/// A message that root passes on unread.
struct Sealed(Vec<u8>);

impl<C> Decode<'_, C> for Sealed {
    fn decode(input: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        input.set_position(input.input().len());
        Ok(Self(input.input().into()))
    }
}

impl<C> Encode<C> for Sealed {
    fn encode<W: encode::Write>(&self, output: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        output.writer_mut().write_all(&self.0).map_err(encode::Error::write)
    }
}

type Held = Result<OwnedSemaphorePermit, &'static str>;

/// `hold` takes so many bytes from the sender's allowance.
pub async fn serve(
    mut sender: Duplex,
    leave: Result<Leave, &str>,
    node: &Name,
    config_file: &Text,
    is_running: impl Fn(RunId) -> bool,
    hold: impl Fn(usize) -> Held,
) {
    let appoint =
        |user, step, fence| Appointment { user, step, fence, node: node.clone(), config_file: config_file.clone() };
    let appointment = leave.map(|leave| match leave {
        Leave::Job(grant, fence) => appoint(grant.user, Some(grant.step), fence),
        Leave::Administrator(Identity { uid, gid }) => {
            let (name, group_name) = (uid.to_string().into(), gid.to_string().into());
            appoint(User { uid, gid, name, group_name, groups: Vec::new() }.into(), None, Fence::default().into())
        }
    });
    let cause = match &appointment {
        Err(refusal) => (*refusal).to_owned(),
        Ok(appointment) => {
            let job_end = async {
                while appointment.step.is_none_or(|step| is_running(step.run)) {
                    sleep(RUN_CHECK_PERIOD).await;
                }
            };
            tokio::select! {
                () = job_end => "the job has ended".into(),
                relayed = relay(&mut sender, appointment, hold) => match relayed {
                    Ok(None) => return,
                    Ok(Some(refusal)) => refusal.into(),
                    Err(error) => format!("the process that receives files has failed: {error}"),
                },
            }
        }
    };
    // Hanging up on orders that are on their way would lose the answer.
    if sender.queue(&vec![Fault::new(node, cause)]).is_ok() {
        let _ = timeout(FAREWELL_PATIENCE, async { while sender.receive::<Sealed>().await.is_ok() {} }).await;
    }
}

/// Ends well when the sender has gone or is refused, and with an error when the receiver has gone.
async fn relay(
    sender: &mut Duplex,
    appointment: &Appointment,
    hold: impl Fn(usize) -> Held,
) -> Result<Option<&'static str>, Error> {
    let mut receiver = start_receiver().await?;
    receiver.queue(appointment)?;
    while let Ok(order) = sender.receive::<Sealed>().await {
        let held = hold(order.0.len());
        if let Err(refusal) = held {
            return Ok(Some(refusal));
        }
        receiver.queue(&order)?;
        drop(order);
        sender.queue(&receiver.receive::<Sealed>().await?)?;
        if sender.flush().await.is_err() {
            break;
        }
    }
    Ok(None)
}

async fn start_receiver() -> io::Result<Duplex> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new("/proc/self/exe");
    command.arg0("slurmstepd").arg(RECEIVE_OPTION).current_dir("/");
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    tokio::task::spawn_blocking(move || command.spawn()).await??;
    ours.set_nonblocking(true)?;
    let (reader, writer) = tokio::net::UnixStream::from_std(ours)?.into_split();
    Ok(Duplex::new(Receiver::new(reader), Sender::new(writer)))
}
