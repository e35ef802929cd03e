//! Commands that ask for a change, and ask again under the same key until they have an answer.

use std::time::Duration;

use sluice_core::Caller;
use sluice_model::message::{Change, Reply};
use sluice_model::{Cause, Fingerprint, Nonce, ReceiptId};

use super::checks::require;
use super::controller::Commit;
use super::{Check, Fault, Simulation, workload};

/// Longer than a real client's, and shorter than a receipt's life.
const PATIENCE: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(super) struct Clients {
    asking: Vec<Asking>,
    /// Those of the batch that is building.
    pub answers: Vec<Answer>,
    /// The changes that were made under a key of the user's choice.
    kept: Vec<(Asking, Reply)>,
}

#[derive(Clone)]
struct Asking {
    caller: Caller,
    key: Nonce,
    kept: Option<Fingerprint>,
    change: Change,
    copies: u32,
    waited: Duration,
}

pub(super) struct Answer {
    key: Nonce,
    /// A client listens only on the connection of its last copy.
    copy: u32,
    reply: Reply,
}

impl Simulation {
    pub(super) fn ask(&mut self) -> Check {
        let (caller, change) = workload::invent(&mut self.draw, &self.world, &mut self.promises);
        let key = self.world.new_key();
        let kept = self.draw.one_in(8).then_some(Fingerprint(key.0));
        self.log(format_args!("{} asks under {} for {change:?}", caller.user.name, u128::from_be_bytes(key.0)));
        let mut asking = Asking { caller, key, kept, change, copies: 0, waited: Duration::ZERO };
        match self.draw.one_in(30) {
            true => self.note(Fault::LostRequest),
            false => self.send(&mut asking),
        }
        self.clients.asking.push(asking);
        Ok(())
    }

    fn send(&mut self, asking: &mut Asking) {
        asking.copies += 1;
        let reply = self.world.send(&asking.caller, asking.key, asking.kept, asking.change.clone());
        self.log(format_args!("the reply to {} is {reply:?}", u128::from_be_bytes(asking.key.0)));
        self.clients.answers.push(Answer { key: asking.key, copy: asking.copies, reply });
        if asking.copies > 1 {
            self.note(Fault::DoubledRequest);
        }
        if !matches!(self.commit, Commit::None) {
            self.note(Fault::InputDuringCommit);
        }
    }

    pub(super) fn ask_again(&mut self) -> Check {
        let mut all = std::mem::take(&mut self.clients.asking);
        all.iter_mut().for_each(|asking| self.send(asking));
        self.clients.asking = all;
        self.use_kept_key()
    }

    /// Long after its answer, a kept change gets the same one, and another change under its key is refused.
    fn use_kept_key(&mut self) -> Check {
        let Some((asking, first)) = self.draw.choose(&self.clients.kept) else { return Ok(()) };
        let (fault, kept, expected) = match self.draw.one_in(2) {
            true => (Fault::KeptKeyRepeated, asking.kept, first),
            false => (Fault::KeptKeyReused, Some(Fingerprint([0; 16])), Reply::Refused(Cause::KeyReused.into())),
        };
        self.note(fault);
        let reply = self.world.send(&asking.caller, asking.key, kept, asking.change);
        let is_same = match (&reply, &expected) {
            // A receipt holds only the first refusals.
            (Reply::Controlled(first), Reply::Controlled(all)) => {
                first.is_empty() == all.is_empty()
                    && first.iter().zip(all).all(|(kept, given)| (kept.0.id, &kept.1) == (given.0.id, &given.1))
            }
            _ => reply == expected,
        };
        require(is_same, || format!("a kept key got {reply:?}, and not {expected:?}"))
    }

    pub(super) fn answer(&mut self, Answer { key, copy, reply }: Answer) -> Check {
        let listener = self.clients.asking.iter().position(|asking| (asking.key, asking.copies) == (key, copy));
        let Some(position) = listener else { return Ok(()) };
        if self.draw.one_in(12) {
            self.note(Fault::LostReply);
            return Ok(());
        }
        let asking = self.clients.asking.remove(position);
        self.promises.note_reply(&asking.change, &reply);
        self.start_srun(&asking.caller, &asking.change, &reply);
        if matches!(reply, Reply::Refused(_)) {
            return Ok(());
        }
        if !matches!(&reply, Reply::Controlled(refused) if !refused.is_empty()) {
            self.coverage.note_change(&asking.change);
        }
        if asking.copies == 1 {
            self.world.cluster.discard_receipt(ReceiptId(asking.caller.uid(), key));
        }
        self.clients.kept.extend(asking.kept.map(|_| (asking, reply)));
        Ok(())
    }

    /// Those that give up never learn whether their change was made.
    pub(super) fn wear_out_clients(&mut self, time: Duration) {
        self.clients.asking.iter_mut().for_each(|asking| asking.waited += time);
        if self.clients.asking.extract_if(.., |asking| asking.waited > PATIENCE).count() > 0 {
            self.note(Fault::ClientGaveUp);
        }
    }

    pub(super) fn answer_everyone(&mut self) -> Check {
        self.commit()?;
        while !self.clients.asking.is_empty() || !self.clients.answers.is_empty() {
            self.ask_again()?;
            self.commit()?;
        }
        Ok(())
    }
}
