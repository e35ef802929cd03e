//! `StateSaveLocation`: a folder, or `etcd://HOST:PORT,.../NAME?OPTION=PATH&...`.

use std::fmt;
use std::net::Ipv6Addr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::given::Given;
use crate::keys::ClusterKey::{self, AccountingStorageType, StateSaveLocation};
use crate::report::Report;

const SCHEME: &str = "etcd://";
const DEFAULT_PORT: u16 = 2379;
const DEFAULT_LOCAL_FOLDER: &str = "/var/spool/slurmctld";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StateLocation {
    Folder(PathBuf),
    Etcd(EtcdLocation),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EtcdLocation {
    /// Each is `HOST:PORT`. Never empty.
    pub members: Vec<String>,
    /// Tells this cluster's keys from another's.
    pub name: String,
    /// `None`: plain TCP.
    pub tls: Option<EtcdTls>,
    pub local_folder: PathBuf,
}

/// PEM files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EtcdTls {
    pub authority: PathBuf,
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
}

impl StateLocation {
    pub(crate) fn new(keys: &Given<ClusterKey>, report: &mut Report) -> Self {
        let location = keys.text(StateSaveLocation).parse().unwrap_or_else(|cause: String| {
            keys.fault(StateSaveLocation, &cause, report);
            Self::Folder(PathBuf::new())
        });
        if let (Self::Etcd(etcd), Some(entry)) = (&location, keys.entry(StateSaveLocation)) {
            let mut warn = |cause: &str| report.warn(&entry.place, format!("StateSaveLocation: {cause}"));
            if etcd.tls.as_ref().is_none_or(|tls| tls.certificate_and_key.is_none()) {
                warn("whoever can reach etcd can run jobs as any user; protect it, and give ca, cert and key");
            }
            if !keys.text(AccountingStorageType).ends_with("slurmdbd") {
                warn("with no slurmdbd, each controller has only the history of the times when it led");
            }
        }
        location
    }

    /// Where a controller keeps the files that are not part of the state.
    pub fn local_folder(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            Self::Etcd(etcd) => &etcd.local_folder,
        }
    }
}

impl crate::Settings {
    pub fn local_state_folder(&self) -> &Path {
        self.state_location.local_folder()
    }
}

impl FromStr for StateLocation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_at_checked(SCHEME.len()) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case(SCHEME) => etcd(rest).map(Self::Etcd),
            _ if text.contains("://") => Err(format!("expected a folder, or {SCHEME}HOST:PORT,.../NAME")),
            _ => Ok(Self::Folder(text.into())),
        }
    }
}

fn etcd(text: &str) -> Result<EtcdLocation, String> {
    let (address, options) = text.split_once('?').unwrap_or((text, ""));
    let (members, name) = address.split_once('/').unwrap_or((address, ""));
    let name = name.trim_end_matches('/');
    if !is_word(name) {
        return Err(format!("expected {SCHEME}HOST:PORT,.../NAME, with a NAME of letters, digits, '.', '_' and '-'"));
    }
    let [mut authority, mut certificate, mut key, mut local]: [Option<PathBuf>; 4] = Default::default();
    for option in options.split('&').filter(|option| !option.is_empty()) {
        let (word, path) = option.split_once('=').unwrap_or((option, ""));
        let slot = match word.to_ascii_lowercase().as_str() {
            "ca" => &mut authority,
            "cert" => &mut certificate,
            "key" => &mut key,
            "local" => &mut local,
            _ => return Err(format!("{word} is not one of ca, cert, key and local")),
        };
        if !path.starts_with('/') || slot.replace(path.into()).is_some() {
            return Err(format!("{word} takes one absolute path"));
        }
    }
    let tls = match (authority, certificate, key) {
        (None, None, None) => None,
        (Some(authority), certificate, key) if certificate.is_some() == key.is_some() => {
            Some(EtcdTls { authority, certificate_and_key: certificate.zip(key) })
        }
        _ => return Err("cert and key go together, and need ca".into()),
    };
    Ok(EtcdLocation {
        members: members.split(',').map(|it| member(it.trim())).collect::<Result<_, _>>()?,
        name: name.into(),
        tls,
        local_folder: local.unwrap_or_else(|| DEFAULT_LOCAL_FOLDER.into()),
    })
}

fn member(text: &str) -> Result<String, String> {
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok().filter(|&port: &u16| port > 0)),
        None => (text, Some(DEFAULT_PORT)),
    };
    let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_host = bracketed.map_or_else(|| is_word(host), |address| address.parse::<Ipv6Addr>().is_ok());
    let port = port.filter(|_| is_host).ok_or_else(|| format!("the etcd member \"{text}\" is not HOST:PORT"))?;
    Ok(format!("{host}:{port}"))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

impl fmt::Display for EtcdLocation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{SCHEME}{}/{}", self.members.join(","), self.name)
    }
}

impl fmt::Display for StateLocation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(out, "{}", folder.display()),
            Self::Etcd(etcd) => write!(out, "{etcd}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_etcd_location_names_members_and_files() {
        let text = "ETCD://a:1, b,[::1]:3/lab/?CA=/ca&cert=/c&key=/k&local=/here";
        let Ok(StateLocation::Etcd(etcd)) = text.parse() else { panic!("{text}") };
        assert_eq!(etcd.to_string(), "etcd://a:1,b:2379,[::1]:3/lab");
        assert_eq!(etcd.local_folder, Path::new("/here"));
        let certificate_and_key = Some(("/c".into(), "/k".into()));
        assert_eq!(etcd.tls, Some(EtcdTls { authority: "/ca".into(), certificate_and_key }));
    }

    #[test]
    fn a_faulty_location_is_never_taken_for_a_folder() {
        let faulty = ["a", "/n", "a:0/n", "a,/n", "::1/n", "a/n/m", "a/n?ca=x", "a/n?cert=/c&key=/k", "a/n?x=/y"];
        for text in faulty.map(|rest| format!("{SCHEME}{rest}")).into_iter().chain(["etcds://a/n".into()]) {
            assert!(text.parse::<StateLocation>().is_err(), "{text}");
        }
    }
}
