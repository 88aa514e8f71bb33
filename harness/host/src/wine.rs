//! Wine, in a prefix of our own.

use std::error::Error;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::{FileError, Launcher, Layer, run_within, write_whole};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const PROGRAM: &str = "wine";

/// Wine 8 lacks this DLL, which Rust's and Go's programs need.
pub const SHIM: &str = "bcryptprimitives.dll";

/// The file that marks a prefix as complete.
const READY: &str = "ready";

/// Making a prefix takes a few seconds.
const TIMEOUT: Duration = Duration::from_secs(300);

const INSTALL: &str =
    "sudo dpkg --add-architecture i386 && sudo apt-get update && sudo apt-get install wine wine32:i386";

/// Builds [`SHIM`] with this command for MinGW's gcc.
pub fn build_shim(gcc: &mut Command) -> Outcome<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("shim.c"), include_str!("../wine-shim/bcryptprimitives.c"))?;
    fs::write(folder.path().join("shim.def"), include_str!("../wine-shim/bcryptprimitives.def"))?;
    gcc.current_dir(&folder).args(["-O2", "-shared", "-s", "-o", SHIM, "shim.c", "shim.def"]);
    let ran = run_within(gcc.args(["-nostdlib", "-Wl,--entry=0", "-lntdll", "-lgcc"]), TIMEOUT)?;
    if ran.status.success() { Ok(fs::read(folder.path().join(SHIM))?) } else { Err(ran.output.into()) }
}

/// The prefix, which is the folder that holds Wine's drive C and registry.
#[derive(Debug)]
pub struct Wine(PathBuf);

impl Wine {
    /// The one in this cache folder. It need not exist yet.
    pub fn in_cache(cache: &Path) -> Self {
        Self(cache.join("wine"))
    }

    /// Makes whatever is missing of the prefix, and has the launcher run in it. `say` is told of a long wait.
    pub fn adapt(
        &self,
        launcher: &mut Launcher,
        shim: impl FnOnce() -> Outcome<Vec<u8>>,
        say: fn(&str),
    ) -> Outcome<()> {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        if !std::env::split_paths(&folders).any(|folder| folder.join(PROGRAM).is_file()) {
            return Err(format!("Wine is not installed; on Debian, install it with: {INSTALL}").into());
        }
        if !self.0.join(READY).exists() {
            self.create(say)?;
        }
        self.complete(shim)?;
        launcher.environment.extend(self.environment(self.architecture()));
        launcher.layer = Layer::Wine;
        Ok(())
    }

    fn architecture(&self) -> &'static str {
        if self.0.join("drive_c/windows/syswow64").is_dir() { "win64" } else { "win32" }
    }

    /// The folder of Wine's own 32-bit DLLs.
    pub fn system_folder(&self) -> PathBuf {
        self.0.join("drive_c/windows").join(if self.architecture() == "win64" { "syswow64" } else { "system32" })
    }

    fn environment(&self, architecture: &str) -> [(OsString, OsString); 5] {
        [
            ("WINEPREFIX".into(), self.0.clone().into()),
            ("WINEARCH".into(), architecture.into()),
            ("WINEDEBUG".into(), "-all".into()),
            ("WINEDLLOVERRIDES".into(), "winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d".into()),
            // Wine reads file names in the locale's encoding, and a CI job often sets none.
            ("LC_ALL".into(), "C.UTF-8".into()),
        ]
    }

    fn create(&self, say: fn(&str)) -> Outcome<()> {
        let (_lock, ready) = (lock(&self.0.with_extension("lock"))?, self.0.join(READY));
        if ready.exists() {
            return Ok(());
        }
        say(&format!("creating a Wine prefix in {}", self.0.display()));
        // A 32-bit prefix starts faster, but a Wine that has only WoW64 refuses to make one.
        if let Err(said) = self
            .boot("win32")
            .or_else(|first| self.boot("win64").map_err(|then| format!("as win32: {first}\nas win64: {then}")))
        {
            let advice = if said.contains("wine32") { format!("\nInstall it with: {INSTALL}") } else { String::new() };
            return Err(format!("Wine could not create {}:\n{said}{advice}", self.0.display()).into());
        }
        Ok(write_whole(&ready, b"")?)
    }

    fn boot(&self, architecture: &str) -> Result<(), String> {
        // Whatever is there, a server included, was left by a run that was killed or has failed.
        let _ = self.run(architecture, &["wineserver", "--kill"]);
        let _ = self.run(architecture, &["wineserver", "--wait"]);
        let _ = fs::remove_dir_all(&self.0);
        self.run(architecture, &[PROGRAM, "wineboot", "--init"])?;
        // The registry reaches the disk when the server ends.
        self.run(architecture, &["wineserver", "--wait"])?;
        let is_whole = self.system_folder().join("kernel32.dll").metadata().is_ok_and(|it| it.len() > 0);
        if is_whole { Ok(()) } else { Err("it wrote no 32-bit kernel32.dll; the disk may be full".into()) }
    }

    /// Adds what today's runtimes expect.
    fn complete(&self, shim: impl FnOnce() -> Outcome<Vec<u8>>) -> Outcome<()> {
        let path = self.system_folder().join(SHIM);
        if !path.exists() {
            write_whole(&path, &shim()?)?;
        }
        // Node refuses the Windows 7 that Wine 8 claims to be.
        if !fs::read_to_string(self.0.join("user.reg")).is_ok_and(|it| it.contains(r#""Version"="win10""#)) {
            let words = [PROGRAM, "reg", "add", r"HKCU\Software\Wine", "/v", "Version", "/d", "win10", "/f"];
            let failed = |said| format!("Wine does not run in {}:\n{said}", self.0.display());
            self.run(self.architecture(), &words).map_err(failed)?;
        }
        Ok(())
    }

    /// Runs one of Wine's own programs. The error is what it said.
    fn run(&self, architecture: &str, words: &[&str]) -> Result<(), String> {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).envs(self.environment(architecture));
        match run_within(command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"), TIMEOUT) {
            Ok(ran) if ran.status.success() => Ok(()),
            Ok(ran) => Err(format!("{:.1500} ({})", ran.output.trim(), ran.status)),
            Err(error) => Err(format!("{}: {error}", words[0])),
        }
    }
}

fn lock(path: &Path) -> Outcome<File> {
    let (file, start) = (File::create(path).map_err(FileError::of("write", path))?, Instant::now());
    while start.elapsed() < 3 * TIMEOUT {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(100)),
            Err(TryLockError::Error(error)) => return Err(FileError::of("lock", path)(error).into()),
        }
    }
    Err(format!("another process is stuck, and does not release {}", path.display()).into())
}
