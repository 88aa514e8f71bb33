//! The command that starts a 32-bit program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};
use std::time::Duration;

use crate::run_within;

const TIME_TO_START_A_SERVER: Duration = Duration::from_secs(20);

/// What stands between a program and this machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layer {
    /// Nothing: the program is one of this system's own.
    #[default]
    Native,
    /// Wine.
    Wine,
}

impl Layer {
    /// What Windows programs run on here.
    pub const FOR_WINDOWS: Self = if cfg!(windows) { Self::Native } else { Self::Wine };

    /// A path as a program on this layer must spell it. Wine shows the host's root as drive Z.
    pub fn path(self, path: &Path) -> String {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).to_string_lossy().into_owned();
        match self {
            Self::Native => absolute,
            Self::Wine => format!("Z:{}", absolute.replace('/', "\\")),
        }
    }
}

/// How to start a 32-bit program.
#[derive(Clone, Debug, Default)]
pub struct Launcher {
    /// What error messages call it.
    pub name: String,
    /// Whether it is a runtime that speaks the protocol, and so slower and shorter-lived than our own worker.
    pub speaks_protocol: bool,
    /// What it runs on.
    pub layer: Layer,
    /// The program.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// What to add to its environment.
    pub environment: Vec<(OsString, OsString)>,
    /// Its working folder, if that is not this process's.
    pub folder: Option<PathBuf>,
    /// Whether its output goes through a pipe. Under Wine, Node cannot use one, and Python cannot use a file. So this
    /// changes whenever the program dies before it has spoken.
    pub prints_to_a_pipe: Arc<AtomicBool>,
}

impl Launcher {
    /// The command, which must be started at once.
    pub fn command(&self) -> Command {
        let mut command = match self.layer {
            Layer::Native => at_fixed_addresses(Command::new(&self.program)),
            Layer::Wine => {
                self.keep_wine_server();
                let mut wine = Command::new("wine");
                wine.arg(&self.program);
                wine
            }
        };
        command.args(&self.arguments).envs(self.environment.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }

    /// Debian's server ends with its last program, so each new one would pay for a cold start. This one waits a
    /// little. Until its first program it would wait for ever, so it must not start any sooner.
    fn keep_wine_server(&self) {
        static FIRST: Once = Once::new();
        let mut server = Command::new("wineserver");
        server.arg("--persistent=2").envs(self.environment.iter().cloned());
        // If it fails, the program either does without it or says what is wrong.
        FIRST.call_once(|| _ = run_within(&mut server, TIME_TO_START_A_SERVER));
    }
}

/// What a faulty call does often depends on whether some stale word is an address, and it must do the same in each
/// worker. Where a container forbids this, the program runs all the same.
#[cfg(target_os = "linux")]
fn at_fixed_addresses(mut command: Command) -> Command {
    use nix::sys::personality::{Persona, set};

    let fix_addresses = || {
        let _ = set(Persona::ADDR_NO_RANDOMIZE);
        Ok(())
    };
    // SAFETY: between fork and exec this makes one system call, which takes no lock and touches no memory.
    unsafe { std::os::unix::process::CommandExt::pre_exec(&mut command, fix_addresses) };
    command
}

#[cfg(not(target_os = "linux"))]
fn at_fixed_addresses(command: Command) -> Command {
    command
}
