//! A crash, as either system reports it.

use std::fmt;

use callconv_abi::Fault;

/// An exception or a signal that the callee did not handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crash {
    /// The exception code on Windows, and the signal's number on Linux.
    pub code: u32,
    /// The instruction that raised it.
    pub address: usize,
    /// For an access violation, the address that could not be used.
    pub accessed: Option<usize>,
}

impl Crash {
    /// The crash as a broken promise. It names no address, so it reads the same on every run.
    pub fn fault(&self) -> Fault {
        Fault::crash(self.code)
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:#010x}", self.fault().observed, self.address)?;
        self.accessed.map_or(Ok(()), |accessed| write!(f, ", touching {accessed:#010x}"))
    }
}

impl std::error::Error for Crash {}
