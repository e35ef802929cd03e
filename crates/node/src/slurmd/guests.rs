//! Connections from `sattach`. One that falls behind misses output, and never holds the step back.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use sluice_model::message::launch::{GuestInput, TaskEvent, ToGuest};
use sluice_protocol::{Error, Receiver, Sender};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::sleep;

use super::escort::Mail;
use crate::channel::{Command, GuestId};
use crate::relay::{MAX_GUESTS, MAX_PIECE, weight};

/// With so many bytes unsent, a guest misses further output.
pub const MAX_BACKLOG: usize = 4 << 20;
/// How long after the step's end a guest may take to read what is left.
const FAREWELL_PATIENCE: Duration = Duration::from_secs(600);

pub struct Guest {
    messages: UnboundedSender<ToGuest>,
    backlog: Rc<Cell<usize>>,
    skipped: u64,
}

#[derive(Default)]
pub struct Guests(HashMap<GuestId, Guest>);

impl Guests {
    /// Says whether there was room.
    pub fn admit(&mut self, id: GuestId, guest: Guest) -> bool {
        let has_room = self.0.len() < MAX_GUESTS;
        if has_room {
            self.0.insert(id, guest);
        } else {
            let _ =
                guest.messages.send(ToGuest::Refused(format!("the step has {MAX_GUESTS} attachments already").into()));
        }
        has_room
    }

    pub fn dismiss(&mut self, id: GuestId) {
        self.0.remove(&id);
    }

    pub fn pass_on(&mut self, id: GuestId, message: ToGuest) {
        let Some(guest) = self.0.get_mut(&id) else { return };
        if let ToGuest::Event(_, TaskEvent::Output(_, _, bytes)) = &message
            && guest.backlog.get() > MAX_BACKLOG
        {
            guest.skipped += bytes.len() as u64;
            return;
        }
        if guest.skipped > 0 {
            let _ = guest.messages.send(ToGuest::Skipped(std::mem::take(&mut guest.skipped)));
        }
        guest.backlog.set(guest.backlog.get() + load(&message));
        let _ = guest.messages.send(message);
    }
}

fn load(message: &ToGuest) -> usize {
    if let ToGuest::Event(_, event) = message { weight(event) } else { 0 }
}

/// Returns when the guest has gone, or has had all there is.
pub async fn serve(step: UnboundedSender<Mail>, mut receiver: Receiver, sender: Sender) {
    let (id, backlog, input_taken) = (fastrand::u64(..), Rc::new(Cell::new(0)), Notify::new());
    let (messages, unsent) = unbounded_channel();
    let _ = step.send(Mail::Join(id, Guest { messages, backlog: Rc::clone(&backlog), skipped: 0 }));
    let read = async {
        while let Ok(Some(input)) = receiver.receive::<GuestInput>().await
            && input.bytes.len() <= MAX_PIECE
        {
            let _ = step.send(Mail::Command(Command::FromGuest(id, input)));
            // Nothing is due until the piece is taken, so whatever comes sooner is the guest's end.
            tokio::select! {
                biased;
                () = input_taken.notified() => {}
                _ = receiver.receive::<GuestInput>() => break,
            }
        }
    };
    let outstay = async {
        step.closed().await;
        sleep(FAREWELL_PATIENCE).await;
    };
    tokio::select! {
        _ = write(unsent, sender, &backlog, &input_taken) => {}
        () = read => {}
        () = outstay => {}
    }
    let _ = step.send(Mail::Command(Command::Leave(id)));
}

async fn write(
    mut unsent: UnboundedReceiver<ToGuest>,
    mut sender: Sender,
    backlog: &Cell<usize>,
    input_taken: &Notify,
) -> Result<(), Error> {
    while let Some(message) = unsent.recv().await {
        if message == ToGuest::InputTaken {
            input_taken.notify_one();
        }
        sender.queue(&message)?;
        backlog.set(backlog.get() - load(&message));
        if unsent.is_empty() || sender.queued_bytes() > MAX_PIECE {
            sender.flush().await?;
        }
    }
    Ok(())
}
