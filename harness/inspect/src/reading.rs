//! The answers that a name or a function's code can give.

use std::fmt;

use callconv_abi::Convention;
use serde::{Serialize, Serializer};

/// The conventions that the evidence leaves open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Candidates {
    /// Just this one.
    One(Convention),
    /// Two that are the same for this function.
    Either(Convention, Convention),
}

impl Candidates {
    /// It pops nothing and shows no stack argument.
    pub const CDECL_OR_STDCALL: Self = Self::Either(Convention::Cdecl, Convention::Stdcall);

    /// It reads ECX but not EDX.
    pub const THISCALL_OR_FASTCALL: Self = Self::Either(Convention::Thiscall, Convention::Fastcall);

    /// The one that is right whichever the author wrote.
    pub fn safest(self) -> Convention {
        let (Self::One(first) | Self::Either(first, _)) = self;
        first
    }
}

impl fmt::Display for Candidates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(convention) => convention.fmt(f),
            Self::Either(first, second) => f.pad(&format!("{first} or {second}")),
        }
    }
}

impl Serialize for Candidates {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What one source of evidence says by itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Reading {
    /// The convention, if this source tells.
    pub convention: Option<Candidates>,
    /// The bytes that the callee pops, if this source tells.
    pub popped: Option<u16>,
}
