//! Strings from a fixed set. A list of them is a list of flags.

use serde_json::{Value, json};

use super::{Data, Reading, Taken};
use crate::{Problem, Version, Versions};

pub trait Vocabulary: Copy + PartialEq + 'static {
    const WORDS: &[(Self, &str, Versions)];

    fn named(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(word)).map(|(value, ..)| *value)
    }
}

/// Declares an enum whose variants are the API's words:
/// `words!(pub Flag: MAINT, Sockets = "sockets", USER_DELETE since V41, OLD until V41)`.
macro_rules! words {
    ($visibility:vis $name:ident: $($word:ident $(= $spelling:literal)? $(since $first:ident)? $(until $last:ident)?),+ $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, clippy::enum_variant_names)]
        $visibility enum $name {
            $($word),+
        }

        impl $crate::shape::Vocabulary for $name {
            const WORDS: &[(Self, &str, $crate::Versions)] = &[$((
                Self::$word,
                [$($spelling,)? stringify!($word)][0],
                $crate::Versions::ALL$(.since($crate::Version::$first))?$(.until($crate::Version::$last))?,
            )),+];
        }

        impl $crate::shape::Described for $name {
            fn schema(book: &mut $crate::shape::Book) -> serde_json::Value {
                $crate::shape::word_schema::<Self>(book.version)
            }

            fn blank(_: $crate::Version) -> $crate::shape::Data {
                $crate::shape::Data::Absent
            }
        }

        impl $crate::shape::Shown for $name {
            fn show(&self, version: $crate::Version) -> $crate::shape::Data {
                $crate::shape::show_word(*self, version)
            }
        }

        impl $crate::shape::Taken for $name {
            fn take(value: &serde_json::Value, reading: &mut $crate::shape::Reading) -> Result<Self, $crate::Problem> {
                $crate::shape::take_word(value, reading)
            }
        }
    };
}

pub(crate) use words;

fn words_of<V: Vocabulary>(version: Version) -> impl Iterator<Item = (V, &'static str)> {
    V::WORDS.iter().filter(move |(.., versions)| versions.contains(version)).map(|(value, word, _)| (*value, *word))
}

pub fn word_schema<V: Vocabulary>(version: Version) -> Value {
    json!({"type": "string", "enum": words_of::<V>(version).map(|(_, word)| word).collect::<Vec<_>>()})
}

/// A word that the version lacks is left out.
pub fn show_word<V: Vocabulary>(value: V, version: Version) -> Data {
    words_of::<V>(version).find(|(known, _)| *known == value).map_or(Data::Absent, |(_, word)| Data::Text(word.into()))
}

pub fn take_word<V: Vocabulary>(value: &Value, reading: &mut Reading) -> Result<V, Problem> {
    let given = String::take(value, reading)?;
    let found = words_of::<V>(reading.version).find(|(_, word)| word.eq_ignore_ascii_case(&given));
    found.map(|(value, _)| value).ok_or_else(|| {
        let known: Vec<_> = words_of::<V>(reading.version).map(|(_, word)| word).collect();
        Problem::unknown_word(format_args!("expected one of {}", known.join(", ")))
    })
}
