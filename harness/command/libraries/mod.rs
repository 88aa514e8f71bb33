//! Users' 32-bit libraries and programs, as files on this machine: DLLs for Windows, and shared objects for Linux.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use callconv_abi::Platform;
use callconv_host::Layer;

use crate::Outcome;

mod linux;
mod windows;

/// What a file's own tables say of it.
pub struct Binary {
    pub is_program: bool,
    pub exports: Vec<String>,
}

/// What differs between the platforms' files.
pub struct Format {
    /// Refuses what is no 32-bit library or program of the platform.
    pub read: fn(&Path) -> Outcome<Binary>,
    /// The file that a user means by a path or a bare name.
    pub locate: fn(&str) -> PathBuf,
    /// How a worker is to name it.
    pub for_worker: fn(&Path) -> String,
    /// A sentence about a library that it needs and that is missing, where the loader would not say which.
    pub missing_dependency: fn(&Path) -> Option<String>,
    /// The variable that tells the loader of further folders, where it does not look beside the file by itself.
    pub search_variable: Option<&'static str>,
    /// What each of its files starts with.
    magic: &'static [u8],
    neighbours: fn(&Path) -> Vec<PathBuf>,
}

impl Format {
    pub fn of(platform: Platform) -> Self {
        match platform {
            Platform::Windows => Self {
                read: windows::read,
                locate: windows::locate,
                for_worker: windows::for_worker,
                missing_dependency: windows::missing_dependency,
                search_variable: None,
                magic: b"MZ",
                neighbours: windows::neighbours,
            },
            Platform::Linux => Self {
                read: linux::read,
                locate: linux::locate,
                for_worker: |path| Layer::Native.path(path),
                missing_dependency: |_| None,
                search_variable: Some("LD_LIBRARY_PATH"),
                magic: &object::elf::ELFMAG,
                neighbours: linux::neighbours,
            },
        }
    }

    /// That of a file. One that shows none is taken for the default platform's.
    pub fn of_file(path: &Path) -> Self {
        Self::of(platform_of(path).unwrap_or_default())
    }

    /// The file, and each library beside it that it needs, directly or not.
    pub fn with_neighbours(&self, path: &Path) -> Vec<PathBuf> {
        let (mut files, mut next) = (vec![path.to_owned()], 0);
        while let Some(user) = files.get(next) {
            for neighbour in (self.neighbours)(user) {
                files.extend(Some(neighbour).filter(|neighbour| !files.contains(neighbour)));
            }
            next += 1;
        }
        files
    }
}

/// The platform that a file's first bytes show. One that is not there is judged by its name, as `libc.so.6` is.
pub fn platform_of(path: &Path) -> Option<Platform> {
    if !path.is_file() {
        let name = path.file_name()?.to_string_lossy();
        return (name.ends_with(".so") || name.contains(".so.")).then_some(Platform::Linux);
    }
    let mut start = Vec::new();
    File::open(path).ok()?.take(4).read_to_end(&mut start).ok()?;
    Platform::ALL.into_iter().find(|platform| start.starts_with(Format::of(*platform).magic))
}

/// Refuses a Linux file, for a subcommand that knows only Windows.
pub fn require_windows(subcommand: &str, path: &Path) -> Outcome<()> {
    match platform_of(path).filter(|platform| *platform != Platform::Windows) {
        None => Ok(()),
        Some(other) => {
            Err(format!("{} is for {other}, and `{subcommand}` takes only Windows DLLs", path.display()).into())
        }
    }
}
