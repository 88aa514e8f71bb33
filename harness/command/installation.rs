//! The workers and the fixtures that the command carries inside, and the cache folder that they are unpacked into.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use callconv_abi::Platform;
use callconv_host::{FileError, Launcher, Layer, SHIM, Wine, cache_folder, write_program};
use callconv_suite::{Options, Subject, Suite};

use crate::output::say;
use crate::{Outcome, progress, pruning};

include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

const LINUX_LOADER: &str = "/lib/ld-linux.so.2";

/// The platforms that this build has workers for. The first is the default.
pub fn platforms() -> impl Iterator<Item = Platform> {
    Platform::ALL.into_iter().filter(|platform| embedded(&core_library(*platform)).is_some())
}

/// The library that a program loads to speak the protocol. It is also the thunk core as an adapter.
pub fn core_library(platform: Platform) -> String {
    platform.library_file("callconv_core")
}

/// One of the workers' files.
pub fn embedded(name: &str) -> Option<&'static (&'static str, &'static [u8])> {
    FILES.iter().find(|(own, _)| *own == name)
}

/// What it takes to start workers on one platform.
pub struct Installation {
    pub platform: Platform,
    /// Where the files are.
    pub folder: PathBuf,
    /// Starts our own worker.
    pub worker: Launcher,
}

impl Installation {
    /// Unpacks whatever is missing. Each file appears whole, so any number of runs may do this at once.
    pub fn prepare(platform: Platform) -> Outcome<Self> {
        Self::with_environment(platform, Vec::new())
    }

    /// The same, for workers that get these variables besides this process's own.
    pub fn with_environment(platform: Platform, environment: Vec<(OsString, OsString)>) -> Outcome<Self> {
        if !platforms().any(|built| built == platform) {
            return Err(not_built(platform).into());
        }
        let cache = cache_folder()?;
        let folder = cache.join("programs").join(format!("{:016x}", DIGEST ^ callconv_fixtures::DIGEST));
        unpack(&folder)?;
        pruning::note_use(&cache, &folder);
        let program = folder.join(platform.program_file("callconv-worker"));
        let mut worker = Launcher { name: "the worker".into(), program, environment, ..Launcher::default() };
        match platform {
            Platform::Windows if Layer::FOR_WINDOWS == Layer::Wine => {
                let shim = || Ok(embedded(SHIM).ok_or("this build has nothing for Wine")?.1.to_vec());
                Wine::in_cache(&cache).adapt(&mut worker, shim, |message| say(message))?;
            }
            Platform::Linux if !Path::new(LINUX_LOADER).exists() => {
                let install =
                    "sudo dpkg --add-architecture i386 && sudo apt-get update && sudo apt-get install libgcc-s1:i386";
                return Err(
                    format!("32-bit programs need {LINUX_LOADER}; on Debian, install it with: {install}").into()
                );
            }
            Platform::Windows | Platform::Linux => {}
        }
        let core = worker.layer.path(&folder.join(core_library(platform)));
        worker.environment.push(("CALLCONV_DLL".into(), core.into()));
        Ok(Self { platform, folder, worker })
    }

    /// Starts a program that speaks the protocol.
    pub fn program(&self, path: &Path, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Launcher {
        let (name, arguments) = (path.display().to_string(), arguments.into_iter().map(Into::into).collect());
        Launcher { name, speaks_protocol: true, program: path.to_owned(), arguments, ..self.worker.clone() }
    }

    pub fn suite(&self, subject: Subject, options: Options) -> Suite<'_> {
        let (platform, fixtures) = (self.platform, self.folder.clone());
        Suite { platform, launcher: &self.worker, fixtures, subject, options, control: progress::control() }
    }
}

fn unpack(folder: &Path) -> Result<(), String> {
    for (name, bytes) in FILES.iter().chain(callconv_fixtures::FILES) {
        let path = folder.join(name);
        let is_there = || path.metadata().is_ok_and(|metadata| metadata.len() == bytes.len() as u64);
        let elsewhere =
            |error: FileError| format!("{error}; set CALLCONV_CACHE to a folder that callconv may write in");
        if !is_there() {
            write_program(&path, bytes).or_else(|error| if is_there() { Ok(()) } else { Err(elsewhere(error)) })?;
        }
    }
    Ok(())
}

fn not_built(platform: Platform) -> String {
    if platform == Platform::Linux && !cfg!(target_os = "linux") {
        return "32-bit Linux programs do not run on this system; use callconv on Linux, or in WSL 2".into();
    }
    let group = platform.to_string().to_lowercase();
    format!(
        "this callconv was built without 32-bit {platform}; in its sources run `ci/setup {group}`, then build it again with \
         CALLCONV_PLATFORMS=windows,linux"
    )
}
