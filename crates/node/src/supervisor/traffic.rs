//! The tasks' input, output and exits, on their way to and from `srun`.
//!
//! Output is read only while `srun` keeps up, so a slow reader slows the tasks and memory stays bounded. Nothing is
//! dropped unless the controller has ended the step and `srun` is gone, stuck or too slow.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags};
use sluice_model::grammar::TaskSet;
use sluice_model::message::launch::{FromTasks, GuestInput, Inlet, Stream, TaskEnd, TaskEvent, ToGuest, WindowSize};

use super::family::{Family, LeaderEnd};
use super::feed::Feed;
use super::guests::Guests;
use super::uplink::Uplink;
use crate::channel::{GuestId, Word};
use crate::launcher::Failure;
use crate::relay::{INPUT_WINDOW, MAX_PIECE, Unacknowledged, weight};
use crate::system;

/// No more output is read while so many bytes are unacknowledged.
const OUTPUT_WINDOW: usize = 256 << 10;
/// How long an exit waits for others, so that tasks that fail together are named in one line.
const EXIT_DELAY: Duration = Duration::from_millis(25);
/// How long an aborted step whose processes are gone waits for a sign of life from `srun`.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Buffering {
    Lines,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Client {
    /// It has not come yet, or `slurmd` went away between the two.
    Awaited,
    /// It has been sent the events below this number.
    Attached(u64),
    Gone,
}

#[derive(Clone, Copy)]
enum Origin {
    Task(u32, Stream),
    Mpi,
    X11,
}

impl Origin {
    fn event(self, bytes: Vec<u8>) -> TaskEvent {
        match self {
            Self::Task(rank, stream) => TaskEvent::Output(rank, stream, bytes.into()),
            Self::Mpi => TaskEvent::Mpi(bytes.into()),
            Self::X11 => TaskEvent::X11(bytes.into()),
        }
    }
}

struct Output {
    origin: Origin,
    /// `None` after its end.
    pipe: Option<File>,
    open_line: Vec<u8>,
}

pub struct Traffic {
    feeds: [Feed; Inlet::ALL.len()],
    pub guests: Guests,
    /// The master of rank 0's terminal.
    terminal: Option<OwnedFd>,
    buffering: Buffering,
    client: Client,
    outputs: Vec<Output>,
    /// Not zeroed: after a fork, each page that is written to costs a fault.
    buffer: Box<[MaybeUninit<u8>]>,
    events: Unacknowledged<TaskEvent>,
    weight: usize,
    /// The guests have been sent the events below this number.
    told_guests: u64,
    /// The client has been told that so many pieces of input are taken.
    told_taken: [u64; Inlet::ALL.len()],
    ends: BTreeMap<TaskEnd, TaskSet>,
    ends_due: Option<Instant>,
    is_aborted: bool,
    is_finished: bool,
    give_up_at: Option<Instant>,
    /// The longest that an aborted step waits for `srun` in all. Its job keeps the node meanwhile.
    longest_delivery: Duration,
    cut_off_at: Option<Instant>,
}

pub fn task_end(end: &LeaderEnd) -> TaskEnd {
    match end {
        Ok(end) => end.clone(),
        Err(Failure::File(cause) | Failure::Node(cause)) => TaskEnd::NotLaunched(cause.as_str().into()),
    }
}

fn nonblocking(pipe: OwnedFd) -> io::Result<File> {
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(pipe.into())
}

impl Traffic {
    pub fn new(buffering: Buffering, longest_delivery: Duration) -> Self {
        Self {
            feeds: Default::default(),
            guests: Guests::default(),
            terminal: None,
            buffering,
            client: Client::Awaited,
            outputs: Vec::new(),
            buffer: Box::new_uninit_slice(MAX_PIECE),
            events: Unacknowledged::default(),
            weight: 0,
            told_guests: 0,
            told_taken: Default::default(),
            ends: BTreeMap::new(),
            ends_due: None,
            is_aborted: false,
            is_finished: false,
            give_up_at: None,
            longest_delivery,
            cut_off_at: None,
        }
    }

    pub fn add_output(&mut self, rank: u32, stream: Stream, pipe: OwnedFd) -> io::Result<()> {
        self.read_from(Origin::Task(rank, stream), pipe)
    }

