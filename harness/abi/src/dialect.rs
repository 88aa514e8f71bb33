//! The two ABIs of 32-bit Windows.

use std::fmt;

/// Whose rules apply. The two agree on scalars and differ on aggregates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
pub enum Dialect {
    /// What MinGW GCC does.
    Gnu,
    /// Microsoft's ABI.
    Msvc,
}

impl Dialect {
    /// Both dialects.
    pub const ALL: [Self; 2] = [Self::Gnu, Self::Msvc];

    /// `gnu` or `msvc`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gnu => "gnu",
            Self::Msvc => "msvc",
        }
    }

    /// The dialect that this is not.
    pub fn other(self) -> Self {
        match self {
            Self::Gnu => Self::Msvc,
            Self::Msvc => Self::Gnu,
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
