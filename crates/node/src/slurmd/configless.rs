//! A node with no configuration of its own keeps the controller's in its spool, and shows commands the way there.

use std::fs;
use std::io;
use std::os::unix::fs::{chown, symlink};
use std::path::{self, Path, PathBuf};

use nix::unistd::geteuid;
use sluice_config::{CACHE_FOLDER, Config, Settings};
use sluice_model::Uid;
use sluice_protocol::Authenticator;
use sluice_protocol::configless::{Fetcher, Source};

use super::{Error, Options, PROGRAM, spool};
use crate::{hardware, inspect};

const CACHE: &str = "conf-cache";

/// Fetches the files, if that is how this daemon gets them. The options then name the copy.
pub(super) fn prepare(options: Options) -> Result<Options, Error> {
    let Source::Controller(fetcher) = Source::for_daemon(options.config_file.as_deref(), &options.fetching) else {
        return Ok(options);
    };
    let bundle = fetcher.fetch_patiently(|error| sluice_daemon::complain_early(PROGRAM, error))?;
    let config = bundle.read(Config::load)?;
    let (folder, owner) = (spool_dir(&config, options.node.as_deref()), config.settings.slurmd_uid()?);
    make_spool(&folder, owner, &config.settings).map_err(|cause| Error::Spool { folder: folder.clone(), cause })?;
    let cache = folder.join(CACHE);
    let config_file = bundle.install(&cache, owner)?;
    if let Err(error) = show_to_commands(&cache) {
        sluice_daemon::complain_early(
            PROGRAM,
            format_args!("cannot link {CACHE_FOLDER} to the configuration: {error}"),
        );
    }
    Ok(Options { config_file: Some(config_file), fetcher: Some(fetcher), ..options })
}

/// Reads the keys and certificates anew, and fetches the files again. What cannot be had stays as it was.
pub(super) async fn refresh(options: &Options, authenticator: &Authenticator) {
    authenticator.reload();
    let Some((fetcher, file)) = options.fetcher.clone().zip(options.config_file.clone()) else { return };
    let authenticator = authenticator.clone();
    if let Ok(Err(error)) = tokio::task::spawn_blocking(move || fetch_again(&fetcher, &authenticator, &file)).await {
        tracing::error!("keeping the files as they were: {error}");
    }
}

fn fetch_again(fetcher: &Fetcher, authenticator: &Authenticator, file: &Path) -> Result<(), Error> {
    let bundle = fetcher.fetch_again(authenticator)?;
    bundle.read(Config::load)?;
    bundle.install(file.parent().unwrap_or(file), Uid(geteuid().as_raw()))?;
    Ok(())
}

/// A dynamic node is in no file.
fn spool_dir(config: &Config, node: Option<&str>) -> PathBuf {
    let (pattern, host) = (&config.settings.slurmd_spool_dir, hardware::short_host_name());
    let folder = match inspect::find_node(config, node) {
        Ok(spec) => pattern.for_node(&spec.name, &spec.host_name),
        Err(_) => pattern.for_node(node.unwrap_or(host.as_str()), &host),
    };
    path::absolute(&folder).unwrap_or(folder)
}

fn make_spool(folder: &Path, owner: Uid, settings: &Settings) -> io::Result<()> {
    let is_new = !folder.exists();
    spool::secure(folder, |uid| uid == Uid::ROOT || uid == owner || settings.slurm_uid().is_ok_and(|it| it == uid))?;
    if is_new && geteuid().is_root() { chown(folder, Some(owner.0), None) } else { Ok(()) }
}

/// A folder in that place is `sackd`'s, and stays.
fn show_to_commands(cache: &Path) -> io::Result<()> {
    let link = Path::new(CACHE_FOLDER);
    if link.is_dir() && !link.is_symlink() {
        return Ok(());
    }
    let folder = link.parent().unwrap_or(link);
    spool::secure(folder, |_| true)?;
    let draft = folder.join(format!(".conf-{:016x}", fastrand::u64(..)));
    symlink(cache, &draft)?;
    fs::rename(&draft, link)
}
