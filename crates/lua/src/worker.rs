//! A script in a process of its own. Both ends are the same build, and speak in frames of a length and CBOR.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use minicbor::{Decode, Encode};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, dup2_stdin, getpgrp};
use sluice_config::LogLevel;
use sluice_model::Text;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

use crate::{Call, Error, Host, Returned, Script, Source, Value};

/// The first argument that makes this program a worker.
pub const WORKER_COMMAND: &str = "slurmscriptd";
const LARGEST_FRAME: u32 = 256 << 20;

#[derive(Encode, Decode)]
enum ToWorker {
    #[n(0)]
    Load(#[n(0)] Source),
    #[n(1)]
    Call(#[n(0)] Call),
    #[n(2)]
    Answer(#[n(0)] Result<Vec<Value>, String>),
}

#[derive(Encode, Decode)]
enum FromWorker {
    #[n(0)]
    Say(#[n(0)] Option<u8>, #[n(1)] Text),
    #[n(1)]
    Ask(#[n(0)] String, #[n(1)] Vec<Value>),
    #[n(2)]
    Done(#[n(0)] Result<Returned, Error>),
}

fn frame(message: &impl Encode<()>) -> io::Result<Vec<u8>> {
    let body = minicbor::to_vec(message).map_err(io::Error::other)?;
    Ok([&u32::try_from(body.len()).unwrap_or(u32::MAX).to_be_bytes()[..], &body].concat())
}

fn room_for(length: u32) -> io::Result<Vec<u8>> {
    if length > LARGEST_FRAME { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(vec![0; length as usize]) }
}

/// Dropping it kills the script, and whatever that has started.
pub struct Worker {
    process: Child,
    socket: BufReader<tokio::net::UnixStream>,
    file_name: String,
    is_lost: bool,
}

impl Worker {
    pub async fn start(source: &Source, host: &mut (dyn Host + Send)) -> Result<Self, Error> {
        let spawn = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_nonblocking(true)?;
            let mut command = Command::new("/proc/self/exe");
            command.arg0("sluice").args([WORKER_COMMAND, &source.file_name]).stdin(OwnedFd::from(theirs));
            let (printed, output) = io::pipe()?;
            command.stdout(output.try_clone()?).stderr(output);
            tokio::spawn(log(pipe::Receiver::from_owned_fd(printed.into())?, source.file_name.clone()));
            Ok((command.process_group(0).spawn()?, BufReader::new(ours.try_into()?)))
        };
        let (process, socket) =
            spawn().map_err(|it: io::Error| Error(format!("cannot run {}: {it}", source.file_name)))?;
        let mut worker = Self { process, socket, file_name: source.file_name.clone(), is_lost: false };
        worker.exchange(ToWorker::Load(source.clone()), host).await.map(|_| worker)
    }

    /// A worker whose call was cut short cannot take another.
    pub async fn call(&mut self, call: Call, host: &mut (dyn Host + Send)) -> Result<Returned, Error> {
        self.exchange(ToWorker::Call(call), host).await
    }

    pub fn is_usable(&self) -> bool {
        !self.is_lost
    }

    async fn exchange(&mut self, request: ToWorker, host: &mut (dyn Host + Send)) -> Result<Returned, Error> {
        self.is_lost = true;
        let outcome = self.converse(request, host).await;
        self.is_lost = outcome.is_err();
        outcome.unwrap_or_else(|_| Err(Error(format!("{} has ended the process that ran it", self.file_name))))
    }

    async fn converse(
        &mut self,
        request: ToWorker,
        host: &mut (dyn Host + Send),
    ) -> io::Result<Result<Returned, Error>> {
        self.socket.write_all(&frame(&request)?).await?;
        loop {
            let mut body = room_for(self.socket.read_u32().await?)?;
            self.socket.read_exact(&mut body).await?;
            match minicbor::decode(&body).map_err(io::Error::other)? {
                FromWorker::Say(level, text) => host.say(level.map(LogLevel::numbered), text),
                FromWorker::Ask(name, arguments) => {
                    let answer = frame(&ToWorker::Answer(host.answer(&name, arguments)))?;
                    self.socket.write_all(&answer).await?;
                }
                FromWorker::Done(outcome) => return Ok(outcome),
            }
        }
    }
}

/// What the script and its programs print.
async fn log(mut printed: pipe::Receiver, file_name: String) {
    let mut piece = [0; 4096];
    while let Ok(length @ 1..) = printed.read(&mut piece).await {
        String::from_utf8_lossy(&piece[..length]).lines().for_each(|line| tracing::info!("{file_name}: {line:?}"));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Until the child is reaped, no other group can have its number.
        self.process.id().into_iter().for_each(|group| _ = killpg(Pid::from_raw(group.cast_signed()), Signal::SIGKILL));
    }
}

struct Controller(UnixStream);

impl Controller {
    fn send(&mut self, message: &FromWorker) -> io::Result<()> {
        self.0.write_all(&frame(message)?)
    }

    fn receive(&mut self) -> io::Result<ToWorker> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut body = room_for(u32::from_be_bytes(length))?;
        self.0.read_exact(&mut body)?;
        minicbor::decode(&body).map_err(io::Error::other)
    }
}

impl Host for Controller {
    fn say(&mut self, level: Option<LogLevel>, text: Text) {
        _ = self.send(&FromWorker::Say(level.map(|level| level as u8), text));
    }

    fn answer(&mut self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, String> {
        match self.send(&FromWorker::Ask(name.into(), arguments)).and_then(|()| self.receive()) {
            Ok(ToWorker::Answer(answer)) => answer,
            _ => Err("the controller has gone".into()),
        }
    }
}

/// Serves the controller at the other end of standard input.
pub fn serve() -> ExitCode {
    if work().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn work() -> io::Result<()> {
    let mut controller = Controller(io::stdin().as_fd().try_clone_to_owned()?.into());
    dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let ToWorker::Load(source) = controller.receive()? else { return Ok(()) };
    end_with(controller.0.try_clone()?)?;
    let script = Script::load(&source, &mut controller);
    controller.send(&FromWorker::Done(script.as_ref().map(|_| Returned::default()).map_err(Error::clone)))?;
    while let (Ok(script), ToWorker::Call(call)) = (&script, controller.receive()?) {
        let outcome = script.call(call, &mut controller);
        controller.send(&FromWorker::Done(outcome))?;
    }
    Ok(())
}

/// A script must not go on for a controller that was killed.
fn end_with(controller: UnixStream) -> io::Result<()> {
    let watch = move || {
        while poll(&mut [PollFd::new(controller.as_fd(), PollFlags::empty())], PollTimeout::NONE) != Ok(1) {}
        killpg(getpgrp(), Signal::SIGKILL)
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}
