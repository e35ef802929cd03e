//! What passes between Sluice and a script.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};
use mlua::{IntoLua, Lua};
pub use sluice_model::NO_VAL;
use sluice_model::{Name, Text};

/// `NO_VAL` for numbers of other widths.
pub const NO_VAL16: u32 = 0xfffe;
pub const NO_VAL64: f64 = u64::MAX as f64;
pub const INFINITE: u32 = u32::MAX;
pub const NICE_OFFSET: i64 = 1 << 31;
/// Added to a size of memory that is for each CPU.
pub const PER_CPU: f64 = (1_u64 << 63) as f64;

/// Deeper tables, and so those that hold themselves, are read as `nil`.
const DEEPEST: usize = 3;

pub type Table = BTreeMap<Text, Value>;

#[derive(Clone, Debug, Default, Encode, Decode)]
pub enum Value {
    #[default]
    #[n(0)]
    Nil,
    #[n(1)]
    Flag(#[n(0)] bool),
    #[n(2)]
    Integer(#[n(0)] i64),
    #[n(3)]
    Real(#[n(0)] f64),
    #[n(4)]
    Text(#[n(0)] Text),
    /// Counted from 1.
    #[n(5)]
    List(#[n(0)] Vec<Value>),
    #[n(6)]
    Table(#[n(0)] Table),
}

impl Value {
    /// Leaves out what is `nil`, as Lua does.
    pub fn table<K: Into<Text>>(fields: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Table(fields.into_iter().filter(|(_, it)| !it.is_nil()).map(|(name, it)| (name.into(), it)).collect())
    }

    pub fn shown(value: Option<impl std::fmt::Display>) -> Self {
        value.map(|value| value.to_string()).filter(|text| !text.is_empty()).into()
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn field(&self, name: &str) -> &Self {
        static NIL: Value = Value::Nil;
        if let Self::Table(table) = self { table.get(&name.into()).unwrap_or(&NIL) } else { &NIL }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&Text, &Self)> {
        if let Self::Table(table) = self { Some(table) } else { None }.into_iter().flatten()
    }

    /// As in Lua, a text of digits is a number too.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Flag(flag) => Some(f64::from(*flag)),
            Self::Integer(number) => Some(*number as f64),
            Self::Real(number) => Some(*number),
            Self::Text(text) => text.to_string().trim().parse().ok(),
            _ => None,
        }
        .filter(|number: &f64| number.is_finite())
    }

    /// Without its fraction.
    pub fn whole<T: TryFrom<i128>>(&self) -> Option<T> {
        (self.number()? as i128).try_into().ok()
    }

    pub fn text(&self) -> Option<Text> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Integer(number) => Some(number.to_string().into()),
            Self::Real(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub(crate) fn read(value: &mlua::Value, depth: usize) -> Self {
        match value {
            mlua::Value::Boolean(flag) => Self::Flag(*flag),
            mlua::Value::Integer(number) => Self::Integer(*number),
            mlua::Value::Number(number) => Self::Real(*number),
            mlua::Value::String(text) => Self::Text(Text::from(&*text.as_bytes())),
            mlua::Value::Table(table) if depth < DEEPEST && table.raw_len() > 0 => {
                Self::List(table.sequence_values().flatten().map(|item| Self::read(&item, depth + 1)).collect())
            }
            mlua::Value::Table(table) if depth < DEEPEST => {
                let pair = |(name, it)| Some((Self::read(&name, DEEPEST).text()?, Self::read(&it, depth + 1)));
                Self::table(table.pairs().flatten().filter_map(pair))
            }
            _ => Self::Nil,
        }
    }
}

/// As a script would find them.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Flag(one), Self::Flag(other)) => one == other,
            (Self::Integer(_) | Self::Real(_), Self::Integer(_) | Self::Real(_)) => self.number() == other.number(),
            (Self::Text(one), Self::Text(other)) => one == other,
            (Self::List(one), Self::List(other)) => one == other,
            (Self::Table(one), Self::Table(other)) => one == other,
            (Self::List(list), Self::Table(table)) | (Self::Table(table), Self::List(list)) => {
                list.is_empty() && table.is_empty()
            }
            _ => false,
        }
    }
}

impl IntoLua for Value {
    fn into_lua(self, lua: &Lua) -> mlua::Result<mlua::Value> {
        match self {
            Self::Nil => Ok(mlua::Value::Nil),
            Self::Flag(flag) => flag.into_lua(lua),
            Self::Integer(number) => number.into_lua(lua),
            Self::Real(number) => number.into_lua(lua),
            Self::Text(text) => lua.create_string(text.as_bytes())?.into_lua(lua),
            Self::List(items) => items.into_lua(lua),
            Self::Table(table) => {
                lua.create_table_from(table.into_iter().map(|(name, value)| (Self::Text(name), value)))?.into_lua(lua)
            }
        }
    }
}

macro_rules! value_from {
    ($($source:ty: $it:ident => $value:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    bool: it => Self::Flag(it);
    u16: it => Self::Integer(it.into());
    u32: it => Self::Integer(it.into());
    i64: it => Self::Integer(it);
    u64: it => i64::try_from(it).map_or(Self::Real(it as f64), Self::Integer);
    f64: it => Self::Real(it);
    Text: it => Self::Text(it);
    Name: it => it.as_str().into();
    &str: it => Self::Text(it.into());
    String: it => Self::Text(it.into());
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}
