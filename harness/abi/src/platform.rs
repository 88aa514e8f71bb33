//! The operating systems, as rows of one table.

use std::fmt;

/// An operating system for 32-bit x86. A process has one, and can hold code of any of its dialects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Platform {
    /// Windows, or Wine in its place.
    #[default]
    Windows,
    /// Linux.
    Linux,
}

/// What a platform is.
pub(crate) struct PlatformRow {
    name: &'static str,
    library_extension: &'static str,
    program_extension: &'static str,
    stack_alignment: u32,
    /// Whether a C++ method that names no convention is thiscall. Otherwise it is cdecl.
    pub(crate) methods_are_thiscall: bool,
    /// What to tell someone whose function names no convention.
    pub(crate) note_on_the_default: Option<&'static str>,
    /// The types in which its own headers differ from Windows', in C.
    pub(crate) typedefs: &'static str,
}

const WINDOWS: PlatformRow = PlatformRow {
    name: "Windows",
    library_extension: ".dll",
    program_extension: ".exe",
    stack_alignment: 4,
    methods_are_thiscall: true,
    note_on_the_default: Some("No convention is written, so it is cdecl. Microsoft's pages leave out WINAPI: add it."),
    typedefs: "",
};

const LINUX: PlatformRow = PlatformRow {
    name: "Linux",
    library_extension: ".so",
    program_extension: "",
    stack_alignment: 16,
    methods_are_thiscall: false,
    note_on_the_default: None,
    typedefs: "typedef __wchar32_t wchar_t; typedef int time_t, off_t, pid_t; typedef unsigned mode_t, uid_t, gid_t;",
};

impl Platform {
    /// Every platform.
    pub const ALL: [Self; 2] = [Self::Windows, Self::Linux];

    pub(crate) const fn row(self) -> &'static PlatformRow {
        match self {
            Self::Windows => &WINDOWS,
            Self::Linux => &LINUX,
        }
    }

    /// The file of the library with this name, such as `hand.dll` or `hand.so`.
    pub fn library_file(self, name: &str) -> String {
        format!("{name}{}", self.row().library_extension)
    }

    /// The file of the program with this name.
    pub fn program_file(self, name: &str) -> String {
        format!("{name}{}", self.row().program_extension)
    }

    /// Its compiled code may assume that stack arguments start at a multiple of this.
    pub const fn stack_alignment(self) -> u32 {
        self.row().stack_alignment
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.row().name)
    }
}
