//! The keys under `/sluice/NAME/`, and the values of the small ones. Numbers are 16 hexadecimal digits, so that etcd
//! orders them.

use std::time::Duration;

use sluice_model::Epoch;

use super::api::{Compare, Op, Pair};
use super::client::Client;
use crate::{Fault, WriteVersion};

const DIGITS: usize = 16;

#[derive(Clone)]
pub struct Keys(String);

impl Keys {
    pub fn new(name: &str) -> Self {
        Self(format!("/sluice/{name}/"))
    }

    /// The write version, in decimal.
    pub fn version(&self) -> Vec<u8> {
        self.key("version")
    }

    /// A `Reign`.
    pub fn epoch(&self) -> Vec<u8> {
        self.key("epoch")
    }

    /// Only its revision matters.
    pub fn heartbeat(&self) -> Vec<u8> {
        self.key("heartbeat")
    }

    /// The position at which the log ends.
    pub fn head(&self) -> Vec<u8> {
        self.key("head")
    }

    /// A `Base`.
    pub fn base(&self) -> Vec<u8> {
        self.key("base")
    }

    /// The `Base`, without its length, of the last checkpoint that was begun. It only rises.
    pub fn draft(&self) -> Vec<u8> {
        self.key("draft")
    }

    pub fn log(&self, position: u64) -> Vec<u8> {
        self.key(&format!("log/{position:016x}"))
    }

    /// Those of a later checkpoint sort later.
    pub fn checkpoint(&self, base: Base, position: u64) -> Vec<u8> {
        self.key(&format!("checkpoint/{:016x}/{:016x}/{position:016x}", base.epoch, base.log_position))
    }

    fn key(&self, name: &str) -> Vec<u8> {
        format!("{}{name}", self.0).into()
    }
}

pub fn number(value: u64) -> Vec<u8> {
    format!("{value:016x}").into()
}

/// That of a key of the log or of a checkpoint.
pub fn position_of(key: &[u8]) -> Option<u64> {
    parse_number(str::from_utf8(key.last_chunk::<DIGITS>()?).ok()?)
}

fn parse_number(text: &str) -> Option<u64> {
    // With room to spare, so that sums of positions cannot overflow.
    u64::from_str_radix(text, 16).ok().filter(|&number| number < 1 << 62)
}

/// One controller's time as the leader.
#[derive(Clone, PartialEq)]
pub struct Reign {
    pub epoch: Epoch,
    /// Tells two take-overs apart that agree in all else.
    pub nonce: u64,
    /// Empty once it has resigned.
    pub leader: String,
}

impl Reign {
    pub fn value(&self) -> Vec<u8> {
        format!("{:016x} {:016x} {}", self.epoch.0, self.nonce, self.leader).into()
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.splitn(3, ' ');
        let epoch = Epoch(parse_number(words.next()?)?);
        Some(Self { epoch, nonce: u64::from_str_radix(words.next()?, 16).ok()?, leader: words.next()?.into() })
    }
}

/// The checkpoint that the log goes on from. At first it is empty.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Base {
    /// In which it was written.
    pub epoch: u64,
    pub log_position: u64,
    /// The position at which the checkpoint itself ends.
    pub length: u64,
}

impl Base {
    /// That of a later checkpoint sorts later.
    pub fn value(self) -> Vec<u8> {
        format!("{:016x} {:016x} {:016x}", self.epoch, self.log_position, self.length).into()
    }

    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(' ').map(parse_number);
        Some(Self { epoch: numbers.next()??, log_position: numbers.next()??, length: numbers.next()?? })
    }
}

/// The small keys at one moment.
#[derive(Clone, PartialEq)]
pub struct Status {
    pub version: WriteVersion,
    /// `None`: there are no keys yet.
    pub reign: Option<Reign>,
    pub head: u64,
    pub base: Base,
    /// Those of `Status::keys`.
    revisions: [i64; 5],
}

impl Status {
    fn keys(keys: &Keys) -> [Vec<u8>; 5] {
        [keys.version(), keys.epoch(), keys.head(), keys.base(), keys.heartbeat()]
    }

    pub fn read(client: &Client, keys: &Keys, patience: Duration) -> Result<Self, Fault> {
        let outcome = client.read(Self::keys(keys).map(Op::get).into(), patience)?;
        let pairs = Self::keys(keys).map(|key| outcome.pair(&key));
        let revisions = pairs.map(|pair| pair.map_or(0, |pair| pair.mod_revision));
        if pairs.iter().all(Option::is_none) {
            return Ok(Self { version: WriteVersion::LATEST, reign: None, head: 0, base: Base::default(), revisions });
        }
        let [version, reign, head, base, _] = pairs;
        Ok(Self {
            // First, as a later version may lay the rest out otherwise.
            version: WriteVersion::readable(parsed(version, |text| text.parse().ok())?)?,
            reign: Some(parsed(reign, Reign::parse)?),
            head: parsed(head, parse_number)?,
            base: parsed(base, Base::parse)?,
            revisions,
        })
    }

    pub fn epoch(&self) -> Epoch {
        self.reign.as_ref().map_or(Epoch(0), |reign| reign.epoch)
    }

    /// That nobody has shown a sign of life since.
    pub fn still_holds(&self, keys: &Keys) -> Vec<Compare> {
        Self::keys(keys).into_iter().zip(self.revisions).map(|(key, seen)| Compare::unchanged(key, seen)).collect()
    }
}

fn parsed<T>(pair: Option<&Pair>, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, Fault> {
    pair.and_then(|pair| str::from_utf8(&pair.value).ok()).and_then(parse).ok_or(Fault::NotState)
}
