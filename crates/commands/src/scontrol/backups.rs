//! What `scontrol` says to controllers that stand by.

use std::time::{Duration, Instant};

use sluice_model::message::{Post, Rank, Reply, Succession};
use sluice_protocol::{CHANGE_PATIENCE, ClientError};

use super::session::Session;
use crate::console::Failure;
use crate::getopt::Value;

const PREFIX: &str = "slurm_takeover error";
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

/// `scontrol takeover`. It returns once the backup leads.
pub fn take_over(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let (settings, client) = session.cluster()?.clone();
    let index: i64 = match args {
        [] if settings.controllers.len() < 2 => {
            return Err(Failure::plain("slurm_takeover error: no backup controller defined"));
        }
        [] => 1,
        [word] => word.parse().unwrap_or(0),
        _ => return Err(Failure::plain("takeover: too many arguments")),
    };
    let rank = usize::try_from(index).ok().filter(|rank| (1..settings.controllers.len()).contains(rank));
    let rank =
        rank.ok_or_else(|| Failure::plain(format_args!("takeover: invalid backup controller index ({index})")))?;
    let mut backup = client.directed_at(&settings, Rank(rank));
    backup.about_succession(Succession::TakeOver).map_err(|error| session.failed(PREFIX, &error))?;
    let since = Instant::now();
    while !matches!(backup.about_succession(Succession::Inquire), Ok(Reply::Post(Post::Leader(_)))) {
        if since.elapsed() > CHANGE_PATIENCE {
            let cause = "the backup does not lead yet, and goes on trying; its log says why";
            return Err(session.unless_quiet(Failure::plain(format_args!("{PREFIX}: {cause}"))));
        }
        std::thread::sleep(LOOK_INTERVAL);
    }
    Ok(())
}

/// Before `scontrol shutdown` stops the leader, so that none takes its place. One that is down needs no telling.
pub fn dismiss(session: &mut Session) -> Result<(), Failure> {
    let (settings, client) = session.cluster()?.clone();
    if settings.controllers.len() < 2 {
        return Ok(());
    }
    for rank in (0..settings.controllers.len()).rev().map(Rank) {
        if let Err(error @ ClientError::Refused(_)) =
            client.directed_at(&settings, rank).about_succession(Succession::Dismiss)
        {
            return Err(session.failed("slurm_shutdown error", &error));
        }
    }
    Ok(())
}
