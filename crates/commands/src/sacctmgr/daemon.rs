//! What concerns `slurmdbd` itself: its configuration, its statistics, and whether it runs.

use std::cmp::Reverse;

use sluice_model::Timestamp;
use sluice_model::grammar::TimeFormat;
use sluice_model::message::accounting::{Load, Reply, Request};
use sluice_rest::slurmdb::history::daemon;

use super::session::Session;
use crate::console::{self, Failure};
use crate::getopt::Value;
use crate::words::abbreviates;

pub fn clear(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    if !matches!(words, [what] if abbreviates(what, "Stats", 1)) {
        return Err(Failure::plain("No valid entity in clear command\nInput line must include \"Stats\""));
    }
    session.require_writing()?;
    session.replies(&Request::ClearStatistics).map(drop)
}

pub fn reconfigure(session: &mut Session, _: &[Value]) -> Result<(), Failure> {
    session.require_writing()?;
    session.replies(&Request::Reconfigure).map(drop)
}

pub fn shutdown(session: &mut Session, _: &[Value]) -> Result<(), Failure> {
    session.require_writing()?;
    if session.confirm("Do you want to shut down the SlurmDBD?")? {
        session.replies(&Request::Shutdown)?;
    }
    Ok(())
}

pub fn ping(session: &mut Session, _: &[Value]) -> Result<(), Failure> {
    if let Some(format) = session.options.structured {
        return session.print_structured(format, |call| Ok(daemon::ping(call)));
    }
    let (settings, client, out) = session.parts()?;
    let answers = client.ping();
    for ((host, answer), role) in settings.accounting.hosts.iter().zip(&answers).zip(["primary", "backup"]) {
        writeln!(out, "slurmdbd({role}) at {host} is {}", if answer.is_ok() { "UP" } else { "DOWN" })?;
    }
    if answers.iter().any(Result::is_ok) { Ok(()) } else { Err(Failure::silent(1)) }
}

/// The keys of `slurm.conf` that bear on accounting.
const CLIENT_KEYS: &str = "AccountingStorageBackupHost AccountingStorageHost AccountingStorageParameters \
    AccountingStoragePort AccountingStorageType AccountingStorageUser AuthType MessageTimeout PluginDir PrivateData \
    SlurmUser SLURM_CONF SLURM_VERSION TCPTimeout TrackWCKey";

pub fn configuration(session: &mut Session, _: &[Value]) -> Result<(), Failure> {
    let replies = session.replies(&Request::Config)?;
    let own = sluice_protocol::configless::config().map_err(Failure::error)?.effective();
    let out = &mut *session.out;
    writeln!(out, "Configuration data as of {}", TimeFormat::from_env().format(Timestamp::now()))?;
    for (key, value) in own.iter().filter(|(key, _)| CLIENT_KEYS.split(' ').any(|it| it == key)) {
        writeln!(out, "{:22} = {value}", if key == "SlurmUser" { "SlurmUserId" } else { key })?;
    }
    writeln!(out, "\nSlurmDBD configuration:")?;
    replies.iter().try_for_each(|reply| match reply {
        Reply::Setting(key, value) => writeln!(out, "{key:22} = {value}"),
        _ => Ok(()),
    })
}

fn figures(load: &Load) -> [u128; 3] {
    let total = load.time.as_micros();
    [load.count.into(), total.checked_div(load.count.into()).unwrap_or(0), total]
}

pub fn statistics(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let order = match words {
        [] => 0,
        [word] if abbreviates(word, "ave_time", 2) => 1,
        [word] if abbreviates(word, "total_time", 2) => 2,
        _ => return Err(Failure::plain(" Statistics are sorted by count, ave_time or total_time")),
    };
    if let Some(format) = session.options.structured {
        return session.print_structured(format, daemon::statistics);
    }
    let Some(Reply::Statistics(statistics)) = session.replies(&Request::Statistics)?.pop() else {
        return Err(Failure::error(sluice_protocol::AccountingError::unexpected_reply()));
    };
    let (now, rule) = (Timestamp::now(), "*".repeat(67));
    let time =
        |at: Timestamp| format!("{} ({})", TimeFormat::new("%a %b %d %H:%M:%S %Y", now).format(at), at.seconds());
    writeln!(session.out, "{rule}\nsacctmgr show stats output at {}", time(now))?;
    writeln!(session.out, "{:30}{}\nAll statistics are in microseconds\n{rule}", "Data since", time(statistics.since))?;
    let kinds = statistics.by_kind.iter().map(|(kind, load)| (format!("{kind:25}({:5})", 0), figures(load)));
    let users = statistics.by_user.iter().map(|(uid, load)| {
        (format!("{:20}({uid:10})", console::user_name(*uid).unwrap_or("nobody".into())), figures(load))
    });
    for (by, mut rows) in [("message type", kinds.collect::<Vec<_>>()), ("user", users.collect())] {
        rows.sort_by_key(|(_, figures)| Reverse(figures[order]));
        writeln!(session.out, "\nRemote Procedure Call statistics by {by}")?;
        for (label, [count, mean, total]) in rows {
            writeln!(session.out, "\t{label} count:{count:<6} ave_time:{mean:<6} total_time:{total}")?;
        }
    }
    Ok(())
}
