//! The ways in which a call can break its contract.

use std::fmt;

/// The part of the contract that was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "kebab-case"))]
pub enum Check {
    /// An argument did not arrive.
    Argument,
    /// The result did not come back.
    Result,
    /// ESP, or the caller's part of the stack, was left wrong.
    Stack,
    /// A callee-saved register, the direction flag, MXCSR or the handler chain was not kept.
    Register,
    /// The x87 stack or control word was left wrong.
    X87,
    /// The last error was lost.
    LastError,
    /// An export was not found by its name.
    Lookup,
    /// An exception was not handled, or the process ended.
    Crash,
    /// The call never came back.
    Hang,
    /// The FFI reported an error for a call that it had accepted.
    Error,
    /// The call looked right, but it broke a later one.
    Damage,
    /// The FFI no longer supports something that it did.
    Capability,
    /// A compiler could not compile the signature.
    Compile,
    /// Memory next to an argument or the result was read or written.
    Memory,
    /// The stack, or a copy that goes by pointer, was not aligned as the dialect promises.
    Alignment,
    /// Memory grows for as long as calls go on.
    Leak,
}

impl Check {
    /// Every check.
    #[rustfmt::skip]
    pub const ALL: [Self; 16] = {
        use Check::*;
        [
            Argument, Result, Stack, Register, X87, LastError, Lookup, Crash, Hang, Error, Damage, Capability, Compile,
            Memory, Alignment, Leak,
        ]
    };

    /// Its name in reports and files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Argument => "argument",
            Self::Result => "result",
            Self::Stack => "stack",
            Self::Register => "register",
            Self::X87 => "x87",
            Self::LastError => "last-error",
            Self::Lookup => "lookup",
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::Error => "error",
            Self::Damage => "damage",
            Self::Capability => "capability",
            Self::Compile => "compile",
            Self::Memory => "memory",
            Self::Alignment => "alignment",
            Self::Leak => "leak",
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One broken promise, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Fault {
    /// Which promise.
    pub check: Check,
    /// What should have happened.
    pub expected: String,
    /// What did.
    pub observed: String,
    /// Tells apart the ways of failing one check: which argument, which register, or by how many bytes.
    /// Known-failure files store it, so a value never changes its meaning.
    pub detail: i32,
}

impl Fault {
    /// A fault from its three parts.
    pub fn new(check: Check, expected: impl Into<String>, observed: impl Into<String>) -> Self {
        Self { check, expected: expected.into(), observed: observed.into(), detail: 0 }
    }

    /// The largest [`Self::detail`], either side of 0. Anything further off is simply wild.
    pub const MOST_DETAIL: i32 = 1 << 20;

    /// The same fault with this [`Self::detail`].
    #[must_use]
    pub fn with_detail(self, detail: i32) -> Self {
        Self {
            detail: if detail.unsigned_abs() < Self::MOST_DETAIL as u32 { detail } else { Self::MOST_DETAIL },
            ..self
        }
    }

    /// The x87 stack holds `observed` values where it should hold `expected`, which is 0 or 1.
    pub fn x87_depth(expected: u32, observed: u32) -> Self {
        let depth = format!("its depth is {observed}");
        let fault = match (expected, observed) {
            (0, _) => Self::new(Check::X87, "the x87 stack must be empty", depth),
            (_, 0) => Self::new(Check::X87, "the result must come back in ST0", "the x87 stack was empty"),
            _ => Self::new(Check::X87, "the x87 stack must hold just the result", depth),
        };
        fault.with_detail(observed as i32 - expected as i32)
    }

    /// An unhandled exception with this code, or a signal with this number. No exception has so small a code.
    pub fn crash(code: u32) -> Self {
        const IS_AN_OVERFLOW: u32 = 0x100;
        let crashed = |name: &str| Self::new(Check::Crash, "the call must return", format!("it crashed with {name}"));
        let name = match code {
            4 => return crashed("an illegal instruction (SIGILL)"),
            5 => return crashed("a breakpoint (SIGTRAP)"),
            7 => return crashed("a bus error (SIGBUS)"),
            8 => return crashed("an arithmetic exception (SIGFPE)"),
            11 => return crashed("an access violation (SIGSEGV)"),
            _ if code == IS_AN_OVERFLOW | 11 => return crashed("a stack overflow (SIGSEGV)"),
            0xC000_0005 => "an access violation",
            0xC000_00FD => "a stack overflow",
            0xC000_001D => "an illegal instruction",
            0xC000_0096 => "a privileged instruction",
            0xC000_0094 => "a division by zero",
            0xC000_0374 => "a corrupted heap",
            0xC000_0409 => "an abort",
            0x8000_0003 => "a breakpoint",
            0xE06D_7363 => "an uncaught C++ exception",
            _ => "an exception",
        };
        crashed(&format!("{name} ({code:#010X})"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, but {}", self.expected, self.observed)
    }
}
