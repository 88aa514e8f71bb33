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
    /// What Rust and the `cc` crate call it.
    rust_target: &'static str,
}

dialects! {
    /// What MinGW GCC does.
    Gnu "gnu" Row { number: 0, platform: Platform::Windows, rust_target: "i686-pc-windows-gnu" };
    /// Microsoft's ABI.
    Msvc "msvc" Row { number: 1, platform: Platform::Windows, rust_target: "i686-pc-windows-msvc" };
    /// The System V ABI for i386, as GCC has it on Linux.
    Sysv "sysv" Row { number: 2, platform: Platform::Linux, rust_target: "i686-unknown-linux-gnu" };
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

    /// The dialects of a platform.
    pub fn all_on(platform: Platform) -> impl DoubleEndedIterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(move |dialect| dialect.platform() == platform)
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
