//! What the commands of one run share: the options, the way to `slurmdbd`, and the person who is asked.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, poll};
use sluice_config::{AccountingStorage, Settings};
use sluice_model::Name;
use sluice_model::accounting::admin::{Commitment, Denial, Edit, Effect};
use sluice_model::message::accounting::{Reply, Request};
use sluice_protocol::{AccountingClient, AccountingError};
use sluice_rest::shape::Shown;
use sluice_rest::{Call, Problem};

use super::commands;
use super::options::Options;
use crate::console::{self, Failure, Output};
use crate::getopt::Value;
use crate::interactive::{self, Shell};
use crate::structured::Structured;

const SECONDS_TO_DECIDE: u16 = 30;

pub struct Session<'a> {
    pub options: Options,
    pub out: &'a mut Output,
    pub has_quit: bool,
    /// Then more lines may wait in its buffer, where `poll` does not see them.
    pub has_read_input: bool,
    connection: Option<(Settings, AccountingClient)>,
}

/// What an edit did or would do, or why it is refused.
pub type Outcome = Result<Vec<Effect>, Denial>;

impl Shell for Session<'_> {
    const NAME: &'static str = "sacctmgr";

    fn out(&mut self) -> &mut Output {
        self.out
    }

    fn has_quit(&self) -> bool {
        self.has_quit
    }

    fn run(&mut self, words: &[Value]) -> Result<(), Failure> {
        commands::run(self, words)
    }
}

impl<'a> Session<'a> {
    pub fn new(options: Options, out: &'a mut Output) -> Self {
        Self { options, out, has_quit: false, has_read_input: false, connection: None }
    }

    /// The output comes with them, for printing replies as they arrive.
    pub fn parts(&mut self) -> Result<(&Settings, &mut AccountingClient, &mut Output), Failure> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => connect()?,
        };
        let (settings, client) = self.connection.insert(connection);
        Ok((&*settings, client, &mut *self.out))
    }

    pub fn print_structured<R: Shown + Default>(
        &mut self,
        structured: Structured,
        ask: impl FnOnce(&mut Call) -> Result<R, Problem>,
    ) -> Result<(), Failure> {
        let (settings, _, out) = self.parts()?;
        structured.print(settings, out, ask)
    }

    pub fn cluster(&mut self) -> Result<Name, Failure> {
        Ok(self.parts()?.0.cluster_name.to_lowercase().into())
    }

    pub fn replies(&mut self, request: &Request) -> Result<Vec<Reply>, Failure> {
        self.parts()?.1.collect(request, Some).map_err(Failure::error)
    }

    pub fn require_writing(&self) -> Result<(), Failure> {
        if self.options.is_read_only { Err(Failure::plain("Can't run this command in readonly mode.")) } else { Ok(()) }
    }

    fn send(&mut self, edit: &Edit, commitment: Commitment) -> Result<(Outcome, u64), Failure> {
        let mut effects = Vec::new();
        for reply in self.replies(&Request::Edit(edit.clone().into(), commitment))? {
            match reply {
                Reply::Effect(effect) => effects.push(*effect),
                Reply::Sealed(seal) => return Ok((Ok(effects), seal)),
                Reply::Denied(denial) => return Ok((Err(*denial), 0)),
                _ => break,
            }
        }
        Err(Failure::error(AccountingError::unexpected_reply()))
    }

    /// Has `tell` print the outcome, and commits it unless that fails or the person says no.
    pub fn perform(
        &mut self,
        edit: &Edit,
        tell: impl Fn(&mut Output, Outcome) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (outcome, seal) =
            self.send(edit, if self.options.is_immediate { Commitment::Immediate } else { Commitment::Trial })?;
        let is_idle = outcome.as_ref().is_ok_and(Vec::is_empty);
        tell(self.out, outcome)?;
        if self.options.is_immediate || is_idle || !self.confirm_commit()? {
            return Ok(());
        }
        let (outcome, _) = self.send(edit, Commitment::AsTried(seal))?;
        outcome.map(drop).map_err(|denial| Failure::plain(format_args!(" Error committing changes: {denial}")))
    }

    pub fn confirm_commit(&mut self) -> Result<bool, Failure> {
        let agrees = self.confirm("Would you like to commit changes?")?;
        if !agrees {
            writeln!(self.out, " Changes Discarded")?;
        }
        Ok(agrees)
    }

    /// Yes at once under `--immediate`.
    pub fn confirm(&mut self, question: &str) -> Result<bool, Failure> {
        if self.options.is_immediate { Ok(true) } else { self.ask(question) }
    }

    /// Silence and the end of the input are a no.
    pub fn ask(&mut self, question: &str) -> Result<bool, Failure> {
        writeln!(self.out, "{question} (You have {SECONDS_TO_DECIDE} seconds to decide)")?;
        loop {
            write!(self.out, "(N/y): ")?;
            self.out.flush()?;
            let input = io::stdin();
            let may_poll = input.is_terminal() || !self.has_read_input;
            if may_poll && poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], SECONDS_TO_DECIDE * 1000) == Ok(0)
            {
                writeln!(self.out, "timeout")?;
                return Ok(false);
            }
            self.has_read_input = true;
            let line = interactive::read_line()?;
            if line.is_none() || !input.is_terminal() {
                writeln!(self.out)?;
            }
            match line.unwrap_or_default().trim_ascii().to_ascii_lowercase().as_slice() {
                b"y" | b"yes" => return Ok(true),
                b"" | b"n" | b"no" => return Ok(false),
                _ => writeln!(self.out, "Y or N please")?,
            }
        }
    }
}

fn connect() -> Result<(Settings, AccountingClient), Failure> {
    let settings = console::settings()?;
    if settings.accounting.storage != AccountingStorage::Slurmdbd {
        return Err(Failure::plain(
            "You are not running a supported accounting_storage plugin\nOnly 'accounting_storage/slurmdbd' is supported.",
        ));
    }
    let client = AccountingClient::new(&settings);
    Ok((settings, client))
}