    fn read_from(&mut self, origin: Origin, pipe: OwnedFd) -> io::Result<()> {
        self.outputs.push(Output { origin, pipe: Some(nonblocking(pipe)?), open_line: Vec::new() });
        Ok(())
    }

    pub fn feed(&mut self, inlet: Inlet) -> &mut Feed {
        &mut self.feeds[inlet as usize]
    }

    pub fn add_mpi_helper(&mut self, link: OwnedFd) -> io::Result<()> {
        self.feed(Inlet::Mpi).add(0, nonblocking(link.try_clone()?)?);
        self.read_from(Origin::Mpi, link)
    }

    pub fn add_display(&mut self, link: OwnedFd) -> io::Result<()> {
        self.feed(Inlet::X11).add(0, nonblocking(link.try_clone()?)?);
        self.read_from(Origin::X11, link)
    }

    pub fn add_input(&mut self, rank: u32, pipe: OwnedFd) -> io::Result<()> {
        nonblocking(pipe).map(|pipe| self.feed(Inlet::Tasks).add(rank, pipe))
    }

    pub fn add_terminal(&mut self, rank: u32, master: OwnedFd) -> io::Result<()> {
        self.add_input(rank, master.try_clone()?)?;
        self.add_output(rank, Stream::Out, master.try_clone()?)?;
        self.terminal = Some(master);
        Ok(())
    }

    pub fn resize(&self, size: WindowSize) {
        let _ = self.terminal.as_ref().map(|master| system::set_window_size(master, size));
    }

    pub fn emit(&mut self, event: TaskEvent) {
        self.weight += weight(&event);
        self.events.push(event);
    }

    pub fn note_end(&mut self, rank: u32, end: &LeaderEnd) {
        self.ends.entry(task_end(end)).or_default().insert(rank);
        self.ends_due.get_or_insert_with(|| Instant::now() + EXIT_DELAY);
    }

    pub fn abort(&mut self, family: &Family) {
        if !std::mem::replace(&mut self.is_aborted, true) && family.is_at_work() {
            self.emit(TaskEvent::Aborted);
        }
    }

    pub fn attach(&mut self, received: u64) {
        (self.client, self.told_taken) = (Client::Attached(received), Default::default());
    }

    pub fn detach(&mut self) {
        self.client = Client::Gone;
    }

    pub fn acknowledge(&mut self, count: u64) {
        for (number, event) in (self.events.acknowledged()..).zip(self.events.acknowledge(count)) {
            self.weight -= weight(&event);
            self.give_up_at = None;
            self.guests.remember(number, event);
        }
    }

    pub fn join(&mut self, guest: GuestId, uplink: &mut Uplink) {
        self.tell_guests(uplink);
        self.guests.admit(guest, self.events.since(0), uplink);
    }

    /// A terminal's input has no end, or a guest that has nothing to say would take the keyboard from its owner.
    pub fn accept_from_guest(&mut self, guest: GuestId, input: GuestInput) {
        if !input.bytes.is_empty() || self.terminal.is_none() {
            self.feed(Inlet::Tasks).accept_aside(guest, input);
        }
    }

    fn tell_guests(&mut self, uplink: &mut Uplink) {
        self.events.since(self.told_guests).for_each(|(number, event)| self.guests.tell(number, event, uplink));
        self.told_guests = self.events.end();
    }

    pub fn is_over(&self) -> bool {
        self.is_finished && self.events.is_empty()
    }

    fn has_room(&self) -> bool {
        self.weight < OUTPUT_WINDOW
    }

