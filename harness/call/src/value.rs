//! Values as reports show them.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A value read back from a call. In JSON it is the plain value, with no tag.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// No value.
    #[default]
    None,
    /// An integer or an address.
    Integer(i64),
    /// An integer above `i64::MAX`.
    Large(u64),
    /// A finite floating-point number. JSON has no others, so they are the text `NaN`, `inf` or `-inf`.
    Float(f64),
    /// A string.
    Text(String),
    /// An array, or raw bytes.
    List(Vec<Value>),
    /// A struct or union.
    Record(IndexMap<String, Value>),
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        if number.is_finite() { Self::Float(number) } else { Self::Text(number.to_string()) }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::List(bytes.iter().map(|byte| Self::Integer((*byte).into())).collect())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Integer(integer) => integer.fmt(f),
            Self::Large(integer) => integer.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Record(fields) => {
                let fields: Vec<String> = fields.iter().map(|(name, value)| format!("{name} = {value}")).collect();
                write!(f, "{{{}}}", fields.join(", "))
            }
        }
    }
}
