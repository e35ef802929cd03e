//! Where a command or a daemon gets its configuration: from a file, or else from the controller.
//!
//! A node runs what it fetches as root, and what the files say of `SlurmUser` is only their sender's word. So the first
//! fetch believes a server only if it proves to be root, this process's own user, or this machine's account `slurm`,
//! for which `SLUICE_SLURM_USER` can name another. Later fetches go by the configuration in force.

mod bundle;
pub(crate) mod dns;
pub(crate) mod servers;

use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sluice_config::{AuthType, Config, Faults, KeyFiles, Settings, SiteTls, cached_file, local_file, locate};
use sluice_model::message::{Query, Reply, Request};
use sluice_model::{Name, Refusal};

pub use self::bundle::Bundle;
use self::servers::Server;
use crate::auth::{Proof, own_identity};
use crate::endpoint::TcpAddress;
use crate::{Authenticator, Connection, Error, back_off};

const USUAL_SLURM_USER: &str = "slurm";
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error(transparent)]
    Config(#[from] Faults),
    #[error("{0:?} is no list of controllers such as HOST[:PORT],[IPV6-ADDRESS][:PORT]")]
    BadServers(String),
    #[error("there is no {}, and no SLURM_CONF_SERVER or DNS SRV record names a controller to ask", .0.display())]
    NoServers(PathBuf),
    #[error("there is no {}, and DNS cannot be asked for a controller: {}", .0.display(), .1)]
    Dns(PathBuf, io::Error),
    #[error("cannot fetch the configuration: {0}")]
    Connection(#[from] Error),
    #[error("cannot fetch the configuration: {0} The controller needs SlurmctldParameters=enable_configless")]
    Refused(Refusal),
    #[error("cannot fetch the configuration: {0} (SlurmUser is taken to be {1}; SLUICE_SLURM_USER names another)")]
    Distrust(Error, Name),
    #[error("cannot keep the fetched configuration in {}: {}", .0.display(), .1)]
    Cache(PathBuf, io::Error),
}

impl FetchError {
    fn is_transient(&self) -> bool {
        matches!(self, Self::Dns(..)) || matches!(self, Self::Connection(error) if error.is_transient())
    }
}

/// What a command line says about fetching.
#[derive(Clone, Debug, Default)]
pub struct FetchOptions {
    pub servers: Option<String>,
    pub auth_info: Option<String>,
    pub authority: Option<PathBuf>,
    pub key_files: KeyFiles,
}

pub enum Source {
    File(PathBuf),
    Controller(Fetcher),
}

impl Source {
    /// A daemon that keeps a copy for commands never starts from that copy, which may be stale.
    pub fn for_daemon(explicit: Option<&Path>, options: &FetchOptions) -> Self {
        match local_file(explicit).filter(|_| options.servers.is_none()) {
            Some(file) => Self::File(file),
            None => Self::Controller(Fetcher { host_file: locate(explicit), options: options.clone() }),
        }
    }

    fn for_command(explicit: Option<&Path>) -> Self {
        match Self::for_daemon(explicit, &FetchOptions::default()) {
            Self::File(file) => Self::File(file),
            controller @ Self::Controller(_) => cached_file().map_or(controller, Self::File),
        }
    }

    /// It keeps no copy.
    pub fn config(&self) -> Result<Config, FetchError> {
        self.read(Config::load, |config| &mut config.settings)
    }

    fn read<T>(
        &self,
        load: fn(&Path) -> Result<T, Faults>,
        settings_of: fn(&mut T) -> &mut Settings,
    ) -> Result<T, FetchError> {
        let fetcher = match self {
            Self::File(file) => return Ok(load(file)?),
            Self::Controller(fetcher) => fetcher,
        };
        let mut loaded = match fetcher.fetch() {
            // Nothing suggests that this site is configless, so what is amiss is the file.
            Err(FetchError::NoServers(file) | FetchError::Dns(file, _)) => load(&file)?,
            fetched => fetched?.read(load)?,
        };
        settings_of(&mut loaded).path.clone_from(&fetcher.host_file);
        Ok(loaded)
    }
}

/// For a command. `explicit` is from `-f`.
pub fn settings(explicit: Option<&Path>) -> Result<Settings, FetchError> {
    Source::for_command(explicit).read(Settings::load, |settings| settings)
}

/// For a command.
pub fn config() -> Result<Config, FetchError> {
    Source::for_command(None).config()
}

#[derive(Clone, Debug)]
pub struct Fetcher {
    /// Where this host's `slurm.conf` would be. Its keys and certificates are beside that.
    host_file: PathBuf,
    options: FetchOptions,
}

impl Fetcher {
    /// For a daemon's start: it waits for as long as no controller answers.
    pub fn fetch_patiently(&self, complain: impl Fn(&FetchError)) -> Result<Bundle, FetchError> {
        let mut pause = FIRST_PAUSE;
        loop {
            match self.fetch() {
                Err(error) if error.is_transient() => complain(&error),
                outcome => return outcome,
            }
            std::thread::sleep(pause.mul_f32(0.5 + fastrand::f32() / 2.0));
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// For a daemon that runs. It blocks.
    pub fn fetch_again(&self, authenticator: &Authenticator) -> Result<Bundle, FetchError> {
        self.ask_in_turn(authenticator.settings(), |_| Ok(authenticator.clone()))
    }

    fn fetch(&self) -> Result<Bundle, FetchError> {
        let slurm_user = env::var("SLUICE_SLURM_USER").unwrap_or_else(|_| USUAL_SLURM_USER.into());
        let settings = Settings {
            slurm_user: slurm_user.into(),
            slurmd_user: Name::from(own_identity().uid.0.to_string()),
            site_tls: self.options.authority.clone().map(SiteTls::trusting),
            key_files: self.options.key_files.clone(),
            ..Settings::before_fetching(&self.host_file, self.options.auth_info.as_deref())?
        };
        let choose = |proof: &Proof| {
            let auth = if proof.is_munge() { AuthType::Munge } else { AuthType::Slurm };
            Authenticator::for_first_fetch(&Settings { auth, ..settings.clone() })
        };
        self.ask_in_turn(&settings, choose).map_err(|error| match error {
            FetchError::Connection(error @ Error::Authentication(_)) => {
                FetchError::Distrust(error, settings.slurm_user.clone())
            }
            other => other,
        })
    }

    /// Of several failures, one that needs an administrator counts before one that may pass.
    fn ask_in_turn(
        &self,
        settings: &Settings,
        choose: impl Fn(&Proof) -> Result<Authenticator, Error>,
    ) -> Result<Bundle, FetchError> {
        let mut failures = Vec::new();
        for Server { host, port } in self.servers()? {
            let address = TcpAddress::new(settings, &host, port);
            let connection = Connection::introduce(&address, settings.message_timeout.max(FIRST_PAUSE), &choose);
            match connection.map_err(FetchError::from).and_then(|connection| self.ask(connection)) {
                Ok(bundle) => return Ok(bundle),
                Err(error) => failures.push(error),
            }
        }
        let gravest = failures.into_iter().min_by_key(FetchError::is_transient);
        Err(gravest.unwrap_or_else(|| FetchError::NoServers(self.host_file.clone())))
    }

    fn servers(&self) -> Result<Vec<Server>, FetchError> {
        let from_environment = || env::var_os("SLURM_CONF_SERVER").filter(|list| !list.is_empty());
        match self.options.servers.clone().or_else(|| Some(from_environment()?.to_string_lossy().into())) {
            Some(list) => servers::parse(&list).ok_or(FetchError::BadServers(list)),
            None => dns::controllers().map_err(|error| FetchError::Dns(self.host_file.clone(), error)),
        }
    }

    fn ask(&self, mut connection: Connection) -> Result<Bundle, FetchError> {
        let unexpected = || FetchError::from(Error::Malformed("not the configuration".into()));
        let first = back_off::until_admitted(|| {
            connection.send(&Request::Query(Query::ConfigFiles))?;
            back_off::heed(connection.receive()?)
        });
        let mut bundle = match first? {
            Reply::Edition(edition) => Bundle::new(edition, &self.host_file),
            Reply::Refused(refusal) => return Err(FetchError::Refused(refusal)),
            _ => return Err(unexpected()),
        };
        loop {
            match connection.receive()? {
                Reply::ConfigFile(file) => bundle.add(file)?,
                Reply::End => return Ok(bundle),
                _ => return Err(unexpected()),
            }
        }
    }
}
