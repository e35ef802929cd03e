//! Who may ask for what.

use nix::unistd::User;
use sluice_model::accounting::{AdminLevel, HistoryRequest, Registry};
use sluice_model::message::accounting::Request;
use sluice_model::{Cause, Name, Uid};

use super::Service;

/// The user at the other end of a connection.
#[derive(Clone, Debug)]
pub struct Caller {
    pub uid: Uid,
    /// As the registry spells it. `None` if this machine does not know the uid.
    pub name: Option<Name>,
    /// Root and `SlurmUser` are administrators.
    pub level: AdminLevel,
}

/// The request's name in `sacctmgr show stats`, and who may send it. Where that is anyone, the answer heeds
/// `PrivateData`, and an edit checks each change.
fn describe(request: &Request) -> (&'static str, AdminLevel) {
    use AdminLevel::{Administrator, None as Anyone};
    match request {
        Request::Ping => ("REQUEST_PING", Anyone),
        Request::Present(_) => ("REQUEST_PERSIST_INIT", Anyone),
        Request::Config => ("DBD_GET_CONFIG", Anyone),
        Request::Statistics => ("DBD_GET_STATS", Administrator),
        Request::ClearStatistics => ("DBD_CLEAR_STATS", Administrator),
        Request::Reconfigure => ("DBD_RECONFIG", Administrator),
        Request::Shutdown => ("DBD_SHUTDOWN", Administrator),
        Request::Report(_) => ("DBD_GET_ASSOC_USAGE", Anyone),
        Request::Archive(_) => ("DBD_ARCHIVE_DUMP", Administrator),
        Request::Link(_) => ("DBD_REGISTER_CTLD", Administrator),
        Request::Edit(..) => ("DBD_MODIFY_ASSOCS", Anyone),
        Request::List(..) => ("DBD_GET_ASSOCS", Anyone),
        Request::Dump(_) => ("DBD_GET_CLUSTERS", Anyone),
        Request::Transactions(..) => ("DBD_GET_TXN", Anyone),
        Request::History(HistoryRequest::Jobs(_)) => ("DBD_GET_JOBS_COND", Anyone),
        Request::History(HistoryRequest::Events(_)) => ("DBD_GET_EVENTS", Anyone),
        Request::History(HistoryRequest::Reservations(_)) => ("DBD_GET_RESVS", Anyone),
        Request::History(HistoryRequest::Amend(..)) => ("DBD_MODIFY_JOB", Anyone),
        Request::History(HistoryRequest::EndRunaways(..)) => ("DBD_FIX_RUNAWAY_JOB", AdminLevel::Operator),
    }
}

pub(super) fn name_of(request: &Request) -> &'static str {
    describe(request).0
}

impl Caller {
    /// Every request passes here first.
    pub(super) fn may_send(&self, request: &Request) -> Result<(), Cause> {
        if self.level >= describe(request).1 { Ok(()) } else { Err(Cause::AccessDenied) }
    }

    pub fn is_operator(&self) -> bool {
        self.level >= AdminLevel::Operator
    }
}

impl Service {
    /// Whether it is root or `SlurmUser`.
    pub(crate) fn runs_for(&self, uid: Uid) -> bool {
        uid == Uid::ROOT || uid == self.slurm_uid
    }

    /// The name under which the caller may coordinate accounts, unless `DisableCoordDBD` is set.
    pub(crate) fn as_coordinator<'a>(&self, caller: &'a Caller) -> Option<&'a Name> {
        caller.name.as_ref().filter(|_| !self.config().ignores_coordinators)
    }

    pub(super) async fn look_up(&self, uid: Uid) -> Option<Name> {
        let preserves_case = self.config().preserves_user_case;
        let found = tokio::task::spawn_blocking(move || -> nix::Result<Option<Name>> {
            let Some(user) = User::from_uid(uid.0.into())? else { return Ok(None) };
            let name = if preserves_case { user.name.clone() } else { user.name.to_lowercase() };
            // `Ada` must not get the rights of another user who is called `ada`.
            let is_anothers = name != user.name && User::from_name(&name)?.is_some_and(|other| other.uid != user.uid);
            if is_anothers {
                tracing::warn!("user {} is not taken for {name}, who is another; set PreserveCaseUser", user.name);
            }
            Ok((!is_anothers).then(|| name.into()))
        });
        found.await.ok()?.inspect_err(|error| tracing::error!("cannot look up uid {uid}: {error}")).ok()?
    }

    pub(super) fn identify(&self, uid: Uid, name: Option<Name>, registry: &Registry) -> Caller {
        let level = if self.runs_for(uid) {
            AdminLevel::Administrator
        } else {
            name.clone().and_then(|name| registry.member(name)).map_or(AdminLevel::None, |member| member.admin_level)
        };
        Caller { uid, name, level }
    }
}
