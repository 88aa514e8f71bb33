//! Why a file cannot be inspected, and what to do about it.

use std::io;
use std::path::PathBuf;

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 512 << 20;

/// A failure of [`inspect`](crate::inspect), [`outline`](crate::outline) or a look-up in their results.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is not usable 32-bit x86 code.
    #[error("{} {problem}", path.display())]
    File {
        /// The file as the caller named it.
        path: PathBuf,
        /// What is wrong with it.
        problem: FileProblem,
    },
    /// The DLL has no export of that name.
    #[error("{} has no export `{wanted}`; {}", path.display(), suggestion(near))]
    NoSuchExport {
        /// The DLL.
        path: PathBuf,
        /// The name that was asked for.
        wanted: String,
        /// The exports that resemble it, nearest first.
        near: Vec<String>,
    },
}

/// What is wrong with a file. Each message continues a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileProblem {
    /// Nothing is at that path.
    #[error("does not exist; check the path")]
    Missing,
    /// The path names a folder, a pipe or a device.
    #[error("is not a regular file; give the path of the DLL itself")]
    NotAFile,
    /// The operating system refused to read it.
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    /// It has this many bytes, more than [`MAX_FILE_BYTES`].
    #[error("is too large: it has {0} bytes, and the limit is {limit} MiB", limit = MAX_FILE_BYTES >> 20)]
    TooLarge(u64),
    /// It is some other kind of file.
    #[error("is not a PE file: {0}; give a 32-bit Windows DLL")]
    NotPe(&'static str),
    /// It ends before its headers or sections do.
    #[error("is cut short: it has {length} bytes and needs at least {needed}; copy or download it again")]
    CutShort {
        /// The size of the file.
        length: u64,
        /// The size that its headers call for.
        needed: u64,
    },
    /// It is for the processor described.
    #[error("is built for {0}, not for 32-bit x86; use its x86 (Win32) build")]
    WrongMachine(String),
    /// It holds managed code alone.
    #[error("is a .NET-only assembly, with no native code to call; use it from .NET")]
    DotNetOnly,
    /// It is an EXE where a DLL is needed.
    #[error("is a program, not a DLL; give the DLL that holds the functions")]
    NotDll,
    /// Its headers or tables contradict themselves.
    #[error("is damaged ({0}); get an intact copy")]
    Damaged(String),
}

impl From<io::Error> for FileProblem {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Missing } else { Self::Unreadable(error) }
    }
}

pub(crate) fn damaged(reason: impl ToString) -> FileProblem {
    FileProblem::Damaged(reason.to_string())
}

fn suggestion(near: &[String]) -> String {
    if near.is_empty() {
        "`callconv inspect` lists the exports it has".into()
    } else {
        format!("did you mean `{}`?", near.join("` or `"))
    }
}
