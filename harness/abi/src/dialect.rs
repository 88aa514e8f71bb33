//! The ABIs of 32-bit x86. Each is a row here, and a column of the table of rules.

use std::fmt;
use std::str::FromStr;

use crate::Platform;

macro_rules! dialects {
    ($($(#[$doc:meta])* $variant:ident $name:literal $row:expr;)*) => {
        /// Whose rules apply.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub enum Dialect {
            $($(#[$doc])* #[cfg_attr(feature = "serde", serde(rename = $name))] $variant,)*
        }

        impl Dialect {
            /// Every dialect.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// Its name in options and files.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            #[inline]
            fn row(self) -> &'static Row {
                static ROWS: [Row; Dialect::ALL.len()] = [$($row),*];
                &ROWS[self as usize]
            }
        }
    };
}

struct Row {
    /// Its value in `callconv.h`, which never changes.
    number: u32,
    platform: Platform,
    /// What Rust and the `cc` crate call it, or else a target whose programs can load its code.
    rust_target: &'static str,
    /// Whether its own compiler is one for C and C++.
    is_c: bool,
    /// Whether that compiler heeds `ms_abi`, `sysv_abi` and `callee_pop_aggregate_return`.
    has_abi_attributes: bool,
}

const MINGW: Row = Row {
    number: 0,
    platform: Platform::Windows,
    rust_target: "i686-pc-windows-gnu",
    is_c: true,
    has_abi_attributes: true,
};

dialects! {
    /// What MinGW GCC does.
    Gnu "gnu" MINGW;
    /// Microsoft's ABI.
    Msvc "msvc" Row { number: 1, rust_target: "i686-pc-windows-msvc", has_abi_attributes: false, ..MINGW };
    /// The System V ABI for i386, as GCC has it on Linux.
    Sysv "sysv" Row { number: 2, platform: Platform::Linux, rust_target: "i686-unknown-linux-gnu", ..MINGW };
    /// What Free Pascal does in Delphi mode, on Win32.
    Fpc "fpc" Row { number: 3, is_c: false, has_abi_attributes: false, ..MINGW };
}

impl Dialect {
    /// Its value in `callconv.h`.
    pub fn number(self) -> u32 {
        self.row().number
    }

    /// The system that its code runs on.
    #[inline]
    pub fn platform(self) -> Platform {
        self.row().platform
    }

    /// What Rust and the `cc` crate call its target.
    pub fn rust_target(self) -> &'static str {
        self.row().rust_target
    }

    /// Whether its own compiler is one for C and C++. Only such a dialect has built-in fixtures.
    #[inline]
    pub fn is_c(self) -> bool {
        self.row().is_c
    }

    pub(crate) fn has_abi_attributes(self) -> bool {
        self.row().has_abi_attributes
    }

    /// The dialects of a platform.
    pub fn all_on(platform: Platform) -> impl DoubleEndedIterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(move |dialect| dialect.platform() == platform)
    }

    /// The dialects of a platform's C compilers.
    pub fn of_c_on(platform: Platform) -> impl DoubleEndedIterator<Item = Self> + Clone {
        Self::all_on(platform).filter(|dialect| dialect.is_c())
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = || format!("`{name:.40}` is not a dialect; use {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|dialect| dialect.name() == name).ok_or_else(unknown)
    }
}
