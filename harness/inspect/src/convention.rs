//! The answers that a name or a function's code can give.

use std::fmt;

use serde::{Serialize, Serializer};

/// A calling convention, or a pair that the evidence cannot tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// Arguments on the stack, popped by the caller.
    Cdecl,
    /// Arguments on the stack, popped by the callee.
    Stdcall,
    /// The first arguments in ECX and EDX.
    Fastcall,
    /// The first argument in ECX.
    Thiscall,
    /// Like fastcall, with floating-point arguments in XMM registers.
    Vectorcall,
    /// Pops nothing and shows no stack argument. With no arguments, the two are the same.
    CdeclOrStdcall,
    /// Reads ECX but not EDX. With one register argument, the two are the same.
    ThiscallOrFastcall,
}

impl Convention {
    /// The spelling in text and JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cdecl => "cdecl",
            Self::Stdcall => "stdcall",
            Self::Fastcall => "fastcall",
            Self::Thiscall => "thiscall",
            Self::Vectorcall => "vectorcall",
            Self::CdeclOrStdcall => "cdecl or stdcall",
            Self::ThiscallOrFastcall => "thiscall or fastcall",
        }
    }
}

impl fmt::Display for Convention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Convention {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// What one source of evidence says by itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Reading {
    /// The convention, if this source tells.
    pub convention: Option<Convention>,
    /// The bytes that the callee pops, if this source tells.
    pub popped: Option<u16>,
}
