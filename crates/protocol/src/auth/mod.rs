//! Proofs of identity in the site's `AuthType`, and which users count as the cluster's daemons.
//!
//! A proof covers its maker's role and one TLS session, so it can be neither replayed nor reflected.

mod certificates;
mod jwks;
mod key;
pub(crate) mod key_file;
mod munge;
pub(crate) mod version_one;
pub(crate) mod voucher;

use std::os::fd::AsFd;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use minicbor::{Decode, Encode};
use nix::unistd::{getegid, geteuid};
use sluice_config::{AuthType, Settings};
use sluice_model::{Gid, Identity, Uid};
use tokio::sync::Semaphore;

pub(crate) use self::key::Key;
use self::munge::Munge;
use crate::Error;
use crate::socket::peer_identity;
use crate::tls::Binding;
use crate::token::Tokens;

/// Calls to `munged` or a vouching daemon that may each block a thread at one time.
const MAX_BLOCKING_CALLS: usize = 16;

#[derive(Clone, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Proof(#[cbor(n(0), with = "minicbor::bytes")] Vec<u8>);

impl Proof {
    pub fn is_munge(&self) -> bool {
        self.0.starts_with(b"MUNGE:")
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Client,
    Server,
}

impl Role {
    /// What a proof in this role states.
    fn statement(self, binding: Binding) -> Vec<u8> {
        let label = match self {
            Self::Client => b"sluice client",
            Self::Server => b"sluice server",
        };
        [&label[..], &binding.0].concat()
    }
}

enum Method {
    Munge(Munge),
    Key(Key),
    /// In a command, which hears of no reconfiguration and so reads the file for each connection.
    Reread(Key),
    /// For those who cannot read the key.
    Vouched,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Authenticator(Arc<Inner>);

struct Inner {
    settings: Settings,
    daemon_users: OnceLock<Vec<Uid>>,
    method: OnceLock<Method>,
    certificates: certificates::Certificates,
    tokens: RwLock<Option<Arc<Tokens>>>,
    blocking_calls: Arc<Semaphore>,
}

impl Authenticator {
    /// Loads the key or libmunge now, so call it before giving up root.
    pub fn for_daemon(settings: &Settings) -> Result<Self, Error> {
        for user in [settings.slurm_uid(), settings.slurmd_uid()] {
            user.map_err(|error| Error::Authentication(error.to_string()))?;
        }
        Self::for_first_fetch(settings)
    }

    /// It needs the key itself, as nobody can be found to vouch without a configuration. `SlurmUser` need not exist.
    pub(crate) fn for_first_fetch(settings: &Settings) -> Result<Self, Error> {
        let this = Self::for_command(settings);
        let users = this.daemon_users();
        let method = match settings.auth {
            AuthType::Munge => Method::Munge(Munge::load(settings)?),
            AuthType::Slurm => Method::Key(Key::load(settings, users)?),
            AuthType::Local => return Ok(this),
        };
        this.0.method.get_or_init(|| method);
        Ok(this)
    }

    /// Loads nothing until a connection goes over TCP.
    pub fn for_command(settings: &Settings) -> Self {
        Self(Arc::new(Inner {
            settings: settings.clone(),
            daemon_users: OnceLock::new(),
            method: OnceLock::new(),
            certificates: Default::default(),
            tokens: RwLock::default(),
            blocking_calls: Arc::new(Semaphore::new(MAX_BLOCKING_CALLS)),
        }))
    }

    /// Reads the keys of `auth/slurm` and the site's certificates anew. What has a fault is logged, and stays as it was.
    pub fn reload(&self) {
        for error in
            [self.key().map_or(Ok(()), Key::reload), self.load_certificates()].into_iter().filter_map(Result::err)
        {
            tracing::error!("keeping what was read before: {error}");
        }
    }

    /// For a daemon with no `Listener`. Under `auth/slurm` it vouches for this machine's users, and never returns.
    pub async fn vouch(self) {
        if let Some(key) = self.key().cloned() {
            voucher::serve(self, key, crate::limits::Limits::for_this_process()).await;
        }
    }

    /// For the controller and `slurmdbd`: loads the keys of `auth/jwt`, if the site has it.
    pub fn accept_tokens(&self) -> Result<(), Error> {
        self.replace_tokens(Tokens::configured(self.settings())?);
        Ok(())
    }

    /// A token that was presented before stays good only if one of the new keys has signed it.
    pub fn replace_tokens(&self, tokens: Option<Tokens>) {
        *self.0.tokens.write().unwrap_or_else(PoisonError::into_inner) = tokens.map(Arc::new);
    }

