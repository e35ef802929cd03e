//! Strings that are cheap to clone, because snapshots and jobs share them, and that take one word each.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use arcstr::ArcStr;
use bstr::BStr;
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};
use triomphe::ThinArc;

/// Bytes from a user, such as an argument, a path or a job name. They need not be UTF-8.
///
/// `Display` replaces what is not UTF-8, so it is for messages; output that users parse writes the bytes.
#[derive(Clone)]
pub struct Text(ThinArc<(), u8>);

impl Text {
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.slice
    }

    pub fn as_os_str(&self) -> &OsStr {
        OsStr::from_bytes(self)
    }

    pub fn as_path(&self) -> &Path {
        Path::new(self.as_os_str())
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl Default for Text {
    fn default() -> Self {
        static EMPTY: LazyLock<Text> = LazyLock::new(|| "".into());
        EMPTY.clone()
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.as_bytes(), other.as_bytes()) || self.as_bytes() == other.as_bytes()
    }
}

impl Eq for Text {}

impl Ord for Text {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_bytes().cmp(other.as_bytes())
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

macro_rules! text_from {
    ($($source:ty: $value:ident => $bytes:expr;)*) => {$(
        impl From<$source> for Text {
            fn from($value: $source) -> Self {
                Self(ThinArc::from_header_and_slice((), $bytes))
            }
        }
    )*};
}

text_from! {
    &[u8]: bytes => bytes;
    Vec<u8>: bytes => &bytes;
    &str: text => text.as_bytes();
    String: text => text.as_bytes();
    &OsStr: text => text.as_bytes();
    OsString: text => text.as_bytes();
    &Path: path => path.as_os_str().as_bytes();
    PathBuf: path => path.as_os_str().as_bytes();
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(BStr::new(self.as_bytes()), f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(BStr::new(self.as_bytes()), f)
    }
}

impl<C> Encode<C> for Text {
    fn encode<W: encode::Write>(&self, e: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        e.bytes(self)?.ok()
    }
}

impl<C> Decode<'_, C> for Text {
    fn decode(d: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        d.bytes().map(Self::from)
    }
}

/// The name of something that a site defines: a node, partition, feature, licence, user or account.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(ArcStr);

impl Name {
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    #[inline]
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Name {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<String> for Name {
    fn from(name: String) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl<C> Encode<C> for Name {
    fn encode<W: encode::Write>(&self, e: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        e.str(&self.0)?.ok()
    }
}

impl<C> Decode<'_, C> for Name {
    fn decode(d: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        d.str().map(Self::from)
    }
}

/// The system's words for an error, without Rust's "(os error 2)".
pub fn describe(error: &std::io::Error) -> String {
    error.to_string().split(" (os error").take(1).collect()
}