    /// The outputs if there is room for more, then the inputs that are behind.
    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        let outputs = self.outputs.iter().filter(|_| self.has_room()).filter_map(|output| output.pipe.as_ref());
        outputs
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
            .chain(self.feeds.iter().flat_map(Feed::interests))
    }

    /// Reads the outputs that are ready. `ready` follows the order of `interests`.
    pub fn transfer(&mut self, ready: impl Iterator<Item = bool>) {
        for (index, is_ready) in (0..self.outputs.len()).zip(ready) {
            if !self.has_room() {
                // Those that were passed over come first next time.
                self.outputs.rotate_left(index);
                break;
            }
            if is_ready {
                self.read(index);
            }
        }
        self.outputs.retain(|output| output.pipe.is_some());
    }

    /// Does what is due, and says when it next has to be called.
    pub fn advance(&mut self, now: Instant, family: &Family, uplink: &mut Uplink) -> Option<Instant> {
        if !uplink.is_connected() {
            self.guests.dismiss_all();
            if self.client != Client::Gone {
                self.client = Client::Awaited;
            }
        }
        let served = self.feeds.iter_mut().flat_map(Feed::advance);
        served.for_each(|guest| uplink.send(&Word::ToGuest(guest, ToGuest::InputTaken)));
        let is_stuck = self.give_up_at.into_iter().chain(self.cut_off_at).any(|at| at <= now);
        let is_given_up = self.is_aborted && (self.client == Client::Gone || is_stuck);
        if family.is_gone() {
            if is_given_up {
                self.outputs.clear();
            }
            self.drain_outputs();
        }
        let is_drained = family.is_gone() && self.outputs.is_empty();
        if is_drained || self.ends_due.is_some_and(|at| at <= now) {
            self.ends_due = None;
            std::mem::take(&mut self.ends).into_iter().for_each(|(end, ranks)| self.emit(TaskEvent::Ended(ranks, end)));
        }
        if is_drained && !std::mem::replace(&mut self.is_finished, true) {
            self.emit(TaskEvent::Finished);
        }
        self.tell_guests(uplink);
        if is_given_up {
            self.acknowledge(u64::MAX);
        } else if self.is_aborted && family.is_gone() {
            self.give_up_at.get_or_insert(now + DELIVERY_PATIENCE);
            self.cut_off_at.get_or_insert(now + self.longest_delivery.max(DELIVERY_PATIENCE));
        }
        self.transmit(uplink);
        self.ends_due.into_iter().chain(self.give_up_at).chain(self.cut_off_at).min()
    }

    fn transmit(&mut self, uplink: &mut Uplink) {
        let Client::Attached(sent) = self.client else { return };
        for inlet in Inlet::ALL {
            let taken = self.feed(inlet).taken();
            // Once in half a window keeps the client going, and a short input wakes nobody.
            if taken - self.told_taken[inlet as usize] >= INPUT_WINDOW as u64 / 2 {
                self.told_taken[inlet as usize] = taken;
                uplink.send(&Word::ToClient(FromTasks::Acknowledge(inlet, taken)));
            }
        }
        for (number, event) in self.events.since(sent) {
            uplink.send(&Word::ToClient(FromTasks::Event(number, event.clone())));
        }
        self.client = Client::Attached(self.events.end());
    }

    /// With the step's processes gone, an empty pipe is at its end, even if one of them passed it to an outsider.
    fn drain_outputs(&mut self) {
        while let Some(last) = self.outputs.len().checked_sub(1).filter(|_| self.has_room()) {
            if self.read(last) == 0 {
                self.close(last);
                self.outputs.pop();
            }
        }
    }

    /// Returns how many bytes came.
    fn read(&mut self, index: usize) -> usize {
        let output = &mut self.outputs[index];
        let room = &mut self.buffer[output.open_line.len()..];
        let (fresh, unused) = match output.pipe.as_ref().map(|pipe| rustix::io::read(pipe, room)) {
            Some(Ok((fresh, unused))) if !fresh.is_empty() => (&*fresh, unused),
            Some(Err(rustix::io::Errno::AGAIN)) => return 0,
            _ => {
                self.close(index);
                return 0;
            }
        };
        let count = fresh.len();
        let line_end = fresh.rfind_byte(b'\n').map(|position| position + 1);
        let complete = match (self.buffering, output.origin) {
            (Buffering::Lines, Origin::Task(..)) => line_end.or(unused.is_empty().then_some(count)).unwrap_or(0),
            _ => count,
        };
        let (complete, open) = fresh.split_at(complete);
        let lines = (!complete.is_empty()).then(|| [&std::mem::take(&mut output.open_line), complete].concat());
        output.open_line.extend_from_slice(open);
        if let Some(event) = lines.map(|lines| output.origin.event(lines)) {
            self.emit(event);
        }
        count
    }

    fn close(&mut self, index: usize) {
        let Output { origin, pipe, open_line } = &mut self.outputs[index];
        *pipe = None;
        if !open_line.is_empty() {
            let event = origin.event(std::mem::take(open_line));
            self.emit(event);
        }
    }
}