    /// `None` until they are accepted.
    pub fn tokens(&self) -> Option<Arc<Tokens>> {
        self.0.tokens.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// `AccountingStoragePass` can name another MUNGE for that.
    pub fn for_slurmdbd(&self) -> Self {
        let settings = self.settings();
        match settings.accounting.munge_socket.clone().filter(|_| settings.auth == AuthType::Munge) {
            None => self.clone(),
            munge_socket => Self::for_command(&Settings { munge_socket, ..settings.clone() }),
        }
    }

    /// Whether this is root, `SlurmUser` or `SlurmdUser`.
    pub fn is_daemon_user(&self, uid: Uid) -> bool {
        uid == Uid::ROOT || self.daemon_users().contains(&uid)
    }

    fn daemon_users(&self) -> &[Uid] {
        let settings = self.settings();
        self.0.daemon_users.get_or_init(|| settings.slurm_uid().into_iter().chain(settings.slurmd_uid()).collect())
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        match self.0.method.get()? {
            Method::Key(key) | Method::Reread(key) => Some(key),
            Method::Munge(_) | Method::Vouched => None,
        }
    }

    /// Fails unless `server` may be believed and be told secrets.
    pub(crate) fn check_server(&self, server: Identity) -> Result<Identity, Error> {
        // A private cluster's own user is known without the cost of a look-up.
        let is_own = self.settings().auth == AuthType::Local && server.uid == own_identity().uid;
        if is_own || self.is_daemon_user(server.uid) {
            return Ok(server);
        }
        Err(Error::Authentication(format!("the server runs as uid {}, not SlurmUser, SlurmdUser or root", server.uid)))
    }

    pub(crate) fn check_local_server(&self, socket: &impl AsFd) -> std::io::Result<Identity> {
        peer_identity(socket).and_then(|server| self.check_server(server).ok()).ok_or_else(|| {
            std::io::Error::other("its socket is held by another user, or from outside this user namespace")
        })
    }

    pub(crate) fn prove(&self, role: Role, binding: Binding) -> Result<Proof, Error> {
        match (self.method()?, role) {
            (Method::Munge(munge), _) => munge.prove(&role.statement(binding)),
            (Method::Key(key), _) => key.prove(own_identity(), &role.statement(binding)),
            (Method::Reread(key), _) => {
                _ = key.reload();
                key.prove(own_identity(), &role.statement(binding))
            }
            (Method::Vouched, Role::Client) => voucher::prove_client(self, binding),
            (Method::Vouched, Role::Server) => Err(needs_key()),
        }
    }

    /// Who made `proof` in `role`.
    pub(crate) fn verify(&self, role: Role, binding: Binding, proof: &Proof) -> Result<Identity, Error> {
        match (self.method()?, role) {
            (Method::Munge(munge), _) => munge.verify(&role.statement(binding), proof),
            (Method::Key(key) | Method::Reread(key), _) => key.verify(&role.statement(binding), proof),
            (Method::Vouched, Role::Server) => voucher::verify_server(self, binding, proof),
            (Method::Vouched, Role::Client) => Err(needs_key()),
        }
    }

    /// Runs `prove` or `verify` where it cannot stall the async runtime.
    pub(crate) async fn off_thread<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        if self.key().is_some() {
            return call(self);
        }
        let permit = Arc::clone(&self.0.blocking_calls).acquire_owned().await;
        let this = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            call(&this)
        });
        task.await.map_err(std::io::Error::other)?
    }

    fn method(&self) -> Result<&Method, Error> {
        if let Some(method) = self.0.method.get() {
            return Ok(method);
        }
        let method = match self.settings().auth {
            AuthType::Munge => Method::Munge(Munge::load(self.settings())?),
            AuthType::Slurm => Key::load(self.settings(), self.daemon_users()).map_or(Method::Vouched, Method::Reread),
            AuthType::Local => return Err(Error::Authentication("auth/local does not work over TCP".into())),
        };
        Ok(self.0.method.get_or_init(|| method))
    }
}

pub(crate) fn own_identity() -> Identity {
    Identity { uid: Uid(geteuid().as_raw()), gid: Gid(getegid().as_raw()) }
}

fn needs_key() -> Error {
    Error::Authentication("only a process that can read slurm.key can accept connections".into())
}

fn other_session() -> Error {
    Error::Authentication("the proof was made for another connection".into())
}
